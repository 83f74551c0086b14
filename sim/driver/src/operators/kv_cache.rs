//! The keys and values of earlier tokens, in the banks.
//!
//! Sixteen positions make a *block*. A key is a run of words in bank `position % 16`, so one dot
//! product scores a block. Values are transposed, with a dimension in each bank and positions along
//! the row, so the attention weights can come from the Global Buffer. They lie tile by tile, in the
//! order of reading.
//!
//! Where a head is in parts, part `p` has every key block and every value word whose number leaves
//! the remainder `p`, so that each sum is still made whole in one register.

use std::ops::Range;

use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::{Address, Channels, Instruction, Words};
use nearbank_circuits::pim::COLUMNS;

use super::memory::{Allocator, BankAddress, words_for};
use super::program::Program;
use super::{CacheLayout, HeadLayout, Offsets};

/// Keys or values of more words than this start on a row.
const UNALIGNED_WORDS: usize = 4 * COLUMNS;

/// A section's caches, one for each query, layer and wave.
#[derive(Clone, Copy)]
pub(crate) struct KvCaches {
    base: BankAddress,
    /// What the keys and the values of one take in each bank.
    words: [usize; 2],
    /// So many lie at the same addresses, each on `width` channels of its own.
    sets: usize,
    width: usize,
    blocks: usize,
    /// Blocks in a tile of values.
    tile: usize,
}

impl KvCaches {
    /// None of them has its place yet.
    pub fn new(layout: &HeadLayout, channels: usize, caches: CacheLayout, tile: usize) -> Self {
        let (blocks, width) = (words_for(caches.positions), layout.parts * layout.heads_at_once());
        let words = [blocks.div_ceil(layout.parts) * layout.key_words(), blocks * layout.value_words() / layout.parts];
        let words = words.map(|words| if words > UNALIGNED_WORDS { words.next_multiple_of(COLUMNS) } else { words });
        let sets = if caches.most_copies.is_some() { channels / width } else { 1 };
        Self { base: BankAddress::default(), words, sets, width, blocks, tile }
    }

    /// What so many take in each bank.
    pub fn bank_words(&self, count: usize) -> usize {
        count.div_ceil(self.sets) * (self.words[0] + self.words[1])
    }

    /// What each of many takes.
    pub fn mean_bank_words(&self) -> f64 {
        self.bank_words(1) as f64 / self.sets as f64
    }

    /// What one more block of each would take.
    pub fn block_words(&self, layout: &HeadLayout, count: usize) -> usize {
        count.div_ceil(self.sets) * (layout.key_words() + layout.value_words()).div_ceil(layout.parts)
    }

    pub fn place(self, dram: &mut Allocator, count: usize) -> Self {
        Self { base: dram.words(self.bank_words(count)), ..self }
    }

    pub fn get(&self, index: usize) -> KvCache {
        let keys = self.base.plus(index / self.sets * self.bank_words(1));
        let (values, first_channel) = (keys.plus(self.words[0]), index % self.sets * self.width);
        KvCache { keys, values, first_channel, blocks: self.blocks, tile: self.tile }
    }
}

/// One query's keys and values in one layer, for one wave of KV heads.
pub(crate) struct KvCache {
    keys: BankAddress,
    values: BankAddress,
    first_channel: usize,
    blocks: usize,
    tile: usize,
}

impl KvCache {
    pub fn tile(&self) -> usize {
        self.tile
    }

    /// The blocks that it has room for.
    pub(super) fn capacity(&self) -> usize {
        self.blocks
    }

    /// Counting from its first.
    pub(super) fn channels(&self, channels: Range<usize>) -> Channels {
        Channels::range(self.first_channel + channels.start..self.first_channel + channels.end)
    }

    /// The keys of a block, in the channels of its part.
    pub(super) fn keys(&self, layout: &HeadLayout, block: usize) -> BankAddress {
        self.keys.plus(block / layout.parts * layout.key_words())
    }

    /// One word of a block's values, in the channels of its part. The tile's further blocks follow.
    pub(super) fn values(&self, layout: &HeadLayout, word: usize, block: usize) -> BankAddress {
        let first = block - block % self.tile;
        let blocks = self.tile.min(self.blocks - first);
        self.values.plus(first * layout.value_words() / layout.parts + word / layout.parts * blocks + block - first)
    }

    /// Stores the keys and values of the KV heads `held`, from the projections at `vectors`.
    pub(super) fn append(
        &self,
        program: &mut Program,
        layout: &HeadLayout,
        held: &Range<usize>,
        vectors: Address,
        position: usize,
    ) {
        let (Offsets { keys, values, .. }, block, lane) = (layout.offsets(), position / LANES, position % LANES);
        let source = |offset: usize, word: usize| {
            Words::spread(vectors + offset + word * layout.kv_heads + held.start, layout.kv_heads)
        };
        let channels = |copy: usize, number: usize| {
            let group = number % layout.parts * layout.copies + copy;
            self.channels(group * held.len()..(group + 1) * held.len())
        };
        // The values are there while the keys are still in RoPE.
        for copy in 0..layout.copies {
            for word in 0..layout.value_words() {
                let cell = self.values(layout, word, block).in_bank(0);
                program.push(Instruction::wr_abk(channels(copy, word), cell, lane, source(values, word)));
            }
        }
        for copy in 0..layout.copies {
            for (words, cell) in self.keys(layout, block).by_row(lane, layout.key_words()) {
                program.push(Instruction::wr_sbk(channels(copy, block), words.len(), cell, source(keys, words.start)));
            }
        }
    }
}
