//! Connects a channel's cell arrays to its memory port.

use anyhow::{Context, Result};
use nearbank_circuits::pim::{BANKS, Command};
use nearbank_netlist::{Io, Model, Port, PortLanes, Simulator};

use crate::cells::Stripe;
use crate::{Activity, Cells};

/// Bits `offset..offset + width` of a port's first word. Unpacking a whole struct would take longer
/// than simulating the channel; a test holds these positions to the structs.
#[derive(Clone, Copy)]
struct Field(u32, u32);

const COMMAND: Field = Field(0, 5);
const BANK: Field = Field(5, 4);
const ROW: Field = Field(9, 14);
const READS: Field = Field(0, 1);
const READ_COLUMN: Field = Field(1, 6);
const WRITES: Field = Field(7, 1);
const WRITE_COLUMN: Field = Field(8, 6);
const WRITE_LANES: Field = Field(14, 16);

impl Field {
    fn of(self, word: u32) -> usize {
        (word >> self.0 & ((1 << self.1) - 1)) as usize
    }
}

/// The DRAM behind one channel: it opens and closes rows, and serves each bank's accesses.
pub struct MemoryPort {
    cells: Cells,
    command: Port,
    access: PortLanes,
    write_data: PortLanes,
    read_data: PortLanes,
    open_rows: [Option<u16>; BANKS],
    /// The banks' output latches, and whether the circuit has yet to see them.
    latched: Stripe,
    pending: bool,
    fault: Option<&'static str>,
    pub(crate) activity: Activity,
}

impl MemoryPort {
    /// For a simulation of a lone channel.
    pub fn of_channel(simulator: &Simulator) -> Result<Self> {
        Self::new(simulator, "command", 0)
    }

    /// For one channel in a simulation of a device, or of a cluster.
    pub fn of_device(simulator: &Simulator, channel: usize) -> Result<Self> {
        Self::new(simulator, &format!("command_{channel}"), channel * BANKS)
    }

    fn new(simulator: &Simulator, command: &str, first_bank: usize) -> Result<Self> {
        let banks = |name: &str| {
            let ports: Result<Vec<_>, _> =
                (0..BANKS).map(|bank| simulator.port(&format!("{name}_{}", first_bank + bank))).collect();
            PortLanes::of(&ports?)
                .with_context(|| format!("a channel's `{name}` ports do not share one group of lanes"))
        };
        Ok(Self {
            cells: Cells::default(),
            command: simulator.port(command)?,
            access: banks("access")?,
            write_data: banks("write_data")?,
            read_data: banks("read_data")?,
            open_rows: [None; BANKS],
            latched: Stripe::default(),
            pending: false,
            fault: None,
            activity: Activity::default(),
        })
    }

    /// The cell arrays.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// The cell arrays, for loading.
    pub fn cells_mut(&mut self) -> &mut Cells {
        &mut self.cells
    }

    /// The first thing that the circuit asked and no DRAM can do.
    pub fn fault(&self) -> Option<&'static str> {
        self.fault
    }

    fn open_row(&mut self, bank: usize) -> usize {
        if self.open_rows[bank].is_none() {
            self.fault.get_or_insert("a closed bank was accessed");
        }
        self.open_rows[bank].map_or(0, usize::from)
    }

    fn serve(&mut self, io: &Io<'_>, accesses: [u32; BANKS]) {
        // An all-bank read is one copy.
        let first = accesses[0];
        if WRITES.of(first) == 0 && accesses == [first; BANKS] && self.open_rows == [self.open_rows[0]; BANKS] {
            let row = self.open_row(0);
            (self.latched, self.pending) = (*self.cells.stripe(row, READ_COLUMN.of(first)), true);
            return;
        }
        for (bank, access) in accesses.into_iter().enumerate() {
            if READS.of(access) == 1 {
                let row = self.open_row(bank);
                for (latch, piece) in self.latched.iter_mut().zip(self.cells.stripe(row, READ_COLUMN.of(access))) {
                    latch.0[bank] = piece.0[bank];
                }
                self.pending = true;
            }
            if WRITES.of(access) == 1 {
                let (row, lanes) = (self.open_row(bank), WRITE_LANES.of(access));
                for (pair, piece) in self.cells.stripe_mut(row, WRITE_COLUMN.of(access)).iter_mut().enumerate() {
                    let mask = [0, 0xffff, 0xffff_0000, u32::MAX][lanes >> (2 * pair) & 3];
                    piece.0[bank] = piece.0[bank] & !mask | io.lanes(&self.write_data, pair).0[bank] & mask;
                }
            }
        }
    }
}

impl Model for MemoryPort {
    fn step(&mut self, io: &mut Io<'_>) {
        if std::mem::take(&mut self.pending) {
            for (pair, piece) in self.latched.iter().enumerate() {
                io.set_lanes(&self.read_data, pair, piece);
            }
        }
        let accesses = io.lanes(&self.access, 0).0;
        let any = accesses.iter().fold(0, |any, access| any | access);
        if READS.of(any) | WRITES.of(any) != 0 {
            self.serve(io, accesses);
        }
        let op = io.words(&self.command).next().unwrap_or_default();
        let row = Some(ROW.of(op) as u16);
        self.activity.count(COMMAND.of(op));
        match Command::ALL.get(COMMAND.of(op)) {
            Some(Command::Act) => self.open_rows[BANK.of(op)] = row,
            Some(Command::Act16) => self.open_rows = self.open_rows.map(|open| open.or(row)),
            Some(Command::Pre) => self.open_rows[BANK.of(op)] = None,
            Some(Command::PreA) => self.open_rows = [None; BANKS],
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::pim::{CellAccess, MicroOp};
    use nearbank_netlist::Pack;

    use super::*;

    #[test]
    fn fields_lie_where_the_circuits_put_them() {
        for word in (0..32).map(|bit| 1 << bit) {
            let (op, access) = (MicroOp::from_words(&[word]), CellAccess::from_words(&[word]));
            assert_eq!(
                [COMMAND, BANK, ROW].map(|field| field.of(word)),
                [op.command as usize, op.bank.index(), op.row.index()]
            );
            assert_eq!(
                [READS, READ_COLUMN].map(|field| field.of(word)),
                [access.read.valid.into(), access.read.column.index()]
            );
            assert_eq!(
                [WRITES, WRITE_COLUMN, WRITE_LANES].map(|field| field.of(word)),
                [access.write.valid.into(), access.write.column.index(), access.lanes.index()]
            );
        }
    }
}
