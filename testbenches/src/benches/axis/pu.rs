//! The bench of the PU behind AXI4-Stream ports.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::axis::PuCommand;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::{COLUMNS, Column, Format, Pu, PuKind, REGISTERS};
use nearbank_engine::{Word, to_port_words};
use nearbank_netlist::Pack;
use rand::Rng;
use rust_hdl_core::prelude::ToBits;

use super::{Beat, drive_beats, raise_reset, take_beat};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::golden::number::multiply;
use crate::golden::register::Register;
use crate::rig::{Blend, Driver, FIRST_RESET, Random, Receiver, Rig, Sender, TRAFFIC_CYCLES, Throttle, pick, span};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "pu-axis",
    view: view!("pu-axis"),
    about: "the PU behind AXI4-Stream ports: every operation, bit for bit, with gaps and stalls",
    body: run,
};

/// From a `Read` being taken to its reading being offered.
const READ_LATENCY: u64 = Pu::READ_LATENCY as u64 + 4;
const STREAM: usize = 300;

const RESULT_STREAMS: [&str; 2] = ["m_axis_reading", "m_axis_product"];
const READINGS: usize = 0;
const PRODUCTS: usize = 1;

struct Results {
    receiver: Receiver<Beat>,
    expected: VecDeque<Beat>,
}

/// Plays the three streams' other ends, beside the golden model.
struct Host {
    work: Sender<Beat>,
    /// The readings and the products.
    results: [Results; 2],
    /// `None` while undefined.
    registers: [Option<Register>; REGISTERS],
    table: [Word; COLUMNS],
}

impl Host {
    /// Resets the block, and queues a new table.
    fn reset(rig: &mut Rig, throttle: Throttle) -> Result<Self> {
        raise_reset(rig, &RESULT_STREAMS)?;
        rig.tick()?;
        let results = |name| Results { receiver: Receiver::new(name, throttle), expected: VecDeque::new() };
        let mut host = Self {
            work: Sender::new(throttle),
            results: RESULT_STREAMS.map(results),
            registers: Default::default(),
            table: [Word::default(); COLUMNS],
        };
        for column in 0..COLUMNS {
            let table = Column { valid: true, column: column.to_bits() };
            host.submit(&mut rig.random, PuCommand { table, ..PuCommand::default() });
        }
        Ok(host)
    }

    /// Queues a command with random operands. One that needs an undefined register becomes a fresh `Mac`.
    fn submit(&mut self, random: &mut Random, mut command: PuCommand) {
        let (first, second, last) = (Blend::SEASONED.word(random), Blend::SEASONED.word(random), random.random());
        if command.table.valid {
            self.table[command.table.column.index()] = first;
        }
        let register = &mut self.registers[command.register.index()];
        if register.is_none() && !matches!(command.kind, PuKind::Idle | PuKind::Multiply) {
            (command.kind, command.fresh) = (PuKind::Mac, true);
        }
        if command.fresh && matches!(command.kind, PuKind::Mac | PuKind::Load) {
            *register = Some(Register::default());
        }
        let mut expect =
            |stream: usize, data| self.results[stream].expected.push_back(Beat { data, last, side: 0, keep: None });
        match (command.kind, register) {
            (PuKind::Mac, Some(register)) => register.mac(&first, &second),
            (PuKind::Load, Some(register)) => register.load(first[0]),
            (PuKind::Activate, Some(register)) => drop(register.activate(|column| self.table[column])),
            (PuKind::Read, Some(register)) => expect(READINGS, vec![register.read(command.format).into()]),
            (PuKind::Multiply, _) => expect(PRODUCTS, to_port_words(&multiply(&first, &second)).into()),
            _ => {}
        }
        let data = [first, second].iter().flat_map(to_port_words).collect();
        self.work.waiting.push_back(Beat { data, last, side: command.to_words()[0], keep: None });
    }

    /// Runs `count` commands of one kind on register 0, and returns the cycles in which they were taken.
    fn stream(&mut self, rig: &mut Rig, kind: PuKind, count: usize) -> Result<Vec<u64>> {
        self.drain(rig)?;
        self.work.taken.clear();
        (0..count).for_each(|_| self.submit(&mut rig.random, PuCommand { kind, ..PuCommand::default() }));
        self.drain(rig)?;
        Ok(self.work.taken.clone())
    }
}

impl Driver for Host {
    fn step(&mut self, rig: &mut Rig) -> Result<()> {
        drive_beats(rig, &mut self.work, "s_axis_tuser");
        for Results { receiver, expected } in &mut self.results {
            if let Some(beat) = take_beat(rig, receiver, false)? {
                rig.expect_bits(&receiver.name, expected.pop_front(), Some(beat))?;
            }
        }
        rig.tick()
    }

    fn outstanding(&self) -> usize {
        self.work.waiting.len() + self.results.iter().map(|results| results.expected.len()).sum::<usize>()
    }
}

fn random_command(random: &mut Random) -> PuCommand {
    use PuKind::*;
    let kind = pick(random, &[Idle, Mac, Mac, Mac, Load, Multiply, Multiply, Read, Read, Read]);
    let anywhere = random.random_range(0..REGISTERS);
    PuCommand {
        kind: if random.random_ratio(1, 50) { Activate } else { kind },
        register: pick(random, &[0, 0, 1, anywhere]).to_bits(),
        fresh: random.random_ratio(1, 8),
        format: pick(random, Format::ALL),
        table: Column { valid: random.random_ratio(1, 10), column: random.random_range(0..COLUMNS).to_bits() },
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    for end in [FIRST_RESET, TRAFFIC_CYCLES] {
        let mut host = Host::reset(rig, Throttle::RANDOM)?;
        while rig.cycle() < end {
            if host.work.waiting.is_empty() {
                let command = random_command(&mut rig.random);
                host.submit(&mut rig.random, command);
            }
            host.step(rig)?;
        }
    }
    Ok(())
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::AxisPu, options)?;
    traffic(rig)?;

    let mut host = Host::reset(rig, Throttle::default())?;
    let macs = host.stream(rig, PuKind::Mac, STREAM)?;
    let (reads, products) = (host.stream(rig, PuKind::Read, STREAM)?, host.stream(rig, PuKind::Multiply, STREAM)?);
    rig.expect("cycles of a stream", [STREAM as u64; 3], [&macs, &reads, &products].map(|cycles| span(cycles)))?;
    rig.expect("a read's latency", READ_LATENCY, host.results[READINGS].receiver.taken[0] - reads[0])?;
    let activations = host.stream(rig, PuKind::Activate, 2)?;
    rig.expect("cycles of an activation", Pu::ACTIVATE_LATENCY as u64, activations[1] - activations[0])?;

    // A receiver that stops at full rate must stop the work in time.
    for (stream, kind) in [(READINGS, PuKind::Read), (PRODUCTS, PuKind::Multiply)] {
        host.results[stream].receiver.throttle = Throttle::shut_for(STREAM as u32);
        host.stream(rig, kind, STREAM)?;
    }

    // A reset while both streams offer a beat.
    for (stream, kind) in [(READINGS, PuKind::Read), (PRODUCTS, PuKind::Multiply)] {
        host.results[stream].receiver.throttle = Throttle::shut_for(STREAM as u32);
        host.submit(&mut rig.random, PuCommand { kind, ..PuCommand::default() });
    }
    host.run_for(rig, 2 * READ_LATENCY)?;
    RESULT_STREAMS.iter().try_for_each(|stream| rig.expect_flag(&format!("{stream}_tvalid"), true))?;
    Host::reset(rig, Throttle::default())?.drain(rig)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("read {}", rig.duration(READ_LATENCY)),
        throughput: format!("{:.2} GMAC/s", rig.giga_rate(STREAM * LANES, span(&macs))),
    })
}
