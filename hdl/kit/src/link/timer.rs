//! A time-out.

use crate::prelude::*;

/// `expired` rises after `2^N - 1` cycles of `running` with no `restart`, and falls a cycle after either ends that.
#[derive(LogicBlock, Default)]
pub struct Timer<const N: usize> {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, bool>,
    pub restart: Signal<In, bool>,
    pub expired: Signal<Out, bool>,
    elapsed: DFF<Bits<N>>,
    /// `elapsed` is all ones.
    at_limit: DFF<bool>,
}

impl<const N: usize> Logic for Timer<N> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, elapsed, at_limit);
        self.elapsed.d.next = self.elapsed.q.val() + !self.at_limit.q.val();
        self.at_limit.d.next = (self.elapsed.q.val() | 1).all();
        if self.restart.val() || !self.running.val() {
            self.elapsed.d.next = 0.into();
            self.at_limit.d.next = false;
        }
        self.expired.next = self.at_limit.q.val();
    }
}
