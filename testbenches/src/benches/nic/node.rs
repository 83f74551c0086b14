//! The traffic of a whole node: a torus of one, whose host puts a word in its own window.

use anyhow::Result;
use nearbank_circuits::nic::{IDENTITY, Operation, Register};
use rand::Rng;

use super::host::PUT;
use crate::benches::pcie::TARGET;
use crate::benches::pcie::host::Host;
use crate::golden::pcie::Tlp;
use crate::rig::Rig;

const WINDOW: u32 = 0x4000;
const COMPLETIONS: u32 = 0x9000;

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    let word: [u32; 2] = rig.random.random();
    (0..3).for_each(|axis| rig.set_pieces(&format!("size_{axis}"), &[1]));
    // The router learns its credits from the inputs of the cycles before.
    rig.raise_reset();
    rig.tick()?;
    let mut host = Host::start(rig)?;
    host.expect(Register::Identity.offset(), &[IDENTITY])?;
    host.write(Register::CompletionsLow.offset(), &[COMPLETIONS]);
    host.write(Register::Limit.offset(), &[1]);
    host.write(Register::WindowLow.offset(), &[WINDOW, 0, 4096, PUT << 4]);
    host.write(Register::ShortFirst.offset(), &[(Operation::PutInline as u32) << 16, 24, word[0], word[1]]);
    host.expect_tlp(Some(Tlp::memory(TARGET, u64::from(WINDOW) + 24, 2, word.into())))?;
    // The first completion, of the short path, with no mishap.
    host.expect_tlp(Some(Tlp::memory(TARGET, COMPLETIONS.into(), 2, vec![1, 1 << 4])))
}
