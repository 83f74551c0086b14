//! The stage Decode.

use super::Pc;
use super::fetch::Fetched;
use nearbank_kit::prelude::*;

choice! {
    /// Where an instruction keeps its constant: the I, S, B, U and J formats.
    pub(super) enum Immediate {
        Plain,
        Store,
        Branch,
        Upper,
        Jump,
    }
}

record! {
    /// How an instruction uses the pipeline. With no flag for a unit, its result is a sum.
    pub(super) struct Control {
        legal: bool,
        immediate: Immediate,
        reads_first: bool,
        reads_second: bool,
        /// Its result goes down the pipeline to `rd`. Those of loads, products and quotients come later.
        writes: bool,
        /// The first operand is the instruction's address.
        from_pc: bool,
        subtract: bool,
        logic: bool,
        shift: bool,
        compare: bool,
        branch: bool,
        jump: bool,
        load: bool,
        store: bool,
        multiply: bool,
        divide: bool,
        /// The top seven bits choose the operation, and whether bit 30 may be among them.
        has_variant: bool,
        has_alternate: bool,
    }
}

record! {
    /// An instruction in the pipeline.
    pub(super) struct Op {
        word: Bits<32>,
        control: Control,
        valid: bool,
        pc: Pc,
    }
}

/// For bits 6 to 2 of an instruction and its `funct3`.
pub(super) fn control(opcode: usize, function: usize) -> Control {
    let legal = Control { legal: true, ..Control::default() };
    let shift = matches!(function, 1 | 5);
    let (logic, compare) = (matches!(function, 4 | 6 | 7), matches!(function, 2 | 3));
    let arithmetic = Control { reads_first: true, writes: true, shift, logic, compare, ..legal };
    let two_sources = Control { reads_first: true, reads_second: true, ..legal };
    let link = Control { writes: true, from_pc: true, jump: true, ..legal };
    match (opcode << 2 | 3, function) {
        (0x03, 0..=2 | 4 | 5) => Control { reads_first: true, load: true, ..legal },
        // FENCE has nothing to order.
        (0x0f, 0) => legal,
        (0x13, _) => Control { has_variant: shift, has_alternate: function == 5, ..arithmetic },
        (0x17, _) => Control { immediate: Immediate::Upper, writes: true, from_pc: true, ..legal },
        (0x23, 0..=2) => Control { immediate: Immediate::Store, store: true, ..two_sources },
        (0x33, _) => {
            Control { reads_second: true, has_variant: true, has_alternate: matches!(function, 0 | 5), ..arithmetic }
        }
        (0x37, _) => Control { immediate: Immediate::Upper, writes: true, ..legal },
        (0x63, 0 | 1 | 4..=7) => Control { immediate: Immediate::Branch, branch: true, ..two_sources },
        (0x67, 0) => Control { reads_first: true, ..link },
        (0x6f, _) => Control { immediate: Immediate::Jump, ..link },
        _ => Control::default(),
    }
}

/// Looks up each fetched word's [`Control`]. Latency 1. It holds `op` without `advance`, and `flush` drops it.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct InstructionDecode {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    pub advance: Signal<In, bool>,
    pub fetched: Signal<In, Fetched>,
    pub op: Signal<Out, Op>,
    #[default((0..256).map(|index| control(index & 31, index >> 5)).into())]
    controls: ROM<Control, 8>,
    held: DFF<Op>,
    word: Signal<Local, Bits<32>>,
    variant: Signal<Local, Bits<7>>,
    listed: Signal<Local, Control>,
    control: Signal<Local, Control>,
    #[default(zero())]
    illegal: Constant<Control>,
}

impl Logic for InstructionDecode {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, held);
        self.word.next = self.fetched.val().word;
        self.variant.next = self.word.val().get_bits::<7>(25);
        self.controls.address.next = bit_cast::<8, 5>(self.word.val().get_bits::<5>(2))
            | (bit_cast::<8, 3>(self.word.val().get_bits::<3>(12)) << 5);
        self.listed.next = self.controls.data.val();

        self.control.next = self.listed.val();
        self.control.next.writes = self.listed.val().writes && self.word.val().get_bits::<5>(7).any();
        self.control.next.subtract = self.listed.val().has_alternate && self.word.val().get_bit(30);
        if self.listed.val().has_variant && self.listed.val().reads_second && self.variant.val() == 1 {
            self.control.next.writes = false;
            self.control.next.multiply = !self.word.val().get_bit(14);
            self.control.next.divide = self.word.val().get_bit(14);
        } else if self.listed.val().has_variant && self.variant.val().any() {
            self.control.next.legal = self.listed.val().has_alternate && self.variant.val() == 32;
        }
        if !self.word.val().get_bits::<2>(0).all() {
            self.control.next = self.illegal.val();
        }

        if self.advance.val() {
            self.held.d.next.word = self.word.val();
            self.held.d.next.control = self.control.val();
            self.held.d.next.valid = self.fetched.val().valid;
            self.held.d.next.pc = self.fetched.val().pc;
        }
        if self.flush.val() {
            self.held.d.next.valid = false;
        }
        self.op.next = self.held.q.val();
    }
}
