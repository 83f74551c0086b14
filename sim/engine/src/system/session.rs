//! Feeds each device its program, and says why a run did not finish.

use std::fmt;
use std::ops::ControlFlow;

use anyhow::{Error, Result, anyhow};
use nearbank_circuits::isa::{Fault, Instruction, Opcode, Status};
use nearbank_netlist::{Io, Port, Simulator};

use super::streams::Streams;
use super::switch_host::SwitchHost;
use crate::{Host, Word};

/// How many of the other waiting devices an error lists.
const OTHERS_NAMED: usize = 3;

/// The error for an instruction that stopped its device.
#[derive(Debug)]
pub(crate) struct Halt {
    /// Its place in the program.
    pub index: usize,
    /// `None` for a lone device.
    pub device: Option<usize>,
    instruction: Instruction,
    cause: String,
}

impl fmt::Display for Halt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, device, instruction, cause } = self;
        write!(out, "instruction {index} (`{instruction}`) stopped {}: {cause}", device_name(*device))
    }
}

impl std::error::Error for Halt {}

fn device_name(device: Option<usize>) -> String {
    device.map_or("the device".into(), |device| format!("device {device}"))
}

/// One device's ports.
pub(super) struct Ports {
    device: Option<usize>,
    streams: Streams,
    pub started: Port,
    calling: Port,
    returned: Port,
    sending: Port,
    receiving: Port,
    received: Port,
    pub posted: Port,
    pub status: Port,
}

impl Ports {
    /// Those of a cluster's device, or with `None` of a lone one.
    pub fn new(simulator: &Simulator, device: Option<usize>) -> Result<Self> {
        let element = device.map_or(String::new(), |device| format!("_{device}"));
        let port = |name: &str| simulator.port(&format!("{name}{element}"));
        Ok(Self {
            device,
            streams: Streams::new(simulator, &element)?,
            started: port("started")?,
            calling: port("calling")?,
            returned: port("returned")?,
            sending: port("sending")?,
            receiving: port("receiving")?,
            received: port("received")?,
            posted: port("posted")?,
            status: port("status")?,
        })
    }
}

/// How far a program has got. It outlives a run that ends before the program does.
#[derive(Debug, Default)]
pub(super) struct Progress {
    /// Instructions that have left the host, or leave at the coming edge.
    pub sent: usize,
    /// The instruction that is on the device's own port.
    pub shown: Option<usize>,
    /// The cycle at which each instruction started.
    pub starts: Vec<u64>,
    pub offered: Option<Word>,
    /// Words that have left the host.
    pub taken: u64,
    pub to_send: usize,
    /// The words of its `RD_HOST`s, those that a host on the switch has asked for, and those that have yet to come.
    pub words_out: usize,
    pub claimed: usize,
    pub to_receive: usize,
    /// The cycle at which its work was over, and whether its host knows.
    pub ended_at: Option<u64>,
    pub is_done: bool,
}

impl Progress {
    pub fn of(program: &[Instruction]) -> Self {
        let words =
            |opcode| program.iter().filter(|instruction| instruction.opcode == opcode).map(Instruction::count).sum();
        let words_out = words(Opcode::RdHost);
        Self { to_send: words(Opcode::WrHost), words_out, to_receive: words_out, ..Self::default() }
    }
}

/// A program for one device, with its host.
pub(super) struct Assignment<'a> {
    pub device: usize,
    pub program: &'a [Instruction],
    pub host: &'a mut dyn Host,
    pub progress: &'a mut Progress,
}

/// When a run returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    AllEnd,
    OneEnds,
}

/// One program on its device.
struct Session<'a> {
    program: &'a [Instruction],
    host: &'a mut dyn Host,
    progress: &'a mut Progress,
    ports: &'a Ports,
}

impl Session<'_> {
    fn device(&self) -> usize {
        self.ports.device.unwrap_or(0)
    }

    /// The device's status ports only time the end. A host on the switch must hear of it.
    fn check_done(&mut self, cycle: u64, io: &mut Io<'_>, switch: Option<&mut SwitchHost>) {
        let (device, progress) = (self.device(), &mut *self.progress);
        let has_ended = progress.starts.len() == self.program.len()
            && (progress.to_send, progress.to_receive) == (0, 0)
            && !io.is_high(&self.ports.calling)
            && !io.is_high(&self.ports.receiving);
        if has_ended {
            progress.ended_at.get_or_insert(cycle);
            progress.is_done = switch.is_none_or(|switch| switch.mailbox(device).knows_of_end(self.program, progress));
            self.ports.streams.rest(io);
        }
    }

    /// Does the host's part of a cycle, and tells whether the device has got anywhere.
    fn step(&mut self, cycle: u64, io: &mut Io<'_>, switch: Option<&mut SwitchHost>) -> bool {
        let (device, ports, starts) = (self.device(), self.ports, io.is_high(&self.ports.started));
        if starts {
            self.progress.starts.push(cycle);
        }
        let has_word = match switch {
            Some(switch) => switch.mailbox(device).feed(cycle, self.program, self.host, self.progress),
            None => ports.streams.feed(io, self.program, self.host, self.progress),
        };
        starts || has_word || io.is_high(&ports.returned) || io.is_high(&ports.received)
    }

    fn halt(&self, index: usize, cause: String) -> Error {
        Halt { index, device: self.ports.device, instruction: self.program[index], cause }.into()
    }

    /// `earlier` instructions had started before this program.
    fn fault(&self, io: &Io<'_>, earlier: u32) -> Option<Error> {
        let status = Some(io.get::<Status>(&self.ports.status)).filter(|status| status.fault != Fault::None)?;
        Some(self.halt(status.instruction.to_u32().wrapping_sub(earlier) as usize, status.to_string()))
    }

    /// The instruction at which an unfinished device waits for other devices, and what it waits for.
    fn wait_for_others(&self, io: &Io<'_>) -> Option<(usize, &'static str)> {
        let index = self.progress.starts.len().checked_sub(1)?;
        match (self.program[index].opcode, io.is_high(&self.ports.receiving), io.is_high(&self.ports.sending)) {
            (Opcode::RecvCxl, true, _) => Some((index, "no device sent all of its words")),
            (Opcode::SendCxl | Opcode::BcastCxl, _, true) if self.progress.to_send == 0 => {
                Some((index, "its outbox is full, and no RECV_CXL took an earlier message"))
            }
            _ => None,
        }
    }

    /// Why a device that waits for no other has not finished.
    fn own_trouble(&self, io: &Io<'_>, patience: u64) -> Error {
        let started = self.progress.starts.len();
        let last_call = self.program[..started].iter().rposition(|started| started.opcode == Opcode::Riscv);
        match last_call.filter(|_| io.is_high(&self.ports.calling)) {
            Some(index) => self.halt(index, format!("its routine did not return within {patience} cycles")),
            None => anyhow!(
                "{} stopped after starting {started} of {} instructions, with {} words still to come from the host",
                device_name(self.ports.device),
                self.program.len(),
                self.progress.to_send
            ),
        }
    }
}

/// A run on every device that has a program.
pub(super) struct Sessions<'a> {
    sessions: Vec<Session<'a>>,
    switch: Option<&'a mut SwitchHost>,
    until: Until,
    cycle: u64,
    last_progress: u64,
    /// The cycles without progress after which the run is given up.
    patience: u64,
}

impl<'a> Sessions<'a> {
    pub fn new<'work: 'a>(
        work: Vec<Assignment<'work>>,
        (ports, switch): (&'a [Ports], Option<&'a mut SwitchHost>),
        until: Until,
        cycle: u64,
        patience: u64,
    ) -> Self {
        let session = |Assignment { device, program, host, progress }: Assignment<'work>| Session {
            program,
            host,
            progress,
            ports: &ports[device],
        };
        Self { sessions: work.into_iter().map(session).collect(), switch, until, cycle, last_progress: cycle, patience }
    }

    fn has_ended(&self) -> bool {
        let done = self.sessions.iter().filter(|session| session.progress.is_done).count();
        done == self.sessions.len() || self.until == Until::OneEnds && done > 0
    }

    /// Sets the inputs for the coming edge, unless the run has ended or never will.
    pub fn step(&mut self, io: &mut Io<'_>) -> ControlFlow<()> {
        let mut faulted = false;
        for session in self.sessions.iter_mut().filter(|session| !session.progress.is_done) {
            session.check_done(self.cycle, io, self.switch.as_deref_mut());
            // The fault lies in the first 32 bits of the status, which are zero without one.
            faulted |= io.is_high(&session.ports.status);
        }
        if self.has_ended() || faulted || self.cycle - self.last_progress > self.patience {
            return ControlFlow::Break(());
        }
        for session in self.sessions.iter_mut().filter(|session| !session.progress.is_done) {
            if session.step(self.cycle, io, self.switch.as_deref_mut()) {
                self.last_progress = self.cycle;
            }
        }
        self.switch.iter_mut().for_each(|switch| switch.step(io));
        self.cycle += 1;
        ControlFlow::Continue(())
    }

    /// The words that these programs have taken from their hosts.
    pub fn words_from_host(&self) -> u64 {
        self.sessions.iter().map(|session| session.progress.taken).sum()
    }

    /// Says why the run broke off, if it has not ended. Each device had `started` so many instructions before its
    /// program, and those of the programs that have ended are added.
    pub fn finish(self, io: &Io<'_>, started: &mut [u32]) -> Result<()> {
        self.switch.as_deref().map_or(Ok(()), SwitchHost::check)?;
        let fault = self.sessions.iter().find_map(|session| session.fault(io, started[session.device()]));
        if let Some(error) = fault.or_else(|| if self.has_ended() { None } else { self.hang(io) }) {
            return Err(error);
        }
        for session in self.sessions.iter().filter(|session| session.progress.is_done) {
            started[session.device()] = started[session.device()].wrapping_add(session.program.len() as u32);
        }
        Ok(())
    }

    /// A device that is stuck by itself is the likely cause of the others' waits, so it comes first.
    fn hang(&self, io: &Io<'_>) -> Option<Error> {
        let mut waits = vec![];
        for session in self.sessions.iter().filter(|session| !session.progress.is_done) {
            let Some((index, cause)) = session.wait_for_others(io) else {
                return Some(session.own_trouble(io, self.patience));
            };
            waits.push((session, index, cause));
        }
        let (&(session, index, cause), others) = waits.split_first()?;
        let mut cause = format!("{cause} within {} idle cycles", self.patience);
        for (other, index, _) in others.iter().take(OTHERS_NAMED) {
            cause += &format!("; {} waits at instruction {index}", device_name(other.ports.device));
        }
        if others.len() > OTHERS_NAMED {
            cause += &format!("; {} more wait too", others.len() - OTHERS_NAMED);
        }
        Some(session.halt(index, cause))
    }
}
