//! Constructors for instructions. Each panics on operands that the hardware cannot take.

use std::ops::Range;

use super::{Instruction, Opcode};
use crate::float::Arithmetic;
use crate::pim::{COLUMNS, Format, REGISTERS};
use crate::pnm::{BUFFER_WORDS, PORTS};
use crate::prelude::*;

/// A set of channels: bit `k` is channel `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channels(pub u32);

impl Channels {
    /// The channels in a range.
    pub fn range(range: Range<usize>) -> Self {
        assert!(range.end <= PORTS, "there is no channel {}", range.end - 1);
        Self(range.fold(0, |mask, channel| mask | 1 << channel))
    }

    /// The distance from the lowest channel to the highest.
    fn reach(self) -> usize {
        (self.0.ilog2() - self.0.trailing_zeros()) as usize
    }
}

/// A word in a channel's DRAM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// The bank; ignored by instructions that act on all banks.
    pub bank: usize,
    /// The row.
    pub row: usize,
    /// The word in the row.
    pub column: usize,
}

/// The Shared Buffer words of a channel instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words {
    start: usize,
    stride: usize,
    spread: bool,
}

impl Words {
    /// The largest stride.
    pub const MAX_STRIDE: usize = 255;

    /// Word `j` of every channel is at `start + j * stride`. Only for reading the buffer.
    pub fn shared(start: usize, stride: usize) -> Self {
        Self { start, stride, spread: false }
    }

    /// Word `j` of channel `k` is at `start + j * stride + k - lowest`, where `lowest` is the
    /// instruction's lowest channel.
    pub fn spread(start: usize, stride: usize) -> Self {
        Self { start, stride, spread: true }
    }
}

/// What a bank's word is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Global Buffer words, from this one on.
    Buffer(usize),
    /// The same word of the other bank in the pair.
    Neighbour,
}

#[track_caller]
fn run<const N: usize>(what: &str, start: usize, count: usize, limit: usize) -> Bits<N> {
    assert!(start + count <= limit, "{what} {start}..{} lie past the last, {}", start + count, limit - 1);
    start.to_bits()
}

impl Instruction {
    fn new(opcode: Opcode, count: usize) -> Self {
        assert!(count > 0, "{opcode:?} needs at least one word");
        Self { opcode, repeats: (count - 1).to_bits(), ..Self::default() }
    }

    fn on_channels(opcode: Opcode, channels: Channels, count: usize) -> Self {
        assert!(channels.0 != 0, "{opcode:?} needs a channel");
        Self { channels: channels.0.to_bits(), ..Self::new(opcode, count) }
    }

    /// How many words or registers it covers.
    pub fn count(&self) -> usize {
        self.repeats.index() + 1
    }

    fn at(self, cell: Cell) -> Self {
        Self {
            bank: cell.bank.to_bits(),
            row: cell.row.to_bits(),
            column: run("columns", cell.column, self.count(), COLUMNS),
            ..self
        }
    }

    fn at_slot(self, slot: usize) -> Self {
        Self { slot: run("Global Buffer words", slot, self.count(), COLUMNS), ..self }
    }

    fn at_registers(self, first: usize) -> Self {
        Self { register: run("registers", first, self.count(), REGISTERS), ..self }
    }

    fn times(self, operand: Operand) -> Self {
        match operand {
            Operand::Buffer(slot) => self.at_slot(slot),
            Operand::Neighbour => Self { neighbour: true, ..self },
        }
    }

    fn reading(self, words: Words) -> Self {
        let reach = if words.spread { Channels(self.channels.to_u32()).reach() } else { 0 };
        let source =
            run("Shared Buffer words", words.start, self.repeats.index() * words.stride + reach + 1, BUFFER_WORDS);
        Self { source, stride: words.stride.to_bits(), spread: words.spread, ..self }
    }

    fn writing(self, words: Words) -> Self {
        assert!(words.spread, "channels cannot share the word that they write");
        let checked = self.reading(words);
        Self { target: checked.source, source: Bits::default(), ..checked }
    }

    fn between(opcode: Opcode, count: usize, target: usize, source: usize) -> Self {
        assert!(target == source || target.abs_diff(source) >= count, "{opcode:?} operands overlap in part");
        let [target, source] = [target, source].map(|start| run("Shared Buffer words", start, count, BUFFER_WORDS));
        Self { target, source, ..Self::new(opcode, count) }
    }

    /// `MAC_ABK`: in every bank, `register += word * operand` for `count` words. `fresh` first clears it.
    pub fn mac_abk(
        channels: Channels,
        count: usize,
        cell: Cell,
        operand: Operand,
        register: usize,
        fresh: bool,
    ) -> Self {
        Self {
            register: register.to_bits(),
            fresh,
            ..Self::on_channels(Opcode::MacAbk, channels, count).at(cell).times(operand)
        }
    }

    /// `MAC_SBK`: the same in `cell.bank` alone, by the Global Buffer words from `slot` on.
    pub fn mac_sbk(channels: Channels, count: usize, cell: Cell, slot: usize, register: usize, fresh: bool) -> Self {
        Self { opcode: Opcode::MacSbk, ..Self::mac_abk(channels, count, cell, Operand::Buffer(slot), register, fresh) }
    }

    /// `EW_MUL`: in each group, multiplies `count` words of bank `cell.bank % 4` lane by lane, into the
    /// same words of the bank two away.
    pub fn ew_mul(channels: Channels, count: usize, cell: Cell, operand: Operand) -> Self {
        Self::on_channels(Opcode::EwMul, channels, count).at(cell).times(operand)
    }

    /// `AF`: replaces `count` registers by their values in the table that fills `row` of every bank.
    pub fn af(channels: Channels, count: usize, row: usize, register: usize) -> Self {
        Self { row: row.to_bits(), ..Self::on_channels(Opcode::Af, channels, count).at_registers(register) }
    }

    /// `COPY_BKGB`: copies `count` words from a bank to the Global Buffer.
    pub fn copy_bkgb(channels: Channels, count: usize, cell: Cell, slot: usize) -> Self {
        Self::on_channels(Opcode::CopyBkgb, channels, count).at(cell).at_slot(slot)
    }

    /// `COPY_GBBK`: copies `count` words from the Global Buffer to a bank.
    pub fn copy_gbbk(channels: Channels, count: usize, cell: Cell, slot: usize) -> Self {
        Self::on_channels(Opcode::CopyGbbk, channels, count).at(cell).at_slot(slot)
    }

    /// `WR_SBK`: writes `count` words to a bank.
    pub fn wr_sbk(channels: Channels, count: usize, cell: Cell, source: Words) -> Self {
        Self::on_channels(Opcode::WrSbk, channels, count).at(cell).reading(source)
    }

    /// `WR_ABK`: writes lane `i` of a word to `lane` of the cell in bank `i`.
    pub fn wr_abk(channels: Channels, cell: Cell, lane: usize, source: Words) -> Self {
        Self {
            slot: run("lanes", lane, 1, LANES),
            ..Self::on_channels(Opcode::WrAbk, channels, 1).at(cell).reading(source)
        }
    }

    /// `WR_BIAS`: sets `count` registers of PU `i` to lane `i` of as many words.
    pub fn wr_bias(channels: Channels, count: usize, register: usize, source: Words) -> Self {
        Self {
            fresh: true,
            ..Self::on_channels(Opcode::WrBias, channels, count).at_registers(register).reading(source)
        }
    }

    /// `WR_GB`: writes `count` words to the Global Buffer.
    pub fn wr_gb(channels: Channels, count: usize, slot: usize, source: Words) -> Self {
        Self::on_channels(Opcode::WrGb, channels, count).at_slot(slot).reading(source)
    }

    /// `RD_SBK`: reads `count` words of a bank.
    pub fn rd_sbk(channels: Channels, count: usize, cell: Cell, target: Words) -> Self {
        Self::on_channels(Opcode::RdSbk, channels, count).at(cell).writing(target)
    }

    /// `RD_MAC`: reads `count` registers of PU `i` into lane `i` of as many words.
    pub fn rd_mac(channels: Channels, count: usize, register: usize, format: Format, target: Words) -> Self {
        Self { format, ..Self::on_channels(Opcode::RdMac, channels, count).at_registers(register).writing(target) }
    }

    /// `EXP`: `target = e^source`, for `count` words.
    pub fn exp(count: usize, target: usize, source: usize) -> Self {
        Self::between(Opcode::Exp, count, target, source)
    }

    /// `RED`: the sum (`Add`) or maximum of each source word's lanes, to lane 0 or, with `fill`, to all.
    pub fn red(count: usize, target: usize, source: usize, arithmetic: Arithmetic, fill: bool) -> Self {
        assert!(arithmetic != Arithmetic::Subtract, "RED cannot subtract");
        Self { arithmetic, fill, ..Self::between(Opcode::Red, count, target, source) }
    }

    /// `ACC`: `target = target op source`, for `count` words.
    pub fn acc(count: usize, target: usize, source: usize, arithmetic: Arithmetic) -> Self {
        Self { arithmetic, ..Self::between(Opcode::Acc, count, target, source) }
    }

    /// `RD_HOST`: sends `count` words to the host.
    pub fn rd_host(count: usize, source: usize) -> Self {
        Self::between(Opcode::RdHost, count, source, source)
    }

    /// `WR_HOST`: stores the next `count` words that the host sends.
    pub fn wr_host(count: usize, target: usize) -> Self {
        Self::between(Opcode::WrHost, count, target, target)
    }
}
