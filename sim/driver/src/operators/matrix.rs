//! How a matrix lies in the banks.

use std::ops::Range;

use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::{Cell, ChannelId, Channels};
use nearbank_circuits::pim::{BANKS, REGISTERS};

use super::memory::{Allocator, BankAddress, Store, runs};

/// With more tokens in the Global Buffer, refilling it would cost more than their shared rows save.
const MAX_WAYS: usize = 4;

/// What a matrix is laid out from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub output_words: usize,
    pub input_words: usize,
    pub biased: bool,
    /// Two for a gate and its up projection, which share each input.
    pub planes: usize,
}

/// A matrix whose rows are striped over banks, then channels.
///
/// One row in each bank of each channel makes a *tile*, which one accumulator register sums for one token. The Global
/// Buffer holds a *chunk* of the inputs of `ways` tokens, and the registers hold a *batch* of tiles for each of them.
/// Words lie in the order in which such a product reads them, so DRAM rows are full and open once. Fewer tokens take
/// several batches and chunks at a time.
///
/// A bias is one more word at the end of each row, which the product meets with a word of ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix {
    base: BankAddress,
    pub channels: usize,
    pub output_words: usize,
    pub input_words: usize,
    pub planes: usize,
    pub ways: usize,
    pub batch: usize,
    pub chunk: usize,
    pub biased: bool,
}

impl Shape {
    pub fn plain(output_words: usize, input_words: usize) -> Self {
        Self { output_words, input_words, biased: false, planes: 1 }
    }

    /// What it takes in each bank.
    pub fn bank_words(&self, channels: usize) -> usize {
        self.planes * self.output_words.div_ceil(channels) * (self.input_words + usize::from(self.biased))
    }
}

impl Matrix {
    /// The tokens of a microbatch that share a row's activation.
    pub fn ways_for(tokens: usize) -> usize {
        tokens.div_ceil(tokens.div_ceil(MAX_WAYS))
    }

    /// For microbatches of up to so many tokens.
    pub fn new(dram: &mut Allocator, channels: usize, shape: Shape, tokens: usize) -> Self {
        let (Shape { output_words, input_words, biased, planes }, ways) = (shape, Self::ways_for(tokens));
        let (batch, chunk) = (REGISTERS / (planes * ways), dram.global_buffer_words / ways);
        let base = dram.words(shape.bank_words(channels));
        Self { base, channels, output_words, input_words, planes, ways, batch, chunk, biased }
    }

    /// The first of so many that follow each other.
    pub fn several(dram: &mut Allocator, channels: usize, shape: Shape, tokens: usize, count: usize) -> Self {
        let first = Self::new(dram, channels, shape, tokens);
        (1..count).for_each(|_| _ = dram.words(shape.bank_words(channels)));
        first
    }

    /// One of [`Matrix::several`].
    pub fn nth(&self, index: usize) -> Self {
        Self { base: self.base.plus(index * self.planes * self.tiles() * self.row_words()), ..*self }
    }

    pub fn base(&self) -> BankAddress {
        self.base
    }

    /// The words in a row, with its bias.
    pub fn row_words(&self) -> usize {
        self.input_words + usize::from(self.biased)
    }

    /// The words of each of so many inputs that the Global Buffer holds together.
    pub fn fill_words(&self, inputs: usize) -> usize {
        self.chunk * (self.ways / inputs)
    }

    pub fn tiles(&self) -> usize {
        self.output_words.div_ceil(self.channels)
    }

    /// The output words of some tiles; the last tile may be short.
    pub fn words_of(&self, tiles: &Range<usize>) -> Range<usize> {
        tiles.start * self.channels..self.output_words.min(tiles.end * self.channels)
    }

    pub fn working_channels(&self) -> Channels {
        Channels::range(0..self.channels.min(self.output_words))
    }

    /// The first word of a chunk of a tile.
    pub fn address(&self, plane: usize, tile: usize, chunk: &Range<usize>) -> BankAddress {
        let first_tile = tile - tile % self.batch;
        let tiles = self.batch.min(self.tiles() - first_tile);
        let earlier = self.planes * (first_tile * self.row_words() + chunk.start * tiles);
        self.base.plus(earlier + (plane * tiles + tile - first_tile) * chunk.len())
    }

    /// A row's channel, and its pieces: the words of the row and their first cell.
    pub fn locate(&self, plane: usize, row: usize) -> (ChannelId, impl Iterator<Item = (Range<usize>, Cell)>) {
        let (bank, word) = (row % BANKS, row / BANKS);
        let pieces = runs(self.row_words(), self.chunk).flat_map(move |chunk| {
            let pieces = self.address(plane, word / self.channels, &chunk).by_row(bank, chunk.len());
            pieces.map(move |(words, cell)| (chunk.start + words.start..chunk.start + words.end, cell))
        });
        (ChannelId(word % self.channels), pieces)
    }

    /// Loads the rows that `values` gives. Whatever it leaves out stays zero.
    pub fn load(&self, store: &mut Store<'_>, values: impl Fn(usize) -> Option<Vec<u16>>) {
        self.load_plane(store, 0, |row| Some((values(row)?, 0)));
    }

    /// The same for rows that each come with their bias.
    pub fn load_plane(&self, store: &mut Store<'_>, plane: usize, values: impl Fn(usize) -> Option<(Vec<u16>, u16)>) {
        for row in 0..self.output_words * BANKS {
            let Some((mut values, bias)) = values(row) else { continue };
            values.resize(self.input_words * LANES, 0);
            values.push(bias);
            values.resize(self.row_words() * LANES, 0);
            let (channel, pieces) = self.locate(plane, row);
            for (words, first) in pieces {
                for (column, word) in (first.column..).zip(&values.as_chunks().0[words]) {
                    store(channel, Cell { column, ..first }, word);
                }
            }
        }
    }
}
