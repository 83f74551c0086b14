//! Gives each vector of a stage its words in the Shared Buffer.

use std::ops::Range;

use crate::model::Config;
use crate::operators::memory::words_for;
use crate::operators::{Attention, HeadLayout, Offsets, Rope};

/// The first word of each, in order.
pub(super) struct Vectors {
    pub residual: usize,
    /// Only if there is room for it.
    pub carry: Option<usize>,
    pub floor: usize,
    pub ones: usize,
    pub scalar: usize,
    pub mask: usize,
    /// This position's RoPE table, or the queries' scale.
    pub factors: usize,
    /// The buffer from here on is free between one block and the next.
    pub workspace: usize,
    /// A norm's result ends the buffer. Attention takes its words once the projections are made.
    pub normed: usize,
}

impl Vectors {
    pub fn factor_words(config: &Config, heads: &HeadLayout) -> usize {
        if config.architecture.learned_positions { 1 } else { Rope::table_words(heads) }
    }

    /// The error is the number of words that `buffer` would need.
    pub fn new(config: &Config, heads: &HeadLayout, channels: usize, buffer: &Range<usize>) -> Result<Self, usize> {
        let (hidden, Offsets { values: rotated, end: projected, .. }) = (words_for(config.hidden), heads.offsets());
        let attention = (projected + rotated.max(hidden)).max(Attention::least_words(heads));
        let feed_forward = hidden + (hidden + 1).max(2 * channels);
        let mut sizes = [hidden, 0, 1, 1, 2, 1, Self::factor_words(config, heads), attention.max(feed_forward)];
        let needed: usize = sizes.iter().sum();
        let has_carry = buffer.len().checked_sub(needed).ok_or(needed)? >= hidden;
        sizes[1] = if has_carry { hidden } else { 0 };

        let mut next = buffer.start;
        let [residual, carry, floor, ones, scalar, mask, factors, workspace] = sizes.map(|words| {
            next += words;
            next - words
        });
        let (carry, normed) = (has_carry.then_some(carry), buffer.end - hidden);
        Ok(Self { residual, carry, floor, ones, scalar, mask, factors, workspace, normed })
    }
}
