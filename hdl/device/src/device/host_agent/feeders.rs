//! From the decoder's steps to the device's own streams, cores and channels.

use super::decoder::Step;
use crate::device::DeviceSize;
use crate::device::host_map::{Place, Region, WORD_CAPACITY};
use crate::device::shared_link::HostAccess;
use crate::isa::Instruction;
use crate::pim::{Command, MicroOp};
use crate::riscv::{CodeWrite, ENTRY_BITS};
use nearbank_kit::prelude::*;
use nearbank_spec::ROW_BITS;

const INSTRUCTION_BITS: usize = Instruction::WIDEST_BITS;

/// Gives the instruction buffer one instruction a cycle. Latency 1. It is `busy` for a cycle after a pair.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct InstructionFeeder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub step: Signal<In, Step>,
    pub busy: Signal<Out, bool>,
    pub position: Signal<Out, Bits<16>>,
    /// An instruction has come since the reset.
    pub attached: Signal<Out, bool>,
    pub push: Signal<Out, bool>,
    pub instruction: Signal<Out, Instruction>,
    words: DFF<Bits<16>>,
    has_begun: DFF<bool>,
    second: DFF<Bits<128>>,
    has_second: DFF<bool>,
    given: DFF<Instruction>,
    gives: DFF<bool>,
    takes_pair: Signal<Local, bool>,
    takes_one: Signal<Local, bool>,
    widened: Signal<Local, Bits<INSTRUCTION_BITS>>,
    /// For each bit that CENT's encoding lacks, those below it.
    #[default(Vec::from_iter(
        Instruction::absent_bits(DeviceSize::CENT).into_iter().map(|absent| bit_set(|bit| bit < absent))
    ))]
    below_absent: Vec<Constant<Bits<INSTRUCTION_BITS>>>,
}

impl Logic for InstructionFeeder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, has_second, gives);
        dff_setup!(self, clock, words, has_begun, second, given);
        self.takes_pair.next = self.step.val().writes && self.step.val().page.region == Region::InstructionPairs;
        self.takes_one.next = self.step.val().writes && self.step.val().page.region == Region::Instructions;
        self.widened.next = bit_cast::<INSTRUCTION_BITS, 128>(self.step.val().word.get_bits::<128>(0));
        if self.has_second.q.val() {
            self.widened.next = bit_cast::<INSTRUCTION_BITS, 128>(self.second.q.val());
        }
        for i in 0..self.below_absent.len() {
            self.widened.next = (self.widened.val() & self.below_absent[i].val())
                | ((self.widened.val() & !self.below_absent[i].val()) << 1);
        }
        if self.takes_one.val() {
            self.widened.next = self.step.val().word.get_bits::<INSTRUCTION_BITS>(0);
        }

        self.has_second.d.next = self.takes_pair.val() && !self.reset.val();
        self.gives.d.next = false;
        if self.takes_pair.val() || self.takes_one.val() || self.has_second.q.val() {
            self.gives.d.next = !self.reset.val();
            self.given.d.next = self.widened.val().into();
        }
        if self.takes_pair.val() || self.takes_one.val() {
            self.second.d.next = self.step.val().word.get_bits::<128>(128);
            self.words.d.next = self.words.q.val() + 1;
            self.has_begun.d.next = true;
        }
        if self.reset.val() {
            self.words.d.next = 0.into();
            self.has_begun.d.next = false;
        }
        self.busy.next = self.has_second.q.val();
        self.position.next = self.words.q.val();
        self.attached.next = self.has_begun.q.val();
        self.push.next = self.gives.q.val();
        self.instruction.next = self.given.q.val();
    }
}

/// Writes a word to the cores in eight cycles, for which it is `busy`. Otherwise it passes `direct` on. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct CodeFeeder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub step: Signal<In, Step>,
    pub busy: Signal<Out, bool>,
    pub direct: Signal<In, CodeWrite>,
    pub code: Signal<Out, CodeWrite>,
    rest: DFF<Word>,
    address: DFF<Bits<ENTRY_BITS>>,
    is_busy: DFF<bool>,
    written: DFF<CodeWrite>,
}

impl Logic for CodeFeeder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, written);
        dff_setup!(self, clock, rest, address, is_busy);
        self.written.d.next = self.direct.val();
        if self.is_busy.q.val() {
            self.written.d.next.valid = true;
            self.written.d.next.address = self.address.q.val();
            self.written.d.next.data = self.rest.q.val().get_bits::<32>(0);
            self.rest.d.next = self.rest.q.val() >> 32;
            self.address.d.next = self.address.q.val() + 1;
            self.is_busy.d.next = !self.address.q.val().get_bits::<3>(0).all();
        } else if self.step.val().writes && self.step.val().page.region == Region::Code {
            self.rest.d.next = self.step.val().word;
            self.address.d.next = self.step.val().address.get_bits::<ENTRY_BITS>(0) << 3;
            self.is_busy.d.next = true;
        }
        if self.reset.val() {
            self.is_busy.d.next = false;
        }
        self.busy.next = self.is_busy.q.val();
        self.code.next = self.written.q.val();
    }
}

/// Turns a step in the DRAM into a channel's request. Latency 1.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct MemoryFeeder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub step: Signal<In, Step>,
    pub access: Signal<Out, HostAccess>,
    given: DFF<HostAccess>,
    place: Signal<Local, Place>,
    #[default(zero())]
    blank: Constant<MicroOp>,
}

impl Logic for MemoryFeeder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, given);
        self.place.next = self.step.val().address.into();
        self.given.d.next.channels = 0.into();
        if (self.step.val().writes || self.step.val().reads)
            && self.step.val().page.region == Region::Memory
            && !self.reset.val()
        {
            self.given.d.next.channels = bits::<32>(1) << self.place.val().channel.get_bits::<5>(0);
            self.given.d.next.request.data = self.step.val().word;
            self.given.d.next.request.op = self.blank.val();
            self.given.d.next.request.op.command = Command::Rd;
            if self.step.val().writes {
                self.given.d.next.request.op.command = Command::Wr;
            }
            self.given.d.next.request.op.bank = self.place.val().bank;
            self.given.d.next.request.op.row = self.step.val().page.argument.get_bits::<ROW_BITS>(0);
            self.given.d.next.request.op.column = self.place.val().column;
        }
        self.access.next = self.given.q.val();
    }
}

/// The words of `WR_HOST` and `RD_HOST` wait here, and are counted. Each queue covers a round trip to the host at the
/// link's rate, and that of `RD_HOST` two: one to hear of the words, and one to read them.
#[derive(LogicBlock, Default)]
pub(super) struct WordQueues {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub step: Signal<In, Step>,
    pub room: Signal<Out, bool>,
    pub to_device: Source<Word>,
    pub from_device: Sink<Word>,
    pub to_responder: Source<Word>,
    pub position: Signal<Out, Bits<16>>,
    pub taken: Signal<Out, Bits<16>>,
    pub out: Signal<Out, Bits<16>>,
    pub unclaimed: Signal<Out, Bits<16>>,
    incoming: Queue<Word, 8, { WORD_CAPACITY + 2 }>,
    outgoing: Queue<Word, 9, 508>,
    words_in: DFF<Bits<16>>,
    /// The device's handshakes are counted a cycle late, which keeps them out of the carry chains.
    was_taken: DFF<bool>,
    has_left: DFF<bool>,
    words_taken: DFF<Bits<16>>,
    words_out: DFF<Bits<16>>,
    words_unclaimed: DFF<Bits<16>>,
    arrives: Signal<Local, bool>,
    leaves: Signal<Local, bool>,
    is_claimed: Signal<Local, bool>,
}

impl Logic for WordQueues {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, incoming, outgoing, words_in, was_taken, has_left);
        dff_setup!(self, clock, words_taken, words_out, words_unclaimed);
        self.arrives.next = self.step.val().writes && self.step.val().page.region == Region::Words;
        self.incoming.reset.next = self.reset.val();
        self.incoming.push.next = self.arrives.val();
        self.incoming.data.next = self.step.val().word;
        self.room.next = self.incoming.room.val();
        Source::<Word>::link(&mut self.to_device, &mut self.incoming.head);
        self.words_in.d.next = self.words_in.q.val() + self.arrives.val();
        self.was_taken.d.next = self.incoming.head.valid.val() && self.to_device.ready.val() && !self.reset.val();
        self.words_taken.d.next = self.words_taken.q.val() + self.was_taken.q.val();

        self.leaves.next = self.from_device.valid.val() && self.outgoing.room.val();
        self.is_claimed.next = self.step.val().reads && self.step.val().page.region == Region::Words;
        self.from_device.ready.next = self.outgoing.room.val();
        self.outgoing.reset.next = self.reset.val();
        self.outgoing.push.next = self.leaves.val();
        self.outgoing.data.next = self.from_device.data.val();
        Source::<Word>::link(&mut self.to_responder, &mut self.outgoing.head);
        self.has_left.d.next = self.leaves.val() && !self.reset.val();
        self.words_out.d.next = self.words_out.q.val() + self.has_left.q.val();
        if self.has_left.q.val() && !self.is_claimed.val() {
            self.words_unclaimed.d.next = self.words_unclaimed.q.val() + 1;
        } else if self.is_claimed.val() && !self.has_left.q.val() {
            self.words_unclaimed.d.next = self.words_unclaimed.q.val() - 1;
        }

        if self.reset.val() {
            self.words_in.d.next = 0.into();
            self.words_taken.d.next = 0.into();
            self.words_out.d.next = 0.into();
            self.words_unclaimed.d.next = 0.into();
        }
        self.position.next = self.words_in.q.val();
        self.taken.next = self.words_taken.q.val();
        self.out.next = self.words_out.q.val();
        self.unclaimed.next = self.words_unclaimed.q.val();
    }
}
