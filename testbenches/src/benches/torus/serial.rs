//! The bench of the serial link: one end, which hears itself through a noisy cable.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::torus::{FRAME_FLITS, FRAME_WORDS, LinkControl, SerialLink, SerialStatus, scrambling};
use rand::Rng;

use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Driver, FIRST_RESET, Rig, pick, span};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "serial-link",
    view: view!("serial-link"),
    about: "flits and credits through bit errors, misaligned words and a pulled cable, with nothing lost or repeated",
    body: run,
};

const CABLE_WORDS: usize = 8;
const RESET_CYCLES: usize = 32;
/// What the deepest routers have credits for.
const MOST_IN_FLIGHT: usize = 512;
const LEAST_LATENCY: u64 = SerialLink::LATENCY as u64;
const CRC: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_GO_ISO);

/// A flit's data, and whether it is a head and adaptive.
type Flit = (u64, bool, bool);

/// A router that sends to itself, and the cable and transceivers on the way.
#[derive(Default)]
struct Loop {
    waiting: VecDeque<Flit>,
    in_flight: VecDeque<Flit>,
    /// Escape and adaptive credits that have been sent and not delivered.
    credits: [usize; 2],
    credit_chance: f64,
    survey: u32,
    /// The cycle of each flit's delivery.
    delivered: Vec<u64>,
    cable: VecDeque<u64>,
    /// By how many bits the transceiver's words are out of place.
    offset: u32,
    error_rate: f64,
    is_pulled: bool,
    status: SerialStatus,
    retries: usize,
}

impl Loop {
    fn start(rig: &mut Rig, offset: u32) -> Result<Self> {
        rig.set("from_router_control", LinkControl::default());
        rig.set_pieces("rx_data", &[0, 0]);
        for _ in 0..RESET_CYCLES {
            rig.raise_reset();
            rig.tick()?;
        }
        Ok(Self { offset, cable: vec![0; CABLE_WORDS].into(), ..Self::default() })
    }

    fn add_packet(&mut self, rig: &mut Rig, flits: usize) {
        let is_adaptive = rig.random.random();
        self.waiting.extend((0..flits).map(|index| (rig.random.random(), index == 0, is_adaptive)));
    }

    fn load(&mut self, rig: &mut Rig, cycles: u64) -> Result<()> {
        let mut chance = 0.0;
        for cycle in 0..cycles {
            if cycle % 200 == 0 {
                chance = pick(&mut rig.random, &[0.01, 0.1, 1.0]);
                self.credit_chance = pick(&mut rig.random, &[0.0, 0.05, 1.0]);
                self.survey = rig.random.random_range(0..4);
            }
            let flits = pick(&mut rig.random, &[1, 1, 2, 3, 7, 8, 8, 16, 128]);
            if self.waiting.is_empty()
                && self.in_flight.len() + flits <= MOST_IN_FLIGHT
                && rig.random.random_bool(chance)
            {
                self.add_packet(rig, flits);
            }
            self.step(rig)?;
        }
        self.credit_chance = 0.0;
        Ok(())
    }

    fn run_until(&mut self, rig: &mut Rig, is_up: bool) -> Result<()> {
        let deadline = rig.cycle() + 10_000;
        while self.status.is_up != is_up && rig.cycle() < deadline {
            self.step(rig)?;
        }
        rig.expect("status.is_up", is_up, self.status.is_up)
    }

    fn carry(&mut self, rig: &mut Rig) {
        let mut word = rig.number("tx_data");
        if self.error_rate > 0.0 {
            (0..64).for_each(|bit| word ^= u64::from(rig.random.random_bool(self.error_rate)) << bit);
        }
        self.cable.push_back(if self.is_pulled { rig.random.random() } else { word });
        self.offset = (self.offset + u32::from(rig.get::<bool>("rx_slip"))) % 64;
        let arriving = (u128::from(self.cable[1]) << 64 | u128::from(self.cable[0])) >> self.offset;
        self.cable.pop_front();
        rig.set_pieces("rx_data", &[arriving as u32, (arriving >> 32) as u32]);
    }
}

impl Driver for Loop {
    fn step(&mut self, rig: &mut Rig) -> Result<()> {
        let control: LinkControl = rig.get("to_router_control");
        if control.valid {
            let flit = (rig.number("to_router_data"), control.head, control.adaptive);
            rig.expect_bits("to_router", self.in_flight.pop_front(), Some(flit))?;
            self.delivered.push(rig.cycle());
        } else {
            let is_within_packet = self.in_flight.front().is_some_and(|&(_, is_head, _)| !is_head);
            rig.expect("a gap within a packet", false, is_within_packet)?;
        }
        let mut sent = [false; 2];
        for (kind, arrives) in [control.escape_credit, control.adaptive_credit].into_iter().enumerate() {
            rig.expect("a credit that was never sent", false, arrives && self.credits[kind] == 0)?;
            sent[kind] = self.credits[kind] < MOST_IN_FLIGHT / 2 && rig.random.random_bool(self.credit_chance);
            self.credits[kind] = self.credits[kind] + usize::from(sent[kind]) - usize::from(arrives);
        }

        let flit = self.waiting.pop_front();
        self.in_flight.extend(flit);
        let (data, head, adaptive) = flit.unwrap_or((rig.random.random(), false, false));
        let ([escape_credit, adaptive_credit], survey) = (sent, u64::from(self.survey).into());
        let valid = flit.is_some();
        rig.set("from_router_control", LinkControl { valid, head, adaptive, escape_credit, adaptive_credit, survey });
        rig.set_pieces("from_router_data", &[data as u32, (data >> 32) as u32]);
        self.status = rig.get("status");
        self.retries += usize::from(self.status.retries);
        self.carry(rig);
        rig.tick()
    }

    fn outstanding(&self) -> usize {
        self.waiting.len() + self.in_flight.len() + self.credits.iter().sum::<usize>()
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    for (offset, cycles) in [(63, FIRST_RESET), (61, 3000)] {
        let mut link = Loop::start(rig, offset)?;
        (0..12).for_each(|_| link.add_packet(rig, 4));
        link.run_until(rig, true)?;
        link.error_rate = 1e-4;
        link.load(rig, cycles)?;
    }
    Ok(())
}

/// Whichever word the frames begin at, each must end with the CRC of the rest.
fn check_crc(rig: &mut Rig, link: &mut Loop) -> Result<()> {
    link.add_packet(rig, 40);
    let mut words = vec![];
    for _ in 0..8 * FRAME_WORDS {
        words.push(rig.number("tx_data"));
        link.step(rig)?;
    }
    let is_sealed = |frame: &[u64]| {
        let bytes: Vec<_> =
            frame.iter().zip(scrambling()).flat_map(|(word, mask)| (word ^ mask).to_le_bytes()).collect();
        let (checked, check) = bytes.split_at(bytes.len() - 8);
        CRC.checksum(checked).to_le_bytes() == check
    };
    let has_frames = (0..FRAME_WORDS).any(|first| words[first..].chunks_exact(FRAME_WORDS).all(is_sealed));
    rig.expect("tx_data has CRC-64/GO-ISO", true, has_frames)?;
    link.drain(rig)
}

/// The flits that arrive in a cycle, when the router always has one.
fn rate(rig: &mut Rig, link: &mut Loop, frames: usize) -> Result<f64> {
    link.delivered.clear();
    while link.delivered.len() <= frames * FRAME_FLITS {
        if link.waiting.is_empty() && link.in_flight.len() + FRAME_FLITS <= MOST_IN_FLIGHT {
            link.add_packet(rig, FRAME_FLITS);
        }
        link.step(rig)?;
        rig.expect("status.is_up", true, link.status.is_up && link.retries < 100 * frames)?;
    }
    let cycles = span(&link.delivered) - 1;
    link.drain(rig).map(|()| (frames * FRAME_FLITS) as f64 / cycles as f64)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::SerialLink, options)?;
    let offset = rig.random.random_range(0..64);
    let link = &mut Loop::start(rig, offset)?;
    link.load(rig, 500)?;
    link.run_until(rig, true)?;
    link.drain(rig)?;
    check_crc(rig, link)?;
    let mut latencies = vec![];
    for phase in 0..FRAME_WORDS as u64 {
        link.run_for(rig, 100)?;
        link.run_for(rig, (phase + 9 * rig.cycle() - rig.cycle()) % 9)?;
        let sent = rig.cycle();
        link.add_packet(rig, 1);
        link.drain(rig)?;
        latencies.extend(link.delivered.last().map(|arrived| arrived - sent - CABLE_WORDS as u64));
    }
    latencies.sort_unstable();
    rig.expect("latencies", Vec::from_iter(LEAST_LATENCY..LEAST_LATENCY + FRAME_WORDS as u64), latencies)?;
    let clean = rate(rig, link, 100)?;
    rig.expect_near("flits a cycle", FRAME_FLITS as f64 / FRAME_WORDS as f64, 0.01, clean)?;
    rig.expect("retries on a clean cable", 0, link.retries)?;

    for error_rate in [1e-6, 1e-3, 1e-4] {
        link.error_rate = error_rate;
        link.load(rig, 3000)?;
        link.drain(rig)?;
    }
    let noisy = rate(rig, link, 500)?;
    rig.expect("there were retries", true, link.retries > 10)?;

    link.load(rig, 300)?;
    link.add_packet(rig, 8);
    link.is_pulled = true;
    link.run_until(rig, false)?;
    link.load(rig, 300)?;
    (link.is_pulled, link.error_rate) = (false, 0.0);
    link.run_until(rig, true)?;
    link.drain(rig)?;
    link.run_for(rig, 600)?;
    let survey = rig.get::<LinkControl>("to_router_control").survey.to_u32();
    rig.expect("to_router_control.survey", link.survey, survey)?;
    let gigabits = |rate: f64| rate * rig.giga_rate(64, 1);
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("{} and up to 8 cycles more, less the cable's", rig.duration(LEAST_LATENCY)),
        throughput: format!("{:.1} Gbit/s of flits, and {:.1} at 1e-4 bit errors", gigabits(clean), gigabits(noisy)),
    })
}
