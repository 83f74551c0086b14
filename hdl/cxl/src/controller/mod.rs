//! The inter-device controller, which carries out `SEND_CXL`, `BCAST_CXL` and `RECV_CXL`.
//!
//! Every Shared Buffer word has a twin in the inbox. A write fills an empty twin, and `RECV_CXL` moves it
//! to the buffer. A write that finds its twin still full is refused, and its sender tries again: nothing
//! ever waits inside the fabric for a program.

mod bypass_memory;
mod inbox;
mod outbox;
mod window;

use inbox::Inbox;
pub use inbox::{ReceiveRequest, WANTED_ADDRESS_BITS};
use nearbank_spec::DeviceSize;
pub use outbox::SendRequest;
use outbox::{Outbox, SendRegister};

use super::{Beat, CxlPort, Wire};
use nearbank_kit::prelude::*;
use nearbank_kit::stream::Packet;

/// The controller with its port. Wiring only; see [`Outbox`] and [`Inbox`].
#[derive(LogicBlock, SmartDefault)]
pub struct CxlController {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<5>>,
    pub send: Signal<In, SendRequest>,
    pub packet: Signal<In, Packet>,
    pub room: Signal<Out, bool>,
    pub sending: Signal<Out, bool>,
    pub receive: Signal<In, ReceiveRequest>,
    pub due: Signal<Out, bool>,
    pub word: Signal<Out, Word>,
    pub take: Signal<In, bool>,
    /// The port's streams of those names.
    pub h2l: Source<Beat>,
    pub l2h: Sink<Beat>,
    /// Those of the host's requests that are for the inbox, and its responses.
    pub host_requests: Sink<Beat>,
    pub host_responses: Source<Beat>,
    pub outgoing: Signal<Out, Wire>,
    pub incoming: Signal<In, Wire>,
    send_register: SendRegister,
    #[default(Outbox::new(DeviceSize::CENT.buffer_words()))]
    outbox: Outbox,
    #[default(Inbox::new(DeviceSize::CENT.buffer_words()))]
    inbox: Inbox,
    port: CxlPort,
}

impl CxlController {
    /// That of such a device. The default is CENT's.
    pub fn new(size: DeviceSize) -> Self {
        Self {
            outbox: Outbox::new(size.buffer_words()),
            inbox: Inbox::new(size.buffer_words()),
            port: CxlPort::new(size.link_lanes()),
            ..Self::default()
        }
    }
}

impl Logic for CxlController {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, send_register, outbox, inbox, port);
        self.send_register.reset.next = self.reset.val();
        self.send_register.id.next = self.id.val();
        self.send_register.send.next = self.send.val();
        self.send_register.packet.next = self.packet.val();

        self.outbox.reset.next = self.reset.val();
        self.outbox.id.next = self.id.val();
        self.outbox.outgoing_word.next = self.send_register.outgoing_word.val();
        self.room.next = self.outbox.room.val();
        self.sending.next = self.outbox.sending.val();

        self.inbox.reset.next = self.reset.val();
        self.inbox.id.next = self.id.val();
        self.inbox.receive.next = self.receive.val();
        self.inbox.take.next = self.take.val();
        self.due.next = self.inbox.due.val();
        self.word.next = self.inbox.word.val();

        self.port.reset.next = self.reset.val();
        Source::<Beat>::join(&mut self.outbox.requests, &mut self.port.l2r_requests);
        Source::<Beat>::join(&mut self.port.r2l_responses, &mut self.outbox.responses);
        Source::<Beat>::link(&mut self.h2l, &mut self.port.h2l);
        Sink::<Beat>::link(&mut self.host_requests, &mut self.inbox.h2l);
        Source::<Beat>::join(&mut self.port.r2l_requests, &mut self.inbox.r2l);
        Source::<Beat>::link(&mut self.host_responses, &mut self.inbox.l2h);
        Sink::<Beat>::link(&mut self.l2h, &mut self.port.l2h);
        Source::<Beat>::join(&mut self.inbox.l2r, &mut self.port.l2r_responses);
        self.outgoing.next = self.port.outgoing.val();
        self.port.incoming.next = self.incoming.val();
    }
}
