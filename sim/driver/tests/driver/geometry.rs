//! The hardware's sizes change speed, and never a logit.

use anyhow::Result;
use nearbank_circuits::pim::Timing;
use nearbank_driver::model::{Config, Model, Source};
use nearbank_driver::{Plan, Runner};
use nearbank_engine::MachineOptions;
use nearbank_spec::{DeviceSize, Dimension};
use rand::SeedableRng;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;

fn options(size: DeviceSize) -> MachineOptions {
    MachineOptions::new(size, Timing::gddr6(250.0).unwrap())
}

/// Those of a second token, and the cycles of both.
fn logits(model: &Model, size: DeviceSize, plan: &Plan) -> Result<(Vec<f32>, u64)> {
    let mut runner = Runner::new(model, &options(size), plan)?;
    runner.prefill(3, None)?;
    Ok((runner.decode(5, None)?, runner.usage().total_cycles()))
}

#[test]
fn thirty_random_geometries_give_the_logits_of_cent() -> Result<()> {
    let (model, mut random) = (Source::find("tiny")?.load()?, ChaCha8Rng::seed_from_u64(1));
    let (expected, _) = logits(&model, DeviceSize::CENT, &Plan::new(2))?;
    for case in 0..30 {
        // Most are small, which are quick and have few ports.
        let most = if case % 5 == 0 { 32 } else { 5 };
        let pick = |size: DeviceSize, &dimension: &Dimension| {
            let values = dimension.values().filter(|&value| match dimension {
                Dimension::Channels | Dimension::PnmUnits | Dimension::Cores => value <= most,
                Dimension::DramRows => value >= 64,
                _ => true,
            });
            size.with(dimension, values.choose(&mut random).unwrap()).unwrap()
        };
        let (size, mut plan) = (Dimension::ALL.iter().fold(DeviceSize::CENT, pick), Plan::new(2));
        let size = size.with_core_width(nearbank_spec::CoreWidth::ALL[case / 4 % 2]);
        (plan.devices, plan.stages, plan.width) = [(1, 1, 1), (1, 1, 1), (2, 2, 1), (2, 1, 2)][case % 4];
        assert!(logits(&model, size, &plan)?.0 == expected, "{size:?} with {plan:?}");
    }
    Ok(())
}

#[test]
fn the_board_s_device_gives_the_logits_of_cent() -> Result<()> {
    let model = Source::find("tiny")?.load()?;
    assert!(logits(&model, DeviceSize::ECPIX5, &Plan::new(2))?.0 == logits(&model, DeviceSize::CENT, &Plan::new(2))?.0);
    Ok(())
}

#[test]
fn larger_buffers_save_cycles_of_a_wide_model_and_change_no_logit() -> Result<()> {
    let mut config = Config::tiny();
    [config.hidden, config.ffn, config.vocabulary, config.layers] = [1100, 8000, 16, 1];
    let (model, small) = (Model::seeded(config, 1)?, crate::small_device(8, 8, 250.0).size);
    let with = |shared, global| small.with(Dimension::SharedBufferKb, shared)?.with(Dimension::GlobalBufferKb, global);
    let (cramped, roomy) = (with(16, 2).unwrap(), with(256, 8).unwrap());
    let ((expected, slow), (logits, fast)) =
        (logits(&model, cramped, &Plan::new(2))?, logits(&model, roomy, &Plan::new(2))?);
    assert!(logits == expected && fast < slow, "{fast} cycles against {slow}");
    Ok(())
}

#[test]
#[cfg(not(debug_assertions))]
fn no_block_of_a_preset_is_interpreted() -> Result<()> {
    use nearbank_engine::{Fabric, System};

    for (name, hardware) in nearbank_spec::Hardware::PRESETS {
        for fabric in [Fabric::Switch, "torus:2x1x1".parse().unwrap()] {
            let system =
                System::new(&options(hardware.size()), if hardware.size().is_on_axi() { 1 } else { 2 }, fabric)?;
            assert_eq!(system.simulator().interpreted().collect::<Vec<_>>(), [""; 0], "{name}");
        }
    }
    Ok(())
}
