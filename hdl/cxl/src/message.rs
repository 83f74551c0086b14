//! Messages, and what a link carries in one cycle.

use nearbank_kit::prelude::*;

choice! {
    /// The message classes of CXL.mem.
    pub enum Class {
        /// No message.
        Idle,
        /// A read request.
        Req,
        /// A write request, with one or two words.
        RwD,
        /// The response to a write.
        Ndr,
        /// The response to a read, with one or two words.
        Drs,
    }
}

record! {
    /// What a message is and where it goes. A response loses `targets` and `address` on the way.
    #[non_exhaustive]
    pub struct Header {
        /// The class.
        class: Class,
        /// The next beat holds this message's second word. Only for `RwD` and `Drs`.
        more: bool,
        /// The sender's port ID.
        source: Bits<6>,
        /// The receiver's port ID.
        destination: Bits<6>,
        /// Chosen by the requester, and returned in the response.
        tag: Bits<12>,
        /// The write wants no response: that of the last write in its burst stands for it.
        posted: bool,
        /// The write was refused before.
        again: bool,
        /// The response says that the request was not carried out.
        refused: bool,
        /// The request goes to `targets`, not to `destination`.
        broadcast: bool,
        /// A bit for each device.
        targets: Bits<32>,
        /// The address of this beat's word, in words.
        address: Bits<16>,
    }
}

record! {
    /// One cycle of a message. A second beat has the first one's header, with the next address and no `more`.
    pub struct Beat {
        /// The data; zero for `Req` and `Ndr`.
        word: Word,
        /// The header.
        header: Header,
    }
}

record! {
    /// One cycle of a link in one direction. A flit is eight valid cycles in a row.
    pub struct Wire {
        /// Thirty-two bytes of a flit, the first in the lowest bits.
        word: Word,
        /// A flit is passing.
        valid: bool,
    }
}

from_bits!(Header, Beat);

/// Tells whether a class other than `Idle` carries data, as those with even codes do. Wiring only.
#[derive(LogicBlock, Default)]
pub(super) struct DataTest {
    pub class: Signal<In, Class>,
    pub holds: Signal<Out, bool>,
    code: Signal<Local, Bits<3>>,
}

impl Logic for DataTest {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.code.next = self.class.val().into();
        self.holds.next = !self.code.val().get_bit(0);
    }
}
