//! All that a host sees: descriptors, completions and registers.

use std::fmt::Write;

use nearbank_kit::prelude::*;

/// What [`Register::Identity`] holds: "NBNI".
pub const IDENTITY: u32 = u32::from_be_bytes(*b"NBNI");

choice! {
    /// What a descriptor asks for.
    pub enum Operation {
        /// Copy from the local window to the remote one.
        Put,
        /// Copy the other way.
        Get,
        /// Put the descriptor's own last eight bytes.
        PutInline,
        /// Not defined.
        Reserved,
    }
}

record! {
    /// Sixteen bytes. Offsets and lengths are in bytes, and multiples of eight.
    pub struct Descriptor {
        /// The other node, as a router's `tdest`.
        node: Bits<15>,
        /// Its completion sends interrupt 0.
        interrupts: bool,
        /// What to do.
        operation: Operation,
        /// Ignored.
        spare: Bits<6>,
        /// The window on the other node.
        remote_window: Bits<4>,
        /// The window on this one.
        local_window: Bits<4>,
        /// Where in the remote window, below 512 MB.
        remote_offset: Bits<32>,
        /// Where in the local window, below 512 MB.
        local_offset: Bits<32>,
        /// How much, from 8 bytes to under 8 MB.
        bytes: Bits<32>,
    }
}

record! {
    /// What went wrong with an operation. None is set if it succeeded.
    pub struct Mishaps {
        /// The descriptor is not valid, or reaches outside the local window. Nothing was sent.
        invalid: bool,
        /// It reaches outside the remote window, or lacks the right to it.
        refused: bool,
        /// A memory gave an error response, on either node. Part of the data may have been written.
        failed: bool,
        /// No reply came.
        timed_out: bool,
    }
}

record! {
    /// Eight bytes.
    pub struct Completion {
        /// Its place among the completions, from 1.
        number: Bits<32>,
        /// What went wrong.
        mishaps: Mishaps,
        /// The descriptor came by the short path.
        is_short: bool,
        /// Zero.
        spare: Bits<27>,
    }
}

record! {
    /// Who may use a window.
    pub struct Rights {
        /// This host's own operations.
        local: bool,
        /// Other nodes' puts.
        put: bool,
        /// Other nodes' gets.
        get: bool,
    }
}

record! {
    /// The bits of [`Register::Troubles`].
    pub struct Troubles {
        /// Another node's operation was refused.
        refusal: bool,
        /// A descriptor found the short path full, and was dropped.
        short_path_full: bool,
        /// Another node's operation found no room for its reply, and got none.
        reply_dropped: bool,
        /// The memory refused a completion.
        completion_lost: bool,
        /// A frame came that no network interface sends.
        bad_frame: bool,
    }
}

from_bits!(Descriptor, Completion, Rights);

macro_rules! registers {
    ($($variant:ident, $name:literal, $meaning:literal;)*) => {
        choice! {
            /// A 32-bit register. Its code is its offset in dwords.
            pub enum Register { $(#[doc = $meaning] $variant,)* }
        }

        impl Register {
            const fn row(self) -> (&'static str, &'static str) {
                match self { $(Self::$variant => ($name, $meaning),)* }
            }
        }
    };
}

registers! {
    Identity, "IDENTITY", "0x4e424e49, which is NBNI in ASCII";
    Troubles, "TROUBLES", "What has gone wrong outside this host's operations. Writing 1 to a bit clears it";
    DescriptorsLow, "DESCRIPTORS_LOW", "The address of the descriptors' page";
    DescriptorsHigh, "DESCRIPTORS_HIGH", "Its high half";
    CompletionsLow, "COMPLETIONS_LOW", "The address of the completions' page";
    CompletionsHigh, "COMPLETIONS_HIGH", "Its high half";
    Submitted, "SUBMITTED", "The descriptors that the host has written in the ring, modulo 65,536";
    Consumed, "CONSUMED", "The completions that it has read, likewise";
    Limit, "LIMIT", "The most operations under way, up to 16. None starts while it is 0";
    Timeout, "TIMEOUT", "The cycles without progress after which the oldest operation ends. 0 is for ever";
    Refusals, "REFUSALS", "Other nodes' operations that were refused";
    LastRefusal, "LAST_REFUSAL", "The last one's node, with its window in bits 16-19, and bit 20 set for a get";
    WindowLow, "WINDOW_LOW", "The address of a window to register, a multiple of 4 KB";
    WindowHigh, "WINDOW_HIGH", "Its high half";
    WindowBytes, "WINDOW_BYTES", "Its length";
    Window, "WINDOW", "Writing registers it: its number in bits 0-3, and its rights in bits 4-6";
    ShortFirst, "SHORT_0", "The short path: a descriptor's first dword";
    ShortSecond, "SHORT_1", "Its second";
    ShortThird, "SHORT_2", "Its third";
    ShortFourth, "SHORT_3", "Its fourth. Writing it submits the descriptor";
}

from_bits!(Register);

impl Register {
    /// Its byte address.
    pub const fn offset(self) -> u32 {
        self as u32 * 4
    }

    /// Its name in the manual, and after `NEARBANK_NIC_` in C.
    pub const fn name(self) -> &'static str {
        self.row().0
    }

    /// What it holds.
    pub const fn meaning(self) -> &'static str {
        self.row().1
    }
}

/// The registers' offsets, for a host written in C.
pub fn c_header() -> String {
    let mut text = String::from("/* The registers of nearbank's network interface. */\n");
    text += "#ifndef NEARBANK_NIC_H\n#define NEARBANK_NIC_H\n\n";
    for register in Register::ALL {
        let (meaning, name, offset) = (register.meaning(), register.name(), register.offset());
        writeln!(text, "/* {meaning} */\n#define NEARBANK_NIC_{name} {offset:#04x}u").expect("a string takes any text");
    }
    text + "\n#endif\n"
}
