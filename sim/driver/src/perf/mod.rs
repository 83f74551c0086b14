//! Times a model from its shapes alone.
//!
//! One group of devices runs a layer in each of its stages, and the output head, on the circuits: the
//! programs of [`crate::Runner`], on seeded data. What the stages hand on crosses the fabric's circuits. The rest is
//! extrapolated, to an [`Estimate`] for new tokens at one context or a [`QueryEstimate`] for whole queries.
//!
//! ```
//! use nearbank_circuits::{device::DeviceSize, pim::Timing};
//! use nearbank_driver::{Plan, model::Config, perf::Estimator};
//! use nearbank_engine::MachineOptions;
//!
//! let options = MachineOptions::new(DeviceSize::default(), Timing::gddr6(1000.0).unwrap());
//! let estimate = Estimator::new(&Config::tiny(), &options, &Plan::new(128), 1)?.run(None)?;
//! assert!(estimate.token_ms > options.host_ms);
//! # anyhow::Ok(())
//! ```

mod cause;
mod cost;
mod crossing;
mod energy;
mod estimate;
mod power;
mod price;
mod profile;
mod query;

use anyhow::{Result, anyhow, ensure};
use nearbank_circuits::pim::Timing;
use nearbank_engine::{Cells, MachineOptions, Observer, System, reborrow};
use nearbank_spec::Dimension;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use cause::Cause;
pub use cost::Work;
use cost::{Cost, Measurement};
pub use energy::Energy;
pub use estimate::{Estimate, Measured};
pub use power::SystemEnergy;
pub use price::{Bill, Costs, Equipment};
use profile::{LayerProfile, Profile};
pub use query::QueryEstimate;
use query::Schedule;

use crate::Plan;
use crate::model::{Config, unit_variance};
use crate::operators::memory::to_bf16;
use crate::operators::program::{DeviceProgram, Microbatch};
use crate::transformer::{Mapping, Sample, SamplePart};

/// Different rows of seeded data in each bank. A prime, so that no stride meets the same one again soon.
const SEEDED_ROWS: usize = 13;

/// A group of devices that is loaded and ready to be timed.
pub struct Estimator {
    whole: Mapping,
    sample: Sample,
    contents: Contents,
    system: System,
    options: MachineOptions,
}

/// What a sample's DRAM holds.
struct Contents {
    config: Config,
    seeded: Cells,
}

impl Contents {
    fn load(&self, sample: &Sample, system: &mut System) {
        for device in 0..system.devices() {
            (0..system.size().channels()).for_each(|channel| *system.cells(device, channel) = self.seeded.clone());
        }
        sample.load(&self.config, system);
    }
}

/// Microbatches to time.
struct Kind {
    tokens: usize,
    wants_logits: bool,
    /// They rise.
    contexts: Vec<usize>,
}

/// Runs each leg when the one before has ended, as the host must. Returns the cost of all, and their logits.
fn run_legs(
    system: &mut System,
    timing: Timing,
    legs: &[Vec<DeviceProgram>],
    mut observer: Option<&mut dyn Observer>,
) -> Result<(Cost, Vec<f32>)> {
    legs.iter().try_fold((Cost::default(), vec![]), |(earlier, _), programs| {
        let Measurement { cost, logits, .. } = Measurement::of(system, timing, programs, reborrow(&mut observer))?;
        // A router's word is no logit, and the head is in the last leg.
        Ok((earlier.plus(&cost, 1.0, 1.0), logits))
    })
}

/// Attention's time rises until its KV cache is full, and then stays.
fn contexts_up_to(contexts: &[usize], full: usize) -> Vec<usize> {
    let (first, last) = (contexts[0], contexts[contexts.len() - 1]);
    let mut kept = Vec::from_iter(contexts.iter().copied().filter(|&context| context < full));
    kept.extend([full.clamp(first, last), last]);
    kept.dedup();
    kept
}

impl Estimator {
    /// For contexts of up to `plan.positions`, which may be longer than the model was trained for.
    /// The whole plan must fit, with its KV caches.
    pub fn new(config: &Config, options: &MachineOptions, plan: &Plan, seed: u64) -> Result<Self> {
        let whole = Mapping::new(config, options.size, plan)?;
        let sample = Sample::of(&whole, config);
        let mut roomy = options.clone();
        roomy.size = options.size.with(Dimension::DramRows, options.size.rows().max(sample.rows())).map_err(|_| {
            anyhow!("a layer and the head are timed on one group, whose DRAM cannot hold both; use a larger --tp")
        })?;

        // Weights of this size keep a vector's own size from layer to layer.
        let (mut random, deviation) = (ChaCha8Rng::seed_from_u64(seed), (config.hidden as f64).sqrt().recip());
        let mut value = || to_bf16(deviation * f64::from(unit_variance(&mut random)));
        let contents = Contents {
            config: config.clone(),
            seeded: Cells::patterned(SEEDED_ROWS, || std::array::from_fn(|_| value())),
        };
        let mut system = System::new(&roomy, plan.width, plan.fabric)?;
        contents.load(&sample, &mut system);
        Ok(Self { whole, sample, contents, system, options: options.clone() })
    }

    /// The group's devices, to start a waveform of.
    pub fn system(&self) -> &System {
        &self.system
    }

    /// Runs the circuits for the tokens that fill the KV caches. The `observer` sees the group, and not the fabric
    /// between groups.
    pub fn run(&mut self, observer: Option<&mut dyn Observer>) -> Result<Estimate> {
        self.run_with_progress(observer, |_| ())
    }

    /// The same, telling `progress` after each part roughly what share has run.
    pub fn run_with_progress(
        &mut self,
        observer: Option<&mut dyn Observer>,
        progress: impl Fn(f64),
    ) -> Result<Estimate> {
        let (tokens, context) = (self.whole.queries_at_once(self.whole.plan.queries), self.whole.plan.positions);
        let profile =
            self.profile(&Kind { tokens, wants_logits: true, contexts: vec![context] }, observer, &progress)?;
        Ok(Estimate::new(&profile, &self.whole, &self.options))
    }

    /// Runs the circuits for the plan's queries, which each have a prompt of so many tokens and then fill their caches.
    pub fn run_query(
        &mut self,
        prompt_tokens: usize,
        mut observer: Option<&mut dyn Observer>,
        progress: impl Fn(f64),
    ) -> Result<QueryEstimate> {
        let positions = self.whole.plan.positions;
        ensure!(
            (1..=positions).contains(&prompt_tokens),
            "a prompt has from 1 to {positions} tokens, not {prompt_tokens}"
        );
        let schedule = Schedule::new(&self.whole, prompt_tokens);
        let (kinds, mut profiles) = (schedule.kinds(), vec![]);
        for (done, kind) in kinds.iter().enumerate() {
            let progress = |share| progress((done as f64 + share) / kinds.len() as f64);
            profiles.push(self.profile(kind, reborrow(&mut observer), &progress)?);
        }
        Ok(schedule.estimate(&profiles, &self.whole, &self.options))
    }

    fn profile(
        &mut self,
        kind: &Kind,
        mut observer: Option<&mut dyn Observer>,
        progress: &dyn Fn(f64),
    ) -> Result<Profile> {
        use SamplePart::*;
        let Self { whole, sample, system, options, .. } = self;
        let (&Kind { tokens, wants_logits, ref contexts }, longest) = (kind, kind.contexts[kind.contexts.len() - 1]);
        let mut run = |part: SamplePart, context: usize| -> Result<Cost> {
            let legs = sample.programs(part, &sample.microbatch(tokens, context, wants_logits));
            let (cost, logits) = run_legs(system, options.timing, &legs, reborrow(&mut observer))?;
            ensure!(
                logits.iter().all(|logit| logit.is_finite())
                    && (logits.is_empty() || logits.iter().any(|&logit| logit != 0.0)),
                "the circuits turned the seeded data into logits that are all zero, or not all finite"
            );
            Ok(cost.times(1.0 / sample.runs_of(part) as f64))
        };
        progress(0.0);
        run(Priming, longest)?;
        let (embedding, step) = (run(Embedding, longest)?, run(Step, longest)?);
        progress(0.4);
        let head = if wants_logits { run(Head, longest)? } else { Cost::default() };
        let mut layers = vec![];
        for (index, &(kind, count)) in whole.shapes.kinds.iter().enumerate() {
            // Beside a long layer, a step's constants take next to nothing.
            let cost = if sample.layers > 1 || index > 0 { run(Layer(index), longest)? } else { step.clone() };
            let (contexts, mut attention) =
                (contexts_up_to(contexts, whole.shapes.caches(kind.is_windowed).positions), vec![]);
            for (done, &context) in contexts.iter().enumerate() {
                progress(
                    0.5 + 0.5 * (index as f64 + done as f64 / contexts.len() as f64) / whole.shapes.kinds.len() as f64,
                );
                attention.push((
                    context,
                    if contexts.len() > 1 { run(Attention(index), context)? } else { Cost::default() },
                ));
            }
            layers.push(LayerProfile { kind, count, cost, attention });
        }
        let microbatch = sample.microbatch(tokens, longest, wants_logits);
        let (crossings, crossing_work) = crossing::measure(whole, &microbatch, system, options)?;
        let shared_steps = self.shared_steps(&microbatch)?;
        Ok(Profile { tokens, wants_logits, embedding, step, layers, head, crossings, crossing_work, shared_steps })
    }

    /// Stages side by side hold each other up in ways that no sum of parts gives, so each such group's step runs whole.
    fn shared_steps(&mut self, microbatch: &Microbatch) -> Result<Vec<f64>> {
        let Self { whole, sample, contents, system, options } = self;
        let mut steps = vec![];
        for stages in whole.groups().filter(|_| whole.arrangement.beside > 1) {
            let group = Sample::of_group(whole, &contents.config, stages);
            contents.load(&group, system);
            run_legs(system, options.timing, &group.programs(SamplePart::Priming, microbatch), None)?;
            steps.push(run_legs(system, options.timing, &group.whole_step(microbatch), None)?.0.total());
            contents.load(sample, system);
        }
        Ok(steps)
    }
}
