//! Matrix times vector, and fetching one row of a matrix.

use std::ops::Range;

use nearbank_circuits::isa::{Channels, Instruction, Operand, Words};
use nearbank_circuits::pim::{COLUMNS, Format};

use crate::memory::{Address, Matrix, runs};
use crate::program::Program;

impl Program {
    /// Adds the dot product of `count` words of every bank and of the Global Buffer to a register.
    pub fn dot(&mut self, channels: Channels, start: Address, count: usize, register: usize, fresh: bool) {
        for (words, cell) in start.by_row(0, count) {
            let fresh = fresh && words.start == 0;
            self.push(Instruction::mac_abk(channels, words.len(), cell, Operand::Buffer(words.start), register, fresh));
        }
    }

    /// Copies one row of a matrix to the Shared Buffer.
    pub fn fetch_row(&mut self, matrix: &Matrix, row: usize, target: usize) {
        let (channel, pieces) = matrix.locate(row);
        for (words, cell) in pieces {
            self.push(Instruction::rd_sbk(
                Channels(1 << channel),
                words.len(),
                cell,
                Words::spread(target + words.start, 1),
            ));
        }
    }

    /// `target = matrix * input + bias`, through the activation table in row `table` if one is given.
    ///
    /// `input_loaded` says that the last product had the same input.
    pub fn gemv(&mut self, matrix: &Matrix, input: usize, input_loaded: bool, table: Option<Address>, target: usize) {
        for tiles in runs(matrix.tiles(), matrix.batch) {
            self.sum_batch(matrix, &tiles, input, input_loaded);
            if let Some(table) = table {
                let channels = Channels::range(0..matrix.channels.min(matrix.output_words));
                self.push(Instruction::af(channels, tiles.len(), table.in_bank(0).row, 0));
            }
            self.read_batch(matrix, &tiles, Format::Rounded, target + tiles.start * matrix.channels);
        }
    }

    /// Sends `matrix * input` to the host in FP32, through two batches' worth of words at `staging`.
    pub fn gemv_to_host(&mut self, matrix: &Matrix, input: usize, staging: usize) {
        let mut staged = 0;
        for tiles in runs(matrix.tiles(), matrix.batch) {
            // The last batch goes out while the channels work on this one.
            self.sum_batch(matrix, &tiles, input, false);
            if staged > 0 {
                self.send_logits(staged, staging);
            }
            staged = batch_words(matrix, &tiles);
            self.read_batch(matrix, &tiles, Format::High, staging);
            self.read_batch(matrix, &tiles, Format::Low, staging + staged);
        }
        if staged > 0 {
            self.send_logits(staged, staging);
        }
    }

    /// Sums a batch of tiles in the registers, which keep their full precision from chunk to chunk.
    fn sum_batch(&mut self, matrix: &Matrix, tiles: &Range<usize>, input: usize, input_loaded: bool) {
        let still_loaded = matrix.row_words() <= COLUMNS && (input_loaded || tiles.start > 0);
        for chunk in runs(matrix.row_words(), COLUMNS) {
            if !still_loaded {
                let channels = Channels::range(0..matrix.channels.min(matrix.output_words));
                let words = chunk.end.min(matrix.input_words) - chunk.start;
                if words > 0 {
                    self.push(Instruction::wr_gb(channels, words, 0, Words::shared(input + chunk.start, 1)));
                }
                if words < chunk.len() {
                    self.push(Instruction::wr_gb(channels, 1, words, Words::shared(self.ones, 0)));
                }
            }
            for tile in tiles.clone() {
                let channels = Channels::range(0..batch_words(matrix, &(tile..tile + 1)));
                self.dot(channels, matrix.address(tile, &chunk), chunk.len(), tile - tiles.start, chunk.start == 0);
            }
        }
    }

    fn read_batch(&mut self, matrix: &Matrix, tiles: &Range<usize>, format: Format, target: usize) {
        for piece in super::elementwise::deal(batch_words(matrix, tiles), matrix.channels) {
            let target = Words::spread(target + piece.offset, matrix.channels);
            self.push(Instruction::rd_mac(
                piece.channels(),
                piece.columns,
                piece.offset / matrix.channels,
                format,
                target,
            ));
        }
    }
}

/// The output words of some tiles; the matrix's last tile may be short.
fn batch_words(matrix: &Matrix, tiles: &Range<usize>) -> usize {
    matrix.output_words.min(tiles.end * matrix.channels) - tiles.start * matrix.channels
}
