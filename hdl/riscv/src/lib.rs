//! The RISC-V cores, for the rare scalar work. docs/riscv.md is the programmer's view.
//!
//! ```text
//! Caller -> Fetch -> InstructionDecode -> Issue -> OperandRead -> Execute -+-> Flow, Results
//!             ^                                                            +-> IntegerMultiplier, Divider
//!        LocalMemory <-----------------------------------------------------+-> AccessCheck -> BufferWords
//! ```
//!
//! `processor` wires these up as the one-wide core. The stages before Commit have no reset of their own: a reset flushes
//! them. `two_wide` holds the other core, which shares the caller, the divider, the memory map and the decoding table.
//!
//! It uses `nearbank-kit` and `nearbank-spec`, and no other family.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

mod buffer_map;
mod buffer_words;
mod caller;
mod commit;
mod decode;
mod divider;
mod execute;
mod fetch;
mod issue;
mod load_store;
mod local_memory;
mod multiplier;
mod operands;
mod processor;
mod two_wide;

use nearbank_spec::ADDRESS_BITS;
pub use nearbank_spec::{BUFFER_ADDRESS, BUILT_IN_BYTES, LOCAL_BYTES, MAX_CORES, RETURN_ADDRESS};
pub use processor::Riscv;
pub use two_wide::RiscvTwoWide;

use nearbank_kit::prelude::*;
use nearbank_spec::isa::Fault;

/// Of a routine's address, in units of four bytes.
pub const ENTRY_BITS: usize = (LOCAL_BYTES / 4).ilog2() as usize;

/// An instruction's address in units of four bytes. The top bit marks a run past the memory's end.
type Pc = Bits<15>;

record! {
    /// One `RISCV` instruction, as the cores see it.
    pub struct Call {
        /// For `a2`.
        argument: Bits<32>,
        /// The instruction starts.
        valid: bool,
        /// The routine's address, in units of four bytes.
        entry: Bits<ENTRY_BITS>,
        /// The number of calls, less one.
        repeats: Bits<ADDRESS_BITS>,
        /// The first call's target word.
        target: Bits<ADDRESS_BITS>,
        /// The first call's source word.
        source: Bits<ADDRESS_BITS>,
    }
}

record! {
    /// Four bytes for a core's own memory.
    pub struct CodeWrite {
        /// The bytes, the first lowest.
        data: Bits<32>,
        /// The write happens.
        valid: bool,
        /// Their address, in units of four bytes.
        address: Bits<ENTRY_BITS>,
    }
}

impl CodeWrite {
    /// Writes `data` at a byte address below [`LOCAL_BYTES`], rounded down to a multiple of four.
    pub fn new(address: u32, data: u32) -> Self {
        Self { data: data.to_bits(), valid: true, address: (address / 4).to_bits() }
    }
}

record! {
    /// A core's use of one Shared Buffer word.
    pub struct BufferRequest {
        /// High for one cycle. The other fields hold until the request is served.
        valid: bool,
        /// It is a write, and not a read.
        write: bool,
        /// A write of the same word follows this read, and no other core may come between them.
        lock: bool,
        /// The word.
        word: Bits<ADDRESS_BITS>,
    }
}

record! {
    /// Why a core has stopped. All zero until it does.
    pub struct Trap {
        /// The cause.
        fault: Fault,
        /// The address of the instruction at fault.
        pc: Bits<17>,
        /// The address that it loaded from, stored to or jumped to.
        address: Bits<32>,
    }
}

record! {
    /// A value on its way to a register.
    struct RegisterWrite {
        value: Bits<32>,
        valid: bool,
        register: Bits<5>,
    }
}
