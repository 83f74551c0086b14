//! RMSNorm and LayerNorm.
//!
//! A vector's words are striped into *shares* of at most [`SHARE_WORDS`], one on each channel. How many
//! there are depends only on its length, so the result is the same on any number of channels.

use std::ops::Range;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::{Address, Cell, ChannelId, Channels, Instruction, Operand, Register, Slot, Words};
use nearbank_circuits::pim::Format;
use nearbank_engine::Routines;

use super::elementwise::{OPERAND_BANK, PRODUCT_BANK, stripes};
use super::memory::{Allocator, BankAddress, Store, runs, words_for};
use super::program::Program;
use super::{Matrix, Operator, Output, Scratch, Vectors};

/// The most tokens that go through a norm's steps together.
const MAX_COPIES: usize = 8;
/// It divides a row, so no share crosses one.
const SHARE_WORDS: usize = 16;
/// The operand's neighbour.
const WEIGHT_BANK: usize = OPERAND_BANK ^ 1;
/// It sums the squares.
const SUM: Register = Register(0);

/// The weights of a stage's norms. The same words of the neighbouring banks are their working space, so each token
/// that is in a norm at one time has a copy of them: on channels of its own, while there are some.
pub(crate) struct NormWeights {
    base: BankAddress,
    words: usize,
    shares: usize,
    channels: usize,
    copies: usize,
}

/// The shares of one copy that are on the channels at one time.
struct Wave {
    held: Range<usize>,
    first_channel: usize,
    start: BankAddress,
}

impl Wave {
    fn channels(&self, count: usize) -> Channels {
        Channels::range(self.first_channel..self.first_channel + count)
    }

    fn cell(&self, column: usize, bank: usize) -> Cell {
        self.start.plus(column).in_bank(bank)
    }
}

/// Some words of each of a wave's shares.
struct Run {
    channels: Channels,
    /// The first word in the vector.
    offset: usize,
    columns: Range<usize>,
}

impl NormWeights {
    /// For microbatches of up to so many tokens.
    pub fn new(dram: &mut Allocator, channels: usize, norms: usize, words: usize, tokens: usize) -> Self {
        let (shares, copies) = (words.div_ceil(SHARE_WORDS), tokens.min(MAX_COPIES));
        let unplaced = Self { base: BankAddress::default(), words, shares, channels, copies };
        Self { base: dram.rows_for(norms * unplaced.norm_words()), ..unplaced }
    }

    /// The copies that lie side by side.
    fn sets(&self) -> usize {
        (self.channels / self.shares).max(1)
    }

    fn norm_words(&self) -> usize {
        self.copies.div_ceil(self.sets()) * self.shares.div_ceil(self.channels) * SHARE_WORDS
    }

    fn waves(&self, norm: usize, copy: usize) -> impl Iterator<Item = Wave> {
        let first = copy / self.sets() * self.shares.div_ceil(self.channels);
        runs(self.shares, self.channels).zip(first..).map(move |(held, wave)| Wave {
            held,
            first_channel: copy % self.sets() * self.shares,
            start: self.base.plus(norm * self.norm_words() + wave * SHARE_WORDS),
        })
    }

    pub fn load(&self, store: &mut Store<'_>, norm: usize, mut values: Vec<u16>) {
        values.resize(self.words * LANES, 0);
        for wave in (0..self.copies).flat_map(|copy| self.waves(norm, copy)) {
            for (channel, share) in (wave.first_channel..).zip(wave.held.clone()) {
                for (column, word) in values.as_chunks().0[share..].iter().step_by(self.shares).enumerate() {
                    store(ChannelId(channel), wave.cell(column, WEIGHT_BANK), word);
                }
            }
        }
    }

    /// The words that all of a wave's shares have, and then the one more that the first of them may.
    fn runs(&self, wave: &Wave) -> impl Iterator<Item = Run> {
        stripes(self.words, self.shares).filter(|stripe| stripe.width > wave.held.start).map(|stripe| Run {
            channels: wave.channels(stripe.width.min(wave.held.end) - wave.held.start),
            offset: stripe.offset + wave.held.start,
            columns: stripe.offset / self.shares..stripe.offset / self.shares + stripe.columns,
        })
    }
}

/// What makes a norm a LayerNorm: the source's mean is subtracted first, and a bias is added last.
pub(crate) struct Centring {
    /// A square matrix of `-1 / size`, which puts minus the mean in every lane that holds a value.
    pub minus_mean: Matrix,
    /// One row for each of the stage's norms.
    pub biases: Matrix,
}

/// `target = source * weights * sqrt(size / (size * epsilon + source . source))`.
pub(crate) struct Norm<'a> {
    /// Values in the vector.
    pub size: usize,
    pub weights: &'a NormWeights,
    pub centring: Option<&'a Centring>,
    /// Which of the stage's norms it is.
    pub index: usize,
    /// A word that holds `size * epsilon`.
    pub floor: Address,
    /// [`Norm::scalar_words`] spare words.
    pub scalars: Address,
}

impl Norm<'_> {
    pub fn scalar_words(tokens: usize) -> usize {
        2 * tokens.min(MAX_COPIES)
    }

    /// The scratch holds a vector if those are in DRAM, and one more for a LayerNorm.
    pub fn emit(&self, program: &mut Program, sources: &Vectors, targets: &Vectors, scratch: Scratch) {
        program.label.operator = Operator::Norm;
        let words = words_for(self.size);
        let staged = usize::from(sources.is_spilled()) + usize::from(self.centring.is_some());
        let together = scratch.words.checked_div(staged * words).unwrap_or(usize::MAX).min(self.weights.copies);
        for window in sources.whole().split(together * words) {
            let (mut left, Range { start: first, end }) = (scratch, window.tokens.clone());
            let (source, target) = (sources.view_from(&window, &mut left), targets.view(&window, scratch.start));
            program.fetch(sources, &window, source);
            let vectors = |start| Vectors::in_buffer(start, end - first, words);
            let (start, result) = (source.at(first, 0), target.at(first, 0));
            if let Some(Centring { minus_mean, biases }) = self.centring {
                let output = Output { vectors: &vectors(left.start), first_word: 0, table: None };
                program.gemv(minus_mean, &vectors(start), output, left);
                program.push(Instruction::acc(window.size(), left.start, start, Arithmetic::Add));
                self.normalise(program, end - first, left.start, result);
                program.fetch_row(biases, self.index, left.start);
                for token in first..end {
                    program.push(Instruction::acc(words, target.at(token, 0), left.start, Arithmetic::Add));
                }
            } else {
                self.normalise(program, end - first, start, result);
            }
            program.store(targets, &window, target);
        }
    }

    /// The channels apply the weights while the cores take the roots. The targets may be the sources.
    fn normalise(&self, program: &mut Program, tokens: usize, sources: Address, targets: Address) {
        let Self { weights, index, scalars, .. } = *self;
        let (vector, columns) =
            (|first: Address, copy| first + copy * weights.words, weights.words.div_ceil(weights.shares));
        let multiply = |wave: &Wave, bank, operand: Operand| {
            Instruction::ew_mul(wave.channels(wave.held.len()), columns, wave.cell(0, bank), operand)
        };
        (0..tokens).for_each(|copy| self.sum_squares(program, copy, vector(sources, copy), vector(targets, copy)));
        (0..tokens).for_each(|copy| self.add_shares(program, copy, tokens, vector(targets, copy)));
        for wave in (0..tokens).flat_map(|copy| weights.waves(index, copy)) {
            program.push(multiply(&wave, OPERAND_BANK, Operand::Neighbour));
        }
        program.push(Instruction::riscv(
            tokens,
            Routines::INVERSE_ROOT,
            scalars,
            scalars,
            (self.size as f32).to_bits(),
        ));
        for (copy, wave) in (0..tokens).flat_map(|copy| weights.waves(index, copy).map(move |wave| (copy, wave))) {
            if wave.held.start == 0 {
                let scale = Words::shared(scalars + copy, 0);
                program.push(Instruction::wr_gb(wave.channels(wave.held.len()), columns, Slot(0), scale));
            }
            program.push(multiply(&wave, PRODUCT_BANK, Slot(0).into()));
            for run in weights.runs(&wave) {
                let target = Words::spread(vector(targets, copy) + run.offset, weights.shares);
                let cell = wave.cell(run.columns.start, OPERAND_BANK);
                program.push(Instruction::rd_sbk(run.channels, run.columns.len(), cell, target));
            }
        }
    }

    /// Leaves the source beside its weights, and each share's sum of squares in a word at `sums`.
    fn sum_squares(&self, program: &mut Program, copy: usize, source: Address, sums: Address) {
        let weights = self.weights;
        for wave in weights.waves(self.index, copy) {
            let values = |run: &Run| Words::spread(source + run.offset, weights.shares);
            let cell = |run: &Run| wave.cell(run.columns.start, OPERAND_BANK);
            program.overtake(|program| {
                for run in weights.runs(&wave) {
                    program.push(Instruction::wr_gb(run.channels, run.columns.len(), run.columns.start, values(&run)));
                }
                for run in weights.runs(&wave) {
                    program.push(Instruction::wr_sbk(run.channels, run.columns.len(), cell(&run), values(&run)));
                }
                for run in weights.runs(&wave) {
                    let (slot, fresh) = (Slot(run.columns.start), run.columns.start == 0);
                    program.push(Instruction::mac_sbk(run.channels, run.columns.len(), cell(&run), slot, SUM, fresh));
                }
            });
            let sums = Words::spread(sums + wave.held.start, 0);
            program.push(Instruction::rd_mac(wave.channels(wave.held.len()), 1, SUM, Format::Rounded, sums));
        }
    }

    /// Leaves the floor plus those sums among the scalars, in FP32.
    fn add_shares(&self, program: &mut Program, copy: usize, tokens: usize, sums: Address) {
        let first = Channels::only(ChannelId(copy % self.weights.sets() * self.weights.shares));
        program.push(Instruction::wr_bias(first, 1, SUM, Words::shared(self.floor, 0)));
        for share in 0..self.weights.shares {
            let mut add = Instruction::wr_bias(first, 1, SUM, Words::shared(sums + share, 0));
            add.fresh = false;
            program.push(add);
        }
        for (format, word) in [(Format::High, copy), (Format::Low, tokens + copy)] {
            program.push(Instruction::rd_mac(first, 1, SUM, format, Words::spread(self.scalars + word, 0)));
        }
    }
}
