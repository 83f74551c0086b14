//! The registers, on AXI4-Lite.

use crate::host::{Descriptor, IDENTITY, Register, Troubles};
use crate::windows::{Extent, Registration};
use crate::{OPERATIONS, REGISTER_BITS};
use nearbank_kit::axi_lite::AxiLite;
use nearbank_kit::prelude::*;

const REGISTERS: usize = Register::ALL.len();
const TROUBLE_BITS: usize = Troubles::BITS;
/// 67 ms at 250 MHz, which is longer than a read over PCI Express can take.
const DEFAULT_TIMEOUT: usize = 1 << 24;

record! {
    /// A ring in the host's memory.
    pub(crate) struct Ring {
        /// Bits 12 to 31 of its address.
        page: Bits<20>,
        high: Bits<32>,
        /// How far the host has come in it.
        position: Bits<16>,
    }
}

record! {
    /// One-hot: a flag for each [`Register`], in their order.
    struct Named {
        identity: bool,
        troubles: bool,
        descriptors_low: bool,
        descriptors_high: bool,
        completions_low: bool,
        completions_high: bool,
        submitted: bool,
        consumed: bool,
        limit: bool,
        timeout: bool,
        refusals: bool,
        last_refusal: bool,
        window_low: bool,
        window_high: bool,
        window_bytes: bool,
        window: bool,
        short_first: bool,
        short_second: bool,
        short_third: bool,
        short_fourth: bool,
    }
}

from_bits!(Named);

choice! {
    /// How far an access has come.
    enum Phase {
        Idle,
        Accept,
        Answer,
    }
}

/// Serves one access at a time, and never waits for anything but its response to be taken. Latency 2.
///
/// A write that lacks a byte or finds the short path full, and any access to nothing, gets SLVERR.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Registers {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub s_axil: AxiLite<REGISTER_BITS>,
    pub descriptors: Signal<Out, Ring>,
    pub completions: Signal<Out, Ring>,
    pub limit: Signal<Out, Bits<5>>,
    pub timeout: Signal<Out, Bits<32>>,
    pub registration: Signal<Out, Registration>,
    pub short_path: Source<Descriptor>,
    pub troubles: Signal<In, Troubles>,
    /// With a refusal, what `LAST_REFUSAL` is to hold.
    pub refused: Signal<In, Bits<21>>,
    /// A trouble has come that was not flagged.
    pub interrupt: Signal<Out, bool>,
    short_queue: SkidQueue<Descriptor, 5, OPERATIONS>,
    phase: DFF<Phase>,
    is_write: DFF<bool>,
    /// The access is to a register, and has all of its bytes.
    is_sound: DFF<bool>,
    /// It is a write with all of its bytes to one of the first 32 dwords, in [`Phase::Accept`].
    writes: DFF<bool>,
    /// By the index's lowest five bits.
    named: DFF<Named>,
    data: DFF<Bits<32>>,
    answer: DFF<Bits<32>>,
    is_refused: DFF<bool>,
    descriptor_ring: DFF<Ring>,
    completion_ring: DFF<Ring>,
    most_operations: DFF<Bits<5>>,
    patience: DFF<Bits<32>>,
    extent: DFF<Extent>,
    registers_window: DFF<bool>,
    window: DFF<Bits<7>>,
    first: DFF<Bits<32>>,
    second: DFF<Bits<32>>,
    third: DFF<Bits<32>>,
    flags: DFF<Bits<TROUBLE_BITS>>,
    refusals: DFF<Bits<32>>,
    last_refusal: DFF<Bits<21>>,
    interrupting: DFF<bool>,
    index: Signal<Local, Bits<REGISTER_BITS>>,
    offers_write: Signal<Local, bool>,
    target: Signal<Local, Named>,
    found: Signal<Local, Bits<32>>,
    arising: Signal<Local, Troubles>,
    arising_bits: Signal<Local, Bits<TROUBLE_BITS>>,
    kept: Signal<Local, Bits<TROUBLE_BITS>>,
    short_bits: Signal<Local, Bits<128>>,
    #[default(constant(REGISTERS))]
    count: Constant<Bits<REGISTER_BITS>>,
    #[default(constant(IDENTITY as usize))]
    identity: Constant<Bits<32>>,
    #[default(constant(DEFAULT_TIMEOUT))]
    default_timeout: Constant<Bits<32>>,
    #[default(zero())]
    no_ring: Constant<Ring>,
}

impl Logic for Registers {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, short_queue);
        dff_setup!(self, clock, phase, is_write, is_sound, writes, named, data, answer, is_refused);
        dff_setup!(self, clock, descriptor_ring, completion_ring);
        dff_setup!(self, clock, most_operations, patience, extent, registers_window, window, first, second, third);
        dff_setup!(self, clock, flags, refusals, last_refusal, interrupting);
        self.target.next = self.named.q.val();
        self.found.next = 0.into();
        if self.target.val().identity {
            self.found.next = self.found.val() | self.identity.val();
        }
        if self.target.val().troubles {
            self.found.next = self.found.val() | bit_cast::<32, TROUBLE_BITS>(self.flags.q.val());
        }
        if self.target.val().submitted {
            self.found.next = self.found.val() | bit_cast::<32, 16>(self.descriptor_ring.q.val().position);
        }
        if self.target.val().consumed {
            self.found.next = self.found.val() | bit_cast::<32, 16>(self.completion_ring.q.val().position);
        }
        if self.target.val().limit {
            self.found.next = self.found.val() | bit_cast::<32, 5>(self.most_operations.q.val());
        }
        if self.target.val().timeout {
            self.found.next = self.found.val() | self.patience.q.val();
        }
        if self.target.val().refusals {
            self.found.next = self.found.val() | self.refusals.q.val();
        }
        if self.target.val().last_refusal {
            self.found.next = self.found.val() | bit_cast::<32, 21>(self.last_refusal.q.val());
        }

        self.offers_write.next = self.s_axil.awvalid.val() && self.s_axil.wvalid.val();
        self.index.next = self.s_axil.araddr.val() >> 2;
        if self.offers_write.val() {
            self.index.next = self.s_axil.awaddr.val() >> 2;
        }
        self.is_sound.d.next =
            self.index.val() < self.count.val() && (self.s_axil.wstrb.val().all() || !self.offers_write.val());
        self.named.d.next = (bits::<REGISTERS>(1) << self.index.val().get_bits::<5>(0)).into();
        self.data.d.next = self.s_axil.wdata.val();
        self.writes.d.next = false;
        if self.phase.q.val() == Phase::Idle {
            self.is_write.d.next = self.offers_write.val();
            self.writes.d.next = self.offers_write.val()
                && self.s_axil.wstrb.val().all()
                && !(self.s_axil.awaddr.val() >> 7).any()
                && !self.reset.val();
            if self.offers_write.val() || self.s_axil.arvalid.val() {
                self.phase.d.next = Phase::Accept;
            }
        } else if self.phase.q.val() == Phase::Accept {
            self.phase.d.next = Phase::Answer;
            self.is_refused.d.next = !self.is_sound.q.val();
            self.answer.d.next = 0.into();
            if self.is_sound.q.val() {
                self.answer.d.next = self.found.val();
            }
        } else if (self.is_write.q.val() && self.s_axil.bready.val())
            || (!self.is_write.q.val() && self.s_axil.rready.val())
        {
            self.phase.d.next = Phase::Idle;
        }

        self.registers_window.d.next = false;
        self.short_queue.push.next = false;
        self.arising.next = self.troubles.val();
        self.kept.next = self.flags.q.val();
        if self.writes.q.val() {
            if self.target.val().troubles {
                self.kept.next = self.flags.q.val() & !self.data.q.val().get_bits::<TROUBLE_BITS>(0);
            }
            if self.target.val().descriptors_low {
                self.descriptor_ring.d.next.page = self.data.q.val().get_bits::<20>(12);
            }
            if self.target.val().descriptors_high {
                self.descriptor_ring.d.next.high = self.data.q.val();
            }
            if self.target.val().completions_low {
                self.completion_ring.d.next.page = self.data.q.val().get_bits::<20>(12);
            }
            if self.target.val().completions_high {
                self.completion_ring.d.next.high = self.data.q.val();
            }
            if self.target.val().submitted {
                self.descriptor_ring.d.next.position = self.data.q.val().get_bits::<16>(0);
            }
            if self.target.val().consumed {
                self.completion_ring.d.next.position = self.data.q.val().get_bits::<16>(0);
            }
            if self.target.val().limit {
                self.most_operations.d.next = self.data.q.val().get_bits::<5>(0);
                if (self.data.q.val() >> 4).any() {
                    self.most_operations.d.next = 16.into();
                }
            }
            if self.target.val().timeout {
                self.patience.d.next = self.data.q.val();
            }
            if self.target.val().window_low {
                self.extent.d.next.page = self.data.q.val().get_bits::<20>(12);
            }
            if self.target.val().window_high {
                self.extent.d.next.high = self.data.q.val();
            }
            if self.target.val().window_bytes {
                self.extent.d.next.words = self.data.q.val().get_bits::<29>(3);
            }
            if self.target.val().window {
                self.window.d.next = self.data.q.val().get_bits::<7>(0);
                self.registers_window.d.next = true;
            }
            if self.target.val().short_first {
                self.first.d.next = self.data.q.val();
            }
            if self.target.val().short_second {
                self.second.d.next = self.data.q.val();
            }
            if self.target.val().short_third {
                self.third.d.next = self.data.q.val();
            }
            if self.target.val().short_fourth {
                self.short_queue.push.next = self.short_queue.room.val();
                self.arising.next.short_path_full = !self.short_queue.room.val();
                self.is_refused.d.next = !self.short_queue.room.val();
            }
            if self.target.val().identity || self.target.val().refusals || self.target.val().last_refusal {
                self.is_refused.d.next = true;
            }
        }
        self.short_bits.next = bit_cast::<128, 32>(self.first.q.val())
            | (bit_cast::<128, 32>(self.second.q.val()) << 32)
            | (bit_cast::<128, 32>(self.third.q.val()) << 64)
            | (bit_cast::<128, 32>(self.data.q.val()) << 96);
        self.short_queue.reset.next = self.reset.val();
        self.short_queue.data.next = self.short_bits.val().into();
        Source::<Descriptor>::link(&mut self.short_path, &mut self.short_queue.head);

        self.arising_bits.next = self.arising.val().into();
        self.flags.d.next = self.kept.val() | self.arising_bits.val();
        self.interrupting.d.next = (self.arising_bits.val() & !self.kept.val()).any();
        if self.troubles.val().refusal {
            self.refusals.d.next = self.refusals.q.val() + 1;
            self.last_refusal.d.next = self.refused.val();
        }
        if self.reset.val() {
            self.phase.d.next = Phase::Idle;
            self.descriptor_ring.d.next = self.no_ring.val();
            self.completion_ring.d.next = self.no_ring.val();
            self.most_operations.d.next = 0.into();
            self.patience.d.next = self.default_timeout.val();
            self.registers_window.d.next = false;
            self.flags.d.next = 0.into();
            self.refusals.d.next = 0.into();
            self.last_refusal.d.next = 0.into();
            self.interrupting.d.next = false;
        }

        self.descriptors.next = self.descriptor_ring.q.val();
        self.completions.next = self.completion_ring.q.val();
        self.limit.next = self.most_operations.q.val();
        self.timeout.next = self.patience.q.val();
        self.registration.next.valid = self.registers_window.q.val();
        self.registration.next.window = self.window.q.val().get_bits::<4>(0);
        self.registration.next.rights = self.window.q.val().get_bits::<3>(4);
        self.registration.next.extent = self.extent.q.val();
        self.interrupt.next = self.interrupting.q.val();
        self.s_axil.awready.next = self.phase.q.val() == Phase::Accept && self.is_write.q.val();
        self.s_axil.wready.next = self.phase.q.val() == Phase::Accept && self.is_write.q.val();
        self.s_axil.arready.next = self.phase.q.val() == Phase::Accept && !self.is_write.q.val();
        self.s_axil.bvalid.next = self.phase.q.val() == Phase::Answer && self.is_write.q.val();
        self.s_axil.rvalid.next = self.phase.q.val() == Phase::Answer && !self.is_write.q.val();
        self.s_axil.bresp.next = bits::<2>(0).replace_bit(1, self.is_refused.q.val());
        self.s_axil.rresp.next = bits::<2>(0).replace_bit(1, self.is_refused.q.val());
        self.s_axil.rdata.next = self.answer.q.val();
    }
}
