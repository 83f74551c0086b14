//! Puts messages together again from torus packets.

use super::{LINE_BITS, header_flits};
use crate::cxl::MessageQueue;
use crate::cxl::{Beat, Class, Header, MAX_DEVICES};
use crate::torus::LinkControl;
use nearbank_kit::prelude::*;

/// The messages that a [`Joiner`]'s queue holds.
pub(in crate::fabric) const JOINER_SLOTS: usize = 6;

/// Takes a flit a cycle, and returns a packet's credit when its message leaves. Latency 4 from the tail.
///
/// It drops a broadcast that is for other devices. It never stalls the router: its queue has room for every packet that
/// there are credits for. Reset empties it.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Joiner<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// This device, one-hot.
    pub own: Signal<In, Bits<MAX_DEVICES>>,
    pub flit: Signal<In, Bits<W>>,
    pub control: Signal<In, LinkControl>,
    pub credit: Signal<Out, bool>,
    pub outlet: Source<Beat>,
    /// The packet's flits that are still to come.
    remaining: DFF<Bits<4>>,
    after_head: DFF<bool>,
    header: DFF<Bits<80>>,
    /// Fills from the top.
    line: DFF<Bits<512>>,
    complete: DFF<bool>,
    beat: DFF<Beat>,
    beat_valid: DFF<bool>,
    queue: MessageQueue,
    freed: DFF<bool>,
    /// Credits that found the wire taken.
    owed: DFF<Bits<3>>,
    due: Signal<Local, Bits<3>>,
    is_wanted: Signal<Local, bool>,
    whole: Signal<Local, Header>,
    wide_flit: Signal<Local, Bits<512>>,
    /// The header goes on in a second flit.
    #[default(Constant::new(header_flits(W) == 2))]
    has_two_heads: Constant<bool>,
    #[default(constant(W))]
    flit_bits: Constant<Bits<9>>,
    #[default(constant(LINE_BITS - W))]
    other_bits: Constant<Bits<9>>,
}

impl<const W: usize> Logic for Joiner<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, after_head, complete, beat_valid, queue, freed, owed);
        dff_setup!(self, clock, remaining, header, line, beat);

        // Stage 1: gather the flits.
        self.wide_flit.next = bit_cast::<512, W>(self.flit.val());
        self.after_head.d.next = self.control.val().valid && self.control.val().head && self.has_two_heads.val();
        self.complete.d.next = self.remaining.q.val() == 1;
        if self.remaining.q.val().any() {
            self.remaining.d.next = self.remaining.q.val() - 1;
        }
        if self.control.val().valid && self.control.val().head {
            self.remaining.d.next = self.flit.val().get_bits::<4>(24);
            self.header.d.next = self.wide_flit.val().get_bits::<80>(32);
        } else if self.after_head.q.val() {
            self.header.d.next = bit_cast::<80, 32>(self.header.q.val().get_bits::<32>(0))
                | (bit_cast::<80, 48>(self.flit.val().get_bits::<48>(0)) << 32);
        } else if self.control.val().valid {
            self.line.d.next =
                (self.line.q.val() >> self.flit_bits.val()) | (self.wide_flit.val() << self.other_bits.val());
        }

        // Stage 2: queue the beats, while the next packet's header passes.
        self.whole.next = self.header.q.val().into();
        self.is_wanted.next = !self.whole.val().broadcast || (self.whole.val().targets & self.own.val()).any();
        self.beat_valid.d.next = (self.complete.q.val() && self.is_wanted.val()) || self.beat.q.val().header.more;
        if self.complete.q.val() && self.is_wanted.val() {
            self.beat.d.next.header = self.whole.val();
            self.beat.d.next.word = 0.into();
            if self.whole.val().more {
                self.beat.d.next.word = self.line.q.val().get_bits::<256>(0);
            } else if self.whole.val().class == Class::RwD || self.whole.val().class == Class::Drs {
                self.beat.d.next.word = self.line.q.val().get_bits::<256>(256);
            }
        } else if self.beat.q.val().header.more {
            self.beat.d.next.header.more = false;
            self.beat.d.next.header.address = self.beat.q.val().header.address + 1;
            self.beat.d.next.word = self.line.q.val().get_bits::<256>(256);
        }
        self.queue.reset.next = self.reset.val();
        self.queue.inlet.valid.next = self.beat_valid.q.val();
        self.queue.inlet.data.next = self.beat.q.val();
        Source::<Beat>::link(&mut self.outlet, &mut self.queue.outlet);
        self.due.next = self.owed.q.val()
            + (self.complete.q.val() && !self.is_wanted.val())
            + (self.queue.outlet.valid.val() && self.outlet.ready.val() && !self.queue.outlet.data.val().header.more);
        self.freed.d.next = self.due.val().any();
        self.owed.d.next = 0.into();
        if self.due.val().any() && !self.reset.val() {
            self.owed.d.next = self.due.val() - 1;
        }

        if self.reset.val() {
            self.remaining.d.next = 0.into();
            self.complete.d.next = false;
            self.beat.d.next.header.more = false;
            self.beat_valid.d.next = false;
            self.freed.d.next = false;
        }
        self.credit.next = self.freed.q.val();
    }
}
