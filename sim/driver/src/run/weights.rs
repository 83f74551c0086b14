//! Gets a model into its simulated devices.

use anyhow::Result;
use nearbank_engine::System;

use crate::model::Model;
use crate::transformer::Mapping;

/// After so many words the host waits for their responses, and `progress` is told.
const WORDS_AT_ONCE: usize = 1 << 16;

/// Stores every weight and constant straight in the cells or, if it `sends` them, by the host's writes through the switch.
pub(super) fn load_weights(
    system: &mut System,
    model: &Model,
    mapping: &Mapping,
    sends: bool,
    progress: &dyn Fn(f64),
) -> Result<()> {
    let (total, mut words, mut outcome) = (model.values() as f64, 0usize, Ok(()));
    let flush = |system: &mut System| if sends { system.await_memory(None).map(drop) } else { Ok(()) };
    for placement in &mapping.placements {
        placement.load(model, &mut |channel, cell, word| {
            let location = placement.partition.locate(channel, cell);
            if !sends {
                system.cells(location.device, location.channel).write(cell, word);
            } else if outcome.is_ok() {
                outcome = system.write_memory(location, word);
            }
            words += 1;
            if words.is_multiple_of(WORDS_AT_ONCE) && outcome.is_ok() {
                outcome = flush(system);
                progress(((words * word.len()) as f64 / total).min(1.0));
            }
        });
    }
    outcome.and_then(|()| flush(system))
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::device::DeviceSize;
    use nearbank_circuits::isa::Cell;
    use nearbank_circuits::pim::Timing;
    use nearbank_engine::{Location, MachineOptions};

    use super::*;
    use crate::model::Config;
    use crate::{Plan, Runner};

    const CHANNELS: usize = 3;

    fn runner(sends_weights: bool) -> Result<Runner> {
        let mut options = MachineOptions::new(DeviceSize::new(CHANNELS, 1).unwrap(), Timing::gddr6(250.0).unwrap());
        let mut plan = Plan::new(4);
        (options.sends_weights, plan.devices, plan.width) = (sends_weights, 2, 2);
        Runner::new(&Model::seeded(Config::tiny(), 5)?, &options, &plan)
    }

    #[test]
    fn weights_that_are_sent_through_the_switch_fill_the_same_cells() -> Result<()> {
        let (mut stored, mut sent) = (runner(false)?, runner(true)?);
        assert!(stored.system().cycle() == 0 && sent.system().cycle() > 0);
        sent.system_mut().settle(None)?;
        for (device, channel) in (0..2).flat_map(|device| (0..CHANNELS).map(move |channel| (device, channel))) {
            let is_same = stored.system_mut().cells(device, channel) == sent.system_mut().cells(device, channel);
            assert!(is_same, "channel {channel} of device {device} differs");
        }
        Ok(())
    }

    #[test]
    fn the_host_can_use_free_rows_as_memory_while_a_model_runs() -> Result<()> {
        let (mut quiet, mut busy) = (runner(false)?, runner(false)?);
        // The first token loads the routines, which would wait for the accesses.
        assert!(busy.decode(6, None)? == quiet.decode(6, None)?);
        let (system, words) = (busy.system_mut(), Vec::from_iter((0..3000).map(|word| [word; 16])));
        let last_row = system.size().rows() - 1;
        for (index, word) in words.iter().enumerate() {
            let cell = Cell { bank: index % 16, row: last_row - index % 5, column: index % 61 };
            let location = Location { device: index % 2, channel: index % CHANNELS, cell };
            system.write_memory(location, word)?;
            system.read_memory(location)?;
        }
        assert!(busy.decode(7, None)? == quiet.decode(7, None)?);
        assert!(busy.usage().total_cycles() > quiet.usage().total_cycles(), "the accesses should have competed");
        assert!(busy.system_mut().await_memory(None)? == words);
        Ok(())
    }
}
