//! All that the host does during a token: scalar reciprocals and square roots, and collecting logits.

use std::collections::VecDeque;

use half::bf16;
use nearbank_circuits::float::LANES;
use nearbank_engine::{Host, Word};

/// What to do with some words of FP32 values.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HostTask {
    /// For lane 0 of each of `words`, return a word filled with `1 / x`.
    Reciprocal { words: usize },
    /// For lane 0 of one word, return a word filled with `sqrt(numerator / x)`.
    InverseRoot { numerator: f32 },
    /// Keep every lane.
    Logits { words: usize },
}

impl HostTask {
    /// Words of values; each arrives as two words of halves.
    pub fn words(self) -> usize {
        match self {
            HostTask::Reciprocal { words } | HostTask::Logits { words } => words,
            HostTask::InverseRoot { .. } => 1,
        }
    }
}

#[derive(Default)]
pub(crate) struct ScalarHost {
    tasks: VecDeque<HostTask>,
    received: Vec<Word>,
    replies: VecDeque<Word>,
    pub logits: Vec<f32>,
    /// Activation values that the host computed.
    pub operations: u64,
}

impl ScalarHost {
    pub fn new(tasks: Vec<HostTask>) -> Self {
        Self { tasks: tasks.into(), ..Self::default() }
    }

    fn reply(&mut self, value: f32) {
        self.replies.push_back([bf16::from_f32(value).to_bits(); LANES]);
        self.operations += 1;
    }
}

impl Host for ScalarHost {
    fn receive(&mut self, word: Word) {
        self.received.push(word);
        let Some(&task) = self.tasks.front().filter(|task| self.received.len() == 2 * task.words()) else { return };
        self.tasks.pop_front();
        let received = std::mem::take(&mut self.received);
        let (high, low) = received.split_at(task.words());
        for (high, low) in high.iter().zip(low) {
            let values: [f32; LANES] =
                std::array::from_fn(|lane| f32::from_bits(u32::from(high[lane]) << 16 | u32::from(low[lane])));
            match task {
                HostTask::Reciprocal { .. } => self.reply(values[0].recip()),
                HostTask::InverseRoot { numerator } => self.reply((numerator / values[0]).sqrt()),
                HostTask::Logits { .. } => self.logits.extend(values),
            }
        }
    }

    fn supply(&mut self) -> Option<Word> {
        self.replies.pop_front()
    }
}
