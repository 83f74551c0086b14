//! The PNM reduction tree.

use nearbank_kit::float::{BlockSum, JoinLanes, MaxTree, Normalizer, Rounder, Scale, Term, Unpack};
use nearbank_kit::prelude::*;

/// From the inputs to the rounded sum: unpack, add, take the magnitude, normalise, round.
const SUM_LATENCY: usize = 1 + BlockSum::LATENCY + 1 + Normalizer::<28, 5>::LATENCY + Rounder::LATENCY;

record! {
    struct Job {
        valid: bool,
        max: bool,
        fill: bool,
    }
}

/// Prepares one lane for both trees. Latency 1.
#[derive(LogicBlock, Default)]
struct ReducerLane {
    pub clock: Signal<In, Clock>,
    pub value: Signal<In, Bf16>,
    pub term: Signal<Out, Term>,
    /// That of the next cycle's `term`.
    pub next_exponent: Signal<Out, Bits<9>>,
    /// Ordered as the values are, with NaN above all.
    pub key: Signal<Out, Bits<16>>,
    unpack: Unpack,
    as_term: DFF<Term>,
    as_key: DFF<Bits<16>>,
    flushed: Signal<Local, Bf16>,
}

impl Logic for ReducerLane {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, as_term, as_key);
        self.unpack.value.next = self.value.val();
        self.as_term.d.next.magnitude = bit_cast::<16, 8>(self.unpack.significand.val()) << 8;
        self.next_exponent.next = bit_cast::<9, 8>(self.unpack.exponent.val());
        self.as_term.d.next.exponent = self.next_exponent.val();
        self.as_term.d.next.negative = self.unpack.negative.val();
        self.as_term.d.next.special = self.unpack.special.val();

        self.flushed.next =
            ((self.value.val() >> 7) << 7) | bit_cast::<16, 7>(self.unpack.significand.val().get_bits::<7>(0));
        if self.unpack.special.val().all() {
            self.as_key.d.next = 0xffc0.into();
        } else if self.unpack.negative.val() {
            self.as_key.d.next = !self.flushed.val();
        } else {
            self.as_key.d.next = self.flushed.val().replace_bit(15, true);
        }
        self.term.next = self.as_term.q.val();
        self.key.next = self.as_key.q.val();
    }
}

/// Reduces the sixteen lanes of a word to their sum, rounded once, or their maximum.
///
/// One word a cycle, with no stalls. Latency [`Reducer::LATENCY`]. Reset drops the words in flight.
#[derive(LogicBlock, Default)]
pub struct Reducer {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// The inputs hold work.
    pub valid: Signal<In, bool>,
    /// Take the maximum, not the sum.
    pub max: Signal<In, bool>,
    /// Put the answer in every lane. Otherwise it is in lane 0 and the others are zero.
    pub fill: Signal<In, bool>,
    /// The values.
    pub word: Signal<In, Word>,
    /// `result` holds a word.
    pub result_valid: Signal<Out, bool>,
    /// The answer.
    pub result: Signal<Out, Word>,
    lanes: Replicas<ReducerLane, LANES>,
    block_sum: BlockSum,
    magnitude: DFF<Bits<28>>,
    scale: DFF<Scale>,
    normalizer: Normalizer<28, 5>,
    rounder: Rounder,
    max_tree: MaxTree<16>,
    greatest: Delay<Bf16, { SUM_LATENCY - 1 - MaxTree::<16>::LATENCY }>,
    jobs: ControlDelay<Job, SUM_LATENCY>,
    answer_valid: ControlDelay<bool, 1>,
    first_lane: DFF<Bf16>,
    other_lanes: DFF<Bf16>,
    join: JoinLanes,
    answer: Signal<Local, Bf16>,
}

impl Reducer {
    /// From `valid` to `result_valid`.
    pub const LATENCY: usize = SUM_LATENCY + 1;
}

impl Logic for Reducer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, block_sum, magnitude, scale, normalizer, rounder, max_tree, greatest);
        clock!(self, clock, jobs, answer_valid, first_lane, other_lanes);
        self.jobs.reset.next = self.reset.val();
        self.jobs.d.next.valid = self.valid.val();
        self.jobs.d.next.max = self.max.val();
        self.jobs.d.next.fill = self.fill.val();
        for i in 0..LANES {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].value.next = self.word.val().get_bits::<16>(16 * i);
            self.block_sum.terms[i].next = self.lanes[i].term.val();
            self.block_sum.next_exponents[i].next = self.lanes[i].next_exponent.val();
            self.max_tree.lanes[i].next = self.lanes[i].key.val();
            self.join.lanes[i].next = self.other_lanes.q.val();
        }

        // The sum. Sixteen terms grow it by four bits.
        self.magnitude.d.next = self.block_sum.sum.val().value.get_bits::<28>(0);
        if self.block_sum.sum.val().value.get_bit(28) {
            self.magnitude.d.next = 0 - self.block_sum.sum.val().value.get_bits::<28>(0);
        }
        self.scale.d.next.exponent = bit_cast::<10, 9>(self.block_sum.sum.val().exponent) + 4;
        self.scale.d.next.shifted = 0.into();
        self.scale.d.next.negative = self.block_sum.sum.val().value.get_bit(28);
        self.scale.d.next.special = self.block_sum.sum.val().special;
        self.normalizer.magnitude.next = self.magnitude.q.val();
        self.normalizer.scale.next = self.scale.q.val();
        self.rounder.magnitude.next = self.normalizer.normalized.val();
        self.rounder.scale.next = self.normalizer.rescaled.val();
        self.rounder.full.next = false;

        // The maximum, turned back from its key.
        self.greatest.d.next = !self.max_tree.greatest.val();
        if self.max_tree.greatest.val().get_bit(15) {
            self.greatest.d.next = self.max_tree.greatest.val().replace_bit(15, false);
        }

        self.answer.next = self.rounder.rounded.val().get_bits::<16>(16);
        if self.jobs.q.val().max {
            self.answer.next = self.greatest.q.val();
        }
        self.first_lane.d.next = self.answer.val();
        self.other_lanes.d.next = 0.into();
        if self.jobs.q.val().fill {
            self.other_lanes.d.next = self.answer.val();
        }
        self.answer_valid.reset.next = self.reset.val();
        self.answer_valid.d.next = self.jobs.q.val().valid;
        self.join.lanes[0].next = self.first_lane.q.val();
        self.result_valid.next = self.answer_valid.q.val();
        self.result.next = self.join.word.val();
    }
}
