//! A VCD of both sides of a co-simulation.

use std::io::Result;
use std::ops::Range;

use vcd::{IdCode, TimescaleUnit, Value, Writer};

use crate::DESIGN_MHZ;
use crate::stimulus::{Frames, Observed, Stimulus};

/// The cycles that it has before and after the first mismatch. Without one it has as many from the start.
const BEFORE: usize = 1000;
const AFTER: usize = 200;
const HALF_PERIOD_PS: u64 = (0.5e6 / DESIGN_MHZ) as u64;

/// A variable, with its value in each cycle.
struct Trace {
    code: IdCode,
    values: Vec<Vec<Value>>,
}

/// Highest first. A word that a side did not give is unknown.
fn bits(words: &[Observed], first: usize, width: usize) -> Vec<Value> {
    let word = |bit: usize| words.get(first + bit / 32).copied().flatten();
    (0..width).rev().map(|bit| word(bit).map_or(Value::X, |word| (word >> (bit % 32) & 1 == 1).into())).collect()
}

/// Declares a scope with a variable for each port.
fn scope(
    vcd: &mut Writer<Vec<u8>>,
    name: &str,
    frames: &Frames,
    value: impl Fn(usize, usize) -> Vec<Value>,
    cycles: &Range<usize>,
) -> Result<Vec<Trace>> {
    vcd.add_module(name)?;
    let mut traces = vec![];
    for (port, words) in frames.layout() {
        let in_cycle = |cycle: usize| value(cycle * frames.frame_words() + words.start, port.width);
        let values = Vec::from_iter(cycles.clone().map(in_cycle));
        traces.push(Trace { code: vcd.add_wire(values[0].len() as u32, &port.name)?, values });
    }
    vcd.upscope().map(|()| traces)
}

/// It has the scopes `inputs`, `simulator`, `verilog` and `differs`, which has a bit for each output.
pub(super) fn dump(stimulus: &Stimulus<'_>, sides: [&[Observed]; 2], mismatch: Option<usize>) -> Result<String> {
    let centre = mismatch.unwrap_or(BEFORE);
    let cycles = centre.saturating_sub(BEFORE)..stimulus.cycles.min(centre + AFTER);
    let (inputs, outputs) = (&stimulus.recording.inputs, &stimulus.recording.outputs);
    let driven = Vec::from_iter(inputs.words.iter().copied().map(Some));
    let differs = |first, width| {
        let [ours, theirs] = sides.map(|side| bits(side, first, width));
        vec![(ours != theirs).into()]
    };

    let mut vcd = Writer::new(vec![]);
    vcd.timescale(1, TimescaleUnit::PS)?;
    vcd.add_module("cosim")?;
    let clock = vcd.add_wire(1, "clock")?;
    let mut traces = scope(&mut vcd, "inputs", inputs, |first, width| bits(&driven, first, width), &cycles)?;
    for (name, side) in ["simulator", "verilog"].into_iter().zip(sides) {
        traces.extend(scope(&mut vcd, name, outputs, |first, width| bits(side, first, width), &cycles)?);
    }
    traces.extend(scope(&mut vcd, "differs", outputs, differs, &cycles)?);
    vcd.upscope()?;
    vcd.enddefinitions()?;

    for (index, cycle) in cycles.enumerate() {
        vcd.timestamp(2 * cycle as u64 * HALF_PERIOD_PS)?;
        vcd.change_scalar(clock, true)?;
        for Trace { code, values } in &traces {
            if index == 0 || values[index] != values[index - 1] {
                vcd.change_vector(*code, values[index].iter().copied())?;
            }
        }
        vcd.timestamp((2 * cycle as u64 + 1) * HALF_PERIOD_PS)?;
        vcd.change_scalar(clock, false)?;
    }
    Ok(String::from_utf8_lossy(vcd.writer()).into_owned())
}
