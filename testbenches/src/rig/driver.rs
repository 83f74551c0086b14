//! What every block's driver can do, once it can do one cycle.

use anyhow::Result;

use super::{Failure, Rig};

/// Cycles without progress after which a block counts as hung.
const PATIENCE: u64 = 20_000;

/// Feeds a block the work that is queued for it, and checks what comes out.
pub(crate) trait Driver {
    /// Drives and checks one cycle, and applies its edge. A reset makes it forget all work.
    fn step(&mut self, rig: &mut Rig) -> Result<()>;

    /// How many things have yet to happen.
    fn outstanding(&self) -> usize;

    fn run_for(&mut self, rig: &mut Rig, cycles: u64) -> Result<()> {
        (0..cycles).try_for_each(|_| self.step(rig))
    }

    /// Steps until nothing is outstanding. A hang is a failure.
    fn drain(&mut self, rig: &mut Rig) -> Result<()> {
        let mut last_progress = rig.cycle();
        while let before @ 1.. = self.outstanding() {
            self.step(rig)?;
            if self.outstanding() != before {
                last_progress = rig.cycle();
            } else if rig.cycle() - last_progress > PATIENCE {
                return Err(Failure::error(last_progress, "progress", format!("{before} more events"), "a hang"));
            }
        }
        Ok(())
    }

    /// Resets the block for one cycle, whatever it is doing, and reloads its timing registers.
    fn reset(&mut self, rig: &mut Rig) -> Result<()> {
        rig.raise_reset();
        self.step(rig)?;
        while !rig.is_configured() {
            self.step(rig)?;
        }
        Ok(())
    }
}
