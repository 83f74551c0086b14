//! Runs a model on simulated devices, in rounds that each move every token in the pipeline one stage on.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use nearbank_engine::{MachineOptions, Observer, System};

use crate::host::LogitCollector;
use crate::model::{Config, Model};
use crate::program::{DeviceProgram, Operator};
use crate::transformer::{Mapping, Turn};
use crate::{Plan, SavedLayer};

/// What the rounds so far have cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Simulated clock cycles. A cycle counts under the operator of the last instruction to start,
    /// so the wait for a result falls on the operator that produces it. Of several devices, each
    /// round counts the one that worked longest.
    pub cycles: BTreeMap<Operator, u64>,
    /// Instructions sent through the devices' ports.
    pub instructions: u64,
    /// Values that the host sent to a device, and so computed or moved.
    pub host_ops: u64,
}

pub(crate) struct RoundResult {
    /// The cycle at which each instruction of each device started.
    pub starts: Vec<Vec<u64>>,
    /// With the padding of the last word.
    pub logits: Vec<f32>,
}

impl Usage {
    /// The cycles of all operators.
    pub fn total_cycles(&self) -> u64 {
        self.cycles.values().sum()
    }

    /// Runs a program on each device, and adds the cost.
    pub(crate) fn run(
        &mut self,
        system: &mut System,
        programs: &[DeviceProgram],
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<RoundResult> {
        let mut hosts: Vec<_> =
            programs.iter().map(|program| LogitCollector::new(program.logit_batches.clone())).collect();
        system.prepare(programs, reborrow(&mut observer))?;
        let since = system.cycle();
        let starts = system.run(programs, &mut hosts, observer)?;
        self.add_round(programs, &starts, since, system.cycle());
        Ok(RoundResult { starts, logits: hosts.into_iter().flat_map(|host| host.logits).collect() })
    }

    fn add_round(&mut self, programs: &[DeviceProgram], starts: &[Vec<u64>], mut since: u64, end: u64) {
        self.instructions += programs.iter().map(|program| program.instructions.len() as u64).sum::<u64>();
        self.host_ops += programs.iter().map(DeviceProgram::values_from_host).sum::<u64>();
        let last_work = |(program, starts): &(&DeviceProgram, &Vec<u64>)| {
            program.operators.iter().rposition(|&operator| operator != Operator::Transfer).map(|index| starts[index])
        };
        let Some((program, starts)) = programs.iter().zip(starts).max_by_key(last_work) else { return };
        for (&operator, end) in program.operators.iter().zip(starts.iter().copied().skip(1).chain([end])) {
            *self.cycles.entry(operator).or_default() += end - std::mem::replace(&mut since, end);
        }
    }
}

/// The next token of one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub query: usize,
    pub token: u32,
    pub wants_logits: bool,
}

/// A model loaded into its devices, with the KV caches of its queries.
pub struct Runner {
    system: System,
    mapping: Mapping,
    config: Config,
    plan: Plan,
    /// Each stage's turn in the coming round.
    turns: Vec<Option<Turn>>,
    /// The tokens in each query's cache, with those still in the pipeline.
    lengths: Vec<usize>,
    rounds: usize,
    usage: Usage,
}

pub(crate) fn reborrow<'a>(observer: &'a mut Option<&mut dyn Observer>) -> Option<&'a mut dyn Observer> {
    observer.as_mut().map(|observer| &mut **observer as _)
}

impl Runner {
    /// Builds the devices, and loads the model straight into their cells.
    pub fn new(model: &Model, options: &MachineOptions, plan: &Plan) -> Result<Self> {
        Self::with_progress(model, options, plan, |_| ())
    }

    /// The same, telling `progress` now and then roughly what share of the weights is loaded.
    pub fn with_progress(model: &Model, options: &MachineOptions, plan: &Plan, progress: impl Fn(f64)) -> Result<Self> {
        let (total, mut loaded) = (model.values() as f64, 0usize);
        let mapping = Mapping::new(model.config(), options.size, plan)?;
        let mut system = System::new(options, plan.devices, plan.fabric)?;
        for placement in &mapping.placements {
            let mut store = placement.site.store_in(&mut system);
            placement.load(model, &mut |channel, cell, word| {
                store(channel, cell, word);
                loaded += word.len();
                if loaded.is_multiple_of(1 << 20) {
                    progress((loaded as f64 / total).min(1.0));
                }
            });
        }
        let (turns, lengths) = (vec![None; plan.stages], vec![0; plan.queries]);
        Ok(Self {
            system,
            mapping,
            config: model.config().clone(),
            plan: *plan,
            turns,
            lengths,
            rounds: 0,
            usage: Usage::default(),
        })
    }

    /// The devices.
    pub fn system(&self) -> &System {
        &self.system
    }

    /// How the model is spread over them.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The cost so far.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// Adds a token to the first query, skipping the output head. It may still be in the pipeline on return.
    pub fn prefill(&mut self, token: u32, observer: Option<&mut dyn Observer>) -> Result<()> {
        self.advance(Some(Step { query: 0, token, wants_logits: false }), observer).map(drop)
    }

    /// Adds a token to the first query, and returns the logits of the next.
    pub fn decode(&mut self, token: u32, mut observer: Option<&mut dyn Observer>) -> Result<Vec<f32>> {
        let mut entering = Some(Step { query: 0, token, wants_logits: true });
        loop {
            if let Some((_, logits)) = self.advance(entering.take(), reborrow(&mut observer))? {
                return Ok(logits);
            }
        }
    }

    /// Runs the first query's next token to the end of a layer, and saves that layer as a program that
    /// runs alone. The plan must be for one stage on one device.
    pub fn save_layer(mut self, token: u32, layer: usize) -> Result<SavedLayer> {
        ensure!((self.plan.devices, self.plan.stages) == (1, 1), "a listing is for one stage on one device");
        self.config.check_layer(layer)?;
        let turn = self.admit(Step { query: 0, token, wants_logits: false })?;
        self.mapping.placements[0].save_layer(&mut self.system, turn, layer)
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// Empties a query's KV cache for another. The mask hides what it leaves in the cells.
    pub(crate) fn restart(&mut self, query: usize) {
        self.lengths[query] = 0;
    }

    fn admit(&mut self, Step { query, token, wants_logits }: Step) -> Result<Turn> {
        let (token, position, vocabulary) = (token as usize, self.lengths[query], self.config.vocabulary);
        ensure!(token < vocabulary, "token {token} is outside the vocabulary of {vocabulary}");
        ensure!(position < self.plan.positions, "the KV cache is full at {position} tokens");
        self.lengths[query] += 1;
        Ok(Turn { query, token, position, wants_logits })
    }

    /// Runs one round. Returns the query and logits of the step that leaves the last stage, if it wanted them.
    pub(crate) fn advance(
        &mut self,
        entering: Option<Step>,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Option<(usize, Vec<f32>)>> {
        self.turns[0] = entering.map(|step| self.admit(step)).transpose()?;
        let programs = self.mapping.round(&self.turns, self.rounds);
        self.rounds += 1;
        let logits = self.usage.run(&mut self.system, &programs, observer)?.logits;

        self.turns.rotate_right(1);
        let logits = logits.into_iter().take(self.config.vocabulary);
        Ok(self.turns[0].take().filter(|turn| turn.wants_logits).map(|turn| (turn.query, logits.collect())))
    }
}
