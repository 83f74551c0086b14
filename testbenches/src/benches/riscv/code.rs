//! Random RV32IM routines that are dense in hazards.

use nearbank_asm::rv32::*;
use nearbank_circuits::riscv::BUFFER_ADDRESS;
use rand::Rng;

use crate::rig::{Random, pick};

pub(crate) const STACK: u32 = 2;
pub(crate) const TARGET: u32 = 10;
pub(crate) const SOURCE: u32 = 11;
const ARGUMENT: u32 = 12;
const COUNT: u32 = 13;
const INDEX: u32 = 14;
const LOOP_COUNTER: u32 = 16;
const ADDRESS: u32 = 17;
/// The registers that a routine may compute in. Each routine takes a few, so that results are soon used.
const FREE: &[u32] = &[3, 4, 5, 6, 7, 8, 9, 15, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];
/// Bytes of stack that a routine uses.
const FRAME: i32 = 8;
/// A walk in the core's own memory starts here, and takes up to half as many bytes.
pub(super) const LOCAL_WALKS: u32 = 0x8000;

/// A routine that does each kind of arithmetic, store and load once on its source word, and leaves the sum of all
/// results in its target word.
pub(crate) fn every_operation() -> Vec<u32> {
    let (a, b, result, sum) = (5, 6, 7, 8);
    let operands = [
        with_constant(LOAD, 2, a, SOURCE, 0),
        with_constant(LOAD, 2, b, SOURCE, 4),
        // A shorter divisor leaves a quotient.
        with_constant(OP_IMM, 5, b, b, 12),
        on_registers(0, 0, sum, 0, 0),
    ];
    let stores = [store(2, a, STACK, -4), store(1, b, STACK, -2), store(0, b, STACK, -3)];
    let loads = [0, 1, 2, 4, 5].map(|function| with_constant(LOAD, function, result, STACK, -4));
    let kinds = (0..8).flat_map(|function| [(0, function), (1, function)]).chain([(0x20, 0), (0x20, 5)]);
    let arithmetic = kinds.map(|(variant, function)| on_registers(variant, function, result, a, b));
    let summed = arithmetic.chain(loads).flat_map(|word| [word, on_registers(0, 0, sum, sum, result)]);
    operands.into_iter().chain(stores).chain(summed).chain([store(2, sum, TARGET, 0), RETURN]).collect()
}

/// Writes a routine whose calls cannot race. It reads its source and target words and writes its target
/// word, and byte `index` of the area at the address in its argument, which the calls thus share.
pub(crate) struct Routine<'a> {
    random: &'a mut Random,
    working: Vec<u32>,
    may_fault: bool,
}

/// What a routine that walks through memory may do.
#[derive(Clone, Copy)]
pub(super) struct Liberties {
    /// Use the core's memory from [`LOCAL_WALKS`] on.
    pub local: bool,
    /// Hold instructions that fault, which it may or may not reach.
    pub faults: bool,
}

impl<'a> Routine<'a> {
    pub fn random(random: &'a mut Random, steps: usize) -> Vec<u32> {
        let mut routine = Self::new(random);
        let mut code = routine.opening();
        code.extend((0..steps).flat_map(|_| routine.step(true)));
        code.extend(routine.ending());
        code
    }

    /// A loop that moves its source and its target on in each round, so its calls are only for one core.
    pub(super) fn walking(random: &'a mut Random, steps: usize, liberties: Liberties) -> Vec<u32> {
        let mut routine = Self { may_fault: liberties.faults, ..Self::new(random) };
        let mut code = routine.opening();
        code.push(with_constant(OP_IMM, 0, COUNT, 0, routine.random.random_range(1..100)));
        let span = pick(routine.random, &[0x40, 0x400, 0x1000, LOCAL_WALKS / 2]);
        let mut round: Vec<_> = [SOURCE, TARGET].map(|rd| routine.stride(rd, span, liberties.local)).concat();
        for _ in 0..steps {
            round.extend(match routine.random.random_range(0..12) {
                0 => routine.computed_jump(),
                1..=3 => vec![routine.load()],
                4..=6 => vec![routine.store_operand()],
                _ => routine.step(true),
            });
        }
        // No result goes unseen, and the registers do not dwindle to zero.
        let (sum, other) = (routine.working[0], routine.working[1]);
        round.extend([on_registers(0, 0, sum, sum, other), on_registers(0, 4, other, other, TARGET)]);
        round.push(with_constant(OP_IMM, 0, COUNT, COUNT, -1));
        round.push(branch(1, COUNT, 0, -4 * round.len() as i32));
        // The ending shows the registers in the Shared Buffer.
        [code, round, vec![on_registers(0, 0, TARGET, ARGUMENT, 0)], routine.ending()].concat()
    }

    fn new(random: &'a mut Random) -> Self {
        let working = (0..random.random_range(2..5)).map(|_| pick(random, FREE)).collect();
        Self { random, working, may_fault: false }
    }

    fn opening(&mut self) -> Vec<u32> {
        let mut code: Vec<_> = self.working.clone().into_iter().flat_map(|rd| self.fresh_value(rd)).collect();
        code.extend((-FRAME..0).step_by(4).map(|offset| store(2, self.operand(), STACK, offset)));
        code
    }

    /// Moves a pointer up or down, within `span` bytes of one of the memories.
    fn stride(&mut self, pointer: u32, span: u32, may_be_local: bool) -> Vec<u32> {
        let any = 4 * self.random.random_range(-512..512);
        let (by, dropped) = (pick(self.random, &[4, -4, 8, 32, -32, any, any]), span.leading_zeros() as i32 + 1);
        let start = if may_be_local && self.random.random_ratio(1, 3) { LOCAL_WALKS } else { BUFFER_ADDRESS };
        vec![
            with_constant(OP_IMM, 0, pointer, pointer, by),
            with_constant(OP_IMM, 1, pointer, pointer, dropped),
            with_constant(OP_IMM, 5, pointer, pointer, dropped),
            with_upper(LUI, ADDRESS, start),
            on_registers(0, 0, pointer, pointer, ADDRESS),
        ]
    }

    /// A jump over a load, or to it, as a register has it.
    fn computed_jump(&mut self) -> Vec<u32> {
        vec![
            with_constant(OP_IMM, 7, LOOP_COUNTER, self.operand(), 4),
            with_upper(AUIPC, ADDRESS, 0),
            on_registers(0, 0, ADDRESS, ADDRESS, LOOP_COUNTER),
            with_constant(JALR, 0, self.result(), ADDRESS, 12),
            self.load(),
        ]
    }

    fn load(&mut self) -> u32 {
        let rd = self.result();
        self.load_into(rd)
    }

    fn load_into(&mut self, rd: u32) -> u32 {
        let function = pick(self.random, &[0, 1, 2, 4, 5]);
        let (base, offset) = self.place(&[SOURCE, TARGET, STACK], function % 4);
        with_constant(LOAD, function, rd, base, offset)
    }

    fn store_operand(&mut self) -> u32 {
        let (size, value) = (self.random.random_range(0..3), self.operand());
        self.store(size, value)
    }

    fn store(&mut self, size: u32, value: u32) -> u32 {
        let (base, offset) = self.place(&[TARGET, TARGET, STACK], size);
        store(size, value, base, offset)
    }

    /// One of each kind, behind a branch that may skip it.
    fn fault(&mut self, rs1: u32, rs2: u32) -> Vec<u32> {
        let (misaligned, unmapped) = (store(2, rs2, TARGET, 2), with_constant(LOAD, 2, self.result(), 0, -4));
        let word =
            pick(self.random, &[0, on_registers(2, 0, self.working[0], rs1, rs2), misaligned, unmapped, jump(0, 6)]);
        vec![branch(pick(self.random, &[1, 4, 5]), rs1, rs2, 8), word]
    }

    fn result(&mut self) -> u32 {
        if self.random.random_ratio(1, 20) { 0 } else { pick(self.random, &self.working) }
    }

    fn operand(&mut self) -> u32 {
        let given = pick(self.random, &[0, 1, STACK, TARGET, SOURCE, ARGUMENT, COUNT, INDEX]);
        if self.random.random_ratio(1, 6) { given } else { pick(self.random, &self.working) }
    }

    fn fresh_value(&mut self, rd: u32) -> Vec<u32> {
        let any = self.random.random();
        let value: u32 = pick(self.random, &[any, any, any, 0, 1, u32::MAX, 1 << 31, u32::MAX >> 1]);
        let upper = with_upper(LUI, rd, value.wrapping_add(0x800));
        vec![upper, with_constant(OP_IMM, 0, rd, rd, value.cast_signed())]
    }

    /// A base register and an offset that is aligned for `size`.
    fn place(&mut self, bases: &[u32], size: u32) -> (u32, i32) {
        let base = pick(self.random, bases);
        let offset = self.random.random_range(if base == STACK { -FRAME..0 } else { 0..32 });
        (base, offset >> size << size)
    }

    /// A few instructions that are entered only at the first.
    fn step(&mut self, may_nest: bool) -> Vec<u32> {
        let (rd, rs1, rs2) = (self.result(), self.operand(), self.operand());
        if self.may_fault && self.random.random_ratio(1, 8) {
            return self.fault(rs1, rs2);
        }
        let (function, constant) = (self.random.random_range(0..8), self.random.random_range(-2048..2048));
        let alternate = if self.random.random() { 0x20 } else { 0 };
        let word = match self.random.random_range(0..if may_nest { 25 } else { 20 }) {
            0..=4 => on_registers(if matches!(function, 0 | 5) { alternate } else { 0 }, function, rd, rs1, rs2),
            5..=7 => {
                let shift = constant & 31 | if function == 5 { (alternate as i32) << 5 } else { 0 };
                with_constant(OP_IMM, function, rd, rs1, if function % 4 == 1 { shift } else { constant })
            }
            8 | 9 => on_registers(1, function, rd, rs1, rs2),
            10 => with_upper(pick(self.random, &[LUI, AUIPC]), rd, self.random.random::<u32>() << 12),
            11 => return self.fresh_value(rd),
            12..=14 => self.load_into(rd),
            15..=17 => self.store(function % 3, rs2),
            18 => return Self::share(rs2),
            19 => FENCE,
            _ => return self.detour(rd, rs1, rs2),
        };
        vec![word]
    }

    fn share(value: u32) -> Vec<u32> {
        vec![on_registers(0, 0, ADDRESS, ARGUMENT, INDEX), store(0, value, ADDRESS, 0)]
    }

    /// Some steps that are skipped, perhaps skipped, or repeated.
    fn detour(&mut self, rd: u32, rs1: u32, rs2: u32) -> Vec<u32> {
        let body: Vec<_> = (0..self.random.random_range(0..4)).flat_map(|_| self.step(false)).collect();
        let past = 4 * (body.len() as i32 + 1);
        let (before, after) = match self.random.random_range(0..6) {
            0 => (vec![jump(rd, past)], vec![]),
            // JALR drops its target's lowest bit.
            1 => (vec![with_upper(AUIPC, ADDRESS, 0), with_constant(JALR, 0, rd, ADDRESS, past + 5)], vec![]),
            2 => {
                let count = |from, by| with_constant(OP_IMM, 0, LOOP_COUNTER, from, by);
                (vec![count(0, 3)], vec![count(LOOP_COUNTER, -1), branch(1, LOOP_COUNTER, 0, -past)])
            }
            _ => (vec![branch(pick(self.random, &[0, 1, 4, 5, 6, 7]), rs1, rs2, past)], vec![]),
        };
        [before, body, after].concat()
    }

    /// Shows the registers, in a whole word or as one sum. A last step may still be running at the return.
    fn ending(&mut self) -> Vec<u32> {
        let mut code: Vec<_> = if self.random.random_ratio(1, 3) {
            (0..8).map(|piece| store(2, self.working[piece % self.working.len()], TARGET, 4 * piece as i32)).collect()
        } else {
            let sum = self.working[0];
            let sums = self.working[1..].iter().map(|&other| on_registers(0, 0, sum, sum, other));
            sums.chain([store(2, sum, TARGET, 4 * self.random.random_range(0..8))]).chain(Self::share(sum)).collect()
        };
        code.extend(self.step(false));
        code.push(RETURN);
        code
    }
}
