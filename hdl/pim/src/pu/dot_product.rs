//! The front of the PU: operand choice, multipliers and the reduction tree.

use super::accumulators::Tag;
use super::{Column, PuKind, PuOp};
use nearbank_kit::float::{BlockSum, Multiplier, Sum, Term};
use nearbank_kit::prelude::*;

record! {
    /// Steers the data inputs in the cycle after an operation.
    struct Steering {
        broadcast: bool,
        neighbour: bool,
        load: bool,
        sparse: bool,
    }
}

/// Turns each operation into the sum of sixteen products, and for `Multiply` into the products themselves.
///
/// Loads and interpolations are dot products too: `bias * 1`, and a table word times the selector.
#[derive(LogicBlock, Default)]
pub(super) struct DotProduct {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub op: Signal<In, PuOp>,
    /// Takes the place of an idle `op` when it adds.
    pub interpolation: Signal<In, Tag>,
    pub cells: Signal<In, Word>,
    pub broadcast: Signal<In, Word>,
    pub neighbour: Signal<In, Word>,
    /// The operand of an interpolation; zero at other times.
    pub selector: Signal<In, Word>,
    pub bias: Signal<In, Bf16>,
    pub tag: Signal<Out, Tag>,
    pub sum: Signal<Out, Sum>,
    pub term_column: Signal<Out, Column>,
    /// Held between `Multiply` operations.
    pub terms: [Signal<Out, Term>; LANES],
    steering: DFF<Steering>,
    weights: DFF<Word>,
    operand: DFF<Word>,
    sparse: DFF<bool>,
    multipliers: Replicas<Multiplier, LANES>,
    block_sum: BlockSum,
    tags: ControlDelay<Tag, { DotProduct::SUM_LATENCY }>,
    columns: ControlDelay<Column, { DotProduct::TERM_LATENCY - 1 }>,
    held_column: ControlDelay<Column, 1>,
    held_terms: [DFF<Term>; LANES],
    kind: Signal<Local, PuKind>,
    uses_operand: Signal<Local, bool>,
    chosen: Signal<Local, Word>,
}

impl DotProduct {
    const PRODUCT_LATENCY: usize = 2 + Multiplier::LATENCY;
    pub const TERM_LATENCY: usize = Self::PRODUCT_LATENCY + 1;
    pub const SUM_LATENCY: usize = Self::PRODUCT_LATENCY + BlockSum::LATENCY;
}

impl Logic for DotProduct {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, steering, weights, operand, sparse, block_sum, tags, columns, held_column);

        // Stage 1: decode.
        self.kind.next = self.op.val().kind;
        self.uses_operand.next = self.kind.val() == PuKind::Mac || self.kind.val() == PuKind::Multiply;
        self.steering.d.next.broadcast = self.uses_operand.val() && !self.op.val().neighbour;
        self.steering.d.next.neighbour = self.uses_operand.val() && self.op.val().neighbour;
        self.steering.d.next.load = self.kind.val() == PuKind::Load;
        self.steering.d.next.sparse = !self.uses_operand.val();
        self.tags.reset.next = self.reset.val();
        self.tags.d.next.register = self.op.val().register;
        self.tags.d.next.adds = self.kind.val() == PuKind::Mac || self.kind.val() == PuKind::Load;
        self.tags.d.next.fresh = self.op.val().fresh;
        self.tags.d.next.reads = self.kind.val() == PuKind::Read;
        self.tags.d.next.activates = self.kind.val() == PuKind::Activate;
        self.tags.d.next.format = self.op.val().format;
        if self.interpolation.val().adds {
            self.tags.d.next = self.interpolation.val();
        }
        self.columns.reset.next = self.reset.val();
        self.columns.d.next.valid = self.kind.val() == PuKind::Multiply;
        self.columns.d.next.column = self.op.val().column;

        // Stage 2: choose the operands.
        self.weights.d.next = self.cells.val();
        self.chosen.next = self.selector.val();
        if self.steering.q.val().broadcast {
            self.chosen.next = self.broadcast.val();
        }
        if self.steering.q.val().neighbour {
            self.chosen.next = self.neighbour.val();
        }
        if self.steering.q.val().load {
            self.weights.d.next = ((self.cells.val() >> 16) << 16) | bit_cast::<256, 16>(self.bias.val());
            self.chosen.next = ((self.chosen.val() >> 16) << 16) | 0x3f80;
        }
        self.operand.d.next = self.chosen.val();
        self.sparse.d.next = self.steering.q.val().sparse;

        for i in 0..LANES {
            self.multipliers[i].clock.next = self.clock.val();
            self.multipliers[i].a.next = self.weights.q.val().get_bits::<16>(16 * i);
            self.multipliers[i].b.next = self.operand.q.val().get_bits::<16>(16 * i);
            self.multipliers[i].sparse.next = self.sparse.q.val();
            self.block_sum.terms[i].next = self.multipliers[i].product.val();
            self.block_sum.next_exponents[i].next = self.multipliers[i].next_exponent.val();

            self.held_terms[i].clock.next = self.clock.val();
            self.held_terms[i].d.next = self.held_terms[i].q.val();
            if self.columns.q.val().valid {
                self.held_terms[i].d.next = self.multipliers[i].product.val();
            }
            self.terms[i].next = self.held_terms[i].q.val();
        }
        self.held_column.reset.next = self.reset.val();
        self.held_column.d.next = self.columns.q.val();
        if !self.columns.q.val().valid {
            self.held_column.d.next.column = 0.into();
        }
        self.term_column.next = self.held_column.q.val();
        self.tag.next = self.tags.q.val();
        self.sum.next = self.block_sum.sum.val();
    }
}
