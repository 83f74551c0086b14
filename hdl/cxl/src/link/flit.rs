//! The 256-byte flit: three lines of two words, then two beats that describe them.
//!
//! The headers come last, so that a flit can leave before its later messages have arrived.

use crate::Header;
use nearbank_kit::link::Stamp;
use nearbank_kit::prelude::*;

/// Credits for one plane: a byte for the class without data, then a byte for the class with data.
pub(crate) type PlaneCredits = Bits<16>;
/// A byte each for `Req`, `RwD`, `Ndr` and `Drs`. No count passes 80, so one adder serves all four.
pub(super) type Credits = Bits<32>;

record! {
    /// The messages that go with one line. At most one of them has data.
    pub(super) struct Slot {
        request: Header,
        /// The low bits of its header.
        response: Bits<32>,
    }
}

record! {
    /// The seventh beat.
    pub(super) struct EarlyTrailer {
        credits: Credits,
        first: Slot,
        second: Slot,
    }
}

record! {
    /// The eighth beat.
    pub(super) struct LateTrailer {
        stamp: Stamp,
        third: Slot,
        /// Zero: the FEC costs only its bandwidth.
        fec: Bits<48>,
        crc: Bits<64>,
    }
}

record! {
    /// What a link's receiving half tells its sending half. Credits and flags last one cycle.
    pub(crate) struct Report {
        /// Credits from the far end.
        returned: Credits,
        /// Credits for the far end.
        freed: Credits,
        /// The flit that the far end needs next.
        acknowledged: Bits<8>,
        /// The flit that this end needs next.
        expected: Bits<8>,
        /// The far end asks for a replay.
        replay: bool,
        ack_due: bool,
        nak_due: bool,
    }
}

from_bits!(EarlyTrailer, LateTrailer);
