//! The stages from Address to Fetch.

use super::Pc;
use super::commit::Outcome;
use super::local_memory::READ_LATENCY;
use nearbank_kit::prelude::*;

record! {
    pub(super) struct Fetched {
        word: Bits<32>,
        pc: Pc,
        valid: bool,
    }
}

record! {
    /// About an instruction that is being read.
    struct Reading {
        valid: bool,
        past_the_end: bool,
    }
}

/// Reads one instruction after another into a queue, which has room for those on their way when the next stage stalls.
///
/// Latency 6 from a flush to the first of `fetched`; one instruction a cycle.
#[derive(LogicBlock, Default)]
pub(super) struct Fetch {
    pub clock: Signal<In, Clock>,
    pub outcome: Signal<In, Outcome>,
    pub entry: Signal<In, Bits<14>>,
    /// The next stage takes `fetched`.
    pub advance: Signal<In, bool>,
    /// A load has the memory's read port in this cycle.
    pub port_taken: Signal<In, bool>,
    pub address: Signal<Out, Bits<14>>,
    pub data: Signal<In, Bits<32>>,
    pub fetched: Signal<Out, Fetched>,
    /// The next instruction to read, and the one in `fetched`.
    pc: DFF<Pc>,
    head_pc: DFF<Pc>,
    /// The queue is empty, and does not show its room yet.
    flushed: DFF<bool>,
    reading: ControlDelay<Reading, READ_LATENCY>,
    words: Queue<Bits<32>, 4, 8>,
    reads: Signal<Local, bool>,
    target: Signal<Local, Pc>,
}

impl Logic for Fetch {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, flushed, reading, words);
        dff_setup!(self, clock, pc, head_pc);
        self.flushed.d.next = self.outcome.val().flush;
        self.reads.next = (self.words.room.val() || self.flushed.q.val()) && !self.port_taken.val();
        self.address.next = self.pc.q.val().get_bits::<14>(0);
        if self.reads.val() {
            self.pc.d.next = self.pc.q.val() + 1;
        }
        self.reading.reset.next = self.outcome.val().flush;
        self.reading.d.next.valid = self.reads.val();
        self.reading.d.next.past_the_end = self.pc.q.val().get_bit(14);

        // A word whose lowest bit is zero is illegal.
        self.words.reset.next = self.outcome.val().flush;
        self.words.push.next = self.reading.q.val().valid;
        self.words.data.next =
            self.data.val().replace_bit(0, self.data.val().get_bit(0) && !self.reading.q.val().past_the_end);
        self.words.head.ready.next = self.advance.val();
        if self.words.head.valid.val() && self.advance.val() {
            self.head_pc.d.next = self.head_pc.q.val() + 1;
        }

        self.target.next = bit_cast::<15, 14>(self.outcome.val().address.get_bits::<14>(2));
        if self.outcome.val().restart {
            self.target.next = bit_cast::<15, 14>(self.entry.val());
        } else if !self.outcome.val().jumped {
            self.target.next = self.outcome.val().pc;
        }
        if self.outcome.val().flush {
            self.pc.d.next = self.target.val();
            self.head_pc.d.next = self.target.val();
        }
        self.fetched.next.valid = self.words.head.valid.val();
        self.fetched.next.word = self.words.head.data.val();
        self.fetched.next.pc = self.head_pc.q.val();
    }
}
