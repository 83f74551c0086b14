//! The traffic of the device core behind its BAR.

use anyhow::Result;
use nearbank_circuits::isa::{Cell, Channels, Fault, Instruction, Words};
use nearbank_circuits::pcie_core::{Cause, InterruptRegister};
use nearbank_spec::registers::{Register, WORD_PIECES, Window};
use rand::Rng;

use super::host::Host;
use super::{MSI_ADDRESS, MSI_DATA, TARGET};
use crate::golden::pcie::Tlp;
use crate::rig::Rig;

impl Host<'_> {
    fn submit(&mut self, first: usize, program: &[Instruction]) {
        let size = self.rig.size;
        for (index, instruction) in (first..).zip(program) {
            let position = index * size.instruction_pieces();
            self.write(Window::Instructions.address(position as u32), &instruction.encode_for(size));
        }
    }

    fn expect_interrupt(&mut self, cause: Option<Cause>) -> Result<()> {
        let expected = cause.map(|cause| Tlp::memory(TARGET, MSI_ADDRESS, 1, vec![MSI_DATA | cause as u32]));
        self.expect_tlp(expected)
    }
}

/// A word through the memory and back, a program that waits for its host, and the same fault in two runs.
pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    let word: [u32; WORD_PIECES] = rig.random.random();
    let mut host = Host::start(rig)?;
    let (channel, causes) = (Channels(1), InterruptRegister::Causes.offset());
    let program = [
        Instruction::wr_host(1, 0),
        Instruction::wr_sbk(channel, 1, Cell::default(), Words::shared(0, 1)),
        Instruction::rd_sbk(channel, 1, Cell::default(), Words::spread(1, 1)),
        Instruction::rd_host(1, 1),
    ];
    host.write(Window::FromHost.address(0), &word);
    host.submit(0, &program);
    host.write(InterruptRegister::EndPosition.offset(), &[WORD_PIECES as u32, 4]);
    host.expect_interrupt(Some(Cause::Done))?;
    host.expect(Window::ToHost.address(0), &word)?;
    host.expect(causes, &[1 << Cause::Done as u32, WORD_PIECES as u32, 4])?;
    host.write(causes, &[u32::MAX, 2 * WORD_PIECES as u32, 8]);
    host.submit(4, &program);
    host.expect_interrupt(None)?;
    host.write(Window::FromHost.address(WORD_PIECES as u32), &word);
    host.expect_interrupt(Some(Cause::Done))?;
    host.write(causes, &[u32::MAX]);

    for resets in 0..2 {
        host.write(Register::Reset.offset(), &[resets]);
        host.expect(Register::Identity.offset(), &[nearbank_spec::registers::IDENTITY])?;
        host.expect(Register::Reset.offset(), &[resets + 1])?;
        host.submit(0, &[Instruction::wr_gb(Channels(2), 1, 0, Words::shared(0, 1))]);
        host.expect_interrupt(Some(Cause::Fault))?;
        host.expect(Register::Fault.offset(), &[Fault::Channel as u32])?;
    }
    host.expect(causes, &[1 << Cause::Fault as u32])?;
    host.expect_interrupt(None)
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::Circuit;
    use nearbank_spec::DeviceSize;

    use super::*;
    use crate::benches::BenchOptions;

    #[test]
    fn a_programs_end_and_each_fault_interrupt_once() -> Result<()> {
        traffic(&mut Rig::new(Circuit::PcieCore(DeviceSize::ECPIX5), &BenchOptions::default())?)
    }
}
