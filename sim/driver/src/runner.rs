//! Runs a model on a simulated device, one token at a time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Opcode;
use nearbank_engine::{Machine, MachineOptions, Observer};

use crate::host::LogitCollector;
use crate::model::{Config, Model};
use crate::program::Operator;
use crate::transformer::Placement;

/// What the tokens so far have cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Simulated clock cycles. A cycle counts under the operator of the last instruction to start,
    /// so the wait for a result falls on the operator that produces it.
    pub cycles: BTreeMap<Operator, u64>,
    /// Instructions sent through the device's port.
    pub instructions: u64,
    /// Activation values that the host sent to a device.
    pub host_ops: u64,
}

impl Usage {
    /// The cycles of all operators.
    pub fn total_cycles(&self) -> u64 {
        self.cycles.values().sum()
    }
}

/// A model loaded into a device, and the KV cache of one sequence.
pub struct Runner {
    machine: Machine,
    placement: Placement,
    vocabulary: usize,
    position: usize,
    usage: Usage,
}

impl Runner {
    /// Says, without needing the weights, why a model and `positions` tokens would not fit a device.
    pub fn check(config: &Config, size: DeviceSize, positions: usize) -> Result<()> {
        Placement::new(config, size.channels(), positions).map(drop)
    }

    /// Builds the device and loads the model straight into its cells, with room for `positions` tokens.
    pub fn new(model: &Model, options: &MachineOptions, positions: usize) -> Result<Self> {
        let placement = Placement::new(model.config(), options.size.channels(), positions)?;
        let mut machine = Machine::new(options)?;
        placement.load(model, &mut |channel, cell, word| machine.cells(channel).write(cell, word));
        Ok(Self { machine, placement, vocabulary: model.config().vocabulary, position: 0, usage: Usage::default() })
    }

    /// The device.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The cost so far.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// Adds a token to the sequence, skipping the output head.
    pub fn prefill(&mut self, token: u32, observer: Option<&mut dyn Observer>) -> Result<()> {
        self.step(token, false, observer).map(drop)
    }

    /// Adds a token to the sequence, and returns the logits of the next.
    pub fn decode(&mut self, token: u32, observer: Option<&mut dyn Observer>) -> Result<Vec<f32>> {
        self.step(token, true, observer)
    }

    fn step(&mut self, token: u32, logits: bool, mut observer: Option<&mut dyn Observer>) -> Result<Vec<f32>> {
        ensure!((token as usize) < self.vocabulary, "token {token} is outside the vocabulary of {}", self.vocabulary);
        ensure!(self.position < self.placement.positions(), "the KV cache is full at {} tokens", self.position);
        let program = self.placement.program(token as usize, self.position, logits);
        let mut host = LogitCollector::new(program.logit_batches);
        self.machine.prepare(&program.instructions, observer.as_mut().map(|observer| &mut **observer as _))?;
        let mut since = self.machine.cycle();
        let starts = self.machine.run(&program.instructions, &mut host, observer)?;
        self.position += 1;

        let ends = starts.into_iter().skip(1).chain([self.machine.cycle()]);
        for (operator, end) in program.operators.into_iter().zip(ends) {
            *self.usage.cycles.entry(operator).or_default() += end - std::mem::replace(&mut since, end);
        }
        self.usage.instructions += program.instructions.len() as u64;
        let from_host = program.instructions.iter().filter(|instruction| instruction.opcode == Opcode::WrHost);
        self.usage.host_ops += from_host.map(|instruction| (instruction.count() * LANES) as u64).sum::<u64>();
        host.logits.truncate(self.vocabulary);
        Ok(host.logits)
    }
}
