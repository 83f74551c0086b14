//! Mixtures of experts.
//!
//! The PUs score the experts, a RISC-V core picks the best for each token, and the PNM makes their weights. Only their
//! numbers go to the host, which answers with the instructions that name those experts' rows. Each inner vector is multiplied
//! by its expert's weight, so the down projections of a token are one sum in one register.

use std::collections::BTreeMap;
use std::ops::Range;

use nearbank_circuits::float::Arithmetic::{Add, Subtract};
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::{Address, Channels, Instruction, Register, Words};
use nearbank_circuits::pim::{Format, REGISTERS};
use nearbank_engine::Routines;

use super::memory::{runs, words_for};
use super::program::Program;
use super::{Factor, Matrix, Operator, Output, Product, Scratch, Shape, Vectors};
use crate::model::Experts;

/// The choice of experts for a microbatch.
pub(crate) struct Routing<'a> {
    pub experts: &'a Experts,
    pub tokens: usize,
    /// [`Routing::token_words`] for each token, which nothing else uses.
    pub start: Address,
}

impl Routing<'_> {
    /// The choice, a weight for each chosen expert, and both halves of the weights' sum and of all scores.
    pub fn token_words(experts: &Experts) -> usize {
        1 + experts.chosen + 2 * (1 + words_for(experts.count))
    }

    /// Rows that pad the last word have a bias of minus infinity.
    pub fn router(experts: &Experts, input_words: usize) -> Shape {
        Shape { biased: !experts.count.is_multiple_of(LANES), ..Shape::plain(words_for(experts.count), input_words) }
    }

    /// Each token's score of its expert of this rank, and later its weight. Each fills a word.
    fn weights(&self, rank: usize) -> Address {
        self.start + (1 + rank) * self.tokens
    }

    fn sums(&self) -> Address {
        self.weights(self.experts.chosen)
    }

    fn scores(&self) -> Address {
        self.sums() + 2 * self.tokens
    }

    /// Sends the host a word for each token, whose first lanes are its experts' numbers, and leaves their weights.
    pub fn choose(&self, program: &mut Program, router: &Matrix, input: &Vectors, scratch: Scratch) {
        let (&Self { tokens, start, .. }, chosen) = (self, self.experts.chosen);
        program.label.operator = Operator::Router;
        program.gemv_halves(router, input, self.scores(), scratch);
        let argument = Routines::choose_argument(chosen, router.output_words);
        program.push(Instruction::riscv(tokens, Routines::CHOOSE, start, self.scores(), argument));
        program.send_to_host(0, tokens, start);

        let terms: Vec<_> = match self.experts.renormalised {
            true => (0..chosen).map(|rank| (self.weights(rank), 1)).collect(),
            false => self.exponentiate_all(program, router, input, scratch),
        };
        for rank in (0..chosen).rev() {
            program.push(Instruction::acc(tokens, self.weights(rank), self.weights(0), Subtract));
        }
        program.push(Instruction::exp(chosen * tokens, self.weights(0), self.weights(0)));
        self.add_up(program, &terms);
        program.push(Instruction::riscv(tokens, Routines::RECIPROCAL, self.sums(), self.sums(), 0));
        let weights = (0..chosen).map(|rank| self.weights(rank));
        program.multiply(weights.map(|target| Product {
            target,
            source: target,
            factor: Factor::Vector(self.sums()),
            words: tokens,
        }));
    }

    /// The terms of a softmax's sum over all experts, sixteen in each. Their scores are made again, rounded.
    fn exponentiate_all(
        &self,
        program: &mut Program,
        router: &Matrix,
        input: &Vectors,
        scratch: Scratch,
    ) -> Vec<(Address, usize)> {
        let (scores, words) = (self.scores(), router.output_words);
        let vectors = &Vectors::in_buffer(scores, self.tokens, words);
        program.gemv(router, input, Output { vectors, first_word: 0, table: None }, scratch);
        for word in 0..self.tokens * words {
            program.push(Instruction::acc(1, scores + word, self.weights(0) + word / words, Subtract));
        }
        program.push(Instruction::exp(self.tokens * words, scores, scores));
        program.push(Instruction::red(self.tokens * words, scores, scores, Add, false));
        (0..words).map(|word| (scores + word, words)).collect()
    }

    /// Leaves each token's sum in FP32. A term is lane 0 of the first token's word, and the stride to the next token's.
    fn add_up(&self, program: &mut Program, terms: &[(Address, usize)]) {
        let channel = Channels::range(0..1);
        for tokens in runs(self.tokens, REGISTERS) {
            for (index, &(first, stride)) in terms.iter().enumerate() {
                let words = Words::shared(first + tokens.start * stride, stride);
                let mut add = Instruction::wr_bias(channel, tokens.len(), Register(0), words);
                add.fresh = index == 0;
                program.push(add);
            }
            for (format, offset) in [(Format::High, 0), (Format::Low, self.tokens)] {
                let target = Words::spread(self.sums() + offset + tokens.start, 1);
                program.push(Instruction::rd_mac(channel, tokens.len(), Register(0), format, target));
            }
        }
    }

    /// Makes an inner vector for each token and expert of its choice. The tokens that chose one share its rows.
    pub fn run_experts(
        &self,
        program: &mut Program,
        matrices: &Matrix,
        input: &Vectors,
        output: Output<'_>,
        scratch: Scratch,
    ) {
        let mut pairs = BTreeMap::<usize, Vec<[usize; 2]>>::new();
        for (vector, &expert) in program.microbatch.experts.iter().flatten().enumerate() {
            pairs.entry(expert).or_default().push([vector / self.experts.chosen, vector]);
        }
        for (expert, pairs) in pairs {
            program.gemv_among(&matrices.nth(expert), &pairs, input, output, scratch);
        }
    }

    /// Multiplies some words of those vectors by their experts' weights.
    pub fn weigh(&self, program: &mut Program, inner: &Vectors, words: &Range<usize>, scratch: Scratch) {
        let chosen = self.experts.chosen;
        for window in inner.whole().within(words).split(if inner.is_spilled() { scratch.words } else { usize::MAX }) {
            let view = inner.view(&window, scratch.start);
            program.fetch(inner, &window, view);
            program.multiply(window.tokens.clone().map(|vector| {
                let (target, weight) =
                    (view.at(vector, window.words.start), self.weights(vector % chosen) + vector / chosen);
                Product { target, source: target, factor: Factor::Word(weight), words: window.words.len() }
            }));
            program.store(inner, &window, view);
        }
    }
}
