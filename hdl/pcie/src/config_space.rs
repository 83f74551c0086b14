//! A type 0 configuration space.

use crate::VECTORS;
use crate::errors::{Flags, Reporting};
use crate::function::{Dwords, Fixed, Function, Identity, Layout, LinkControl, LinkStatus};
use crate::messenger::Msi;
use nearbank_kit::prelude::*;

const ALL_BITS: usize = Dwords::BITS;

record! {
    /// A read or a write. The rest stands from `begins` until the answer.
    pub(crate) struct Access {
        begins: bool,
        index: Bits<10>,
        /// Those to write; none for a read.
        bytes: Bits<4>,
        data: Bits<32>,
    }
}

record! {
    /// What the host has set.
    pub(crate) struct Settings {
        /// Memory Space Enable, in D0.
        decodes: bool,
        /// Bus Master Enable, in D0.
        masters: bool,
        bar_low: Bits<32>,
        bar_high: Bits<32>,
        /// Max_Payload_Size is over 128 bytes.
        long_payloads: bool,
        /// The Completion Timeout Value, and above it the bit that disables it.
        timeout: Bits<5>,
    }
}

/// The header, and the power management, MSI and PCI Express capabilities, as [`Function`] lays them out.
///
/// `answered` follows an access's beginning by 4 cycles, and the outputs then show a write. Reset restores all of it.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct ConfigSpace {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub access: Signal<In, Access>,
    pub answered: Signal<Out, bool>,
    pub answer: Signal<Out, Bits<32>>,
    pub identity: Signal<In, Identity>,
    pub link_status: Signal<In, LinkStatus>,
    /// The error bits to set.
    pub flags: Signal<In, Flags>,
    pub reads_pending: Signal<In, bool>,
    pub interrupts_pending: Signal<In, Bits<VECTORS>>,
    pub settings: Signal<Out, Settings>,
    pub reporting: Signal<Out, Reporting>,
    pub msi: Signal<Out, Msi>,
    pub link_control: Signal<Out, LinkControl>,
    held: Vec<DFF<Bits<32>>>,
    is_named: Vec<DFF<bool>>,
    is_written: Vec<DFF<bool>>,
    is_fixed: Vec<DFF<bool>>,
    mask: DFF<Bits<32>>,
    fixed_part: DFF<Bits<32>>,
    changing_part: DFF<Bits<32>>,
    whole: DFF<Bits<32>>,
    decoded: DFF<bool>,
    answering: ControlDelay<bool, 3>,
    in_force: DFF<Settings>,
    layout: Signal<Local, Layout>,
    constant: Signal<Local, Fixed>,
    given: Signal<Local, Dwords>,
    given_bits: Signal<Local, Bits<ALL_BITS>>,
    given_dword: Signal<Local, Bits<32>>,
    enabled: Signal<Local, Bits<32>>,
    changed: Signal<Local, Bits<32>>,
    value: Signal<Local, Bits<32>>,
    found: Signal<Local, Bits<32>>,
    all_bits: Signal<Local, Bits<ALL_BITS>>,
    all: Signal<Local, Dwords>,
    is_awake: Signal<Local, bool>,
    layouts: Vec<Constant<Layout>>,
    fixed: Vec<Constant<Fixed>>,
    #[default(zero())]
    nothing: Constant<Dwords>,
    #[default(constant(ALL_BITS - 32))]
    top_dword: Constant<Bits<10>>,
}

impl ConfigSpace {
    pub fn new(function: Function, bar_bits: usize) -> Self {
        let (layouts, fixed) = (function.layouts(bar_bits), function.fixed());
        Self {
            held: ports(layouts.len()),
            is_named: ports(layouts.len()),
            is_written: ports(layouts.len()),
            is_fixed: ports(fixed.len()),
            layouts: layouts.into_iter().map(Constant::new).collect(),
            fixed: fixed.into_iter().map(Constant::new).collect(),
            ..Self::default()
        }
    }
}

impl Logic for ConfigSpace {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, mask, fixed_part, changing_part, whole, decoded, answering, in_force);
        self.decoded.d.next = self.access.val().begins && !self.reset.val();
        self.answering.reset.next = self.reset.val();
        self.answering.d.next = self.decoded.q.val();
        self.answered.next = self.answering.q.val();
        self.enabled.next = 0.into();
        for i in 0..4 {
            if self.access.val().bytes.get_bit(i) {
                self.enabled.next = self.enabled.val() | (bits::<32>(0xff) << (8 * i).to_bits::<32>());
            }
        }
        self.mask.d.next = self.enabled.val();

        self.given.next = self.nothing.val();
        self.given.next.identity = self.identity.val().into();
        self.given.next.subsystem = self.identity.val().into();
        self.given.next.command = bit_cast::<32, 16>(self.flags.val().status) << 16;
        self.given.next.msi_pending = bit_cast::<32, VECTORS>(self.interrupts_pending.val());
        self.given.next.device_control =
            (bit_cast::<32, 4>(self.flags.val().device_status) << 16).replace_bit(21, self.reads_pending.val());
        self.given.next.link_control = bit_cast::<32, 10>(self.link_status.val().into()) << 16;
        self.given_bits.next = self.given.val().into();

        self.found.next = 0.into();
        self.all_bits.next = 0.into();
        for i in 0..self.held.len() {
            self.layout.next = self.layouts[i].val();
            self.held[i].clock.next = self.clock.val();
            self.is_named[i].clock.next = self.clock.val();
            self.is_written[i].clock.next = self.clock.val();
            self.is_named[i].d.next = self.access.val().index == self.layout.val().index;
            self.is_written[i].d.next = self.decoded.q.val()
                && self.is_named[i].q.val()
                && !(self.layout.val().is_power_state && self.access.val().data.get_bits::<2>(0).xor());

            self.given_dword.next = self.given_bits.val().get_bits::<32>(32 * i);
            self.changed.next = 0.into();
            if self.is_written[i].q.val() {
                self.changed.next = self.mask.q.val();
            }
            self.held[i].d.next = (self.layout.val().writable
                & ((self.held[i].q.val() & !self.changed.val()) | (self.access.val().data & self.changed.val())))
                | (self.layout.val().clearable
                    & ((self.held[i].q.val() & !(self.access.val().data & self.changed.val()))
                        | self.given_dword.val()));
            if self.reset.val() {
                self.held[i].d.next = self.layout.val().initial;
            }

            self.value.next = self.held[i].q.val() | (self.given_dword.val() & !self.layout.val().clearable);
            if self.is_named[i].q.val() {
                self.found.next = self.found.val() | self.value.val();
            }
            self.all_bits.next =
                (self.all_bits.val() >> 32) | (bit_cast::<ALL_BITS, 32>(self.value.val()) << self.top_dword.val());
        }
        self.changing_part.d.next = self.found.val();
        self.found.next = 0.into();
        for i in 0..self.fixed.len() {
            self.constant.next = self.fixed[i].val();
            self.is_fixed[i].clock.next = self.clock.val();
            self.is_fixed[i].d.next = self.access.val().index == self.constant.val().index;
            if self.is_fixed[i].q.val() {
                self.found.next = self.found.val() | self.constant.val().value;
            }
        }
        self.fixed_part.d.next = self.found.val();
        self.whole.d.next = self.changing_part.q.val() | self.fixed_part.q.val();
        self.answer.next = self.whole.q.val();

        self.all.next = self.all_bits.val().into();
        self.is_awake.next = !self.all.val().power.get_bit(0);
        self.in_force.d.next.decodes = self.all.val().command.get_bit(1) && self.is_awake.val() && !self.reset.val();
        self.in_force.d.next.masters = self.all.val().command.get_bit(2) && self.is_awake.val() && !self.reset.val();
        self.in_force.d.next.bar_low = self.all.val().bar_low;
        self.in_force.d.next.bar_high = self.all.val().bar_high;
        self.in_force.d.next.long_payloads = self.all.val().device_control.get_bits::<3>(5).any();
        self.in_force.d.next.timeout = self.all.val().device_control_2.get_bits::<5>(0);
        self.settings.next = self.in_force.q.val();
        self.reporting.next.parity_errors = self.all.val().command.get_bit(6);
        self.reporting.next.system_errors = self.all.val().command.get_bit(8);
        self.reporting.next.non_fatal = self.all.val().device_control.get_bit(1);
        self.reporting.next.fatal = self.all.val().device_control.get_bit(2);
        self.reporting.next.unsupported = self.all.val().device_control.get_bit(3);
        self.msi.next.is_enabled = self.all.val().msi_control.get_bit(16);
        self.msi.next.has_both_vectors = self.all.val().msi_control.get_bits::<3>(20).any();
        self.msi.next.low = self.all.val().msi_low;
        self.msi.next.high = self.all.val().msi_high;
        self.msi.next.data = self.all.val().msi_data.get_bits::<16>(0);
        self.msi.next.mask = self.all.val().msi_mask.get_bits::<VECTORS>(0);
        self.link_control.next.control = self.all.val().link_control.get_bits::<8>(0);
        self.link_control.next.target_speed = self.all.val().link_control_2.get_bits::<4>(0);
        self.link_control.next.is_asleep = !self.is_awake.val();
    }
}
