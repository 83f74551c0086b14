//! What an endpoint tells its host about itself: the contents of its configuration space.

use crate::VECTORS;
use nearbank_kit::prelude::*;

/// What is fixed when an endpoint is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// The base class, the subclass and the programming interface, a byte each from the highest.
    pub class_code: u32,
    /// The fastest link that the vendor's block trains to: 3 is 8 GT/s.
    pub generation: u32,
    /// Its lanes.
    pub lanes: u32,
    /// Whether it has the DVSEC of a CXL device, which then declares CXL.io and neither CXL.cache nor CXL.mem.
    pub is_cxl: bool,
}

impl Default for Function {
    /// A device that fits no class, on four lanes of 8 GT/s.
    fn default() -> Self {
        Self { class_code: 0xff_0000, generation: 3, lanes: 4, is_cxl: false }
    }
}

record! {
    /// Who made the device. It serves for the subsystem too.
    pub struct Identity {
        /// The vendor ID, which the PCI-SIG assigns.
        vendor: Bits<16>,
        /// The device ID.
        device: Bits<16>,
    }
}

record! {
    /// What the vendor's block has trained to, as in the Link Status register.
    pub struct LinkStatus {
        /// The generation.
        speed: Bits<4>,
        /// The lanes.
        width: Bits<6>,
    }
}

record! {
    /// What the host asks of the vendor's block.
    pub struct LinkControl {
        /// The low byte of the Link Control register.
        control: Bits<8>,
        /// The Target Link Speed.
        target_speed: Bits<4>,
        /// The function is in D3hot.
        is_asleep: bool,
    }
}

const POWER: u32 = 0x40;
const MSI: u32 = 0x50;
const EXPRESS: u32 = 0x70;
const DVSEC: u32 = 0x100;
const CXL_VENDOR: u32 = 0x1e98;

record! {
    /// A dword that never changes. All that are not listed are zero.
    pub(crate) struct Fixed {
        index: Bits<10>,
        value: Bits<32>,
    }
}

record! {
    /// The bits of a dword that change. Those in neither mask show what the endpoint gives them.
    pub(crate) struct Layout {
        index: Bits<10>,
        writable: Bits<32>,
        /// Set by the endpoint, and cleared by writing 1.
        clearable: Bits<32>,
        initial: Bits<32>,
        /// A write whose two low bits differ names a power state that the function lacks, and is dropped.
        is_power_state: bool,
    }
}

record! {
    /// The dwords that change, in the order of [`Function::layouts`].
    pub(crate) struct Dwords {
        identity: Bits<32>,
        command: Bits<32>,
        cache_line: Bits<32>,
        bar_low: Bits<32>,
        bar_high: Bits<32>,
        subsystem: Bits<32>,
        interrupt_line: Bits<32>,
        power: Bits<32>,
        msi_control: Bits<32>,
        msi_low: Bits<32>,
        msi_high: Bits<32>,
        msi_data: Bits<32>,
        msi_mask: Bits<32>,
        msi_pending: Bits<32>,
        device_control: Bits<32>,
        link_control: Bits<32>,
        device_control_2: Bits<32>,
        link_control_2: Bits<32>,
    }
}

from_bits!(Dwords);

impl Function {
    pub(crate) fn fixed(self) -> Vec<Fixed> {
        let capability = |id: u32, next: u32, flags: u32| id | next << 8 | flags << 16;
        let mut dwords = vec![
            // The status register says that there are capabilities.
            (0x04, 1 << 20),
            (0x08, self.class_code << 8),
            // Memory of 64 address bits, not prefetchable.
            (0x10, 0b0100),
            (0x34, POWER),
            // Version 3, with only D0 and D3hot, which keeps its state.
            (POWER, capability(0x01, MSI, 3)),
            (POWER + 4, 1 << 3),
            // With 64 address bits, and a mask for each vector.
            (MSI, capability(0x05, EXPRESS, 0x180 | VECTORS.ilog2() << 1)),
            // Version 2, of an endpoint.
            (EXPRESS, capability(0x10, 0, 2)),
            // Payloads of 256 bytes, any latency out of L0s and L1, and role-based error reporting.
            (EXPRESS + 0x04, 0x8fc1),
            // No ASPM, which bit 22 allows.
            (EXPRESS + 0x0c, self.generation | self.lanes << 4 | 1 << 22),
            // Completion time-outs of range A, or none.
            (EXPRESS + 0x24, 0x11),
            (EXPRESS + 0x2c, ((1 << self.generation) - 1) << 1),
        ];
        if self.is_cxl {
            // CXL 2.0's revision 1, of 56 bytes. Bit 1 of its capability and of its control is CXL.io.
            let header = [0x23 | 1 << 16, CXL_VENDOR | 1 << 16 | 0x38 << 20, 0b10 << 16, 0b10];
            dwords.extend((DVSEC..).step_by(4).zip(header));
        }
        dwords.into_iter().map(|(at, value)| Fixed { index: (at / 4).to_bits(), value: value.to_bits() }).collect()
    }

    pub(crate) fn layouts(self, bar_bits: usize) -> [Layout; Dwords::BITS / 32] {
        let dword = |at: u32, writable: u32| Layout {
            index: (at / 4).to_bits(),
            writable: writable.to_bits(),
            ..Layout::default()
        };
        [
            dword(0x00, 0),
            // Memory, bus master, parity response, SERR and INTx disable; the status register's six errors.
            Layout { clearable: 0xf900_0000_u32.to_bits(), ..dword(0x04, 0x0546) },
            dword(0x0c, 0xff),
            dword(0x10, u32::MAX << bar_bits),
            dword(0x14, u32::MAX),
            dword(0x2c, 0),
            dword(0x3c, 0xff),
            Layout { is_power_state: true, ..dword(POWER + 4, 0b11) },
            dword(MSI, 0x71 << 16),
            dword(MSI + 0x04, !0b11),
            dword(MSI + 0x08, u32::MAX),
            dword(MSI + 0x0c, 0xffff),
            dword(MSI + 0x10, (1 << VECTORS) - 1),
            dword(MSI + 0x14, 0),
            // All but the extended tags, phantom functions, auxiliary power and function-level reset.
            Layout { clearable: 0xf_0000_u32.to_bits(), initial: 0x2810_u32.to_bits(), ..dword(EXPRESS + 8, 0x78ff) },
            dword(EXPRESS + 0x10, 0xcb),
            dword(EXPRESS + 0x28, 0x1f),
            Layout { initial: self.generation.to_bits(), ..dword(EXPRESS + 0x30, 0xf) },
        ]
    }
}
