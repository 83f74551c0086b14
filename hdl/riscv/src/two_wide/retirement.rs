//! The end of Commit, and the stage Write.

use nearbank_kit::prelude::*;

use super::fetch::Lesson;
use super::verdict::Verdict;
use crate::RegisterWrite;
use crate::commit::Outcome;

/// Lets a pair take effect in order, up to an instruction that flushes. `live` is combinational, and the rest has latency 1.
///
/// Between calls and after a reset it flushes, and a call's arguments go to the registers through the first lane.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Retirement {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub running: Signal<In, bool>,
    pub argument: Signal<In, RegisterWrite>,
    pub verdicts: [Signal<In, Verdict>; 2],
    /// Nothing before this instruction has flushed it.
    pub live: [Signal<Out, bool>; 2],
    pub outcome: Signal<Out, Outcome>,
    /// If both have one, the second's.
    pub lesson: Signal<Out, Lesson>,
    pub writing: [Signal<Out, RegisterWrite>; 2],
    pub in_write: [Signal<Out, Bits<32>>; 2],
    decided: DFF<Outcome>,
    learnt: DFF<Lesson>,
    writes: Replicas<DFF<RegisterWrite>, 2>,
    verdict: Signal<Local, Verdict>,
    goes_on: Signal<Local, bool>,
    last: Signal<Local, Outcome>,
    write: Signal<Local, RegisterWrite>,
    #[default(zero())]
    no_outcome: Constant<Outcome>,
}

impl Logic for Retirement {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, decided);
        dff_setup!(self, clock, learnt);
        self.learnt.d.next.valid = false;
        self.last.next = self.no_outcome.val();
        self.goes_on.next = !self.decided.q.val().flush;
        for lane in 0..2 {
            self.verdict.next = self.verdicts[lane].val();
            self.goes_on.next = self.goes_on.val() && self.verdict.val().valid;
            self.live[lane].next = self.goes_on.val();
            if self.goes_on.val() {
                self.last.next = self.verdict.val().outcome;
                if self.verdict.val().lesson.valid {
                    self.learnt.d.next = self.verdict.val().lesson;
                }
            }
            self.write.next = self.verdict.val().write;
            self.write.next.valid = self.write.val().valid && self.goes_on.val();
            self.writes[lane].clock.next = self.clock.val();
            self.writes[lane].d.next = self.write.val();
            self.goes_on.next = self.goes_on.val() && !self.verdict.val().outcome.flush;

            self.write.next = self.writes[lane].q.val();
            self.writing[lane].next = self.write.val();
            self.in_write[lane].next = self.write.val().value;
        }
        if self.argument.val().valid {
            self.writes[0].d.next = self.argument.val();
        }
        self.decided.d.next = self.last.val();
        self.decided.d.next.restart = !self.running.val();
        self.decided.d.next.flush = self.last.val().flush || self.reset.val() || !self.running.val();
        self.outcome.next = self.decided.q.val();
        self.lesson.next = self.learnt.q.val();
    }
}
