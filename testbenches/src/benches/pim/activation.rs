//! The bench of the driver's activation tables, evaluated by a channel's sixteen PUs.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::Command::{Af16, Rdmac16, Wrmac16};
use nearbank_circuits::pim::{BANKS, REGISTERS};
use nearbank_driver::activation::Activation;
use nearbank_engine::{Cells, Word};

use super::channel::ChannelDriver;
use super::controller::RequestDriver;
use super::micro_ops::Request;
use crate::benches::{Bench, BenchOptions, Figures};
use crate::golden::activation::exact;
use crate::golden::number::{Exact, value};
use crate::rig::{Rig, every_number};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "activation",
    view: view!("channel"),
    about: "sigmoid, SiLU, both GELUs and ReLU on all 65,536 inputs, within a stated bound of float64",
    body: run,
};

/// The error may be this share of the exact value, plus the absolute part.
const RELATIVE_BOUND: f64 = 1.0 / 128.0;
const ABSOLUTE_BOUND: f64 = 1.0 / 4096.0;

/// Each function's table in the row of its index.
fn tables() -> Cells {
    let mut cells = Cells::default();
    for (row, function) in Activation::ALL.iter().enumerate() {
        for (column, word) in function.table().iter().enumerate() {
            (0..BANKS).for_each(|bank| cells.write(Cell { bank, row, column }, word));
        }
    }
    cells
}

/// Loads a word into each register, activates them all and reads them.
fn requests(row: usize, words: &[Word]) -> impl Iterator<Item = Request> {
    let loads = Request::new(Wrmac16, 0, words.len()).beat_by_beat().zip(words);
    let loads = loads.map(|(load, &data)| Request { data, ..load });
    loads.chain([Request::new(Af16, row, words.len())]).chain(Request::new(Rdmac16, 0, words.len()).beat_by_beat())
}

fn check(rig: &Rig, function: Activation, x: u16, actual: u16) -> Result<()> {
    let (signal, exact) = (format_args!("{function:?} of {x:04x}"), exact(function, value(x)));
    match exact.is_finite() {
        true => rig.expect_near(signal, exact, RELATIVE_BOUND * exact.abs() + ABSOLUTE_BOUND, value(actual)),
        false => rig.expect_bits(&signal.to_string(), Exact::of(exact).to_bf16(), actual),
    }
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::Channel, options)?;
    let (mut driver, inputs) = (ChannelDriver::new(rig, tables()), Vec::from_iter(every_number()));
    let mut first_result = None;
    for (row, &function) in Activation::ALL.iter().enumerate() {
        driver.run_requests(rig, inputs.chunks(REGISTERS).flat_map(|words| requests(row, words)))?;
        first_result = first_result.or(driver.results.first().map(|(cycle, _)| *cycle));
        let outputs = driver.results.drain(..).flat_map(|(_, word)| word);
        (0..=u16::MAX).zip(outputs).try_for_each(|(x, actual)| check(rig, function, x, actual))?;
    }
    let latency = first_result.unwrap_or_default() - driver.controller().cycles_of(Af16)[0];
    let rate = rig.giga_rate(Activation::ALL.len() * inputs.as_flattened().len(), rig.cycle());
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("AF16 on {REGISTERS} registers to the first result {}", rig.duration(latency)),
        throughput: format!("{rate:.2} G values/s in a channel, with loads and reads"),
    })
}
