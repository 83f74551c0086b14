//! Finds the busiest screenful of a dump, where its view opens.

use std::collections::VecDeque;

use super::gtkwave::CYCLES_SHOWN;

#[derive(Default)]
pub(super) struct Activity {
    /// The last screenful's cycles, each with the signals that changed in it.
    recent: VecDeque<(u64, usize)>,
    most_changes: usize,
    /// The first cycle of the earliest screenful that has so many.
    pub busiest: Option<u64>,
}

impl Activity {
    pub fn add(&mut self, cycle: u64, changes: usize) {
        self.recent.retain(|&(earlier, _)| earlier + CYCLES_SHOWN > cycle);
        self.recent.push_back((cycle, changes));
        let total = self.recent.iter().map(|&(_, changes)| changes).sum();
        if total > self.most_changes {
            (self.most_changes, self.busiest) = (total, Some(self.recent[0].0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_opens_on_a_burst_and_not_on_a_counter() {
        let mut activity = Activity::default();
        (0..500).for_each(|cycle| activity.add(cycle, if (300..310).contains(&cycle) { 9 } else { 1 }));
        assert_eq!(activity.busiest, Some(310 - CYCLES_SHOWN));
    }
}
