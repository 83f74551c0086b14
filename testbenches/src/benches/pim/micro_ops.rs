//! Random work for a channel, and the DRAM contents that it runs on.

use anyhow::Result;
use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::Command::{self, *};
use nearbank_circuits::pim::{BANKS, COLUMNS, Format, MicroOp, REGISTERS};
use nearbank_engine::{Cells, Word};
use nearbank_spec::DeviceSize;
use rand::Rng;
use rand::seq::SliceRandom;
use rust_hdl_core::prelude::ToBits;

use crate::golden::channel::Operation;
use crate::rig::{Blend, Random, Rig, pick};

/// The rows that random traffic uses: few, so that it meets its own writes.
pub(crate) fn used_rows(size: DeviceSize) -> [usize; 4] {
    [0, 1 % size.rows(), size.rows() / 2, size.rows() - 1]
}

/// Where the whole Global Buffer can be copied, a row's words at a time: each part's first cell and first slot.
pub(crate) fn global_buffer_parts(size: DeviceSize) -> impl Iterator<Item = (Cell, usize)> {
    (0..size.global_buffer_words() / COLUMNS).map(|bank| (Cell { bank, ..Cell::default() }, bank * COLUMNS))
}

/// A micro-operation and its data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub first: Operation,
    pub beats: usize,
    pub data: Word,
}

impl Request {
    /// From the start of a row of bank 0, the Global Buffer and the registers.
    pub fn new(command: Command, row: usize, beats: usize) -> Self {
        let first = Operation { command, cell: Cell { row, ..Cell::default() }, fresh: true, ..Operation::default() };
        Self { first, beats, data: Word::default() }
    }

    /// One request for each beat, as commands with data or a result need.
    pub fn beat_by_beat(self) -> impl Iterator<Item = Self> {
        (0..self.beats).map(move |index| Self { first: self.first.beat(index), beats: 1, data: self.data })
    }

    pub fn micro_op(&self) -> MicroOp {
        let Operation { command, cell, slot, register, neighbour, fresh, format } = self.first;
        let (bank, row, column) = (cell.bank.to_bits(), cell.row.to_bits(), cell.column.to_bits());
        let (slot, register, repeats) = (slot.to_bits(), register.to_bits(), (self.beats - 1).to_bits());
        MicroOp { command, bank, row, neighbour, fresh, format, register, column, slot, repeats }
    }
}

/// The character of random traffic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mix {
    /// Short operations of every kind on the same few words, with special values.
    Hazards,
    /// Mostly long MAC bursts on ordinary numbers, with every other command among them.
    Compute,
    /// Whole-row bursts that each miss the open row: the worst for refresh.
    LongBursts,
    /// Long runs of plain reads and writes, each on cells of its own pattern, with other operations between them.
    Plain,
    /// A window of accesses that each need another row of one bank, and long bursts behind it: the worst for refresh.
    #[cfg(test)]
    Conflicts,
}

impl Mix {
    pub fn blend(self) -> Blend {
        if self == Mix::Hazards { Blend::SEASONED } else { Blend::TYPICAL }
    }

    /// Its requests come with no pauses.
    pub fn is_relentless(self) -> bool {
        !matches!(self, Mix::Hazards | Mix::Compute | Mix::Plain)
    }

    /// Defines the Global Buffer and the registers, which a reset leaves unknown.
    pub fn prologue(self, random: &mut Random, size: DeviceSize) -> Vec<Request> {
        let requests = [Request::new(Wrgb, 0, size.global_buffer_words()), Request::new(Wrmac16, 0, REGISTERS)];
        self.with_data(random, requests.into_iter().flat_map(Request::beat_by_beat))
    }

    fn with_data(self, random: &mut Random, requests: impl IntoIterator<Item = Request>) -> Vec<Request> {
        requests.into_iter().map(|request| Request { data: self.blend().word(random), ..request }).collect()
    }

    /// Some more requests. Those of the first two mixes hold every command.
    pub fn batch(self, random: &mut Random, size: DeviceSize) -> Vec<Request> {
        let mut commands = match self {
            Mix::Hazards => [Command::REQUESTED, &[Rd, Rdmac16]].concat(),
            Mix::Compute => [Command::REQUESTED, &[Mac16; 24], &[Rdmac16; 2]].concat(),
            Mix::Plain => {
                let mut requests = plain_run(random, size);
                let last = requests.last().expect("a run is not empty").first.cell;
                let (place, command) =
                    (Place { cell: last, ..Place::random(random, size) }, pick(random, Command::REQUESTED));
                requests.extend(self.request(random, command, &place).beat_by_beat().take(2));
                return self.with_data(random, requests);
            }
            #[cfg(test)]
            Mix::Conflicts => {
                let accesses = (0..80).map(|row| Request::new(pick(random, &[Wr, Wr, Rd]), row, 1));
                let bursts = (0..16).map(|row| Request::new(EwMul16, row, COLUMNS));
                return accesses.chain(bursts).collect();
            }
            Mix::LongBursts => {
                let command = pick(random, &[EwMul16, EwMul16, Wrcp, Mac16]);
                return used_rows(size).repeat(8).into_iter().map(|row| Request::new(command, row, COLUMNS)).collect();
            }
        };
        commands.shuffle(random);
        let (mut place, mut requests) = (Place::random(random, size), vec![]);
        for command in commands {
            place.wander(random);
            let request = self.request(random, command, &place);
            match Command::WITH_DATA.contains(&command) || Command::WITH_RESULT.contains(&command) {
                true => requests.extend(request.beat_by_beat()),
                false => requests.push(request),
            }
        }
        self.with_data(random, requests)
    }

    fn request(self, random: &mut Random, command: Command, place: &Place) -> Request {
        let on_registers = matches!(command, Af16 | Wrmac16 | Rdmac16);
        let beats = match self == Mix::Compute && command == Mac16 {
            true => random.random_range(48..=COLUMNS),
            false => pick(random, &[1, 1, 1, 2, 2, 3, 4, 7, 18]),
        };
        let first = Operation {
            command,
            cell: place.cell(beats),
            slot: place.slot(beats),
            register: place.register(if on_registers { beats } else { 1 }),
            neighbour: random.random_ratio(1, 4),
            fresh: random.random(),
            format: pick(random, Format::ALL),
        };
        Request { first, beats, data: Word::default() }
    }
}

/// Accesses to a few or many banks, rows and columns, in streaks or one by one.
fn plain_run(random: &mut Random, size: DeviceSize) -> Vec<Request> {
    let [banks, rows, columns] = [&[1, 2, 5, BANKS], &[1, 2, 4, 4], &[1, 1, 3, COLUMNS]].map(|ends| pick(random, ends));
    let (first_bank, writes) = (random.random_range(0..BANKS), pick(random, &[0.0, 0.1, 0.5, 0.5, 0.9, 1.0]));
    let (length, streak) = (pick(random, &[2, 3, 8, 40, 150, 300]), pick(random, &[1, 1, 1, 3, 20]));
    let mut request = Request::new(Rd, 0, 1);
    let access = |index| {
        if index % streak == 0 {
            request.first.command = if random.random_bool(writes) { Wr } else { Rd };
            request.first.cell.bank = (first_bank + random.random_range(0..banks)) % BANKS;
            request.first.cell.row = used_rows(size)[random.random_range(0..rows)];
        }
        request.first.cell.column = random.random_range(0..columns);
        request
    };
    (0..length).map(access).collect()
}

/// Where operations act. It moves little from one to the next, so that each needs the last one's results.
pub(crate) struct Place {
    size: DeviceSize,
    cell: Cell,
    slot: usize,
    register: usize,
}

impl Place {
    pub fn random(random: &mut Random, size: DeviceSize) -> Self {
        let [bank, column, slot, register] =
            [BANKS, COLUMNS, size.global_buffer_words(), REGISTERS].map(|end| random.random_range(0..end));
        Self { size, cell: Cell { bank, row: pick(random, &used_rows(size)), column }, slot, register }
    }

    pub fn wander(&mut self, random: &mut Random) {
        let elsewhere = Self::random(random, self.size);
        match random.random_range(0..12) {
            0 => *self = elsewhere,
            1 => self.cell.row = elsewhere.cell.row,
            2 => self.cell.bank = elsewhere.cell.bank,
            3 | 4 => self.cell.bank ^= elsewhere.cell.bank % 4,
            5 => self.cell.column ^= 1,
            6 => self.slot ^= 1,
            7 => self.register ^= 1,
            _ => {}
        }
    }

    /// The first of `count` cells.
    pub fn cell(&self, count: usize) -> Cell {
        Cell { column: self.cell.column.min(COLUMNS - count), ..self.cell }
    }

    /// The first of `count` Global Buffer words.
    pub fn slot(&self, count: usize) -> usize {
        self.slot.min(self.size.global_buffer_words() - count)
    }

    /// The first of `count` registers.
    pub fn register(&self, count: usize) -> usize {
        self.register.min(REGISTERS - count)
    }
}

fn used_cells(size: DeviceSize) -> impl Iterator<Item = Cell> {
    let of_row = |row| (0..COLUMNS * BANKS).map(move |index| Cell { bank: index % BANKS, row, column: index / BANKS });
    used_rows(size).into_iter().flat_map(of_row)
}

/// A channel's cells with the used rows full.
pub(crate) fn random_cells(random: &mut Random, size: DeviceSize, blend: Blend) -> Cells {
    let mut cells = Cells::default();
    used_cells(size).for_each(|cell| cells.write(cell, &blend.word(random)));
    cells
}

/// Compares all of a channel's DRAM with the model's.
pub(crate) fn expect_cells(rig: &mut Rig, channel: usize, expected: &Cells) -> Result<()> {
    let (size, actual) = (rig.size, rig.cells(channel));
    if actual == expected {
        return Ok(());
    }
    match used_cells(size).map(|cell| (cell, actual.read(cell))).find(|(cell, word)| *word != expected.read(*cell)) {
        Some((cell, word)) => rig.expect_bits(&format!("channel {channel}, {cell:?}"), expected.read(cell), word),
        None => Err(rig.failure(&format!("channel {channel}"), "unused rows to stay blank", "a write to one")),
    }
}
