//! Checks accesses against the windows that the host has registered.

use crate::WINDOWS;
use crate::host::Rights;
use nearbank_kit::prelude::*;

record! {
    /// Where a window lies.
    pub(crate) struct Extent {
        /// Bits 12 to 31 of its address.
        page: Bits<20>,
        high: Bits<32>,
        words: Bits<29>,
    }
}

record! {
    /// Replaces a window.
    pub(crate) struct Registration {
        valid: bool,
        window: Bits<4>,
        rights: Bits<3>,
        extent: Extent,
    }
}

/// Holds a copy of the windows. Latency 3; an access a cycle. Reset takes away all rights.
#[derive(LogicBlock, Default)]
pub(crate) struct WindowCheck {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub registration: Signal<In, Registration>,
    pub window: Signal<In, Bits<4>>,
    pub offset: Signal<In, Bits<26>>,
    pub words: Signal<In, Bits<20>>,
    /// The one right that the access needs.
    pub needs: Signal<In, Rights>,
    pub is_allowed: Signal<Out, bool>,
    pub address: Signal<Out, Bits<64>>,
    extents: Memory<Extent, 4>,
    rights: Memory<Bits<3>, 4>,
    /// Reset cannot clear a memory.
    registered: DFF<Bits<WINDOWS>>,
    /// That of four windows, and which of them is meant.
    quarter: DFF<Bits<4>>,
    member: DFF<Bits<2>>,
    needed: DFF<Bits<3>>,
    first: DFF<Bits<26>>,
    end: DFF<Bits<29>>,
    has_right: DFF<bool>,
    fits: DFF<bool>,
    /// The address in words, with its carry.
    low: DFF<Bits<30>>,
    high: DFF<Bits<32>>,
    verdict: DFF<bool>,
    found: DFF<Bits<64>>,
}

impl Logic for WindowCheck {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, extents, rights, quarter, member, needed, first, end, has_right, fits, low, high);
        clock!(self, clock, verdict, found);
        dff_setup!(self, clock, registered);
        self.extents.write.next = self.registration.val().valid;
        self.extents.write_address.next = self.registration.val().window;
        self.extents.write_data.next = self.registration.val().extent;
        self.rights.write.next = self.registration.val().valid;
        self.rights.write_address.next = self.registration.val().window;
        self.rights.write_data.next = self.registration.val().rights;
        if self.reset.val() {
            self.registered.d.next = 0.into();
        } else if self.registration.val().valid {
            self.registered.d.next = self.registered.q.val() | (bits::<WINDOWS>(1) << self.registration.val().window);
        }

        // Stage 1: look up.
        self.extents.read_address.next = self.window.val();
        self.rights.read_address.next = self.window.val();
        self.quarter.d.next = (self.registered.q.val() >> (self.window.val() & 0b1100)).get_bits::<4>(0);
        self.member.d.next = self.window.val().get_bits::<2>(0);
        self.needed.d.next = self.needs.val().into();
        self.first.d.next = self.offset.val();
        self.end.d.next = bit_cast::<29, 26>(self.offset.val()) + bit_cast::<29, 20>(self.words.val());

        // Stage 2: compare, and add.
        self.has_right.d.next = self.quarter.q.val().get_bit(self.member.q.val().index())
            && (self.rights.read_data.val() & self.needed.q.val()).any();
        self.fits.d.next = self.end.q.val() <= self.extents.read_data.val().words;
        self.low.d.next =
            (bit_cast::<30, 20>(self.extents.read_data.val().page) << 9) + bit_cast::<30, 26>(self.first.q.val());
        self.high.d.next = self.extents.read_data.val().high;

        // Stage 3: carry.
        self.verdict.d.next = self.has_right.q.val() && self.fits.q.val();
        self.found.d.next = (bit_cast::<64, 32>(self.high.q.val() + self.low.q.val().get_bit(29)) << 32)
            | (bit_cast::<64, 29>(self.low.q.val().get_bits::<29>(0)) << 3);
        self.is_allowed.next = self.verdict.q.val();
        self.address.next = self.found.q.val();
    }
}
