//! Stands in for a kernel. Unlike one, it keeps every register, so a waveform can show them.

use super::logic::Logic;
use crate::compile::Machine;
use crate::sim::{Instances, Outcome, unequal};
use crate::{LANES, Lanes};

/// Runs a group of instances of a [`Machine`] that has no delay lines.
pub(crate) struct LaneInterpreter {
    machine: Machine,
    clocked: Logic<LANES>,
    derived: Logic<LANES>,
}

impl LaneInterpreter {
    pub fn new(machine: Machine) -> Self {
        let [clocked, derived] =
            [&machine.clocked, &machine.derived].map(|updates| Logic::new(&machine.graph, updates.clone()));
        Self { machine, clocked, derived }
    }

    /// Does what a kernel does, and skips nothing.
    pub fn tick(&mut self, instances: &mut Instances, slots: &mut [Lanes], is_edge: bool) -> Outcome {
        let mut outcome = Outcome::default();
        if is_edge {
            outcome = update(&self.machine, &mut self.clocked, instances, slots);
            for (memory, ram) in self.machine.memories.iter().zip(&mut instances.rams) {
                outcome.stirred |= u64::from(ram.tick_apart(slots, memory.slots(), memory.words));
            }
        }
        outcome.published |= update(&self.machine, &mut self.derived, instances, slots).published;
        outcome
    }
}

fn update(machine: &Machine, logic: &mut Logic<LANES>, instances: &mut Instances, slots: &mut [Lanes]) -> Outcome {
    let (mut outcome, in_use) = (Outcome::default(), u16::MAX >> (LANES - instances.count));
    logic.update(&machine.graph, bytemuck::must_cast_slice_mut(slots), |slot, old, new| {
        let lanes = unequal(old, new) & in_use;
        outcome.stirred |= u64::from(lanes != 0);
        if let Some(bundle) = machine.slots[slot].bundle.filter(|_| lanes != 0) {
            instances.changed[bundle] |= lanes;
            outcome.published |= 1 << bundle;
        }
    });
    outcome
}
