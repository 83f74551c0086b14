//! Grouped-query attention over a KV cache in the banks, with one head on each channel.
//!
//! Sixteen positions make a *block*. A key is a run of words in bank `position % 16`, so one dot
//! product scores a block. Values are transposed, with a dimension in each bank and positions along
//! the row, so the attention weights can come from the Global Buffer.

use std::ops::Range;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::{Channels, Instruction, Words};
use nearbank_circuits::pim::{COLUMNS, Format, REGISTERS};
use nearbank_engine::Routines;

use super::heads::{HeadLayout, Pass};
use super::{Factor, Product};

use crate::memory::{Address, Allocator, runs, words_for};
use crate::program::{Operator, Program};

/// One layer's keys and values, for one round of KV heads.
pub(crate) struct KvCache {
    keys: Address,
    values: Address,
    blocks: usize,
}

impl KvCache {
    pub fn new(dram: &mut Allocator, layout: &HeadLayout, positions: usize) -> Self {
        let blocks = words_for(positions);
        Self {
            keys: dram.words(blocks * layout.key_words()),
            values: dram.words(blocks * layout.value_words()),
            blocks,
        }
    }

    fn value_address(&self, word: usize, block: usize) -> Address {
        self.values.plus(word * self.blocks + block)
    }
}

/// Attention's working memory.
pub(crate) struct Attention {
    /// The queries, keys and values, as [`HeadLayout::offsets`] lays them out.
    pub vectors: usize,
    pub output: usize,
    /// A word that is zero up to this position's lane, and minus infinity after it.
    pub mask: usize,
    /// At least [`Attention::least_spare`] words.
    pub spare: Range<usize>,
    /// A DRAM row of ones.
    pub ones: Address,
}

/// One pass's view of the working memory. Scores lie block by block, a word for each head.
struct Work<'a> {
    layout: &'a HeadLayout,
    cache: &'a KvCache,
    pass: &'a Pass,
    heads: usize,
    channels: Channels,
    /// Blocks so far, the last of them perhaps partly filled.
    blocks: usize,
    peak: usize,
    scores: usize,
    block_peaks: usize,
}

impl Attention {
    /// Room for each head's FP32 sum, and for a pass's peak and two copies of one block's scores.
    pub fn least_spare(layout: &HeadLayout) -> usize {
        2 * layout.heads + 3 * layout.passes[0].slots.len()
    }

    /// The largest head: its output words, a sum and a score each need a register.
    pub const MAX_DIMENSION: usize = (REGISTERS - 2) * LANES;

    pub fn emit(&self, program: &mut Program, layout: &HeadLayout, caches: &[KvCache], position: usize) {
        self.append(program, layout, caches, position);
        for pass in &layout.passes {
            let heads = pass.slots.len();
            let peak = self.spare.start + 2 * layout.heads;
            let tile = ((self.spare.end - peak - heads) / (2 * heads)).min(COLUMNS);
            let work = Work {
                layout,
                cache: &caches[pass.round],
                pass,
                heads,
                channels: Channels::range(0..heads),
                blocks: words_for(position + 1),
                peak,
                scores: peak + heads,
                block_peaks: peak + heads + tile * heads,
            };
            self.attend(program, &work, tile);
        }

        // Dividing the outputs, not the weights, takes one product for each dimension.
        let sums = self.spare.start;
        program.operator = Operator::Softmax;
        program.push(Instruction::riscv(layout.heads, Routines::RECIPROCAL, sums, sums, 0));
        let vectors = (0..layout.value_words()).map(|word| self.output + word * layout.heads);
        program.multiply(vectors.map(|target| Product {
            target,
            source: target,
            factor: Factor::Vector(sums),
            words: layout.heads,
        }));
    }

    fn append(&self, program: &mut Program, layout: &HeadLayout, caches: &[KvCache], position: usize) {
        let ([keys, values, _], block, lane) = (layout.offsets(), position / LANES, position % LANES);
        program.operator = Operator::CacheAppend;
        for (held, cache) in layout.rounds.iter().zip(caches) {
            let source = |offset: usize, word: usize| {
                Words::spread(self.vectors + offset + word * layout.kv_heads + held.start, layout.kv_heads)
            };
            for channels in (0..layout.copies).map(|copy| Channels::range(copy * held.len()..(copy + 1) * held.len())) {
                for word in 0..layout.value_words() {
                    program.push(Instruction::wr_abk(
                        channels,
                        cache.value_address(word, block).in_bank(0),
                        lane,
                        source(values, word),
                    ));
                }
                for (words, cell) in cache.keys.plus(block * layout.key_words()).by_row(lane, layout.key_words()) {
                    program.push(Instruction::wr_sbk(channels, words.len(), cell, source(keys, words.start)));
                }
            }
        }
    }

    /// Leaves each head's weighted sum of values, and the sum of its weights. A context that does not
    /// fit one tile is scored twice: first for the peak, and then for the weights.
    fn attend(&self, program: &mut Program, work: &Work<'_>, tile: usize) {
        let Work { layout, heads, channels, peak, scores, block_peaks, .. } = *work;
        let single_tile = work.blocks <= tile;
        for blocks in runs(work.blocks, tile) {
            self.score(program, work, &blocks);
            program.operator = Operator::Softmax;
            program.push(Instruction::red(blocks.len() * heads, block_peaks, scores, Arithmetic::Max, true));
            let mut left = blocks.len();
            while left > 1 {
                let kept = left.div_ceil(2);
                program.push(Instruction::acc(
                    (left - kept) * heads,
                    block_peaks,
                    block_peaks + kept * heads,
                    Arithmetic::Max,
                ));
                left = kept;
            }
            if blocks.start > 0 {
                program.push(Instruction::acc(heads, peak, block_peaks, Arithmetic::Max));
            } else if !single_tile {
                // The lanes are already equal, so this copies.
                program.push(Instruction::red(heads, peak, block_peaks, Arithmetic::Max, true));
            }
        }

        let (peak, sum_register) = (if single_tile { block_peaks } else { peak }, layout.value_words());
        for blocks in runs(work.blocks, tile) {
            if !single_tile {
                self.score(program, work, &blocks);
            }
            program.operator = Operator::Softmax;
            for block in 0..blocks.len() {
                program.push(Instruction::acc(heads, scores + block * heads, peak, Arithmetic::Subtract));
            }
            program.push(Instruction::exp(blocks.len() * heads, scores, scores));

            program.operator = Operator::Values;
            program.push(Instruction::wr_gb(channels, blocks.len(), 0, Words::spread(scores, heads)));
            for word in 0..layout.value_words() {
                program.dot(
                    channels,
                    work.cache.value_address(word, blocks.start),
                    blocks.len(),
                    word,
                    blocks.start == 0,
                );
            }
            program.dot(channels, self.ones, blocks.len(), sum_register, blocks.start == 0);
        }

        let slot = |vector: usize| Words::spread(vector + work.pass.slots.start, layout.heads);
        program.push(Instruction::rd_mac(channels, 1, sum_register, Format::High, slot(self.spare.start)));
        program.push(Instruction::rd_mac(
            channels,
            1,
            sum_register,
            Format::Low,
            slot(self.spare.start + layout.heads),
        ));
        program.push(Instruction::rd_mac(channels, layout.value_words(), 0, Format::Rounded, slot(self.output)));
    }

    /// Scores some blocks, in the registers that the outputs and the sum leave free.
    fn score(&self, program: &mut Program, work: &Work<'_>, blocks: &Range<usize>) {
        let Work { layout, heads, channels, .. } = *work;
        let (words, first_register) = (layout.key_words(), layout.value_words() + 1);
        program.operator = Operator::Scores;
        program.push(Instruction::wr_gb(
            channels,
            words,
            0,
            Words::spread(self.vectors + work.pass.slots.start, layout.heads),
        ));
        for batch in runs(blocks.len(), REGISTERS - first_register) {
            let masked = (blocks.start + batch.end == work.blocks).then_some(first_register + batch.len() - 1);
            if let Some(register) = masked {
                program.push(Instruction::wr_bias(channels, 1, register, Words::shared(self.mask, 0)));
            }
            for (register, block) in (first_register..).zip(batch.clone()) {
                program.dot(
                    channels,
                    work.cache.keys.plus((blocks.start + block) * words),
                    words,
                    register,
                    masked != Some(register),
                );
            }
            let target = Words::spread(work.scores + batch.start * heads, heads);
            program.push(Instruction::rd_mac(channels, batch.len(), first_register, Format::Rounded, target));
        }
    }
}
