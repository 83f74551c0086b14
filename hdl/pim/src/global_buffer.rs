//! The Global Buffer, and the path that brings data into a channel.

use super::command::CommandTest;
use super::write_buffer::WriteBuffer;
use super::{BANKS, Command, MicroOp, Tag};
use nearbank_kit::prelude::*;
use nearbank_spec::{DeviceSize, SLOT_BITS};

record! {
    /// What happens in the cycle after a command.
    struct Action {
        /// The command's data word leaves the queue.
        pops: bool,
        stores: bool,
        broadcasts: bool,
        scatters: bool,
        slot: Bits<SLOT_BITS>,
    }
}

record! {
    /// A word of the Global Buffer, if one is meant.
    pub(super) struct Slot {
        valid: bool,
        slot: Bits<SLOT_BITS>,
    }
}

/// The words that all of a channel's PUs share, and a queue in which data waits for its command.
///
/// A command's word, from either, is on `broadcast` or `lanes` two cycles after it, and stays there.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct GlobalBuffer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The data of the request on offer, and whether the last cycle's was accepted.
    pub offered: Signal<In, Word>,
    pub accepted: Signal<In, bool>,
    pub command: Signal<In, MicroOp>,
    /// The slot for a word that `Rdcp` has read.
    pub copy_slot: Signal<In, Slot>,
    pub copy: Signal<In, Word>,
    pub broadcast: Signal<Out, Word>,
    /// For `Wra16` and `Wrmac16`: one lane for each bank.
    pub lanes: [Signal<Out, Bf16>; BANKS],
    /// There is one of each if writes can be reordered. Their words then wait in `writes`, and not in the queue.
    pub write_accepted: Vec<Signal<In, bool>>,
    pub tag: Vec<Signal<In, Tag>>,
    writes: Replicas<WriteBuffer, 0>,
    last_offered: DFF<Word>,
    /// Deeper than the controller's own queues, so it never fills.
    waiting: Queue<Word, 5, 1>,
    buffer: BlockMemory<Word, SLOT_BITS>,
    action: ControlDelay<Action, 1>,
    shared: DFF<Word>,
    scattered: [DFF<Bf16>; BANKS],
    #[default(CommandTest::of(Command::WITH_DATA))]
    has_data: CommandTest,
    #[default(CommandTest::of(&[Command::Mac, Command::Mac16, Command::EwMul16, Command::Wrcp, Command::Wr]))]
    needs_broadcast: CommandTest,
}

impl GlobalBuffer {
    pub fn new(size: DeviceSize) -> Self {
        Self { buffer: BlockMemory::of(size.global_buffer_words()), ..Self::default() }
    }

    pub fn for_reordered_writes(size: DeviceSize) -> Self {
        Self { write_accepted: ports(1), tag: ports(1), writes: Replicas::new(1), ..Self::new(size) }
    }
}

impl Logic for GlobalBuffer {
    named_block!(LanesOrLone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, last_offered, waiting, buffer, action);
        dff_setup!(self, clock, shared);
        self.last_offered.d.next = self.offered.val();
        self.waiting.reset.next = self.reset.val();
        self.waiting.push.next = self.accepted.val();
        self.waiting.data.next = self.last_offered.q.val();

        self.has_data.command.next = self.command.val().command;
        self.needs_broadcast.command.next = self.command.val().command;
        self.action.reset.next = self.reset.val();
        self.action.d.next.pops = self.has_data.holds.val();
        self.action.d.next.stores = self.command.val().command == Command::Wrgb;
        self.action.d.next.broadcasts = self.needs_broadcast.holds.val();
        self.action.d.next.scatters =
            self.command.val().command == Command::Wra16 || self.command.val().command == Command::Wrmac16;
        self.action.d.next.slot = self.command.val().slot;
        self.buffer.read_address.next = self.command.val().slot;

        self.waiting.head.ready.next = self.action.q.val().pops;
        self.buffer.write.next = self.action.q.val().stores || self.copy_slot.val().valid;
        self.buffer.write_address.next = self.action.q.val().slot;
        self.buffer.write_data.next = self.waiting.head.data.val();
        if self.copy_slot.val().valid {
            self.buffer.write_address.next = self.copy_slot.val().slot;
            self.buffer.write_data.next = self.copy.val();
        }
        if self.action.q.val().broadcasts {
            self.shared.d.next = self.buffer.read_data.val();
            if self.action.q.val().pops {
                self.shared.d.next = self.waiting.head.data.val();
            }
        }
        for i in 0..self.writes.len() {
            self.writes[i].clock.next = self.clock.val();
            self.writes[i].reset.next = self.reset.val();
            self.writes[i].store.next = self.write_accepted[i].val();
            self.writes[i].tag.next = self.tag[i].val();
            self.writes[i].data.next = self.last_offered.q.val();
            self.writes[i].writes.next = self.command.val().command == Command::Wr;
            self.waiting.push.next = self.accepted.val() && !self.write_accepted[i].val();
            self.action.d.next.pops = self.has_data.holds.val() && self.command.val().command != Command::Wr;
            if self.writes[i].word_valid.val() {
                self.shared.d.next = self.writes[i].word.val();
            }
        }
        self.broadcast.next = self.shared.q.val();
        for i in 0..BANKS {
            self.scattered[i].clock.next = self.clock.val();
            self.scattered[i].d.next = self.scattered[i].q.val();
            if self.action.q.val().scatters {
                self.scattered[i].d.next = self.waiting.head.data.val().get_bits::<16>(16 * i);
            }
            self.lanes[i].next = self.scattered[i].q.val();
        }
    }
}
