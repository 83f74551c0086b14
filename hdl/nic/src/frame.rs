//! What network interfaces send each other: a header of one word, and up to sixteen more.

use nearbank_kit::prelude::*;

/// A router's `tdest`, without the bit that would let frames pass each other.
pub(crate) type Node = Bits<15>;

choice! {
    /// What a frame is.
    pub(crate) enum Kind {
        /// A chunk of a put.
        Put,
        /// Asks for data. Its one word is the header that the data is to come under.
        Get,
        /// A chunk of that data.
        Data,
        /// Ends a put, or a get that was refused. It has no other word.
        Ack,
    }
}

record! {
    /// A frame's first word.
    pub(crate) struct Header {
        kind: Kind,
        refused: bool,
        failed: bool,
        /// The chunk is its operation's first, or its last.
        first: bool,
        last: bool,
        /// The operation's number at the node that began it.
        tag: Bits<8>,
        /// Where the chunk belongs at the receiver, in words.
        window: Bits<4>,
        offset: Bits<26>,
        /// Those from there to the operation's end, so that every chunk of one gets the same verdict.
        words: Bits<20>,
    }
}

from_bits!(Header);

choice! {
    /// What follows a header.
    pub(crate) enum Body {
        Nothing,
        /// One word, which the job has in place of an address.
        Inline,
        Memory,
    }
}

record! {
    /// The frames of one operation or one reply, or one of those frames.
    pub(crate) struct Job {
        node: Node,
        header: Header,
        body: Body,
        address: Bits<64>,
    }
}
