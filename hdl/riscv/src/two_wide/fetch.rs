//! The stages Address and Fetch, with branch prediction.

use nearbank_kit::prelude::*;

use super::decode::ControlLookup;
use super::pc_table::PcTable;
use crate::commit::Outcome;
use crate::decode::Op;
use crate::{ENTRY_BITS, Pc};

record! {
    /// What a jump or branch is expected to do.
    pub(super) struct Prediction {
        /// Where it last went.
        target: Bits<ENTRY_BITS>,
        /// Saturating. From 2 on, it is expected to go there again.
        counter: Bits<2>,
    }
}

record! {
    /// A better prediction for the instruction at `pc`.
    pub(super) struct Lesson {
        prediction: Prediction,
        pc: Pc,
        valid: bool,
    }
}

record! {
    /// An instruction, and the prediction that Fetch followed after it.
    pub(super) struct Predicted {
        op: Op,
        prediction: Prediction,
    }
}

/// Reads, decodes and predicts the instructions at even addresses, or those at odd ones. Latency 1 from `next_pc`.
///
/// A load or store may take the memory's port. The word then comes from a loop buffer of the call's recent
/// instructions; if it is not there, `fetched` is not valid.
#[derive(LogicBlock, Default)]
struct FetchBank {
    pub clock: Signal<In, Clock>,
    /// Empty the predictor, and the loop buffer.
    pub forget: Signal<In, bool>,
    pub restart: Signal<In, bool>,
    pub next_pc: Signal<In, Pc>,
    pub port_taken: Signal<In, bool>,
    pub data: Signal<In, Bits<32>>,
    pub lesson: Signal<In, Lesson>,
    pub learns: Signal<In, bool>,
    pub fetched: Signal<Out, Predicted>,
    predictor: PcTable<Prediction>,
    loop_buffer: PcTable<Bits<32>>,
    lookup: ControlLookup,
    pc: DFF<Pc>,
    displaced: DFF<bool>,
    word: Signal<Local, Bits<32>>,
}

impl Logic for FetchBank {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, predictor, loop_buffer, pc, displaced);
        self.pc.d.next = self.next_pc.val();
        self.displaced.d.next = self.port_taken.val();
        self.predictor.clear.next = self.forget.val();
        self.predictor.pc.next = self.next_pc.val();
        self.predictor.write.next = self.lesson.val().valid && self.learns.val();
        self.predictor.write_pc.next = self.lesson.val().pc;
        self.predictor.write_value.next = self.lesson.val().prediction;
        self.loop_buffer.clear.next = self.restart.val();
        self.loop_buffer.pc.next = self.next_pc.val();
        self.loop_buffer.write.next = !self.displaced.q.val() && !self.restart.val();
        self.loop_buffer.write_pc.next = self.pc.q.val();
        self.loop_buffer.write_value.next = self.data.val();

        self.word.next = self.data.val();
        if self.pc.q.val().get_bit(14) {
            // Past the memory's end lies zero, which is illegal.
            self.word.next = 0.into();
        } else if self.displaced.q.val() {
            self.word.next = self.loop_buffer.value.val();
        }
        self.lookup.word.next = self.word.val();
        self.fetched.next.op.word = self.word.val();
        self.fetched.next.op.control = self.lookup.control.val();
        self.fetched.next.op.valid = !self.displaced.q.val() || self.loop_buffer.found.val();
        self.fetched.next.op.pc = self.pc.q.val();
        self.fetched.next.prediction = self.predictor.value.val();
        if !self.predictor.found.val() {
            self.fetched.next.prediction.counter = 1.into();
        }
    }
}

/// Fetches two neighbouring instructions a cycle from any address, and follows a predicted jump with no gap.
///
/// `fetched` is in program order, and ends at a predicted jump. Without `room` it is not valid, and is read again. The
/// other arrays are by bank, the even addresses first.
#[derive(LogicBlock, Default)]
pub(super) struct PairFetch {
    pub clock: Signal<In, Clock>,
    /// Empties the predictor, so that no `RISCV` changes the time of a later one.
    pub forget: Signal<In, bool>,
    pub outcome: Signal<In, Outcome>,
    pub lesson: Signal<In, Lesson>,
    pub entry: Signal<In, Bits<ENTRY_BITS>>,
    pub next_pc: [Signal<Out, Pc>; 2],
    pub port_taken: [Signal<In, bool>; 2],
    pub data: [Signal<In, Bits<32>>; 2],
    pub room: Signal<In, bool>,
    pub fetched: [Signal<Out, Predicted>; 2],
    banks: Replicas<FetchBank, 2>,
    starts_odd: DFF<bool>,
    first: Signal<Local, Predicted>,
    second: Signal<Local, Predicted>,
    prediction: Signal<Local, Prediction>,
    start: Signal<Local, Pc>,
    bank_pc: [Signal<Local, Pc>; 2],
}

impl Logic for PairFetch {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, starts_odd);
        self.first.next = self.banks[0].fetched.val();
        self.second.next = self.banks[1].fetched.val();
        if self.starts_odd.q.val() {
            self.first.next = self.banks[1].fetched.val();
            self.second.next = self.banks[0].fetched.val();
        }
        self.first.next.op.valid = self.first.val().op.valid && self.room.val();
        self.prediction.next = self.first.val().prediction;
        self.second.next.op.valid =
            self.second.val().op.valid && self.first.val().op.valid && !self.prediction.val().counter.get_bit(1);
        self.fetched[0].next = self.first.val();
        self.fetched[1].next = self.second.val();

        self.start.next = self.second.val().op.pc;
        if self.second.val().op.valid {
            self.prediction.next = self.second.val().prediction;
            self.start.next = self.second.val().op.pc + 1;
        }
        if self.outcome.val().restart {
            self.start.next = bit_cast::<15, ENTRY_BITS>(self.entry.val());
        } else if self.outcome.val().flush && self.outcome.val().jumped {
            self.start.next = bit_cast::<15, ENTRY_BITS>(self.outcome.val().address.get_bits::<ENTRY_BITS>(2));
        } else if self.outcome.val().flush {
            self.start.next = self.outcome.val().pc;
        } else if !self.first.val().op.valid {
            self.start.next = self.first.val().op.pc;
        } else if self.prediction.val().counter.get_bit(1) {
            self.start.next = bit_cast::<15, ENTRY_BITS>(self.prediction.val().target);
        }
        self.starts_odd.d.next = self.start.val().get_bit(0);
        self.bank_pc[0].next = (self.start.val() + 1) & 0x7ffe;
        self.bank_pc[1].next = self.start.val() | 1;

        self.banks[0].learns.next = !self.lesson.val().pc.get_bit(0);
        self.banks[1].learns.next = self.lesson.val().pc.get_bit(0);
        for i in 0..2 {
            self.banks[i].clock.next = self.clock.val();
            self.banks[i].forget.next = self.forget.val();
            self.banks[i].restart.next = self.outcome.val().restart;
            self.banks[i].next_pc.next = self.bank_pc[i].val();
            self.banks[i].port_taken.next = self.port_taken[i].val();
            self.banks[i].data.next = self.data[i].val();
            self.banks[i].lesson.next = self.lesson.val();
            self.next_pc[i].next = self.bank_pc[i].val();
        }
    }
}
