//! Checkpoints: finding them, and reading their sizes, tokenizer and weights.
//!
//! ```
//! use nearbank_driver::model::{Source, Weight};
//!
//! let source = Source::find("tiny")?;
//! assert_eq!(source.tokenizer()?.encode("Hi")?, [72, 105]);
//! let model = source.load()?;
//! assert_eq!(model.tensor(Weight::Query(0)).row(0).len(), source.config().hidden);
//! # anyhow::Ok(())
//! ```

mod architecture;
mod checkpoint;
mod config;
mod family;
mod files;
mod hub;
mod json;
mod rope;
mod seeded;
mod source;
mod tensor;
mod tokenizer;
mod weight;

use std::{collections::HashMap, fmt, ops::Range};

pub use architecture::{Architecture, Experts, ResidualOrder, SlidingWindow};
pub use config::Config;
pub use rope::Rotation;
pub(crate) use seeded::unit_variance;
pub use source::Source;
pub use tensor::Tensor;
pub use tokenizer::{ChatTemplate, TextStream, Tokenizer};
use weight::Parameter;
pub use weight::Weight;

const CONFIG_FILE: &str = "config.json";
const TOKENIZER_FILE: &str = "tokenizer.json";

/// A model's weights, each checked against its [`Config`].
pub struct Model {
    config: Config,
    buffers: Vec<Buffer>,
    extents: HashMap<Parameter, Extent>,
}

/// A mapped file, or generated weights.
type Buffer = Box<dyn AsRef<[u8]> + Send + Sync>;

/// Where and how one parameter is stored.
struct Extent {
    buffer: usize,
    bytes: Range<usize>,
    format: tensor::Format,
    layout: tensor::Layout,
}

impl Model {
    /// The model's sizes and constants.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// One weight. In a tied model, [`Weight::Head`] gives the embedding.
    ///
    /// # Panics
    /// If the model does not have the weight.
    pub fn tensor(&self, weight: Weight) -> Tensor<'_> {
        let stored = if weight == Weight::Head && self.config.tied { Weight::Embedding } else { weight };
        self.parameter(Parameter::Weight(stored)).unwrap_or_else(|| panic!("the model has no {weight:?}"))
    }

    /// What is added to a projection's or a norm's outputs, as one row, if anything is.
    pub fn bias(&self, weight: Weight) -> Option<Tensor<'_>> {
        self.parameter(Parameter::Bias(weight))
    }

    /// The number of weights and biases.
    pub(crate) fn values(&self) -> usize {
        self.extents.keys().map(|parameter| parameter.shape(&self.config).iter().product::<usize>()).sum()
    }

    fn parameter(&self, parameter: Parameter) -> Option<Tensor<'_>> {
        let Extent { buffer, bytes, format, layout } = self.extents.get(&parameter)?;
        let bytes = &(*self.buffers[*buffer]).as_ref()[bytes.clone()];
        Some(Tensor::new(bytes, *format, *layout, parameter.shape(&self.config)))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Model").field("config", &self.config).finish_non_exhaustive()
    }
}
