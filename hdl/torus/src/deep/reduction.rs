//! Joins the contributions of a router's children and its node into one packet.

use super::head::HeadFields;
use super::output::FlitCredits;
use super::queue::{Errand, Front};
use super::sum::TREE_CYCLES;
use super::{DeepFlow, TreeLinks};
use crate::{PORTS, Ports};
use nearbank_kit::prelude::*;

/// Waits until each child's adaptive queue, and the node's, has a contribution at its front and the results' queue has a
/// slot. It then reads them all in step, so the order in which they came changes no bit.
///
/// `terms` has each 32 bits of the flits in turn, port by port, from `t + 1`, and zeros from the ports that take no
/// part. The head is the node's own, and crosses the adders as an integer with nothing added.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Gathering<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flow: Signal<In, DeepFlow>,
    pub tree: Signal<In, TreeLinks>,
    /// Of each port's adaptive queue.
    pub fronts: [Signal<In, Front>; PORTS],
    pub flits: [Signal<In, Bits<W>>; PORTS],
    /// The results' queue has freed a slot.
    pub freed: Signal<In, bool>,
    /// The queues that start now.
    pub joined: Signal<Out, Ports>,
    #[default(ports(W / 32 * PORTS))]
    pub terms: Vec<Signal<Out, Bits<32>>>,
    pub integers: Signal<Out, bool>,
    /// The terms are a flit's, and a head's.
    pub valid: Signal<Out, bool>,
    pub head: Signal<Out, bool>,
    credits: FlitCredits,
    selected: DFF<Ports>,
    started: DFF<bool>,
    adds_integers: DFF<bool>,
    front: Signal<Local, Front>,
    offered: Signal<Local, Ports>,
    reading: Signal<Local, Ports>,
    needed: Signal<Local, Ports>,
    counted: Signal<Local, Ports>,
    starts: Signal<Local, bool>,
    flit: Signal<Local, Bits<W>>,
}

impl<const W: usize> Logic for Gathering<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, credits, selected, started);
        dff_setup!(self, clock, adds_integers);
        self.offered.next = 0.into();
        self.reading.next = 0.into();
        for port in 0..PORTS {
            self.front.next = self.fronts[port].val();
            self.offered.next = self.offered.val().replace_bit(
                port,
                self.front.val().occupied && self.front.val().errand.joins && !self.front.val().reading,
            );
            self.reading.next = self.reading.val().replace_bit(port, self.front.val().reading);
        }
        // The local port is the top bit.
        self.needed.next = bit_cast::<7, 6>(self.tree.val().children).replace_bit(6, true);
        self.starts.next = !(self.needed.val() & !self.offered.val()).any()
            && self.credits.room.val() >= self.flow.val().longest
            && !self.reset.val();
        self.joined.next = 0.into();
        if self.starts.val() {
            self.joined.next = self.needed.val();
        }
        self.selected.d.next = self.joined.val() | (self.selected.q.val() & self.reading.val());
        self.started.d.next = self.starts.val();

        self.credits.reset.next = self.reset.val();
        self.credits.capacity.next = self.flow.val().buffer;
        self.credits.worth.next = self.flow.val().longest;
        self.credits.take.next = self.starts.val();
        self.credits.give.next = self.freed.val();

        self.counted.next = self.selected.q.val();
        if self.started.q.val() {
            self.counted.next = bits::<7>(0).replace_bit(6, true);
            self.adds_integers.d.next = self.flits[6].val().get_bit(0);
        }
        for port in 0..PORTS {
            self.flit.next = 0.into();
            if self.counted.val().get_bit(port) {
                self.flit.next = self.flits[port].val();
            }
            for word in 0..(W / 32) {
                self.terms[7 * word + port].next = self.flit.val().get_bits::<32>(32 * word);
            }
        }
        self.integers.next = self.started.q.val() || self.adds_integers.q.val();
        self.valid.next = self.selected.q.val().get_bit(6);
        self.head.next = self.started.q.val();
    }
}

/// Makes the sums a packet: a contribution for the parent, or at the root a result for the whole tree.
///
/// `valid` and `head` come [`TREE_CYCLES`] before their sums. The outputs are those of a
/// [`super::input::DeepInput`]. Reset drops what is in the adders.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Outcome<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub tree: Signal<In, TreeLinks>,
    pub valid: Signal<In, bool>,
    pub head: Signal<In, bool>,
    #[default(ports(W / 32))]
    pub sums: Vec<Signal<In, Bits<32>>>,
    pub push: Signal<Out, bool>,
    pub errand: Signal<Out, Errand>,
    pub write: Signal<Out, bool>,
    pub flit: Signal<Out, Bits<W>>,
    /// A bit for each cycle in the adders.
    valids: DFF<Bits<TREE_CYCLES>>,
    heads: DFF<Bits<TREE_CYCLES>>,
    arrived: DFF<Bits<W>>,
    writes: DFF<bool>,
    fields: Signal<Local, HeadFields>,
    word: Signal<Local, Bits<32>>,
    whole: Signal<Local, Bits<W>>,
    #[default(constant(TREE_CYCLES - 1))]
    last_cycle: Constant<Bits<5>>,
    #[default(constant(W - 32))]
    top_word: Constant<Bits<9>>,
}

impl<const W: usize> Logic for Outcome<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, valids, heads, arrived, writes);
        self.valids.d.next = (self.valids.q.val() << 1).replace_bit(0, self.valid.val());
        self.heads.d.next = (self.heads.q.val() << 1).replace_bit(0, self.head.val());
        if self.reset.val() {
            self.valids.d.next = 0.into();
            self.heads.d.next = 0.into();
        }
        self.push.next = self.heads.q.val().get_bit(self.last_cycle.val().index());
        self.writes.d.next = self.valids.q.val().get_bit(self.last_cycle.val().index());

        self.word.next = self.sums[0].val();
        self.fields.next = self.word.val().into();
        self.errand.next.followers = self.fields.val().followers;
        self.errand.next.joins = false;
        self.errand.next.adaptive = bit_cast::<7, 6>(self.tree.val().parent);
        self.errand.next.escape = 0.into();
        if !self.tree.val().parent.any() {
            self.errand.next.escape = bit_cast::<7, 6>(self.tree.val().children).replace_bit(6, true);
            self.fields.next.contribution = false;
            self.fields.next.down_tree = true;
        }
        if self.push.val() {
            self.word.next = self.fields.val().into();
        }
        self.whole.next = bit_cast::<W, 32>(self.word.val()) << self.top_word.val();
        for k in 1..(W / 32) {
            self.word.next = self.sums[k].val();
            self.whole.next = (self.whole.val() >> 32) | (bit_cast::<W, 32>(self.word.val()) << self.top_word.val());
        }
        self.arrived.d.next = self.whole.val();
        self.write.next = self.writes.q.val();
        self.flit.next = self.arrived.q.val();
    }
}
