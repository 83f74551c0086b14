//! The AXI4 manager that asks for DMA, and the host's memory that answers it.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::pcie::BURST_BEATS;
use rand::Rng;

use crate::golden::pcie::{ABORT, EndpointModel, HOST, POISONED, SUCCESS, Tlp, UNSUPPORTED};
use crate::rig::{Random, Receiver, Rig, Sender, Throttle, give, pick, take};

const SLVERR: u32 = 2;
const PAGE_BYTES: u64 = 4096;
/// The host's pages that do not answer a read well.
pub(super) const UNSUPPORTED_PAGE: u64 = 13;
pub(super) const ABORTING_PAGE: u64 = 14;
pub(super) const POISONED_PAGE: u64 = 15;
pub(super) const SILENT_PAGE: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Burst {
    id: bool,
    address: u64,
    beats: usize,
    size: u32,
    kind: u32,
}

impl Burst {
    pub fn new(page: u64, word: u64, beats: usize) -> Self {
        Self { id: false, address: page * PAGE_BYTES + 8 * word, beats, size: 3, kind: 1 }
    }

    /// One in ten is not legal.
    pub fn random(random: &mut Random) -> Self {
        let page = random.random_range(0..SILENT_PAGE) + pick(random, &[0, 0, 1 << 20, 0xabcd << 36]);
        let sound = Self::new(page, random.random_range(0..512), random.random_range(1..=BURST_BEATS));
        match random.random_range(0..40) {
            0 => Self { beats: random.random_range(17..70), ..sound },
            1 => Self { address: sound.address + random.random_range(1..8), ..sound },
            2 => Self { size: 2, ..sound },
            3 => Self { kind: 0, ..sound },
            _ => Self { id: random.random(), ..sound },
        }
    }

    fn is_legal(&self) -> bool {
        let is_in_page = self.address % PAGE_BYTES + 8 * self.beats as u64 <= PAGE_BYTES;
        self.beats <= BURST_BEATS && self.address.is_multiple_of(8) && (self.size, self.kind) == (3, 1) && is_in_page
    }

    fn drive(&self, rig: &mut Rig, channel: &str) {
        rig.set(&format!("{channel}id"), self.id);
        rig.set_pieces(&format!("{channel}addr"), &[self.address as u32, (self.address >> 32) as u32]);
        for (field, value) in [("len", self.beats as u32 - 1), ("size", self.size), ("burst", self.kind)] {
            rig.set_pieces(&format!("{channel}{field}"), &[value]);
        }
    }
}

fn page_of(address: u64) -> u64 {
    address / PAGE_BYTES % 32
}

fn dword_at(address: u64) -> u32 {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// The host's answer to a read, cut at some of its 64-byte boundaries, or at all.
pub(super) fn answer(read: &Tlp, cut_chance: f64, random: &mut Random) -> VecDeque<Tlp> {
    let (mut from, end) = (read.address(), read.address() + 4 * read.dwords() as u64);
    let mut completions = VecDeque::new();
    while from < end {
        let to = if random.random_bool(cut_chance) { end.min((from / 64 + 1) * 64) } else { end };
        let status = match page_of(from) {
            UNSUPPORTED_PAGE => UNSUPPORTED,
            ABORTING_PAGE if to == end => ABORT,
            _ => SUCCESS,
        };
        let payload = (from..to).step_by(4).filter(|_| status == SUCCESS).map(dword_at).collect();
        let mut completion = read.completion(HOST, status, (end - from) as u32, from, payload);
        completion.header[0] |= if page_of(from) == POISONED_PAGE && completions.is_empty() { POISONED } else { 0 };
        completions.push_back(completion);
        from = if status == SUCCESS { to } else { end };
    }
    completions
}

pub(super) fn is_silent(read: &Tlp) -> bool {
    page_of(read.address()) == SILENT_PAGE
}

/// An `rid`, `rdata`, `rresp` and `rlast`.
type ReadBeat = (bool, Vec<u32>, u32, bool);

/// It knows which TLPs and which responses each burst must lead to.
pub(super) struct Dma {
    pub expected_writes: VecDeque<Tlp>,
    /// With tag 0.
    pub expected_reads: VecDeque<Tlp>,
    pub data_in: Receiver<ReadBeat>,
    pub responses: Receiver<(bool, u32)>,
    writes: Sender<Burst>,
    data_out: Sender<([u32; 2], u32, bool)>,
    reads: Sender<Burst>,
    expected_responses: VecDeque<(bool, u32)>,
    expected_data: VecDeque<ReadBeat>,
}

impl Dma {
    pub fn new(throttle: Throttle) -> Self {
        Self {
            expected_writes: VecDeque::new(),
            expected_reads: VecDeque::new(),
            data_in: Receiver::new("s_axi_r", throttle),
            responses: Receiver::new("s_axi_b", throttle),
            writes: Sender::new(throttle),
            data_out: Sender::new(throttle),
            reads: Sender::new(throttle),
            expected_responses: VecDeque::new(),
            expected_data: VecDeque::new(),
        }
    }

    pub fn outstanding(&self) -> usize {
        self.expected_responses.len() + self.expected_data.len() + self.expected_writes.len()
    }

    /// Unless it `is_whole`, one of its beats lacks a byte.
    pub fn write(&mut self, burst: Burst, is_whole: bool, model: &EndpointModel, random: &mut Random) {
        let data: Vec<[u32; 2]> = (0..burst.beats).map(|_| random.random()).collect();
        let partial = (!is_whole).then(|| random.random_range(0..burst.beats));
        let strobes = |index| if partial == Some(index) { 0xef } else { 0xff };
        self.writes.waiting.push_back(burst);
        self.data_out
            .waiting
            .extend((0..burst.beats).map(|index| (data[index], strobes(index), index + 1 == burst.beats)));
        let is_made = burst.is_legal() && is_whole && model.masters();
        self.expected_writes
            .extend(is_made.then(|| Tlp::memory(model.id, burst.address, 2 * burst.beats, data.concat())));
        self.expected_responses.push_back((burst.id, if is_made { 0 } else { SLVERR }));
    }

    pub fn read(&mut self, burst: Burst, model: &EndpointModel) {
        let is_made = burst.is_legal() && model.masters();
        self.reads.waiting.push_back(burst);
        self.expected_reads.extend(is_made.then(|| Tlp::memory(model.id, burst.address, 2 * burst.beats, vec![])));
        self.expected_data.extend((0..burst.beats).map(|index| {
            let (address, is_last) = (burst.address + 8 * index as u64, index + 1 == burst.beats);
            match is_made && page_of(burst.address) < UNSUPPORTED_PAGE {
                true => (burst.id, vec![dword_at(address), dword_at(address + 4)], 0, is_last),
                false => (burst.id, vec![0, 0], SLVERR, is_last),
            }
        }));
    }

    pub fn step(&mut self, rig: &mut Rig) -> Result<()> {
        give(rig, "s_axi_aw", &mut self.writes, |rig, burst| burst.drive(rig, "s_axi_aw"));
        give(rig, "s_axi_ar", &mut self.reads, |rig, burst| burst.drive(rig, "s_axi_ar"));
        give(rig, "s_axi_w", &mut self.data_out, |rig, (data, strobes, is_last)| {
            rig.set_pieces("s_axi_wdata", data);
            rig.set_pieces("s_axi_wstrb", &[*strobes]);
            rig.set("s_axi_wlast", *is_last);
        });
        let response = |rig: &mut Rig| (rig.get("s_axi_bid"), rig.pieces("s_axi_bresp")[0]);
        if let Some(response) = take(rig, &mut self.responses, response)? {
            rig.expect("s_axi_b", self.expected_responses.pop_front(), Some(response))?;
        }
        let beat = |rig: &mut Rig| {
            (rig.get("s_axi_rid"), rig.pieces("s_axi_rdata"), rig.pieces("s_axi_rresp")[0], rig.get("s_axi_rlast"))
        };
        if let Some(beat) = take(rig, &mut self.data_in, beat)? {
            rig.expect_bits("s_axi_r", self.expected_data.pop_front(), Some(beat))?;
        }
        Ok(())
    }
}
