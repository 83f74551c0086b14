//! What a call does, by rrs-lib, a RISC-V simulator written elsewhere.

use nearbank_circuits::isa::{Fault, Instruction};
use nearbank_circuits::riscv::{BUFFER_ADDRESS, LOCAL_BYTES, RETURN_ADDRESS};
use nearbank_engine::Word;
use rrs_lib::instruction_executor::{InstructionException, InstructionExecutor};
use rrs_lib::{HartState, MemAccessSize, Memory};

const WORD_BYTES: usize = size_of::<Word>();

struct AddressSpace {
    local: Vec<u8>,
    buffer: Vec<Word>,
}

impl AddressSpace {
    /// The lane that holds a byte of the Shared Buffer.
    fn lane(&mut self, address: u32) -> Option<&mut u16> {
        self.buffer.as_flattened_mut().get_mut((address - BUFFER_ADDRESS) as usize / 2)
    }

    fn byte(&mut self, address: u32) -> Option<u8> {
        let local = self.local.get(address as usize).copied();
        local.or_else(|| Some(self.lane(address)?.to_le_bytes()[address as usize % 2]))
    }

    fn set_byte(&mut self, address: u32, byte: u8) -> Option<()> {
        if address < LOCAL_BYTES {
            self.local[address as usize] = byte;
        } else {
            let lane = self.lane(address)?;
            let mut bytes = lane.to_le_bytes();
            bytes[address as usize % 2] = byte;
            *lane = u16::from_le_bytes(bytes);
        }
        Some(())
    }
}

fn bytes_in(size: MemAccessSize) -> u32 {
    match size {
        MemAccessSize::Byte => 1,
        MemAccessSize::HalfWord => 2,
        MemAccessSize::Word => 4,
    }
}

impl Memory for AddressSpace {
    fn read_mem(&mut self, address: u32, size: MemAccessSize) -> Option<u32> {
        (0..bytes_in(size)).rev().try_fold(0, |value, index| Some(value << 8 | u32::from(self.byte(address + index)?)))
    }

    fn write_mem(&mut self, address: u32, size: MemAccessSize, value: u32) -> bool {
        (0..bytes_in(size)).all(|index| self.set_byte(address + index, (value >> (8 * index)) as u8).is_some())
    }
}

/// One core's registers and memory.
pub struct CoreModel {
    hart: HartState,
    space: AddressSpace,
    executed: u64,
}

impl Default for CoreModel {
    fn default() -> Self {
        let space = AddressSpace { local: vec![0; LOCAL_BYTES as usize], buffer: vec![] };
        Self { hart: HartState::new(), space, executed: 0 }
    }
}

impl CoreModel {
    /// Takes `(address, bytes)` pairs.
    pub fn load(&mut self, words: impl IntoIterator<Item = (u32, u32)>) {
        for (address, word) in words {
            self.space.local[address as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
    }

    /// Makes call `index` of a `RISCV`. A fault comes with the address of its instruction.
    pub fn call(&mut self, riscv: &Instruction, index: usize, buffer: &mut Vec<Word>) -> Result<(), (Fault, u32)> {
        let address = |first: usize| BUFFER_ADDRESS + ((first + index) * WORD_BYTES) as u32;
        let (target, source) = (address(riscv.target.index()), address(riscv.source.index()));
        let arguments = [target, source, riscv.channels.to_u32(), riscv.count() as u32, index as u32];
        self.hart.registers[1..3].copy_from_slice(&[RETURN_ADDRESS, LOCAL_BYTES]);
        self.hart.registers[10..15].copy_from_slice(&arguments);
        self.hart.pc = 4 * riscv.row.to_u32();
        std::mem::swap(&mut self.space.buffer, buffer);
        let outcome = self.run();
        std::mem::swap(&mut self.space.buffer, buffer);
        outcome
    }

    /// The instructions of all calls so far.
    #[cfg(test)]
    pub fn executed(&self) -> u64 {
        self.executed
    }

    fn run(&mut self) -> Result<(), (Fault, u32)> {
        loop {
            let pc = self.hart.pc;
            self.executed += 1;
            match (InstructionExecutor { mem: &mut self.space, hart_state: &mut self.hart }).step() {
                Err(InstructionException::IllegalInstruction(..)) => return Err((Fault::RiscvInstruction, pc)),
                Err(_) => return Err((Fault::RiscvAccess, pc)),
                Ok(()) if self.hart.pc == RETURN_ADDRESS => return Ok(()),
                Ok(()) if self.hart.pc >= LOCAL_BYTES || !self.hart.pc.is_multiple_of(4) => {
                    return Err((Fault::RiscvJump, pc));
                }
                Ok(()) => {}
            }
        }
    }
}
