//! Finds the signals that have changed since the last cycle.

use std::io::Result;

use super::formats::Sink;
use crate::design::Field;
use crate::design::graph::WORD_BITS;
use crate::sim::{Io, Probe, Simulator};

/// The first signal.
const CLOCK: usize = 0;

/// One variable of a waveform.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaveSignal {
    /// The scopes below the top that hold it.
    pub scope: Vec<String>,
    /// Its name. A field of a field is `outer_inner`.
    pub name: String,
    /// Its bits.
    pub width: usize,
    /// For an enum, each code's name, as `Enum::Variant`.
    pub variants: Vec<String>,
}

fn dotted(scope: &[String], name: &str) -> String {
    scope.iter().flat_map(|scope| [scope, "."]).chain([name]).collect()
}

impl WaveSignal {
    /// Its scopes and its name, with dots between.
    pub fn path(&self) -> String {
        dotted(&self.scope, &self.name)
    }
}

/// A probe, whose fields are consecutive signals.
struct Trace {
    probe: usize,
    first_signal: usize,
    offsets: Vec<usize>,
    last: Vec<u32>,
}

pub(super) struct Tracer {
    pub signals: Vec<WaveSignal>,
    traces: Vec<Trace>,
    /// The cycle after the last one recorded.
    next_cycle: Option<u64>,
    /// The signals that differed from the cycle before in the last one recorded.
    pub changes: usize,
}

fn bit(words: &[u32], index: usize) -> u8 {
    b'0' + (words[index / WORD_BITS] >> (index % WORD_BITS) & 1) as u8
}

/// A struct's fields in its own scope, or else the whole signal, each with its offset.
fn variables(Probe { scope, name, shape, .. }: &Probe) -> Vec<(usize, WaveSignal)> {
    let whole = [Field {
        name: name.clone(),
        offset: 0,
        width: shape.width,
        exported_width: shape.width,
        variants: shape.variants.clone(),
    }];
    let (scope, fields) = match shape.fields.is_empty() {
        true => (scope.clone(), &whole[..]),
        false => ([&scope[..], std::slice::from_ref(name)].concat(), &shape.fields[..]),
    };
    let variable = |Field { name, offset, width, variants, .. }| {
        (offset, WaveSignal { scope: scope.clone(), name: str::replace(&name, '.', "_"), width, variants })
    };
    fields.iter().cloned().map(variable).collect()
}

impl Tracer {
    pub fn new(simulator: &Simulator, wanted: &dyn Fn(&str) -> bool) -> Self {
        let probes = simulator.probes.iter().enumerate();
        let mut probes: Vec<_> = probes.filter(|(_, probe)| wanted(&dotted(&probe.scope, &probe.name))).collect();
        probes.sort_by_key(|(_, probe)| &probe.scope);
        let mut signals = vec![WaveSignal { scope: vec![], name: "clock".into(), width: 1, variants: vec![] }];
        let trace = |(index, probe): (usize, &Probe)| {
            let (first_signal, (offsets, fields)): (_, (_, Vec<_>)) =
                (signals.len(), variables(probe).into_iter().unzip());
            signals.extend(fields);
            Trace { probe: index, first_signal, offsets, last: vec![0; probe.words.len()] }
        };
        let traces = probes.into_iter().map(trace).collect();
        Self { signals, traces, next_cycle: None, changes: 0 }
    }

    pub fn sample(&mut self, simulator: &mut Simulator, sink: &mut dyn Sink, mhz: f64) -> Result<()> {
        let picoseconds = |half_cycles: u64| (half_cycles as f64 * 5e5 / mhz).round() as u64;
        let cycle = simulator.cycle;
        let next_cycle = self.next_cycle.replace(cycle + 1);
        let follows = next_cycle == Some(cycle);
        if let Some(gap) = next_cycle.filter(|&gap| gap < cycle) {
            sink.time(picoseconds(2 * gap))?;
            (0..self.signals.len()).try_for_each(|index| sink.change(index, &vec![b'x'; self.signals[index].width]))?;
        }

        sink.time(picoseconds(2 * cycle))?;
        sink.change(CLOCK, b"1")?;
        simulator.settle_outputs();
        self.changes = 0;
        let (io, mut now, mut digits) = (Io { shards: &mut simulator.shards }, vec![], vec![]);
        for trace in &mut self.traces {
            let Probe { words, shift, .. } = &simulator.probes[trace.probe];
            now.clear();
            now.extend(words.iter().map(|place| io.read(place) >> shift));
            if follows && now == trace.last {
                continue;
            }
            for (signal, &offset) in (trace.first_signal..).zip(&trace.offsets) {
                let bits = (offset..offset + self.signals[signal].width).rev();
                if !follows || bits.clone().any(|index| bit(&now, index) != bit(&trace.last, index)) {
                    digits.clear();
                    digits.extend(bits.map(|index| bit(&now, index)));
                    sink.change(signal, &digits)?;
                    self.changes += usize::from(follows);
                }
            }
            trace.last.clone_from(&now);
        }
        sink.time(picoseconds(2 * cycle + 1))?;
        sink.change(CLOCK, b"0")
    }
}
