//! Where a model's run on the circuits loses accuracy, layer by layer.

use std::collections::BTreeMap;

use nearbank_driver::LayerOutput;
use nearbank_driver::model::Model;
use serde::Serialize;

use super::transformer::FloatTransformer;

/// The root mean square of a vector's error over all tokens, as a share of that of the vector.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LayerError {
    /// Against float64 from the embedding on.
    pub total: f64,
    /// Against float64 for this layer alone, given the circuits' output of the layer before.
    pub own: f64,
}

/// Sums of squares.
#[derive(Clone, Copy, Debug, Default)]
struct Distance {
    error: f64,
    size: f64,
}

impl Distance {
    fn add(&mut self, reference: &[f64], actual: &[f32]) {
        for (&reference, &actual) in reference.iter().zip(actual) {
            self.error += (f64::from(actual) - reference).powi(2);
            self.size += reference.powi(2);
        }
    }

    fn share(self) -> f64 {
        (self.error / self.size).sqrt()
    }
}

/// A float64 transformer, and how far the circuits are from it.
#[derive(Debug)]
struct Reference<'a> {
    transformer: FloatTransformer<'a>,
    /// For each layer, and last for the logits.
    distances: Vec<Distance>,
    /// Those of the last token to have passed every layer.
    logits: Vec<f64>,
}

/// Follows one sequence with two float64 transformers: one runs free, and one starts each layer afresh.
#[derive(Debug)]
pub struct LayerErrors<'a> {
    layers: usize,
    free: Reference<'a>,
    afresh: Reference<'a>,
    /// The outputs so far of tokens that are still in the pipeline, by position.
    waiting: BTreeMap<usize, Vec<Vec<f32>>>,
}

impl<'a> LayerErrors<'a> {
    /// For a sequence that has not begun, and is to stay short.
    pub fn new(model: &'a Model) -> Self {
        Self::for_length(model, 0)
    }

    /// The same for one that is to have so many tokens, which matters only to LongRoPE.
    pub fn for_length(model: &'a Model, length: usize) -> Self {
        let layers = model.config().layers;
        let reference = || Reference {
            transformer: FloatTransformer::for_length(model, length),
            distances: vec![Distance::default(); layers + 1],
            logits: vec![],
        };
        Self { layers, free: reference(), afresh: reference(), waiting: BTreeMap::new() }
    }

    /// Takes the sequence's outputs in the order in which the circuits gave them.
    pub fn add_layer(&mut self, output: LayerOutput) {
        let Self { layers, free, afresh, waiting } = self;
        let outputs = waiting.entry(output.position).or_default();
        outputs.push(output.values);
        if outputs.len() < *layers {
            return;
        }
        free.logits = free
            .transformer
            .step_with(output.token, |layer, stream| free.distances[layer].add(stream, &outputs[layer]));
        afresh.logits = afresh.transformer.step_with(output.token, |layer, stream| {
            afresh.distances[layer].add(stream, &outputs[layer]);
            stream.iter_mut().zip(&outputs[layer]).for_each(|(value, &actual)| *value = actual.into());
        });
        waiting.remove(&output.position);
    }

    /// Takes the logits of the token whose last layer came last.
    pub fn add_logits(&mut self, logits: &[f32]) {
        for reference in [&mut self.free, &mut self.afresh] {
            reference.distances[self.layers].add(&reference.logits, logits);
        }
    }

    /// An entry for each layer, and a last one for the logits.
    pub fn errors(&self) -> Vec<LayerError> {
        let distances = self.free.distances.iter().zip(&self.afresh.distances);
        distances.map(|(total, own)| LayerError { total: total.share(), own: own.share() }).collect()
    }
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::device::DeviceSize;
    use nearbank_circuits::pim::Timing;
    use nearbank_driver::model::Config;
    use nearbank_driver::{Plan, Runner};
    use nearbank_engine::MachineOptions;

    use super::*;

    #[test]
    fn a_fault_in_one_layer_shows_as_that_layers_own_error() -> anyhow::Result<()> {
        let (model, mut plan) = (Model::seeded(Config::tiny(), 1)?, Plan::new(3));
        plan.stages = 2;
        let options = MachineOptions::new(DeviceSize::new(2, 2).unwrap(), Timing::gddr6(250.0).unwrap());
        let mut runner = Runner::new(&model, &options, &plan)?;
        runner.report_layers();
        runner.prefill(5, None)?;
        runner.prefill(6, None)?;
        let (logits, outputs) = (runner.decode(7, None)?, runner.take_layer_outputs());

        let errors_with = |last_layers_gain: f32| {
            let mut errors = LayerErrors::new(&model);
            for mut output in outputs.iter().cloned() {
                output.values.iter_mut().filter(|_| output.layer == 3).for_each(|value| *value *= last_layers_gain);
                errors.add_layer(output);
            }
            errors.add_logits(&logits);
            errors.errors()
        };
        let (sound, faulty) = (errors_with(1.0), errors_with(1.25));
        assert!(
            sound.iter().all(|error| (1e-4..0.02).contains(&error.own)) && sound[3].own < sound[3].total,
            "{sound:?}"
        );
        assert_eq!(sound[..3], faulty[..3]);
        approx::assert_abs_diff_eq!(faulty[3].own, 0.25, epsilon = 0.01);
        Ok(())
    }
}
