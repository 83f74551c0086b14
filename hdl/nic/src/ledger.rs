//! Keeps track of the host's operations, and ends them in order.

use crate::OPERATIONS;
use crate::host::{Completion, Mishaps};
use crate::registers::Ring;
use nearbank_kit::prelude::*;

type Slots = Bits<OPERATIONS>;

record! {
    /// A new operation.
    pub(crate) struct Opening {
        valid: bool,
        is_short: bool,
        interrupts: bool,
    }
}

record! {
    /// News of an operation.
    pub(crate) struct Mark {
        valid: bool,
        tag: Bits<8>,
        ends: bool,
        invalid: bool,
        refused: bool,
        failed: bool,
    }
}

record! {
    /// The tags that are in use.
    pub(crate) struct LiveTags {
        oldest: Bits<8>,
        count: Bits<8>,
    }
}

record! {
    /// A completion to write.
    pub(crate) struct Ending {
        address: Bits<64>,
        completion: Completion,
        interrupts: bool,
    }
}

record! {
    /// A bit for each operation that is under way.
    struct Flags {
        ended: Slots,
        invalid: Slots,
        refused: Slots,
        failed: Slots,
    }
}

/// Tells whether a tag is in use. Latency 2.
#[derive(LogicBlock, Default)]
pub(crate) struct TagCheck {
    pub clock: Signal<In, Clock>,
    pub tag: Signal<In, Bits<8>>,
    pub live: Signal<In, LiveTags>,
    pub is_live: Signal<Out, bool>,
    /// The operations before it, and all of them.
    rank: DFF<Bits<8>>,
    count: DFF<Bits<8>>,
    verdict: DFF<bool>,
}

impl Logic for TagCheck {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rank, count, verdict);
        self.rank.d.next = self.tag.val() - self.live.val().oldest;
        self.count.d.next = self.live.val().count;
        self.verdict.d.next = self.rank.q.val() < self.count.q.val();
        self.is_live.next = self.verdict.q.val();
    }
}

/// Turns a mark into the flags to set: none, if its operation has timed out. Latency 3.
#[derive(LogicBlock, SmartDefault)]
struct MarkDecoder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub mark: Signal<In, Mark>,
    pub live: Signal<In, LiveTags>,
    pub flags: Signal<Out, Flags>,
    held: ControlDelay<Mark, 2>,
    check: TagCheck,
    decoded: DFF<Flags>,
    slot: Signal<Local, Slots>,
    #[default(zero())]
    none: Constant<Flags>,
}

impl Logic for MarkDecoder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held, check, decoded);
        self.held.reset.next = self.reset.val();
        self.held.d.next = self.mark.val();
        self.check.tag.next = self.mark.val().tag;
        self.check.live.next = self.live.val();
        self.slot.next = bits::<OPERATIONS>(1) << bit_cast::<OPERATIONS, 4>(self.held.q.val().tag.get_bits::<4>(0));
        self.decoded.d.next = self.none.val();
        if self.held.q.val().valid && self.check.is_live.val() {
            if self.held.q.val().ends {
                self.decoded.d.next.ended = self.slot.val();
            }
            if self.held.q.val().invalid {
                self.decoded.d.next.invalid = self.slot.val();
            }
            if self.held.q.val().refused {
                self.decoded.d.next.refused = self.slot.val();
            }
            if self.held.q.val().failed {
                self.decoded.d.next.failed = self.slot.val();
            }
        }
        self.flags.next = self.decoded.q.val();
    }
}

/// Gives each operation a tag, and offers its completion once it is the oldest, has ended or timed out, and finds room in
/// the host's ring. An operation opens at most every four cycles, and one ends every three.
#[derive(LogicBlock, Default)]
pub(crate) struct Ledger {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub ring: Signal<In, Ring>,
    pub limit: Signal<In, Bits<5>>,
    pub timeout: Signal<In, Bits<32>>,
    pub has_room: Signal<Out, bool>,
    pub opening: Signal<In, Opening>,
    pub next_tag: Signal<Out, Bits<8>>,
    pub live: Signal<Out, LiveTags>,
    pub rejection: Signal<In, Mark>,
    pub reply: Signal<In, Mark>,
    /// A frame of some operation has been sent. That and a reply restart the time-out.
    pub progress: Signal<In, bool>,
    pub endings: Source<Ending>,
    rejections: MarkDecoder,
    replies: MarkDecoder,
    opened: DFF<Bits<8>>,
    completed: DFF<Bits<32>>,
    under_way: DFF<Bits<8>>,
    may_open: DFF<bool>,
    flags: DFF<Flags>,
    short: DFF<Slots>,
    interrupting: DFF<Slots>,
    /// The oldest's, a cycle late.
    mishaps: DFF<Mishaps>,
    is_short: DFF<bool>,
    interrupts: DFF<bool>,
    /// How many times the unread completions would fill the ring.
    ring_fills: DFF<Bits<7>>,
    is_stale: DFF<bool>,
    offering: DFF<bool>,
    restarts: DFF<bool>,
    waited: DFF<Bits<32>>,
    is_due: DFF<bool>,
    expired: DFF<bool>,
    fresh: Signal<Local, Slots>,
    oldest: Signal<Local, Bits<4>>,
    tags: Signal<Local, LiveTags>,
    completion: Signal<Local, Completion>,
}

impl Logic for Ledger {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rejections, replies);
        dff_setup!(self, clock, opened, completed, under_way, may_open, flags, short, interrupting, mishaps, is_short);
        dff_setup!(self, clock, interrupts, ring_fills, is_stale, offering, restarts, waited, is_due, expired);
        self.tags.next.oldest = self.completed.q.val().get_bits::<8>(0);
        self.tags.next.count = self.under_way.q.val();
        self.under_way.d.next = self.opened.q.val() - self.tags.val().oldest;
        self.may_open.d.next = self.under_way.q.val() < bit_cast::<8, 5>(self.limit.val());
        self.rejections.reset.next = self.reset.val();
        self.rejections.mark.next = self.rejection.val();
        self.rejections.live.next = self.tags.val();
        self.replies.reset.next = self.reset.val();
        self.replies.mark.next = self.reply.val();
        self.replies.live.next = self.tags.val();

        self.fresh.next = 0.into();
        if self.opening.val().valid {
            self.opened.d.next = self.opened.q.val() + 1;
            self.fresh.next = bits::<OPERATIONS>(1) << bit_cast::<OPERATIONS, 4>(self.opened.q.val().get_bits::<4>(0));
        }
        self.flags.d.next.ended =
            (self.flags.q.val().ended | self.rejections.flags.val().ended | self.replies.flags.val().ended)
                & !self.fresh.val();
        self.flags.d.next.invalid =
            (self.flags.q.val().invalid | self.rejections.flags.val().invalid) & !self.fresh.val();
        self.flags.d.next.refused = (self.flags.q.val().refused | self.replies.flags.val().refused) & !self.fresh.val();
        self.flags.d.next.failed =
            (self.flags.q.val().failed | self.rejections.flags.val().failed | self.replies.flags.val().failed)
                & !self.fresh.val();
        self.short.d.next = self.short.q.val() & !self.fresh.val();
        if self.opening.val().is_short {
            self.short.d.next = self.short.q.val() | self.fresh.val();
        }
        self.interrupting.d.next = self.interrupting.q.val() & !self.fresh.val();
        if self.opening.val().interrupts {
            self.interrupting.d.next = self.interrupting.q.val() | self.fresh.val();
        }

        // End the oldest.
        self.oldest.next = self.completed.q.val().get_bits::<4>(0);
        self.ring_fills.d.next = (self.completed.q.val().get_bits::<16>(0) - self.ring.val().position).get_bits::<7>(9);
        self.is_stale.d.next = self.offering.q.val();
        if self.offering.q.val() {
            self.offering.d.next = !self.endings.ready.val();
            self.completed.d.next = self.completed.q.val() + self.endings.ready.val();
        } else {
            self.mishaps.d.next.invalid = self.flags.q.val().invalid.get_bit(self.oldest.val().index());
            self.mishaps.d.next.refused = self.flags.q.val().refused.get_bit(self.oldest.val().index());
            self.mishaps.d.next.failed = self.flags.q.val().failed.get_bit(self.oldest.val().index());
            self.mishaps.d.next.timed_out = !self.flags.q.val().ended.get_bit(self.oldest.val().index());
            self.is_short.d.next = self.short.q.val().get_bit(self.oldest.val().index());
            self.interrupts.d.next = self.interrupting.q.val().get_bit(self.oldest.val().index());
            self.offering.d.next = !self.is_stale.q.val()
                && self.under_way.q.val().any()
                && !self.ring_fills.q.val().any()
                && (!self.mishaps.q.val().timed_out || self.expired.q.val());
        }

        self.restarts.d.next = self.progress.val()
            || self.reply.val().valid
            || self.offering.q.val()
            || !self.under_way.q.val().any()
            || !self.timeout.val().any();
        self.waited.d.next = self.waited.q.val() + 1;
        self.is_due.d.next = self.waited.q.val() >= self.timeout.val();
        self.expired.d.next = self.expired.q.val() || self.is_due.q.val();
        if self.restarts.q.val() || self.reset.val() {
            self.waited.d.next = 0.into();
            self.is_due.d.next = false;
            self.expired.d.next = false;
        }
        if self.reset.val() {
            self.opened.d.next = 0.into();
            self.completed.d.next = 0.into();
            self.under_way.d.next = 0.into();
            self.may_open.d.next = false;
            self.offering.d.next = false;
        }

        self.has_room.next = self.may_open.q.val();
        self.next_tag.next = self.opened.q.val();
        self.live.next = self.tags.val();
        self.completion.next.number = self.completed.q.val() + 1;
        self.completion.next.mishaps = self.mishaps.q.val();
        self.completion.next.is_short = self.is_short.q.val();
        self.completion.next.spare = 0.into();
        self.endings.valid.next = self.offering.q.val();
        self.endings.data.next.address = (bit_cast::<64, 32>(self.ring.val().high) << 32)
            | (bit_cast::<64, 20>(self.ring.val().page) << 12)
            | (bit_cast::<64, 9>(self.completed.q.val().get_bits::<9>(0)) << 3);
        self.endings.data.next.completion = self.completion.val();
        self.endings.data.next.interrupts = self.interrupts.q.val();
    }
}
