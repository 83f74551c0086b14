//! Transaction-layer packets, and the streams that carry them.

use nearbank_kit::prelude::*;

record! {
    /// A TLP's header. Its first dword is lowest, and each has its bits as the specification numbers them.
    pub struct Header {
        /// The dwords carried or asked for. Zero is 1,024.
        length: Bits<10>,
        /// AT.
        translation: Bits<2>,
        /// No Snoop and Relaxed Ordering.
        attributes: Bits<2>,
        /// EP.
        poisoned: bool,
        /// TD: a dword of ECRC follows the payload.
        digest: bool,
        /// TH and LN.
        hints: Bits<2>,
        /// ID-Based Ordering.
        id_ordered: bool,
        /// Bit 8 of the tag.
        tag_8: bool,
        /// TC.
        traffic_class: Bits<3>,
        /// Bit 9 of the tag.
        tag_9: bool,
        /// Type.
        type_code: Bits<5>,
        /// Bit 0 of Fmt: the header has four dwords.
        is_long: bool,
        /// Bit 1 of Fmt.
        has_data: bool,
        /// Bit 2 of Fmt.
        is_prefix: bool,
        /// The second dword.
        second: Bits<32>,
        /// The third.
        third: Bits<32>,
        /// The fourth, if it has one.
        fourth: Bits<32>,
    }
}

record! {
    /// A request's second dword. A message has its code in place of the byte enables.
    pub(crate) struct Origin {
        first_bytes: Bits<4>,
        last_bytes: Bits<4>,
        tag: Bits<8>,
        requester: Bits<16>,
    }
}

record! {
    /// A completion's second dword.
    pub(crate) struct Outcome {
        byte_count: Bits<12>,
        count_modified: bool,
        /// 0 for success, 1 for Unsupported Request, 4 for Completer Abort.
        status: Bits<3>,
        completer: Bits<16>,
    }
}

record! {
    /// A completion's third dword.
    pub(crate) struct Addressee {
        lower_address: Bits<7>,
        reserved: bool,
        tag: Bits<8>,
        requester: Bits<16>,
    }
}

from_bits!(Origin, Outcome, Addressee);

record! {
    /// A cycle of a [`TlpSource`].
    pub(crate) struct Beat {
        header: Header,
        data: Bits<64>,
        keep: Bits<2>,
        last: bool,
    }
}

/// The sending end of a stream of TLPs. One with no payload takes one beat.
#[derive(LogicInterface, Default)]
#[join = "TlpSink"]
pub struct TlpSource {
    /// A beat is offered.
    pub valid: Signal<Out, bool>,
    /// The receiver takes it.
    pub ready: Signal<In, bool>,
    /// In a TLP's first beat, its header.
    pub header: Signal<Out, Header>,
    /// The next two dwords of its payload, with their first byte lowest.
    pub data: Signal<Out, Bits<64>>,
    /// Which of them it has. Only its last beat may lack any.
    pub keep: Signal<Out, Bits<2>>,
    /// The beat ends the TLP.
    pub last: Signal<Out, bool>,
}

/// The receiving end of a stream of TLPs.
#[derive(LogicInterface, Default)]
pub struct TlpSink {
    /// A beat is offered.
    pub valid: Signal<In, bool>,
    /// The receiver takes it.
    pub ready: Signal<Out, bool>,
    /// In a TLP's first beat, its header.
    pub header: Signal<In, Header>,
    /// The next two dwords of its payload, with their first byte lowest.
    pub data: Signal<In, Bits<64>>,
    /// Which of them it has. Only its last beat may lack any.
    pub keep: Signal<In, Bits<2>>,
    /// The beat ends the TLP.
    pub last: Signal<In, bool>,
}
