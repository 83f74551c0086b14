//! Plays the device or the host behind one port: it sends requests, answers those that come, and checks every beat.

use anyhow::Result;
use nearbank_circuits::cxl::{Class, Header, MAX_DEVICES};
use nearbank_netlist::{Io, Pack, Port, Simulator};

use super::flows::{Flows, Message, Pieces, WORD_PIECES, is_request, read_pieces};
use crate::rig::{Failure, Random, Receiver, Sender, Throttle};

/// With this many beats of responses unsent, an endpoint takes no more requests. A fabric that lets
/// requests block responses then deadlocks.
const RESPONSE_BACKLOG: usize = 4;
/// Among the streams out of a port, the one that follows the two of requests.
const RESPONSES: usize = 2;

/// A stream's ports, bound once.
struct StreamPorts {
    valid: Port,
    data: Port,
    ready: Port,
}

impl StreamPorts {
    fn new(simulator: &Simulator, name: &str) -> Result<Self> {
        let port = |signal| simulator.port(&format!("{name}_{signal}"));
        Ok(Self { valid: port("valid")?, data: port("data")?, ready: port("ready")? })
    }
}

/// A stream into the port.
struct Inward {
    ports: StreamPorts,
    sender: Sender<Pieces>,
}

impl Inward {
    fn step(&mut self, io: &mut Io<'_>, cycle: u64, random: &mut Random) {
        let may_start = self.sender.could_start() && self.sender.throttle.is_open(random);
        let beat = self.sender.offer(may_start);
        io.set_words(&self.ports.valid, &[beat.is_some().into()]);
        if let Some(beat) = beat {
            io.set_words(&self.ports.data, beat);
        }
        self.sender.hand_over(cycle, io.is_high(&self.ports.ready));
    }
}

/// A stream out of the port.
struct Outward {
    ports: StreamPorts,
    receiver: Receiver<Pieces>,
    /// A message's second beat must follow its first without a gap.
    in_mid_message: bool,
}

impl Outward {
    /// The beat that the coming edge takes.
    fn step(&mut self, io: &mut Io<'_>, cycle: u64, random: &mut Random, has_room: bool) -> Result<Option<Pieces>> {
        let ready = self.receiver.throttle.is_open(random) && has_room;
        io.set_words(&self.ports.ready, &[ready.into()]);
        let offered = io.is_high(&self.ports.valid).then(|| read_pieces(io, &self.ports.data));
        if std::mem::take(&mut self.in_mid_message) && offered.is_none() {
            return Err(Failure::error(cycle, &self.receiver.name, "a beat", "a gap"));
        }
        self.receiver.take(cycle, offered, ready)
    }
}

/// A message's last beat has come out of a port.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub cycle: u64,
    pub class: Class,
    pub source: usize,
}

pub(crate) struct Endpoint {
    /// The port IDs that it plays. Broadcasts are for the first.
    pub ids: Vec<usize>,
    pub arrivals: Vec<Arrival>,
    /// Flits that failed their CRC.
    pub damaged_flits: usize,
    requests: Inward,
    /// To the host, and to devices.
    responses: [Inward; 2],
    /// The host's requests, devices' requests, and responses.
    outwards: [Outward; 3],
    damaged: Port,
}

impl Endpoint {
    pub fn new(port: &Simulator, ids: Vec<usize>) -> Result<Self> {
        let open = Throttle::default();
        let inward = |name| StreamPorts::new(port, name).map(|ports| Inward { ports, sender: Sender::new(open) });
        let outward = |name| {
            let receiver = Receiver::new(&format!("{name} of port {}", ids[0]), open);
            StreamPorts::new(port, name).map(|ports| Outward { ports, receiver, in_mid_message: false })
        };
        Ok(Self {
            arrivals: vec![],
            damaged_flits: 0,
            requests: inward("l2r_requests")?,
            responses: [inward("l2h")?, inward("l2r_responses")?],
            outwards: [outward("h2l")?, outward("r2l_requests")?, outward("r2l_responses")?],
            damaged: port.port("damaged")?,
            ids,
        })
    }

    fn inwards(&mut self) -> impl Iterator<Item = &mut Inward> {
        std::iter::once(&mut self.requests).chain(&mut self.responses)
    }

    /// Sets the gaps and stalls of all six streams.
    pub fn throttle(&mut self, throttle: Throttle) {
        self.inwards().for_each(|stream| stream.sender.throttle = throttle);
        self.outwards.iter_mut().for_each(|stream| stream.receiver.throttle = throttle);
    }

    /// Takes no requests for this long.
    pub fn shut_for(&mut self, cycles: u32) {
        self.outwards[..RESPONSES].iter_mut().for_each(|stream| stream.receiver.throttle = Throttle::shut_for(cycles));
    }

    /// Beats of requests that the port has yet to take.
    pub fn backlog(&self) -> usize {
        self.requests.sender.waiting.len()
    }

    /// Cycles in which the port refused a request.
    pub fn refusals(&self) -> usize {
        self.requests.sender.refusals
    }

    pub fn send(&mut self, flows: &mut Flows, message: &Message) {
        flows.add(message);
        let stream = match is_request(message.header) {
            true => &mut self.requests,
            false => &mut self.responses[side(message.header.destination.index())],
        };
        stream.sender.waiting.extend(message.beats());
    }

    /// Sends a request that nobody should get.
    pub fn send_stray(&mut self, message: &Message) {
        self.requests.sender.waiting.extend(message.beats());
    }

    /// Drops all work, as a reset of the port does.
    pub fn forget(&mut self) {
        self.inwards().for_each(|stream| stream.sender.forget());
        for stream in &mut self.outwards {
            stream.receiver.forget();
            stream.in_mid_message = false;
        }
    }

    /// Drives and checks one cycle. A request is answered from the cycle after its last beat.
    pub fn step(&mut self, io: &mut Io<'_>, cycle: u64, flows: &mut Flows, random: &mut Random) -> Result<()> {
        self.damaged_flits += usize::from(io.is_high(&self.damaged));
        self.inwards().for_each(|stream| stream.step(io, cycle, random));
        for index in 0..self.outwards.len() {
            let has_room = self.responses.get(index).is_none_or(|back| back.sender.waiting.len() < RESPONSE_BACKLOG);
            let Some(beat) = self.outwards[index].step(io, cycle, random, has_room)? else { continue };
            let header = Header::from_words(&beat[WORD_PIECES..]);
            let id = if header.broadcast { self.ids[0] } else { header.destination.index() };
            let right_stream = if is_request(header) { side(header.source.index()) } else { RESPONSES };
            let expected = (index == right_stream && self.ids.contains(&id)).then(|| flows.take(header, id)).flatten();
            if expected != Some(beat) {
                let expected = expected.map_or("no such beat".into(), |beat| format!("{beat:08x?}"));
                let stream = &self.outwards[index].receiver.name;
                return Err(Failure::error(cycle, stream, expected, format!("{beat:08x?}")));
            }
            self.outwards[index].in_mid_message = header.more;
            if !header.more {
                self.arrivals.push(Arrival { cycle, class: header.class, source: header.source.index() });
                if is_request(header) {
                    self.send(flows, &Message::response(random, header, id));
                }
            }
        }
        Ok(())
    }
}

/// The index of the streams that serve a peer: the host's come before the devices'.
fn side(peer: usize) -> usize {
    usize::from(peer < MAX_DEVICES)
}
