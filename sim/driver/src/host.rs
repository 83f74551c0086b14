//! All that the host does with a device's words during a token: collecting logits.

use std::collections::VecDeque;

use nearbank_engine::{Host, Word};

/// Joins FP32 logits from their halves. A batch arrives as its high halves, and then its low ones.
pub(crate) struct LogitCollector {
    /// The words of logits in each batch to come.
    batches: VecDeque<usize>,
    received: Vec<Word>,
    pub logits: Vec<f32>,
}

impl LogitCollector {
    pub fn new(batches: Vec<usize>) -> Self {
        Self { batches: batches.into(), received: vec![], logits: vec![] }
    }
}

impl Host for LogitCollector {
    fn receive(&mut self, word: Word) {
        self.received.push(word);
        if let Some(&words) = self.batches.front().filter(|&words| self.received.len() == 2 * words) {
            let (high, low) = self.received.split_at(words);
            let halves = high.as_flattened().iter().zip(low.as_flattened());
            self.logits.extend(halves.map(|(&high, &low)| f32::from_bits(u32::from(high) << 16 | u32::from(low))));
            self.received.clear();
            self.batches.pop_front();
        }
    }

    fn supply(&mut self) -> Option<Word> {
        None
    }
}
