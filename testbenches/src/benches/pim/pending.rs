//! The beats that a controller has accepted and not issued, and the order in which it may.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::Command::{Af16, Rd, Wr};
use nearbank_circuits::pim::{ChannelControl, Tag};

use super::micro_ops::Request;
use crate::golden::channel::Operation;
use crate::rig::Rig;

/// What a tag's number counts modulo.
const NUMBERS: usize = 128;

struct Beat {
    op: Operation,
    /// Its place in its request.
    index: usize,
    /// Of a `Rd` or a `Wr`.
    number: Option<usize>,
    /// The later accesses that have been issued.
    passed_by: usize,
}

/// `Af16` moves through registers, and its column and slot mean nothing.
fn meaning(op: Operation) -> Operation {
    if op.command == Af16 { Operation { cell: Cell { column: 0, ..op.cell }, slot: 0, ..op } } else { op }
}

#[derive(Default)]
pub(super) struct Pending {
    /// The most accesses that have passed any one.
    pub most_passed_by: usize,
    beats: VecDeque<Beat>,
    reads: usize,
    writes: usize,
    /// What the tags of reads and of writes add to those counts. It is unknown until a reset or the first tag.
    tag_offsets: [Option<usize>; 2],
    /// The number of each reordered read that has not been released, and its cycle.
    unreleased: Vec<(usize, u64)>,
    /// The reads that have been issued in order or released.
    finished_reads: usize,
    /// The cycles of in-order reads that came while some were `unreleased`. A channel shows a release only later.
    early_reads: Vec<u64>,
}

impl Pending {
    pub fn after_reset() -> Self {
        Self { tag_offsets: [Some(0); 2], ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.beats.len() + self.unreleased.len()
    }

    pub fn is_within_burst(&self) -> bool {
        self.beats.front().is_some_and(|beat| beat.index > 0)
    }

    pub fn accept(&mut self, request: &Request) {
        let count = match request.first.command {
            Rd => Some(&mut self.reads),
            Wr => Some(&mut self.writes),
            _ => None,
        };
        let number = count.map(|count| std::mem::replace(count, (*count + 1) % NUMBERS));
        let beat = |index| Beat { op: request.first.beat(index), index, number, passed_by: 0 };
        self.beats.extend((0..request.beats).map(beat));
    }

    /// Checks a column command.
    pub fn issue(&mut self, rig: &Rig, op: Operation, tag: Tag) -> Result<()> {
        if tag.reordered && matches!(op.command, Rd | Wr) {
            return self.issue_reordered(rig, op, tag);
        }
        let oldest = self.beats.pop_front();
        rig.expect("command", oldest.as_ref().map(|beat| meaning(beat.op)), Some(meaning(op)))?;
        if op.command == Rd && self.unreleased.is_empty() {
            self.finished_reads += 1;
        } else if op.command == Rd {
            self.early_reads.push(rig.cycle());
        }
        let number = oldest.and_then(|beat| beat.number);
        number.map_or(Ok(()), |number| self.check_tag(rig, op, number, tag))
    }

    fn check_tag(&mut self, rig: &Rig, op: Operation, number: usize, tag: Tag) -> Result<()> {
        let offset = &mut self.tag_offsets[usize::from(op.command == Wr)];
        let offset = *offset.get_or_insert(tag.number.index() + NUMBERS - number);
        rig.expect("tag_number", (number + offset) % NUMBERS, tag.number.index())
    }

    /// It may pass only plain accesses, and none to its own cell.
    fn issue_reordered(&mut self, rig: &Rig, op: Operation, tag: Tag) -> Result<()> {
        let mut run = self.beats.iter().take_while(|beat| beat.number.is_some());
        let Some(place) = run.position(|beat| beat.op.cell == op.cell) else {
            return Err(rig.failure("command", "an access of the oldest run", format!("{op:?}")));
        };
        let beat = self.beats.remove(place).expect("it was found");
        rig.expect("the oldest access to its cell", beat.op.command, op.command)?;
        let number = beat.number.expect("it is plain");
        self.check_tag(rig, op, number, tag)?;
        for passed in self.beats.range_mut(..place) {
            passed.passed_by += 1;
            self.most_passed_by = self.most_passed_by.max(passed.passed_by);
        }
        let window = rig.window();
        if self.most_passed_by >= window {
            return Err(rig.failure("command", format!("fewer than {window} to pass an access"), self.most_passed_by));
        }
        self.unreleased.extend((op.command == Rd).then_some((number, rig.cycle())));
        Ok(())
    }

    /// Checks that the oldest read could be released in `cycle`.
    pub fn release(&mut self, rig: &Rig, cycle: u64) -> Result<()> {
        let oldest = (self.finished_reads % NUMBERS, cycle.saturating_sub(ChannelControl::RELEASE_LATENCY as u64));
        let Some(place) = self.unreleased.iter().position(|read| read.0 == oldest.0 && read.1 <= oldest.1) else {
            return Err(rig.failure("a release", format!("read {} to have been issued", oldest.0), "none"));
        };
        if let Some(early) = self.early_reads.first().filter(|&&early| early <= cycle) {
            return Err(rig.failure("a release", format!("it before the later read of cycle {early}"), cycle));
        }
        self.unreleased.swap_remove(place);
        self.finished_reads += 1;
        if self.unreleased.is_empty() {
            self.finished_reads += self.early_reads.drain(..).count();
        }
        Ok(())
    }
}
