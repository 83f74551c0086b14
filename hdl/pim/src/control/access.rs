//! What the in-order controller and the scheduler tell each other.

use crate::Command;
use nearbank_kit::prelude::*;
use nearbank_spec::{COLUMN_BITS, ROW_BITS};

/// Fewer writes than such a number can count are ever between `requests` and `command`.
pub(crate) const NUMBER_BITS: usize = 7;

record! {
    /// Says which request a `Rd` or a `Wr` serves.
    pub struct Tag {
        /// How many requests of the same command came before it since reset, modulo 128.
        number: Bits<NUMBER_BITS>,
        /// The command is the scheduler's, and so may be out of order.
        reordered: bool,
    }
}

record! {
    /// A plain read or write.
    pub(super) struct Access {
        write: bool,
        bank: Bits<4>,
        row: Bits<ROW_BITS>,
        column: Bits<COLUMN_BITS>,
        number: Bits<NUMBER_BITS>,
    }
}

record! {
    /// A command that opens, reads, writes or closes a bank.
    pub(super) struct BankCommand {
        command: Command,
        bank: Bits<4>,
        row: Bits<ROW_BITS>,
        column: Bits<COLUMN_BITS>,
        number: Bits<NUMBER_BITS>,
    }
}

record! {
    /// The commands that no in-order command holds back any more.
    pub(super) struct Permits {
        read: bool,
        write: bool,
        close: bool,
    }
}
