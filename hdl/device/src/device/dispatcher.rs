//! The instruction buffer and the decoder behind it.

use super::decode::{Decode, Decoded, Producer};
use super::limits::Limits;
use super::scoreboard::{Cleared, Scoreboard, Ticket};
use super::sequencer::{Claim, Delivery, Purpose, Sequencer};
use super::supervisor::Supervisor;
use crate::cxl::{ReceiveRequest, SendRequest};
use crate::isa::{Instruction, Status};
use crate::pnm::{BufferAccess, PORTS, PnmOrder, SharedBuffer};
use crate::riscv::Call;
use nearbank_kit::prelude::*;
use nearbank_spec::{DeviceSize, bits_below};

const BUFFER_ADDRESS_BITS: usize = bits_below(DeviceSize::WIDEST.instructions());

/// Buffers, decodes, checks and sequences instructions.
///
/// Nothing after it can stall, so it steps only while every queue that it feeds has room. `delivery`,
/// `pnm_order`, `to_host` and `send` are timed to meet the words that `read` asks for. Reset drops every
/// instruction.
#[derive(LogicBlock, Default)]
pub(super) struct Dispatcher {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub limits: Signal<In, Limits>,
    pub id: Signal<In, Bits<5>>,
    pub device_count: Signal<In, Bits<6>>,
    pub instructions: Sink<Instruction>,
    pub channel_room: [Signal<In, bool>; PORTS],
    pub host_room: Signal<In, bool>,
    pub outbox_room: Signal<In, bool>,
    pub claim_room: Signal<In, bool>,
    pub retired: Signal<In, Ticket>,
    pub core_read: Signal<In, BufferAccess>,
    pub calls_done: Signal<In, bool>,
    pub trap: Signal<In, Status>,
    pub memory_fault: Signal<In, Status>,
    pub started: Signal<Out, bool>,
    pub posted: Signal<Out, bool>,
    pub receiving: Signal<Out, bool>,
    pub calling: Signal<Out, bool>,
    pub status: Signal<Out, Status>,
    pub call: Signal<Out, Call>,
    pub shared_call: Signal<Out, Call>,
    pub calling_cores: Signal<Out, Bits<4>>,
    pub read: Signal<Out, BufferAccess>,
    pub claim: Signal<Out, Claim>,
    pub delivery: Signal<Out, Delivery>,
    pub pnm_order: Signal<Out, PnmOrder>,
    pub to_host: Signal<Out, bool>,
    pub send: Signal<Out, SendRequest>,
    pub receive: Signal<Out, ReceiveRequest>,
    buffer: Queue<Instruction, BUFFER_ADDRESS_BITS, { (1 << BUFFER_ADDRESS_BITS) - 4 }>,
    decode: Decode,
    decoded: SkidQueue<Decoded, 4, 6>,
    scoreboard: Scoreboard,
    to_sequence: Skid<Cleared>,
    supervisor: Supervisor,
    sequencer: Sequencer,
    purpose: ControlDelay<Purpose, { SharedBuffer::READ_LATENCY }>,
    rooms: DFF<Bits<PORTS>>,
    all_have_room: DFF<bool>,
    gathered: Signal<Local, Bits<PORTS>>,
}

impl Dispatcher {
    pub fn new(size: DeviceSize) -> Self {
        let scoreboard = Scoreboard::with_shared_entry(!size.is_on_axi());
        Self { buffer: Queue::of(size.instructions()), scoreboard, ..Self::default() }
    }
}

impl Logic for Dispatcher {
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, buffer, decode, decoded, scoreboard, to_sequence);
        clock!(self, clock, supervisor, sequencer, purpose, rooms, all_have_room);
        self.buffer.reset.next = self.reset.val();
        self.decode.reset.next = self.reset.val();
        self.decoded.reset.next = self.reset.val();
        self.scoreboard.reset.next = self.reset.val();
        self.to_sequence.reset.next = self.reset.val();
        self.supervisor.reset.next = self.reset.val();
        self.sequencer.reset.next = self.reset.val();
        self.purpose.reset.next = self.reset.val();

        self.instructions.ready.next = self.buffer.room.val();
        self.buffer.push.next = self.instructions.valid.val() && self.buffer.room.val();
        self.buffer.data.next = self.instructions.data.val();
        self.buffer.head.ready.next = self.decoded.room.val();

        self.decode.limits.next = self.limits.val();
        self.decode.id.next = self.id.val();
        self.decode.device_count.next = self.device_count.val();
        self.decode.valid.next = self.buffer.head.valid.val() && self.decoded.room.val();
        self.decode.instruction.next = self.buffer.head.data.val();
        self.decoded.push.next = self.decode.decoded_valid.val();
        self.decoded.data.next = self.decode.decoded.val();

        Source::<Decoded>::join(&mut self.decoded.head, &mut self.scoreboard.inlet);
        Source::<Cleared>::join(&mut self.scoreboard.outlet, &mut self.to_sequence.inlet);
        Source::<Cleared>::join(&mut self.to_sequence.outlet, &mut self.supervisor.inlet);
        Source::<Cleared>::join(&mut self.supervisor.outlet, &mut self.sequencer.inlet);
        self.scoreboard.retired.next = self.retired.val();
        self.scoreboard.call_retired.next = self.supervisor.call_retired.val();
        self.supervisor.calls_done.next = self.calls_done.val();
        self.supervisor.trap.next = self.trap.val();
        self.supervisor.memory_fault.next = self.memory_fault.val();
        self.sequencer.core_count.next = self.limits.val().cores;
        self.sequencer.pnm_rest.next = self.limits.val().pnm_rest;
        self.sequencer.core_read.next = self.core_read.val();

        self.gathered.next = 0.into();
        for k in 0..PORTS {
            self.gathered.next = self.gathered.val().replace_bit(k, self.channel_room[k].val());
        }
        self.rooms.d.next = self.gathered.val();
        self.all_have_room.d.next =
            self.rooms.q.val().all() && self.host_room.val() && self.outbox_room.val() && self.claim_room.val();
        self.sequencer.proceed.next = self.all_have_room.q.val();

        self.started.next = self.sequencer.started.val();
        self.posted.next = self.scoreboard.posted.val();
        self.receiving.next = self.scoreboard.receiving.val();
        self.calling.next = self.supervisor.calling.val();
        self.status.next = self.supervisor.status.val();
        self.call.next = self.sequencer.call.val();
        self.shared_call.next = self.sequencer.shared_call.val();
        self.calling_cores.next = self.sequencer.calling_cores.val();
        self.read.next = self.sequencer.read.val();
        self.claim.next = self.sequencer.claim.val();
        self.purpose.d.next = self.sequencer.purpose.val();
        self.delivery.next = self.purpose.q.val().delivery;
        self.pnm_order.next = self.purpose.q.val().pnm;
        self.to_host.next = self.purpose.q.val().to_host;
        self.send.next = self.purpose.q.val().send;
        self.receive.next.valid = self.sequencer.claim.val().producer == Producer::Remote;
        self.receive.next.address = 0.into();
        if self.receive.val().valid {
            self.receive.next.address = self.sequencer.claim.val().base;
        }
    }
}
