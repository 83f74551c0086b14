//! Adds sixteen terms in fixed point, aligned to the largest.

use super::tree::{MaxTree, SumTree, TREE_LATENCY};
use super::{Special, Term};
use crate::prelude::*;

const FAN_OUT_LATENCY: usize = 2;
/// Cycles from the terms until the lanes know the greatest exponent. The tree starts a cycle before them.
const SCAN_LATENCY: usize = TREE_LATENCY + FAN_OUT_LATENCY - 1;
const ALIGN_LATENCY: usize = 4;

record! {
    /// A sum worth `value * 2^(exponent - 8)` in the units of its terms' magnitudes.
    pub struct Sum {
        /// Two's complement.
        value: Bits<29>,
        /// The greatest exponent among the terms.
        exponent: Bits<9>,
        special: Special,
    }
}

record! {
    struct Measured {
        magnitude: Bits<16>,
        distance: Bits<9>,
        negative: bool,
    }
}

record! {
    struct Shifted {
        magnitude: Bits<24>,
        /// The part of the distance still to go.
        distance: Bits<3>,
        negative: bool,
    }
}

/// Cuts one term to the 24-bit window of the greatest, towards zero, and gives it its sign.
#[derive(LogicBlock, Default)]
struct Aligner {
    pub clock: Signal<In, Clock>,
    pub term: Signal<In, Term>,
    /// `SCAN_LATENCY` cycles after `term`.
    pub greatest: Signal<In, Bits<9>>,
    pub aligned: Signal<Out, Bits<29>>,
    waiting: Delay<Term, SCAN_LATENCY>,
    measured: DFF<Measured>,
    coarse: DFF<Shifted>,
    fine: DFF<Shifted>,
    with_sign: DFF<Bits<25>>,
}

impl Logic for Aligner {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, waiting, measured, coarse, fine, with_sign);
        self.waiting.d.next = self.term.val();
        self.waiting.d.next.special = 0.into();

        self.measured.d.next.magnitude = self.waiting.q.val().magnitude;
        self.measured.d.next.distance = self.greatest.val() - self.waiting.q.val().exponent;
        self.measured.d.next.negative = self.waiting.q.val().negative;

        self.coarse.d.next.magnitude = (bit_cast::<24, 16>(self.measured.q.val().magnitude) << 8)
            >> (bit_cast::<5, 2>(self.measured.q.val().distance.get_bits::<2>(3)) << 3);
        if self.measured.q.val().distance.get_bits::<4>(5).any() {
            self.coarse.d.next.magnitude = 0.into();
        }
        self.coarse.d.next.distance = self.measured.q.val().distance.get_bits::<3>(0);
        self.coarse.d.next.negative = self.measured.q.val().negative;

        self.fine.d.next.magnitude = self.coarse.q.val().magnitude >> self.coarse.q.val().distance;
        self.fine.d.next.distance = 0.into();
        self.fine.d.next.negative = self.coarse.q.val().negative;

        self.with_sign.d.next = bit_cast::<25, 24>(self.fine.q.val().magnitude);
        if self.fine.q.val().negative {
            self.with_sign.d.next = 0 - bit_cast::<25, 24>(self.fine.q.val().magnitude);
        }
        self.aligned.next = bit_cast::<29, 25>(self.with_sign.q.val());
        if self.with_sign.q.val().get_bit(24) {
            self.aligned.next = self.aligned.val() | 0x1e00_0000;
        }
    }
}

/// The sum of sixteen terms. The only error is the cut that each [`Aligner`] makes.
#[derive(LogicBlock, Default)]
pub struct BlockSum {
    pub clock: Signal<In, Clock>,
    pub terms: [Signal<In, Term>; LANES],
    /// Those of the next cycle's `terms`. Registers of their own can lie beside the tree that compares them.
    pub next_exponents: [Signal<In, Bits<9>>; LANES],
    pub sum: Signal<Out, Sum>,
    scan: MaxTree<9>,
    greatest: Delay<Bits<9>, FAN_OUT_LATENCY>,
    aligners: Replicas<Aligner, LANES>,
    tree: SumTree<29>,
    exponent: Delay<Bits<9>, { ALIGN_LATENCY + TREE_LATENCY }>,
    /// The marks of each four lanes.
    quad_special: [DFF<Special>; 4],
    special: Delay<Special, { BlockSum::LATENCY - 1 }>,
    term: Signal<Local, Term>,
    marks: Signal<Local, Special>,
}

impl BlockSum {
    pub const LATENCY: usize = SCAN_LATENCY + ALIGN_LATENCY + TREE_LATENCY;
}

impl Logic for BlockSum {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, scan, greatest, tree, exponent, special);
        self.greatest.d.next = self.scan.greatest.val();
        for quad in 0..4 {
            self.marks.next = 0.into();
            for i in 0..4 {
                self.term.next = self.terms[4 * quad + i].val();
                self.marks.next = self.marks.val() | self.term.val().special;
            }
            self.quad_special[quad].clock.next = self.clock.val();
            self.quad_special[quad].d.next = self.marks.val();
        }
        for i in 0..LANES {
            self.scan.lanes[i].next = self.next_exponents[i].val();
            self.aligners[i].clock.next = self.clock.val();
            self.aligners[i].term.next = self.terms[i].val();
            self.aligners[i].greatest.next = self.greatest.q.val();
            self.tree.lanes[i].next = self.aligners[i].aligned.val();
        }
        self.exponent.d.next = self.greatest.q.val();
        self.special.d.next = (self.quad_special[0].q.val() | self.quad_special[1].q.val())
            | (self.quad_special[2].q.val() | self.quad_special[3].q.val());

        self.sum.next.value = self.tree.sum.val();
        self.sum.next.exponent = self.exponent.q.val();
        self.sum.next.special = self.special.q.val();
    }
}
