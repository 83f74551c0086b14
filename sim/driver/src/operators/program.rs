//! A microbatch's instructions, with the operator that each belongs to.

use std::ops::Range;

use nearbank_circuits::isa::{Address, ChannelId, Instruction, Opcode};

use super::memory::BankAddress;
use super::{Operator, Phase, TensorGroup};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Token {
    /// Whose KV cache it extends.
    pub query: usize,
    pub id: usize,
    pub position: usize,
    /// Its sequence takes LongRoPE's short factors.
    pub is_short: bool,
}

/// What a pipeline stage works on at one time: tokens of a prompt, or one each of several queries.
#[derive(Clone, Debug)]
pub(crate) struct Microbatch {
    pub tokens: Vec<Token>,
    /// Without logits, they only extend their KV caches.
    pub wants_logits: bool,
    /// Each layer sends its residual streams to the host.
    pub reports_layers: bool,
    /// Those that the last router chose for each token, the best first.
    pub experts: Vec<Vec<usize>>,
}

impl Microbatch {
    pub fn new(tokens: Vec<Token>, wants_logits: bool) -> Self {
        Self { tokens, wants_logits, reports_layers: false, experts: vec![] }
    }
}

/// What an instruction is part of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label {
    pub stage: usize,
    pub layer: Option<usize>,
    pub phase: Option<Phase>,
    pub operator: Operator,
    /// For `RD_HOST`, whose words they are, counting the microbatch's tokens.
    pub token: usize,
}

/// A stage's program under construction, whose channels count from the stage's first. The operators
/// add their methods to it.
pub(crate) struct Program {
    pub instructions: Vec<Instruction>,
    pub labels: Vec<Label>,
    /// For new instructions.
    pub label: Label,
    pub microbatch: Microbatch,
    pub group: TensorGroup,
    pub channels: usize,
    first_channel: ChannelId,
    /// Where each segment starts. All programs of a group have the same number.
    segments: Vec<usize>,
    /// A DRAM row that any operator may overwrite.
    pub scratch_row: BankAddress,
    /// A Shared Buffer word of ones.
    pub ones: Address,
    /// It ends with a router, and more follows once the host has the choice.
    pub pauses: bool,
    /// See [`Program::postpone`].
    postponed: Option<(Instruction, Label)>,
}

impl Program {
    pub fn new(
        stage: usize,
        microbatch: &Microbatch,
        group: TensorGroup,
        channels: &Range<ChannelId>,
        scratch_row: BankAddress,
        ones: Address,
    ) -> Self {
        Self {
            instructions: vec![],
            labels: vec![],
            label: Label { stage, layer: None, phase: None, operator: Operator::Embedding, token: 0 },
            microbatch: microbatch.clone(),
            group,
            channels: channels.end - channels.start,
            first_channel: channels.start,
            segments: vec![0],
            scratch_row,
            ones,
            pauses: false,
            postponed: None,
        }
    }

    pub fn start_segment(&mut self) {
        self.segments.push(self.instructions.len());
    }

    fn segment(&self, index: usize) -> Range<usize> {
        let start = |index| self.segments.get(index).copied().unwrap_or(self.instructions.len());
        start(index)..start(index + 1)
    }

    pub fn push(&mut self, mut instruction: Instruction) {
        self.catch_up();
        // RISCV keeps its argument in the mask's bits.
        if instruction.opcode != Opcode::Riscv {
            instruction.channels = instruction.channels << self.first_channel.0 as u64;
        }
        self.instructions.push(instruction);
        self.labels.push(self.label);
    }

    /// For instructions that fill the wait for the last operator's result. They count as that operator's, like the wait.
    pub fn meanwhile(&mut self, emit: impl FnOnce(&mut Self)) {
        let own = self.label;
        self.label = self.labels.last().copied().unwrap_or(own);
        emit(self);
        self.label = own;
    }

    /// Pushes an instruction of the PNM that must wait for the one before it. What [`Program::overtake`] gives next goes first.
    pub fn postpone(&mut self, instruction: Instruction) {
        self.catch_up();
        self.postponed = Some((instruction, self.label));
    }

    /// For instructions that write no word of the Shared Buffer, and read none that a postponed one writes.
    pub fn overtake(&mut self, emit: impl FnOnce(&mut Self)) {
        let postponed = self.postponed.take();
        emit(self);
        self.postponed = postponed;
    }

    /// A program ends with this.
    pub fn catch_up(&mut self) {
        if let Some((instruction, label)) = self.postponed.take() {
            self.instructions.push(instruction);
            self.labels.push(label);
        }
    }

    /// Takes an instruction from each list in turn.
    pub fn alternate(&mut self, lists: impl IntoIterator<Item = Vec<Instruction>>) {
        alternating(lists.into_iter().map(Vec::into_iter).collect(), |instruction| self.push(instruction));
    }

    pub fn send_to_host(&mut self, token: usize, words: usize, source: Address) {
        self.label.token = token;
        self.push(Instruction::rd_host(words, source));
    }
}

fn alternating<T>(mut lists: Vec<impl Iterator<Item = T>>, mut take: impl FnMut(T)) {
    while !lists.is_empty() {
        lists.retain_mut(|list| list.next().map(&mut take).is_some());
    }
}

/// What the host gives one device at a time.
#[derive(Default)]
pub(crate) struct DeviceProgram {
    pub instructions: Vec<Instruction>,
    pub labels: Vec<Label>,
    /// That of some stage does.
    pub pauses: bool,
}

impl DeviceProgram {
    /// Adds the stages' instructions in turn, so that their channels work at the same time.
    ///
    /// No stage starts a segment before all have ended the last. Transfers open segments, so every
    /// device of a group meets them in the same order, and none waits for one that is waiting for it.
    pub fn interleave(&mut self, stages: &[Program]) {
        self.pauses |= stages.iter().any(|stage| stage.pauses);
        for segment in 0..stages.iter().map(|stage| stage.segments.len()).max().unwrap_or(0) {
            let lists = stages.iter().map(|stage| stage.segment(segment).map(move |index| (stage, index)));
            alternating(lists.collect(), |(stage, index)| self.push(stage.instructions[index], stage.labels[index]));
        }
    }

    /// Moves what a stage has so far to the end.
    pub fn append(&mut self, stage: &mut Program) {
        self.instructions.append(&mut stage.instructions);
        self.labels.append(&mut stage.labels);
    }

    pub fn push(&mut self, instruction: Instruction, label: Label) {
        self.instructions.push(instruction);
        self.labels.push(label);
    }
}

impl AsRef<[Instruction]> for DeviceProgram {
    fn as_ref(&self) -> &[Instruction] {
        &self.instructions
    }
}
