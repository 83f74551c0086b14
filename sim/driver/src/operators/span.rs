//! Which of a KV cache's positions a token attends to.
//!
//! The cache of a sliding window is a ring of blocks. A position keeps its lane there, and a sum does not depend on the order
//! of its beats, so attention takes the blocks as they lie and masks what is outside the window.

use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::MAX_BEATS;

use super::memory::words_for;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    first: usize,
    last: usize,
}

/// A token's masks lie in this order. Each is a word of zeros and minus infinities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mask {
    AfterLast,
    BeforeFirst,
    All,
}

impl Span {
    /// The masks of a token, if its model has a window. Otherwise it has only the first.
    pub const MASKS: usize = 3;

    pub fn new(position: usize, window: Option<usize>) -> Self {
        Self { first: window.map_or(0, |window| (position + 1).saturating_sub(window)), last: position }
    }

    /// The positions in a window's cache, for sequences of up to `positions`. All tokens of a `batch` are appended
    /// before any attends, and a window's two ends never meet in one block.
    pub fn ring_positions(window: usize, batch: usize, positions: usize) -> usize {
        let blocks = words_for(window + batch - 1).max(words_for(window - 1) + 1);
        // Longer sums are rounded on the way, and then their order would show.
        if blocks <= MAX_BEATS { positions.min(blocks * LANES) } else { positions }
    }

    pub fn first_lane(self) -> usize {
        self.first % LANES
    }

    /// The token's own place in a cache of so many blocks.
    pub(super) fn place(self, capacity: usize) -> usize {
        self.last % (capacity * LANES)
    }

    /// Those in use so far.
    pub(super) fn blocks(self, capacity: usize) -> usize {
        words_for(self.last + 1).min(capacity)
    }

    /// What is added to the scores of one of those.
    pub(super) fn masks(self, capacity: usize, block: usize) -> impl Iterator<Item = Mask> {
        let (first, last) = (self.first / LANES, self.last / LANES);
        let held = last - (last - block) % capacity;
        let applies = [
            (Mask::AfterLast, held == last),
            (Mask::BeforeFirst, held == first && self.first_lane() > 0),
            (Mask::All, held < first),
        ];
        applies.into_iter().filter_map(|(mask, applies)| applies.then_some(mask))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masks_leave_just_the_window_of_a_ring() {
        for (window, batch) in
            [1, 2, 15, 16, 17, 18, 33].into_iter().flat_map(|window| [1, 3, 20].map(|batch| (window, batch)))
        {
            let capacity = words_for(Span::ring_positions(window, batch, 1000));
            let mut cache = vec![usize::MAX; capacity * LANES];
            for tokens in crate::operators::memory::runs(150, batch) {
                tokens.clone().for_each(|position| cache[Span::new(position, None).place(capacity)] = position);
                for position in tokens {
                    let span = Span::new(position, Some(window));
                    let hides = |mask: Mask, lane: usize| match mask {
                        Mask::AfterLast => lane > position % LANES,
                        Mask::BeforeFirst => lane < span.first_lane(),
                        Mask::All => true,
                    };
                    let is_seen =
                        |place: &usize| !span.masks(capacity, place / LANES).any(|mask| hides(mask, place % LANES));
                    let mut seen =
                        Vec::from_iter((0..span.blocks(capacity) * LANES).filter(is_seen).map(|place| cache[place]));
                    seen.sort();
                    assert_eq!(
                        seen,
                        Vec::from_iter((position + 1).saturating_sub(window)..=position),
                        "{window}, {batch}"
                    );
                }
            }
        }
    }
}
