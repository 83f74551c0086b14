//! Finds what is illegal about an instruction, beside the decoder.

use crate::isa::{Fault, Instruction, Opcode};
use crate::prelude::*;

record! {
    /// The limits that apply to an opcode.
    struct Rules {
        known: bool,
        channels: bool,
        columns: bool,
        slots: bool,
        /// With `neighbour` it uses no slots.
        may_pair: bool,
        lane: bool,
        registers: bool,
        must_spread: bool,
        apart: bool,
        no_subtraction: bool,
        sends: bool,
        broadcasts: bool,
    }
}

fn rules(opcode: Opcode) -> Rules {
    let known = Rules { known: true, ..Rules::default() };
    let channels = Rules { channels: true, ..known };
    let columns = Rules { columns: true, ..channels };
    match opcode {
        Opcode::MacAbk | Opcode::EwMul => Rules { slots: true, may_pair: true, ..columns },
        Opcode::MacSbk | Opcode::CopyBkgb | Opcode::CopyGbbk => Rules { slots: true, ..columns },
        Opcode::Af | Opcode::WrBias => Rules { registers: true, ..channels },
        Opcode::WrSbk => columns,
        Opcode::WrAbk => Rules { lane: true, ..columns },
        Opcode::WrGb => Rules { slots: true, ..channels },
        Opcode::RdSbk => Rules { must_spread: true, ..columns },
        Opcode::RdMac => Rules { must_spread: true, registers: true, ..channels },
        Opcode::Exp | Opcode::Acc => Rules { apart: true, ..known },
        Opcode::Red => Rules { apart: true, no_subtraction: true, ..known },
        Opcode::SendCxl => Rules { sends: true, ..known },
        Opcode::BcastCxl => Rules { broadcasts: true, ..known },
        Opcode::RdHost | Opcode::WrHost | Opcode::Riscv | Opcode::RecvCxl => known,
    }
}

record! {
    /// What the rules are about.
    struct Measures {
        last_column: Bits<12>,
        last_slot: Bits<12>,
        last_register: Bits<12>,
        /// The target less the source and the reverse, so one of them wraps to over 2,048.
        ahead: Bits<12>,
        behind: Bits<12>,
        no_channel: bool,
        absent_channel: bool,
        absent_device: bool,
        last_broadcast_target: Bits<6>,
    }
}

record! {
    struct Breaches {
        operation: bool,
        channel: bool,
        device: bool,
        column: bool,
        slot: bool,
        register: bool,
        overlap: bool,
    }
}

/// Every fault but [`Fault::BufferWord`], which needs the decoder's spans. Latency 3.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Legality {
    pub clock: Signal<In, Clock>,
    /// The channels that the device has.
    pub present: Signal<In, Bits<32>>,
    pub id: Signal<In, Bits<5>>,
    pub device_count: Signal<In, Bits<6>>,
    pub instruction: Signal<In, Instruction>,
    pub fault: Signal<Out, Fault>,
    #[default(Opcode::ALL.iter().map(|&opcode| rules(opcode)).into())]
    rule_book: ROM<Rules, { Opcode::BITS }>,
    rules: DFF<Rules>,
    held: DFF<Instruction>,
    measures: DFF<Measures>,
    breaches: DFF<Breaches>,
    first: DFF<Fault>,
    now: Signal<Local, Instruction>,
    repeats: Signal<Local, Bits<12>>,
    arithmetic: Signal<Local, Bits<2>>,
    format: Signal<Local, Bits<2>>,
}

impl Logic for Legality {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rules, held, measures, breaches, first);

        // Stage 1: measure.
        self.now.next = self.instruction.val();
        self.repeats.next = bit_cast::<12, 11>(self.now.val().repeats);
        self.rule_book.address.next = self.now.val().opcode.into();
        self.rules.d.next = self.rule_book.data.val();
        self.held.d.next = self.now.val();
        self.measures.d.next.last_column = self.repeats.val() + bit_cast::<12, 6>(self.now.val().column);
        self.measures.d.next.last_slot = self.repeats.val() + bit_cast::<12, 6>(self.now.val().slot);
        self.measures.d.next.last_register = self.repeats.val() + bit_cast::<12, 5>(self.now.val().register);
        self.measures.d.next.ahead =
            bit_cast::<12, 11>(self.now.val().target) - bit_cast::<12, 11>(self.now.val().source);
        self.measures.d.next.behind =
            bit_cast::<12, 11>(self.now.val().source) - bit_cast::<12, 11>(self.now.val().target);
        self.measures.d.next.no_channel = !self.now.val().channels.any();
        self.measures.d.next.absent_channel = (self.now.val().channels & !self.present.val()).any();
        self.measures.d.next.absent_device = bit_cast::<6, 5>(self.now.val().register) >= self.device_count.val();
        self.measures.d.next.last_broadcast_target =
            bit_cast::<6, 5>(self.id.val()) + bit_cast::<6, 5>(self.now.val().register);

        // Stage 2: apply the rules.
        self.now.next = self.held.q.val();
        self.repeats.next = bit_cast::<12, 11>(self.now.val().repeats);
        self.arithmetic.next = self.now.val().arithmetic.into();
        self.format.next = self.now.val().format.into();
        self.breaches.d.next.operation = !self.rules.q.val().known
            || self.arithmetic.val().all()
            || self.format.val().all()
            || (self.rules.q.val().no_subtraction && self.arithmetic.val().get_bit(0))
            || (self.rules.q.val().must_spread && !self.now.val().spread)
            || (self.rules.q.val().lane && self.repeats.val().any());
        self.breaches.d.next.channel =
            self.rules.q.val().channels && (self.measures.q.val().no_channel || self.measures.q.val().absent_channel);
        self.breaches.d.next.device = (self.rules.q.val().sends && self.measures.q.val().absent_device)
            || (self.rules.q.val().broadcasts
                && (!self.now.val().register.any()
                    || self.measures.q.val().last_broadcast_target >= self.device_count.val()));
        self.breaches.d.next.column = self.rules.q.val().columns && (self.measures.q.val().last_column >> 6).any();
        self.breaches.d.next.slot = (self.rules.q.val().lane && (self.now.val().slot >> 4).any())
            || (self.rules.q.val().slots
                && !(self.rules.q.val().may_pair && self.now.val().neighbour)
                && (self.measures.q.val().last_slot >> 6).any());
        self.breaches.d.next.register =
            self.rules.q.val().registers && (self.measures.q.val().last_register >> 5).any();
        self.breaches.d.next.overlap = self.rules.q.val().apart
            && self.measures.q.val().ahead.any()
            && (self.measures.q.val().ahead <= self.repeats.val()
                || self.measures.q.val().behind <= self.repeats.val());

        // Stage 3: name the first breach.
        self.first.d.next = Fault::None;
        if self.breaches.q.val().operation {
            self.first.d.next = Fault::Operation;
        } else if self.breaches.q.val().channel {
            self.first.d.next = Fault::Channel;
        } else if self.breaches.q.val().device {
            self.first.d.next = Fault::Device;
        } else if self.breaches.q.val().column {
            self.first.d.next = Fault::Column;
        } else if self.breaches.q.val().slot {
            self.first.d.next = Fault::Slot;
        } else if self.breaches.q.val().register {
            self.first.d.next = Fault::Register;
        } else if self.breaches.q.val().overlap {
            self.first.d.next = Fault::Overlap;
        }
        self.fault.next = self.first.q.val();
    }
}
