//! Programs for devices that send to each other, written beside a model of their Shared Buffers.

use std::ops::Range;

use anyhow::Result;
use nearbank_circuits::isa::{Address, Cell, ChannelId, Channels, Instruction, Opcode, Words};
use nearbank_engine::{Observer, ScriptedHost, System, Word};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::rig::{BUFFER_WORDS, Failure, Random, expect_bits, noise, pick};

/// A program and a host for each device, and what the host must get back.
pub(super) struct Script {
    programs: Vec<Vec<Instruction>>,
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
        self.programs[device].push(Instruction::wr_host(words.len(), Address(words.start)));
        self.buffers[device][words.clone()].fill_with(|| noise(random));
        self.hosts[device].outgoing.extend(&self.buffers[device][words]);
    }

    /// Has the host check words.
    pub fn read(&mut self, device: usize, words: Range<usize>) {
        self.programs[device].push(Instruction::rd_host(words.len(), Address(words.start)));
        self.expected[device].extend(&self.buffers[device][words]);
    }

    /// Returns the words sent.
    pub fn send(&mut self, from: usize, to: usize, target: usize, source: Range<usize>) -> Vec<Word> {
        self.programs[from].push(Instruction::send_cxl(to, source.len(), Address(target), Address(source.start)));
        self.buffers[from][source].to_vec()
    }

    /// Likewise.
    pub fn broadcast(&mut self, from: usize, devices: usize, target: usize, source: Range<usize>) -> Vec<Word> {
        self.programs[from].push(Instruction::bcast_cxl(devices, source.len(), Address(target), Address(source.start)));
        self.buffers[from][source].to_vec()
    }

    /// Receives what should be `words`, and has the host check them.
    pub fn receive(&mut self, device: usize, target: usize, words: &[Word]) {
        self.receive_unread(device, target, words);
        self.read(device, target..target + words.len());
    }

    pub fn receive_unread(&mut self, device: usize, target: usize, words: &[Word]) {
        self.programs[device].push(Instruction::recv_cxl(words.len(), Address(target)));
        self.buffers[device][target..][..words.len()].copy_from_slice(words);
    }

    /// Moves some words by way of a row of one of the channels, and has the host check them.
    pub fn copy_through_dram(&mut self, random: &mut Random, device: usize, channels: usize, cell: Cell) {
        let (channel, count) =
            (Channels::only(ChannelId(random.random_range(0..channels))), random.random_range(1..=32));
        let [source, target] = [(); 2].map(|()| random.random_range(0..count));
        self.programs[device].push(Instruction::wr_sbk(channel, count, cell, Words::shared(Address(source), 1)));
        self.programs[device].push(Instruction::rd_sbk(channel, count, cell, Words::spread(Address(target), 1)));
        self.buffers[device].copy_within(source..source + count, target);
        self.read(device, target..target + count);
    }

    /// The writes that the programs so far will make to other devices. A broadcast's count once.
    pub fn lines_sent(&self) -> usize {
        let sends =
            self.programs.iter().flatten().filter(|sent| [Opcode::SendCxl, Opcode::BcastCxl].contains(&sent.opcode));
        sends.map(|sent| sent.count().div_ceil(2)).sum()
    }

    /// Runs the programs so far, checks every word that came out, and returns the instructions' start cycles.
    pub fn run(&mut self, system: &mut System, observer: Option<&mut dyn Observer>) -> Result<Vec<Vec<u64>>> {
        let starts = Failure::of_system(system.run(&self.programs, &mut self.hosts, observer), system.cycle())?;
        for (device, (host, expected)) in self.hosts.iter_mut().zip(&mut self.expected).enumerate() {
            let (expected, actual) = (std::mem::take(expected), std::mem::take(&mut host.received));
            for index in 0..expected.len().max(actual.len()) {
                let signal = format!("word {index} of device {device}");
                expect_bits(system.cycle(), &signal, expected.get(index), actual.get(index))?;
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

#[cfg(test)]
mod tests {
    use nearbank_engine::Fabric;

    use super::*;
    use crate::rig::{BenchOptions, device_size};

    #[test]
    fn a_word_that_the_host_did_not_expect_is_a_failure() -> Result<()> {
        let mut system = System::new(&BenchOptions::default().machine(device_size(1, 1, 1))?, 2, Fabric::Switch)?;
        let mut script = Script::new(2);
        script.programs[1].push(Instruction::rd_host(1, 0));
        let failure = script.run(&mut system, None).unwrap_err().to_string();
        assert!(failure.contains("word 0 of device 1: expected None"), "{failure}");
        Ok(())
    }
}
