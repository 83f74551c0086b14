//! The two-wide core, wired up.
//!
//! ```text
//! Caller -> PairFetch -> FetchQueue -> PairIssue -> IssueLane, twice -> Retirement -> RegisterBank
//!               ^                                    |  |  +- PipelinedMultiplier
//!               |                                    |  +---- DivisionUnit
//!           LocalBanks <------------------------- LoadStoreUnit -> WordCache
//! ```
//!
//! Only Issue waits. An instruction that cannot finish when it reaches Commit is dropped, with all behind it, and fetched
//! again. So the distance between two instructions in the lanes is fixed when they issue, and with it their forwarding.

mod alu;
mod byte_merge;
mod cache;
mod decode;
mod division;
mod fetch;
mod issue;
mod lane;
mod load_store;
mod local_banks;
mod multiplier;
mod pc_table;
mod queue;
mod registers;
mod retirement;
mod verdict;

use cache::WordCache;
use division::DivisionUnit;
use fetch::PairFetch;
use issue::{Issued, PairIssue};
use lane::IssueLane;
use load_store::LoadStoreUnit;
use local_banks::LocalBanks;
use multiplier::PipelinedMultiplier;
use nearbank_kit::prelude::*;
use nearbank_kit::stream::Packet;
use nearbank_spec::DeviceSize;
use queue::FetchQueue;
use retirement::Retirement;
use verdict::UnitReport;

use crate::caller::Caller;
use crate::{BufferRequest, Call, CodeWrite, Trap};

/// A two-wide, in-order RV32IM core with 64 KB of its own, which calls routines on Shared Buffer words.
///
/// **Stages.** Address, Fetch, Issue, Execute, Memory, Commit, Write.
///
/// **Calls.** `call` and `code` may be valid only while `busy` is low. If the core has a share of the
/// calls, `busy` rises in the next cycle, and falls when they have returned and their stores are served.
///
/// **Shared Buffer.** One `request` at a time. A valid `reply`, one cycle or more later, serves it:
/// it brings a read's word, or says that `write_data` has been taken. The core caches 64 words while `busy` is high,
/// and may read a neighbour of a word that it uses. A call's stores are served before the next call begins.
///
/// **Rate.** Two instructions a cycle, of which one may be a load or store, and one a product or quotient. A foreseen
/// jump or branch costs nothing more, and any other five cycles.
///
/// **Latency,** from an instruction's issue to that of a load or store which takes its address from the result: 1 for
/// sums, logic, shifts and comparisons, 2 for a load and 3 for a product. A product can take the result a cycle sooner.
/// All else can take it two cycles sooner, and then has a latency of 3 itself. A quotient holds up the core for 72 cycles.
///
/// **Faults** stop the core before the instruction has any effect on memory, and `busy` stays high.
/// That call's stores which are still in the cache are lost.
///
/// **Reset** ends the call and clears `trap`. The memory and the registers keep their contents.
#[derive(LogicBlock, SmartDefault)]
pub struct RiscvTwoWide {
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
    memory: LocalBanks,
    fetch: PairFetch,
    queue: FetchQueue,
    issue: PairIssue,
    lanes: Replicas<IssueLane, 2>,
    retirement: Retirement,
    multiplier: PipelinedMultiplier,
    division: DivisionUnit,
    #[default(LoadStoreUnit::new(DeviceSize::CENT))]
    load_store: LoadStoreUnit,
    #[default(WordCache::new(DeviceSize::CENT))]
    cache: WordCache,
    flush: Signal<Local, bool>,
    units: Signal<Local, UnitReport>,
    /// One lane's instruction in Execute, Memory and Commit.
    executing: Signal<Local, Issued>,
    accessing: Signal<Local, Issued>,
    committing: Signal<Local, Issued>,
}

impl RiscvTwoWide {
    /// A core of such a device. The default is CENT's.
    pub fn new(size: DeviceSize) -> Self {
        Self { load_store: LoadStoreUnit::new(size), cache: WordCache::new(size), ..Self::default() }
    }
}

impl Logic for RiscvTwoWide {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, caller, memory, fetch, queue, issue, retirement, multiplier, division, load_store, cache);
        self.flush.next = self.retirement.outcome.val().flush;

        // Calls.
        self.caller.reset.next = self.reset.val();
        self.caller.position.next = self.position.val();
        self.caller.core_count.next = self.core_count.val();
        self.caller.call.next = self.call.val();
        self.caller.outcome.next = self.retirement.outcome.val();
        self.caller.long_pending.next = !self.cache.settled.val();
        self.caller.settled.next = self.cache.settled.val();
        self.busy.next = self.caller.busy.val();
        self.returned.next = self.caller.release.val();
        self.trap.next = self.caller.trap.val();

        // From Address to Issue.
        self.fetch.forget.next = !self.caller.busy.val();
        self.fetch.outcome.next = self.retirement.outcome.val();
        self.fetch.lesson.next = self.retirement.lesson.val();
        self.fetch.entry.next = self.caller.entry.val();
        self.fetch.room.next = self.queue.room.val();
        self.queue.flush.next = self.flush.val();
        self.issue.flush.next = self.flush.val();
        self.issue.hold.next = self.caller.argument.val().valid || self.division.busy.val();
        self.issue.hold_accesses.next = self.cache.stalled.val();
        for i in 0..2 {
            self.memory.fetch_pc[i].next = self.fetch.next_pc[i].val();
            self.fetch.port_taken[i].next = self.memory.port_taken[i].val();
            self.fetch.data[i].next = self.memory.data[i].val();
            self.queue.fetched[i].next = self.fetch.fetched[i].val();
            self.queue.taken[i].next = self.issue.taken[i].val();
            self.issue.oldest[i].next = self.queue.oldest[i].val();
            self.issue.writing[i].next = self.retirement.writing[i].val();
        }

        // From Execute to Write.
        self.units.next.product = self.multiplier.product.val();
        self.units.next.quotient = self.division.quotient.val().value;
        self.units.next.divided = self.division.quotient.val().valid;
        self.units.next.bad_access = self.load_store.committing.val().bad;
        self.units.next.missed = self.cache.missed.val();
        self.retirement.reset.next = self.reset.val();
        self.retirement.running.next = self.caller.running.val();
        self.retirement.argument.next = self.caller.argument.val();
        for i in 0..2 {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].flush.next = self.flush.val();
            self.lanes[i].issued.next = self.issue.issued[i].val();
            for lane in 0..2 {
                self.lanes[i].results[1 - lane].next = self.lanes[lane].in_memory.val();
                self.lanes[i].results[3 - lane].next = self.lanes[lane].in_commit.val();
                self.lanes[i].results[5 - lane].next = self.retirement.in_write[lane].val();
            }
            self.lanes[i].loaded.next = self.load_store.loaded.val();
            self.lanes[i].units.next = self.units.val();
            self.retirement.verdicts[i].next = self.lanes[i].verdict.val();
        }

        // Each unit serves the second lane, unless the first has work for it.
        self.load_store.executing.next = self.lanes[1].executing.val().op;
        self.load_store.address.next = self.lanes[1].address.val();
        self.executing.next = self.lanes[0].executing.val();
        if self.executing.val().op.control.load || self.executing.val().op.control.store {
            self.load_store.executing.next = self.executing.val().op;
            self.load_store.address.next = self.lanes[0].address.val();
        }
        self.multiplier.accessing.next = self.lanes[1].accessing.val();
        self.accessing.next = self.lanes[0].accessing.val();
        if self.accessing.val().op.control.multiply {
            self.multiplier.accessing.next = self.accessing.val();
        }
        self.load_store.stored.next = self.lanes[1].committing.val().second;
        self.cache.live.next = self.retirement.live[1].val();
        self.load_store.live.next = self.retirement.live[1].val();
        self.division.committing.next = self.lanes[1].committing.val();
        self.division.live.next = self.retirement.live[1].val();
        self.committing.next = self.lanes[0].committing.val();
        if self.committing.val().op.control.load || self.committing.val().op.control.store {
            self.load_store.stored.next = self.committing.val().second;
            self.cache.live.next = self.retirement.live[0].val();
            self.load_store.live.next = self.retirement.live[0].val();
        }
        if self.committing.val().op.control.divide {
            self.division.committing.next = self.committing.val();
            self.division.live.next = self.retirement.live[0].val();
        }
        self.division.reset.next = self.reset.val();

        // Loads and stores.
        self.load_store.flush.next = self.flush.val();
        self.load_store.local_data.next = self.memory.loaded.val();
        self.load_store.cached.next = self.cache.piece.val();
        self.memory.code.next = self.code.val();
        self.memory.reading.next = self.load_store.reading.val();
        self.memory.write.next = self.load_store.local_write.val();
        self.cache.clear.next = self.reset.val() || !self.caller.busy.val();
        self.cache.reading.next = self.load_store.reading.val();
        self.cache.matching.next = self.load_store.matching.val();
        self.cache.committing.next = self.load_store.committing.val();
        self.cache.merged.next = self.load_store.merged.val();
        self.cache.source.next = self.caller.prefetch.val();
        self.cache.release.next = self.caller.release.val();
        self.cache.reply.next = self.reply.val();
        self.request.next = self.cache.request.val();
        self.write_data.next = self.cache.write_data.val();
    }
}
