//! Connects a channel's cell arrays to its memory port.

use anyhow::Result;
use nearbank_circuits::pim::BANKS;
use nearbank_netlist::{Io, Model, Port, Simulator};

use super::axi_memory::{AxiBehaviour, AxiMemory};
use super::banks::{Banks, COMMAND};
use crate::{Activity, Cells};

#[expect(clippy::large_enum_variant, reason = "a pointer to follow would cost every channel time in every cycle")]
enum Server {
    Banks(Banks),
    Axi(Box<AxiMemory>),
}

/// The DRAM behind one channel, on its cell ports or its AXI4 port.
pub struct MemoryPort {
    cells: Cells,
    /// A core keeps its channel's commands to itself.
    command: Option<Port>,
    server: Server,
    pub(crate) activity: Activity,
}

impl MemoryPort {
    /// For a simulation of a lone channel.
    pub fn of_channel(simulator: &Simulator) -> Result<Self> {
        Ok(Self::new(Some(simulator.port("command")?), Server::Banks(Banks::new(simulator, 0)?)))
    }

    /// For one channel in a simulation of a device, or of a cluster.
    pub fn of_device(simulator: &Simulator, channel: usize) -> Result<Self> {
        let banks = Banks::new(simulator, channel * BANKS)?;
        Ok(Self::new(Some(simulator.port(&format!("command_{channel}"))?), Server::Banks(banks)))
    }

    /// For the AXI4 port whose signals begin with `name`: `memory_0` on a device, and `m_axi` on a core.
    pub fn on_axi(simulator: &Simulator, name: &str, behaviour: AxiBehaviour) -> Result<Self> {
        let memory = AxiMemory::new(simulator, name, behaviour)?;
        Ok(Self::new(simulator.port("command_0").ok(), Server::Axi(Box::new(memory))))
    }

    fn new(command: Option<Port>, server: Server) -> Self {
        Self { cells: Cells::default(), command, server, activity: Activity::default() }
    }

    /// The cell arrays.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// The cell arrays, for loading.
    pub fn cells_mut(&mut self) -> &mut Cells {
        if let Server::Banks(banks) = &mut self.server {
            banks.copy_latched(&self.cells);
        }
        &mut self.cells
    }

    /// How it behaves, if it is on an AXI4 port.
    pub fn axi_behaviour(&mut self) -> Option<&mut AxiBehaviour> {
        match &mut self.server {
            Server::Banks(_) => None,
            Server::Axi(memory) => Some(&mut memory.behaviour),
        }
    }

    /// Forgets all but the cells, as a DRAM does that is reset with its channel.
    pub fn reset(&mut self) {
        match &mut self.server {
            Server::Banks(banks) => banks.reset(),
            Server::Axi(memory) => memory.reset(),
        }
    }

    /// The first thing that the circuit asked and no DRAM can do.
    pub fn fault(&self) -> Option<&'static str> {
        match &self.server {
            Server::Banks(banks) => banks.fault,
            Server::Axi(_) => None,
        }
    }
}

impl Model for MemoryPort {
    fn step(&mut self, io: &mut Io<'_>) {
        let op = self.command.as_ref().and_then(|command| io.words(command).next()).unwrap_or_default();
        self.activity.count(COMMAND.of(op));
        match &mut self.server {
            Server::Banks(banks) => banks.step(io, &mut self.cells, op),
            Server::Axi(memory) => memory.step(io, &mut self.cells),
        }
    }
}
