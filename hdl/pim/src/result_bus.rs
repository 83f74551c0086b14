//! The path that takes data out of a channel's banks and PUs.

use super::global_buffer::Slot;
use super::read_buffer::ReadBuffer;
use super::{BANKS, Command, MicroOp, Tag};
use nearbank_kit::float::JoinLanes;
use nearbank_kit::prelude::*;

/// From `Rd` or `Rdcp` to its word on the bus: three cycles in the bank's port and two here.
pub(super) const BANK_READ_LATENCY: usize = 5;

record! {
    struct Purpose {
        is_result: bool,
        copy_slot: Slot,
    }
}

/// Merges the banks' words by group and then by channel, or gathers one lane from each PU.
///
/// Latency 2 from `readouts` and 1 from `readings`, with no stalls. The timing rules keep the two apart.
/// The word of a reordered read becomes a result only when that read is released, as if it had been issued then.
#[derive(LogicBlock, Default)]
pub(super) struct ResultBus {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub command: Signal<In, MicroOp>,
    pub tag: Signal<In, Tag>,
    pub read_released: Signal<In, bool>,
    pub read_due: Signal<In, bool>,
    /// At most one is not zero.
    pub readouts: [Signal<In, Word>; BANKS],
    pub readings_valid: Signal<In, bool>,
    pub readings: [Signal<In, Bits<16>>; BANKS],
    /// The banks' word.
    pub word: Signal<Out, Word>,
    pub result: Signal<Out, Word>,
    pub result_valid: Signal<Out, bool>,
    pub result_due: Signal<Out, bool>,
    pub copy_slot: Signal<Out, Slot>,
    purpose: ControlDelay<Purpose, { BANK_READ_LATENCY - 1 }>,
    groups: [DFF<Word>; 4],
    join: JoinLanes,
    merged: DFF<Word>,
    reordered: ReadBuffer,
    returned: DFF<Word>,
    merged_purpose: ControlDelay<Purpose, 1>,
    due: ControlDelay<bool, 1>,
    bank_word: Signal<Local, Word>,
}

impl Logic for ResultBus {
    named_block!(LanesOrLone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, purpose, merged, reordered, returned, merged_purpose, due);
        self.purpose.reset.next = self.reset.val();
        self.merged_purpose.reset.next = self.reset.val();
        self.due.reset.next = self.reset.val();
        self.purpose.d.next.is_result = self.command.val().command == Command::Rd && !self.tag.val().reordered;
        self.purpose.d.next.copy_slot.valid = false;
        self.purpose.d.next.copy_slot.slot = 0.into();
        if self.command.val().command == Command::Rdcp {
            self.purpose.d.next.copy_slot.valid = true;
            self.purpose.d.next.copy_slot.slot = self.command.val().slot;
        }

        for group in 0..4 {
            self.groups[group].clock.next = self.clock.val();
            self.groups[group].d.next = (self.readouts[4 * group].val() | self.readouts[4 * group + 1].val())
                | (self.readouts[4 * group + 2].val() | self.readouts[4 * group + 3].val());
        }
        for i in 0..BANKS {
            self.join.lanes[i].next = self.readings[i].val();
        }
        self.bank_word.next =
            (self.groups[0].q.val() | self.groups[1].q.val()) | (self.groups[2].q.val() | self.groups[3].q.val());
        self.merged.d.next = self.bank_word.val();
        self.reordered.reset.next = self.reset.val();
        self.reordered.reads.next = self.command.val().command == Command::Rd;
        self.reordered.tag.next = self.tag.val();
        self.reordered.bank_word.next = self.merged.q.val();
        self.reordered.released.next = self.read_released.val();
        self.returned.d.next = self.bank_word.val();
        if self.readings_valid.val() {
            self.returned.d.next = self.join.word.val();
        } else if self.reordered.word_valid.val() {
            self.returned.d.next = self.reordered.word.val();
        }
        self.merged_purpose.d.next = self.purpose.q.val();
        self.merged_purpose.d.next.is_result =
            self.purpose.q.val().is_result || self.readings_valid.val() || self.reordered.word_valid.val();
        self.due.d.next = self.read_due.val() || self.readings_valid.val();

        self.word.next = self.merged.q.val();
        self.result.next = self.returned.q.val();
        self.result_valid.next = self.merged_purpose.q.val().is_result;
        self.copy_slot.next = self.merged_purpose.q.val().copy_slot;
        self.result_due.next = self.due.q.val();
    }
}
