//! How the controller paces its commands when banks share a PU.

use nearbank_kit::prelude::*;
use nearbank_spec::{COLUMN_BITS, DeviceSize, REGISTER_BITS, SLOT_BITS};

use super::expander::Step;
use crate::command::CommandTest;
use crate::pu::SharedPu;
use crate::{COLUMNS, Command, MicroOp, REGISTERS};

record! {
    /// What follows from the number of banks that share a PU. It comes on a port, so one compiled controller serves
    /// every such number.
    pub struct Sharing {
        /// The beats after its first of a command that works in every bank.
        further_beats: Bits<4>,
        /// Of `EwMul16`.
        further_product_beats: Bits<4>,
        /// The most `repeats` of `Mac16` that take no more than a row's beats.
        mac_repeats: Bits<COLUMN_BITS>,
        /// Of `EwMul16`.
        product_repeats: Bits<COLUMN_BITS>,
        /// Of `Af16`, whose beats must all enter the PU before the first result comes back.
        activation_repeats: Bits<COLUMN_BITS>,
    }
}

impl Sharing {
    pub(crate) fn of(size: DeviceSize) -> Self {
        let repeats = |command, most_beats: usize| (most_beats / size.beats(command) - 1).to_bits();
        Self {
            further_beats: (size.beats(Command::Mac16) - 1).to_bits(),
            further_product_beats: (size.beats(Command::EwMul16) - 1).to_bits(),
            mac_repeats: repeats(Command::Mac16, COLUMNS),
            product_repeats: repeats(Command::EwMul16, COLUMNS),
            activation_repeats: repeats(Command::Af16, REGISTERS),
        }
    }
}

/// Cuts a burst into pieces that take no longer than a whole row does with a PU for each bank. A refresh can go
/// between them, so it finds no more work ahead of it than it would there.
///
/// The first piece passes in the cycle of its request. Like the intake, it rests for seven cycles after a piece that
/// will take eight or more. Reset drops what is left of a burst.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct BurstSplitter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub sharing: Signal<In, Sharing>,
    pub requests: Sink<MicroOp>,
    pub pieces: Source<MicroOp>,
    remainder: DFF<MicroOp>,
    has_remainder: DFF<bool>,
    /// One bit for each cycle of rest that is left, from the bottom.
    resting: DFF<Bits<7>>,
    burst: Signal<Local, MicroOp>,
    most: Signal<Local, Bits<COLUMN_BITS>>,
    length: Signal<Local, Bits<COLUMN_BITS>>,
    is_awake: Signal<Local, bool>,
    #[default(constant(COLUMNS - 1))]
    whole_row: Constant<Bits<COLUMN_BITS>>,
}

impl Logic for BurstSplitter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, remainder, has_remainder, resting);
        self.burst.next = self.requests.data.val();
        if self.has_remainder.q.val() {
            self.burst.next = self.remainder.q.val();
        }
        match self.burst.val().command {
            Command::Mac16 => self.most.next = self.sharing.val().mac_repeats,
            Command::EwMul16 => self.most.next = self.sharing.val().product_repeats,
            Command::Af16 => self.most.next = self.sharing.val().activation_repeats,
            _ => self.most.next = self.whole_row.val(),
        }
        self.length.next = self.most.val() + 1;

        self.is_awake.next = !self.resting.q.val().get_bit(0);
        self.requests.ready.next = self.pieces.ready.val() && self.is_awake.val() && !self.has_remainder.q.val();
        self.pieces.valid.next = self.is_awake.val() && (self.has_remainder.q.val() || self.requests.valid.val());
        self.pieces.data.next = self.burst.val();
        if self.burst.val().repeats > self.most.val() {
            self.pieces.data.next.repeats = self.most.val();
        }

        self.resting.d.next = self.resting.q.val() >> 1;
        if self.pieces.valid.val() && self.pieces.ready.val() {
            self.has_remainder.d.next = self.burst.val().repeats > self.most.val();
            self.remainder.d.next = self.burst.val();
            self.remainder.d.next.fresh = false;
            self.remainder.d.next.repeats = self.burst.val().repeats - self.length.val();
            self.remainder.d.next.column = self.burst.val().column + self.length.val();
            self.remainder.d.next.slot = self.burst.val().slot + bit_cast::<SLOT_BITS, COLUMN_BITS>(self.length.val());
            if self.burst.val().command == Command::Af16 {
                self.remainder.d.next.register =
                    self.burst.val().register + bit_cast::<REGISTER_BITS, COLUMN_BITS>(self.length.val());
            }
            if self.burst.val().repeats > (self.most.val() >> 3) {
                self.resting.d.next = 0x7f.into();
            }
        }
        if self.reset.val() {
            self.has_remainder.d.next = false;
            self.resting.d.next = 0.into();
        }
    }
}

/// Keeps the next step from the issuer until a command has had its beats, and meanwhile prolongs that command, so that
/// the timing rules count from its last beat.
///
/// The rules after `EwMul16` and `Af16` wait for the PU, so the last of a burst is also prolonged by the latency that
/// sharing adds. An `Af16` that is too late to enter the PU before its burst's first result starts a new burst.
///
/// A step passes in its own cycle. Reset drops the beats that are left.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct BeatCounter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub sharing: Signal<In, Sharing>,
    pub steps: Sink<Step>,
    /// While `prolong` is high it is not valid, and shows the last step again.
    pub paced: Source<Step>,
    pub prolong: Signal<Out, bool>,
    last: DFF<MicroOp>,
    beats_left: DFF<Bits<4>>,
    /// One bit for each cycle of the added latency that is left, from the bottom.
    draining: DFF<Bits<{ SharedPu::ADDED_LATENCY }>>,
    /// The cycles left in which a burst of `Af16` may go on.
    burst_left: DFF<Bits<REGISTER_BITS>>,
    #[default(CommandTest::of(&[Command::Mac16, Command::Af16, Command::Wrmac16, Command::Rdmac16]))]
    in_every_bank: CommandTest,
    #[default(bit_set(|_| true))]
    added_latency: Constant<Bits<{ SharedPu::ADDED_LATENCY }>>,
    #[default(constant(REGISTERS - 1))]
    longest_burst: Constant<Bits<REGISTER_BITS>>,
    op: Signal<Local, MicroOp>,
    activates: Signal<Local, bool>,
    follows: Signal<Local, bool>,
}

impl Logic for BeatCounter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, last, beats_left, draining, burst_left);
        self.op.next = self.steps.data.val().op;
        self.activates.next = self.op.val().command == Command::Af16;
        self.follows.next = self.steps.data.val().follows && (!self.activates.val() || self.burst_left.q.val().any());
        self.prolong.next = self.beats_left.q.val().any()
            || (self.draining.q.val().get_bit(0) && !(self.steps.valid.val() && self.follows.val()));
        self.steps.ready.next = self.paced.ready.val() && !self.prolong.val();
        self.paced.valid.next = self.steps.valid.val() && !self.prolong.val();
        self.paced.data.next.op = self.op.val();
        self.paced.data.next.number = self.steps.data.val().number;
        self.paced.data.next.follows = self.follows.val();
        if self.prolong.val() {
            self.paced.data.next.op = self.last.q.val();
        }

        if self.beats_left.q.val().any() {
            self.beats_left.d.next = self.beats_left.q.val() - 1;
        } else if self.prolong.val() {
            self.draining.d.next = self.draining.q.val() >> 1;
        }
        if self.burst_left.q.val().any() {
            self.burst_left.d.next = self.burst_left.q.val() - 1;
        }
        self.in_every_bank.command.next = self.op.val().command;
        if self.steps.valid.val() && self.steps.ready.val() {
            self.last.d.next = self.op.val();
            if self.in_every_bank.holds.val() {
                self.beats_left.d.next = self.sharing.val().further_beats;
            }
            if self.op.val().command == Command::EwMul16 {
                self.beats_left.d.next = self.sharing.val().further_product_beats;
                self.draining.d.next = self.added_latency.val();
            }
            if self.activates.val() {
                self.draining.d.next = self.added_latency.val();
            }
            if self.activates.val() && !self.follows.val() {
                self.burst_left.d.next = self.longest_burst.val();
            }
        }
        if self.reset.val() {
            self.beats_left.d.next = 0.into();
            self.draining.d.next = 0.into();
        }
    }
}
