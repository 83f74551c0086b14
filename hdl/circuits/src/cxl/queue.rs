//! A queue of whole messages.

use super::Beat;
use crate::prelude::*;

/// Beats that still fit after `spacious` was last seen high.
const SLACK: usize = 10;

/// Holds up to `2^A - 2` beats, and offers a message only once all of it is in, so its two beats
/// leave without a gap.
///
/// Latency 2 from a message's last beat; one beat a cycle. Outputs are registered. Reset empties it.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct MessageQueue<const A: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inlet: Sink<Beat>,
    /// For a writer that cannot stall: [`SLACK`] more beats will be taken.
    pub spacious: Signal<Out, bool>,
    pub outlet: Source<Beat>,
    memory: Memory<Beat, A>,
    write_pointer: DFF<Bits<A>>,
    /// Just past the last whole message.
    committed: DFF<Bits<A>>,
    read_pointer: DFF<Bits<A>>,
    head_valid: DFF<bool>,
    has_room: DFF<bool>,
    has_slack: DFF<bool>,
    push: Signal<Local, bool>,
    level: Signal<Local, Bits<A>>,
    #[default(constant((1 << A) - 3))]
    full_level: Constant<Bits<A>>,
    #[default(constant((1 << A) - 4 - SLACK))]
    slack_level: Constant<Bits<A>>,
}

impl<const A: usize> Logic for MessageQueue<A> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, memory, head_valid, has_room, has_slack);
        dff_setup!(self, clock, write_pointer, committed, read_pointer);
        self.push.next = self.inlet.valid.val() && self.has_room.q.val();
        self.memory.write.next = self.push.val();
        self.memory.write_address.next = self.write_pointer.q.val();
        self.memory.write_data.next = self.inlet.data.val();
        if self.push.val() {
            self.write_pointer.d.next = self.write_pointer.q.val() + 1;
            if !self.inlet.data.val().header.more {
                self.committed.d.next = self.write_pointer.q.val() + 1;
            }
        }

        self.memory.read_address.next = self.read_pointer.q.val();
        self.head_valid.d.next = self.read_pointer.q.val() != self.committed.q.val();
        if self.head_valid.q.val() && self.outlet.ready.val() {
            self.memory.read_address.next = self.read_pointer.q.val() + 1;
            self.read_pointer.d.next = self.read_pointer.q.val() + 1;
            self.head_valid.d.next = self.read_pointer.q.val() + 1 != self.committed.q.val();
        }

        self.level.next = self.write_pointer.q.val() - self.read_pointer.q.val();
        self.has_room.d.next = self.level.val() < self.full_level.val();
        self.has_slack.d.next = self.level.val() < self.slack_level.val();
        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.committed.d.next = 0.into();
            self.read_pointer.d.next = 0.into();
            self.head_valid.d.next = false;
        }
        self.inlet.ready.next = self.has_room.q.val();
        self.spacious.next = self.has_slack.q.val();
        self.outlet.valid.next = self.head_valid.q.val();
        self.outlet.data.next = self.memory.read_data.val();
    }
}

/// The queue between two blocks of a port or a switch.
pub(super) type ShortQueue = MessageQueue<5>;
