//! The model of a host behind the switch. Its ports are circuits; what it sends through them, and when, is decided here.
//!
//! Device `d` is reached through link `d` modulo four. A link takes the devices' [`mailbox`]es and their plain
//! [`accesses`] in turn.

mod accesses;
mod mailbox;
mod message;

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use nearbank_circuits::cxl::{Class, HOST_LINKS, Header, Link, MAX_DEVICES};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::device::host_map::State;
use nearbank_circuits::isa::Cell;
use nearbank_netlist::{Io, Pack, Simulator};

use super::streams::StreamPorts;
use crate::{Routines, Word, from_port_words};
use accesses::Accesses;
pub(super) use mailbox::Mailbox;
use message::{Pieces, Request, Tag};

/// The switch moves a message in so many cycles, and a flit holds as many messages.
const ROUND: u64 = 3;

/// A word of some device's DRAM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The device.
    pub device: usize,
    /// Its channel.
    pub channel: usize,
    /// The word in that.
    pub cell: Cell,
}

struct HostLink {
    requests: StreamPorts,
    responses: StreamPorts,
    /// What is left of the request in hand, and whether its next beat is on the port.
    beats: VecDeque<Vec<u32>>,
    is_offering: bool,
    next_request: u64,
    /// Counts through the link's devices, twice for each.
    turn: usize,
}

pub(super) struct SwitchHost {
    links: Vec<HostLink>,
    mailboxes: Vec<Mailbox>,
    accesses: Vec<Accesses>,
    /// What the plain reads have given, or will, in the order in which they were asked for.
    read: Vec<Word>,
    /// The first device to have refused a request.
    refusing: Option<usize>,
    cycle: u64,
}

impl SwitchHost {
    pub fn new(simulator: &Simulator, devices: usize, size: DeviceSize) -> Result<Self> {
        let link = |link| -> Result<_> {
            let ports = |name| StreamPorts::new(simulator, &format!("{name}_{link}"));
            let (requests, responses) = (ports("host_requests")?, ports("host_responses")?);
            Ok(HostLink { requests, responses, beats: VecDeque::new(), is_offering: false, next_request: 0, turn: 0 })
        };
        Ok(Self {
            links: (0..HOST_LINKS.min(devices)).map(link).collect::<Result<_>>()?,
            mailboxes: (0..devices).map(|_| Mailbox::new(size)).collect(),
            accesses: (0..devices).map(|_| Accesses::default()).collect(),
            read: vec![],
            refusing: None,
            cycle: 0,
        })
    }

    pub fn mailbox(&mut self, device: usize) -> &mut Mailbox {
        &mut self.mailboxes[device]
    }

    /// Gives each device no more of its link for instructions than it would have among so many that all want theirs.
    pub fn share_among(&mut self, devices: usize, lanes: usize) {
        let message_cycles = ROUND.max((Link::flit_gap(lanes) as u64 + 8).div_ceil(ROUND));
        for mailbox in &mut self.mailboxes {
            mailbox.line_cycles = mailbox.line_cycles.max(message_cycles * devices.div_ceil(HOST_LINKS) as u64);
        }
    }

    /// Queues a write of `word`, or else a read.
    pub fn access(&mut self, Location { device, channel, cell }: Location, word: Option<&Word>) {
        self.accesses[device].add(channel, cell, word);
        if word.is_none() {
            self.accesses[device].places.push_back(self.read.len());
            self.read.push(Word::default());
        }
    }

    pub fn load_code(&mut self, routines: &Routines) {
        self.accesses.iter_mut().for_each(|accesses| accesses.add_code(routines));
    }

    /// The plain accesses and the writes of code that have no response yet.
    pub fn outstanding(&self) -> usize {
        self.accesses.iter().map(Accesses::outstanding).sum()
    }

    /// None may be outstanding.
    pub fn take_read_words(&mut self) -> Vec<Word> {
        std::mem::take(&mut self.read)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.refusing.is_none(), "device {} refused a request of the host", self.refusing.unwrap_or(0));
        Ok(())
    }

    /// Sets the ports' inputs for the coming edge. Every `ready` is registered, so it tells what that edge takes.
    pub fn step(&mut self, io: &mut Io<'_>) {
        for link in 0..self.links.len() {
            self.take_response(link, io);
            if self.links[link].beats.is_empty() && self.cycle >= self.links[link].next_request {
                self.pick_request(link);
            }
            let HostLink { requests, beats, is_offering, .. } = &mut self.links[link];
            if std::mem::replace(is_offering, !beats.is_empty()) != *is_offering {
                io.set_words(&requests.valid, &[(*is_offering).into()]);
            }
            if let Some(beat) = beats.front() {
                io.set_words(&requests.data, beat);
                beats.drain(..usize::from(io.is_high(&requests.ready)));
            }
        }
        self.cycle += 1;
    }

    fn pick_request(&mut self, index: usize) {
        let link = &mut self.links[index];
        let queues = 2 * (self.mailboxes.len() - index).div_ceil(HOST_LINKS);
        let next = |turn: usize| -> Option<(usize, usize, Request)> {
            let device = index + HOST_LINKS * (turn % queues / 2);
            let request = if turn.is_multiple_of(2) {
                self.mailboxes[device].requests.pop_front()
            } else {
                self.accesses[device].next()
            };
            Some((turn, device, request?))
        };
        if let Some((turn, device, request)) = (link.turn..link.turn + queues).find_map(next) {
            link.beats.extend(request.beats(MAX_DEVICES + index, device));
            (link.turn, link.next_request) = ((turn + 1) % queues, self.cycle + ROUND);
        }
    }

    fn take_response(&mut self, link: usize, io: &mut Io<'_>) {
        let ports = &self.links[link].responses;
        if self.cycle == 0 {
            io.set_words(&ports.ready, &[1]);
        }
        if !io.is_high(&ports.valid) {
            return;
        }
        let beat = Vec::from_iter(io.words(&ports.data));
        let (word, header) = beat.split_at(Pieces::default().len());
        let header = Header::from_words(header);
        let (device, lanes) = (header.source.index(), from_port_words(word.iter().copied()));
        self.refusing = self.refusing.or(header.refused.then_some(device));
        match Tag::of(header) {
            Tag::Event => self.mailboxes[device].hear(State::from_words(word)),
            Tag::Words => self.mailboxes[device].received.push_back(lanes),
            Tag::Access => {
                let accesses = &mut self.accesses[device];
                if header.class == Class::Drs {
                    self.read[accesses.places.pop_front().expect("it answers a read")] = lanes;
                }
                if !header.more {
                    accesses.answered();
                }
            }
        }
    }
}
