//! Llama-family checkpoints: finding them, and reading their sizes, tokenizer and weights.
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

mod checkpoint;
mod config;
mod hub;
mod json;
mod rope;
mod seeded;
mod source;
mod tensor;
mod tokenizer;
mod weight;

use std::{collections::HashMap, fmt, ops::Range};

pub use config::Config;
pub use source::Source;
pub use tensor::Tensor;
pub use tokenizer::{TextStream, Tokenizer};
pub use weight::Weight;

const CONFIG_FILE: &str = "config.json";
const TOKENIZER_FILE: &str = "tokenizer.json";

/// A model's weights, each checked against its [`Config`].
pub struct Model {
    config: Config,
    buffers: Vec<Buffer>,
    extents: HashMap<Weight, Extent>,
}

/// A mapped file, or generated weights.
type Buffer = Box<dyn AsRef<[u8]> + Send + Sync>;

/// Where and how one weight is stored.
struct Extent {
    buffer: usize,
    bytes: Range<usize>,
    format: tensor::Format,
}

impl Model {
    /// The model's sizes and constants.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// One weight. In a tied model, [`Weight::Head`] gives the embedding.
    ///
    /// # Panics
    /// If the weight names a layer that the model does not have.
    pub fn tensor(&self, weight: Weight) -> Tensor<'_> {
        let stored = match weight {
            Weight::Head if self.config.tied => Weight::Embedding,
            _ => weight,
        };
        let extent = &self.extents[&stored];
        let buffer = (*self.buffers[extent.buffer]).as_ref();
        let shape = weight.shape(&self.config);
        Tensor::new(&buffer[extent.bytes.clone()], extent.format, shape)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Model").field("config", &self.config).finish_non_exhaustive()
    }
}
