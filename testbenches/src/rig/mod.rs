//! What all benches share: a simulation with its DRAM, its watchers and a random source.
//!
//! In each cycle a bench sets the inputs, checks the outputs and calls [`Rig::tick`].

mod checks;
mod dram_watch;
mod driver;
mod options;
mod pins;
mod streams;
mod values;

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::pim::{Setting, Timing};
use nearbank_engine::{AxiBehaviour, Cells, KERNELS, MemoryPort, Observer, Word, from_port_words, to_port_words};
use nearbank_netlist::{Design, Model, Options, Pack, Port, Simulator};
use nearbank_spec::{DeviceSize, Hardware};
use rand::SeedableRng;

pub use checks::Failure;
pub use checks::Schedule;
pub(crate) use checks::{expect, expect_bits, expect_near, span};
pub use dram_watch::DramWatch;
pub(crate) use driver::Driver;
pub use options::BenchOptions;
pub(crate) use options::device_size;
pub(crate) use pins::{Interpreted, Pins};
pub use streams::Throttle;
pub(crate) use streams::{Receiver, Sender, give, take};
pub use values::{Blend, Random, every_number};
pub(crate) use values::{noise, pick};

use crate::golden::dram_checker::DataSheet;
use crate::wave::Tap;
use nearbank_flow::Recording;

/// That of CENT's device, which the benches' lone blocks are part of.
pub(crate) const BUFFER_WORDS: usize = DeviceSize::CENT.buffer_words();
/// The length of a block's random traffic.
pub(crate) const TRAFFIC_CYCLES: u64 = 20_000;
/// When the traffic is first reset: early enough for a slow simulator's replay and for the waveform.
pub(crate) const FIRST_RESET: u64 = 900;

/// A block's simulation, with its ports by their names in [`Design::ports`]. A check that fails is a [`Failure`], and
/// a name that is no port's is a panic.
pub struct Rig {
    /// Seeded by the options.
    pub random: Random,
    /// What each reset loads into the timing registers.
    pub(crate) settings: Vec<Setting>,
    /// That of the device which the block is, or is part of.
    pub(crate) size: DeviceSize,
    timing: Timing,
    simulator: Simulator,
    resetting: bool,
    settings_to_load: VecDeque<Setting>,
    memories: Vec<MemoryPort>,
    dram_watch: Option<DramWatch>,
    wave: Tap,
    recording: Option<Recording>,
}

impl Rig {
    /// A block just out of its power-on reset.
    pub fn new(circuit: Circuit, options: &BenchOptions) -> Result<Self> {
        Self::build(Some(circuit), &circuit.design()?, options)
    }

    /// The same, but its timing registers are never loaded. Its gaps are then those of the fastest clock, while the
    /// checker keeps to that of `options`.
    #[cfg(test)]
    pub(crate) fn unconfigured(circuit: Circuit, options: &BenchOptions) -> Result<Self> {
        let mut rig = Self::new(circuit, options)?;
        rig.set("setting", Setting::default());
        rig.settings.clear();
        rig.settings_to_load.clear();
        rig.timing = Timing::gddr6(*Timing::MHZ.end()).expect("the range holds its end");
        Ok(rig)
    }

    /// Takes effect at the next reset, in the timing registers and in the checker.
    #[cfg(test)]
    pub(crate) fn set_timing(&mut self, timing: Timing) -> Result<()> {
        (self.timing, self.settings) = (timing, timing.settings());
        let times = &mut self.dram_watch.as_mut().expect("the block has a channel").times;
        *times = timing.memory().into();
        let mut all = nearbank_circuits::pim::DramTime::ALL.iter();
        all.try_for_each(|&time| times.set(time.name(), timing.nanoseconds(time)))
    }

    /// The plain accesses that a channel may reorder among.
    pub(crate) fn window(&self) -> usize {
        const WINDOW_REGISTER: usize = 26;
        self.settings
            .iter()
            .find(|setting| setting.index.index() == WINDOW_REGISTER)
            .map_or(0, |set| 16 * set.cycles.index())
    }

    /// The cycles from one beat of a burst to the next.
    pub(crate) fn column_gap(&self, command: nearbank_spec::Command) -> u64 {
        match self.cycles_in(self.dram_times().ccd).max(1) {
            gap @ 2.. if command == nearbank_spec::Command::Af16 => gap.next_multiple_of(2),
            gap => gap,
        }
    }

    /// Any design, after one cycle of its `reset` if it has one. It gets no DRAM cells.
    pub fn of_design(design: &Design, options: &BenchOptions) -> Result<Self> {
        Self::build(None, design, options)
    }

    fn build(circuit: Option<Circuit>, design: &Design, options: &BenchOptions) -> Result<Self> {
        let timing = options.timing()?;
        let mut simulator_options = Options::default();
        options.tap.probe(&mut simulator_options);
        let simulator = Simulator::new(design, &[&KERNELS[..], options.kernels].concat(), &simulator_options)?;
        let size = circuit.map_or(DeviceSize::CENT, Circuit::device_size);
        let dram_watch = DramWatch::new(&simulator, options.mhz).filter(|_| !size.is_on_axi());
        let mut rig = Self {
            random: Random::seed_from_u64(options.seed),
            settings: if dram_watch.is_some() { timing.settings() } else { vec![] },
            size,
            timing,
            resetting: false,
            settings_to_load: VecDeque::new(),
            memories: memory_ports(circuit, &simulator)?,
            dram_watch,
            wave: options.tap.attach(&simulator)?,
            recording: options.records.then(|| Recording::new(design, &simulator)).transpose()?,
            simulator,
        };
        if rig.simulator.port("reset").is_ok() {
            rig.raise_reset();
            rig.tick()?;
        }
        Ok(rig)
    }

    /// Its ports in every cycle so far.
    ///
    /// # Panics
    /// Unless its options are [`BenchOptions::recorded`].
    pub fn into_recording(mut self) -> Recording {
        self.recording.take().expect("its options ask for a recording")
    }

    /// Clock edges so far.
    pub fn cycle(&self) -> u64 {
        self.simulator.cycle()
    }

    /// For a driver that binds its ports once.
    pub fn simulator(&mut self) -> &mut Simulator {
        &mut self.simulator
    }

    pub(crate) fn simulator_and_random(&mut self) -> (&mut Simulator, &mut Random) {
        (&mut self.simulator, &mut self.random)
    }

    /// How many channels have cell arrays.
    pub(crate) fn channels(&self) -> usize {
        self.memories.len()
    }

    pub(crate) fn cells(&mut self, channel: usize) -> &mut Cells {
        self.memories[channel].cells_mut()
    }

    /// # Panics
    /// Unless the block's banks are on AXI4.
    pub(crate) fn axi_memory(&mut self) -> &mut AxiBehaviour {
        self.memories[0].axi_behaviour().expect("the block is on AXI4")
    }

    fn port(&self, name: &str) -> Port {
        self.simulator.port(name).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Drives an input.
    pub fn set<T: Pack>(&mut self, name: &str, value: T) {
        self.set_pieces(name, &value.to_words());
    }

    /// Drives an input with sixteen BF16 numbers.
    pub fn set_word(&mut self, name: &str, word: &Word) {
        self.set_pieces(name, &to_port_words(word));
    }

    /// Drives a port with its 32-bit pieces, least significant first.
    pub fn set_pieces(&mut self, name: &str, pieces: &[u32]) {
        let port = self.port(name);
        self.simulator.io().set_words(&port, pieces);
    }

    /// A port's value.
    pub fn get<T: Pack>(&mut self, name: &str) -> T {
        T::from_words(&self.pieces(name))
    }

    /// The word in a port's low 256 bits.
    pub fn word(&mut self, name: &str) -> Word {
        from_port_words(self.pieces(name))
    }

    /// The value of a port of up to 64 bits.
    pub fn number(&mut self, name: &str) -> u64 {
        self.pieces(name).iter().rev().fold(0, |number, &piece| number << 32 | u64::from(piece))
    }

    /// A port's 32-bit pieces, least significant first.
    pub fn pieces(&mut self, name: &str) -> Vec<u32> {
        let port = self.port(name);
        self.simulator.io().words(&port).collect()
    }

    /// Makes the coming edge a reset of the block and its DRAM. The timing registers load after it.
    pub fn raise_reset(&mut self) {
        self.resetting = true;
        self.set("reset", true);
    }

    /// Whether the coming edge is a reset.
    pub fn is_resetting(&self) -> bool {
        self.resetting
    }

    /// Whether the timing registers have been loaded since the last reset.
    pub(crate) fn is_configured(&self) -> bool {
        self.settings_to_load.is_empty()
    }

    /// Takes effect at the next reset. Without refresh, every command's cycle can be foretold.
    pub(crate) fn set_refresh(&mut self, refresh: bool) {
        self.settings = if refresh { self.timing } else { self.timing.without_refresh() }.settings();
        self.dram_watch.iter_mut().for_each(|watch| watch.needs_refresh = refresh);
    }

    /// Lets the DRAM answer and the watchers look, then applies one clock edge.
    pub fn tick(&mut self) -> Result<()> {
        self.memories.iter_mut().for_each(|memory| memory.step(&mut self.simulator.io()));
        self.recording.iter_mut().for_each(|recording| recording.sample(&mut self.simulator));
        self.wave.observe(&mut self.simulator)?;
        self.dram_watch.iter_mut().try_for_each(|watch| watch.observe(&mut self.simulator))?;
        if let Some(fault) = self.memories.iter().find_map(MemoryPort::fault) {
            return Err(self.failure("access", "an open row", fault));
        }
        self.simulator.tick();

        if std::mem::take(&mut self.resetting) {
            self.leave_reset();
        }
        if let Some(setting) = self.settings_to_load.pop_front() {
            self.set("setting", setting);
        }
        Ok(())
    }

    fn leave_reset(&mut self) {
        self.set("reset", false);
        if !self.settings.is_empty() {
            self.settings_to_load = self.settings.iter().copied().chain([Setting::default()]).collect();
        }
        self.memories.iter_mut().for_each(MemoryPort::reset);
    }

    /// The times that the checker holds the block to.
    pub(crate) fn dram_times(&self) -> DataSheet {
        self.dram_watch.as_ref().map(|watch| watch.times).unwrap_or_default()
    }

    /// The fewest cycles that last this long.
    pub fn cycles_in(&self, nanoseconds: f64) -> u64 {
        (nanoseconds * self.timing.mhz() / 1000.0).ceil() as u64
    }

    /// As in "9 cycles (36 ns)".
    pub fn duration(&self, cycles: u64) -> String {
        format!("{cycles} cycles ({:.0} ns)", cycles as f64 * 1000.0 / self.timing.mhz())
    }

    /// Thousand millions a second, for `count` things in `cycles`.
    pub fn giga_rate(&self, count: usize, cycles: u64) -> f64 {
        count as f64 / cycles as f64 * self.timing.mhz() / 1000.0
    }
}

impl Drop for Rig {
    /// A failed check comes before its cycle's edge, so that cycle has yet to be dumped.
    fn drop(&mut self) {
        self.wave.observe(&mut self.simulator).ok();
    }
}

fn memory_ports(circuit: Option<Circuit>, simulator: &Simulator) -> Result<Vec<MemoryPort>> {
    let on_axi = |name| MemoryPort::on_axi(simulator, name, AxiBehaviour::at(Hardware::ECPIX5.mhz()));
    match circuit {
        Some(Circuit::Device(size)) if size.is_on_axi() => Ok(vec![on_axi("memory_0")?]),
        Some(Circuit::Core(_) | Circuit::PcieCore(_)) => Ok(vec![on_axi("m_axi")?]),
        Some(Circuit::Channel | Circuit::ResizedChannel(_)) => Ok(vec![MemoryPort::of_channel(simulator)?]),
        Some(Circuit::Device(size)) => {
            (0..size.channels()).map(|channel| MemoryPort::of_device(simulator, channel)).collect()
        }
        _ => Ok(vec![]),
    }
}
