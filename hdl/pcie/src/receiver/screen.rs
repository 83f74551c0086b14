//! Sorts TLPs by their headers, and finds the malformed ones.

use crate::tlp::{Header, Origin};
use nearbank_kit::prelude::*;

choice! {
    /// What a TLP is.
    pub(crate) enum Kind {
        /// It breaks a rule of formation.
        Malformed,
        MemoryRead,
        MemoryWrite,
        /// A read or write of type 0.
        Configuration,
        Completion,
        LockedRead,
        Atomic,
        /// An I/O request, or a configuration request of type 1.
        Foreign,
        /// A message that needs no answer.
        Notice,
        /// PME_Turn_Off.
        TurnOff,
        /// Any other message.
        UnknownMessage,
    }
}

record! {
    /// A TLP that has arrived whole.
    pub(crate) struct Arrival {
        header: Header,
        kind: Kind,
    }
}

record! {
    /// Which rules apply to a TLP, and whether it keeps those that need no arithmetic.
    struct Rules {
        is_memory: bool,
        /// It must be of one dword, with no attributes.
        is_single: bool,
        needs_class_0: bool,
        is_plain: bool,
        is_class_0: bool,
        has_sound_bytes: bool,
        is_oversized: bool,
        is_ragged: bool,
    }
}

/// Makes the specification's required checks, and its optional ones on byte enables, 4 KB boundaries, and I/O and
/// configuration requests. Latency 3; a TLP a cycle.
#[derive(LogicBlock, Default)]
pub(super) struct Screen {
    pub clock: Signal<In, Clock>,
    pub header: Signal<In, Header>,
    /// Those that followed the header.
    pub dwords: Signal<In, Bits<7>>,
    /// They were too many to count, or had gaps.
    pub is_ragged: Signal<In, bool>,
    pub long_payloads: Signal<In, bool>,
    pub arrival: Signal<Out, Arrival>,
    headers: Delay<Header, 3>,
    sorted: DFF<Kind>,
    rules: DFF<Rules>,
    counted: DFF<Bits<7>>,
    announced: DFF<Bits<7>>,
    first_dword: DFF<Bits<10>>,
    further_dwords: DFF<Bits<10>>,
    checked: DFF<Kind>,
    breaks_rule: DFF<bool>,
    is_miscounted: DFF<bool>,
    crosses_page: DFF<bool>,
    verdict: DFF<Kind>,
    origin: Signal<Local, Origin>,
    type_code: Signal<Local, Bits<5>>,
    code: Signal<Local, Bits<8>>,
    is_known: Signal<Local, bool>,
    payload: Signal<Local, Bits<7>>,
    last_dword: Signal<Local, Bits<11>>,
}

impl Logic for Screen {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, headers, sorted, rules, counted, announced, first_dword, further_dwords);
        clock!(self, clock, checked, breaks_rule, is_miscounted, crosses_page, verdict);
        self.headers.d.next = self.header.val();

        // Stage 1: sort.
        self.origin.next = self.header.val().second.into();
        self.type_code.next = self.header.val().type_code;
        self.code.next = self.header.val().second.get_bits::<8>(0);
        // Unlock, PM_Active_State_Nak, PME_Turn_Off and Set_Slot_Power_Limit.
        self.is_known.next =
            self.code.val() == 0 || self.code.val() == 0x14 || self.code.val() == 0x19 || self.code.val() == 0x50;
        self.sorted.d.next = Kind::Malformed;
        if self.type_code.val() == 0 {
            self.sorted.d.next = Kind::MemoryRead;
            if self.header.val().has_data {
                self.sorted.d.next = Kind::MemoryWrite;
            }
        } else if self.type_code.val() == 1 && !self.header.val().has_data {
            self.sorted.d.next = Kind::LockedRead;
        } else if (self.type_code.val() == 2 || self.type_code.val() == 5) && !self.header.val().is_long {
            self.sorted.d.next = Kind::Foreign;
        } else if self.type_code.val() == 4 && !self.header.val().is_long {
            self.sorted.d.next = Kind::Configuration;
        } else if (self.type_code.val() >> 1) == 5 && !self.header.val().is_long {
            self.sorted.d.next = Kind::Completion;
        } else if (self.type_code.val() >> 2) == 3 && self.type_code.val() != 15 && self.header.val().has_data {
            self.sorted.d.next = Kind::Atomic;
        } else if (self.type_code.val() >> 3) == 2 && self.header.val().is_long {
            self.sorted.d.next = Kind::UnknownMessage;
            // The old hot-plug messages and a vendor's of type 1 are to be ignored.
            if self.code.val() == 0x19 {
                self.sorted.d.next = Kind::TurnOff;
            } else if self.is_known.val() || (self.code.val() >> 4) == 4 || self.code.val() == 0x7f {
                self.sorted.d.next = Kind::Notice;
            }
        }
        self.rules.d.next.is_memory = !(self.type_code.val() >> 1).any();
        self.rules.d.next.is_single = self.type_code.val() == 2 || (self.type_code.val() >> 1) == 2;
        self.rules.d.next.needs_class_0 = self.type_code.val().get_bit(4) && self.is_known.val();
        self.rules.d.next.is_plain = self.header.val().length == 1 && !self.header.val().attributes.any();
        self.rules.d.next.is_class_0 = !self.header.val().traffic_class.any();
        self.rules.d.next.has_sound_bytes = self.origin.val().first_bytes.any() && self.origin.val().last_bytes.any();
        if self.header.val().length == 1 {
            self.rules.d.next.has_sound_bytes = !self.origin.val().last_bytes.any();
        }
        self.rules.d.next.is_oversized = self.header.val().has_data
            && (!self.header.val().length.any()
                || self.header.val().length > 64
                || (self.header.val().length > 32 && !self.long_payloads.val()));
        self.rules.d.next.is_ragged = self.is_ragged.val() || self.header.val().is_prefix;
        self.counted.d.next = self.dwords.val();
        self.payload.next = 0.into();
        if self.header.val().has_data {
            self.payload.next = self.header.val().length.get_bits::<7>(0);
        }
        self.announced.d.next = self.payload.val() + self.header.val().digest;
        self.first_dword.d.next = self.header.val().third.get_bits::<10>(2);
        if self.header.val().is_long {
            self.first_dword.d.next = self.header.val().fourth.get_bits::<10>(2);
        }
        self.further_dwords.d.next = self.header.val().length - 1;

        // Stage 2: check.
        self.checked.d.next = self.sorted.q.val();
        self.breaks_rule.d.next = self.rules.q.val().is_ragged
            || self.rules.q.val().is_oversized
            || ((self.rules.q.val().is_memory || self.rules.q.val().is_single) && !self.rules.q.val().has_sound_bytes)
            || (self.rules.q.val().is_single && !self.rules.q.val().is_plain)
            || ((self.rules.q.val().is_single || self.rules.q.val().needs_class_0) && !self.rules.q.val().is_class_0);
        self.is_miscounted.d.next = self.counted.q.val() != self.announced.q.val();
        self.last_dword.next =
            bit_cast::<11, 10>(self.first_dword.q.val()) + bit_cast::<11, 10>(self.further_dwords.q.val());
        self.crosses_page.d.next = self.rules.q.val().is_memory && self.last_dword.val().get_bit(10);

        // Stage 3: judge.
        self.verdict.d.next = self.checked.q.val();
        if self.breaks_rule.q.val() || self.is_miscounted.q.val() || self.crosses_page.q.val() {
            self.verdict.d.next = Kind::Malformed;
        }
        self.arrival.next.header = self.headers.q.val();
        self.arrival.next.kind = self.verdict.q.val();
    }
}
