//! The model of a host that is wired to a device's own streams.

use anyhow::Result;
use nearbank_circuits::isa::Instruction;
use nearbank_netlist::{Io, Pack, Port, Simulator};

use super::session::Progress;
use crate::{Host, from_port_words, to_port_words};

pub(super) struct StreamPorts {
    pub valid: Port,
    pub data: Port,
    pub ready: Port,
}

impl StreamPorts {
    pub fn new(simulator: &Simulator, name: &str) -> Result<Self> {
        let port = |signal: &str| simulator.port(&format!("{name}_{signal}"));
        Ok(Self { valid: port("valid")?, data: port("data")?, ready: port("ready")? })
    }
}

/// One device's three.
pub(super) struct Streams {
    instructions: StreamPorts,
    from_host: StreamPorts,
    to_host: StreamPorts,
}

impl Streams {
    /// `element` follows each stream's name.
    pub fn new(simulator: &Simulator, element: &str) -> Result<Self> {
        let stream = |name: &str| StreamPorts::new(simulator, &format!("{name}{element}"));
        Ok(Self { instructions: stream("instructions")?, from_host: stream("from_host")?, to_host: stream("to_host")? })
    }

    /// Sets the inputs for the coming edge, and tells whether a word came. Every `ready` is registered, so it tells what
    /// that edge takes.
    pub fn feed(&self, io: &mut Io<'_>, program: &[Instruction], host: &mut dyn Host, progress: &mut Progress) -> bool {
        let next = program.get(progress.sent);
        io.set_words(&self.instructions.valid, &[next.is_some().into()]);
        if let Some(instruction) = next {
            if progress.shown.replace(progress.sent) != Some(progress.sent) {
                io.set_words(&self.instructions.data, &instruction.to_words());
            }
            progress.sent += usize::from(io.is_high(&self.instructions.ready));
        }

        io.set_words(&self.to_host.ready, &[1]);
        let has_word = io.is_high(&self.to_host.valid);
        if has_word {
            host.receive(from_port_words(io.words(&self.to_host.data)));
            progress.to_receive = progress.to_receive.saturating_sub(1);
        }

        if progress.offered.is_none() && progress.to_send > 0 {
            progress.offered = host.supply();
        }
        io.set_words(&self.from_host.valid, &[progress.offered.is_some().into()]);
        if let Some(word) = &progress.offered {
            io.set_words(&self.from_host.data, &to_port_words(word));
            if io.is_high(&self.from_host.ready) {
                progress.offered = None;
                progress.taken += 1;
                progress.to_send -= 1;
            }
        }
        has_word
    }

    /// Takes back the last word, which has crossed.
    pub fn rest(&self, io: &mut Io<'_>) {
        io.set_words(&self.from_host.valid, &[0]);
    }
}
