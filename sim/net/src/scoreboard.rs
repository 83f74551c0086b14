//! Makes up the packets' contents, and checks every flit that arrives.

use std::collections::HashMap;

use nearbank_circuits::torus::{AXES, Header, Reach, Summands};
use nearbank_engine::Flit;
use serde::Serialize;

/// A head's upper half names its packet: an entry in this many bits, then the low bits of its serial number.
const ENTRY_BITS: u32 = 24;
/// The bits of a head that routers may not change.
const KEPT_BITS: u64 = !0 << 24;

/// A packet to send.
#[derive(Clone, Copy, Debug)]
pub struct Packet {
    /// The port by which it enters.
    pub source: usize,
    /// The port by which it must leave.
    pub destination: usize,
    /// The coordinates in its header.
    pub address: [usize; AXES],
    /// Its length, with the head.
    pub flits: usize,
    /// It asks for in-order delivery.
    pub ordered: bool,
    /// The cycle from which its latency counts.
    pub created: u64,
}

/// A way for a packet to travel other than to its destination. Only deep routers have these.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cast {
    /// To every node of a box round its source.
    Box([Reach; AXES]),
    /// To its source and all below it in the tree.
    Tree,
    /// The same from the root, with these followers: the result of a reduction.
    Sum(Summands, Vec<u64>),
    /// Back to its source, since no path leads to its destination.
    Returned,
}

/// A packet whose tail has arrived, at every node that it was for.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    /// As it was sent.
    pub packet: Packet,
    /// When its head was sent.
    pub sent: u64,
    /// It was a [`Cast::Returned`].
    pub is_returned: bool,
    /// It was a [`Cast::Sum`].
    pub is_sum: bool,
}

/// The packets that arrived wrongly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Faults {
    /// With a wrong bit, a gap, or too few or too many flits.
    pub corrupted: u64,
    /// Again, or without having been sent.
    pub duplicated: u64,
    /// At another node.
    pub misrouted: u64,
    /// After a later one of their flow, though both asked for order.
    pub reordered: u64,
}

/// What a packet with a [`Cast`] has besides.
struct Copies {
    cast: Cast,
    /// The ports that have yet to see its head, each with its coordinates.
    awaited: HashMap<usize, [usize; AXES]>,
    /// Those that have yet to see its tail.
    unfinished: usize,
}

/// An ordered packet's source, its destination's coordinates, and whether it goes by the tree.
type FlowName = (usize, [usize; AXES], bool);

struct Entry {
    delivery: Delivery,
    serial: u64,
    head: u64,
    awaited: bool,
    copies: Option<Box<Copies>>,
}

impl Entry {
    fn flit(&self, index: usize) -> Flit {
        if let Some(Cast::Sum(_, followers)) = self.cast()
            && index > 0
        {
            return Flit { data: followers[index - 1], head: false };
        }
        let mixed = (self.serial << 8 | index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Flit { data: if index == 0 { self.head } else { mixed ^ mixed >> 29 }, head: index == 0 }
    }

    fn cast(&self) -> Option<&Cast> {
        self.copies.as_ref().map(|copies| &copies.cast)
    }

    /// That of its copy for these coordinates, if it asks for order.
    fn flow(&self, address: [usize; AXES]) -> Option<FlowName> {
        let Delivery { packet, is_returned, is_sum, .. } = self.delivery;
        // A sum is opened before it is sent, so it has no place among the packets that its root sends.
        let source = if is_sum { usize::MAX } else { packet.source };
        (packet.ordered && !is_returned).then(|| (source, address, self.cast() == Some(&Cast::Tree)))
    }
}

/// A packet on its way out of a port.
#[derive(Clone, Copy)]
struct Arrival {
    entry: usize,
    flow: Option<FlowName>,
    flits: usize,
    began: u64,
    intact: bool,
}

#[derive(Default)]
struct Flow {
    in_flight: usize,
    latest_serial: u64,
}

/// The packets in flight, against which those that arrive are checked.
#[derive(Default)]
pub struct Scoreboard {
    /// What has gone wrong so far.
    pub faults: Faults,
    entries: Vec<Entry>,
    free: Vec<usize>,
    serials: u64,
    arrivals: Vec<Option<Arrival>>,
    /// The ordered packets in flight, by flow.
    flows: HashMap<FlowName, Flow>,
}

impl Scoreboard {
    /// For so many local ports.
    pub fn new(ports: usize) -> Self {
        Self { arrivals: vec![None; ports], ..Self::default() }
    }

    /// How many packets have been opened, and have not arrived whole.
    pub fn in_flight(&self) -> usize {
        self.entries.len() - self.free.len()
    }

    /// Enters a packet whose head goes in this cycle, and gives its entry.
    pub fn open(&mut self, packet: Packet, cycle: u64) -> usize {
        self.enter(packet, Header::new(packet.address, packet.flits, packet.ordered), None, cycle)
    }

    /// The same for one that must come out once at each of these ports, which have these coordinates.
    pub fn open_cast(&mut self, packet: Packet, cast: Cast, ports: HashMap<usize, [usize; AXES]>, cycle: u64) -> usize {
        let header = match cast {
            Cast::Box(reach) => Header::multicast(reach, packet.flits),
            Cast::Tree => Header::down_tree(packet.flits),
            Cast::Sum(summands, _) => Header::contribution(summands, packet.flits),
            Cast::Returned => Header::new(packet.address, packet.flits, packet.ordered),
        };
        let copies = Copies { cast, unfinished: ports.len(), awaited: ports };
        self.enter(Packet { ordered: true, ..packet }, header, Some(Box::new(copies)), cycle)
    }

    fn enter(&mut self, packet: Packet, header: Header, copies: Option<Box<Copies>>, cycle: u64) -> usize {
        let (index, serial) = (self.free.pop().unwrap_or(self.entries.len()), self.serials);
        self.serials += 1;
        let head = (serial << ENTRY_BITS | index as u64) << 32 | u64::from(header.to_bits());
        let cast = copies.as_ref().map(|copies| &copies.cast);
        let (is_returned, is_sum) = (cast == Some(&Cast::Returned), matches!(cast, Some(Cast::Sum(..))));
        let delivery = Delivery { packet, sent: cycle, is_returned, is_sum };
        let entry = Entry { delivery, serial, head, awaited: true, copies };
        let of_copies = entry.copies.iter().flat_map(|copies| copies.awaited.values().copied());
        let addresses = of_copies.chain(entry.copies.is_none().then_some(packet.address));
        for flow in addresses.filter_map(|address| entry.flow(address)) {
            self.flows.entry(flow).or_default().in_flight += 1;
        }
        match self.entries.get_mut(index) {
            Some(free) => *free = entry,
            None => self.entries.push(entry),
        }
        index
    }

    /// What to send; `None` past the tail.
    pub fn flit(&self, entry: usize, index: usize) -> Option<Flit> {
        let entry = &self.entries[entry];
        (index < entry.delivery.packet.flits).then(|| entry.flit(index))
    }

    /// The entry and the packet that a head belongs to, if it is in flight.
    pub fn identify(&self, head: u64) -> Option<(usize, Packet)> {
        let index = (head >> 32) as usize % (1 << ENTRY_BITS);
        let entry = self.entries.get(index).filter(|entry| entry.awaited && entry.head >> 32 == head >> 32)?;
        Some((index, entry.delivery.packet))
    }

    /// Checks a flit that has left a port, and tells of the packet that it completes.
    pub fn receive(&mut self, port: usize, flit: Flit, cycle: u64) -> Option<Delivery> {
        if flit.head {
            self.begin(port, flit.data, cycle);
        }
        let Some(arrival) = &mut self.arrivals[port] else {
            self.faults.corrupted += u64::from(!flit.head);
            return None;
        };
        let entry = &self.entries[arrival.entry];
        let wrong_bits = (entry.flit(arrival.flits).data ^ flit.data) & if flit.head { KEPT_BITS } else { !0 };
        arrival.intact &= wrong_bits == 0 && cycle == arrival.began + arrival.flits as u64;
        arrival.flits += 1;
        if arrival.flits == entry.delivery.packet.flits { self.close(port) } else { None }
    }

    fn begin(&mut self, port: usize, head: u64, cycle: u64) {
        self.close(port);
        let Some((entry, packet)) = self.identify(head) else {
            self.faults.duplicated += 1;
            return;
        };
        let known = &mut self.entries[entry];
        let (address, awaited) = match &mut known.copies {
            Some(copies) => (copies.awaited.remove(&port), !copies.awaited.is_empty()),
            None => (Some(packet.address), false),
        };
        let Some(address) = address else {
            self.faults.misrouted += 1;
            return;
        };
        known.awaited = awaited;
        let is_marked_wrongly = Header::from_bits(head as u32).is_returned() != known.delivery.is_returned;
        self.faults.misrouted += u64::from(known.copies.is_none() && packet.destination != port || is_marked_wrongly);
        self.arrivals[port] = Some(Arrival { entry, flow: known.flow(address), flits: 0, began: cycle, intact: true });
    }

    fn close(&mut self, port: usize) -> Option<Delivery> {
        let arrival = self.arrivals[port].take()?;
        let Entry { delivery, serial, .. } = self.entries[arrival.entry];
        self.faults.corrupted += u64::from(!arrival.intact || arrival.flits != delivery.packet.flits);
        if let Some(key) = arrival.flow {
            let flow = self.flows.get_mut(&key).expect("opened with the packet");
            self.faults.reordered += u64::from(serial < flow.latest_serial);
            flow.latest_serial = flow.latest_serial.max(serial);
            flow.in_flight -= 1;
            if flow.in_flight == 0 {
                self.flows.remove(&key);
            }
        }
        if let Some(copies) = &mut self.entries[arrival.entry].copies {
            copies.unfinished -= 1;
            if copies.unfinished > 0 {
                return None;
            }
        }
        self.free.push(arrival.entry);
        Some(delivery)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The port and cycle of each flit of two ordered packets: three flits, then one.
    type Trace = Vec<(usize, Flit, u64)>;

    fn judge(spoil: impl Fn(&mut Trace)) -> (Faults, usize) {
        let mut board = Scoreboard::new(2);
        let mut flits = vec![];
        for length in [3, 1] {
            let packet =
                Packet { source: 0, destination: 1, address: [1, 0, 0], flits: length, ordered: true, created: 0 };
            let entry = board.open(packet, 0);
            flits.extend((0..).map_while(|index| board.flit(entry, index)));
        }
        let mut trace: Trace = flits.into_iter().zip(10..).map(|(flit, cycle)| (1, flit, cycle)).collect();
        spoil(&mut trace);
        for (port, flit, cycle) in trace {
            board.receive(port, flit, cycle);
        }
        (board.faults, board.in_flight())
    }

    #[test]
    fn each_kind_of_fault_is_caught() {
        let none = Faults::default();
        let corrupted = (Faults { corrupted: 1, ..none }, 0);
        assert_eq!(judge(|_| {}), (none, 0));
        assert_eq!(judge(|trace| trace[0].1.data ^= 0x7f_ffff), (none, 0), "routers own the address");
        assert_eq!(judge(|trace| trace[0].1.data |= 0xff_ffff), (Faults { misrouted: 1, ..none }, 0), "returned");
        assert_eq!(judge(|trace| trace[0].1.data ^= 1 << 31), corrupted);
        assert_eq!(judge(|trace| trace[2].1.data ^= 1 << 63), corrupted);
        assert_eq!(judge(|trace| trace[2].2 += 1), corrupted);
        assert_eq!(judge(|trace| _ = trace.remove(2)), corrupted);
        assert_eq!(judge(|trace| trace.insert(3, trace[2])), corrupted);
        assert_eq!(judge(|trace| trace.push(trace[3])), (Faults { duplicated: 1, ..none }, 0));
        assert_eq!(judge(|trace| trace[3].0 = 0), (Faults { misrouted: 1, ..none }, 0));
        assert_eq!(judge(|trace| trace.rotate_right(1)), (Faults { reordered: 1, ..none }, 0));
        assert_eq!(judge(|trace| trace.truncate(3)), (none, 1), "a lost packet stays in flight");
    }

    #[test]
    fn a_sum_must_reach_each_of_its_ports_once_with_every_bit() {
        let judge = |arrivals: &[(usize, u64)]| {
            let mut board = Scoreboard::new(3);
            let packet = Packet { source: 0, destination: 0, address: [0; 3], flits: 2, ordered: true, created: 0 };
            let ports = HashMap::from([(0, [0, 0, 0]), (1, [1, 0, 0])]);
            let entry = board.open_cast(packet, Cast::Sum(Summands::Floats, vec![7]), ports, 0);
            let head = board.flit(entry, 0).unwrap();
            for &(port, data) in arrivals {
                board.receive(port, head, 10);
                board.receive(port, Flit { data, head: false }, 11);
            }
            (board.faults == Faults::default(), board.in_flight())
        };
        assert_eq!(judge(&[(1, 7), (0, 7)]), (true, 0));
        assert_eq!(judge(&[(1, 7)]), (true, 1));
        for wrong in [&[(1, 7), (0, 6)][..], &[(1, 7), (1, 7), (0, 7)], &[(2, 7), (1, 7), (0, 7)]] {
            assert_eq!(judge(wrong), (false, 0));
        }
    }
}
