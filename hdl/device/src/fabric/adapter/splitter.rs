//! Cuts messages into torus packets.

use super::{Directory, LINE_BITS, Route, followers, header_flits};
use crate::cxl::{Beat, Class, Header, MAX_DEVICES};
use crate::torus::LinkControl;
use nearbank_kit::prelude::*;

record! {
    /// A whole message, and the way to its targets.
    struct Letter {
        header: Bits<80>,
        /// A lone word is in the lower half.
        line: Bits<LINE_BITS>,
        route: Route,
        followers: Bits<4>,
    }
}

/// Holds one message while it looks up the route. A message with no target is dropped.
///
/// It is offered two cycles after its first beat. The inlet must offer a second beat without a gap.
#[derive(LogicBlock, SmartDefault)]
struct Addresser<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub present: Signal<In, Bits<MAX_DEVICES>>,
    pub routes: [Signal<In, Route>; MAX_DEVICES],
    pub boxes: [Signal<In, Route>; MAX_DEVICES],
    pub inlet: Sink<Beat>,
    pub outlet: Source<Letter>,
    letter: DFF<Letter>,
    targets: DFF<Bits<MAX_DEVICES>>,
    is_broadcast: DFF<bool>,
    /// The first beat came in the cycle before, and it promised a second.
    looking_up: DFF<bool>,
    second_is_due: DFF<bool>,
    offering: DFF<bool>,
    arriving: Signal<Local, Header>,
    word: Signal<Local, Bits<LINE_BITS>>,
    found: Signal<Local, Route>,
    enclosing: Signal<Local, Route>,
    is_free: Signal<Local, bool>,
    /// For a message of no, one and two words.
    #[default([0, 1, 2].map(|words| constant(followers(W, words))))]
    lengths: [Constant<Bits<4>>; 3],
}

impl<const W: usize> Logic for Addresser<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, letter, targets, is_broadcast, looking_up, second_is_due, offering);
        self.arriving.next = self.inlet.data.val().header;
        self.word.next = bit_cast::<LINE_BITS, 256>(self.inlet.data.val().word);
        self.is_free.next = !self.looking_up.q.val() && (!self.offering.q.val() || self.outlet.ready.val());
        self.inlet.ready.next = self.is_free.val() || self.second_is_due.q.val();
        self.looking_up.d.next = self.is_free.val() && self.inlet.valid.val() && !self.reset.val();
        self.second_is_due.d.next =
            self.is_free.val() && self.inlet.valid.val() && self.arriving.val().more && !self.reset.val();

        self.found.next = 0.into();
        self.enclosing.next = 0.into();
        for device in 0..MAX_DEVICES {
            if self.targets.q.val().get_bit(device) {
                self.found.next = self.found.val() | self.routes[device].val();
                self.enclosing.next = self.enclosing.val() | self.boxes[device].val();
            }
        }
        self.letter.d.next.route = self.found.val();
        if self.is_broadcast.q.val() {
            self.letter.d.next.route = self.enclosing.val();
        }

        if self.is_free.val() && self.inlet.valid.val() {
            self.letter.d.next.header = self.arriving.val().into();
            self.letter.d.next.line = self.word.val();
            self.is_broadcast.d.next = self.arriving.val().broadcast;
            self.targets.d.next = self.present.val() & (bits::<32>(1) << self.arriving.val().destination);
            if self.arriving.val().broadcast {
                self.targets.d.next = self.present.val() & self.arriving.val().targets;
            }
            self.letter.d.next.followers = self.lengths[0].val();
            if self.arriving.val().class == Class::RwD || self.arriving.val().class == Class::Drs {
                self.letter.d.next.followers = self.lengths[1].val();
            }
        } else if self.second_is_due.q.val() {
            self.letter.d.next.line = self.letter.q.val().line | (self.word.val() << 256);
            self.letter.d.next.followers = self.lengths[2].val();
        }

        if self.reset.val() || self.is_free.val() {
            self.offering.d.next = false;
        } else if self.looking_up.q.val() {
            self.offering.d.next = self.targets.q.val().any();
        }
        self.outlet.valid.next = self.offering.q.val();
        self.outlet.data.next = self.letter.q.val();
    }
}

/// Sends each message as one packet, with no gap between packets while it has credits. Latency 4 from the first beat.
///
/// A broadcast goes to a box of nodes that holds all of its targets. The inlet must offer a second beat without a gap.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Splitter<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub directory: Signal<In, Directory>,
    pub routes: [Signal<In, Route>; MAX_DEVICES],
    pub boxes: [Signal<In, Route>; MAX_DEVICES],
    pub inlet: Sink<Beat>,
    pub credit: Signal<In, bool>,
    pub flit: Signal<Out, Bits<W>>,
    pub control: Signal<Out, LinkControl>,
    addresser: Addresser<W>,
    /// Its line moves down as it leaves.
    letter: DFF<Letter>,
    sending: DFF<bool>,
    position: DFF<Bits<4>>,
    slots: DFF<Bits<9>>,
    spent: DFF<Bits<9>>,
    leaving: DFF<Bits<W>>,
    framing: DFF<LinkControl>,
    is_free: Signal<Local, bool>,
    has_credit: Signal<Local, bool>,
    starts: Signal<Local, bool>,
    /// The route and the message's header.
    preamble: Signal<Local, Bits<256>>,
    #[default(Constant::new(header_flits(W) == 2))]
    has_two_heads: Constant<bool>,
    #[default(constant(W))]
    flit_bits: Constant<Bits<9>>,
    #[default(Constant::new(crate::torus::Header::new([0; 3], 1, true).to_bits().to_bits()))]
    ordered: Constant<Bits<32>>,
}

impl<const W: usize> Logic for Splitter<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, addresser, sending, slots, spent);
        dff_setup!(self, clock, letter, position, leaving, framing);
        self.addresser.reset.next = self.reset.val();
        self.addresser.present.next = self.directory.val().present;
        for device in 0..MAX_DEVICES {
            self.addresser.routes[device].next = self.routes[device].val();
            self.addresser.boxes[device].next = self.boxes[device].val();
        }
        Sink::<Beat>::link(&mut self.inlet, &mut self.addresser.inlet);

        self.is_free.next = !self.sending.q.val() || self.position.q.val() == self.letter.q.val().followers;
        self.slots.d.next = self.directory.val().slots;
        self.has_credit.next = self.spent.q.val() != self.slots.q.val();
        self.addresser.outlet.ready.next = self.is_free.val() && self.has_credit.val();
        self.starts.next = self.is_free.val() && self.has_credit.val() && self.addresser.outlet.valid.val();
        self.spent.d.next = self.spent.q.val() + self.starts.val() - bit_cast::<9, 1>(self.credit.val().into());
        self.sending.d.next = self.starts.val() || !self.is_free.val();

        self.preamble.next = bit_cast::<256, 24>(self.letter.q.val().route)
            | (bit_cast::<256, 4>(self.letter.q.val().followers) << 24)
            | bit_cast::<256, 32>(self.ordered.val())
            | (bit_cast::<256, 80>(self.letter.q.val().header) << 32);
        self.framing.d.next.valid = self.sending.q.val() && !self.reset.val();
        self.framing.d.next.head = self.sending.q.val() && !self.reset.val() && self.position.q.val() == 0;
        if self.sending.q.val() {
            self.position.d.next = self.position.q.val() + 1;
            if self.position.q.val() == 0 {
                self.leaving.d.next = self.preamble.val().get_bits::<W>(0);
            } else if self.position.q.val() == 1 && self.has_two_heads.val() {
                self.leaving.d.next = bit_cast::<W, 64>(self.preamble.val().get_bits::<64>(64));
            } else {
                self.leaving.d.next = self.letter.q.val().line.get_bits::<W>(0);
                self.letter.d.next.line = self.letter.q.val().line >> self.flit_bits.val();
            }
        }
        if self.starts.val() {
            self.letter.d.next = self.addresser.outlet.data.val();
            self.position.d.next = 0.into();
        }

        if self.reset.val() {
            self.sending.d.next = false;
            self.spent.d.next = 0.into();
        }
        self.flit.next = self.leaving.q.val();
        self.control.next = self.framing.q.val();
    }
}
