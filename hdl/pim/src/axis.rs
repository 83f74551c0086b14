//! A PU that takes its work and gives its results as AXI4-Streams.

use crate::{Column, Format, Pu, PuKind, PuOp};
use nearbank_kit::axis::{AxisSink, AxisSource};
use nearbank_kit::prelude::*;

/// The results at which a queue stops new work. It has room for all that are in the PU by then.
const STOP_LEVEL: usize = 8;
const _: () = assert!(STOP_LEVEL + Pu::READ_LATENCY + 4 < 64 && STOP_LEVEL + Pu::MULTIPLY_LATENCY + 4 < 32);

record! {
    /// The `tuser` of a beat: what to do with it.
    pub struct PuCommand {
        /// The operation.
        kind: PuKind,
        /// The accumulator.
        register: Bits<5>,
        /// `Mac` and `Load` start the register from zero.
        fresh: bool,
        /// For `Read`.
        format: Format,
        /// With `valid`, the beat's first word is also stored as this word of the activation table.
        table: Column,
    }
}

/// Registers each beat, and gives the PU its operation and then its data. It holds the activation table.
#[derive(LogicBlock, SmartDefault)]
struct PuFeeder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub work: AxisSink<512>,
    pub command: Signal<In, PuCommand>,
    /// The queues of the results have room.
    pub room: Signal<In, bool>,
    pub lookup: Signal<In, Column>,
    pub op: Signal<Out, PuOp>,
    /// With `op`.
    pub last: Signal<Out, bool>,
    pub cells: Signal<Out, Word>,
    pub operand: Signal<Out, Word>,
    pub bias: Signal<Out, Bf16>,
    /// A column's `valid` is one more bit of its address, which makes it deep enough to go in block RAM.
    table: BlockMemory<Word, 7>,
    /// Takes every word that is read, so it can be the block RAM's own output register.
    table_word: DFF<Word>,
    ready: DFF<bool>,
    taken_op: DFF<PuOp>,
    taken_last: DFF<bool>,
    taken_data: DFF<Bits<512>>,
    taken_entry: DFF<Column>,
    looked_up: Delay<bool, 2>,
    first_word: DFF<Word>,
    second_word: DFF<Word>,
    /// Until an activation has ended.
    cycles_to_wait: DFF<Bits<6>>,
    takes: Signal<Local, bool>,
    activates: Signal<Local, bool>,
    #[default(constant(Pu::ACTIVATE_LATENCY - 2))]
    activation_cycles: Constant<Bits<6>>,
}

impl Logic for PuFeeder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, table, ready, taken_op, taken_last, taken_data, taken_entry, looked_up);
        clock!(self, clock, table_word, first_word, second_word);
        dff_setup!(self, clock, cycles_to_wait);

        // Take a beat.
        self.work.tready.next = self.ready.q.val();
        self.takes.next = self.work.tvalid.val() && self.ready.q.val() && !self.reset.val();
        self.taken_op.d.next.kind = PuKind::Idle;
        if self.takes.val() {
            self.taken_op.d.next.kind = self.command.val().kind;
        }
        self.taken_op.d.next.register = self.command.val().register;
        self.taken_op.d.next.fresh = self.command.val().fresh;
        self.taken_op.d.next.neighbour = false;
        self.taken_op.d.next.format = self.command.val().format;
        self.taken_op.d.next.column = 0.into();
        self.taken_entry.d.next = self.command.val().table;
        self.taken_entry.d.next.valid = self.takes.val() && self.command.val().table.valid;
        self.taken_last.d.next = self.work.tlast.val();
        self.taken_data.d.next = self.work.tdata.val();

        self.activates.next = self.takes.val() && self.command.val().kind == PuKind::Activate;
        if self.activates.val() {
            self.cycles_to_wait.d.next = self.activation_cycles.val();
        } else if self.cycles_to_wait.q.val().any() {
            self.cycles_to_wait.d.next = self.cycles_to_wait.q.val() - 1;
        }
        self.ready.d.next = self.room.val() && !self.activates.val() && !self.cycles_to_wait.q.val().any();
        if self.reset.val() {
            self.ready.d.next = false;
            self.cycles_to_wait.d.next = 0.into();
        }

        // The operation goes in, and the table is written or read.
        self.op.next = self.taken_op.q.val();
        self.last.next = self.taken_last.q.val();
        self.table.write.next = self.taken_entry.q.val().valid;
        self.table.write_address.next = self.taken_entry.q.val().into();
        self.table.write_data.next = self.taken_data.q.val().get_bits::<256>(0);
        self.table.read_address.next = self.lookup.val().into();
        self.table_word.d.next = self.table.read_data.val();
        self.looked_up.d.next = self.lookup.val().valid;
        self.first_word.d.next = self.taken_data.q.val().get_bits::<256>(0);
        self.second_word.d.next = self.taken_data.q.val().get_bits::<256>(256);

        // Its data follows.
        self.cells.next = self.first_word.q.val();
        if self.looked_up.q.val() {
            self.cells.next = self.table_word.q.val();
        }
        self.operand.next = self.second_word.q.val();
        self.bias.next = self.first_word.q.val().get_bits::<16>(0);
    }
}

record! {
    struct Reading {
        value: Bits<16>,
        last: bool,
    }
}

record! {
    struct Product {
        value: Word,
        last: bool,
    }
}

/// Queues the PU's two kinds of result, each with the `tlast` of the beat that asked for it.
#[derive(LogicBlock, Default)]
struct PuCollector {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// With the PU's `op`.
    pub last: Signal<In, bool>,
    pub reading_valid: Signal<In, bool>,
    pub reading: Signal<In, Bits<16>>,
    pub product_column: Signal<In, Column>,
    pub product: Signal<In, Word>,
    pub room: Signal<Out, bool>,
    pub readings: AxisSource<16>,
    pub products: AxisSource<256>,
    reading_is_last: Delay<bool, { Pu::READ_LATENCY }>,
    product_is_last: Delay<bool, { Pu::MULTIPLY_LATENCY }>,
    waiting_readings: SkidQueue<Reading, 6, STOP_LEVEL>,
    waiting_products: SkidQueue<Product, 5, STOP_LEVEL>,
}

impl Logic for PuCollector {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, reading_is_last, product_is_last, waiting_readings, waiting_products);
        self.room.next = self.waiting_readings.room.val() && self.waiting_products.room.val();

        self.reading_is_last.d.next = self.last.val();
        self.waiting_readings.reset.next = self.reset.val();
        self.waiting_readings.push.next = self.reading_valid.val();
        self.waiting_readings.data.next.value = self.reading.val();
        self.waiting_readings.data.next.last = self.reading_is_last.q.val();
        self.waiting_readings.head.ready.next = self.readings.tready.val();
        self.readings.tvalid.next = self.waiting_readings.head.valid.val();
        self.readings.tdata.next = self.waiting_readings.head.data.val().value;
        self.readings.tlast.next = self.waiting_readings.head.data.val().last;

        self.product_is_last.d.next = self.last.val();
        self.waiting_products.reset.next = self.reset.val();
        self.waiting_products.push.next = self.product_column.val().valid;
        self.waiting_products.data.next.value = self.product.val();
        self.waiting_products.data.next.last = self.product_is_last.q.val();
        self.waiting_products.head.ready.next = self.products.tready.val();
        self.products.tvalid.next = self.waiting_products.head.valid.val();
        self.products.tdata.next = self.waiting_products.head.data.val().value;
        self.products.tlast.next = self.waiting_products.head.data.val().last;
    }
}

/// A [`Pu`] with its activation table, behind AXI4-Stream ports.
///
/// **Work.** A beat is one operation, named by `s_axis_tuser`. `tdata` is two words, the first in the low half.
/// `Mac` and `Multiply` use both, and `Load` adds lane 0 of the first. Each sees the effect of all before it.
///
/// **Results.** Each `Read` gives a beat of `m_axis_reading`, and each `Multiply` one of `m_axis_product`, with
/// the `tlast` that it had. A stream that is not taken stops all work, and loses nothing.
///
/// **Rate.** A beat a cycle, but an `Activate` takes [`Pu::ACTIVATE_LATENCY`] cycles.
///
/// **Reset** drops the work in flight, keeps the table, and leaves the accumulators undefined until a fresh start.
/// Each `tvalid` is low from its first cycle.
#[derive(LogicBlock, Default)]
pub struct AxisPu {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// The operands.
    pub s_axis: AxisSink<512>,
    /// The operation.
    pub s_axis_tuser: Signal<In, PuCommand>,
    /// Sixteen bits of an accumulator.
    pub m_axis_reading: AxisSource<16>,
    /// Lane products, rounded to BF16.
    pub m_axis_product: AxisSource<256>,
    feeder: PuFeeder,
    unit: Pu,
    collector: PuCollector,
}

impl Logic for AxisPu {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, feeder, unit, collector);
        self.feeder.reset.next = self.reset.val();
        AxisSink::<512>::link(&mut self.s_axis, &mut self.feeder.work);
        self.feeder.command.next = self.s_axis_tuser.val();
        self.feeder.room.next = self.collector.room.val();
        self.feeder.lookup.next = self.unit.lookup.val();

        self.unit.reset.next = self.reset.val();
        self.unit.op.next = self.feeder.op.val();
        self.unit.cells.next = self.feeder.cells.val();
        self.unit.broadcast.next = self.feeder.operand.val();
        self.unit.neighbour.next = 0.into();
        self.unit.bias.next = self.feeder.bias.val();

        self.collector.reset.next = self.reset.val();
        self.collector.last.next = self.feeder.last.val();
        self.collector.reading_valid.next = self.unit.reading_valid.val();
        self.collector.reading.next = self.unit.reading.val();
        self.collector.product_column.next = self.unit.product_column.val();
        self.collector.product.next = self.unit.product.val();
        AxisSource::<16>::link(&mut self.m_axis_reading, &mut self.collector.readings);
        AxisSource::<256>::link(&mut self.m_axis_product, &mut self.collector.products);
        self.m_axis_reading.tvalid.next = self.collector.readings.tvalid.val() && !self.reset.val();
        self.m_axis_product.tvalid.next = self.collector.products.tvalid.val() && !self.reset.val();
    }
}
