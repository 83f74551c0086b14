//! What link layers share: a CRC, and go-back-N replay of flits of eight beats.

mod crc;
mod replayer;
mod timer;

pub use crc::{Polynomial, Reduce, TimesG, WordDivider};
pub use replayer::Replayer;
pub use timer::Timer;

use crate::prelude::*;

record! {
    /// The link's own fields, written afresh each time that a flit is sent.
    pub struct Stamp {
        /// The flit's number.
        sequence: Bits<8>,
        /// The number of the flit that this end needs next.
        ack: Bits<8>,
        /// The flit has a number and a payload. Otherwise only `ack` and `nak` count.
        numbered: bool,
        /// Send again from `ack`.
        nak: bool,
        /// Zero, or for the link to fill.
        reserved: Bits<14>,
    }
}

record! {
    /// What a link's receiving half tells its [`Replayer`]. The flags last one cycle.
    pub struct Acknowledgements {
        /// The flit that the far end needs next.
        acknowledged: Bits<8>,
        /// The flit that this end needs next.
        expected: Bits<8>,
        /// The far end asks for a replay.
        replay: bool,
        /// A numbered flit has come intact.
        ack_due: bool,
        /// A damaged flit has come.
        nak_due: bool,
    }
}

from_bits!(Acknowledgements);
