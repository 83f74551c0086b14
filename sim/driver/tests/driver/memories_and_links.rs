//! The memory, the links and the routers change how long a model takes, and nothing that it computes.

use anyhow::Result;
use nearbank_circuits::pim::Timing;
use nearbank_driver::model::{Config, Model};
use nearbank_driver::{Plan, Runner};
use nearbank_engine::MachineOptions;
use nearbank_spec::{Hardware, Parameter};

/// The logits and cycles of a token on two devices, with settings such as `link-ns=40`.
fn run(fabric: &str, settings: &str) -> Result<(Vec<f32>, u64)> {
    let mut hardware = Hardware::CENT;
    for setting in ["channels=2", "pnm-units=2", "cores=1"].into_iter().chain(settings.split_whitespace()) {
        let (flag, value) = setting.split_once('=').unwrap();
        hardware = hardware.with(Parameter::all().find(|parameter| parameter.flag() == flag).unwrap(), value).unwrap();
    }
    let (mut config, mut plan) = (Config::tiny(), Plan::new(2));
    (config.layers, plan.devices, plan.width, plan.fabric) = (1, 2, 2, fabric.parse().unwrap());
    // With smaller matrices, HBM2's short latencies would count for more than its slow columns.
    config.ffn = 2048;
    let options = MachineOptions::of(&hardware, Timing::gddr6(1000.0).unwrap());
    let mut runner = Runner::new(&Model::seeded(config, 1)?, &options, &plan)?;
    Ok((runner.decode(3, None)?, runner.usage().total_cycles()))
}

#[test]
fn each_series_gets_slower_and_keeps_its_logits() -> Result<()> {
    let (logits, _) = run("switch", "")?;
    for (fabric, series) in [
        ("switch", &["", "memory=hbm2", "memory=lpddr5-aim"][..]),
        ("switch", &["link-ns=0", "", "link-ns=64"]),
        ("switch", &["", "link-lanes=2", "link-lanes=1", "link-lanes=1 link-ns=40"]),
        ("torus:2", &["flit-bits=256", "flit-bits=128", "flit-bits=128 queue-flits=16"]),
        ("torus:2", &["queue-flits=64", "", "link-lanes=1", "link-lanes=1 link-ns=64"]),
    ] {
        let runs = series.iter().map(|settings| run(fabric, settings)).collect::<Result<Vec<_>>>()?;
        assert!(runs.iter().all(|run| run.0 == logits), "{series:?}");
        let cycles: Vec<_> = runs.iter().map(|run| run.1).collect();
        assert!(cycles.is_sorted_by(|faster, slower| faster < slower), "{series:?}: {cycles:?}");
    }
    Ok(())
}
