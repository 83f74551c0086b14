//! Checks descriptors, and turns them into jobs.

use crate::fetcher::Fetched;
use crate::frame::{Body, Header, Job, Kind};
use crate::host::{Descriptor, Operation};
use crate::ledger::{Mark, Opening};
use crate::windows::{Registration, WindowCheck};
use nearbank_kit::prelude::*;

/// Takes a descriptor whenever the ledger has room, from the short path first. Latency 5; one every six cycles.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Issuer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub registration: Signal<In, Registration>,
    pub short_path: Sink<Descriptor>,
    pub ring: Sink<Fetched>,
    pub has_room: Signal<In, bool>,
    pub opening: Signal<Out, Opening>,
    /// That of the operation which is being opened.
    pub tag: Signal<In, Bits<8>>,
    /// Ends an operation that is not sent.
    pub mark: Signal<Out, Mark>,
    pub jobs: Source<Job>,
    windows: WindowCheck,
    checking: ControlDelay<bool, 3>,
    is_busy: DFF<bool>,
    opens: DFF<bool>,
    descriptor: DFF<Descriptor>,
    is_short: DFF<bool>,
    is_unread: DFF<bool>,
    own_tag: DFF<Bits<8>>,
    remote_is_valid: DFF<bool>,
    local_is_valid: DFF<bool>,
    job: DFF<Job>,
    offering: DFF<bool>,
    rejects: DFF<bool>,
    may_take: Signal<Local, bool>,
    is_inline: Signal<Local, bool>,
    is_valid: Signal<Local, bool>,
    header: Signal<Local, Header>,
    landing: Signal<Local, Header>,
    #[default(zero())]
    blank: Constant<Header>,
}

impl Logic for Issuer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, windows, checking);
        dff_setup!(self, clock, is_busy, opens, descriptor, is_short, is_unread, own_tag, remote_is_valid);
        dff_setup!(self, clock, local_is_valid, job, offering, rejects);
        self.may_take.next = !self.is_busy.q.val() && self.has_room.val();
        self.short_path.ready.next = self.may_take.val();
        self.ring.ready.next = self.may_take.val() && !self.short_path.valid.val();
        self.opens.d.next = self.may_take.val() && (self.short_path.valid.val() || self.ring.valid.val());
        if !self.is_busy.q.val() {
            self.is_busy.d.next = self.has_room.val() && (self.short_path.valid.val() || self.ring.valid.val());
            self.is_short.d.next = self.short_path.valid.val();
            self.is_unread.d.next = !self.short_path.valid.val() && self.ring.data.val().failed;
            self.descriptor.d.next = self.ring.data.val().descriptor;
            if self.short_path.valid.val() {
                self.descriptor.d.next = self.short_path.data.val();
            }
        }
        if self.opens.q.val() {
            self.own_tag.d.next = self.tag.val();
        }
        self.opening.next.valid = self.opens.q.val();
        self.opening.next.is_short = self.is_short.q.val();
        self.opening.next.interrupts = self.descriptor.q.val().interrupts || self.is_unread.q.val();

        self.checking.reset.next = self.reset.val();
        self.checking.d.next = self.opens.q.val();
        self.windows.reset.next = self.reset.val();
        self.windows.registration.next = self.registration.val();
        self.windows.window.next = self.descriptor.q.val().local_window;
        self.windows.offset.next = self.descriptor.q.val().local_offset.get_bits::<26>(3);
        self.windows.words.next = self.descriptor.q.val().bytes.get_bits::<20>(3);
        self.windows.needs.next.local = true;
        self.windows.needs.next.put = false;
        self.windows.needs.next.get = false;
        self.remote_is_valid.d.next = !(self.descriptor.q.val().remote_offset & 0xe000_0007_u64).any()
            && self.descriptor.q.val().operation != Operation::Reserved
            && !self.is_unread.q.val();
        self.local_is_valid.d.next = !(self.descriptor.q.val().local_offset & 0xe000_0007_u64).any()
            && !(self.descriptor.q.val().bytes & 0xff80_0007_u64).any()
            && self.descriptor.q.val().bytes.get_bits::<20>(3).any();
        self.is_inline.next = self.descriptor.q.val().operation == Operation::PutInline;
        self.is_valid.next = self.remote_is_valid.q.val()
            && (self.is_inline.val() || (self.local_is_valid.q.val() && self.windows.is_allowed.val()));

        self.header.next = self.blank.val();
        self.header.next.tag = self.own_tag.q.val();
        self.header.next.window = self.descriptor.q.val().remote_window;
        self.header.next.offset = self.descriptor.q.val().remote_offset.get_bits::<26>(3);
        self.header.next.words = self.descriptor.q.val().bytes.get_bits::<20>(3);
        self.landing.next = self.header.val();
        self.landing.next.kind = Kind::Data;
        self.landing.next.window = self.descriptor.q.val().local_window;
        self.landing.next.offset = self.descriptor.q.val().local_offset.get_bits::<26>(3);
        if !self.offering.q.val() {
            self.job.d.next.node = self.descriptor.q.val().node;
            self.job.d.next.body = Body::Inline;
            if self.is_inline.val() {
                self.header.next.words = 1.into();
                self.job.d.next.address = bit_cast::<64, 32>(self.descriptor.q.val().local_offset)
                    | (bit_cast::<64, 32>(self.descriptor.q.val().bytes) << 32);
            } else if self.descriptor.q.val().operation == Operation::Get {
                self.header.next.kind = Kind::Get;
                self.job.d.next.address = self.landing.val().into();
            } else {
                self.job.d.next.body = Body::Memory;
                self.job.d.next.address = self.windows.address.val();
            }
            self.job.d.next.header = self.header.val();
            self.offering.d.next = self.checking.q.val() && self.is_valid.val();
        } else if self.jobs.ready.val() {
            self.offering.d.next = false;
            self.is_busy.d.next = false;
        }
        self.rejects.d.next = self.checking.q.val() && !self.is_valid.val();
        if self.rejects.q.val() || self.reset.val() {
            self.is_busy.d.next = false;
        }
        if self.reset.val() {
            self.opens.d.next = false;
            self.offering.d.next = false;
            self.rejects.d.next = false;
        }

        self.jobs.valid.next = self.offering.q.val();
        self.jobs.data.next = self.job.q.val();
        self.mark.next.valid = self.rejects.q.val();
        self.mark.next.tag = self.own_tag.q.val();
        self.mark.next.ends = true;
        self.mark.next.invalid = !self.is_unread.q.val();
        self.mark.next.refused = false;
        self.mark.next.failed = self.is_unread.q.val();
    }
}
