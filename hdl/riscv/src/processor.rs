//! One core, wired up.

use super::buffer_words::BufferWords;
use super::caller::Caller;
use super::commit::{Flow, LongTracker, Results};
use super::decode::InstructionDecode;
use super::divider::Divider;
use super::execute::{Computed, Execute};
use super::fetch::Fetch;
use super::issue::Issue;
use super::load_store::{AccessCheck, LoadAlign};
use super::local_memory::LocalMemory;
use super::multiplier::IntegerMultiplier;
use super::operands::OperandRead;
use super::{BufferRequest, Call, CodeWrite, Trap};
use nearbank_kit::prelude::*;
use nearbank_kit::stream::Packet;
use nearbank_spec::DeviceSize;

/// An in-order RV32IM core with 64 KB of its own, which calls routines on Shared Buffer words.
///
/// **Stages.** Address, four of Fetch, Decode, Order, Issue, Read, Execute, Commit, Write.
///
/// **Calls.** `call` and `code` may be valid only while `busy` is low. If the core has a share of the
/// calls, `busy` rises in the next cycle, and falls when they have returned and their stores are served.
///
/// **Shared Buffer.** One `request` at a time. A valid `reply`, one cycle or more later, serves it:
/// it brings a read's word, or says that `write_data` has been taken.
///
/// **Rate.** One instruction a cycle, and twelve cycles for a jump or a taken branch.
///
/// **Latency,** from an instruction's issue to that of one which uses its result: 2 for sums and logic,
/// 3 for shifts and comparisons, 7 for a load from the last Shared Buffer word read, 10 for one from the
/// core's own memory, 13 for a product and 72 for a quotient. Other instructions go on meanwhile, but
/// loads, stores, products and quotients wait for the load, product or quotient before them.
///
/// **Faults** stop the core before the instruction has any effect on memory, and `busy` stays high.
/// Stores that it was still gathering are lost.
///
/// **Reset** ends the call and clears `trap`. The memory and the registers keep their contents.
#[derive(LogicBlock, SmartDefault)]
pub struct Riscv {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Which core this is, from 0.
    pub position: Signal<In, Bits<3>>,
    /// How many cores share the calls, from 1 to 8.
    pub core_count: Signal<In, Bits<4>>,
    /// Loads the core's own memory.
    pub code: Signal<In, CodeWrite>,
    /// Starts the calls.
    pub call: Signal<In, Call>,
    /// Calls are under way.
    pub busy: Signal<Out, bool>,
    /// One call has returned.
    pub returned: Signal<Out, bool>,
    /// Why the core has stopped.
    pub trap: Signal<Out, Trap>,
    /// Reads or writes a Shared Buffer word.
    pub request: Signal<Out, BufferRequest>,
    /// The word that `request` writes.
    pub write_data: Signal<Out, Word>,
    /// Serves `request`.
    pub reply: Signal<In, Packet>,
    caller: Caller,
    memory: LocalMemory,
    fetch: Fetch,
    decode: InstructionDecode,
    issue: Issue,
    read: OperandRead,
    execute: Execute,
    flow: Flow,
    results: Results,
    long: LongTracker,
    multiplier: IntegerMultiplier,
    divider: Divider,
    #[default(AccessCheck::new(DeviceSize::CENT))]
    check: AccessCheck,
    align: LoadAlign,
    words: BufferWords,
    flush: Signal<Local, bool>,
    computed: Signal<Local, Computed>,
}

impl Riscv {
    /// A core of such a device. The default is CENT's.
    pub fn new(size: DeviceSize) -> Self {
        Self { check: AccessCheck::new(size), ..Self::default() }
    }
}

impl Logic for Riscv {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, caller, memory, fetch, decode, issue, read, execute, flow, results, long);
        clock!(self, clock, multiplier, divider, check, align, words);
        self.flush.next = self.flow.outcome.val().flush;
        self.computed.next = self.execute.computed.val();

        // Calls.
        self.caller.reset.next = self.reset.val();
        self.caller.position.next = self.position.val();
        self.caller.core_count.next = self.core_count.val();
        self.caller.call.next = self.call.val();
        self.caller.outcome.next = self.flow.outcome.val();
        self.caller.long_pending.next = self.long.pending.val();
        self.caller.settled.next = self.words.settled.val();
        self.busy.next = self.caller.busy.val();
        self.returned.next = self.caller.release.val();
        self.trap.next = self.caller.trap.val();

        // From Address to Execute.
        self.fetch.outcome.next = self.flow.outcome.val();
        self.fetch.entry.next = self.caller.entry.val();
        self.fetch.advance.next = self.issue.advance.val();
        self.fetch.port_taken.next = self.check.access.val().local_load;
        self.fetch.data.next = self.memory.data.val();
        self.decode.flush.next = self.flush.val();
        self.decode.advance.next = self.issue.advance.val();
        self.decode.fetched.next = self.fetch.fetched.val();
        self.issue.flush.next = self.flush.val();
        self.issue.op.next = self.decode.op.val();
        self.issue.long_pending.next = self.long.pending.val();
        self.read.flush.next = self.flush.val();
        self.read.issued.next = self.issue.issued.val();
        self.read.committing.next = self.results.committing.val();
        self.read.writing.next = self.results.writing.val();
        self.execute.flush.next = self.flush.val();
        self.execute.operands.next = self.read.operands.val();

        // Commit and Write.
        self.flow.reset.next = self.reset.val();
        self.flow.running.next = self.caller.running.val();
        self.flow.computed.next = self.computed.val();
        self.flow.store_refused.next = self.words.store_refused.val();
        self.flow.bad_access.next = self.check.bad_access.val();
        self.results.reset.next = self.reset.val();
        self.results.live.next = self.flow.live.val();
        self.results.computed.next = self.computed.val();
        self.results.late.next = self.long.late.val();

        // Long instructions.
        self.long.reset.next = self.reset.val();
        self.long.flush.next = self.flush.val();
        self.long.issued.next = self.issue.issued.val();
        self.long.live.next = self.flow.live.val();
        self.long.committing.next = self.computed.val().op;
        self.long.loaded.next = self.align.answer.val();
        self.long.answers[0].next = self.multiplier.answer.val();
        self.long.answers[1].next = self.divider.answer.val();
        self.long.argument.next = self.caller.argument.val();
        self.long.late_taken.next = self.results.late_taken.val();
        self.multiplier.reset.next = self.reset.val();
        self.multiplier.offered.next = self.computed.val().op.valid && self.computed.val().op.control.multiply;
        self.multiplier.start.next = self.flow.live.val() && self.computed.val().op.control.multiply;
        self.multiplier.function.next = self.computed.val().function.get_bits::<2>(0);
        self.multiplier.a.next = self.computed.val().first;
        self.multiplier.b.next = self.computed.val().second;
        self.divider.reset.next = self.reset.val();
        self.divider.start.next = self.flow.live.val() && self.computed.val().op.control.divide;
        self.divider.function.next = self.computed.val().function.get_bits::<2>(0);
        self.divider.a.next = self.computed.val().first;
        self.divider.b.next = self.computed.val().second;

        // Loads and stores.
        self.check.reset.next = self.reset.val();
        self.check.live.next = self.flow.live.val();
        self.check.computed.next = self.computed.val();
        self.check.store_refused.next = self.words.store_refused.val();
        self.memory.code.next = self.code.val();
        self.memory.fetch_address.next = self.fetch.address.val();
        self.memory.access.next = self.check.access.val();
        self.words.reset.next = self.reset.val();
        self.words.word.next = self.check.word.val();
        self.words.store.next = self.check.buffer_store.val();
        self.words.access.next = self.check.access.val();
        self.words.prefetch.next = self.caller.prefetch.val();
        self.words.release.next = self.caller.release.val();
        self.words.reply.next = self.reply.val();
        self.request.next = self.words.request.val();
        self.write_data.next = self.words.write_data.val();
        self.align.reset.next = self.reset.val();
        self.align.access.next = self.check.access.val();
        self.align.local_data.next = self.memory.data.val();
        self.align.from_buffer.next = self.words.loaded.val();
    }
}
