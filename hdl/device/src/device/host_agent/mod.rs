//! Serves the CXL.mem requests of a host on the fabric. [`super::host_map`] has the addresses.
//!
//! ```text
//! h2l -> Decoder -+-> InstructionFeeder, CodeFeeder      -> the instruction buffer, the cores
//!                 +-> WordQueues <-> HostPort ------+
//!                 +-> MemoryFeeder -> SharedLink ---+-> Responder -> l2h
//!                 +-> Watcher, the inbox -----------+
//! ```

mod decoder;
mod feeders;
mod responder;
mod watcher;

use decoder::Decoder;
use feeders::{CodeFeeder, InstructionFeeder, MemoryFeeder, WordQueues};
use responder::Responder;
use watcher::Watcher;

use super::host_map::State;
use super::limits::Limits;
use super::shared_link::HostAccess;
use crate::cxl::Beat;
use crate::isa::{Instruction, Status};
use crate::pnm::PORTS;
use crate::riscv::CodeWrite;
use nearbank_kit::prelude::*;

/// The device as its host's memory.
///
/// **Order.** Requests take effect in the order in which they come. Their responses keep that order, but for the inbox's
/// and the read that waits for news.
///
/// **Progress.** No request waits for the program, which may itself be waiting for another device's words behind it in
/// the port. A word that a stream has no room for is refused, and so is all that follows it, until it comes again.
///
/// **Rate.** A word a cycle, an instruction a cycle, or four bytes of code.
///
/// **Reset** empties the queues and clears the counts. All outputs are registered.
#[derive(LogicBlock, Default)]
pub(super) struct HostAgent {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<5>>,
    pub limits: Signal<In, Limits>,
    pub h2l: Sink<Beat>,
    pub l2h: Source<Beat>,
    pub to_inbox: Source<Beat>,
    pub from_inbox: Sink<Beat>,
    /// The instruction buffer's. `push` obeys it two cycles late.
    pub instruction_room: Signal<In, bool>,
    pub push: Signal<Out, bool>,
    pub instruction: Signal<Out, Instruction>,
    pub started: Signal<In, bool>,
    pub calling: Signal<In, bool>,
    pub receiving: Signal<In, bool>,
    pub status: Signal<In, Status>,
    /// The host has sent an instruction this way, so the words of `RD_HOST` are for it.
    pub attached: Signal<Out, bool>,
    pub from_host: Source<Word>,
    pub to_host: Sink<Word>,
    /// The device's own port, which `code` passes on.
    pub direct_code: Signal<In, CodeWrite>,
    pub code: Signal<Out, CodeWrite>,
    pub channel_room: [Signal<In, bool>; PORTS],
    pub access: Signal<Out, HostAccess>,
    pub results: [Sink<Word>; PORTS],
    decoder: Decoder,
    instructions: InstructionFeeder,
    routines: CodeFeeder,
    memory: MemoryFeeder,
    words: WordQueues,
    watcher: Watcher,
    responder: Responder,
    starts: DFF<Bits<32>>,
    state: Signal<Local, State>,
    tells_news: Signal<Local, bool>,
    rooms: Signal<Local, Bits<PORTS>>,
}

impl Logic for HostAgent {
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, decoder, instructions, routines, memory, words, watcher, responder, starts);
        self.starts.d.next = self.starts.q.val() + self.started.val();
        if self.reset.val() {
            self.starts.d.next = 0.into();
        }
        self.state.next.started = self.starts.q.val();
        self.state.next.instruction_position = self.instructions.position.val();
        self.state.next.word_position = self.words.position.val();
        self.state.next.words_taken = self.words.taken.val();
        self.state.next.words_out = self.words.out.val();
        self.state.next.calling = self.calling.val();
        self.state.next.receiving = self.receiving.val();
        self.state.next.status = self.status.val();

        self.rooms.next = 0.into();
        for k in 0..PORTS {
            self.rooms.next = self.rooms.val().replace_bit(k, self.channel_room[k].val());
            Sink::<Word>::link(&mut self.results[k], &mut self.responder.results[k]);
        }
        self.decoder.reset.next = self.reset.val();
        Sink::<Beat>::link(&mut self.h2l, &mut self.decoder.requests);
        Source::<Beat>::link(&mut self.to_inbox, &mut self.decoder.to_inbox);
        self.decoder.limits.next = self.limits.val();
        self.decoder.state.next = self.state.val();
        self.decoder.stock.next.instruction_room = self.instruction_room.val();
        self.decoder.stock.next.word_room = self.words.room.val();
        self.decoder.stock.next.unclaimed_words = self.words.unclaimed.val();
        self.decoder.channel_room.next = self.rooms.val();
        self.decoder.holding.next = self.watcher.holding.val();
        self.tells_news.next = self.watcher.due.val() && !self.decoder.in_line.val();
        self.decoder.busy.next = self.instructions.busy.val()
            || self.routines.busy.val()
            || self.tells_news.val()
            || !self.responder.room.val();

        self.instructions.reset.next = self.reset.val();
        self.instructions.step.next = self.decoder.step.val();
        self.push.next = self.instructions.push.val();
        self.instruction.next = self.instructions.instruction.val();
        self.attached.next = self.instructions.attached.val();

        self.routines.reset.next = self.reset.val();
        self.routines.step.next = self.decoder.step.val();
        self.routines.direct.next = self.direct_code.val();
        self.code.next = self.routines.code.val();

        self.memory.reset.next = self.reset.val();
        self.memory.step.next = self.decoder.step.val();
        self.access.next = self.memory.access.val();

        self.words.reset.next = self.reset.val();
        self.words.step.next = self.decoder.step.val();
        Source::<Word>::link(&mut self.from_host, &mut self.words.to_device);
        Sink::<Word>::link(&mut self.to_host, &mut self.words.from_device);
        Source::<Word>::join(&mut self.words.to_responder, &mut self.responder.words);

        self.watcher.reset.next = self.reset.val();
        self.watcher.step.next = self.decoder.step.val();
        self.watcher.asked.next = self.decoder.answer.val();
        self.watcher.state.next = self.state.val();
        self.watcher.displaced.next = self.decoder.event_waits.val();
        self.watcher.room.next = self.responder.room.val() && !self.decoder.in_line.val();

        self.responder.reset.next = self.reset.val();
        self.responder.id.next = self.id.val();
        self.responder.state.next = self.state.val();
        self.responder.answer.next = self.decoder.answer.val();
        if self.tells_news.val() && self.responder.room.val() {
            self.responder.answer.next = self.watcher.answer.val();
        }
        Sink::<Beat>::link(&mut self.from_inbox, &mut self.responder.from_inbox);
        Source::<Beat>::link(&mut self.l2h, &mut self.responder.responses);
    }
}
