//! Random programs of every opcode, crowded into part of the Shared Buffer.

use std::collections::VecDeque;
use std::ops::Range;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::{Address, Channels, Instruction, Opcode, Operand, Register, Row, Slot, Words};
use nearbank_circuits::pim::{COLUMNS, Format, REGISTERS};
use nearbank_circuits::riscv::BUFFER_ADDRESS;
use nearbank_engine::{Routines, Word};
use nearbank_spec::DeviceSize;
use rand::Rng;
use rand::seq::SliceRandom;

use crate::benches::pim::micro_ops::{Place, global_buffer_parts};
use crate::benches::riscv::code::Routine;
use crate::rig::{Random, pick};

/// Joins one of each opcode in a batch. The host's words keep the buffer from filling with NaN.
const MORE_OFTEN: &[Opcode] = {
    use Opcode::*;
    &[RdHost, RdHost, RdHost, RdHost, WrHost, WrHost, WrHost, Acc, Acc, Red, RdSbk, RdMac]
};

/// A few short random routines: the address of each, and their code as `(address, bytes)`.
pub(super) fn random_routines(random: &mut Random) -> (Vec<u32>, Vec<(u32, u32)>) {
    let entries: Vec<_> = (0..3).map(|index| Routines::FIRST_FREE + 0x400 * index).collect();
    let code = entries.iter().flat_map(|&entry| (entry..).step_by(4).zip(Routine::random(random, 5))).collect();
    (entries, code)
}

pub(super) struct Programs<'a> {
    random: &'a mut Random,
    size: DeviceSize,
    routines: &'a [u32],
    window: Range<usize>,
    place: Place,
    /// The Shared Buffer word that the last instruction started at. The next one is often near it.
    focus: usize,
    /// The device's link is looped back, so it can send to itself.
    looped_back: bool,
    /// The `RECV_CXL` for each such message that is still on its way.
    unreceived: VecDeque<Instruction>,
}

impl<'a> Programs<'a> {
    /// Programs will use `words` of the buffer, 64 or more, and call the routines at these addresses.
    pub fn new(random: &'a mut Random, size: DeviceSize, words: usize, routines: &'a [u32]) -> Self {
        let anywhere = random.random_range(0..=size.buffer_words() - words);
        let start = pick(random, &[0, anywhere, anywhere, size.buffer_words() - words]);
        Self {
            place: Place::random(random, size),
            random,
            size,
            routines,
            window: start..start + words,
            focus: start,
            looped_back: false,
            unreceived: VecDeque::new(),
        }
    }

    pub fn looped_back(self) -> Self {
        Self { looped_back: true, ..self }
    }

    /// A program that defines all the state it uses, runs `batches` of every opcode, and ends with
    /// that state in the cells or sent to the host.
    pub fn program(mut self, batches: usize) -> Vec<Instruction> {
        let (all, start, words) =
            (Channels::range(0..self.size.channels()), Address(self.window.start), self.window.len());
        let fill = |(_, slot)| {
            [Instruction::wr_host(words, start), Instruction::wr_gb(all, COLUMNS, Slot(slot), Words::shared(start, 1))]
        };
        let mut program: Vec<_> = global_buffer_parts(self.size).flat_map(fill).collect();
        program.push(Instruction::wr_bias(all, REGISTERS, Register(0), Words::spread(start, 1)));
        for _ in 0..batches {
            let mut opcodes = [Opcode::ALL, MORE_OFTEN].concat();
            opcodes.shuffle(self.random);
            program.extend(opcodes.into_iter().filter_map(|opcode| self.runnable(opcode)));
            if self.random.random_ratio(1, 4) {
                program.extend(self.plain_run());
            }
        }
        program.extend(self.unreceived);
        program.push(Instruction::rd_host(words, start));
        program.extend(
            global_buffer_parts(self.size).map(|(cell, slot)| Instruction::copy_gbbk(all, COLUMNS, cell, Slot(slot))),
        );
        let at_once = (words / self.size.channels()).min(REGISTERS);
        for first in (0..REGISTERS).step_by(at_once) {
            let count = at_once.min(REGISTERS - first);
            program.push(Instruction::rd_mac(
                all,
                count,
                Register(first),
                Format::Rounded,
                Words::spread(start, self.size.channels()),
            ));
            program.push(Instruction::rd_host(count * self.size.channels(), start));
        }
        program
    }

    /// Accesses for the channels to reorder, with more reads in flight than the scoreboard has entries.
    fn plain_run(&mut self) -> Vec<Instruction> {
        let writes = pick(self.random, &[0.0, 0.05, 0.5]);
        let access = |_| {
            let opcode = if self.random.random_bool(writes) { Opcode::WrSbk } else { Opcode::RdSbk };
            (0..2).for_each(|_| self.place.wander(self.random));
            self.instruction(opcode)
        };
        (0..40).map(access).collect()
    }

    /// An instruction that will finish: each `RECV_CXL` takes the oldest message, and nobody hears a broadcast.
    fn runnable(&mut self, opcode: Opcode) -> Option<Instruction> {
        match opcode {
            Opcode::SendCxl if self.looped_back => {
                let send = self.instruction(opcode);
                self.unreceived.push_back(Instruction::recv_cxl(send.count(), Address(send.target.index())));
                Some(send)
            }
            Opcode::RecvCxl => self.unreceived.pop_front(),
            Opcode::SendCxl | Opcode::BcastCxl => None,
            _ => Some(self.instruction(opcode)),
        }
    }

    /// The first of a run of words in the window.
    fn run_start(&mut self, words: usize) -> Address {
        let near = (self.focus + self.random.random_range(0..4)).saturating_sub(self.random.random_range(0..=words));
        let anywhere = self.random.random_range(self.window.clone());
        self.focus = pick(self.random, &[near, near, anywhere]).clamp(self.window.start, self.window.end - words);
        Address(self.focus)
    }

    fn mask(&mut self) -> Channels {
        let all = Channels::range(0..self.size.channels()).0;
        let (one, some) = (1 << self.random.random_range(0..self.size.channels()), self.random.random::<u32>() & all);
        Channels(pick(self.random, &[all, one, one | some, one | some & (one - 1)]))
    }

    fn words(&mut self, channels: Channels, count: usize, spread: bool) -> Words {
        let width = if spread { (channels.0.ilog2() - channels.0.trailing_zeros()) as usize + 1 } else { 1 };
        let greatest = ((self.window.len() - width) / (count - 1).max(1)).min(Words::MAX_STRIDE);
        let any = self.random.random_range(0..=greatest);
        let stride = pick(self.random, &[0, 1, width, width, any, greatest]).min(greatest);
        let start = self.run_start((count - 1) * stride + width);
        if spread { Words::spread(start, stride) } else { Words::shared(start, stride) }
    }

    pub fn instruction(&mut self, opcode: Opcode) -> Instruction {
        self.place.wander(self.random);
        match opcode {
            Opcode::Exp | Opcode::Red | Opcode::Acc | Opcode::RdHost | Opcode::WrHost => self.on_buffer(opcode),
            Opcode::SendCxl | Opcode::BcastCxl | Opcode::RecvCxl => self.on_buffer(opcode),
            Opcode::Riscv => self.on_cores(),
            _ => self.on_channels(opcode),
        }
    }

    /// The built-in routines read a second run of words, and the random ones share the word after that. With
    /// `spread` no call may touch another's bytes of it; otherwise the runs may overlap in any way.
    fn on_cores(&mut self) -> Instruction {
        let count = pick(self.random, &[1, 1, 2, 3, 8, 9, 17]);
        let (first, spread) = (self.run_start(3 * count + 1), self.random.random());
        let source = if spread { first } else { first + self.random.random_range(0..=count) };
        let near = first + self.random.random_range(0..=if spread { count } else { 2 * count + 1 });
        let target = pick(self.random, &[source, source + count, first + 2 * count + 1, near, near]);
        let shared = BUFFER_ADDRESS + ((first + 2 * count).0 * size_of::<Word>()) as u32;
        let routine = pick(self.random, self.routines);
        let argument = if routine < Routines::FIRST_FREE { 3f32.to_bits() } else { shared };
        let mut riscv = Instruction::riscv(count, routine, target, source, argument);
        riscv.spread = spread;
        riscv
    }

    fn on_buffer(&mut self, opcode: Opcode) -> Instruction {
        let many = self.random.random_range(1..=(self.window.len() / 2).min(100));
        let count = pick(self.random, &[1, 1, 2, 3, 5, 6, 11, many]);
        let (source, target) = (self.run_start(count), self.run_start(count));
        let target = if source.0.abs_diff(target.0) < count { source } else { target };
        match opcode {
            Opcode::Exp => Instruction::exp(count, target, source),
            Opcode::Acc => Instruction::acc(count, target, source, pick(self.random, Arithmetic::ALL)),
            Opcode::Red => {
                let arithmetic = pick(self.random, &[Arithmetic::Add, Arithmetic::Max]);
                Instruction::red(count, target, source, arithmetic, self.random.random())
            }
            Opcode::SendCxl => Instruction::send_cxl(0, count, self.run_start(count), source),
            Opcode::BcastCxl => Instruction::bcast_cxl(1, count, target, source),
            Opcode::RecvCxl => Instruction::recv_cxl(count, target),
            Opcode::RdHost => Instruction::rd_host(count, source),
            _ => Instruction::wr_host(count, source),
        }
    }

    fn on_channels(&mut self, opcode: Opcode) -> Instruction {
        let limit = match opcode {
            Opcode::Af | Opcode::WrBias | Opcode::RdMac => REGISTERS,
            Opcode::WrGb => self.size.global_buffer_words(),
            _ => COLUMNS,
        };
        let many = self.random.random_range(1..=limit);
        let count = if opcode == Opcode::WrAbk { 1 } else { pick(self.random, &[1, 1, 1, 1, 2, 2, 3, 4, 9, many]) };
        let (channels, cell, slot) = (self.mask(), self.place.cell(count.min(COLUMNS)), Slot(self.place.slot(count)));
        let register = Register(self.place.register(if limit == REGISTERS { count } else { 1 }));
        let operand = pick(self.random, &[slot.into(), slot.into(), Operand::Neighbour]);
        let spread = matches!(opcode, Opcode::RdSbk | Opcode::RdMac) || self.random.random();
        let mut words = || self.words(channels, count, spread);
        match opcode {
            Opcode::MacAbk => Instruction::mac_abk(channels, count, cell, operand, register, self.random.random()),
            Opcode::MacSbk => Instruction::mac_sbk(channels, count, cell, slot, register, self.random.random()),
            Opcode::EwMul => Instruction::ew_mul(channels, count, cell, operand),
            Opcode::Af => Instruction::af(channels, count, Row(cell.row), register),
            Opcode::CopyBkgb => Instruction::copy_bkgb(channels, count, cell, slot),
            Opcode::CopyGbbk => Instruction::copy_gbbk(channels, count, cell, slot),
            Opcode::WrSbk => Instruction::wr_sbk(channels, count, cell, words()),
            Opcode::WrAbk => Instruction::wr_abk(channels, cell, slot.0 % LANES, words()),
            Opcode::WrBias => Instruction::wr_bias(channels, count, register, words()),
            Opcode::WrGb => Instruction::wr_gb(channels, count, slot, words()),
            Opcode::RdSbk => Instruction::rd_sbk(channels, count, cell, words()),
            Opcode::RdMac => {
                // The low half of an FP32 is any pattern at all, which soon makes everything NaN.
                let target = words();
                let format =
                    if self.random.random_ratio(1, 4) { pick(self.random, Format::ALL) } else { Format::Rounded };
                Instruction::rd_mac(channels, count, register, format, target)
            }
            other => unimplemented!("{other:?} has no random form"),
        }
    }
}
