//! A first-in, first-out queue between two clocks, as a block on each.
//!
//! Only Gray-coded counts and single levels are synchronised. A cell is used only if it has stood still for two cycles.

use super::frame::Cycle;
use nearbank_kit::link::Acknowledgements;
use nearbank_kit::prelude::*;

pub(super) const CYCLE_BITS: usize = Cycle::BITS;
pub(super) const CYCLE_CELLS: usize = 16;
pub(super) const ALL_CYCLE_BITS: usize = CYCLE_BITS * CYCLE_CELLS;
pub(super) const REPORT_BITS: usize = Acknowledgements::BITS;
pub(super) const REPORT_CELLS: usize = 2;
pub(super) const ALL_REPORT_BITS: usize = REPORT_BITS * REPORT_CELLS;

record! {
    /// All that goes from the recovered clock to the router's. Each bit comes straight from a register.
    pub struct Caught {
        /// The cells for accepted words.
        cycles: Bits<ALL_CYCLE_BITS>,
        /// How many have been written, in Gray code.
        cycles_written: Bits<5>,
        /// The cells for acknowledgements.
        reports: Bits<ALL_REPORT_BITS>,
        /// Likewise.
        reports_written: Bits<5>,
        /// This end has found the frames.
        hears: bool,
        /// So has the other.
        is_heard: bool,
        /// The request for a reset has arrived.
        is_reset: bool,
    }
}

record! {
    /// All that goes the other way. Each bit comes straight from a register.
    pub struct Taken {
        /// How many words have been read, in Gray code.
        cycles_read: Bits<5>,
        /// How many acknowledgements.
        reports_read: Bits<5>,
        /// Asks for a reset.
        reset: bool,
    }
}

/// The half that holds `N` cells of `W` bits, which are `ALL` bits. `N` is a power of two up to 16.
///
/// Its user keeps count of what it has pushed, and compares that with `read`, which is three cycles late.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct CrossingWriter<const W: usize, const N: usize, const ALL: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub data: Signal<In, Bits<W>>,
    pub read: Signal<Out, Bits<5>>,
    pub cells: Signal<Out, Bits<ALL>>,
    pub written_gray: Signal<Out, Bits<5>>,
    pub read_gray: Signal<In, Bits<5>>,
    held: Replicas<DFF<Bits<W>>, N>,
    /// One-hot: the cell to write next.
    turn: DFF<Bits<N>>,
    written: DFF<Bits<5>>,
    gray: DFF<Bits<5>>,
    synchroniser: Delay<Bits<5>, 2>,
    decoded: DFF<Bits<5>>,
    following: Signal<Local, Bits<5>>,
    cell: Signal<Local, Bits<W>>,
    #[default(constant(N - 1))]
    last_cell: Constant<Bits<5>>,
    #[default(constant(W))]
    width: Constant<Bits<12>>,
    #[default(constant(ALL - W))]
    top_cell: Constant<Bits<12>>,
}

impl<const W: usize, const N: usize, const ALL: usize> Logic for CrossingWriter<W, N, ALL> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, synchroniser);
        dff_setup!(self, clock, turn, written, gray, decoded);
        self.cells.next = 0.into();
        for i in 0..N {
            self.held[i].clock.next = self.clock.val();
            self.cell.next = self.held[i].q.val();
            self.held[i].d.next = self.cell.val();
            if self.push.val() && self.turn.q.val().get_bit(i) {
                self.held[i].d.next = self.data.val();
            }
            self.cells.next =
                (self.cells.val() >> self.width.val()) | (bit_cast::<ALL, W>(self.cell.val()) << self.top_cell.val());
        }
        self.following.next = self.written.q.val() + 1;
        if self.push.val() {
            self.turn.d.next = (self.turn.q.val() << 1) | (self.turn.q.val() >> self.last_cell.val());
            self.written.d.next = self.following.val();
            self.gray.d.next = self.following.val() ^ (self.following.val() >> 1);
        }
        self.synchroniser.d.next = self.read_gray.val();
        self.decoded.d.next = self.synchroniser.q.val()
            ^ (self.synchroniser.q.val() >> 1)
            ^ (self.synchroniser.q.val() >> 2)
            ^ (self.synchroniser.q.val() >> 3)
            ^ (self.synchroniser.q.val() >> 4);
        if self.reset.val() {
            self.turn.d.next = 1.into();
            self.written.d.next = 0.into();
            self.gray.d.next = 0.into();
        }
        self.read.next = self.decoded.q.val();
        self.written_gray.next = self.gray.q.val();
    }
}

/// The half that hands on each cell as soon as it learns of it. Latency 3 from `written_gray`; a cell a cycle.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct CrossingReader<const W: usize, const N: usize, const ALL: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub cells: Signal<In, Bits<ALL>>,
    pub written_gray: Signal<In, Bits<5>>,
    pub read_gray: Signal<Out, Bits<5>>,
    pub valid: Signal<Out, bool>,
    pub data: Signal<Out, Bits<W>>,
    synchroniser: Delay<Bits<5>, 2>,
    /// One-hot: the cell to read next.
    turn: DFF<Bits<N>>,
    read: DFF<Bits<5>>,
    gray: DFF<Bits<5>>,
    is_taken: DFF<bool>,
    taken: DFF<Bits<W>>,
    has_cell: Signal<Local, bool>,
    following: Signal<Local, Bits<5>>,
    rest: Signal<Local, Bits<ALL>>,
    cell: Signal<Local, Bits<W>>,
    #[default(constant(N - 1))]
    last_cell: Constant<Bits<5>>,
    #[default(constant(W))]
    width: Constant<Bits<12>>,
}

impl<const W: usize, const N: usize, const ALL: usize> Logic for CrossingReader<W, N, ALL> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, synchroniser);
        dff_setup!(self, clock, turn, read, gray, is_taken, taken);
        self.synchroniser.d.next = self.written_gray.val();
        self.has_cell.next = self.synchroniser.q.val() != self.gray.q.val();
        self.is_taken.d.next = self.has_cell.val();
        self.following.next = self.read.q.val() + 1;
        self.rest.next = self.cells.val();
        self.cell.next = 0.into();
        for i in 0..N {
            if self.turn.q.val().get_bit(i) {
                self.cell.next = self.cell.val() | self.rest.val().get_bits::<W>(0);
            }
            self.rest.next = self.rest.val() >> self.width.val();
        }
        self.taken.d.next = self.cell.val();
        if self.has_cell.val() {
            self.turn.d.next = (self.turn.q.val() << 1) | (self.turn.q.val() >> self.last_cell.val());
            self.read.d.next = self.following.val();
            self.gray.d.next = self.following.val() ^ (self.following.val() >> 1);
        }
        if self.reset.val() {
            self.turn.d.next = 1.into();
            self.read.d.next = 0.into();
            self.gray.d.next = 0.into();
            self.is_taken.d.next = false;
        }
        self.read_gray.next = self.gray.q.val();
        self.valid.next = self.is_taken.q.val();
        self.data.next = self.taken.q.val();
    }
}
