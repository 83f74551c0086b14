//! The instruction set and its encoding. docs/isa.md is the programmer's view.
//!
//! `table` has a row for each instruction, and `form` its operands. The constructors in `build` and the
//! assembler in `text` both work from those, and both end in `check`. `status` is what a device reports when it meets an
//! illegal instruction all the same.

mod build;
mod check;
mod encoding;
mod form;
mod status;
mod table;
mod text;

pub use crate::units::{Address, ChannelId, Register, Row, Slot};
pub use build::{Cell, Channels, Operand, Words};
pub use check::IsaError;
pub use form::Field;
pub use status::{Fault, Status};
pub use table::{Form, Opcode, Unit};
pub use text::{nearest, parse_number, quoted, words};

use crate::Arithmetic;
use crate::prelude::*;
use crate::{ADDRESS_BITS, COLUMN_BITS, Format, REGISTER_BITS, ROW_BITS, SLOT_BITS};

record! {
    /// One instruction. Its constructors and [`Instruction::parse`] check its ranges.
    #[non_exhaustive]
    pub struct Instruction {
        /// Bit `k` selects channel `k`. For `Riscv`, the argument.
        channels: Bits<32>,
        /// The operation.
        opcode: Opcode,
        /// The number of words or registers, less one.
        repeats: Bits<ADDRESS_BITS>,
        /// The first Shared Buffer word read.
        source: Bits<ADDRESS_BITS>,
        /// The first Shared Buffer word written.
        target: Bits<ADDRESS_BITS>,
        /// How far a channel's Shared Buffer address moves from one word to the next.
        stride: Bits<8>,
        /// Each channel reads its own word. For `Riscv`, the calls are independent, so the cores may share them.
        spread: bool,
        /// For `Acc` and `Red`.
        arithmetic: Arithmetic,
        /// `Red` writes its answer to every lane.
        fill: bool,
        /// The bank.
        bank: Bits<4>,
        /// The row; for `Riscv`, the routine's address in units of four bytes.
        row: Bits<ROW_BITS>,
        /// The first word in the row.
        column: Bits<COLUMN_BITS>,
        /// The first Global Buffer word; for `WrAbk`, the lane.
        slot: Bits<SLOT_BITS>,
        /// The first accumulator; for `SendCxl`, the device; for `BcastCxl`, how many.
        register: Bits<REGISTER_BITS>,
        /// The operand comes from the other bank of the pair.
        neighbour: bool,
        /// The accumulator starts from zero.
        fresh: bool,
        /// For `RdMac`.
        format: Format,
    }
}

impl Instruction {
    /// How many words or registers it covers.
    pub fn count(&self) -> usize {
        self.repeats.index() + 1
    }
}
