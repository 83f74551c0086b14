//! Energy from command counts, with the power figures of CENT's `cent_power_calculator.py`.

use nearbank_circuits::pim::BANKS;
use nearbank_circuits::pim::Command::{self, *};
use nearbank_engine::Word;
use serde::{Deserialize, Serialize};

use super::cost::Cost;

// Milliwatts times nanoseconds are picojoules.
const OPEN_BANK_PJ: f64 = 66.0 * 44.5;
const READ_PJ: f64 = 438.0 * 1.25;
const WRITE_PJ: f64 = 553.0 * 1.25;
const ALL_BANK_MAC_PJ: f64 = 3.0 * 438.0;
/// With rows open, as they nearly always are.
const CHANNEL_STANDBY_MW: f64 = 264.0;
const WORD_BITS: f64 = 8.0 * size_of::<Word>() as f64;
const DRAM_PINS_WORD_PJ: f64 = 5.5 * WORD_BITS;
const FABRIC_WORD_PJ: f64 = 4.4 * WORD_BITS;

/// An estimate of one token's energy in the DRAM and on the links, in millijoules. It leaves out the
/// devices' controllers, the switch and the host.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Energy {
    /// Commands that use the PUs.
    pub mac: f64,
    /// Opening rows. A refresh counts as opening one in every bank.
    pub row_activation: f64,
    /// Words moved between the banks and the buffers.
    pub buffer: f64,
    /// Words moved between devices.
    pub fabric: f64,
    /// The token's part of what every channel in use draws all the time.
    pub standby: f64,
}

impl Energy {
    /// `channel_seconds` is the time between tokens, times the channels in use.
    pub(super) fn of(token: &Cost, channel_seconds: f64) -> Self {
        let millijoules = |commands: &[Command], picojoules: f64| {
            commands.iter().map(|&command| token.issued(command) * picojoules / 1e9).sum::<f64>()
        };
        Self {
            mac: millijoules(&[Mac16, EwMul16, Af16], ALL_BANK_MAC_PJ)
                + millijoules(&[Mac], ALL_BANK_MAC_PJ / BANKS as f64),
            row_activation: millijoules(&[Act], OPEN_BANK_PJ)
                + millijoules(&[Act16, Refresh], BANKS as f64 * OPEN_BANK_PJ),
            buffer: millijoules(&[Rd, Rdcp], READ_PJ)
                + millijoules(&[Wr, Wra16, Wrcp], WRITE_PJ)
                + millijoules(&[Rd, Wr, Wra16, Wrgb, Wrmac16, Rdmac16], DRAM_PINS_WORD_PJ),
            fabric: token.received_words * FABRIC_WORD_PJ / 1e9,
            standby: CHANNEL_STANDBY_MW * channel_seconds,
        }
    }

    /// The sum of the parts.
    pub fn total(&self) -> f64 {
        self.mac + self.row_activation + self.buffer + self.fabric + self.standby
    }
}
