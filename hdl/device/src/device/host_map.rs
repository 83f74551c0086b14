//! The addresses at which a host on the fabric finds a device. docs/host.md is the programmer's view.
//!
//! A host's request is for one device, so the header's `targets` is free. It holds a [`Page`], and `address` counts words
//! within that.

use crate::isa::Status;
use nearbank_kit::prelude::*;
use nearbank_spec::COLUMN_BITS;

/// The words for `WR_HOST` that are sure to find room, beyond [`State::words_taken`].
pub const WORD_CAPACITY: usize = 248;
/// So many of the instruction buffer's entries cannot be counted on.
pub const INSTRUCTION_MARGIN: usize = 8;
/// [`Awaited::started`] is a count modulo two to this power.
pub const AWAITED_BITS: usize = 20;
/// A read of [`Region::Event`] is held for two to this power cycles at most.
pub const HOLD_BITS: usize = 14;

choice! {
    /// A part of the map.
    pub enum Region {
        /// The twins that `RECV_CXL` empties. A broadcast always goes here.
        Inbox,
        /// The DRAM. The argument is the row, and the address a [`Place`].
        Memory,
        /// The stream of instructions, two to a word in CENT's 128 bits, the first lowest.
        InstructionPairs,
        /// The same stream, one to a word with every field at its widest.
        Instructions,
        /// Writes are the stream for `WR_HOST`. Reads take the words of `RD_HOST`.
        Words,
        /// Every core's memory.
        Code,
        /// A read gives the [`State`].
        State,
        /// The same, once there is news. The argument is an [`Awaited`], and the address a [`State::words_out`] to
        /// wait for.
        Event,
    }
}

record! {
    /// The upper part of an address.
    pub struct Page {
        /// Its meaning depends on the region.
        argument: Bits<28>,
        /// A read of `Memory` or `Words` wants one word, and not a line of two.
        one_word: bool,
        /// The region.
        region: Region,
    }
}

record! {
    /// A word among those that have one row number.
    pub struct Place {
        /// The word in the row. A read of a line starts at an even one.
        column: Bits<COLUMN_BITS>,
        /// The bank.
        bank: Bits<4>,
        /// The channel. The top bit is zero.
        channel: Bits<6>,
    }
}

record! {
    /// What a host wants to hear of, beside a fault and words.
    pub struct Awaited {
        /// So many instructions have started, and no `RISCV` or `RECV_CXL` is under way.
        started: Bits<AWAITED_BITS>,
        /// Every word for `WR_HOST` has been taken.
        room: bool,
        /// Zero.
        reserved: Bits<7>,
    }
}

record! {
    /// How far a device has got. The counts start from zero at reset, and wrap.
    #[non_exhaustive]
    pub struct State {
        /// Instructions that have started.
        started: Bits<32>,
        /// The address at which the stream of instructions takes its next word.
        instruction_position: Bits<16>,
        /// The same for the stream of words.
        word_position: Bits<16>,
        /// The words of that stream that have gone on to the device.
        words_taken: Bits<16>,
        /// The words of `RD_HOST` that could be read so far.
        words_out: Bits<16>,
        /// A `RISCV` is under way.
        calling: bool,
        /// A `RECV_CXL` is.
        receiving: bool,
        /// Why the device has stopped.
        status: Status,
    }
}

from_bits!(Page, Place, Awaited);
