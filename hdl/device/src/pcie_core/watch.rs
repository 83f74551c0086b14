//! Finds a program's end, or its fault, in a core's registers.

use super::InterruptRegister;
use super::tap::{Address, Seen};
use crate::pcie::VECTORS;
use nearbank_kit::prelude::*;
use nearbank_spec::registers::Register;

choice! {
    /// The register that is read next.
    enum Poll {
        Started,
        Position,
        State,
        Resets,
        Fault,
    }
}

record! {
    /// The addresses that it reads and watches.
    struct Places {
        started: Address,
        position: Address,
        state: Address,
        reset: Address,
        fault: Address,
        causes: Address,
        end_position: Address,
        end_started: Address,
    }
}

fn places() -> Places {
    Places {
        started: Register::Started.offset().to_bits(),
        position: Register::ToHostPosition.offset().to_bits(),
        state: Register::State.offset().to_bits(),
        reset: Register::Reset.offset().to_bits(),
        fault: Register::Fault.offset().to_bits(),
        causes: InterruptRegister::Causes.offset().to_bits(),
        end_position: InterruptRegister::EndPosition.offset().to_bits(),
        end_started: InterruptRegister::EndStarted.offset().to_bits(),
    }
}

/// Reads five registers in turn, as a host that polled would, and has the [`InterruptRegister`]s.
///
/// The program has ended when `STARTED` and `TO_HOST_POSITION` have reached the host's values, modulo `2^32`, with no flag
/// in `STATE` and no fault. A fault interrupts once. A write to `RESET` withdraws the request for an interrupt at the end.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct ProgramWatch {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub seen: Signal<In, Seen>,
    pub own_data: Signal<Out, Bits<32>>,
    pub poll_address: Signal<Out, Address>,
    /// At most every third cycle.
    pub polled: Signal<In, bool>,
    pub poll_data: Signal<In, Bits<32>>,
    pub interrupts: Signal<Out, Bits<VECTORS>>,
    causes: DFF<Bits<VECTORS>>,
    end_position: DFF<Bits<32>>,
    end_started: DFF<Bits<32>>,
    names_causes: DFF<bool>,
    names_position: DFF<bool>,
    names_started: DFF<bool>,
    names_reset: DFF<bool>,
    poll: DFF<Poll>,
    goal: DFF<Bits<32>>,
    is_compared: DFF<bool>,
    falls_short: DFF<bool>,
    has_flag: DFF<bool>,
    is_same_run: DFF<bool>,
    /// The `RESET` that was read last.
    resets: DFF<Bits<16>>,
    fault_is_reported: DFF<bool>,
    is_armed: DFF<bool>,
    /// It has been armed for all of this round, and has found nothing amiss.
    may_be_done: DFF<bool>,
    raised: DFF<Bits<VECTORS>>,
    distance: Signal<Local, Bits<32>>,
    #[default(Constant::new(places()))]
    places: Constant<Places>,
}

impl Logic for ProgramWatch {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, causes, end_position, end_started, names_causes, names_position, names_started);
        dff_setup!(self, clock, names_reset, poll, goal, is_compared, falls_short, has_flag, is_same_run, resets);
        dff_setup!(self, clock, fault_is_reported, is_armed, may_be_done, raised);
        self.goal.d.next = self.end_position.q.val();
        if self.poll.q.val() == Poll::Started {
            self.goal.d.next = self.end_started.q.val();
        }
        self.distance.next = self.poll_data.val() - self.goal.q.val();
        self.falls_short.d.next = self.distance.val().get_bit(31);
        // Any bit of `STATE`, or of a fault's code.
        self.has_flag.d.next = self.poll_data.val().get_bits::<8>(0).any();
        self.is_same_run.d.next = self.poll_data.val().get_bits::<16>(0) == self.resets.q.val();
        if self.polled.val() && self.poll.q.val() == Poll::Resets {
            self.resets.d.next = self.poll_data.val().get_bits::<16>(0);
        }
        self.is_compared.d.next = self.polled.val();

        self.raised.d.next = 0.into();
        if self.is_compared.q.val() {
            match self.poll.q.val() {
                Poll::Started => {
                    self.may_be_done.d.next = self.is_armed.q.val() && !self.falls_short.q.val();
                    self.poll.d.next = Poll::Position;
                }
                Poll::Position => {
                    self.may_be_done.d.next = self.may_be_done.q.val() && !self.falls_short.q.val();
                    self.poll.d.next = Poll::State;
                }
                Poll::State => {
                    self.may_be_done.d.next = self.may_be_done.q.val() && !self.has_flag.q.val();
                    self.poll.d.next = Poll::Resets;
                }
                Poll::Resets => {
                    self.fault_is_reported.d.next = self.fault_is_reported.q.val() && self.is_same_run.q.val();
                    self.poll.d.next = Poll::Fault;
                }
                _ => {
                    self.fault_is_reported.d.next = self.has_flag.q.val();
                    self.raised.d.next = bits::<VECTORS>(0)
                        .replace_bit(0, self.may_be_done.q.val() && !self.has_flag.q.val())
                        .replace_bit(1, self.has_flag.q.val() && !self.fault_is_reported.q.val());
                    self.is_armed.d.next = self.is_armed.q.val() && !self.may_be_done.q.val();
                    self.poll.d.next = Poll::Started;
                }
            }
        }
        match self.poll.q.val() {
            Poll::Started => self.poll_address.next = self.places.val().started,
            Poll::Position => self.poll_address.next = self.places.val().position,
            Poll::State => self.poll_address.next = self.places.val().state,
            Poll::Resets => self.poll_address.next = self.places.val().reset,
            _ => self.poll_address.next = self.places.val().fault,
        }

        self.names_causes.d.next = self.seen.val().address == self.places.val().causes;
        self.names_position.d.next = self.seen.val().address == self.places.val().end_position;
        self.names_started.d.next = self.seen.val().address == self.places.val().end_started;
        self.names_reset.d.next = self.seen.val().address == self.places.val().reset;
        self.causes.d.next = self.causes.q.val() | self.raised.q.val();
        if self.seen.val().writes {
            if self.names_causes.q.val() {
                self.causes.d.next =
                    (self.causes.q.val() & !self.seen.val().data.get_bits::<VECTORS>(0)) | self.raised.q.val();
            }
            if self.names_position.q.val() {
                self.end_position.d.next = self.seen.val().data;
            }
            if self.names_started.q.val() {
                self.end_started.d.next = self.seen.val().data;
            }
            if self.names_started.q.val() || self.names_reset.q.val() {
                self.is_armed.d.next = self.names_started.q.val();
                self.may_be_done.d.next = false;
            }
        }
        self.own_data.next = bit_cast::<32, VECTORS>(self.causes.q.val());
        if self.names_position.q.val() {
            self.own_data.next = self.end_position.q.val();
        } else if self.names_started.q.val() {
            self.own_data.next = self.end_started.q.val();
        }

        if self.reset.val() {
            self.causes.d.next = 0.into();
            self.end_position.d.next = 0.into();
            self.end_started.d.next = 0.into();
            self.poll.d.next = Poll::Started;
            self.is_compared.d.next = false;
            self.fault_is_reported.d.next = false;
            self.is_armed.d.next = false;
            self.raised.d.next = 0.into();
        }
        self.interrupts.next = self.raised.q.val();
    }
}
