//! A crossbar's output.

use super::phase_counter::Phase;
use super::{LINKS, Links};
use crate::Beat;
use nearbank_kit::prelude::*;

/// So many selectors, each this wide, reach every link.
const WAYS: usize = 6;
/// Half of the links: as many as one carry chain searches.
const HALF: usize = LINKS / 2;

type BeatBits = Bits<{ Beat::BITS }>;

/// Registers the input that a one-hot `select` names, or else zeros. Five inputs take three LUTs a bit.
#[derive(LogicBlock, Default)]
struct Selector {
    pub clock: Signal<In, Clock>,
    pub select: Signal<In, Bits<WAYS>>,
    pub inputs: [Signal<In, Beat>; WAYS],
    pub picked: Signal<Out, BeatBits>,
    held: DFF<BeatBits>,
    masked: Signal<Local, BeatBits>,
    merged: Signal<Local, BeatBits>,
}

impl Logic for Selector {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held);
        self.merged.next = 0.into();
        for way in 0..WAYS {
            self.masked.next = 0.into();
            if self.select.val().get_bit(way) {
                self.masked.next = self.inputs[way].val().into();
            }
            self.merged.next = self.merged.val() | self.masked.val();
        }
        self.held.d.next = self.merged.val();
        self.picked.next = self.held.q.val();
    }
}

/// Collects the inputs that want it into a batch, and grants them one a round, lowest first, before it
/// collects again. The message follows its grant by two cycles.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Egress {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub phase: Signal<In, Phase>,
    pub spacious: Signal<In, bool>,
    #[default(std::array::from_fn(|_| Signal::default()))]
    pub wanted: [Signal<In, bool>; LINKS],
    #[default(std::array::from_fn(|_| Signal::default()))]
    pub grants: [Signal<Out, bool>; LINKS],
    #[default(std::array::from_fn(|_| Signal::default()))]
    pub offered: [Signal<In, Beat>; LINKS],
    pub valid: Signal<Out, bool>,
    pub beat: Signal<Out, Beat>,
    batch: DFF<Links>,
    grant: DFF<Links>,
    /// The grant, held for both beats.
    selected: DFF<Links>,
    groups: Replicas<Selector, WAYS>,
    leaving: DFF<Beat>,
    first_due: ControlDelay<bool, 2>,
    second_due: ControlDelay<bool, 1>,
    requests: Signal<Local, Links>,
    low: Signal<Local, Bits<HALF>>,
    high: Signal<Local, Bits<HALF>>,
    winner: Signal<Local, Links>,
    picked: Signal<Local, BeatBits>,
}

impl Logic for Egress {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, batch, grant, selected, leaving, first_due, second_due);
        self.requests.next = 0.into();
        for k in 0..LINKS {
            self.requests.next = self.requests.val().replace_bit(k, self.wanted[k].val());
            self.grants[k].next = self.grant.q.val().get_bit(k);
        }
        self.batch.d.next = self.batch.q.val() & !self.grant.q.val();
        if self.phase.val() == Phase::Collect && !self.batch.q.val().any() {
            self.batch.d.next = self.requests.val();
        }

        self.low.next = self.batch.q.val().get_bits::<HALF>(0);
        self.high.next = self.batch.q.val().get_bits::<HALF>(18);
        self.winner.next = bit_cast::<LINKS, HALF>(self.high.val() & (0 - self.high.val())) << 18;
        if self.low.val().any() {
            self.winner.next = bit_cast::<LINKS, HALF>(self.low.val() & (0 - self.low.val()));
        }
        if self.phase.val() != Phase::Grant || !self.spacious.val() || self.reset.val() {
            self.winner.next = 0.into();
        }
        self.grant.d.next = self.winner.val();
        self.selected.d.next = self.winner.val() | self.grant.q.val();
        if self.reset.val() {
            self.batch.d.next = 0.into();
            self.selected.d.next = 0.into();
        }

        self.picked.next = 0.into();
        for group in 0..WAYS {
            self.groups[group].clock.next = self.clock.val();
            self.groups[group].select.next = self.selected.q.val().get_bits::<WAYS>(6 * group);
            for way in 0..WAYS {
                self.groups[group].inputs[way].next = self.offered[6 * group + way].val();
            }
            self.picked.next = self.picked.val() | self.groups[group].picked.val();
        }
        self.leaving.d.next = self.picked.val().into();
        self.first_due.reset.next = self.reset.val();
        self.first_due.d.next = self.grant.q.val().any();
        self.second_due.reset.next = self.reset.val();
        self.second_due.d.next = self.first_due.q.val() && self.leaving.q.val().header.more;
        self.beat.next = self.leaving.q.val();
        self.valid.next = self.first_due.q.val() || self.second_due.q.val();
    }
}
