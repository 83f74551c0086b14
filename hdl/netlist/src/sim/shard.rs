//! The part of a simulation that one thread owns: groups of instances and the wires out of them.

use super::kernel::{Detected, Runnable};
use super::ram::Ram;
use crate::simd::Instances;
use crate::{LANES, Lanes};

pub(super) const ALL_LANES: u16 = u16::MAX;

/// Up to sixteen instances of one block type.
pub(super) struct Group {
    pub kernel: Runnable,
    pub first_slot: usize,
    pub count: usize,
    pub rams: Vec<Ram>,
    /// The fan-outs of the group's outputs are `first_fanout..`, one for each entry of `changed`.
    pub first_fanout: usize,
    pub changed: Vec<u16>,
    /// See [`Instances::stirred`].
    pub stirred: u64,
}

/// Lanes of an input slot, and the group to wake when they change.
#[derive(Clone, Copy)]
pub(super) struct Sink {
    pub slot: u32,
    pub group: u32,
    pub shard: u16,
    pub lanes: u16,
}

/// A sink in the same shard that takes several lanes at once.
pub(super) struct Shuffle {
    pub sink: Sink,
    /// The lanes that it takes.
    pub sources: u16,
    /// For [`Detected::shuffle`].
    pub order: Lanes,
}

/// Where the lanes of one output slot go.
#[derive(Default)]
pub(super) struct Fanout {
    pub slot: usize,
    /// Sinks in this shard that take all lanes as they are.
    pub copies: Vec<Sink>,
    pub shuffles: Vec<Shuffle>,
    /// The lanes that have sinks in `scalars`.
    pub scalar_lanes: u16,
    pub scalars: [Vec<Sink>; LANES],
}

pub(super) type Message = (Sink, u32);

pub(super) struct Shard {
    pub simd: Detected,
    pub groups: Vec<Group>,
    pub fanouts: Vec<Fanout>,
    pub state: State,
    skip_idle: bool,
    ticked: Vec<usize>,
}

pub(super) struct State {
    pub shard: usize,
    pub slots: Vec<Lanes>,
    /// A group sleeps once an edge has changed none of its state, until an input changes. A further
    /// edge would start from the same state and inputs, so it could change nothing either.
    pub awake: Vec<bool>,
    /// Values on their way to each other shard.
    pub outboxes: Vec<Vec<Message>>,
}

pub(super) fn lanes_of(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl State {
    #[inline(always)]
    pub fn deliver(&mut self, (sink, value): Message) {
        let slot = &mut self.slots[sink.slot as usize].0;
        if sink.lanes == ALL_LANES {
            *slot = [value; LANES];
        } else {
            lanes_of(sink.lanes).for_each(|lane| slot[lane] = value);
        }
        self.awake[sink.group as usize] = true;
    }

    /// Copies the changed lanes of an output to the inputs that it drives.
    #[inline(always)]
    pub fn propagate(&mut self, simd: Detected, fanout: &Fanout, changed: u16) {
        let source = self.slots[fanout.slot];
        for sink in &fanout.copies {
            self.slots[sink.slot as usize] = source;
            self.awake[sink.group as usize] = true;
        }
        for Shuffle { sink, sources, order } in &fanout.shuffles {
            if sources & changed != 0 {
                simd.shuffle(&mut self.slots[sink.slot as usize], &source, order);
                self.awake[sink.group as usize] = true;
            }
        }
        for lane in lanes_of(changed & fanout.scalar_lanes) {
            for &sink in &fanout.scalars[lane] {
                if sink.shard as usize == self.shard {
                    self.deliver((sink, source.0[lane]));
                } else {
                    self.outboxes[sink.shard as usize].push((sink, source.0[lane]));
                }
            }
        }
    }
}

impl Shard {
    /// Shard `index` of `count`, still empty.
    pub fn new(index: usize, count: usize, simd: Detected, skip_idle: bool) -> Self {
        let state = State { shard: index, slots: vec![], awake: vec![], outboxes: vec![vec![]; count] };
        Self { simd, groups: vec![], fanouts: vec![], state, skip_idle, ticked: vec![] }
    }

    /// Applies a clock edge to every group that is awake, or just computes the outputs, and
    /// then moves the changed outputs along the wires.
    pub fn advance(&mut self, edge: bool) {
        self.simd.within(
            #[inline(always)]
            |simd| self.advance_inline(simd, edge),
        );
    }

    /// Drives all lanes of one of the top's inputs.
    #[inline]
    pub fn drive(&mut self, fanout: usize, value: &Lanes) {
        self.simd.within(
            #[inline(always)]
            |simd| {
                let fanout = &self.fanouts[fanout];
                let old = std::mem::replace(&mut self.state.slots[fanout.slot], *value);
                if old.0.iter().zip(value.0).fold(0, |diff, (old, new)| diff | old ^ new) != 0 {
                    self.state.propagate(simd, fanout, ALL_LANES);
                }
            },
        );
    }

    #[inline(always)]
    fn advance_inline(&mut self, simd: Detected, edge: bool) {
        let State { slots, awake, .. } = &mut self.state;
        self.ticked.clear();
        for (index, awake) in awake.iter_mut().enumerate().filter(|(_, awake)| **awake) {
            let Group { kernel, first_slot, count, rams, changed, stirred, .. } = &mut self.groups[index];
            if !self.skip_idle {
                *stirred = u64::MAX;
            }
            let active = kernel
                .call(Instances { slots: &mut slots[*first_slot..], rams, changed, count: *count, stirred }, edge);
            *awake = active || !edge || !self.skip_idle;
            self.ticked.push(index);
        }
        for group in self.ticked.iter().map(|&index| &self.groups[index]) {
            for (fanout, &changed) in self.fanouts[group.first_fanout..].iter().zip(&group.changed) {
                if changed != 0 {
                    self.state.propagate(simd, fanout, changed);
                }
            }
        }
    }
}
