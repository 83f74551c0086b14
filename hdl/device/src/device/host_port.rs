//! The queues between the Shared Buffer's port 0 and the host.

use super::write_back::WriteOrder;
use crate::pnm::Packet;
use nearbank_kit::prelude::*;

/// One word a cycle to the host, and one in two cycles from it, which is the write-back's pace. Reset empties both.
#[derive(LogicBlock, Default)]
pub(super) struct HostPort {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub from_host: Sink<Word>,
    pub to_host: Source<Word>,
    /// The same two for a host on the fabric, which gets the words while it is `attached`. There is one of each, or none.
    pub from_agent: Vec<Sink<Word>>,
    pub to_agent: Vec<Source<Word>>,
    pub attached: Vec<Signal<In, bool>>,
    /// `packet` goes to the host.
    pub send: Signal<In, bool>,
    pub packet: Signal<In, Packet>,
    /// Falls early enough for the eight steps that may still be on their way.
    pub room: Signal<Out, bool>,
    /// A word has come from the host.
    pub due: Signal<Out, bool>,
    /// Takes `word` if it is from the host.
    pub order: Signal<In, WriteOrder>,
    pub word: Signal<Out, Word>,
    incoming: Queue<Word, 4, 12>,
    outgoing: Queue<Word, 5, 18>,
    arrived: ControlDelay<bool, 1>,
    serves_agent: Replicas<DFF<bool>, 0>,
    accepts: Signal<Local, bool>,
}

impl HostPort {
    pub fn new(agents: usize) -> Self {
        let (from_agent, to_agent, attached) = (ports(agents), ports(agents), ports(agents));
        Self { from_agent, to_agent, attached, serves_agent: Replicas::new(agents), ..Self::default() }
    }
}

impl Logic for HostPort {
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, incoming, outgoing, arrived);
        self.accepts.next = self.from_host.valid.val() && self.incoming.room.val();
        self.from_host.ready.next = self.incoming.room.val();
        self.incoming.reset.next = self.reset.val();
        self.incoming.data.next = self.from_host.data.val();
        for k in 0..self.from_agent.len() {
            self.from_agent[k].ready.next = self.incoming.room.val();
            if self.from_agent[k].valid.val() {
                self.accepts.next = self.incoming.room.val();
                self.incoming.data.next = self.from_agent[k].data.val();
            }
        }
        self.incoming.push.next = self.accepts.val();
        self.incoming.head.ready.next = self.order.val().from_host;
        self.word.next = self.incoming.head.data.val();
        self.arrived.reset.next = self.reset.val();
        self.arrived.d.next = self.accepts.val();
        self.due.next = self.arrived.q.val();

        self.outgoing.reset.next = self.reset.val();
        self.outgoing.push.next = self.send.val();
        self.outgoing.data.next = self.packet.val().word;
        self.room.next = self.outgoing.room.val();
        Source::<Word>::link(&mut self.to_host, &mut self.outgoing.head);
        for k in 0..self.to_agent.len() {
            self.serves_agent[k].clock.next = self.clock.val();
            self.serves_agent[k].d.next = self.attached[k].val();
            self.to_agent[k].valid.next = self.outgoing.head.valid.val() && self.serves_agent[k].q.val();
            self.to_agent[k].data.next = 0.into();
            if self.serves_agent[k].q.val() {
                self.to_agent[k].data.next = self.outgoing.head.data.val();
                self.outgoing.head.ready.next = self.to_agent[k].ready.val();
                self.to_host.valid.next = false;
            }
        }
    }
}
