//! What the PCI Express specification has an endpoint do with a TLP, a whole one at a time. Registers and their bits have
//! the names of Linux's `pci_regs.h`.

/// Where the endpoint's capabilities put the registers.
pub(crate) const COMMAND: u32 = 0x04;
pub(crate) const BASE_ADDRESS_0: u32 = 0x10;
pub(crate) const BASE_ADDRESS_1: u32 = 0x14;
pub(crate) const PM_CTRL: u32 = 0x44;
pub(crate) const MSI_FLAGS: u32 = 0x50;
pub(crate) const MSI_ADDRESS_LO: u32 = 0x54;
pub(crate) const MSI_ADDRESS_HI: u32 = 0x58;
pub(crate) const MSI_DATA_64: u32 = 0x5c;
pub(crate) const MSI_MASK_64: u32 = 0x60;
pub(crate) const MSI_PENDING_64: u32 = 0x64;
pub(crate) const EXP_DEVCTL: u32 = 0x78;
pub(crate) const EXP_DEVCTL2: u32 = 0x98;

pub(crate) const COMMAND_MEMORY: u32 = 0x2;
pub(crate) const COMMAND_MASTER: u32 = 0x4;
const COMMAND_PARITY: u32 = 0x40;
const COMMAND_SERR: u32 = 0x100;
const STATUS_PARITY: u32 = 0x100 << 16;
const STATUS_SIG_TARGET_ABORT: u32 = 0x800 << 16;
const STATUS_REC_TARGET_ABORT: u32 = 0x1000 << 16;
const STATUS_REC_MASTER_ABORT: u32 = 0x2000 << 16;
const STATUS_SIG_SYSTEM_ERROR: u32 = 0x4000 << 16;
const STATUS_DETECTED_PARITY: u32 = 0x8000 << 16;
const DEVCTL_NFERE: u32 = 0x2;
const DEVCTL_FERE: u32 = 0x4;
const DEVCTL_URRE: u32 = 0x8;
pub(crate) const DEVCTL_PAYLOAD_256B: u32 = 0x20;
const DEVSTA_CED: u32 = 0x1 << 16;
const DEVSTA_NFED: u32 = 0x2 << 16;
const DEVSTA_FED: u32 = 0x4 << 16;
const DEVSTA_URD: u32 = 0x8 << 16;
pub(crate) const DEVSTA_TRPND: u32 = 0x20 << 16;

pub(crate) const SUCCESS: u32 = 0;
pub(crate) const UNSUPPORTED: u32 = 1;
pub(crate) const ABORT: u32 = 4;
pub(crate) const POISONED: u32 = 1 << 14;
pub(crate) const DIGEST: u32 = 1 << 15;
pub(crate) const BAR_BYTES: u64 = 1 << 20;
/// The requester ID of the tests' root port.
pub(crate) const HOST: u32 = 0x0008;

/// A header, whose fourth dword is zero if it has three, and all that follows it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tlp {
    pub header: [u32; 4],
    pub payload: Vec<u32>,
}

impl Tlp {
    /// A read of `dwords`, or a write of the payload if there is one.
    pub fn memory(requester: u32, address: u64, dwords: usize, payload: Vec<u32>) -> Self {
        let (high, low) = ((address >> 32) as u32, address as u32);
        let format = u32::from(high != 0) << 29 | u32::from(!payload.is_empty()) << 30 | (dwords % 1024) as u32;
        let origin = requester << 16 | if dwords == 1 { 0x0f } else { 0xff };
        Self { header: if high == 0 { [format, origin, low, 0] } else { [format, origin, high, low] }, payload }
    }

    /// Of type 0.
    pub fn configuration(target: u32, register: u32, data: Option<u32>) -> Self {
        let format = 0x0400_0001 | u32::from(data.is_some()) << 30;
        Self { header: [format, HOST << 16 | 0x0f, target << 16 | register, 0], payload: Vec::from_iter(data) }
    }

    pub fn message(requester: u32, routing: u32, code: u32) -> Self {
        Self { header: [(0x30 | routing) << 24, requester << 16 | code, 0, 0], payload: vec![] }
    }

    /// A completion of this request.
    pub fn completion(&self, completer: u32, status: u32, bytes: u32, address: u64, payload: Vec<u32>) -> Self {
        let code = if self.type_code() == 1 { 0x0b } else { 0x0a } | u32::from(!payload.is_empty()) << 6;
        // The traffic class, two attributes, and the tag's high bits.
        let format = code << 24 | self.header[0] & 0x00f8_3000 | payload.len() as u32;
        let addressee = self.header[1] & !0xff | address as u32 & 0x7f;
        Self { header: [format, completer << 16 | status << 13 | bytes & 0xfff, addressee, 0], payload }
    }

    pub fn format(&self) -> u32 {
        self.header[0] >> 29
    }

    pub fn type_code(&self) -> u32 {
        self.header[0] >> 24 & 0x1f
    }

    pub fn has_data(&self) -> bool {
        self.format() & 2 != 0
    }

    pub fn dwords(&self) -> usize {
        (self.header[0] as usize + 1023) % 1024 + 1
    }

    pub fn address(&self) -> u64 {
        let [_, _, third, fourth] = self.header.map(u64::from);
        (if self.format() & 1 == 1 { third << 32 | fourth } else { third }) & !3
    }

    /// The byte enables of each dword.
    fn enables(&self) -> Vec<u32> {
        let mut enables = vec![0xf; self.dwords()];
        enables[self.dwords() - 1] = self.header[1] >> 4 & 0xf;
        enables[0] = self.header[1] & 0xf;
        enables
    }

    /// The addresses from the first byte that a request enables to the last.
    fn span(&self) -> std::ops::Range<u64> {
        let enables = self.enables();
        let mut bytes = (0..4 * enables.len()).filter(|byte| enables[byte / 4] >> (byte % 4) & 1 == 1);
        let first = bytes.next().unwrap_or(0);
        self.address() + first as u64..self.address() + bytes.next_back().unwrap_or(first) as u64 + 1
    }
}

/// An AXI4-Lite access, with a write's data and strobes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub address: u32,
    pub write: Option<(u32, u32)>,
}

/// What the tests put behind the BAR: an AXI response and data for each address. Its upper half has some that fail.
pub(crate) fn subordinate(address: u32) -> (u32, u32) {
    let response = match address / 4 % 61 {
        _ if u64::from(address) < BAR_BYTES / 2 => 0,
        29 => 2,
        60 => 3,
        _ => 0,
    };
    (response, address.wrapping_mul(0x9e37_79b9) ^ 0x5bd1_e995)
}

/// What a TLP leads to.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub accesses: Vec<Access>,
    pub completions: Vec<Tlp>,
    /// The bits of the completion's data that the model does not know.
    pub unknown: u32,
    pub message: Option<Tlp>,
}

/// The registers that decide what an endpoint does, and those that record its errors.
#[derive(Debug)]
pub(crate) struct EndpointModel {
    pub id: u32,
    pub bar: u64,
    command: u32,
    device_control: u32,
    is_asleep: bool,
}

impl Default for EndpointModel {
    fn default() -> Self {
        Self { id: 0, bar: 0, command: 0, device_control: 0x2810, is_asleep: false }
    }
}

impl EndpointModel {
    pub fn masters(&self) -> bool {
        self.command & COMMAND_MASTER != 0 && !self.is_asleep
    }

    pub fn longest_payload(&self) -> usize {
        if self.device_control & 0xe0 == 0 { 32 } else { 64 }
    }

    pub fn is_malformed(&self, tlp: &Tlp) -> bool {
        let (code, dwords) = (tlp.type_code(), tlp.dwords());
        let (first, last, class) = (tlp.header[1] & 0xf, tlp.header[1] >> 4 & 0xf, tlp.header[0] >> 20 & 7);
        let is_defined = matches!(
            (tlp.format(), code),
            (0..=3, 0) | (0 | 1, 1) | (0 | 2, 2 | 4 | 5 | 10 | 11) | (2 | 3, 12..=14) | (1 | 3, 16..=23)
        );
        let carried = if tlp.has_data() { dwords } else { 0 };
        let has_sound_enables = if dwords == 1 { last == 0 } else { first != 0 && last != 0 };
        let keeps_its_rules = match code {
            0 | 1 => has_sound_enables && tlp.address() % 4096 + 4 * dwords as u64 <= 4096,
            2 | 4 | 5 => has_sound_enables && dwords == 1 && class == 0 && tlp.header[0] >> 12 & 3 == 0,
            16.. => class == 0 || ![0x00, 0x14, 0x19, 0x50].contains(&(tlp.header[1] & 0xff)),
            _ => true,
        };
        let is_whole = tlp.payload.len() == carried + usize::from(tlp.header[0] & DIGEST != 0);
        !(is_defined && keeps_its_rules && is_whole && carried <= self.longest_payload())
    }

    /// Any TLP but a completion that a read waits for.
    pub fn receive(&mut self, tlp: &Tlp) -> Effects {
        let mut effects = Effects::default();
        if self.is_malformed(tlp) {
            self.device_control |= DEVSTA_FED;
            effects.message = self.report(0x33, DEVCTL_FERE);
            return effects;
        }
        let (code, is_poisoned) = (tlp.type_code(), tlp.has_data() && tlp.header[0] & POISONED != 0);
        let hits =
            self.command & COMMAND_MEMORY != 0 && !self.is_asleep && tlp.address() / BAR_BYTES == self.bar / BAR_BYTES;
        let status = match code {
            10 | 11 => {
                self.device_control |= DEVSTA_CED;
                return effects;
            }
            0 if hits && is_poisoned => SUCCESS,
            0 if hits => self.access(tlp, &mut effects),
            4 if tlp.header[2] >> 16 & 7 == 0 && !is_poisoned => self.configure(tlp, &mut effects),
            16.. => match tlp.header[1] & 0xff {
                0x19 => {
                    effects.message = Some(Tlp::message(self.id, 0b101, 0x1b));
                    SUCCESS
                }
                0x00 | 0x14 | 0x40..=0x50 | 0x7f => SUCCESS,
                _ => UNSUPPORTED,
            },
            0 if tlp.has_data() => UNSUPPORTED,
            _ => {
                let (bytes, address) = match code {
                    0 | 1 => ((tlp.span().end - tlp.span().start) as u32, tlp.span().start),
                    12 | 13 => (4 * tlp.dwords() as u32, 0),
                    14 => (2 * tlp.dwords() as u32, 0),
                    _ => (4, 0),
                };
                effects.completions.push(tlp.completion(self.id, UNSUPPORTED, bytes, address, vec![]));
                UNSUPPORTED
            }
        };

        self.command |= if is_poisoned { STATUS_DETECTED_PARITY } else { 0 };
        self.command |= if status == ABORT { STATUS_SIG_TARGET_ABORT } else { 0 };
        self.device_control |= if status == UNSUPPORTED { DEVSTA_URD } else { 0 };
        if status != SUCCESS || is_poisoned {
            if effects.completions.is_empty() {
                let enables = DEVCTL_NFERE | if status == UNSUPPORTED { DEVCTL_URRE } else { 0 };
                effects.message = self.lose(enables).or(effects.message);
            } else {
                self.device_control |= DEVSTA_CED;
            }
        }
        effects
    }

    /// A completion that a read waits for.
    pub fn accept(&mut self, completion: &Tlp) {
        match completion.header[1] >> 13 & 7 {
            SUCCESS if completion.header[0] & POISONED != 0 => {
                self.command |= STATUS_DETECTED_PARITY;
                self.command |= if self.command & COMMAND_PARITY != 0 { STATUS_PARITY } else { 0 };
                self.device_control |= DEVSTA_CED;
            }
            SUCCESS => {}
            ABORT => self.command |= STATUS_REC_TARGET_ABORT,
            _ => self.command |= STATUS_REC_MASTER_ABORT,
        }
    }

    /// The message that a completion's time-out sends.
    pub fn time_out(&mut self) -> Option<Tlp> {
        self.lose(DEVCTL_NFERE)
    }

    fn lose(&mut self, enables: u32) -> Option<Tlp> {
        self.device_control |= DEVSTA_NFED;
        self.report(0x31, enables)
    }

    fn report(&mut self, code: u32, enables: u32) -> Option<Tlp> {
        let is_system_error = self.command & COMMAND_SERR != 0;
        self.command |= if is_system_error { STATUS_SIG_SYSTEM_ERROR } else { 0 };
        (is_system_error || self.device_control & enables == enables).then(|| Tlp::message(self.id, 0, code))
    }

    fn access(&mut self, tlp: &Tlp, effects: &mut Effects) -> u32 {
        let (mut span, mut gathered) = (tlp.span(), vec![]);
        for (index, enables) in tlp.enables().into_iter().enumerate() {
            let address = tlp.address() + 4 * index as u64;
            let (offset, write) = ((address % BAR_BYTES) as u32, tlp.has_data().then(|| (tlp.payload[index], enables)));
            effects.accesses.extend((enables != 0).then_some(Access { address: offset, write }));
            let (response, data) = if enables == 0 { (0, 0) } else { subordinate(offset) };
            let status = [SUCCESS, SUCCESS, ABORT, UNSUPPORTED][response as usize];
            gathered.push(data);
            if !tlp.has_data() && (status != SUCCESS || address % 128 == 124 || index + 1 == tlp.dwords()) {
                let payload = if status == SUCCESS { std::mem::take(&mut gathered) } else { vec![] };
                let bytes = (span.end - span.start) as u32;
                effects.completions.push(tlp.completion(self.id, status, bytes, span.start, payload));
                span.start = address + 4;
            }
            if status != SUCCESS {
                return status;
            }
        }
        SUCCESS
    }

    fn configure(&mut self, tlp: &Tlp, effects: &mut Effects) -> u32 {
        let register = tlp.header[2] & 0xffc;
        let mut payload = vec![];
        if tlp.has_data() {
            self.id = tlp.header[2] >> 16;
            let enabled = (0..4).filter(|byte| tlp.header[1] >> byte & 1 == 1).map(|byte| 0xff << (8 * byte)).sum();
            self.write(register, tlp.payload[0], enabled);
        } else {
            let value;
            (value, effects.unknown) = match register {
                COMMAND => (self.command | 0x10 << 16, 0),
                BASE_ADDRESS_0 => (self.bar as u32 | 0x4, 0),
                BASE_ADDRESS_1 => ((self.bar >> 32) as u32, 0),
                PM_CTRL => (if self.is_asleep { 0xb } else { 0x8 }, 0),
                EXP_DEVCTL => (self.device_control, DEVSTA_TRPND),
                0x100.. => (0, 0),
                _ => (0, u32::MAX),
            };
            payload.push(value);
        }
        effects.completions.push(tlp.completion(self.id, SUCCESS, 4, 0, payload));
        SUCCESS
    }

    fn write(&mut self, register: u32, data: u32, enabled: u32) {
        let merged = |old: u32, writable: u32| old & !(writable & enabled) | data & writable & enabled;
        let cleared = |old: u32| old & !(data & enabled & 0xffff_0000);
        let (low, high) = (self.bar as u32, (self.bar >> 32) as u32);
        match register {
            COMMAND => self.command = cleared(merged(self.command, 0x546)),
            BASE_ADDRESS_0 => self.bar = u64::from(high) << 32 | u64::from(merged(low, !(BAR_BYTES as u32 - 1))),
            BASE_ADDRESS_1 => self.bar = u64::from(merged(high, u32::MAX)) << 32 | u64::from(low),
            PM_CTRL if enabled & 1 == 1 && [0, 3].contains(&(data & 3)) => self.is_asleep = data & 3 == 3,
            EXP_DEVCTL => self.device_control = cleared(merged(self.device_control, 0x78ff)),
            _ => {}
        }
    }
}
