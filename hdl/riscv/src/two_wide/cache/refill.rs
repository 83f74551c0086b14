//! Moves words into and out of the cache.

use nearbank_kit::prelude::*;
use nearbank_spec::ADDRESS_BITS;

use super::line_buffer::LineOrder;
use super::way::LineState;
use super::{SET_BITS, SETS, SetIndex, Want};
use crate::BufferRequest;

choice! {
    enum RefillStep {
        Idle,
        /// Looks for the word, and else gives up a line.
        Probing,
        /// That line has stores: it is read out, merged with the buffer's word if need be, and written.
        Vacating,
        Capturing,
        Merging,
        Writing,
        Fetching,
        Filling,
    }
}

record! {
    /// What is being done to one set.
    pub(super) struct Job {
        word: Bits<ADDRESS_BITS>,
        set: Bits<SET_BITS>,
        fetch: bool,
        /// No word is wanted: a line's stores are only written back.
        drain: bool,
    }
}

/// Does one job at a time: for a miss first, then for the stores of a call that has returned, then for a hint.
///
/// A line is written back in full before any word is fetched, so a fetch never overtakes a store.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct RefillControl {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, bool>,
    /// Valid for one cycle, and not while `stalled`.
    pub miss: Signal<In, Want>,
    pub stalled: Signal<Out, bool>,
    pub hint: Signal<In, Want>,
    pub hint_taken: Signal<Out, bool>,
    pub release: Signal<In, bool>,
    pub dirty_sets: Signal<In, Bits<SETS>>,
    pub settled: Signal<Out, bool>,
    pub probe_set: Signal<Out, Bits<SET_BITS>>,
    pub job: Signal<Out, Job>,
    /// Of the job's set: its lines, which was used last, and whether a store may be about to change one.
    pub lines: [Signal<In, LineState>; 2],
    pub second_is_recent: Signal<In, bool>,
    pub store_under_way: Signal<In, bool>,
    /// No load or store needs that port of the lines.
    pub can_read: Signal<In, bool>,
    pub can_write: Signal<In, bool>,
    /// A bit for each way.
    pub evict: Signal<Out, Bits<2>>,
    pub fill: Signal<Out, Bits<2>>,
    /// The way whose line was given up.
    pub second_way: Signal<Out, bool>,
    pub order: Signal<Out, LineOrder>,
    pub whole: Signal<In, bool>,
    pub request: Signal<Out, BufferRequest>,
    pub served: Signal<In, bool>,
    step: DFF<RefillStep>,
    current: DFF<Job>,
    awaited: DFF<Want>,
    draining: DFF<bool>,
    in_second: DFF<bool>,
    asked: DFF<BufferRequest>,
    index: SetIndex,
    want: Signal<Local, Want>,
    picked: Signal<Local, Job>,
    drains: Signal<Local, bool>,
    is_settled: Signal<Local, bool>,
    lowest_dirty: Signal<Local, Bits<SETS>>,
    dirty_set: Signal<Local, Bits<SET_BITS>>,
    first: Signal<Local, LineState>,
    second: Signal<Local, LineState>,
    victim: Signal<Local, LineState>,
    first_has_word: Signal<Local, bool>,
    second_has_word: Signal<Local, bool>,
    takes_second: Signal<Local, bool>,
    done: Signal<Local, bool>,
    /// For each bit of a set's number, the sets that have it.
    #[default(std::array::from_fn(|bit| bit_set(|set| set >> bit & 1 == 1)))]
    sets_with_bit: [Constant<Bits<SETS>>; SET_BITS],
}

impl Logic for RefillControl {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, step, current, awaited, draining, in_second, asked);
        self.is_settled.next =
            self.step.q.val() == RefillStep::Idle && !self.awaited.q.val().valid && !self.dirty_sets.val().any();
        self.drains.next = self.draining.q.val() || self.release.val();
        self.draining.d.next = self.drains.val() && !self.is_settled.val();

        // The next job.
        self.lowest_dirty.next = self.dirty_sets.val() & (0 - self.dirty_sets.val());
        self.dirty_set.next = 0.into();
        for i in 0..SET_BITS {
            self.dirty_set.next =
                self.dirty_set.val().replace_bit(i, (self.lowest_dirty.val() & self.sets_with_bit[i].val()).any());
        }
        self.want.next = self.hint.val();
        if self.awaited.q.val().valid {
            self.want.next = self.awaited.q.val();
        }
        self.index.word.next = self.want.val().word;
        self.picked.next.word = self.want.val().word;
        self.picked.next.set = self.index.set.val();
        self.picked.next.fetch = self.want.val().fetch;
        self.picked.next.drain = self.drains.val() && !self.awaited.q.val().valid;
        if self.picked.val().drain {
            self.picked.next.set = self.dirty_set.val();
            self.want.next.valid = self.dirty_sets.val().any();
        }

        // The line for this one: its word's own, an empty one, or the one used longest ago.
        self.first.next = self.lines[0].val();
        self.second.next = self.lines[1].val();
        self.first_has_word.next = self.first.val().present && self.first.val().word == self.current.q.val().word;
        self.second_has_word.next = self.second.val().present && self.second.val().word == self.current.q.val().word;
        self.takes_second.next =
            self.first.val().present && !(self.second.val().present && self.second_is_recent.val());
        if self.current.q.val().drain {
            self.takes_second.next = !self.first.val().dirty;
        } else if self.first_has_word.val() || self.second_has_word.val() {
            self.takes_second.next = self.second_has_word.val();
        }
        self.victim.next = self.first.val();
        if self.takes_second.val() {
            self.victim.next = self.second.val();
        }

        self.probe_set.next = self.current.q.val().set;
        self.hint_taken.next = false;
        self.evict.next = 0.into();
        self.fill.next = 0.into();
        self.done.next = false;
        self.asked.d.next.valid = false;
        match self.step.q.val() {
            RefillStep::Idle => {
                self.probe_set.next = self.picked.val().set;
                self.hint_taken.next = !self.awaited.q.val().valid && !self.drains.val();
                if self.want.val().valid {
                    self.current.d.next = self.picked.val();
                    self.step.d.next = RefillStep::Probing;
                }
            }
            RefillStep::Probing => {
                self.done.next = !self.current.q.val().drain
                    && (self.first_has_word.val() || self.second_has_word.val())
                    && (self.victim.val().fetched || !self.current.q.val().fetch);
                if !self.done.val() && !self.store_under_way.val() {
                    self.evict.next = bits::<2>(1) + self.takes_second.val();
                    self.in_second.d.next = self.takes_second.val();
                    self.asked.d.next.write = false;
                    self.asked.d.next.lock = false;
                    self.asked.d.next.word = self.current.q.val().word;
                    self.step.d.next = RefillStep::Filling;
                    if self.victim.val().dirty {
                        self.asked.d.next.word = self.victim.val().word;
                        self.step.d.next = RefillStep::Vacating;
                    } else if self.current.q.val().fetch {
                        self.asked.d.next.valid = true;
                        self.step.d.next = RefillStep::Fetching;
                    }
                }
            }
            RefillStep::Vacating => {
                if self.can_read.val() {
                    self.step.d.next = RefillStep::Capturing;
                }
            }
            RefillStep::Capturing => {
                self.asked.d.next.valid = true;
                self.asked.d.next.write = self.whole.val();
                self.asked.d.next.lock = !self.whole.val();
                self.step.d.next = RefillStep::Merging;
                if self.whole.val() {
                    self.step.d.next = RefillStep::Writing;
                }
            }
            RefillStep::Merging => {
                if self.served.val() {
                    self.asked.d.next.valid = true;
                    self.asked.d.next.write = true;
                    self.asked.d.next.lock = false;
                    self.step.d.next = RefillStep::Writing;
                }
            }
            RefillStep::Writing => {
                if self.served.val() && self.current.q.val().drain {
                    self.step.d.next = RefillStep::Idle;
                } else if self.served.val() {
                    self.step.d.next = RefillStep::Probing;
                }
            }
            RefillStep::Fetching => {
                if self.served.val() {
                    self.step.d.next = RefillStep::Filling;
                }
            }
            _ => {
                self.done.next = self.can_write.val();
                if self.can_write.val() {
                    self.fill.next = bits::<2>(1) + self.in_second.q.val();
                }
            }
        }

        // A hint's job may bring the word that a miss waits for.
        if self.done.val() {
            self.step.d.next = RefillStep::Idle;
            if self.current.q.val().word == self.awaited.q.val().word
                && (self.current.q.val().fetch || !self.awaited.q.val().fetch)
            {
                self.awaited.d.next.valid = false;
            }
        }
        if self.miss.val().valid {
            self.awaited.d.next = self.miss.val();
        }
        if self.clear.val() {
            self.step.d.next = RefillStep::Idle;
            self.awaited.d.next.valid = false;
            self.draining.d.next = false;
            self.asked.d.next.valid = false;
        }

        self.stalled.next = self.awaited.q.val().valid;
        self.settled.next = self.is_settled.val();
        self.job.next = self.current.q.val();
        self.second_way.next = self.in_second.q.val();
        self.order.next.capture = self.step.q.val() == RefillStep::Capturing;
        self.order.next.take = self.served.val() && self.step.q.val() == RefillStep::Fetching;
        self.order.next.merge = self.served.val() && self.step.q.val() == RefillStep::Merging;
        self.request.next = self.asked.q.val();
    }
}
