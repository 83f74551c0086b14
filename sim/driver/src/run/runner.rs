//! Runs a model on its devices, and keeps count of its queries' KV caches.

use anyhow::{Result, ensure};
use nearbank_engine::{MachineOptions, Observer, System, reborrow};
use nearbank_remote::RemoteDevice;

use super::pipeline::Pipeline;
use crate::model::{Config, Model};
use crate::operators::program::{Microbatch, Token};
use crate::transformer::Mapping;
use crate::{Devices, Focus, Image, LayerOutput, Plan, SavedLayer, Usage};

/// The next token of one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NextToken {
    pub query: usize,
    pub token: u32,
}

/// The logits of tokens that have left the pipeline, each with its query.
type Logits = Vec<(usize, Vec<f32>)>;

/// A model loaded into its devices, with the KV caches of its queries. They are a simulated [`System`], or else a
/// [`RemoteDevice`].
pub struct Runner<D = System> {
    system: D,
    mapping: Mapping,
    config: Config,
    pipeline: Pipeline,
    /// The tokens in each query's cache, with those still in the pipeline.
    lengths: Vec<usize>,
    /// The length of the sequence that each is computed for, by which LongRoPE picks its factors.
    expected: Vec<usize>,
    pub(super) host_ms: f64,
    focus: Focus,
    reports_layers: bool,
}

impl Runner {
    /// Builds the devices, and loads the model straight into their cells.
    pub fn new(model: &Model, options: &MachineOptions, plan: &Plan) -> Result<Self> {
        Self::with_progress(model, options, plan, |_| ())
    }

    /// The same, telling `progress` now and then roughly what share of the weights is loaded.
    pub fn with_progress(model: &Model, options: &MachineOptions, plan: &Plan, progress: impl Fn(f64)) -> Result<Self> {
        plan.check_context(model.config())?;
        Self::of_mapping(model, options, Mapping::new(model.config(), options.size, plan)?, progress)
    }

    pub(crate) fn of_mapping(
        model: &Model,
        options: &MachineOptions,
        mapping: Mapping,
        progress: impl Fn(f64),
    ) -> Result<Self> {
        let (plan, total, mut loaded) = (mapping.plan, model.values() as f64, 0usize);
        let mut system = System::new(options, plan.devices, plan.fabric)?;
        for placement in &mapping.placements {
            let mut store = placement.partition.store_in(&mut system);
            placement.load(model, &mut |channel, cell, word| {
                store(channel, cell, word);
                loaded += word.len();
                if loaded.is_multiple_of(1 << 20) {
                    progress((loaded as f64 / total).min(1.0));
                }
            });
        }
        Ok(Self::of_loaded(system, mapping, model.config().clone(), options.host_ms))
    }

    /// The devices.
    pub fn system(&self) -> &System {
        &self.system
    }

    #[cfg(test)]
    pub(crate) fn system_mut(&mut self) -> &mut System {
        &mut self.system
    }

    /// Runs the first query's next token to the end of a layer, and saves that layer as a program that
    /// runs alone. The plan must be for one stage on one device.
    pub fn save_layer(mut self, token: u32, layer: usize) -> Result<SavedLayer> {
        ensure!((self.plan().devices, self.plan().stages) == (1, 1), "a listing is for one stage on one device");
        self.config.check_layer(layer)?;
        while self.pipeline.is_busy() {
            self.advance(&[], false, None)?;
        }
        let token = self.admit(NextToken { query: 0, token })?;
        self.mapping.placements[0].save_layer(&mut self.system, token, layer)
    }
}

impl Runner<RemoteDevice> {
    /// On a device that has just had [`Image::load`]. `config` is that of the image's model.
    pub fn remote(device: RemoteDevice, config: &Config, image: &Image, host_ms: f64) -> Result<Self> {
        let (mapping, mut config) = (image.mapping(config, device.size())?, config.clone());
        config.end_tokens = image.end_tokens().into();
        Ok(Self::of_loaded(device, mapping, config, host_ms))
    }

    /// The device.
    pub fn device(&self) -> &RemoteDevice {
        &self.system
    }
}

impl<D: Devices> Runner<D> {
    fn of_loaded(system: D, mapping: Mapping, config: Config, host_ms: f64) -> Self {
        let (pipeline, lengths) = (Pipeline::new(&mapping), vec![0; mapping.plan.queries]);
        let expected = vec![mapping.plan.positions; mapping.plan.queries];
        Self {
            system,
            mapping,
            config,
            pipeline,
            lengths,
            expected,
            host_ms,
            focus: Focus::default(),
            reports_layers: false,
        }
    }

    /// How the model is spread over the devices.
    pub fn plan(&self) -> &Plan {
        &self.mapping.plan
    }

    /// The cost so far.
    pub fn usage(&self) -> &Usage {
        &self.pipeline.meter.usage
    }

    /// From now on, tells observers which cycles lie in this part of the run.
    pub fn focus_on(&mut self, focus: Focus) {
        self.focus = focus;
    }

    /// From now on, every layer also sends its residual stream to the host, which costs some cycles.
    pub fn report_layers(&mut self) {
        self.reports_layers = true;
    }

    /// Those that have come since the last call. A token's come in the order of the layers.
    pub fn take_layer_outputs(&mut self) -> Vec<LayerOutput> {
        std::mem::take(&mut self.pipeline.layer_outputs)
    }

    /// Adds a token to the first query, skipping the output head. It may still be in the pipeline on return.
    pub fn prefill(&mut self, token: u32, observer: Option<&mut dyn Observer>) -> Result<()> {
        self.enter(token, false, observer).map(drop)
    }

    /// Adds a token to the first query, and returns the logits of the next. With LongRoPE, they are those of a sequence
    /// that goes on to fill the KV cache.
    pub fn decode(&mut self, token: u32, mut observer: Option<&mut dyn Observer>) -> Result<Vec<f32>> {
        let mut leaving = self.enter(token, true, reborrow(&mut observer))?;
        loop {
            match leaving.pop() {
                Some((_, logits)) => return Ok(logits),
                None => leaving = self.advance(&[], false, reborrow(&mut observer))?,
            }
        }
    }

    fn enter(&mut self, token: u32, wants_logits: bool, mut observer: Option<&mut dyn Observer>) -> Result<Logits> {
        while !self.has_room() {
            self.advance(&[], false, reborrow(&mut observer))?;
        }
        self.advance(&[NextToken { query: 0, token }], wants_logits, observer)
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// Whether tokens can enter the pipeline.
    pub(crate) fn has_room(&self) -> bool {
        self.pipeline.has_room()
    }

    /// How many of so many running queries should enter together.
    pub(crate) fn queries_at_once(&self, running: usize) -> usize {
        self.mapping.queries_at_once(running)
    }

    pub(crate) fn decode_cycles(&self) -> u64 {
        self.pipeline.decode_cycles
    }

    /// Empties a query's KV cache for a sequence of so many tokens. The mask hides what it leaves in the cells.
    pub(crate) fn restart(&mut self, query: usize, tokens: usize) {
        (self.lengths[query], self.expected[query]) = (0, tokens);
    }

    fn admit(&mut self, NextToken { query, token }: NextToken) -> Result<Token> {
        let (id, position, vocabulary) = (token as usize, self.lengths[query], self.config.vocabulary);
        ensure!(id < vocabulary, "token {id} is outside the vocabulary of {vocabulary}");
        ensure!(position < self.plan().positions, "the KV cache is full at {position} tokens");
        self.lengths[query] += 1;
        let is_short = self.config.short_context().is_some_and(|short| self.expected[query] <= short);
        Ok(Token { query, id, position, is_short })
    }

    /// Lets some tokens enter as a microbatch, if there are any, and runs until a group of devices is free.
    pub(crate) fn advance(
        &mut self,
        entering: &[NextToken],
        wants_logits: bool,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Logits> {
        let tokens = entering.iter().map(|&next| self.admit(next)).collect::<Result<Vec<_>>>()?;
        let entering = (!tokens.is_empty())
            .then_some(Microbatch { reports_layers: self.reports_layers, ..Microbatch::new(tokens, wants_logits) });
        let left = self.pipeline.advance(&mut self.system, &self.mapping, entering, (&self.focus, observer))?;
        let answered = left.into_iter().filter(|left| left.microbatch.wants_logits);
        let logits = answered.flat_map(|left| left.microbatch.tokens.into_iter().zip(left.logits));
        Ok(logits.map(|(token, logits)| (token.query, logits[..self.config.vocabulary].to_vec())).collect())
    }
}
