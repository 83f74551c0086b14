//! `MUL`, `MULH`, `MULHSU` and `MULHU`, one in every cycle.

use nearbank_kit::prelude::*;

use super::issue::Issued;

/// A term of the product.
type Row = Bits<64>;
/// One for each bit of an operand, and one for each operand's sign.
const ROWS: usize = 34;
/// Those that are left of them at the end of Memory.
const KEPT_ROWS: usize = 6;

/// Turns `N` rows into `M` with the same sum, by a Wallace tree of `N - M` carry-save adders. Combinational.
#[derive(LogicBlock)]
struct Compressor<const N: usize, const M: usize> {
    pub rows: [Signal<In, Row>; N],
    pub fewer: [Signal<Out, Row>; M],
    /// Each adder takes the next three, and appends two.
    queue: Vec<Signal<Local, Row>>,
}

impl<const N: usize, const M: usize> Default for Compressor<N, M> {
    fn default() -> Self {
        let (rows, fewer) = (std::array::from_fn(|_| Signal::default()), std::array::from_fn(|_| Signal::default()));
        Self { rows, fewer, queue: ports(N + 2 * (N - M)) }
    }
}

impl<const N: usize, const M: usize> Logic for Compressor<N, M> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..N {
            self.queue[i].next = self.rows[i].val();
        }
        // An index can name only loop variables, so two of these loops make one pass.
        for n in N..(N + 1) {
            for i in 0..(N - M) {
                self.queue[n + 2 * i].next =
                    self.queue[3 * i].val() ^ self.queue[3 * i + 1].val() ^ self.queue[3 * i + 2].val();
                self.queue[n + 2 * i + 1].next = ((self.queue[3 * i].val() & self.queue[3 * i + 1].val())
                    | ((self.queue[3 * i].val() | self.queue[3 * i + 1].val()) & self.queue[3 * i + 2].val()))
                    << 1;
            }
        }
        for adders in (N - M)..(N - M + 1) {
            for i in 0..M {
                self.fewer[i].next = self.queue[3 * adders + i].val();
            }
        }
    }
}

/// Compresses the partial products in Memory, and adds up what is left in Commit, so that only one stage has to carry.
/// `product` follows `accessing` by one cycle.
#[derive(LogicBlock, Default)]
pub(super) struct PipelinedMultiplier {
    pub clock: Signal<In, Clock>,
    pub accessing: Signal<In, Issued>,
    pub product: Signal<Out, Bits<32>>,
    early: Compressor<ROWS, KEPT_ROWS>,
    kept: [DFF<Row>; KEPT_ROWS],
    wants_high: DFF<bool>,
    late: Compressor<KEPT_ROWS, 2>,
    function: Signal<Local, Bits<2>>,
    a: Signal<Local, Bits<32>>,
    b: Signal<Local, Bits<32>>,
    a_is_negative: Signal<Local, bool>,
    b_is_negative: Signal<Local, bool>,
    shifted: Signal<Local, Row>,
    lowest: Signal<Local, Row>,
    lows: [Signal<Local, Bits<32>>; 2],
    highs: [Signal<Local, Bits<32>>; 2],
}

impl Logic for PipelinedMultiplier {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, wants_high);
        self.function.next = self.accessing.val().op.word.get_bits::<2>(12);
        self.a.next = self.accessing.val().first;
        self.b.next = self.accessing.val().second;
        self.shifted.next = bit_cast::<64, 32>(self.a.val());
        for i in 0..32 {
            self.early.rows[i].next = 0.into();
            if self.b.val().get_bit(i) {
                self.early.rows[i].next = self.shifted.val();
            }
            self.shifted.next = self.shifted.val() << 1;
        }

        // A negative operand, read as unsigned, adds the other one to the high word. These two rows take it off again,
        // and the lowest row has room for the ones that complete their negation.
        self.a_is_negative.next = self.a.val().get_bit(31) && !self.function.val().all();
        self.b_is_negative.next = self.b.val().get_bit(31) && self.function.val() == 1;
        self.early.rows[32].next = 0.into();
        if self.a_is_negative.val() {
            self.early.rows[32].next = bit_cast::<64, 32>(!self.b.val()) << 32;
        }
        self.early.rows[33].next = 0.into();
        if self.b_is_negative.val() {
            self.early.rows[33].next = bit_cast::<64, 32>(!self.a.val()) << 32;
        }
        self.lowest.next = 0.into();
        if self.b.val().get_bit(0) {
            self.lowest.next = bit_cast::<64, 32>(self.a.val());
        }
        self.early.rows[0].next = self
            .lowest
            .val()
            .replace_bit(32, self.a_is_negative.val() ^ self.b_is_negative.val())
            .replace_bit(33, self.a_is_negative.val() && self.b_is_negative.val());

        for i in 0..KEPT_ROWS {
            self.kept[i].clock.next = self.clock.val();
            self.kept[i].d.next = self.kept[i].q.val();
            if self.accessing.val().op.control.multiply {
                self.kept[i].d.next = self.early.fewer[i].val();
            }
            self.late.rows[i].next = self.kept[i].q.val();
        }
        if self.accessing.val().op.control.multiply {
            self.wants_high.d.next = self.function.val().any();
        }

        for i in 0..2 {
            self.lows[i].next = self.late.fewer[i].val().get_bits::<32>(0);
            self.highs[i].next = self.late.fewer[i].val().get_bits::<32>(32);
        }
        self.product.next = self.lows[0].val() + self.lows[1].val();
        if self.wants_high.q.val() && !self.lows[0].val() < self.lows[1].val() {
            self.product.next = self.highs[0].val() - !self.highs[1].val();
        } else if self.wants_high.q.val() {
            self.product.next = self.highs[0].val() + self.highs[1].val();
        }
    }
}
