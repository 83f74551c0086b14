//! The DRAM's times change how long a model takes, and nothing that it computes.

use anyhow::Result;
use nearbank_circuits::pim::{DramTime, Timing};
use nearbank_driver::model::{Config, Model};
use nearbank_driver::{Plan, Runner};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::small_device;

/// Two tokens' logits, and their cycles.
fn run(timing: Timing) -> Result<(Vec<f32>, u64)> {
    let (mut config, mut options) = (Config::tiny(), small_device(2, 2, timing.mhz()));
    (config.layers, options.timing) = (1, timing);
    let mut runner = Runner::new(&Model::seeded(config, 1)?, &options, &Plan::new(2))?;
    Ok(([runner.decode(3, None)?, runner.decode(4, None)?].concat(), runner.usage().total_cycles()))
}

/// With the first of `values` that `time` can be given.
fn with_first(timing: Timing, time: DramTime, mut values: impl Iterator<Item = u32>) -> Timing {
    values.find_map(|value| timing.with_times(&[(time, value.into())]).ok()).unwrap()
}

#[test]
fn the_extremes_that_are_accepted_give_the_same_logits() -> Result<()> {
    let (mut random, standard) = (ChaCha8Rng::seed_from_u64(1), Timing::gddr6(1000.0).unwrap());
    let (logits, cycles) = run(standard)?;
    for case in 0..24 {
        let mut timing = standard.without_refresh();
        for &time in DramTime::ALL.iter().filter(|&&time| time != DramTime::Refi) {
            let is_long = case == 1 || case > 1 && random.random();
            timing = with_first(timing, time, (0..if is_long { 200 } else { 1 }).rev());
        }
        let refreshing = with_first(timing, DramTime::Refi, 1..4096);
        let (rested, refreshed) = (run(timing)?, run(refreshing)?);
        assert!(rested.0 == logits && refreshed.0 == logits, "{refreshing:?}");
        // A refresh that takes no time can save some: it closes rows ahead of need.
        assert!(rested.1 < refreshed.1 || timing.nanoseconds(DramTime::Rfc) == 0.0, "{refreshing:?}");
        assert!(case > 1 || (rested.1 > cycles) == (case == 1), "{} cycles against {cycles}", rested.1);
    }
    Ok(())
}
