//! The sizes that a device is built in.

use std::ops::RangeInclusive;

use crate::{BANKS, Command, LANES, Link, MAX_CORES, MAX_DEVICES, PORTS, WORD_BYTES};

const WORDS_IN_A_KB: usize = 1024 / WORD_BYTES;

/// One of a device's sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dimension {
    /// PIM channels.
    Channels,
    /// PUs in a channel. Each serves a run of neighbouring banks.
    Pus,
    /// PNM slices: an accumulator, a reducer and an exponent unit each.
    PnmUnits,
    /// The lanes of a word that an accumulator or an exponent unit works on at once.
    PnmLanes,
    /// RISC-V cores.
    Cores,
    /// The Shared Buffer, in KB.
    SharedBufferKb,
    /// Each channel's Global Buffer, in KB.
    GlobalBufferKb,
    /// Rows in a bank.
    DramRows,
    /// Entries in the instruction buffer.
    Instructions,
    /// Lanes of the CXL link.
    LinkLanes,
}

/// What is known of a [`Dimension`].
struct Row {
    flag: &'static str,
    about: &'static str,
    range: RangeInclusive<usize>,
    is_power_of_two: bool,
    cent: usize,
}

const fn any(flag: &'static str, about: &'static str, range: RangeInclusive<usize>, cent: usize) -> Row {
    Row { flag, about, range, is_power_of_two: false, cent }
}

const fn power_of_two(flag: &'static str, about: &'static str, range: RangeInclusive<usize>, cent: usize) -> Row {
    Row { is_power_of_two: true, ..any(flag, about, range, cent) }
}

impl Dimension {
    /// Every dimension.
    pub const ALL: &[Self] = &[
        Self::Channels,
        Self::Pus,
        Self::PnmUnits,
        Self::PnmLanes,
        Self::Cores,
        Self::SharedBufferKb,
        Self::GlobalBufferKb,
        Self::DramRows,
        Self::Instructions,
        Self::LinkLanes,
    ];

    const fn row(self) -> Row {
        match self {
            Self::Channels => any("channels", "PIM channels in a device", 1..=PORTS, PORTS),
            Self::Pus => power_of_two("pus", "PUs in a channel, which its 16 banks share", 1..=BANKS, BANKS),
            Self::PnmUnits => {
                any("pnm-units", "PNM accumulators, reducers and exponent units, of each", 1..=PORTS, PORTS)
            }
            Self::PnmLanes => {
                power_of_two("pnm-lanes", "Lanes of a PNM accumulator or exponent unit", 1..=LANES, LANES)
            }
            Self::Cores => any("cores", "RISC-V cores in a device", 1..=MAX_CORES, MAX_CORES),
            Self::SharedBufferKb => power_of_two("shared-buffer-kb", "The Shared Buffer", 16..=256, 64),
            Self::GlobalBufferKb => power_of_two("global-buffer-kb", "Each channel's Global Buffer", 2..=8, 2),
            Self::DramRows => any("dram-rows", "Rows in each bank", 1..=1 << 16, 1 << 14),
            Self::Instructions => {
                power_of_two("instructions", "Entries in the instruction buffer", 16..=1 << 17, 1 << 17)
            }
            Self::LinkLanes => power_of_two("link-lanes", "Lanes of a CXL link", 1..=Link::MAX_LANES, Link::MAX_LANES),
        }
    }

    /// Its name on the command line.
    pub fn flag(self) -> &'static str {
        self.row().flag
    }

    /// What it is, in a few words.
    pub fn about(self) -> &'static str {
        self.row().about
    }

    /// The values that can be built, in words.
    pub fn rule(self) -> String {
        let Row { range, is_power_of_two, .. } = self.row();
        format!("{}from {} to {}", if is_power_of_two { "a power of two " } else { "" }, range.start(), range.end())
    }

    /// Those values, smallest first.
    pub fn values(self) -> impl DoubleEndedIterator<Item = usize> {
        self.row().range.filter(move |&value| self.allows(value))
    }

    fn allows(self, value: usize) -> bool {
        let Row { range, is_power_of_two, .. } = self.row();
        range.contains(&value) && (value.is_power_of_two() || !is_power_of_two)
    }
}

/// How many instructions a RISC-V core can issue in a cycle. No program can tell, so it is not a [`Dimension`]: neither an
/// image nor a device's registers record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoreWidth {
    /// One, in a pipeline that is cut for an FPGA.
    One = 1,
    /// Two, as in CENT.
    Two = 2,
}

impl CoreWidth {
    /// Every width.
    pub const ALL: [Self; 2] = [Self::One, Self::Two];

    /// As a number.
    pub const fn instructions(self) -> usize {
        self as usize
    }
}

/// How much of a device there is. Every value of this type can be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceSize {
    values: [usize; Dimension::ALL.len()],
    is_on_axi: bool,
    core_width: CoreWidth,
}

impl DeviceSize {
    /// CENT's device, and the default.
    pub const CENT: Self = Self::filled(false);
    /// The most of everything.
    pub const WIDEST: Self = Self::filled(true);

    /// What fits the ECPIX-5's FPGA beside a DDR3 controller. Its rows fill that board's 512 MiB.
    pub const ECPIX5: Self = Self::CENT
        .on_axi(true)
        .set(Dimension::PnmUnits, 1)
        .set(Dimension::PnmLanes, 2)
        .set(Dimension::Cores, 1)
        .with_core_width(CoreWidth::One)
        .set(Dimension::Instructions, 1024);

    const fn set(mut self, dimension: Dimension, value: usize) -> Self {
        self.values[dimension as usize] = value;
        self
    }

    /// The same with its banks behind an AXI4 port, or else on cell ports. One port feeds no more than one PU, so that
    /// leaves one channel with one PU.
    pub(crate) const fn on_axi(self, is_on_axi: bool) -> Self {
        let size = Self { is_on_axi, ..self };
        if is_on_axi { size.set(Dimension::Channels, 1).set(Dimension::Pus, 1) } else { size }
    }

    const fn filled(widest: bool) -> Self {
        let (mut values, mut index) = ([0; Dimension::ALL.len()], 0);
        while index < values.len() {
            let row = Dimension::ALL[index].row();
            values[Dimension::ALL[index] as usize] = if widest { *row.range.end() } else { row.cent };
            index += 1;
        }
        Self { values, is_on_axi: false, core_width: CoreWidth::Two }
    }

    /// CENT's device with this many channels and PNM slices. `None` unless both are from 1 to 32.
    pub fn new(channels: usize, slices: usize) -> Option<Self> {
        Self::CENT.with(Dimension::Channels, channels).and_then(|size| size.with(Dimension::PnmUnits, slices)).ok()
    }

    /// The same with this many RISC-V cores. `None` unless that is from 1 to 8.
    pub fn with_cores(self, cores: usize) -> Option<Self> {
        self.with(Dimension::Cores, cores).ok()
    }

    /// The same with cores of this width.
    pub const fn with_core_width(self, core_width: CoreWidth) -> Self {
        Self { core_width, ..self }
    }

    /// The same with one size changed, or why that cannot be built.
    pub fn with(self, dimension: Dimension, value: usize) -> Result<Self, String> {
        let (size, flag) = (self.set(dimension, value), dimension.flag());
        if !dimension.allows(value) {
            Err(format!("--{flag} is {value}; it must be {}", dimension.rule()))
        } else if size != size.on_axi(self.is_on_axi) {
            Err(format!("--{flag} is {value}; it must be 1 with --memory axi, as one port feeds one PU"))
        } else {
            Ok(size)
        }
    }

    /// Whether its banks lie behind an AXI4 port. Such a device works alone, and has no CXL port.
    pub const fn is_on_axi(&self) -> bool {
        self.is_on_axi
    }

    /// The most such devices that can be joined.
    pub const fn most_devices(&self) -> usize {
        if self.is_on_axi { 1 } else { MAX_DEVICES }
    }

    /// Refuses several devices that cannot be joined.
    pub fn check_devices(&self, devices: usize) -> Result<(), String> {
        match self.is_on_axi && devices > 1 {
            true => Err(format!("a device with --memory axi has no CXL port, so there cannot be {devices} of them")),
            false => Ok(()),
        }
    }

    /// One size.
    pub const fn get(&self, dimension: Dimension) -> usize {
        self.values[dimension as usize]
    }

    /// PIM channels.
    pub const fn channels(&self) -> usize {
        self.get(Dimension::Channels)
    }

    /// PUs in a channel.
    pub const fn pus(&self) -> usize {
        self.get(Dimension::Pus)
    }

    /// The banks that share a PU.
    pub const fn banks_per_pu(&self) -> usize {
        BANKS / self.pus()
    }

    /// The beats that one DRAM command takes: one for each bank that it gives the same PU.
    pub const fn beats(&self, command: Command) -> usize {
        match command {
            Command::Mac16 | Command::Af16 | Command::Wrmac16 | Command::Rdmac16 => self.banks_per_pu(),
            // One bank in four multiplies.
            Command::EwMul16 => self.banks_per_pu().div_ceil(4),
            _ => 1,
        }
    }

    /// PNM slices: an accumulator, a reducer and an exponent unit each.
    pub const fn slices(&self) -> usize {
        self.get(Dimension::PnmUnits)
    }

    /// The lanes of a PNM accumulator or exponent unit.
    pub const fn pnm_lanes(&self) -> usize {
        self.get(Dimension::PnmLanes)
    }

    /// The cycles that a PNM slice takes for a word.
    pub const fn pnm_beats(&self) -> usize {
        LANES / self.pnm_lanes()
    }

    /// RISC-V cores.
    pub const fn cores(&self) -> usize {
        self.get(Dimension::Cores)
    }

    /// Their width.
    pub const fn core_width(&self) -> CoreWidth {
        self.core_width
    }

    /// Ports of the Shared Buffer, and its banks. Port `k` serves channel `k`, slice `k` and core `k`.
    pub fn ports(&self) -> usize {
        self.channels().max(self.slices()).max(self.cores()).next_power_of_two()
    }

    /// Words in the Shared Buffer.
    pub const fn buffer_words(&self) -> usize {
        self.get(Dimension::SharedBufferKb) * WORDS_IN_A_KB
    }

    /// Words in a Global Buffer.
    pub const fn global_buffer_words(&self) -> usize {
        self.get(Dimension::GlobalBufferKb) * WORDS_IN_A_KB
    }

    /// Rows in a bank.
    pub const fn rows(&self) -> usize {
        self.get(Dimension::DramRows)
    }

    /// Entries in the instruction buffer.
    pub const fn instructions(&self) -> usize {
        self.get(Dimension::Instructions)
    }

    /// Lanes of the CXL link.
    pub const fn link_lanes(&self) -> usize {
        self.get(Dimension::LinkLanes)
    }
}

impl Default for DeviceSize {
    fn default() -> Self {
        Self::CENT
    }
}
