//! A crossbar's input.

use super::phase_counter::Phase;
use super::{LINKS, Links};
use crate::link::{BACKLOG_ADDRESS_BITS, PlaneCredits};
use crate::message::DataTest;
use crate::{Beat, Class, Header, MAX_DEVICES};
use nearbank_kit::prelude::*;

type Pointer = Bits<BACKLOG_ADDRESS_BITS>;

record! {
    /// All that the crossbar needs to know of a message.
    struct Route {
        /// The ports that are to get it: the host's, then the devices'.
        outputs: Links,
        two_beats: bool,
        with_data: bool,
    }
}

/// Finds each message's route. Latency 2 from its last beat.
#[derive(LogicBlock, Default)]
struct RouteFinder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub present: Signal<In, Links>,
    pub push: Signal<In, bool>,
    pub header: Signal<In, Header>,
    pub found: Signal<Out, bool>,
    pub route: Signal<Out, Route>,
    arrived: DFF<Header>,
    /// The beat before `arrived` began its message.
    is_second: DFF<bool>,
    ended: ControlDelay<bool, 2>,
    has_data: DataTest,
    routed: DFF<Route>,
    devices: Signal<Local, Bits<MAX_DEVICES>>,
    hosts: Signal<Local, Bits<4>>,
    destination: Signal<Local, Bits<6>>,
}

impl Logic for RouteFinder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ended, routed);
        dff_setup!(self, clock, arrived, is_second);
        if self.push.val() {
            self.arrived.d.next = self.header.val();
            self.is_second.d.next = self.arrived.q.val().more;
        }
        if self.reset.val() {
            self.arrived.d.next.class = Class::Idle;
            self.arrived.d.next.more = false;
        }
        self.ended.reset.next = self.reset.val();
        self.ended.d.next = self.push.val() && !self.header.val().more;

        self.destination.next = self.arrived.q.val().destination;
        self.devices.next = 0.into();
        self.hosts.next = 0.into();
        if self.arrived.q.val().broadcast {
            self.devices.next = self.arrived.q.val().targets;
        } else if !self.destination.val().get_bit(5) {
            self.devices.next = bits::<32>(1) << self.destination.val().get_bits::<5>(0);
        } else if !self.destination.val().get_bits::<3>(2).any() {
            self.hosts.next = bits::<4>(1) << self.destination.val().get_bits::<2>(0);
        }
        self.has_data.class.next = self.arrived.q.val().class;
        self.routed.d.next.outputs = self.present.val()
            & ((bit_cast::<LINKS, 32>(self.devices.val()) << 4) | bit_cast::<LINKS, 4>(self.hosts.val()));
        self.routed.d.next.two_beats = self.is_second.q.val();
        self.routed.d.next.with_data = self.has_data.holds.val();
        self.found.next = self.ended.q.val();
        self.route.next = self.routed.q.val();
    }
}

/// Holds every message that its link's plane has credits for, and asks for the outputs of the oldest.
///
/// That message's beats are read from block RAM in every round, and show in `beat` in the two cycles after
/// [`Phase::Grant`]. So no logic and no register of its own touches a word. Latency 6 from a last beat to `wants`.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Ingress {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub phase: Signal<In, Phase>,
    /// The ports that exist.
    pub present: Signal<In, Links>,
    pub push: Signal<In, bool>,
    pub arriving: Signal<In, Beat>,
    pub freed: Signal<Out, PlaneCredits>,
    #[default(std::array::from_fn(|_| Signal::default()))]
    pub wants: [Signal<Out, bool>; LINKS],
    #[default(std::array::from_fn(|_| Signal::default()))]
    pub granted: [Signal<In, bool>; LINKS],
    pub busy: Signal<Out, bool>,
    /// It means nothing in other cycles.
    pub beat: Signal<Out, Beat>,
    backlog: BlockMemory<Beat, BACKLOG_ADDRESS_BITS>,
    /// Takes every word that is read, so it can be the block RAM's own output register. So can `upcoming`.
    fetched: DFF<Beat>,
    write_pointer: DFF<Pointer>,
    /// The first beat of the message in hand, that of the next, and the beat being read.
    current: DFF<Pointer>,
    following: DFF<Pointer>,
    read_pointer: DFF<Pointer>,
    finder: RouteFinder,
    routes: Queue<Route, BACKLOG_ADDRESS_BITS, 1>,
    upcoming: DFF<Route>,
    has_upcoming: DFF<bool>,
    taken: DFF<bool>,
    /// The outputs that have yet to get the message in hand, and the credit that it holds.
    pending: DFF<Links>,
    held_credit: DFF<PlaneCredits>,
    credit: DFF<PlaneCredits>,
    grants: Signal<Local, Links>,
    unserved: Signal<Local, Links>,
    moves_on: Signal<Local, bool>,
    takes: Signal<Local, bool>,
}

impl Logic for Ingress {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, backlog, fetched, finder, routes, upcoming, has_upcoming, taken, pending, credit);
        dff_setup!(self, clock, write_pointer, current, following, read_pointer, held_credit);

        // Store the beats, and queue their routes apart.
        self.backlog.write.next = self.push.val();
        self.backlog.write_address.next = self.write_pointer.q.val();
        self.backlog.write_data.next = self.arriving.val();
        self.write_pointer.d.next = self.write_pointer.q.val() + self.push.val();
        self.finder.reset.next = self.reset.val();
        self.finder.present.next = self.present.val();
        self.finder.push.next = self.push.val();
        self.finder.header.next = self.arriving.val().header;
        self.routes.reset.next = self.reset.val();
        self.routes.push.next = self.finder.found.val();
        self.routes.data.next = self.finder.route.val();
        self.routes.head.ready.next = self.taken.q.val();
        self.upcoming.d.next = self.routes.head.data.val();

        // Move on once the message in hand has been granted everywhere.
        self.grants.next = 0.into();
        for k in 0..LINKS {
            self.grants.next = self.grants.val().replace_bit(k, self.granted[k].val());
            self.wants[k].next = self.pending.q.val().get_bit(k);
        }
        self.unserved.next = self.pending.q.val() & !self.grants.val();
        self.moves_on.next = self.phase.val() == Phase::Update && !self.unserved.val().any();
        self.takes.next = self.moves_on.val() && self.has_upcoming.q.val() && !self.reset.val();
        self.taken.d.next = self.takes.val();
        self.has_upcoming.d.next = self.routes.head.valid.val() && !self.takes.val() && !self.taken.q.val();
        self.pending.d.next = self.unserved.val();
        self.credit.d.next = 0.into();
        if self.moves_on.val() {
            self.credit.d.next = self.held_credit.q.val();
            self.held_credit.d.next = 0.into();
        }
        if self.takes.val() {
            self.pending.d.next = self.upcoming.q.val().outputs & self.present.val();
            self.current.d.next = self.following.q.val();
            self.following.d.next = self.following.q.val() + 1 + self.upcoming.q.val().two_beats;
            self.held_credit.d.next = 0x001.into();
            if self.upcoming.q.val().with_data {
                self.held_credit.d.next = 0x100.into();
            }
        }

        // Read its first beat in `Collect`, and its second in `Grant`.
        self.busy.next = self.pending.q.val().any();
        if self.takes.val() {
            self.read_pointer.d.next = self.following.q.val();
        } else if self.phase.val() == Phase::Update && !self.moves_on.val() {
            self.read_pointer.d.next = self.current.q.val();
        } else if self.phase.val() == Phase::Collect && self.busy.val() {
            self.read_pointer.d.next = self.read_pointer.q.val() + 1;
        }
        self.backlog.read_address.next = self.read_pointer.q.val();
        self.fetched.d.next = self.backlog.read_data.val();

        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.following.d.next = 0.into();
            self.has_upcoming.d.next = false;
            self.pending.d.next = 0.into();
            self.held_credit.d.next = 0.into();
            self.credit.d.next = 0.into();
        }
        self.beat.next = self.fetched.q.val();
        self.freed.next = self.credit.q.val();
    }
}
