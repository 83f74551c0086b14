//! The request and command ports that the controller and the channel have in common.

use anyhow::Result;
use nearbank_circuits::pim::{Channel, Command, MicroOp, Tag};

use super::micro_ops::{Mix, Request};
use super::pending::Pending;
use crate::golden::channel::Operation;
use crate::golden::dram_checker::least_gap_ns;
use crate::rig::{Driver, Rig, Sender, Throttle};

/// The commands that stream from one request to the next.
pub(super) const STREAMING: [Command; 10] = {
    use Command::*;
    [Rd, Wr, Wra16, Mac, Mac16, Rdcp, Wrcp, Wrgb, Wrmac16, Rdmac16]
};
/// The least distance between two commands that do not form a stream.
const LEAST_DISTANCE: u64 = 3;

/// From `Rd` to the cycle in which its word may be used.
pub(super) fn cas_latency(rig: &Rig) -> usize {
    (rig.cycles_in(rig.dram_times().cl) as usize).max(Channel::READ_LATENCY)
}

/// The fewest cycles between two different commands that both the DRAM and the data sheet allow.
pub(super) fn least_distance(rig: &Rig, from: Command, to: Command) -> u64 {
    rig.cycles_in(least_gap_ns(from, to)).max(LEAST_DISTANCE)
}

/// Sends requests, and checks that their beats come out as commands in a legal order and at the stated rate.
pub(super) struct Controller {
    pub requests: Sender<Request>,
    to_pieces: fn(&Request) -> Vec<u32>,
    /// Every command since reset, with its cycle.
    issued: Vec<(u64, Command)>,
    pub pending: Pending,
    /// The last command was the scheduler's.
    pub reordered: bool,
}

impl Controller {
    pub fn new(to_pieces: fn(&Request) -> Vec<u32>) -> Self {
        Self {
            requests: Sender::new(Throttle::default()),
            to_pieces,
            issued: vec![],
            pending: Pending::default(),
            reordered: false,
        }
    }

    pub fn outstanding(&self) -> usize {
        self.requests.waiting.len() + self.pending.len()
    }

    /// The cycles since reset in which a command was issued.
    pub fn cycles_of(&self, wanted: Command) -> Vec<u64> {
        self.issued.iter().filter(|(_, command)| *command == wanted).map(|(cycle, _)| *cycle).collect()
    }

    /// Returns the request that this cycle accepts and the command that it issues.
    pub fn step(&mut self, rig: &mut Rig) -> Result<(Option<Request>, Command)> {
        let op = Operation::from(rig.get::<MicroOp>("command"));
        let tag = rig.get::<Tag>("tag");
        // A burst keeps the column rate, unless PUs are shared.
        let is_due = rig.size.banks_per_pu() == 1
            && self.issued.last().is_some_and(|&(cycle, last)| rig.cycle() - cycle >= rig.column_gap(last));
        if Command::REQUESTED.contains(&op.command) || is_due && self.pending.is_within_burst() {
            self.pending.issue(rig, op, tag)?;
        }
        if op.command != Command::Nop {
            if !(tag.reordered && self.reordered) {
                self.check_distance(rig, op.command)?;
            }
            self.reordered = tag.reordered;
            self.issued.push((rig.cycle(), op.command));
        }
        let accepted = self.requests.feed(rig, "requests", self.to_pieces);
        if let Some(request) = accepted {
            self.pending.accept(&request);
        }
        if rig.is_resetting() {
            self.pending = Pending::after_reset();
            self.issued.clear();
        }
        Ok((accepted, op.command))
    }

    fn check_distance(&self, rig: &Rig, command: Command) -> Result<()> {
        let Some(&(cycle, last)) = self.issued.last() else { return Ok(()) };
        let follows = command == last || command == Command::Tmod && STREAMING.contains(&last);
        let least = rig.size.beats(last) as u64 - 1 + if follows { 1 } else { LEAST_DISTANCE };
        match rig.cycle() - cycle {
            distance if distance < least => {
                Err(rig.failure("command", format!("{least} cycles or more from {last:?} to {command:?}"), distance))
            }
            _ => Ok(()),
        }
    }
}

/// A driver built round a [`Controller`].
pub(super) trait RequestDriver: Driver {
    fn controller(&mut self) -> &mut Controller;

    /// Keeps random requests coming until cycle `end`, and leaves the last ones in flight.
    fn run_mix(&mut self, rig: &mut Rig, mix: Mix, end: u64) -> Result<()> {
        let requests = &mut self.controller().requests;
        requests.throttle = if mix.is_relentless() { Throttle::default() } else { Throttle::RANDOM };
        requests.waiting.extend(mix.prologue(&mut rig.random, rig.size));
        while rig.cycle() < end {
            if self.controller().requests.waiting.is_empty() {
                self.controller().requests.waiting.extend(mix.batch(&mut rig.random, rig.size));
            }
            self.step(rig)?;
        }
        Ok(())
    }

    /// Sends requests at full rate, and waits for all that they cause.
    fn run_requests(&mut self, rig: &mut Rig, requests: impl IntoIterator<Item = Request>) -> Result<()> {
        self.controller().requests.throttle = Throttle::default();
        self.controller().requests.waiting.extend(requests);
        self.drain(rig)
    }
}
