//! Feeds each device its program, and says why a run did not finish.

use std::fmt;
use std::ops::ControlFlow;

use anyhow::{Error, Result, anyhow};
use nearbank_circuits::isa::{Fault, Instruction, Opcode, Status};
use nearbank_netlist::{Io, Pack, Port, Simulator};

use crate::{Host, Word, from_port_words, to_port_words};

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

struct StreamPorts {
    valid: Port,
    data: Port,
    ready: Port,
}

/// One device's ports.
pub(super) struct Ports {
    device: Option<usize>,
    instructions: StreamPorts,
    from_host: StreamPorts,
    to_host: StreamPorts,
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
        let stream = |name: &str| -> Result<_> {
            let port = |signal: &str| simulator.port(&format!("{name}{element}_{signal}"));
            Ok(StreamPorts { valid: port("valid")?, data: port("data")?, ready: port("ready")? })
        };
        Ok(Self {
            device,
            instructions: stream("instructions")?,
            from_host: stream("from_host")?,
            to_host: stream("to_host")?,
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
    /// Instructions that the device has taken or takes at the coming edge.
    sent: usize,
    /// The instruction that is on the port.
    shown: Option<usize>,
    /// The cycle at which each instruction started.
    pub starts: Vec<u64>,
    offered: Option<Word>,
    /// Words that the device has taken from the host.
    pub taken: u64,
    to_send: usize,
    to_receive: usize,
    pub is_done: bool,
}

impl Progress {
    pub fn of(program: &[Instruction]) -> Self {
        let words =
            |opcode| program.iter().filter(|instruction| instruction.opcode == opcode).map(Instruction::count).sum();
        Self { to_send: words(Opcode::WrHost), to_receive: words(Opcode::RdHost), ..Self::default() }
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

/// The host's ends of one device's three streams, for one program.
struct Session<'a> {
    program: &'a [Instruction],
    host: &'a mut dyn Host,
    progress: &'a mut Progress,
    ports: &'a Ports,
}

impl Session<'_> {
    fn check_done(&mut self, io: &mut Io<'_>) {
        let progress = &mut *self.progress;
        progress.is_done = progress.starts.len() == self.program.len()
            && (progress.to_send, progress.to_receive) == (0, 0)
            && !io.is_high(&self.ports.calling)
            && !io.is_high(&self.ports.receiving);
        if progress.is_done {
            io.set_words(&self.ports.from_host.valid, &[0]);
        }
    }

    /// Sets the inputs for the coming edge, and tells whether the device has got anywhere. Every `ready` is
    /// registered, so it tells what that edge takes.
    fn step(&mut self, cycle: u64, io: &mut Io<'_>) -> bool {
        let (ports, progress) = (self.ports, &mut *self.progress);
        let (starts, sends_word) = (io.is_high(&ports.started), io.is_high(&ports.to_host.valid));
        if starts {
            progress.starts.push(cycle);
        }

        let next = self.program.get(progress.sent);
        io.set_words(&ports.instructions.valid, &[next.is_some().into()]);
        if let Some(instruction) = next {
            if progress.shown.replace(progress.sent) != Some(progress.sent) {
                io.set_words(&ports.instructions.data, &instruction.to_words());
            }
            progress.sent += usize::from(io.is_high(&ports.instructions.ready));
        }

        io.set_words(&ports.to_host.ready, &[1]);
        if sends_word {
            self.host.receive(from_port_words(io.words(&ports.to_host.data)));
            progress.to_receive = progress.to_receive.saturating_sub(1);
        }

        if progress.offered.is_none() && progress.to_send > 0 {
            progress.offered = self.host.supply();
        }
        io.set_words(&ports.from_host.valid, &[progress.offered.is_some().into()]);
        if let Some(word) = &progress.offered {
            io.set_words(&ports.from_host.data, &to_port_words(word));
            if io.is_high(&ports.from_host.ready) {
                progress.offered = None;
                progress.taken += 1;
                progress.to_send -= 1;
            }
        }
        starts || sends_word || io.is_high(&ports.returned) || io.is_high(&ports.received)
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
    until: Until,
    cycle: u64,
    last_progress: u64,
    /// The cycles without progress after which the run is given up.
    patience: u64,
}

impl<'a> Sessions<'a> {
    pub fn new<'work: 'a>(
        work: Vec<Assignment<'work>>,
        ports: &'a [Ports],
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
        Self { sessions: work.into_iter().map(session).collect(), until, cycle, last_progress: cycle, patience }
    }

    fn has_ended(&self) -> bool {
        let done = self.sessions.iter().filter(|session| session.progress.is_done).count();
        done == self.sessions.len() || self.until == Until::OneEnds && done > 0
    }

    /// Sets the inputs for the coming edge, unless the run has ended or never will.
    pub fn step(&mut self, io: &mut Io<'_>) -> ControlFlow<()> {
        let mut faulted = false;
        for session in self.sessions.iter_mut().filter(|session| !session.progress.is_done) {
            session.check_done(io);
            // The fault lies in the first 32 bits of the status, which are zero without one.
            faulted |= io.is_high(&session.ports.status);
        }
        if self.has_ended() || faulted || self.cycle - self.last_progress > self.patience {
            return ControlFlow::Break(());
        }
        for session in self.sessions.iter_mut().filter(|session| !session.progress.is_done) {
            if session.step(self.cycle, io) {
                self.last_progress = self.cycle;
            }
        }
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
        let device = |session: &Session<'_>| session.ports.device.unwrap_or(0);
        let fault = self.sessions.iter().find_map(|session| session.fault(io, started[device(session)]));
        if let Some(error) = fault.or_else(|| if self.has_ended() { None } else { self.hang(io) }) {
            return Err(error);
        }
        for session in self.sessions.iter().filter(|session| session.progress.is_done) {
            started[device(session)] = started[device(session)].wrapping_add(session.program.len() as u32);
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
