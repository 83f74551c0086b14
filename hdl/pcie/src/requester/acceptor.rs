//! Matches completions with the reads that wait for them.

use super::slot::Awaited;
use crate::READS;
use crate::errors::CompletionErrors;
use crate::receiver::{Arrival, Kind, Payload};
use crate::tlp::{Addressee, Header, Outcome};
use nearbank_kit::prelude::*;

type AwaitedBits = Bits<{ Awaited::BITS }>;

choice! {
    /// How far the check of a completion has come.
    enum Check {
        Idle,
        Look,
        Compare,
        Judge,
    }
}

record! {
    /// A write to the buffer. A read's beats lie at the end of its slot's sixteen words.
    pub(super) struct Store {
        valid: bool,
        address: Bits<8>,
        data: Bits<64>,
    }
}

record! {
    /// What an accepted completion does to its slot.
    pub(super) struct Advance {
        /// A bit for each slot.
        slots: Bits<READS>,
        left: Bits<5>,
        is_bad: bool,
    }
}

/// Checks one completion in four cycles, while it stores the payload of the one before.
///
/// A completion is unexpected, and changes nothing, unless a read waits for its requester and tag, and it either has failed
/// or carries that read's next bytes.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Acceptor {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<16>>,
    pub arrivals: Sink<Arrival>,
    pub payloads: Sink<Payload>,
    pub awaited: [Signal<In, Awaited>; READS],
    /// No slot's state is in use.
    pub is_between: Signal<Out, bool>,
    /// Nor is a payload left to take.
    pub is_idle: Signal<Out, bool>,
    pub advance: Signal<Out, Advance>,
    pub store: Signal<Out, Store>,
    pub lands: Signal<Out, Bits<READS>>,
    pub errors: Signal<Out, CompletionErrors>,
    check: DFF<Check>,
    header: DFF<Header>,
    named: DFF<Bits<READS>>,
    wanted: DFF<Awaited>,
    is_ours: DFF<bool>,
    is_awaited: DFF<bool>,
    succeeds: DFF<bool>,
    fits: DFF<bool>,
    left: DFF<Bits<5>>,
    advancing: DFF<Advance>,
    found: DFF<CompletionErrors>,
    is_moving: DFF<bool>,
    address: DFF<Bits<8>>,
    to_store: DFF<Bits<5>>,
    finishing: DFF<Bits<READS>>,
    storing: DFF<Store>,
    landing: DFF<Bits<READS>>,
    offered: Signal<Local, AwaitedBits>,
    picked: Signal<Local, AwaitedBits>,
    outcome: Signal<Local, Outcome>,
    addressee: Signal<Local, Addressee>,
    beats: Signal<Local, Bits<6>>,
    has_data: Signal<Local, bool>,
    has_failed: Signal<Local, bool>,
    #[default(zero())]
    no_errors: Constant<CompletionErrors>,
}

impl Logic for Acceptor {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, check, header, named, wanted, is_ours, is_awaited, succeeds, fits, left, advancing);
        dff_setup!(self, clock, found, is_moving, address, to_store, finishing, storing, landing);
        self.outcome.next = self.header.q.val().second.into();
        self.addressee.next = self.header.q.val().third.into();
        self.beats.next = self.header.q.val().length.get_bits::<6>(1);
        self.picked.next = 0.into();
        for i in 0..READS {
            self.offered.next = self.awaited[i].val().into();
            if self.named.q.val().get_bit(i) {
                self.picked.next = self.picked.val() | self.offered.val();
            }
        }
        self.wanted.d.next = self.picked.val().into();
        self.is_ours.d.next = self.addressee.val().requester == self.id.val()
            && !(self.addressee.val().tag >> 5).any()
            && !self.header.q.val().tag_8
            && !self.header.q.val().tag_9
            && !self.header.q.val().type_code.get_bit(0);
        self.is_awaited.d.next = self.is_ours.q.val()
            && self.wanted.q.val().beats.any()
            && self.wanted.q.val().lap == self.addressee.val().tag.get_bit(4);
        self.succeeds.d.next = !self.outcome.val().status.any();
        self.fits.d.next = self.header.q.val().has_data
            && !self.header.q.val().length.get_bit(0)
            && self.beats.val() <= bit_cast::<6, 5>(self.wanted.q.val().beats)
            && self.outcome.val().byte_count == (bit_cast::<12, 5>(self.wanted.q.val().beats) << 3);
        self.left.d.next = self.wanted.q.val().beats - self.beats.val().get_bits::<5>(0);
        self.has_data.next = self.is_awaited.q.val() && self.succeeds.q.val() && self.fits.q.val();
        self.has_failed.next = self.is_awaited.q.val() && !self.succeeds.q.val();

        // Move the payload.
        self.storing.d.next.valid = self.is_moving.q.val() && self.to_store.q.val().any();
        self.storing.d.next.address = self.address.q.val();
        self.storing.d.next.data = self.payloads.data.val().data;
        self.landing.d.next = 0.into();
        if self.is_moving.q.val() {
            self.address.d.next = self.address.q.val() + 1;
            if self.to_store.q.val().any() {
                self.to_store.d.next = self.to_store.q.val() - 1;
            }
            if self.payloads.data.val().last {
                self.is_moving.d.next = false;
                self.landing.d.next = self.finishing.q.val();
            }
        } else {
            self.address.d.next = (self.addressee.val().tag << 4)
                | bit_cast::<8, 4>(bits::<4>(0) - self.wanted.q.val().beats.get_bits::<4>(0));
            self.to_store.d.next = 0.into();
            if self.has_data.val() {
                self.to_store.d.next = self.beats.val().get_bits::<5>(0);
            }
            self.finishing.d.next = 0.into();
            if self.has_failed.val() || (self.has_data.val() && !self.left.q.val().any()) {
                self.finishing.d.next = self.named.q.val();
            }
        }

        // Check the header.
        self.found.d.next = self.no_errors.val();
        self.advancing.d.next.slots = 0.into();
        self.advancing.d.next.is_bad = !self.succeeds.q.val() || self.header.q.val().poisoned;
        self.advancing.d.next.left = 0.into();
        if self.succeeds.q.val() {
            self.advancing.d.next.left = self.left.q.val();
        }
        match self.check.q.val() {
            Check::Idle => {
                self.header.d.next = self.arrivals.data.val().header;
                self.named.d.next =
                    bits::<READS>(1) << bit_cast::<READS, 4>(self.arrivals.data.val().header.third.get_bits::<4>(8));
                if self.arrivals.valid.val() && self.arrivals.data.val().kind == Kind::Completion {
                    self.check.d.next = Check::Look;
                }
            }
            Check::Look => self.check.d.next = Check::Compare,
            Check::Compare => self.check.d.next = Check::Judge,
            _ => {
                if !self.is_moving.q.val() {
                    self.check.d.next = Check::Idle;
                    self.is_moving.d.next = true;
                    if self.has_data.val() || self.has_failed.val() {
                        self.advancing.d.next.slots = self.named.q.val();
                    }
                    self.found.d.next.unexpected = !self.has_data.val() && !self.has_failed.val();
                    self.found.d.next.poisoned = self.has_data.val() && self.header.q.val().poisoned;
                    self.found.d.next.aborted = self.has_failed.val() && self.outcome.val().status == 4;
                    self.found.d.next.unsupported = self.has_failed.val() && self.outcome.val().status != 4;
                }
            }
        }
        if self.reset.val() {
            self.check.d.next = Check::Idle;
            self.is_moving.d.next = false;
            self.advancing.d.next.slots = 0.into();
            self.landing.d.next = 0.into();
            self.found.d.next = self.no_errors.val();
        }

        self.arrivals.ready.next = self.check.q.val() == Check::Look;
        self.payloads.ready.next = self.is_moving.q.val();
        self.is_between.next = self.check.q.val() == Check::Idle;
        self.is_idle.next = self.check.q.val() == Check::Idle && !self.is_moving.q.val();
        self.advance.next = self.advancing.q.val();
        self.store.next = self.storing.q.val();
        self.lands.next = self.landing.q.val();
        self.errors.next = self.found.q.val();
    }
}
