//! Traffic that several benches put on a testbed.

use anyhow::Result;

use super::testbed::{LINE, READ, Testbed};
use crate::rig::{Driver, FIRST_RESET, Rig, Throttle};

/// Every port writes to and reads from every port, `rounds` times.
pub(super) fn all_to_all(rig: &mut Rig, bed: &mut Testbed, rounds: usize) -> Result<()> {
    let ids = bed.ids();
    for round in 0..rounds {
        for (&source, offset) in ids.iter().zip(0..) {
            for &destination in ids.iter().cycle().skip(offset).take(ids.len()) {
                bed.stream(rig, source, destination, [LINE, READ, 1][round % 3], 1);
            }
        }
    }
    bed.finish(rig).map(drop)
}

/// Random traffic with stalls and bit errors, until this many more transactions are complete.
pub(super) fn soak(rig: &mut Rig, bed: &mut Testbed, transactions: usize) -> Result<()> {
    let (goal, damaged) = (bed.transactions + transactions, bed.damaged_flits());
    bed.throttle(Throttle::RANDOM);
    bed.errors.chance = 0.002;
    bed.load(rig, 0.02, |bed, _| bed.transactions >= goal)?;
    bed.finish(rig)?;
    rig.expect("some flit damaged", true, bed.damaged_flits() > damaged)
}

/// Random traffic with stalls and bit errors, cut off by resets.
pub(super) fn busy_with_resets(rig: &mut Rig, bed: &mut Testbed, cycles: u64) -> Result<()> {
    let start = rig.cycle();
    bed.throttle(Throttle::RANDOM);
    bed.errors.chance = 0.003;
    for end in [FIRST_RESET, cycles / 2, cycles] {
        bed.load(rig, 0.1, |_, rig| rig.cycle() >= start + end)?;
        if end < cycles {
            bed.reset(rig)?;
        }
    }
    bed.errors.chance = 0.0;
    bed.finish(rig)?;
    bed.throttle(Throttle::default());
    rig.expect("some flit damaged", true, bed.damaged_flits() > 0)
}
