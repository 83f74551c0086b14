//! One pass of attention: scores, their softmax, and the values that it weighs.
//!
//! A long context goes by in *tiles* of blocks. The channels are always given the next tile to score before the PNM is
//! given the last one, so the two work at the same time. Passes of one tile go through each step together instead.

use std::ops::Range;

use nearbank_circuits::float::Arithmetic::{Max, Subtract};
use nearbank_circuits::isa::{Address, Channels, Instruction, Register, Slot, Words};
use nearbank_circuits::pim::{COLUMNS, Format, MAX_BEATS, REGISTERS};

use super::heads::{HeadLayout, Pass};
use super::memory::{BankAddress, cut, runs};
use super::program::Program;
use super::{Home, KvCache, Operator, Scratch, Span, Vectors, View, Window};

/// The running maxima take up to this many words. Each step on them waits for the last, so few are slow.
const MAXIMA_WORDS: usize = 128;

/// How a pass divides its scratch, in blocks of a word for each head.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub tile: usize,
    maxima: usize,
    /// If a context's scores need more, only two tiles are kept.
    scores: usize,
}

impl Tiling {
    /// One block of maxima and two of the smallest tiles.
    pub fn least_words(layout: &HeadLayout) -> usize {
        (1 + 2 * layout.parts) * layout.heads_at_once()
    }

    pub fn new(layout: &HeadLayout, words: usize, global_buffer_words: usize) -> Self {
        let (heads, parts) = (layout.heads_at_once(), layout.parts);
        let room = words / heads;
        let maxima = (MAXIMA_WORDS / heads).min((room - 2 * parts) / 4).max(1);
        // The query stays in the Global Buffer beside a tile's weights.
        let most = ((room - maxima) / 2).min(global_buffer_words - layout.key_words());
        let whole_key_rows = parts * (COLUMNS / layout.key_words());
        let tile = most - most % if most >= whole_key_rows { whole_key_rows } else { parts };
        Self { tile, maxima, scores: room - maxima }
    }

    pub fn keeps_scores_of(&self, blocks: usize) -> bool {
        blocks <= self.scores
    }

    /// Whether scores that are not kept wait in DRAM for their maximum. If a tile has few keys, it is sooner scored twice.
    pub fn spills_scores(&self, layout: &HeadLayout) -> bool {
        self.tile * layout.key_words() / layout.parts >= 2 * COLUMNS
    }
}

/// It leaves each head's weighted sum of values in place of its query, and the sum of its weights.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub layout: &'a HeadLayout,
    pub pass: &'a Pass,
    pub cache: &'a KvCache,
    pub span: Span,
    /// Blocks so far, the last of them perhaps partly filled.
    pub blocks: usize,
    pub queries: Address,
    pub masks: Address,
    pub cap: Option<BankAddress>,
    /// For the high and the low halves.
    pub sums: [Address; 2],
    pub ones: BankAddress,
    /// Room in DRAM for all the scores.
    pub spilled_scores: BankAddress,
    pub tiling: Tiling,
    /// The scores follow them, block by block.
    pub maxima: Address,
}

impl Work<'_> {
    pub fn run_all(program: &mut Program, works: impl Iterator<Item = Self>, scratch: Scratch) {
        let (mut together, mut left) = (vec![], scratch);
        for work in works {
            let words = (work.maxima_blocks() + work.scored_blocks()) * work.heads();
            let is_short = work.blocks <= work.tiling.tile;
            if !is_short || words > left.words {
                Self::run_together(program, &std::mem::take(&mut together));
                left = scratch;
            }
            match is_short {
                true => together.push(Self { maxima: left.take(words), ..work }),
                false => work.run_in_tiles(program),
            }
        }
        Self::run_together(program, &together);
    }

    /// One's wait for a result is filled with the others' instructions.
    fn run_together(program: &mut Program, works: &[Self]) {
        for work in works {
            work.load_queries(program);
            work.score(program, &(0..work.blocks), Register(0));
        }
        program.label.operator = Operator::Softmax;
        program
            .alternate(works.iter().map(|work| [work.update_maxima(&(0..work.blocks)), work.merge_maxima()].concat()));
        works.iter().for_each(|work| work.subtract_maxima(program, &(0..work.blocks)));
        works.iter().for_each(|work| work.exponentiate(program, &(0..work.blocks)));
        for work in works {
            work.weigh_values(program, &(0..work.blocks));
            work.read_sums(program);
        }
    }

    fn run_in_tiles(&self, program: &mut Program) {
        let spills = !self.keeps_scores() && self.tiling.spills_scores(self.layout);
        self.load_queries(program);
        let score = |program: &mut Program, tile: &Range<usize>| self.score(program, tile, Register(0));
        self.each_tile(program, score, |program, tile| {
            program.alternate([self.update_maxima(tile)]);
            if spills {
                self.move_scores(program, tile, Program::store);
            }
        });
        program.alternate([self.merge_maxima()]);
        let recover = |program: &mut Program, tile: &Range<usize>| match (self.keeps_scores(), spills) {
            (true, _) => (),
            (false, true) => self.move_scores(program, tile, Program::fetch),
            (false, false) => self.score(program, tile, self.sum_register() + 1),
        };
        self.each_tile(program, recover, |program, tile| {
            self.subtract_maxima(program, tile);
            self.exponentiate(program, tile);
            self.weigh_values(program, tile);
        });
        self.read_sums(program);
    }

    /// Uses each tile's scores in turn, and gets them one tile ahead.
    fn each_tile(
        &self,
        program: &mut Program,
        getting: impl Fn(&mut Program, &Range<usize>),
        using: impl Fn(&mut Program, &Range<usize>),
    ) {
        let tiles = runs(self.blocks, self.tiling.tile);
        let mut ahead = tiles.clone();
        ahead.next().into_iter().for_each(|tile| getting(program, &tile));
        for tile in tiles {
            ahead.next().into_iter().for_each(|next| getting(program, &next));
            program.label.operator = Operator::Softmax;
            using(program, &tile);
        }
    }

    fn move_scores(
        &self,
        program: &mut Program,
        tile: &Range<usize>,
        moving: fn(&mut Program, &Vectors, &Window, View),
    ) {
        let scores = Vectors { home: Home::Dram(self.spilled_scores), tokens: 1, words: self.blocks * self.heads() };
        let window = Window { tokens: 0..1, words: tile.start * self.heads()..tile.end * self.heads() };
        moving(program, &scores, &window, window.staged_at(self.scores(tile.start)));
    }

    fn heads(&self) -> usize {
        self.pass.heads.len()
    }

    fn channels(&self, parts: Range<usize>) -> Channels {
        self.cache.channels(parts.start * self.heads()..parts.end * self.heads())
    }

    fn of_each_head(&self, vector: Address, stride: usize) -> Words {
        Words::spread(vector + self.pass.heads.start, stride)
    }

    fn output_registers(&self) -> usize {
        self.layout.value_words() / self.layout.parts
    }

    /// The outputs have the registers before it, and any scores that are made meanwhile those after.
    fn sum_register(&self) -> Register {
        Register(self.output_registers())
    }

    /// Every part scores as many blocks.
    fn scored_blocks(&self) -> usize {
        self.blocks.next_multiple_of(self.layout.parts)
    }

    fn keeps_scores(&self) -> bool {
        self.tiling.keeps_scores_of(self.scored_blocks())
    }

    fn maxima_blocks(&self) -> usize {
        self.tiling.maxima.min(self.tiling.tile).min(self.blocks)
    }

    fn scores(&self, block: usize) -> Address {
        let place = if self.keeps_scores() { block } else { block % (2 * self.tiling.tile) };
        self.maxima + (self.maxima_blocks() + place) * self.heads()
    }

    fn load_queries(&self, program: &mut Program) {
        program.label.operator = Operator::Scores;
        let queries = self.of_each_head(self.queries, self.layout.heads);
        for part in 0..self.layout.parts {
            program.push(Instruction::wr_gb(self.channels(part..part + 1), self.layout.key_words(), Slot(0), queries));
        }
    }

    /// Each register scores one block in every part. Parts past the context's end leave what nobody reads.
    fn score(&self, program: &mut Program, tile: &Range<usize>, first_register: Register) {
        let Self { layout, cache, cap, .. } = *self;
        let (parts, query) = (layout.parts, Slot(0)..Slot(layout.key_words()));
        let all_parts = self.channels(0..parts);
        program.label.operator = Operator::Scores;
        for batch in runs(tile.len().div_ceil(parts), Register(REGISTERS) - first_register) {
            let first = tile.start + batch.start * parts;
            let registers = || (0..batch.len()).map(|index| (first_register + index, first + index * parts));
            // A mask starts a sum, unless a cap must come before it.
            let masked = Vec::from_iter(registers().map(|(register, block)| match cap {
                None => self.mask(program, register, block, true),
                Some(_) => Channels(0),
            }));
            for ((register, block), masked) in registers().zip(masked) {
                let present = self.channels(0..parts.min(self.blocks - block));
                for (channels, fresh) in [(masked, false), (Channels(present.0 & !masked.0), true)] {
                    if channels != Channels(0) {
                        program.dot(channels, cache.keys(layout, block), query.clone(), register, fresh);
                    }
                }
            }
            if let Some(table) = cap {
                program.push(Instruction::af(all_parts, batch.len(), table.row(), first_register));
                registers().for_each(|(register, block)| _ = self.mask(program, register, block, false));
            }
            let target = Words::spread(self.scores(first), parts * self.heads());
            program.push(Instruction::rd_mac(all_parts, batch.len(), first_register, Format::Rounded, target));
        }
    }

    /// Gives a register the masks of its block in each part, of which the first is `block`. Returns the channels that got one.
    fn mask(&self, program: &mut Program, register: Register, block: usize, is_fresh: bool) -> Channels {
        let mut masked = 0;
        for part in 0..self.layout.parts.min(self.blocks - block) {
            for (index, mask) in self.span.masks(self.cache.capacity(), block + part).enumerate() {
                let channels = self.channels(part..part + 1);
                let mut add = Instruction::wr_bias(channels, 1, register, Words::shared(self.masks + mask as usize, 0));
                add.fresh = is_fresh && index == 0;
                program.push(add);
                masked |= channels.0;
            }
        }
        Channels(masked)
    }

    fn update_maxima(&self, tile: &Range<usize>) -> Vec<Instruction> {
        let update = |run: Range<usize>| match (run.len() * self.heads(), tile.start + run.start) {
            (words, 0) => Instruction::red(words, self.maxima, self.scores(0), Max, true),
            (words, first) => Instruction::acc(words, self.maxima, self.scores(first), Max),
        };
        runs(tile.len(), self.maxima_blocks()).map(update).collect()
    }

    /// Leaves each head's highest score in every lane of the first block of maxima.
    fn merge_maxima(&self) -> Vec<Instruction> {
        let (maxima, heads, mut left, mut steps) = (self.maxima, self.heads(), self.maxima_blocks(), vec![]);
        while left > 1 {
            let kept = left.div_ceil(2);
            steps.push(Instruction::acc((left - kept) * heads, maxima, maxima + kept * heads, Max));
            left = kept;
        }
        steps.extend((self.blocks > self.maxima_blocks()).then(|| Instruction::red(heads, maxima, maxima, Max, true)));
        steps
    }

    fn subtract_maxima(&self, program: &mut Program, tile: &Range<usize>) {
        for block in tile.clone() {
            program.push(Instruction::acc(self.heads(), self.scores(block), self.maxima, Subtract));
        }
    }

    fn exponentiate(&self, program: &mut Program, tile: &Range<usize>) {
        let weights = self.scores(tile.start);
        program.push(Instruction::exp(tile.len() * self.heads(), weights, weights));
    }

    /// A register holds only so many beats. Past them the sums are rounded, and are the first beat of new ones. The
    /// blocks at which that happens depend on no plan.
    fn weigh_values(&self, program: &mut Program, tile: &Range<usize>) {
        program.label.operator = Operator::Values;
        let mut first = tile.start;
        for restart in (MAX_BEATS..tile.end).step_by(MAX_BEATS - 1).filter(|&block| block >= tile.start) {
            self.add_values(program, first..restart);
            self.restart_sums(program);
            first = restart;
        }
        self.add_values(program, first..tile.end);
    }

    fn add_values(&self, program: &mut Program, blocks: Range<usize>) {
        let Self { layout, cache, .. } = *self;
        let slot = |block: usize| Slot(layout.key_words() + block - blocks.start);
        for part in (0..layout.parts).filter(|_| !blocks.is_empty()) {
            let (channels, weights) = (self.channels(part..part + 1), self.scores(blocks.start));
            let weights = Words::spread(weights, self.heads());
            program.push(Instruction::wr_gb(channels, blocks.len(), slot(blocks.start), weights));
            for run in cut(blocks.clone(), cache.tile()) {
                for (register, word) in (0..).map(Register).zip((part..layout.value_words()).step_by(layout.parts)) {
                    let values = cache.values(layout, word, run.start);
                    program.dot(channels, values, slot(run.start)..slot(run.end), register, run.start == 0);
                }
            }
            if part == 0 {
                let slots = slot(blocks.start)..slot(blocks.end);
                program.dot(channels, self.ones, slots, self.sum_register(), blocks.start == 0);
            }
        }
    }

    /// The channels, registers and Shared Buffer words of the weighted values.
    fn outputs(&self) -> impl Iterator<Item = (Channels, Range<usize>, Words)> {
        let (Self { layout, .. }, words) = (*self, self.output_registers());
        let stride = layout.parts * layout.heads;
        (0..layout.parts).flat_map(move |part| {
            runs(words, if stride <= Words::MAX_STRIDE { words } else { 1 }).map(move |run| {
                let first = self.queries + part * layout.heads + run.start * stride;
                (self.channels(part..part + 1), run, self.of_each_head(first, stride.min(Words::MAX_STRIDE)))
            })
        })
    }

    fn restart_sums(&self, program: &mut Program) {
        let weights = self.sum_register().0;
        let sum = (self.channels(0..1), weights..weights + 1, self.of_each_head(self.sums[0], 0));
        for (channels, registers, words) in self.outputs().chain([sum]) {
            program.push(Instruction::rd_mac(channels, registers.len(), registers.start, Format::Rounded, words));
            program.push(Instruction::wr_bias(channels, registers.len(), registers.start, words));
        }
    }

    fn read_sums(&self, program: &mut Program) {
        for (format, sums) in [Format::High, Format::Low].into_iter().zip(self.sums) {
            let target = self.of_each_head(sums, 0);
            program.push(Instruction::rd_mac(self.channels(0..1), 1, self.sum_register(), format, target));
        }
        for (channels, registers, words) in self.outputs() {
            program.push(Instruction::rd_mac(channels, registers.len(), registers.start, Format::Rounded, words));
        }
    }
}
