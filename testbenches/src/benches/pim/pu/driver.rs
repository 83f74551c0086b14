//! Drives a PU one operation a cycle, beside its golden model.

use anyhow::Result;
use nearbank_circuits::pim::{COLUMNS, Column, Format, Pu, PuKind, PuOp, REGISTERS};
use nearbank_engine::Word;
use rand::Rng;
use rust_hdl_core::prelude::{Bits, ToBits};

use crate::golden::number::multiply;
use crate::golden::register::Register;
use crate::rig::{Blend, Rig, Schedule, noise};

/// From `lookup` to the table's word on `cells`.
const TABLE_DELAY: usize = 2;

/// An operation with its data. The default is idle.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub kind: PuKind,
    pub register: usize,
    pub fresh: bool,
    pub neighbour: bool,
    pub format: Format,
    pub cells: Word,
    pub operand: Word,
    pub bias: u16,
}

impl Work {
    pub fn mac(register: usize, fresh: bool, cells: Word, operand: Word) -> Self {
        Self { kind: PuKind::Mac, register, fresh, cells, operand, ..Self::default() }
    }

    pub fn read(register: usize, format: Format) -> Self {
        Self { kind: PuKind::Read, register, format, ..Self::default() }
    }
}

#[derive(Default)]
pub(super) struct PuDriver {
    /// The cycle and value of each reading so far.
    pub readings: Vec<(u64, u16)>,
    /// `None` while undefined.
    registers: [Option<Register>; REGISTERS],
    table: Vec<Word>,
    previous: Work,
    due_readings: Schedule<u16>,
    due_products: Schedule<(usize, Word)>,
    due_lookups: Schedule<usize>,
    due_table_words: Schedule<usize>,
}

impl PuDriver {
    /// With a random activation table.
    pub fn new(rig: &mut Rig) -> Self {
        let blend = Blend { spread: 6, special_chance: 0.2, ..Blend::TYPICAL };
        Self { table: (0..COLUMNS).map(|_| blend.word(&mut rig.random)).collect(), ..Self::default() }
    }

    pub fn is_defined(&self, register: usize) -> bool {
        self.registers[register].is_some()
    }

    pub fn step(&mut self, rig: &mut Rig, work: Work) -> Result<()> {
        let Work { kind, fresh, neighbour, format, .. } = work;
        let (register, column) = (work.register.to_bits(), rig.random.random_range(0..COLUMNS));
        rig.set("op", PuOp { kind, register, fresh, neighbour, format, column: column.to_bits() });
        self.foretell(rig, &work, column);
        self.drive_data(rig);
        self.check_outputs(rig)?;
        self.previous = work;
        if rig.is_resetting() {
            self.registers = Default::default();
        }
        rig.tick()
    }

    pub fn idle(&mut self, rig: &mut Rig, cycles: usize) -> Result<()> {
        (0..cycles).try_for_each(|_| self.step(rig, Work::default()))
    }

    fn foretell(&mut self, rig: &Rig, work: &Work, column: usize) {
        match work.kind {
            PuKind::Idle => return,
            PuKind::Multiply => {
                return self.due_products.add(
                    rig,
                    Pu::MULTIPLY_LATENCY,
                    (column, multiply(&work.cells, &work.operand)),
                );
            }
            PuKind::Mac | PuKind::Load if work.fresh => self.registers[work.register] = Some(Register::default()),
            _ => {}
        }
        let register = self.registers[work.register].as_mut().expect("the traffic uses only defined registers");
        match work.kind {
            PuKind::Mac => register.mac(&work.cells, &work.operand),
            PuKind::Load => register.load(work.bias),
            PuKind::Read => self.due_readings.add(rig, Pu::READ_LATENCY, register.read(work.format)),
            PuKind::Activate => {
                let column = register.activate(|column| self.table[column]);
                self.due_lookups.add(rig, Pu::LOOKUP_LATENCY, column);
                self.due_table_words.add(rig, Pu::LOOKUP_LATENCY + TABLE_DELAY, column);
            }
            other => unimplemented!("{other:?} has no golden model"),
        }
    }

    /// The data of the last cycle's operation, with noise on the inputs that it does not use.
    fn drive_data(&mut self, rig: &mut Rig) {
        let work = self.previous;
        let multiplies = matches!(work.kind, PuKind::Mac | PuKind::Multiply);
        let table_word = self.due_table_words.take(rig).map(|column| self.table[column]);
        for (port, word) in [
            ("cells", table_word.or(multiplies.then_some(work.cells))),
            ("broadcast", (multiplies && !work.neighbour).then_some(work.operand)),
            ("neighbour", (multiplies && work.neighbour).then_some(work.operand)),
        ] {
            let word = word.unwrap_or_else(|| noise(&mut rig.random));
            rig.set_word(port, &word);
        }
        let bias = if work.kind == PuKind::Load { work.bias } else { rig.random.random() };
        rig.set("bias", bias.to_bits::<16>());
    }

    fn check_outputs(&mut self, rig: &mut Rig) -> Result<()> {
        let reading = rig.get::<bool>("reading_valid").then(|| rig.get::<Bits<16>>("reading").to_u16());
        rig.expect_bits("reading", self.due_readings.take(rig), reading)?;
        self.readings.extend(reading.map(|reading| (rig.cycle(), reading)));

        let [product_column, lookup] = ["product_column", "lookup"].map(|port| {
            let Column { valid, column } = rig.get(port);
            valid.then(|| column.index())
        });
        let product = product_column.map(|column| (column, rig.word("product")));
        rig.expect_bits("(product_column, product)", self.due_products.take(rig), product)?;
        rig.expect("lookup", self.due_lookups.take(rig), lookup)
    }
}
