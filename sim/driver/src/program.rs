//! A token's instructions, with the operator that each belongs to.

use std::fmt;

use nearbank_circuits::isa::Instruction;

use crate::memory::Address;

/// A part of a model, for reporting where the cycles go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Operator {
    /// Fetching the token's embedding and its position's constants.
    Embedding,
    /// RMSNorm or LayerNorm.
    Norm,
    /// The query, key and value projections.
    QueryKeyValue,
    /// Rotary position embedding, and scaling the queries.
    Rope,
    /// Appending to the KV cache.
    CacheAppend,
    /// Queries times keys.
    Scores,
    /// Maximum, subtraction and exponential, and the division after the values.
    Softmax,
    /// Attention weights times values.
    Values,
    /// The attention's output projection.
    AttentionOutput,
    /// The up projection and the activation, with the gate if there is one.
    GateUp,
    /// The down projection.
    Down,
    /// Residual additions.
    Residual,
    /// The output head, and sending the logits to the host.
    Head,
}

impl fmt::Display for Operator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Operator::Embedding => "embedding",
            Operator::Norm => "norm",
            Operator::QueryKeyValue => "qkv",
            Operator::Rope => "rope",
            Operator::CacheAppend => "kv-append",
            Operator::Scores => "scores",
            Operator::Softmax => "softmax",
            Operator::Values => "values",
            Operator::AttentionOutput => "attention-out",
            Operator::GateUp => "gate-up",
            Operator::Down => "down",
            Operator::Residual => "residual",
            Operator::Head => "head",
        })
    }
}

/// A program under construction. The operators add their methods to it.
pub(crate) struct Program {
    pub instructions: Vec<Instruction>,
    pub operators: Vec<Operator>,
    /// The words of logits in each batch that it sends to the host.
    pub logit_batches: Vec<usize>,
    /// What new instructions are counted under.
    pub operator: Operator,
    pub channels: usize,
    /// A DRAM row that any operator may overwrite.
    pub scratch_row: Address,
    /// A Shared Buffer word of ones.
    pub ones: usize,
}

impl Program {
    pub fn new(channels: usize, scratch_row: Address, ones: usize) -> Self {
        Self {
            instructions: vec![],
            operators: vec![],
            logit_batches: vec![],
            operator: Operator::Embedding,
            channels,
            scratch_row,
            ones,
        }
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
        self.operators.push(self.operator);
    }

    /// Sends `words` words of FP32 logits at `source`: their high halves, and then their low ones.
    pub fn send_logits(&mut self, words: usize, source: usize) {
        self.push(Instruction::rd_host(2 * words, source));
        self.logit_batches.push(words);
    }
}
