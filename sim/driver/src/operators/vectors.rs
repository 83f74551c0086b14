//! A vector for each token of a microbatch, in the Shared Buffer or, where that has no room, in DRAM.
//!
//! An operator works on a *window* of them at a time. Fetching and storing a window costs nothing if it is in the
//! Shared Buffer already, so one operator serves both homes.

use std::ops::Range;

use nearbank_circuits::isa::{Address, Cell, Channels, Instruction, Words};
use nearbank_circuits::pim::COLUMNS;

use super::memory::{Allocator, BankAddress, runs};
use super::program::Program;

/// `WR_SBK` or `RD_SBK`.
type BankMove = fn(Channels, usize, Cell, Words) -> Instruction;

/// Shared Buffer words that an operator may overwrite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scratch {
    pub start: Address,
    pub words: usize,
}

impl Scratch {
    pub fn between(start: Address, end: Address) -> Self {
        Self { start, words: end - start }
    }

    pub fn end(self) -> Address {
        self.start + self.words
    }

    /// Splits its first words off.
    pub fn take(&mut self, words: usize) -> Address {
        (self.start, self.words) = (self.start + words, self.words - words);
        self.start - words
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Home {
    /// One after another, from this word.
    Buffer(Address),
    /// In the first bank, each striped over the channels from a column of its own.
    Dram(BankAddress),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Vectors {
    pub home: Home,
    pub tokens: usize,
    /// Of each.
    pub words: usize,
}

/// The same words of some tokens' vectors.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub tokens: Range<usize>,
    pub words: Range<usize>,
}

/// Where a window lies in the Shared Buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View {
    first: Address,
    first_token: usize,
    first_word: usize,
    stride: usize,
}

/// Windows of the same words, for tokens that need not be neighbours.
pub(super) struct Picked(Vec<(Window, View)>);

impl Picked {
    pub fn at(&self, token: usize, word: usize) -> Address {
        self.0.iter().find(|(window, _)| window.tokens.contains(&token)).expect("it was picked").1.at(token, word)
    }

    pub fn fetch(&self, program: &mut Program, vectors: &Vectors) {
        self.0.iter().for_each(|(window, view)| program.fetch(vectors, window, *view));
    }

    pub fn store(&self, program: &mut Program, vectors: &Vectors) {
        self.0.iter().for_each(|(window, view)| program.store(vectors, window, *view));
    }
}

impl View {
    pub fn at(self, token: usize, word: usize) -> Address {
        self.first + (token - self.first_token) * self.stride + (word - self.first_word)
    }

    /// A window's first word. The rest follow it, if the window is whole vectors or a slice of one.
    pub fn start_of(self, window: &Window) -> Address {
        self.at(window.tokens.start, window.words.start)
    }
}

impl Window {
    pub fn size(&self) -> usize {
        self.tokens.len() * self.words.len()
    }

    /// Those of its words that lie in `words`.
    pub fn within(&self, words: &Range<usize>) -> Self {
        let start = self.words.start.max(words.start);
        Self { tokens: self.tokens.clone(), words: start..self.words.end.min(words.end).max(start) }
    }

    /// In pieces of at most `room` words: several tokens' if they fit, or else slices of one token's.
    pub fn split(&self, room: usize) -> Vec<Self> {
        let Self { tokens, words } = self;
        let shifted = |by: usize| move |run: Range<usize>| by + run.start..by + run.end;
        let groups = runs(tokens.len(), (room / words.len().max(1)).max(1)).map(shifted(tokens.start));
        let slices = |tokens: Range<usize>| {
            runs(words.len(), room).map(shifted(words.start)).map(move |words| Self { tokens: tokens.clone(), words })
        };
        groups.flat_map(slices).collect()
    }

    /// Packed, from a word of the Shared Buffer on.
    pub fn staged_at(&self, first: Address) -> View {
        View { first, first_token: self.tokens.start, first_word: self.words.start, stride: self.words.len() }
    }
}

impl Vectors {
    pub fn in_buffer(first: Address, tokens: usize, words: usize) -> Self {
        Self { home: Home::Buffer(first), tokens, words }
    }

    pub fn rows_for(dram: &mut Allocator, channels: usize, tokens: usize, words: usize) -> BankAddress {
        dram.rows_for(tokens * words.div_ceil(channels))
    }

    pub fn is_spilled(&self) -> bool {
        matches!(self.home, Home::Dram(_))
    }

    pub fn whole(&self) -> Window {
        Window { tokens: 0..self.tokens, words: 0..self.words }
    }

    /// All of them, in windows that fit `room` words if they must be fetched.
    pub fn windows(&self, room: usize) -> Vec<Window> {
        self.whole().split(if self.is_spilled() { room } else { usize::MAX })
    }

    /// Where an operator has a window: in place, or at `staging`.
    pub fn view(&self, window: &Window, staging: Address) -> View {
        match self.home {
            Home::Buffer(first) => self.whole().staged_at(first),
            Home::Dram(_) => window.staged_at(staging),
        }
    }

    /// The same, with the staging taken from `scratch`.
    pub fn view_from(&self, window: &Window, scratch: &mut Scratch) -> View {
        self.view(window, scratch.take(if self.is_spilled() { window.size() } else { 0 }))
    }

    /// The same for some words of these tokens.
    pub(super) fn pick(&self, tokens: &[usize], words: &Range<usize>, scratch: &mut Scratch) -> Picked {
        let runs = tokens.chunk_by(|&token, &next| token + 1 == next);
        let windows = runs.map(|run| Window { tokens: run[0]..run[0] + run.len(), words: words.clone() });
        Picked(windows.map(|window| (window.clone(), self.view_from(&window, scratch))).collect())
    }
}

impl Program {
    pub fn fetch(&mut self, vectors: &Vectors, window: &Window, view: View) {
        self.move_window(vectors, window, view, Instruction::rd_sbk);
    }

    pub fn store(&mut self, vectors: &Vectors, window: &Window, view: View) {
        self.move_window(vectors, window, view, Instruction::wr_sbk);
    }

    /// Copies words of the Shared Buffer through the scratch row, which keeps every bit.
    pub fn copy(&mut self, words: usize, target: Address, source: Address) {
        for run in runs(words, COLUMNS * self.channels) {
            self.move_words(self.scratch_row, 0..run.len(), source + run.start, Instruction::wr_sbk);
            self.move_words(self.scratch_row, 0..run.len(), target + run.start, Instruction::rd_sbk);
        }
    }

    /// The same for vectors of one shape that are both in the Shared Buffer, or both in DRAM.
    pub fn copy_vectors(&mut self, targets: &Vectors, sources: &Vectors, scratch: Scratch) {
        for window in sources.windows(scratch.words) {
            let [target, source] = [targets, sources].map(|vectors| vectors.view(&window, scratch.start));
            if sources.is_spilled() {
                self.fetch(sources, &window, source);
                self.store(targets, &window, target);
            } else {
                self.copy(window.size(), target.start_of(&window), source.start_of(&window));
            }
        }
    }

    fn move_window(&mut self, vectors: &Vectors, window: &Window, view: View, moving: BankMove) {
        let Home::Dram(place) = vectors.home else { return };
        let (Window { tokens, words }, stride) = (window, vectors.words.next_multiple_of(self.channels));
        if words.is_empty() {
            return;
        }
        let together = if words.len() == stride { tokens.len() } else { 1 };
        for token in tokens.clone().step_by(together) {
            let first = token * stride + words.start;
            self.move_words(place, first..first + together * words.len(), view.at(token, words.start), moving);
        }
    }

    /// Word `w` of a place is in channel `w % channels`.
    fn move_words(&mut self, place: BankAddress, words: Range<usize>, buffer: Address, moving: BankMove) {
        let (channels, mut word) = (self.channels, words.start);
        while word < words.end {
            let (first, cell, left) = (word % channels, place.plus(word / channels).in_bank(0), words.end - word);
            let width = left.min(channels - first);
            let columns = if width == channels { (left / channels).min(COLUMNS - cell.column) } else { 1 };
            let striped = Words::spread(buffer + (word - words.start), channels);
            self.push(moving(Channels::range(first..first + width), columns, cell, striped));
            word += width * columns;
        }
    }
}
