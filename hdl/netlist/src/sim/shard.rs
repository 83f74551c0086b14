//! The part of a simulation that one thread owns: groups of instances and the wires out of them.

use std::ops::Range;

use super::Instances;
use super::kernel::{Detected, OUTPUTS, Runnable};
use super::link::{Link, State};
use super::port::Place;
use crate::interpret::LaneInterpreter;
use crate::{LANES, Lanes};

pub(super) enum Runner {
    Compiled(Runnable),
    Interpreted(Box<dyn LaneInterpreter>),
}

/// Up to sixteen instances of one block type.
pub(super) struct Group {
    pub runner: Runner,
    pub first_slot: usize,
    /// Where its outputs start in [`Shard::bundles`].
    pub first_bundle: usize,
    pub instances: Instances,
}

/// Words whose changes are seen together: a group's output, or an input of the top.
#[derive(Default)]
pub(super) struct Bundle {
    /// In [`Shard::links`].
    pub links: Range<usize>,
    /// For an input, the lanes that were set to a new value since the last edge.
    pub changed: u16,
}

/// The words that another shard sends for one link: they land in slots, and go on from there.
pub(super) struct Arrival {
    pub landing: Range<usize>,
    pub link: Link,
}

/// Aligned to the pair of cache lines that a processor fetches together: its thread writes it in every cycle.
#[repr(align(128))]
pub(super) struct Shard {
    simd: Detected,
    pub groups: Vec<Group>,
    pub bundles: Vec<Bundle>,
    pub links: Vec<Link>,
    pub arrivals: Vec<Arrival>,
    pub state: State,
    skip_idle: bool,
    /// The inputs' bundles that have changed lanes.
    set_inputs: Vec<usize>,
    /// The groups whose outputs this edge has changed, with their [`super::Outcome::published`].
    publishers: Vec<(usize, u64)>,
}

/// The bits that are set, lowest first.
#[inline(always)]
fn bits_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

#[inline(always)]
pub(super) fn lanes_of(mask: u16) -> impl Iterator<Item = usize> {
    bits_of(mask.into()).map(|lane| lane % LANES)
}

/// Moves a short list to a long allocation of the calling thread's, away from the cache lines of other threads.
fn keep_apart<T>(list: &mut Vec<T>) {
    const SPARE_BYTES: usize = 4096;
    let mut own = Vec::with_capacity(list.len() + SPARE_BYTES / size_of::<T>());
    own.append(list);
    *list = own;
}

impl Shard {
    /// Shard `index` of `count`, still empty.
    pub fn new(index: usize, count: usize, simd: Detected, skip_idle: bool) -> Self {
        let state = State { shard: index, outboxes: vec![vec![]; count], ..State::default() };
        let (groups, bundles, links, arrivals, set_inputs, publishers) = Default::default();
        Self { simd, groups, bundles, links, arrivals, state, skip_idle, set_inputs, publishers }
    }

    /// Readies the lists that every cycle writes for a run on the calling thread.
    pub fn move_in(&mut self) {
        let State { dirty, awake, outboxes, .. } = &mut self.state;
        [dirty, awake].into_iter().for_each(keep_apart);
        outboxes.iter_mut().for_each(keep_apart);
        keep_apart(outboxes);
        keep_apart(&mut self.set_inputs);
        keep_apart(&mut self.publishers);
    }

    /// Adds slots that hold zero, and gives the first.
    pub fn add_slots(&mut self, count: usize) -> usize {
        let first = self.state.slots.len();
        self.state.slots.resize(first + count, Lanes::default());
        first
    }

    /// Adds a group whose first edge skips nothing.
    pub fn add_group(&mut self, group: Group) {
        self.groups.push(group);
        self.state.dirty.push(0);
        self.state.awake.resize(self.groups.len().div_ceil(64), 0);
        self.state.mark_dirty(self.groups.len() - 1, u64::MAX);
    }

    /// Drives all lanes of consecutive words of one of the top's inputs.
    #[inline]
    pub fn drive(&mut self, first: &Place, words: &[Lanes]) {
        let changed = self.simd.replace(&mut self.state.slots[first.slot..][..words.len()], words);
        if changed != 0 {
            self.mark_input(first.bundle, changed);
        }
    }

    /// Notes new values in an input's lanes, for [`Shard::send_inputs`].
    #[inline]
    pub fn mark_input(&mut self, bundle: usize, lanes: u16) {
        let changed = &mut self.bundles[bundle].changed;
        if *changed == 0 {
            self.set_inputs.push(bundle);
        }
        *changed |= lanes;
    }

    /// Moves the inputs that were set along their wires.
    pub fn send_inputs(&mut self) {
        if self.set_inputs.is_empty() {
            return;
        }
        self.simd.within(
            #[inline(always)]
            |simd| {
                while let Some(bundle) = self.set_inputs.pop() {
                    let Bundle { links, changed } = &mut self.bundles[bundle];
                    self.state.propagate(simd, &self.links[links.clone()], std::mem::take(changed));
                }
            },
        );
    }

    /// The length of a message for each of its arrivals.
    pub fn arrival_words(&self) -> usize {
        self.arrivals.iter().map(|arrival| 1 + arrival.landing.len()).sum()
    }

    /// Takes in what another shard has put in its outbox for this one.
    pub fn receive(&mut self, mut messages: &[u32]) {
        self.simd.within(
            #[inline(always)]
            |simd| {
                while let Some((&arrival, rest)) = messages.split_first() {
                    let Arrival { landing, link } = &self.arrivals[arrival as usize];
                    let words;
                    (words, messages) = rest.split_at(landing.len());
                    bytemuck::must_cast_slice_mut(&mut self.state.slots)[landing.clone()].copy_from_slice(words);
                    self.state.follow(simd, link);
                }
            },
        );
    }

    /// Applies a clock edge to every group that is awake, or just computes the outputs, and
    /// then moves the changed outputs along the wires.
    pub fn advance(&mut self, edge: bool) {
        self.send_inputs();
        self.simd.within(
            #[inline(always)]
            |simd| {
                self.clock(edge);
                self.publish(simd);
            },
        );
    }

    /// Computes the outputs of the only group again, if an input that they follow has changed.
    #[inline]
    pub fn settle_top(&mut self) {
        if self.state.dirty[0] & OUTPUTS != 0
            && let Group { runner: Runner::Compiled(kernel), instances, .. } = &mut self.groups[0]
        {
            kernel.call(instances, &mut self.state.slots, OUTPUTS, false);
            self.state.dirty[0] &= !OUTPUTS;
        }
    }

    #[inline(always)]
    fn clock(&mut self, edge: bool) {
        let State { slots, dirty, awake, .. } = &mut self.state;
        let kept = if edge && self.skip_idle { 0 } else { u64::MAX };
        for (chunk, awake) in awake.iter_mut().enumerate() {
            for bit in bits_of(*awake) {
                let index = 64 * chunk + bit;
                let Group { runner, first_slot, instances, .. } = &mut self.groups[index];
                let (slots, dirty) = (&mut slots[*first_slot..], &mut dirty[index]);
                let outcome = match runner {
                    Runner::Compiled(kernel) => kernel.call(instances, slots, *dirty, edge),
                    Runner::Interpreted(interpreter) => interpreter.tick(instances, slots, edge),
                };
                *dirty = outcome.dirty | kept;
                *awake ^= u64::from(*dirty == 0) << bit;
                if outcome.published != 0 {
                    self.publishers.push((index, outcome.published));
                }
            }
        }
    }

    #[inline(always)]
    fn publish(&mut self, simd: Detected) {
        for &(index, published) in &self.publishers {
            let Group { first_bundle, instances, .. } = &mut self.groups[index];
            for bundle in bits_of(published) {
                let links = &self.links[self.bundles[*first_bundle + bundle].links.clone()];
                self.state.propagate(simd, links, std::mem::take(&mut instances.changed[bundle]));
            }
        }
        self.publishers.clear();
    }
}
