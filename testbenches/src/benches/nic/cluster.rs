//! Network interfaces with their hosts, on one shared bus.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::nic::{Descriptor, Mishaps, Operation, Register};
use nearbank_netlist::Pack;
use rand::Rng;

use super::host::{Expected, GET, Host, LOCAL, PUT, WINDOW_BYTES, WINDOWS};
use super::memory::{fails, first_value};
use crate::rig::{Random, Receiver, Rig, Sender, Throttle, give, pick, take};

/// Cycles without a completion after which the nodes count as deadlocked.
const PATIENCE: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Beat {
    pub data: u64,
    pub last: bool,
    /// The receiver on its way in, and the sender on its way out.
    pub node: usize,
}

/// An operation, with offsets and a length in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub operation: Operation,
    pub node: usize,
    /// The local one, and the remote one.
    pub windows: [usize; 2],
    pub from: u64,
    pub bytes: u64,
    /// It lands so that its last word is just outside its window.
    pub overruns: bool,
    pub is_short: bool,
}

impl Transfer {
    pub fn new(operation: Operation, node: usize, bytes: u64) -> Self {
        Self { operation, node, windows: [0, 1], from: 0, bytes, overruns: false, is_short: false }
    }

    pub fn random(random: &mut Random, nodes: usize) -> Self {
        use Operation::*;
        let operation = pick(random, &[Put, Put, Put, Put, Get, Get, Get, Get, PutInline, PutInline, Reserved]);
        let (few, many) = (random.random_range(1..20), random.random_range(1..70));
        let bytes = pick(random, &[8, 8, 8 * few, 8 * few, 8 * few, 8 * few, 128, 128, 8 * many, 8 * many, 0, 12]);
        let anywhere = 8 * random.random_range(0..WINDOW_BYTES / 32);
        let near_page_end = 4096 * pick(random, &[1, 1, 2]) - 8 * random.random_range(0..20);
        Self {
            windows: [(); 2].map(|()| pick(random, &[0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 9])),
            from: pick(
                random,
                &[anywhere, anywhere, anywhere, near_page_end, near_page_end, near_page_end, WINDOW_BYTES],
            ),
            overruns: random.random_ratio(1, 20),
            is_short: random.random_ratio(1, 4),
            ..Self::new(operation, random.random_range(0..nodes), bytes)
        }
    }
}

/// One frame at a time crosses the bus, and it has room for no other. So an interface whose receiving waited for its own
/// sending would deadlock it at once.
pub(super) struct Cluster<'a> {
    pub rigs: &'a mut [Rig],
    pub hosts: Vec<Host>,
    /// The frames for nodes that are not there.
    pub dropped: Vec<Beat>,
    pub deliveries: Vec<Sender<Beat>>,
    /// No node may send.
    pub is_blocked: bool,
    /// The remote operations that each node must have refused.
    pub refusals: Vec<u32>,
    senders: Vec<Receiver<Beat>>,
    throttle: Throttle,
    owner: usize,
    is_within_frame: bool,
    /// Sources lie in a window's lower half, and each operation lands on fresh words of the upper one.
    next_landing: u64,
}

impl<'a> Cluster<'a> {
    pub fn new(rigs: &'a mut [Rig], throttle: Throttle) -> Result<Self> {
        let nodes = 0..rigs.len();
        let mut cluster = Self {
            hosts: nodes.clone().map(|node| Host::new(node, throttle)).collect(),
            dropped: vec![],
            deliveries: nodes.clone().map(|_| Sender::new(throttle)).collect(),
            is_blocked: false,
            refusals: vec![0; rigs.len()],
            senders: nodes.map(|_| Receiver::new("m_axis_t", throttle)).collect(),
            throttle,
            owner: 0,
            is_within_frame: false,
            next_landing: WINDOW_BYTES / 2,
            rigs,
        };
        cluster.drain().map(|()| cluster)
    }

    pub fn submit(&mut self, here: usize, transfer: Transfer) {
        let Transfer { operation, node, windows, from, overruns, is_short, .. } = transfer;
        let (is_get, is_inline) = (operation == Operation::Get, operation == Operation::PutInline);
        let bytes = if is_inline { 8 } else { transfer.bytes };
        let to = if overruns { WINDOW_BYTES + 8 - bytes } else { self.next_landing };
        self.next_landing += bytes.next_multiple_of(8) + pick(&mut self.rigs[0].random, &[0, 0, 8, 200]);
        let [local, remote] = if is_get { [to, from] } else { [from, to] };
        let allows = |window: usize, offset: u64, right: u32| {
            WINDOWS.get(window).is_some_and(|(_, rights)| rights & right != 0) && offset + bytes <= WINDOW_BYTES
        };
        let is_whole = bytes > 0 && bytes.is_multiple_of(8) && allows(windows[0], local, LOCAL);
        let invalid = operation == Operation::Reserved || !(is_inline || is_whole);
        let timed_out = !invalid && node >= self.hosts.len();
        let is_heard = !invalid && !timed_out;
        let refused = is_heard && !allows(windows[1], remote, if is_get { GET } else { PUT });
        let mut mishaps = Mishaps { invalid, refused, failed: false, timed_out };

        let inline: u64 = self.rigs[0].random.random();
        let ([source, target], [source_window, target_window]) =
            if is_get { ([node, here], [windows[1], windows[0]]) } else { ([here, node], windows) };
        let mut addresses = vec![];
        for offset in (0..bytes).step_by(8).filter(|_| is_heard && !mishaps.refused) {
            let read = (!is_inline).then(|| WINDOWS[source_window].0 + from + offset);
            let written = WINDOWS[target_window].0 + to + offset;
            mishaps.failed |= fails(written) || read.is_some_and(fails);
            self.hosts[target].permitted.insert(written, read.map_or(inline, |read| first_value(source, read)));
            addresses.push(written);
        }
        addresses.retain(|_| !mishaps.failed);
        if mishaps.refused {
            self.refusals[node] += 1;
        }

        let interrupts: bool = self.rigs[0].random.random();
        let first =
            node | usize::from(interrupts) << 15 | (operation as usize) << 16 | windows[1] << 24 | windows[0] << 28;
        let rest = if is_inline { [inline, inline >> 32] } else { [local, bytes] };
        let descriptor = Descriptor::from_words(&[first as u32, remote as u32, rest[0] as u32, rest[1] as u32]);
        self.hosts[here].submit(descriptor, is_short, Expected { mishaps, interrupts, node: target, addresses });
    }

    pub fn step(&mut self) -> Result<()> {
        let bus_is_free = !self.is_blocked && self.deliveries.iter().all(|delivery| delivery.waiting.len() < 2);
        for (here, rig) in self.rigs.iter_mut().enumerate() {
            give(rig, "s_axis_t", &mut self.deliveries[here], |rig, beat| {
                rig.set_pieces("s_axis_tdata", &[beat.data as u32, (beat.data >> 32) as u32]);
                rig.set("s_axis_tlast", beat.last);
                rig.set_pieces("s_axis_tid", &[beat.node as u32]);
            });
            let may_send = bus_is_free && here == self.owner;
            let own_throttle = std::mem::replace(&mut self.senders[here].throttle, Throttle::shut_for(1));
            if may_send {
                self.senders[here].throttle = own_throttle;
            }
            let read = |rig: &mut Rig| Beat {
                data: rig.number("m_axis_tdata"),
                last: rig.get("m_axis_tlast"),
                node: rig.number("m_axis_tdest") as usize,
            };
            if let Some(beat) = take(rig, &mut self.senders[here], read)? {
                self.is_within_frame = !beat.last;
                match self.deliveries.get_mut(beat.node) {
                    Some(delivery) => delivery.waiting.push_back(Beat { node: here, ..beat }),
                    None => self.dropped.push(beat),
                }
            }
            if !may_send {
                self.senders[here].throttle = own_throttle;
            }
            if let Some(ended) = self.hosts[here].step(rig)? {
                let is_unwritten = |address: &&u64| self.hosts[ended.node].permitted.contains_key(address);
                rig.expect_bits("a word unwritten at its completion", None, ended.addresses.iter().find(is_unwritten))?;
            }
            rig.tick()?;
        }
        self.owner = (self.owner + usize::from(!self.is_within_frame)) % self.rigs.len();
        Ok(())
    }

    pub fn run_for(&mut self, cycles: u64) -> Result<()> {
        (0..cycles).try_for_each(|_| self.step())
    }

    fn outstanding(&self) -> usize {
        let undelivered = self.deliveries.iter().map(|delivery| &delivery.waiting).map(VecDeque::len);
        self.hosts.iter().map(Host::outstanding).chain(undelivered.filter(|_| self.is_blocked)).sum()
    }

    pub fn drain(&mut self) -> Result<()> {
        let mut idle_cycles = 0;
        while let before @ 1.. = self.outstanding() {
            self.step()?;
            idle_cycles = if self.outstanding() == before { idle_cycles + 1 } else { 0 };
            self.rigs[0].expect("a deadlock", false, idle_cycles > PATIENCE)?;
        }
        Ok(())
    }

    pub fn read(&mut self, node: usize, register: Register) -> Result<u32> {
        self.hosts[node].read(register);
        self.drain().map(|()| self.hosts[node].last_read)
    }

    /// Drops all that is under way.
    pub fn reset(self) -> Result<Self> {
        for rig in self.rigs.iter_mut() {
            rig.raise_reset();
            rig.tick()?;
        }
        Self::new(self.rigs, self.throttle)
    }
}
