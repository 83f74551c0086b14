//! Watching the DRAM commands of a run.

use std::io::Write;

use anyhow::Result;
use nearbank_circuits::pim::{Command, MicroOp};
use nearbank_netlist::{Io, Port, Simulator};

use crate::Observer;

/// aim_simulator's name for a command.
pub fn command_name(command: Command) -> &'static str {
    use Command::*;
    match command {
        Act => "ACT",
        Act16 => "ACT16",
        Pre => "PRE",
        PreA => "PREA",
        Refresh => "REFab",
        Tmod => "TMOD",
        Rd => "RD",
        Wr => "WR",
        Wra16 => "WRA16",
        Mac => "MAC",
        Mac16 => "MAC16",
        EwMul16 => "EWMUL16",
        Af16 => "AF16",
        Rdcp => "RDCP",
        Wrcp => "WRCP",
        Wrgb => "WRGB",
        Wrmac16 => "WRMAC16",
        Rdmac16 => "RDMAC16",
        _ => "NOP",
    }
}

/// The command port of each channel in a simulation.
pub struct CommandPorts(Vec<Port>);

impl CommandPorts {
    /// Those of a device, a channel or a controller; other blocks have none. A system's channels are
    /// numbered on through its devices.
    pub fn of(simulator: &Simulator) -> Self {
        let of_device = (0..).map_while(|channel: usize| simulator.port(&format!("command_{channel}")).ok());
        Self(simulator.port("command").into_iter().chain(of_device).collect())
    }

    /// How many there are.
    pub fn channels(&self) -> usize {
        self.0.len()
    }

    /// Each channel's command in this cycle, `Nop` included.
    pub fn commands(&self, io: &Io<'_>) -> impl Iterator<Item = MicroOp> {
        // Channels often work in step, and unpacking a command takes longer than comparing two.
        let mut last: Option<(&Port, MicroOp)> = None;
        self.0.iter().map(move |port| match last {
            Some((other, op)) if io.words(other).eq(io.words(port)) => op,
            _ => last.insert((port, io.get(port))).1,
        })
    }

    /// The channels that issue a command in this cycle, with that command.
    pub fn issued(&self, io: &Io<'_>) -> impl Iterator<Item = (usize, MicroOp)> {
        self.commands(io).enumerate().filter(|(_, op)| op.command != Command::Nop)
    }
}

/// Writes every DRAM command as a line of CSV. A field that a command does not use is empty.
pub struct CommandLog<W> {
    out: W,
    ports: CommandPorts,
}

impl<W: Write> CommandLog<W> {
    /// Writes the header.
    pub fn new(mut out: W, simulator: &Simulator) -> Result<Self> {
        writeln!(out, "cycle,channel,command,bank,row,column")?;
        Ok(Self { out, ports: CommandPorts::of(simulator) })
    }

    /// Writes out what is still buffered.
    pub fn flush(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }
}

impl<W: Write> Observer for CommandLog<W> {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        use Command::*;
        let cycle = simulator.cycle();
        for (channel, op) in self.ports.issued(&simulator.io()) {
            let (bank, row, column) = (op.bank.index(), op.row.index(), op.column.index());
            write!(self.out, "{cycle},{channel},{},", command_name(op.command))?;
            match op.command {
                Rd | Wr | Mac | Rdcp | Wrcp | EwMul16 => writeln!(self.out, "{bank},{row},{column}"),
                Mac16 | Wra16 => writeln!(self.out, ",{row},{column}"),
                Act => writeln!(self.out, "{bank},{row},"),
                Act16 | Af16 => writeln!(self.out, ",{row},"),
                Pre => writeln!(self.out, "{bank},,"),
                _ => writeln!(self.out, ",,"),
            }?;
        }
        Ok(())
    }
}
