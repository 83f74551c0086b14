//! Makes one core's share of a `RISCV` instruction's calls.

use super::buffer_map::WordAddress;
use super::commit::Outcome;
use super::{BufferRequest, Call, LOCAL_BYTES, RETURN_ADDRESS, RegisterWrite, Trap};
use nearbank_kit::prelude::*;
use nearbank_spec::ADDRESS_BITS;
use nearbank_spec::isa::Fault;

/// Of the number of calls.
const COUNT_BITS: usize = ADDRESS_BITS + 1;

choice! {
    enum CallPhase {
        Idle,
        Arguments,
        Running,
        /// The routine has returned, but a long instruction may still be under way.
        Returning,
        /// The last stores are on their way to the Shared Buffer.
        Finishing,
        Trapped,
    }
}

/// The registers that a call begins with, one for each bit of `step`. Combinational.
#[derive(LogicBlock, SmartDefault)]
struct CallFrame {
    pub step: Signal<In, Bits<7>>,
    pub call: Signal<In, Call>,
    pub index: Signal<In, Bits<ADDRESS_BITS>>,
    pub argument: Signal<Out, RegisterWrite>,
    values: [Signal<Local, Bits<32>>; 7],
    /// `a0` to `a4`, `sp` and `ra`.
    #[default([10, 11, 12, 13, 14, 2, 1].map(constant))]
    registers: [Constant<Bits<5>>; 7],
    target: WordAddress,
    source: WordAddress,
    #[default(constant(LOCAL_BYTES as usize))]
    stack: Constant<Bits<32>>,
    #[default(constant(RETURN_ADDRESS as usize))]
    exit: Constant<Bits<32>>,
    value: Signal<Local, Bits<32>>,
    register: Signal<Local, Bits<5>>,
}

impl Logic for CallFrame {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.target.word.next = self.call.val().target;
        self.source.word.next = self.call.val().source;
        self.values[0].next = self.target.address.val();
        self.values[1].next = self.source.address.val();
        self.values[2].next = self.call.val().argument;
        self.values[3].next =
            bit_cast::<32, COUNT_BITS>(bit_cast::<COUNT_BITS, ADDRESS_BITS>(self.call.val().repeats) + 1);
        self.values[4].next = bit_cast::<32, ADDRESS_BITS>(self.index.val());
        self.values[5].next = self.stack.val();
        self.values[6].next = self.exit.val();
        self.value.next = 0.into();
        self.register.next = 0.into();
        for i in 0..7 {
            if self.step.val().get_bit(i) {
                self.value.next = self.value.val() | self.values[i].val();
                self.register.next = self.register.val() | self.registers[i].val();
            }
        }
        self.argument.next.valid = self.step.val().any();
        self.argument.next.register = self.register.val();
        self.argument.next.value = self.value.val();
    }
}

/// Core `position` makes the calls `position`, `position + core_count` and so on.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Caller {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<3>>,
    pub core_count: Signal<In, Bits<4>>,
    pub call: Signal<In, Call>,
    pub outcome: Signal<In, Outcome>,
    pub long_pending: Signal<In, bool>,
    pub settled: Signal<In, bool>,
    pub entry: Signal<Out, Bits<14>>,
    pub running: Signal<Out, bool>,
    pub argument: Signal<Out, RegisterWrite>,
    pub prefetch: Signal<Out, BufferRequest>,
    pub release: Signal<Out, bool>,
    pub busy: Signal<Out, bool>,
    pub trap: Signal<Out, Trap>,
    phase: DFF<CallPhase>,
    /// Its target and source are those of the call whose arguments come next, as is `index`.
    held: DFF<Call>,
    index: DFF<Bits<COUNT_BITS>>,
    stride: DFF<Bits<4>>,
    more: DFF<bool>,
    step: DFF<Bits<7>>,
    runs: DFF<bool>,
    returned: DFF<bool>,
    occupied: DFF<bool>,
    /// Its `pc` and `address` follow each instruction until one is at fault.
    stopped: DFF<Trap>,
    frame: CallFrame,
    begins: Signal<Local, bool>,
    fault: Signal<Local, Fault>,
    #[default(zero())]
    no_trap: Constant<Trap>,
}

impl Logic for Caller {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, phase, held, index, more, step, runs, returned, occupied, stopped);
        clock!(self, clock, stride);
        self.stride.d.next = self.core_count.val();
        self.more.d.next = self.index.q.val() <= bit_cast::<COUNT_BITS, ADDRESS_BITS>(self.held.q.val().repeats);
        self.returned.d.next = false;
        self.begins.next = false;

        self.fault.next = Fault::None;
        if self.outcome.val().illegal {
            self.fault.next = Fault::RiscvInstruction;
        } else if self.outcome.val().bad_access {
            self.fault.next = Fault::RiscvAccess;
        } else if self.outcome.val().jumped && self.outcome.val().strays {
            self.fault.next = Fault::RiscvJump;
        }

        match self.phase.q.val() {
            CallPhase::Idle => {
                self.held.d.next = self.call.val();
                self.held.d.next.target = self.call.val().target + bit_cast::<ADDRESS_BITS, 3>(self.position.val());
                self.held.d.next.source = self.call.val().source + bit_cast::<ADDRESS_BITS, 3>(self.position.val());
                self.index.d.next = bit_cast::<COUNT_BITS, 3>(self.position.val());
                // `position <= repeats`, with no carry chain.
                self.begins.next = self.call.val().valid
                    && ((self.call.val().repeats >> 3).any()
                        || (bits::<8>(0xff) << self.position.val())
                            .get_bit(self.call.val().repeats.get_bits::<3>(0).index()));
                self.occupied.d.next = self.begins.val();
            }
            CallPhase::Arguments => {
                if self.step.q.val().get_bit(6) {
                    self.held.d.next.target =
                        self.held.q.val().target + bit_cast::<ADDRESS_BITS, 4>(self.stride.q.val());
                    self.held.d.next.source =
                        self.held.q.val().source + bit_cast::<ADDRESS_BITS, 4>(self.stride.q.val());
                    self.index.d.next = self.index.q.val() + bit_cast::<COUNT_BITS, 4>(self.stride.q.val());
                    self.phase.d.next = CallPhase::Running;
                }
            }
            CallPhase::Running => {
                self.stopped.d.next.pc = bit_cast::<17, 15>(self.outcome.val().pc) << 2;
                self.stopped.d.next.address = self.outcome.val().address;
                if self.outcome.val().jumped && self.outcome.val().returns {
                    self.runs.d.next = false;
                    self.returned.d.next = true;
                    self.phase.d.next = CallPhase::Returning;
                } else if self.fault.val() != Fault::None {
                    self.runs.d.next = false;
                    self.stopped.d.next.fault = self.fault.val();
                    self.phase.d.next = CallPhase::Trapped;
                }
            }
            CallPhase::Returning => {
                if !self.long_pending.val() {
                    self.begins.next = self.more.q.val();
                    self.phase.d.next = CallPhase::Finishing;
                }
            }
            CallPhase::Finishing => {
                if self.settled.val() {
                    self.occupied.d.next = false;
                    self.phase.d.next = CallPhase::Idle;
                }
            }
            _ => {}
        }
        self.step.d.next = (self.step.q.val() << 1).replace_bit(0, self.begins.val());
        if self.begins.val() {
            self.runs.d.next = true;
            self.phase.d.next = CallPhase::Arguments;
        }
        if self.reset.val() {
            self.phase.d.next = CallPhase::Idle;
            self.step.d.next = 0.into();
            self.runs.d.next = false;
            self.returned.d.next = false;
            self.occupied.d.next = false;
            self.stopped.d.next.fault = Fault::None;
        }

        self.frame.step.next = self.step.q.val();
        self.frame.call.next = self.held.q.val();
        self.frame.index.next = self.index.q.val().get_bits::<ADDRESS_BITS>(0);
        self.argument.next = self.frame.argument.val();
        self.prefetch.next.valid = self.step.q.val().get_bit(0);
        self.prefetch.next.write = false;
        self.prefetch.next.lock = false;
        self.prefetch.next.word = self.held.q.val().source;
        self.entry.next = self.held.q.val().entry;
        self.running.next = self.runs.q.val();
        self.release.next = self.returned.q.val();
        self.busy.next = self.occupied.q.val();
        self.trap.next = self.no_trap.val();
        if self.phase.q.val() == CallPhase::Trapped {
            self.trap.next = self.stopped.q.val();
        }
    }
}
