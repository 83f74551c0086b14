//! A host's driver, which checks every word that its interface writes.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use nearbank_circuits::nic::{COMPLETIONS, Completion, DESCRIPTORS, Descriptor, Mishaps, OPERATIONS, Register};
use nearbank_netlist::Pack;

use super::memory::{HostMemory, PATCHY};
use crate::rig::{Rig, Throttle};

const DESCRIPTOR_PAGE: u64 = 0x5_0000_1000;
const COMPLETION_PAGE: u64 = 0x6_0000_2000;
pub(super) const WINDOW_BYTES: u64 = 1 << 20;
pub(super) const LOCAL: u32 = 1;
pub(super) const PUT: u32 = 2;
pub(super) const GET: u32 = 4;
/// Each window's address and rights. Each of the first two crosses a multiple of 4 GB.
pub(super) const WINDOWS: [(u64, u32); 6] = [
    (0xffff_f000, LOCAL | PUT | GET),
    (0x2_fff7_f000, LOCAL | PUT | GET),
    (0x1000_0000, GET),
    (0x2000_0000, PUT),
    (0x3000_0000, LOCAL),
    (PATCHY, LOCAL | PUT | GET),
];

/// How an operation must end.
pub(super) struct Expected {
    pub mishaps: Mishaps,
    pub interrupts: bool,
    /// The node and the addresses that it must have written by then.
    pub node: usize,
    pub addresses: Vec<u64>,
}

pub(super) struct Host {
    /// The words that may be written, each once, with their values.
    pub permitted: HashMap<u64, u64>,
    /// For the ring and for the short path.
    pub expected: [VecDeque<Expected>; 2],
    pub reads_completions: bool,
    pub completed: u32,
    /// The pulses of each interrupt, and those that are due of the first.
    pub interrupts: [usize; 2],
    pub interrupts_due: usize,
    pub last_read: u32,
    pub refused_accesses: usize,
    memory: HostMemory,
    /// With a write's data.
    accesses: VecDeque<(Register, Option<u32>)>,
    is_requested: bool,
    submitted: u32,
    announced: u32,
    consumed: u32,
}

impl Host {
    pub fn new(node: usize, throttle: Throttle) -> Self {
        let mut host = Self {
            permitted: HashMap::new(),
            expected: Default::default(),
            reads_completions: true,
            completed: 0,
            interrupts: [0; 2],
            interrupts_due: 0,
            last_read: 0,
            refused_accesses: 0,
            memory: HostMemory::new(node, throttle),
            accesses: VecDeque::new(),
            is_requested: false,
            submitted: 0,
            announced: 0,
            consumed: 0,
        };
        host.write_address([Register::DescriptorsLow, Register::DescriptorsHigh], DESCRIPTOR_PAGE);
        host.write_address([Register::CompletionsLow, Register::CompletionsHigh], COMPLETION_PAGE);
        host.write(Register::WindowBytes, WINDOW_BYTES as u32);
        for (number, (address, rights)) in (0..).zip(WINDOWS) {
            host.write_address([Register::WindowLow, Register::WindowHigh], address);
            host.write(Register::Window, number | rights << 4);
        }
        host.write(Register::Limit, OPERATIONS as u32);
        host
    }

    pub fn write(&mut self, register: Register, data: u32) {
        self.accesses.push_back((register, Some(data)));
    }

    pub fn read(&mut self, register: Register) {
        self.accesses.push_back((register, None));
    }

    pub fn write_address(&mut self, [low, high]: [Register; 2], address: u64) {
        self.write(low, address as u32);
        self.write(high, (address >> 32) as u32);
    }

    pub fn outstanding(&self) -> usize {
        self.accesses.len() + self.expected[0].len() + self.expected[1].len()
    }

    pub fn has_room(&self, is_short: bool) -> bool {
        self.expected[usize::from(is_short)].len() < if is_short { OPERATIONS } else { DESCRIPTORS }
    }

    pub fn submit(&mut self, descriptor: Descriptor, is_short: bool, expected: Expected) {
        let dwords = descriptor.to_words();
        self.expected[usize::from(is_short)].push_back(expected);
        if is_short {
            let path = [Register::ShortFirst, Register::ShortSecond, Register::ShortThird, Register::ShortFourth];
            path.into_iter().zip(dwords).for_each(|(register, dword)| self.write(register, dword));
        } else {
            let first = DESCRIPTOR_PAGE + 16 * (u64::from(self.submitted) % DESCRIPTORS as u64);
            let words = dwords.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32);
            self.memory.written_by_host.extend([first, first + 8].into_iter().zip(words));
            self.submitted += 1;
        }
    }

    fn drive_registers(&mut self, rig: &mut Rig) {
        if self.accesses.is_empty() && self.announced != self.submitted {
            self.announced = self.submitted;
            self.write(Register::Submitted, self.submitted);
        } else if self.accesses.is_empty() && self.reads_completions && self.consumed != self.completed {
            self.consumed = self.completed;
            self.write(Register::Consumed, self.completed);
        }
        let request = self.accesses.front().filter(|_| !self.is_requested).copied();
        if let Some((register, data)) = request {
            for (port, value) in [("awaddr", register.offset()), ("araddr", register.offset()), ("wstrb", 0xf)] {
                rig.set_pieces(&format!("s_axil_{port}"), &[value]);
            }
            rig.set_pieces("s_axil_wdata", &[data.unwrap_or(0)]);
            self.is_requested = rig.get("s_axil_awready") || rig.get("s_axil_arready");
        }
        let is_write = request.map(|(_, data)| data.is_some());
        for (port, value) in [("awvalid", Some(true)), ("wvalid", Some(true)), ("arvalid", Some(false))] {
            rig.set(&format!("s_axil_{port}"), is_write == value);
        }
        rig.set("s_axil_bready", true);
        rig.set("s_axil_rready", true);
        if rig.get("s_axil_rvalid") {
            self.last_read = rig.pieces("s_axil_rdata")[0];
        }
        if rig.get("s_axil_bvalid") || rig.get("s_axil_rvalid") {
            self.accesses.pop_front();
            self.is_requested = false;
            self.refused_accesses += usize::from(rig.number("s_axil_bresp") != 0);
        }
    }

    /// Returns the operation that the coming edge completes.
    pub fn step(&mut self, rig: &mut Rig) -> Result<Option<Expected>> {
        self.drive_registers(rig);
        let pulses = rig.pieces("interrupts")[0] as usize;
        self.interrupts = [self.interrupts[0] + pulses % 2, self.interrupts[1] + pulses / 2];
        rig.expect("an interrupt before its completion", false, self.interrupts[0] > self.interrupts_due)?;
        let Some((address, value)) = self.memory.step(rig)? else { return Ok(None) };
        if address != COMPLETION_PAGE + 8 * (u64::from(self.completed) % COMPLETIONS as u64) {
            let permitted = self.permitted.remove(&address);
            return rig.expect_bits(&format!("the word at {address:#x}"), permitted, Some(value)).map(|()| None);
        }
        let found = Completion::from_words(&[value as u32, (value >> 32) as u32]);
        self.completed += 1;
        rig.expect("the ring has room", true, self.completed - self.consumed <= COMPLETIONS as u32)?;
        let expected = self.expected[usize::from(found.is_short)].pop_front();
        let wanted = expected.as_ref().map(|expected| (self.completed, expected.mishaps));
        rig.expect("completion", wanted, Some((found.number.to_u32(), found.mishaps)))?;
        self.interrupts_due += usize::from(expected.as_ref().is_some_and(|expected| expected.interrupts));
        Ok(expected)
    }
}
