//! The bench of devices that send to each other, on either fabric.

use std::ops::Range;

use anyhow::{Error, Result};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::Instruction;
use nearbank_circuits::pnm::BUFFER_WORDS;
use nearbank_engine::{Fabric, MachineOptions, Observer, ScriptedHost, System, Word};
use nearbank_netlist::{Port, Simulator};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::noise::bit_errors;
use crate::benches::rig::{Failure, Random, noise, pick};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::wave::View;

pub(in crate::benches) const BENCH: Bench = Bench {
    name: "cxl-system",
    view: View::CLUSTER,
    about: "random SEND_CXL, BCAST_CXL and RECV_CXL among four devices on each fabric, with bit errors",
    body: run,
};

/// The words of a vector of 576 values.
const VECTOR_WORDS: usize = 36;

/// A program and a host for each device, and what the host must get back.
pub(super) struct Script {
    pub programs: Vec<Vec<Instruction>>,
    hosts: Vec<ScriptedHost>,
    expected: Vec<Vec<Word>>,
    buffers: Vec<Vec<Word>>,
}

impl Script {
    pub fn new(devices: usize) -> Self {
        Self {
            programs: vec![vec![]; devices],
            hosts: vec![ScriptedHost::default(); devices],
            expected: vec![vec![]; devices],
            buffers: vec![vec![Word::default(); BUFFER_WORDS]; devices],
        }
    }

    /// Has the host write random words.
    pub fn fill(&mut self, random: &mut Random, device: usize, words: Range<usize>) {
        self.programs[device].push(Instruction::wr_host(words.len(), words.start));
        self.buffers[device][words.clone()].fill_with(|| noise(random));
        self.hosts[device].outgoing.extend(&self.buffers[device][words]);
    }

    /// Has the host check words.
    pub fn read(&mut self, device: usize, words: Range<usize>) {
        self.programs[device].push(Instruction::rd_host(words.len(), words.start));
        self.expected[device].extend(&self.buffers[device][words]);
    }

    /// Returns the words sent.
    pub fn send(&mut self, from: usize, to: usize, target: usize, source: Range<usize>) -> Vec<Word> {
        self.programs[from].push(Instruction::send_cxl(to, source.len(), target, source.start));
        self.buffers[from][source].to_vec()
    }

    /// Likewise.
    pub fn broadcast(&mut self, from: usize, devices: usize, target: usize, source: Range<usize>) -> Vec<Word> {
        self.programs[from].push(Instruction::bcast_cxl(devices, source.len(), target, source.start));
        self.buffers[from][source].to_vec()
    }

    /// Receives what should be `words`, and has the host check them.
    pub fn receive(&mut self, device: usize, target: usize, words: &[Word]) {
        self.receive_unread(device, target, words);
        self.read(device, target..target + words.len());
    }

    fn receive_unread(&mut self, device: usize, target: usize, words: &[Word]) {
        self.programs[device].push(Instruction::recv_cxl(words.len(), target));
        self.buffers[device][target..][..words.len()].copy_from_slice(words);
    }

    /// Runs the programs so far, checks every word that came out, and returns the instructions' start cycles.
    pub fn run(&mut self, system: &mut System, observer: Option<&mut dyn Observer>) -> Result<Vec<Vec<u64>>> {
        let starts = system.run(&self.programs, &mut self.hosts, observer)?;
        for (device, (host, expected)) in self.hosts.iter_mut().zip(&mut self.expected).enumerate() {
            let (expected, actual) = (std::mem::take(expected), std::mem::take(&mut host.received));
            if let Some(index) = (0..expected.len()).find(|&index| expected.get(index) != actual.get(index)) {
                let [expected, actual] = [expected, actual].map(|words| format!("{:04x?}", words.get(index)));
                return Err(Failure::error(
                    system.cycle(),
                    &format!("word {index} of device {device}"),
                    expected,
                    actual,
                ));
            }
        }
        self.programs.iter_mut().for_each(Vec::clear);
        Ok(starts)
    }

    /// Sends, broadcasts and gathers in one order that every device keeps, so nothing deadlocks, though a
    /// sender may run far ahead. Each sender has a region of its own on every device, so no two race.
    pub fn add_random(&mut self, random: &mut Random, exchanges: usize) {
        let devices = self.programs.len();
        let region = (BUFFER_WORDS / devices).min(80);
        (0..devices).for_each(|device| self.fill(random, device, 0..devices * region));
        for _ in 0..exchanges {
            let [from, to] = [(); 2].map(|()| random.random_range(0..devices));
            let many = random.random_range(1..=region);
            let count = pick(random, &[1, 2, 3, 32, 33, many, many]).min(region);
            let target = from * region + random.random_range(0..=region - count);
            let start = random.random_range(0..=devices * region - count);
            let source = start..start + count;
            match random.random_range(0..5) {
                0 => self.fill(random, from, source),
                1 if from + 1 < devices => {
                    let reach = random.random_range(1..devices - from);
                    let words = self.broadcast(from, reach, target, source);
                    (from + 1..=from + reach).for_each(|to| self.receive_in_pieces(random, to, target, &words));
                }
                2 => {
                    let senders = from..devices.min(from + 3);
                    let words: Vec<_> =
                        senders.flat_map(|from| self.send(from, to, from * region, 0..region)).collect();
                    self.receive(to, from * region, &words);
                }
                _ => {
                    let words = self.send(from, to, target, source);
                    self.receive_in_pieces(random, to, target, &words);
                }
            }
        }
        (0..devices).for_each(|device| self.read(device, 0..devices * region));
    }

    /// It first reads the words that are about to be replaced, which an early message must have left alone.
    fn receive_in_pieces(&mut self, random: &mut Random, device: usize, target: usize, words: &[Word]) {
        self.read(device, target..target + words.len());
        let size = random.random_range(words.len().div_ceil(3)..=words.len());
        let mut pieces: Vec<_> = (target..).step_by(size).zip(words.chunks(size)).collect();
        pieces.shuffle(random);
        pieces.into_iter().for_each(|(target, piece)| self.receive_unread(device, target, piece));
    }
}

/// Flips bits on every device's cables.
pub(super) struct Interference {
    random: Random,
    cables: Vec<Port>,
}

impl Interference {
    pub fn new(system: &System, seed: u64) -> Result<Self> {
        let cables = (0..2 * system.devices()).map(|cable| system.simulator().port(&format!("noise_{cable}")));
        Ok(Self { random: Random::seed_from_u64(seed), cables: cables.collect::<Result<_, _>>()? })
    }
}

impl Observer for Interference {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.cables.iter().for_each(|cable| simulator.io().set_words(cable, &bit_errors(&mut self.random, 0.002)));
        Ok(())
    }
}

pub(super) fn small_devices(options: &BenchOptions) -> Result<MachineOptions> {
    let size = DeviceSize::new(1, 1).and_then(|size| size.with_cores(1)).expect("the size is valid");
    Ok(MachineOptions::new(size, options.timing()?))
}

/// The cycles from the start of a one-word `SEND_CXL` to the start of the instruction after its `RECV_CXL`,
/// and those of a round in which device 0 broadcasts a vector and gathers a share from each of the others.
fn time_exchanges(system: &mut System, script: &mut Script, observer: &mut dyn Observer) -> Result<[u64; 2]> {
    let words = script.send(0, 1, 0, 0..1);
    script.receive(1, 0, &words);
    let starts = script.run(system, Some(observer))?;
    let one_word = starts[1][1] - starts[0][0];

    let workers = system.devices() - 1;
    let (vector, share) = (script.broadcast(0, workers, 0, 0..VECTOR_WORDS), VECTOR_WORDS / system.devices());
    let mut gathered = vec![];
    for worker in 1..=workers {
        script.receive_unread(worker, 0, &vector);
        gathered.extend(script.send(worker, 0, worker * share, worker..worker + share));
    }
    script.receive(0, share, &gathered);
    let starts = script.run(system, Some(observer))?;
    Ok([one_word, starts[0][2] - starts[0][0]])
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let random = &mut Random::seed_from_u64(options.seed);
    let (mut cycles, mut times) = (0, vec![]);
    for fabric in ["switch", "torus:2x2x1"] {
        let mut machine_options = small_devices(options)?;
        options.tap.probe(&mut machine_options.simulator);
        let mut system = System::new(&machine_options, 4, fabric.parse::<Fabric>().map_err(Error::msg)?)?;
        let (mut script, mut wave) = (Script::new(4), options.tap.attach(system.simulator())?);
        script.fill(random, 0, 0..VECTOR_WORDS);
        script.run(&mut system, Some(&mut wave))?;
        times.push(time_exchanges(&mut system, &mut script, &mut wave)?);

        script.add_random(random, 150);
        let mut watchers = (wave, Interference::new(&system, options.seed)?);
        script.run(&mut system, Some(&mut watchers))?;
        cycles += system.cycle();
    }
    Ok(Figures {
        cycles,
        latency: format!("SEND_CXL to the end of RECV_CXL {} cycles, on a torus {}", times[0][0], times[1][0]),
        throughput: format!(
            "broadcast and gather of {VECTOR_WORDS} words in {} cycles, on a torus {}",
            times[0][1], times[1][1]
        ),
    })
}
