//! What each stage has of each device, and of the model.

use std::ops::Range;

use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::{Address, Cell, ChannelId};
use nearbank_engine::{Location, System, Word};

use super::shapes::Allotment;
use super::task::Task;
use crate::Plan;
use crate::operators::{Phase, TensorGroup};

/// The choices that a plan leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arrangement {
    /// The stages that a group runs side by side. With one, stages that outnumber the groups are merged.
    pub beside: usize,
    /// A limit on the copies of a KV head that spare channels and devices hold.
    pub most_copies: Option<usize>,
}

/// Where a partition finds a token's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Embedding {
    Own,
    InHead,
}

/// One stage's part of one device.
#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub stage: usize,
    pub group: TensorGroup,
    pub channels: Range<ChannelId>,
    pub first_word: Address,
    pub tasks: Vec<Task>,
    pub embedding: Option<Embedding>,
}

impl Partition {
    pub fn new(plan: &Plan, beside: usize, allotment: Allotment, [stage, rank]: [usize; 2], tasks: Vec<Task>) -> Self {
        let first_channel = ChannelId(stage % beside * allotment.channels);
        Self {
            stage,
            group: TensorGroup { master: stage / beside * plan.width, rank, width: plan.width },
            channels: first_channel..first_channel + allotment.channels,
            first_word: Address(stage % beside * allotment.buffer_words),
            tasks,
            embedding: ((stage, rank) == (0, 0)).then_some(Embedding::Own),
        }
    }

    pub fn embeds(&self) -> bool {
        self.embedding.is_some()
    }

    /// Those of which it runs any part.
    pub fn layers(&self) -> Range<usize> {
        let last = &self.tasks[self.tasks.len() - 1];
        self.tasks[0].layer..last.layer + usize::from(last.phase != Phase::Head)
    }

    /// Writes straight into its cells, counting channels from its first.
    pub fn store_in(&self, system: &mut System) -> impl FnMut(ChannelId, Cell, &Word) {
        |channel, cell, word| {
            let Location { device, channel, cell } = self.locate(channel, cell);
            system.cells(device, channel).write(cell, word)
        }
    }

    /// A cell of one of its channels, which are counted from its first.
    pub fn locate(&self, ChannelId(offset): ChannelId, cell: Cell) -> Location {
        Location { device: self.group.device(), channel: (self.channels.start + offset).0, cell }
    }
}

impl Plan {
    /// In order of preference. Each asks less of the device than the one before.
    pub(super) fn arrangements(&self, size: DeviceSize) -> impl Iterator<Item = Arrangement> {
        // A stage without a microbatch would leave its channels idle.
        let is_full = self.queries.div_ceil(self.queries_at_once()) >= self.stages;
        let side_by_side =
            Some(self.stages_in_group()).filter(|sharing| is_full && (2..=size.channels()).contains(sharing));
        let schedules = side_by_side.into_iter().chain([1]);
        schedules.flat_map(|beside| [None, Some(2), Some(1)].map(|most_copies| Arrangement { beside, most_copies }))
    }

    /// The stages that are left after merging.
    pub(super) fn stages_under(&self, arrangement: Arrangement) -> usize {
        self.stages.min(self.devices / self.width * arrangement.beside)
    }
}
