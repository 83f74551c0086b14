//! The bench of a host behind the switch, which uses the devices' DRAM as memory while they compute and talk.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::Result;
use nearbank_circuits::isa::{Cell, Channels, Instruction, Row, Slot, Words};
use nearbank_engine::{Fabric, Location, Observer, ScriptedHost, System, Word, reborrow};
use nearbank_spec::{BANKS, COLUMNS};
use rand::{Rng, SeedableRng};

use super::script::Script;
use super::system::Interference;
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Failure, Random, device_size, expect_bits, noise, pick};
use crate::wave::View;

pub(crate) const BENCH: Bench = Bench {
    name: "cxl-host",
    view: View::CLUSTER,
    about: "a host's plain reads and writes through the switch: their rate, and among programs and bit errors",
    body: run,
};

const CHANNELS: usize = 8;
/// The host's rows. Programs keep to those above.
const HOST_ROWS: usize = 3;
/// A stream moves on to the next channel after 256 bytes, CXL's finest interleave.
const INTERLEAVE: usize = 8;
const STREAM_WORDS: usize = 4096;
const MAC_ROWS: usize = 64;

/// What the host's part of each DRAM should hold, and what its reads should give.
#[derive(Default)]
struct Memory {
    words: BTreeMap<[usize; 5], Word>,
    expected: Vec<Word>,
}

impl Memory {
    fn key(Location { device, channel, cell }: Location) -> [usize; 5] {
        [device, channel, cell.bank, cell.row, cell.column]
    }

    fn write(&mut self, system: &mut System, location: Location, word: Word) -> Result<()> {
        self.words.insert(Self::key(location), word);
        system.write_memory(location, &word)
    }

    fn read(&mut self, system: &mut System, location: Location) -> Result<()> {
        self.expected.push(self.words.get(&Self::key(location)).copied().unwrap_or_default());
        system.read_memory(location)
    }

    fn check(&mut self, system: &mut System, observer: Option<&mut dyn Observer>) -> Result<()> {
        let actual = Failure::of_system(system.await_memory(observer), system.cycle())?;
        let expected = std::mem::take(&mut self.expected);
        (0..expected.len().max(actual.len())).try_for_each(|index| {
            expect_bits(system.cycle(), &format!("the host's read {index}"), expected.get(index), actual.get(index))
        })
    }

    /// Queues so many transactions of a word or a line, on few enough cells that they often meet.
    fn add_random(&mut self, system: &mut System, random: &mut Random, transactions: usize) -> Result<()> {
        for _ in 0..transactions {
            let limits = [system.devices(), system.size().channels(), BANKS, HOST_ROWS, 2];
            let [device, channel, bank, row, line] = limits.map(|limit| random.random_range(0..limit));
            let writes = random.random();
            // A lone word is a line's second, so that the next transaction cannot join it.
            for column in 2 * line + pick(random, &[0, 0, 1])..2 * line + 2 {
                let location = Location { device, channel, cell: Cell { bank, row, column } };
                if writes { self.write(system, location, noise(random)) } else { self.read(system, location) }?;
            }
        }
        Ok(())
    }
}

/// Runs random programs beside the host's random accesses, and checks every word of both. Returns the transactions
/// of the host's memory, and of the devices. Those that carry the programs are not counted.
fn mix(
    system: &mut System,
    (script, memory): (&mut Script, &mut Memory),
    random: &mut Random,
    mut observer: Option<&mut dyn Observer>,
) -> Result<[usize; 2]> {
    let (devices, channels) = (system.devices(), system.size().channels());
    script.add_random(random, 8 * devices);
    for device in (0..devices).cycle().take(8 * devices) {
        let cell = Cell { bank: random.random_range(0..BANKS), row: HOST_ROWS, column: 0 };
        script.copy_through_dram(random, device, channels, cell);
    }
    let counts = [2000 * devices, script.lines_sent()];
    memory.add_random(system, random, counts[0])?;
    script.run(system, reborrow(&mut observer))?;
    memory.check(system, observer).map(|()| counts)
}

/// The cycles for a stream of writes or reads to device 0, for a program there, or for both at once.
fn time(
    system: &mut System,
    memory: &mut Memory,
    (words, mut writing): (usize, Option<&mut Random>),
    program: &[Instruction],
    observer: &mut dyn Observer,
) -> Result<u64> {
    for word in 0..words {
        let (channel, place) = (word / INTERLEAVE % CHANNELS, word / (INTERLEAVE * CHANNELS) * INTERLEAVE);
        let cell = Cell { bank: place / COLUMNS, row: 0, column: place % COLUMNS + word % INTERLEAVE };
        let location = Location { device: 0, channel, cell };
        match &mut writing {
            Some(random) => memory.write(system, location, noise(random)),
            None => memory.read(system, location),
        }?;
    }
    let (start, mut hosts) = (system.cycle(), vec![ScriptedHost::default(); 2]);
    Failure::of_system(system.run(&[program, &[]], &mut hosts, Some(observer)), system.cycle())?;
    memory.check(system, Some(observer))?;
    Ok(system.cycle() - start)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let (random, memory) = (&mut Random::seed_from_u64(options.seed), &mut Memory::default());
    let system = &mut System::new(&options.machine(device_size(CHANNELS, 1, 1))?, 2, Fabric::Switch)?;
    let mut wave = options.tap.attach(system.simulator())?;
    system.await_memory(Some(&mut wave))?;

    let all = Channels::range(0..CHANNELS);
    let mac = |row| Instruction::mac_abk(all, COLUMNS, Cell::new(0, Row(HOST_ROWS + row), 0), Slot(0), 0, false);
    let mut program = Vec::from_iter((0..MAC_ROWS).map(mac));
    program.extend([Instruction::rd_sbk(all, 1, Cell::default(), Words::spread(0, 0)), Instruction::rd_host(1, 0)]);
    let writes = time(system, memory, (STREAM_WORDS, Some(random)), &[], &mut wave)?;
    let one_read = time(system, memory, (1, None), &[], &mut wave)?;
    let reads = time(system, memory, (STREAM_WORDS, None), &[], &mut wave)?;
    let alone = time(system, memory, (0, None), &program, &mut wave)?;
    let together = time(system, memory, (STREAM_WORDS, None), &program, &mut wave)?;

    let mut watchers = (wave, Interference::new(system, options.seed)?);
    mix(system, (&mut Script::new(2), memory), random, Some(&mut watchers))?;
    let rate = |cycles: u64| (STREAM_WORDS * size_of::<Word>()) as f64 / cycles as f64;
    Ok(Figures {
        cycles: system.cycle(),
        latency: format!("a read of one word {one_read} cycles"),
        throughput: format!(
            "{:.1} bytes a cycle written, {:.1} read; those {reads} cycles of reads and {alone} of MACs take \
             {together} together",
            rate(writes),
            rate(reads)
        ),
    })
}
