//! A time-out.

use crate::prelude::*;

/// `expired` rises after `2^N - 1` cycles of `running` with no `restart`, and falls a cycle after either ends that.
#[derive(LogicBlock, Default)]
pub(super) struct Timer<const N: usize> {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, bool>,
    pub restart: Signal<In, bool>,
    pub expired: Signal<Out, bool>,
    elapsed: DFF<Bits<N>>,
}

impl<const N: usize> Logic for Timer<N> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, elapsed);
        self.expired.next = self.elapsed.q.val().all();
        self.elapsed.d.next = self.elapsed.q.val() + !self.expired.val();
        if self.restart.val() || !self.running.val() {
            self.elapsed.d.next = 0.into();
        }
    }
}
