//! Merges the TLPs that an endpoint sends.

use crate::tlp::{Beat, TlpSource};
use nearbank_kit::prelude::*;

const SENDERS: usize = 5;

/// Serves its senders in turn, a whole TLP at a time, with an idle cycle or two after each. A sender offers a TLP only when it has
/// all of it, so the beats leave with no gap. Latency 3. Outputs are registered.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Transmitter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub senders: [Sink<Beat>; SENDERS],
    pub tx: TlpSource,
    slice: Skid<Beat>,
    granted: DFF<Bits<SENDERS>>,
    is_sending: DFF<bool>,
    /// Those that are still to be served in this round.
    round: DFF<Bits<SENDERS>>,
    asking: Signal<Local, Bits<SENDERS>>,
    first: Signal<Local, Bits<SENDERS>>,
    is_found: Signal<Local, bool>,
    beat: Signal<Local, Beat>,
    #[default(zero())]
    no_beat: Constant<Beat>,
}

impl Logic for Transmitter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, slice);
        dff_setup!(self, clock, granted, is_sending, round);
        self.asking.next = 0.into();
        self.first.next = 0.into();
        self.is_found.next = false;
        self.beat.next = self.no_beat.val();
        for i in 0..SENDERS {
            self.asking.next =
                self.asking.val().replace_bit(i, self.senders[i].valid.val() && !self.granted.q.val().get_bit(i));
            self.first.next = self.first.val().replace_bit(i, self.round.q.val().get_bit(i) && !self.is_found.val());
            self.is_found.next = self.is_found.val() || self.round.q.val().get_bit(i);
            self.senders[i].ready.next = self.granted.q.val().get_bit(i) && self.slice.inlet.ready.val();
            if self.granted.q.val().get_bit(i) {
                self.beat.next = self.senders[i].data.val();
            }
        }

        if !self.is_sending.q.val() {
            self.granted.d.next = self.first.val();
            self.is_sending.d.next = self.is_found.val();
            self.round.d.next = self.round.q.val() & !self.first.val();
        } else if self.beat.val().last && self.slice.inlet.ready.val() {
            self.granted.d.next = 0.into();
            self.is_sending.d.next = false;
        }
        if !self.is_found.val() {
            self.round.d.next = self.asking.val();
        }
        if self.reset.val() {
            self.granted.d.next = 0.into();
            self.is_sending.d.next = false;
            self.round.d.next = 0.into();
        }

        self.slice.reset.next = self.reset.val();
        self.slice.inlet.valid.next = self.is_sending.q.val();
        self.slice.inlet.data.next = self.beat.val();
        self.slice.outlet.ready.next = self.tx.ready.val();
        self.tx.valid.next = self.slice.outlet.valid.val();
        self.tx.header.next = self.slice.outlet.data.val().header;
        self.tx.data.next = self.slice.outlet.data.val().data;
        self.tx.keep.next = self.slice.outlet.data.val().keep;
        self.tx.last.next = self.slice.outlet.data.val().last;
    }
}
