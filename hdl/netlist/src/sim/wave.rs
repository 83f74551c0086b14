//! Streams a simulation's ports and registers as a VCD file.

use std::io::{Result, Write};

use vcd::{IdCode, TimescaleUnit, Value};

use super::{Probe, Simulator};
use crate::design::Field;
use crate::graph::WORD_BITS;

/// A VCD writer. A struct is a scope with a variable for each field.
pub struct Waveform<W: Write> {
    writer: vcd::Writer<W>,
    clock: IdCode,
    period_ps: u64,
    traces: Vec<Trace>,
    started: bool,
}

struct Trace {
    probe: usize,
    last: Vec<u32>,
    variables: Vec<(IdCode, Field)>,
}

fn bit(words: &[u32], index: usize) -> bool {
    words[index / WORD_BITS] >> (index % WORD_BITS) & 1 == 1
}

impl<W: Write> Waveform<W> {
    /// Writes the header for the ports and registers whose dotted paths `wanted` accepts.
    pub fn new(
        out: W,
        simulator: &Simulator,
        top: &str,
        period_ps: u64,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut writer = vcd::Writer::new(out);
        writer.timescale(1, TimescaleUnit::PS)?;
        writer.add_module(top)?;
        let clock = writer.add_wire(1, "clock")?;

        let path = |probe: &Probe| probe.scope.iter().map(|name| format!("{name}.")).collect::<String>() + &probe.name;
        let mut probes: Vec<_> =
            simulator.probes.iter().enumerate().filter(|(_, probe)| wanted(&path(probe))).collect();
        probes.sort_by_key(|(_, probe)| &probe.scope);
        let (mut open, mut traces): (&[String], _) = (&[], vec![]);
        for (index, probe) in probes {
            let shared = open.iter().zip(&probe.scope).take_while(|(a, b)| a == b).count();
            open[shared..].iter().try_for_each(|_| writer.upscope())?;
            probe.scope[shared..].iter().try_for_each(|name| writer.add_module(name))?;
            open = &probe.scope;
            traces.push(Trace {
                probe: index,
                last: vec![0; probe.words.len()],
                variables: declare(&mut writer, probe)?,
            });
        }
        (0..=open.len()).try_for_each(|_| writer.upscope())?;
        writer.enddefinitions()?;
        Ok(Self { writer, clock, period_ps, traces, started: false })
    }

    /// Records the present cycle. Call it with the inputs set, just before the next edge.
    pub fn sample(&mut self, simulator: &mut Simulator) -> Result<()> {
        let time = simulator.cycle * self.period_ps;
        self.writer.timestamp(time)?;
        self.writer.change_scalar(self.clock, true)?;
        let (io, mut now) = (super::Io { shards: &mut simulator.shards }, vec![]);
        for trace in &mut self.traces {
            now.clear();
            let Probe { words, shift, .. } = &simulator.probes[trace.probe];
            now.extend(words.iter().map(|place| io.read(place) >> shift));
            if self.started && now == trace.last {
                continue;
            }
            for (id, field) in &trace.variables {
                let bits = (field.offset..field.offset + field.width).rev();
                if self.started && bits.clone().all(|index| bit(&now, index) == bit(&trace.last, index)) {
                    continue;
                }
                match field.width {
                    1 => self.writer.change_scalar(*id, bit(&now, field.offset))?,
                    _ => self.writer.change_vector(*id, bits.map(|index| Value::from(bit(&now, index))))?,
                }
            }
            trace.last.clone_from(&now);
        }
        self.started = true;
        self.writer.timestamp(time + self.period_ps / 2)?;
        self.writer.change_scalar(self.clock, false)
    }

    /// Writes out what is buffered.
    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }
}

fn declare(writer: &mut vcd::Writer<impl Write>, probe: &Probe) -> Result<Vec<(IdCode, Field)>> {
    let variable = |writer: &mut vcd::Writer<_>, field: Field| {
        Ok((writer.add_wire(field.width as u32, &field.name.replace('.', "_"))?, field))
    };
    if probe.shape.fields.is_empty() {
        return Ok(vec![variable(writer, Field { name: probe.name.clone(), offset: 0, width: probe.shape.width })?]);
    }
    writer.add_module(&probe.name)?;
    let variables = probe.shape.fields.iter().map(|field| variable(writer, field.clone())).collect();
    writer.upscope()?;
    variables
}
