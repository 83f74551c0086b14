//! A host's memory on AXI4.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;

use crate::rig::{Receiver, Rig, Sender, Throttle, give, take};

const PAGE_BYTES: u64 = 4096;
/// In the megabyte from here, every second page gives error responses.
pub(super) const PATCHY: u64 = 0x7000_0000;

pub(super) fn fails(address: u64) -> bool {
    address >> 20 == PATCHY >> 20 && address / PAGE_BYTES % 2 == 1
}

/// What a word of a node's holds until the host writes it.
pub(super) fn first_value(node: usize, address: u64) -> u64 {
    (address ^ node as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// An ID, an address and a number of beats.
type Burst = (bool, u64, u64);

/// Stalls each channel by itself. It hands the interface's writes to its owner to check.
pub(super) struct HostMemory {
    pub written_by_host: HashMap<u64, u64>,
    node: usize,
    reads: Receiver<Burst>,
    read_beats: Sender<(bool, u64, bool, bool)>,
    writes: Receiver<Burst>,
    write_beats: Receiver<(u64, bool)>,
    responses: Sender<bool>,
    addresses: VecDeque<(u64, bool)>,
    data: VecDeque<(u64, bool)>,
}

fn burst(rig: &mut Rig, channel: &mut Receiver<Burst>) -> Result<Option<Burst>> {
    let name = channel.name.clone();
    let read = |rig: &mut Rig| {
        (rig.get(&format!("{name}id")), rig.number(&format!("{name}addr")), rig.number(&format!("{name}len")) + 1)
    };
    let burst = take(rig, channel, read)?;
    let is_legal = |(_, address, beats): Burst| beats <= 16 && address % PAGE_BYTES + 8 * beats <= PAGE_BYTES;
    rig.expect(&format!("{name} is a legal burst"), true, burst.is_none_or(is_legal)).map(|()| burst)
}

impl HostMemory {
    pub fn new(node: usize, throttle: Throttle) -> Self {
        Self {
            written_by_host: HashMap::new(),
            node,
            reads: Receiver::new("m_axi_ar", throttle),
            read_beats: Sender::new(throttle),
            writes: Receiver::new("m_axi_aw", throttle),
            write_beats: Receiver::new("m_axi_w", throttle),
            responses: Sender::new(throttle),
            addresses: VecDeque::new(),
            data: VecDeque::new(),
        }
    }

    /// Returns the address and the value of the word that the coming edge writes.
    pub fn step(&mut self, rig: &mut Rig) -> Result<Option<(u64, u64)>> {
        give(rig, "m_axi_r", &mut self.read_beats, |rig, &(id, data, failed, last)| {
            rig.set("m_axi_rid", id);
            rig.set_pieces("m_axi_rdata", &[data as u32, (data >> 32) as u32]);
            rig.set_pieces("m_axi_rresp", &[2 * u32::from(failed)]);
            rig.set("m_axi_rlast", last);
        });
        give(rig, "m_axi_b", &mut self.responses, |rig, &failed| {
            rig.set_pieces("m_axi_bresp", &[2 * u32::from(failed)])
        });
        let beats = |(_, first, beats): Burst| (0..beats).map(move |beat| (first + 8 * beat, beat + 1 == beats));
        if let Some(read) = burst(rig, &mut self.reads)? {
            for (address, last) in beats(read) {
                let value = self.written_by_host.get(&address).copied().unwrap_or(first_value(self.node, address));
                self.read_beats.waiting.push_back((
                    read.0,
                    if fails(address) { 0 } else { value },
                    fails(address),
                    last,
                ));
            }
        }
        self.addresses.extend(burst(rig, &mut self.writes)?.into_iter().flat_map(beats));
        self.data.extend(take(rig, &mut self.write_beats, |rig| (rig.number("m_axi_wdata"), rig.get("m_axi_wlast")))?);
        let Some((&(address, is_last), &(value, wlast))) = self.addresses.front().zip(self.data.front()) else {
            return Ok(None);
        };
        self.addresses.pop_front();
        self.data.pop_front();
        self.responses.waiting.extend(is_last.then_some(fails(address)));
        rig.expect("m_axi_wlast", is_last, wlast).map(|()| Some((address, value)))
    }
}
