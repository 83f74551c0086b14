//! The Shared Buffer's bench.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::pnm::{BufferAccess, PORTS, SharedBuffer};
use nearbank_engine::{Word, from_port_words, to_port_words};
use nearbank_spec::DeviceSize;
use rand::Rng;
use rust_hdl_core::prelude::ToBits;

use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::BUFFER_WORDS;
use crate::rig::{FIRST_RESET, Rig, Schedule, TRAFFIC_CYCLES, Throttle, noise, pick, span};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "shared-buffer",
    view: view!("shared-buffer"),
    about: "32 ports reading and writing runs of words at any offset, in every cycle",
    body: run,
};

/// Each port's word, if it has one.
type Packets = [Option<Word>; PORTS];

/// The piece of a packet that follows its word.
const VALID_PIECE: usize = 8;

struct BufferDriver {
    words: Vec<Word>,
    /// The `read_data` and `write_data` of each port.
    ports: Vec<[String; 2]>,
    write_data: Schedule<Packets>,
    landings: Schedule<(usize, Packets)>,
    reads: Schedule<[Word; PORTS]>,
    arrivals: Vec<u64>,
}

impl BufferDriver {
    /// For a buffer that has not been written yet.
    fn new(size: DeviceSize) -> Self {
        let names = |port| ["read_data", "write_data"].map(|name| format!("{name}_{port}"));
        Self {
            words: vec![Word::default(); size.buffer_words()],
            ports: (0..size.ports()).map(names).collect(),
            write_data: Schedule::default(),
            landings: Schedule::default(),
            reads: Schedule::default(),
            arrivals: vec![],
        }
    }

    /// Writes random words from the ports in the mask `writers`.
    fn step(&mut self, rig: &mut Rig, read: BufferAccess, write: BufferAccess, writers: u32) -> Result<()> {
        let words = self.words.len();
        rig.set("read", read);
        rig.set("write", write);
        if write.valid {
            let packets = std::array::from_fn(|port| (writers >> port & 1 == 1).then(|| noise(&mut rig.random)));
            self.write_data.add(rig, 1, packets);
            self.landings.add(rig, SharedBuffer::WRITE_LATENCY, (write.base.index(), packets));
        }
        for ([_, name], packet) in self.ports.iter().zip(self.write_data.take(rig).unwrap_or_default()) {
            let word = packet.unwrap_or_else(|| noise(&mut rig.random));
            rig.set_pieces(name, &[&to_port_words(&word)[..], &[packet.is_some().into()]].concat());
        }

        if let Some((base, packets)) = self.landings.take(rig) {
            for (address, packet) in (base..base + self.ports.len()).zip(packets) {
                let word = &mut self.words[address % words];
                *word = packet.unwrap_or(*word);
            }
        }
        if read.valid {
            let address = |port| (read.base.index() + if read.spread { port } else { 0 }) % words;
            self.reads.add(rig, SharedBuffer::READ_LATENCY, std::array::from_fn(|port| self.words[address(port)]));
        }
        let due = self.reads.take(rig);
        for (port, [name, _]) in self.ports.iter().enumerate() {
            let pieces = rig.pieces(name);
            let actual = (pieces[VALID_PIECE] == 1).then(|| from_port_words(pieces));
            rig.expect_bits(name, due.as_ref().map(|words| words[port]), actual)?;
        }
        self.arrivals.extend(due.map(|_| rig.cycle()));
        rig.tick()
    }

    fn drain(&mut self, rig: &mut Rig) -> Result<()> {
        while self.reads.len() + self.landings.len() > 0 {
            self.step(rig, BufferAccess::default(), BufferAccess::default(), 0)?;
        }
        Ok(())
    }

    /// Accesses crowd round a place that moves, so that reads meet the writes in flight.
    fn random_traffic(&mut self, rig: &mut Rig) -> Result<()> {
        let (words, ports) = (self.words.len(), self.ports.len());
        let (mut throttles, mut place) = ([Throttle::RANDOM; 2], words - ports);
        while rig.cycle() < TRAFFIC_CYCLES {
            if rig.cycle().is_multiple_of(FIRST_RESET) {
                rig.raise_reset();
            }
            let random = &mut rig.random;
            if random.random_bool(0.03) {
                place = random.random_range(0..words);
            }
            let [read, write] = throttles.each_mut().map(|throttle| BufferAccess {
                valid: throttle.is_open(random),
                base: ((place + random.random_range(0..2 * ports)) % words).to_bits(),
                spread: random.random_bool(0.7),
            });
            let some: u32 = random.random();
            let writers = pick(random, &[u32::MAX, some, 1 << (some % 32)]);
            self.step(rig, read, BufferAccess { spread: true, ..write }, writers)?;
        }
        self.drain(rig)
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    BufferDriver::new(rig.size).random_traffic(rig)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let (rig, mut driver) = (&mut Rig::new(Circuit::SharedBuffer, options)?, BufferDriver::new(DeviceSize::CENT));
    driver.random_traffic(rig)?;

    // Every port reads and writes in every cycle, from every base.
    driver.arrivals.clear();
    let start = rig.cycle();
    let run_at = |base: usize| BufferAccess { valid: true, base: (base % BUFFER_WORDS).to_bits(), spread: true };
    for step in 0..BUFFER_WORDS {
        driver.step(rig, run_at(step * (PORTS + 1)), run_at((step + 8) * (PORTS + 1)), u32::MAX)?;
    }
    driver.drain(rig)?;
    let rate = rig.giga_rate(driver.arrivals.len() * PORTS * size_of::<Word>(), span(&driver.arrivals));
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("read {}", rig.duration(driver.arrivals[0] - start)),
        throughput: format!("{rate:.0} GB/s each way"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_works_with_fewer_ports() {
        for ports in [1, 2, 8, 16] {
            let size = DeviceSize::new(ports, ports).and_then(|size| size.with_cores(1)).unwrap();
            let rig = &mut Rig::new(Circuit::SharedBuffer.in_device(size), &BenchOptions::default()).unwrap();
            traffic(rig).unwrap_or_else(|error| panic!("{error}, with {ports} ports"));
        }
    }
}
