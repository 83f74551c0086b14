//! The host's end of a device's ports.

use std::collections::VecDeque;
use std::fmt;
use std::ops::ControlFlow;

use anyhow::{Result, bail, ensure};
use nearbank_circuits::isa::{Fault, Instruction, Opcode, Status};
use nearbank_netlist::{Io, Pack, Port, Simulator};

use crate::{Word, from_port_words, to_port_words};

/// A run is given up after this many cycles in which no instruction starts, no call returns and no word
/// comes out.
const PATIENCE: u64 = 200_000;

/// The host's side of `RD_HOST` and `WR_HOST`.
pub trait Host {
    /// Takes a word that the device sent.
    fn receive(&mut self, word: Word);

    /// The next word to send, once there is one.
    fn supply(&mut self) -> Option<Word>;
}

/// A host whose words are known in advance.
#[derive(Clone, Debug, Default)]
pub struct ScriptedHost {
    /// Words still to send.
    pub outgoing: VecDeque<Word>,
    /// Words received.
    pub received: Vec<Word>,
}

impl Host for ScriptedHost {
    fn receive(&mut self, word: Word) {
        self.received.push(word);
    }

    fn supply(&mut self) -> Option<Word> {
        self.outgoing.pop_front()
    }
}

/// The error for an instruction that stopped the device.
#[derive(Debug)]
pub(crate) struct Halt {
    /// Its place in the program.
    pub index: usize,
    instruction: Instruction,
    cause: String,
}

impl fmt::Display for Halt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "instruction {} (`{}`) stopped the device: {}", self.index, self.instruction, self.cause)
    }
}

impl std::error::Error for Halt {}

struct StreamPorts {
    valid: Port,
    data: Port,
    ready: Port,
}

pub(crate) struct Ports {
    instructions: StreamPorts,
    from_host: StreamPorts,
    to_host: StreamPorts,
    started: Port,
    calling: Port,
    returned: Port,
    pub posted: Port,
    pub status: Port,
}

impl Ports {
    pub fn new(simulator: &Simulator) -> Result<Self> {
        let stream = |name: &str| -> Result<_> {
            let port = |signal: &str| simulator.port(&format!("{name}_{signal}"));
            Ok(StreamPorts { valid: port("valid")?, data: port("data")?, ready: port("ready")? })
        };
        Ok(Self {
            instructions: stream("instructions")?,
            from_host: stream("from_host")?,
            to_host: stream("to_host")?,
            started: simulator.port("started")?,
            calling: simulator.port("calling")?,
            returned: simulator.port("returned")?,
            posted: simulator.port("posted")?,
            status: simulator.port("status")?,
        })
    }
}

/// The host's ends of the three streams, for one program.
pub(crate) struct Session<'a> {
    program: &'a [Instruction],
    host: &'a mut dyn Host,
    cycle: u64,
    last_progress: u64,
    /// Instructions that the device has taken or takes at the coming edge.
    sent: usize,
    starts: Vec<u64>,
    offered: Option<Word>,
    to_send: usize,
    to_receive: usize,
    calling: bool,
}

impl<'a> Session<'a> {
    pub fn new(program: &'a [Instruction], host: &'a mut dyn Host, cycle: u64) -> Self {
        let words =
            |opcode| program.iter().filter(|instruction| instruction.opcode == opcode).map(Instruction::count).sum();
        let (to_send, to_receive) = (words(Opcode::WrHost), words(Opcode::RdHost));
        Self {
            program,
            host,
            cycle,
            last_progress: cycle,
            sent: 0,
            starts: vec![],
            offered: None,
            to_send,
            to_receive,
            calling: false,
        }
    }

    fn is_done(&self) -> bool {
        self.starts.len() == self.program.len() && self.to_send == 0 && self.to_receive == 0 && !self.calling
    }

    /// The cycle at which each instruction started. `earlier` instructions had started before this program.
    pub fn finish(self, status: Status, earlier: u32) -> Result<Vec<u64>> {
        let halt = |index: usize, cause| Halt { index, instruction: self.program[index], cause };
        if status.fault != Fault::None {
            bail!(halt(status.instruction.to_u32().wrapping_sub(earlier) as usize, status.to_string()));
        }
        let last_call =
            || self.program[..self.starts.len()].iter().rposition(|started| started.opcode == Opcode::Riscv);
        if let Some(index) = self.calling.then(last_call).flatten() {
            bail!(halt(index, format!("its routine did not return within {PATIENCE} cycles")));
        }
        ensure!(
            self.is_done(),
            "the device stopped after starting {} of {} instructions, with {} words still to come from the host",
            self.starts.len(),
            self.program.len(),
            self.to_send
        );
        Ok(self.starts)
    }

    /// Sets the inputs for the coming edge. Every `ready` is registered, so it tells what that edge takes.
    pub fn step(&mut self, ports: &Ports, io: &mut Io<'_>) -> ControlFlow<()> {
        self.calling = io.is_high(&ports.calling);
        // The fault lies in the first 32 bits of the status, which are zero without one.
        if self.is_done() || io.is_high(&ports.status) || self.cycle - self.last_progress > PATIENCE {
            return ControlFlow::Break(());
        }
        if io.is_high(&ports.started) {
            self.starts.push(self.cycle);
            self.last_progress = self.cycle;
        }
        if self.calling && io.is_high(&ports.returned) {
            self.last_progress = self.cycle;
        }

        let next = self.program.get(self.sent);
        io.set_words(&ports.instructions.valid, &[next.is_some().into()]);
        if let Some(instruction) = next {
            io.set_words(&ports.instructions.data, &instruction.to_words());
            self.sent += usize::from(io.is_high(&ports.instructions.ready));
        }

        io.set_words(&ports.to_host.ready, &[1]);
        if io.is_high(&ports.to_host.valid) {
            self.host.receive(from_port_words(io.words(&ports.to_host.data)));
            self.to_receive = self.to_receive.saturating_sub(1);
            self.last_progress = self.cycle;
        }

        if self.offered.is_none() && self.to_send > 0 {
            self.offered = self.host.supply();
        }
        io.set_words(&ports.from_host.valid, &[self.offered.is_some().into()]);
        if let Some(word) = &self.offered {
            io.set_words(&ports.from_host.data, &to_port_words(word));
            if io.is_high(&ports.from_host.ready) {
                self.offered = None;
                self.to_send -= 1;
            }
        }
        self.cycle += 1;
        ControlFlow::Continue(())
    }
}
