//! Plays the device or the host behind one port: it sends requests, answers those that come, and checks every beat.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::cxl::{Class, Header, MAX_DEVICES};
use nearbank_netlist::{Io, Pack, Port, Simulator};

use super::flows::{Flows, Message, Pieces, WORD_PIECES, is_request};
use crate::rig::{Failure, Random, Throttle};

/// With this many beats of responses unsent, an endpoint takes no more requests. A fabric that lets
/// requests block responses then deadlocks.
const RESPONSE_BACKLOG: usize = 4;

struct Stream {
    name: &'static str,
    valid: Port,
    data: Port,
    ready: Port,
    throttle: Throttle,
    /// A beat is on offer, or for a stream out of the port must be.
    held: bool,
}

impl Stream {
    fn new(simulator: &Simulator, name: &'static str) -> Result<Self> {
        let port = |signal| simulator.port(&format!("{name}_{signal}"));
        let (valid, data, ready) = (port("valid")?, port("data")?, port("ready")?);
        Ok(Self { name, valid, data, ready, throttle: Throttle::default(), held: false })
    }
}

struct Sender {
    stream: Stream,
    waiting: VecDeque<Pieces>,
}

impl Sender {
    /// Tells whether the port refused a beat.
    fn step(&mut self, io: &mut Io<'_>, random: &mut Random) -> bool {
        let Stream { valid, data, ready, throttle, held, .. } = &mut self.stream;
        if let Some(beat) = self.waiting.front().filter(|_| !*held && throttle.is_open(random)) {
            io.set_words(data, beat);
            *held = true;
        }
        io.set_words(valid, &[(*held).into()]);
        if *held && io.is_high(ready) {
            self.waiting.pop_front();
            *held = false;
        }
        *held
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
    /// Cycles in which the port refused a request.
    pub refusals: usize,
    /// Flits that failed their CRC.
    pub damaged_flits: usize,
    requests: Sender,
    /// To the host, and to devices.
    responses: [Sender; 2],
    /// The host's requests, devices' requests, and responses.
    receivers: [Stream; 3],
    damaged: Port,
}

impl Endpoint {
    pub fn new(port: &Simulator, ids: Vec<usize>) -> Result<Self> {
        let stream = |name| Stream::new(port, name);
        let sender = |name| stream(name).map(|stream| Sender { stream, waiting: VecDeque::new() });
        Ok(Self {
            ids,
            arrivals: vec![],
            refusals: 0,
            damaged_flits: 0,
            requests: sender("l2r_requests")?,
            responses: [sender("l2h")?, sender("l2r_responses")?],
            receivers: [stream("h2l")?, stream("r2l_requests")?, stream("r2l_responses")?],
            damaged: port.port("damaged")?,
        })
    }

    /// Sets the gaps and stalls of all six streams.
    pub fn throttle(&mut self, throttle: Throttle) {
        let senders = self.responses.iter_mut().chain([&mut self.requests]).map(|sender| &mut sender.stream);
        senders.chain(&mut self.receivers).for_each(|stream| stream.throttle = throttle);
    }

    /// Takes no requests for this long.
    pub fn shut_for(&mut self, cycles: u32) {
        self.receivers[..2].iter_mut().for_each(|stream| stream.throttle = Throttle::shut_for(cycles));
    }

    /// Beats of requests that the port has yet to take.
    pub fn backlog(&self) -> usize {
        self.requests.waiting.len()
    }

    pub fn send(&mut self, flows: &mut Flows, message: &Message) {
        flows.add(message);
        let sender = match is_request(message.header) {
            true => &mut self.requests,
            false => &mut self.responses[usize::from(message.header.destination.index() < MAX_DEVICES)],
        };
        sender.waiting.extend(message.beats());
    }

    /// Sends a request that nobody should get.
    pub fn send_stray(&mut self, message: &Message) {
        self.requests.waiting.extend(message.beats());
    }

    /// Drops all work, as a reset of the port does.
    pub fn forget(&mut self) {
        for sender in self.responses.iter_mut().chain([&mut self.requests]) {
            sender.waiting.clear();
            sender.stream.held = false;
        }
        self.receivers.iter_mut().for_each(|stream| stream.held = false);
    }

    /// Drives and checks one cycle. A request is answered from the cycle after its last beat.
    pub fn step(&mut self, io: &mut Io<'_>, cycle: u64, flows: &mut Flows, random: &mut Random) -> Result<()> {
        self.damaged_flits += usize::from(io.is_high(&self.damaged));
        self.refusals += usize::from(self.requests.step(io, random));
        for sender in &mut self.responses {
            sender.step(io, random);
        }
        for index in 0..self.receivers.len() {
            let Some((header, receiver)) = self.receive(index, io, cycle, flows, random)? else { continue };
            self.arrivals.push(Arrival { cycle, class: header.class, source: header.source.index() });
            if is_request(header) {
                self.send(flows, &Message::response(random, header, receiver));
            }
        }
        Ok(())
    }

    /// The header of a last beat that the coming edge takes, and the ID that it is for.
    fn receive(
        &mut self,
        index: usize,
        io: &mut Io<'_>,
        cycle: u64,
        flows: &mut Flows,
        random: &mut Random,
    ) -> Result<Option<(Header, usize)>> {
        let has_room = self.responses.get(index).is_none_or(|sender| sender.waiting.len() < RESPONSE_BACKLOG);
        let stream = &mut self.receivers[index];
        let (valid, ready) = (io.is_high(&stream.valid), stream.throttle.is_open(random) && has_room);
        let (name, port) = (stream.name, self.ids[0]);
        let failure =
            |expected: String, actual| Failure::error(cycle, &format!("{name} of port {port}"), expected, actual);
        io.set_words(&stream.ready, &[ready.into()]);
        if std::mem::replace(&mut stream.held, valid && !ready) && !valid {
            return Err(failure("a beat".into(), "a gap".into()));
        }
        if !(valid && ready) {
            return Ok(None);
        }

        let mut beat = Pieces::default();
        beat.iter_mut().zip(io.words(&stream.data)).for_each(|(piece, value)| *piece = value);
        let header = Header::from_words(&beat[WORD_PIECES..]);
        let receiver = if header.broadcast { port } else { header.destination.index() };
        let right_stream = if is_request(header) { usize::from(header.source.index() < MAX_DEVICES) } else { 2 };
        let is_ours = index == right_stream && self.ids.contains(&receiver);
        let expected = is_ours.then(|| flows.take(header, receiver)).flatten();
        if expected != Some(beat) {
            let expected = expected.map_or("no such beat".into(), |beat| format!("{beat:08x?}"));
            return Err(failure(expected, format!("{beat:08x?}")));
        }
        stream.held = header.more;
        Ok((!header.more).then_some((header, receiver)))
    }
}
