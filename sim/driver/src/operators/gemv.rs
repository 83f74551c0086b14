//! A matrix times each vector of a microbatch, and fetching one row of a matrix.
//!
//! Several tokens' inputs lie in the Global Buffer together, so each open row serves them all.

use std::collections::BTreeSet;
use std::ops::Range;

use nearbank_circuits::isa::{Address, Channels, Instruction, Register, Slot, Words};
use nearbank_circuits::pim::Format;

use super::elementwise::{Factor, Product, stripes};
use super::matrix::Matrix;
use super::memory::{BankAddress, cut, runs};
use super::program::Program;
use super::{Scratch, Vectors};

/// Where a product's sums go.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    pub vectors: &'a Vectors,
    /// The word that the matrix's first rows make.
    pub first_word: usize,
    /// An activation's table. A gated matrix gives `activation(gate) * up`.
    pub table: Option<BankAddress>,
}

/// The sums that are in the registers together.
#[derive(Clone)]
struct Pass<'a> {
    matrix: &'a Matrix,
    tokens: Range<usize>,
    tiles: Range<usize>,
}

/// An input vector whose product is added to the sums of one of a pass's tokens.
#[derive(Clone, Copy)]
struct Term {
    token: usize,
    input: usize,
    is_first: bool,
}

impl<'a> Pass<'a> {
    /// Every pass of a product. One of `n` tokens has at most `most_tiles(n)` tiles.
    fn all(matrix: &'a Matrix, tokens: usize, ways: usize, most_tiles: impl Fn(usize) -> usize) -> Vec<Self> {
        let passes = |tokens: Range<usize>| {
            let most = most_tiles(tokens.len()).min(matrix.batch * (matrix.ways / tokens.len()));
            let tiles = runs(matrix.tiles(), whole_multiples(most, matrix.batch));
            tiles.map(move |tiles| Self { matrix, tokens: tokens.clone(), tiles })
        };
        runs(tokens, tokens.div_ceil(tokens.div_ceil(ways))).flat_map(passes).collect()
    }

    /// The same for a product whose vectors in DRAM pass through `scratch`.
    fn between(matrix: &'a Matrix, tokens: usize, [input, output]: [&Vectors; 2], scratch: Scratch) -> Vec<Self> {
        let room = |vectors: &Vectors| if vectors.is_spilled() { scratch.words / matrix.channels } else { usize::MAX };
        Self::all(matrix, tokens, matrix.ways.min(room(input)).min(room(output)), |tokens| room(output) / tokens)
    }

    fn register(&self, plane: usize, token: usize, tile: usize) -> Register {
        let vector = plane * self.tokens.len() + token - self.tokens.start;
        Register(vector * self.tiles.len() + tile - self.tiles.start)
    }

    fn words(&self) -> Range<usize> {
        self.matrix.words_of(&self.tiles)
    }
}

/// `room`, rounded down to a multiple of `unit` if it holds one.
fn whole_multiples(room: usize, unit: usize) -> usize {
    if room < unit { room } else { room - room % unit }
}

impl Program {
    /// Adds the dot product of `slots` of the Global Buffer and as many words of every bank to a register.
    pub fn dot(&mut self, channels: Channels, start: BankAddress, slots: Range<Slot>, register: Register, fresh: bool) {
        for (words, cell) in start.by_row(0, slots.end - slots.start) {
            let (slot, fresh) = (slots.start + words.start, fresh && words.start == 0);
            self.push(Instruction::mac_abk(channels, words.len(), cell, slot, register, fresh));
        }
    }

    /// Opens a row of every bank while the next instruction waits for its operands. It spoils the first register.
    fn open_row(&mut self, channels: Channels, start: BankAddress) {
        self.meanwhile(|program| program.dot(channels, start, Slot(0)..Slot(1), Register(0), true));
    }

    /// Copies one row of a matrix to the Shared Buffer.
    pub fn fetch_row(&mut self, matrix: &Matrix, row: usize, target: Address) {
        self.fetch_row_words(matrix, row, &(0..matrix.input_words), target);
    }

    pub fn fetch_row_words(&mut self, matrix: &Matrix, row: usize, wanted: &Range<usize>, target: Address) {
        let (channel, pieces) = matrix.locate(0, row);
        for (words, mut cell) in pieces {
            let (start, end) = (words.start.max(wanted.start), words.end.min(wanted.end));
            if start < end {
                cell.column += start - words.start;
                let target = Words::spread(target + (start - wanted.start), 1);
                self.push(Instruction::rd_sbk(Channels::only(channel), end - start, cell, target));
            }
        }
    }

    /// `output = matrix * input + bias`. Vectors in DRAM pass through `scratch`, which has a word for each channel.
    pub fn gemv(&mut self, matrix: &Matrix, input: &Vectors, output: Output<'_>, scratch: Scratch) {
        self.gemv_among(matrix, &Vec::from_iter((0..input.tokens).map(|token| [token; 2])), input, output, scratch);
    }

    /// The same for some `pairs` of an input vector and the output vector that it makes.
    pub fn gemv_among(
        &mut self,
        matrix: &Matrix,
        pairs: &[[usize; 2]],
        input: &Vectors,
        output: Output<'_>,
        scratch: Scratch,
    ) {
        if !input.is_spilled() && matrix.tiles() > 0 {
            self.open_row(matrix.working_channels(), matrix.base());
        }
        for pass in Pass::between(matrix, pairs.len(), [input, output.vectors], scratch) {
            self.sum_one(&pass, input, |token| pairs[token][0], scratch);
            self.finish(&pass, output, |token| pairs[token][1], scratch);
        }
    }

    /// Each token's output is the sum of the products of the matrices that it `chose` of [`Matrix::several`]. The input
    /// has a vector for each choice, token by token. The tokens of a pass share the rows of a matrix that several chose.
    pub fn gemv_sums(
        &mut self,
        matrices: &Matrix,
        chose: &[Vec<usize>],
        input: &Vectors,
        output: Output<'_>,
        scratch: Scratch,
    ) {
        for pass in Pass::between(matrices, chose.len(), [input, output.vectors], scratch) {
            for &index in BTreeSet::from_iter(chose[pass.tokens.clone()].iter().flatten()) {
                let term = |token: usize| {
                    let (own, is_first) = (&chose[token], chose[token].iter().all(|&other| other >= index));
                    Some(Term { token, input: token * own.len() + own.iter().position(|&it| it == index)?, is_first })
                };
                let terms = Vec::from_iter(pass.tokens.clone().filter_map(term));
                self.sum(&Pass { matrix: &matrices.nth(index), ..pass.clone() }, &terms, input, Some(scratch));
            }
            self.finish(&pass, output, |token| token, scratch);
        }
    }

    /// Leaves `matrix * input` from `target` on in FP32: for each token the high halves, and then the low ones.
    pub fn gemv_halves(&mut self, matrix: &Matrix, input: &Vectors, target: Address, scratch: Scratch) {
        let words = matrix.output_words;
        let halves = Vectors::in_buffer(target, input.tokens, 2 * words);
        for pass in Pass::between(matrix, input.tokens, [input, &halves], scratch) {
            self.sum_one(&pass, input, |token| token, scratch);
            for token in pass.tokens.clone() {
                let high = target + token * halves.words + pass.words().start;
                self.read(&pass, 0, token, Format::High, high);
                self.read(&pass, 0, token, Format::Low, high + words);
            }
        }
    }

    /// Sends `matrix * input`, or its value in a `table`, to the host in FP32: for each pass and token the high halves,
    /// and then the low ones. `scratch` has two words for each channel.
    pub fn gemv_to_host(&mut self, matrix: &Matrix, input: &Vectors, table: Option<BankAddress>, scratch: Scratch) {
        let send = |program: &mut Self, staged: Option<(usize, usize)>| {
            staged.into_iter().for_each(|(token, words)| program.send_to_host(token, 2 * words, scratch.start));
        };
        let (mut staged, room) = (None, scratch.words / (2 * matrix.channels));
        for pass in Pass::all(matrix, input.tokens, matrix.ways.min(scratch.words), |_| room) {
            // Unless the input needs the scratch, the last words go out while the channels work.
            send(self, staged.take_if(|_| input.is_spilled()));
            self.sum_one(&pass, input, |token| token, scratch);
            self.activate(&pass, table);
            for token in pass.tokens.clone() {
                let words = pass.words().len();
                send(self, staged.replace((token, words)));
                self.read(&pass, 0, token, Format::High, scratch.start);
                self.read(&pass, 0, token, Format::Low, scratch.start + words);
            }
        }
        send(self, staged);
    }

    /// Makes a pass's sums from one input vector for each token.
    fn sum_one(&mut self, pass: &Pass<'_>, input: &Vectors, input_of: impl Fn(usize) -> usize, scratch: Scratch) {
        let Pass { matrix, ref tokens, ref tiles } = *pass;
        let terms = Vec::from_iter(tokens.clone().map(|token| Term { token, input: input_of(token), is_first: true }));
        // The product that follows a gated pass overwrites the input.
        let still_loaded =
            matrix.row_words() <= matrix.fill_words(terms.len()) && tiles.start > 0 && matrix.planes == 1;
        self.sum(pass, &terms, input, (!still_loaded).then_some(scratch));
    }

    /// Adds terms to a pass's sums. The registers keep their full precision from one fill of the Global Buffer to the
    /// next. Without a scratch, that holds the terms' inputs already.
    fn sum(&mut self, pass: &Pass<'_>, terms: &[Term], input: &Vectors, scratch: Option<Scratch>) {
        let Pass { matrix, ref tiles, .. } = *pass;
        let inputs = Vec::from_iter(terms.iter().map(|term| term.input));
        for fill in runs(matrix.row_words(), matrix.fill_words(terms.len())) {
            scratch.into_iter().for_each(|scratch| self.fill(matrix, input, &inputs, &fill, scratch));
            for (batch, chunk) in cut(tiles.clone(), matrix.batch)
                .flat_map(|batch| cut(fill.clone(), matrix.chunk).map(move |chunk| (batch.clone(), chunk)))
            {
                for (plane, tile) in (0..matrix.planes).flat_map(|plane| batch.clone().map(move |tile| (plane, tile))) {
                    let channels = Channels::range(0..matrix.words_of(&(tile..tile + 1)).len());
                    for (words, cell) in matrix.address(plane, tile, &chunk).by_row(0, chunk.len()) {
                        let first = chunk.start + words.start;
                        for (index, &Term { token, is_first, .. }) in terms.iter().enumerate() {
                            let (slot, sum) =
                                (Slot(index * fill.len() + first - fill.start), pass.register(plane, token, tile));
                            self.push(Instruction::mac_abk(
                                channels,
                                words.len(),
                                cell,
                                slot,
                                sum,
                                is_first && first == 0,
                            ));
                        }
                    }
                }
            }
        }
    }

    /// Brings the same words of each of these vectors to the Global Buffer. A pass asks for them in order, so those in
    /// DRAM come to the scratch once, a window of each at a time.
    fn fill(&mut self, matrix: &Matrix, input: &Vectors, vectors: &[usize], fill: &Range<usize>, scratch: Scratch) {
        let (channels, end) = (matrix.working_channels(), matrix.input_words);
        let slot = |index: usize, word: usize| Slot(index * fill.len() + word - fill.start);
        let staged_words = whole_multiples(scratch.words / vectors.len(), matrix.fill_words(vectors.len()));
        let window_words = if input.is_spilled() { staged_words } else { end };
        for words in cut(fill.start..fill.end.min(end), window_words) {
            let first = words.start - words.start % window_words;
            let picked = input.pick(vectors, &(first..end.min(first + window_words)), &mut { scratch });
            if first == words.start {
                picked.fetch(self, input);
            }
            for (index, &vector) in vectors.iter().enumerate() {
                let source = Words::shared(picked.at(vector, words.start), 1);
                self.push(Instruction::wr_gb(channels, words.len(), slot(index, words.start), source));
            }
        }
        for index in (0..vectors.len()).filter(|_| fill.end > end) {
            self.push(Instruction::wr_gb(channels, 1, slot(index, end), Words::shared(self.ones, 0)));
        }
    }

    fn activate(&mut self, Pass { matrix, tokens, tiles }: &Pass<'_>, table: Option<BankAddress>) {
        if let Some(table) = table {
            self.push(Instruction::af(matrix.working_channels(), tokens.len() * tiles.len(), table.row(), Register(0)));
        }
    }

    fn finish(&mut self, pass: &Pass<'_>, output: Output<'_>, output_of: impl Fn(usize) -> usize, scratch: Scratch) {
        let (Output { vectors, first_word, table }, tokens) = (output, &pass.tokens);
        let (words, mut spare) = (first_word + pass.words().start..first_word + pass.words().end, scratch);
        let picked = vectors.pick(&Vec::from_iter(tokens.clone().map(&output_of)), &words, &mut spare);
        let target = |token: usize| picked.at(output_of(token), words.start);
        let read = |program: &mut Self, plane: usize, at: &dyn Fn(usize) -> Address| {
            tokens.clone().for_each(|token| program.read(pass, plane, token, Format::Rounded, at(token)));
        };
        let gated = |token: usize, source: Address| Product {
            target: target(token),
            source,
            factor: Factor::Vector(target(token)),
            words: words.len(),
        };
        self.activate(pass, table);
        if pass.matrix.planes == 1 {
            read(self, 0, &target);
        } else if spare.words >= tokens.len() * words.len() {
            let up = |token: usize| spare.start + (token - tokens.start) * words.len();
            read(self, 1, &up);
            read(self, 0, &target);
            self.multiply(tokens.clone().map(|token| gated(token, up(token))));
        } else {
            // The up projection passes through the target on its way to the banks, and the gate follows it. The
            // registers hold less than one pass.
            read(self, 1, &target);
            let products = tokens.clone().map(|token| gated(token, target(token)));
            self.multiply_around(products, |program| read(program, 0, &target));
        }
        picked.store(self, vectors);
    }

    fn read(&mut self, pass: &Pass<'_>, plane: usize, token: usize, format: Format, target: Address) {
        let channels = pass.matrix.channels;
        for stripe in stripes(pass.words().len(), channels) {
            let register = pass.register(plane, token, pass.tiles.start + stripe.offset / channels);
            let target = Words::spread(target + stripe.offset, channels);
            self.push(Instruction::rd_mac(stripe.channels(), stripe.columns, register, format, target));
        }
    }
}
