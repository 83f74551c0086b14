//! Gaps and stalls, and the sending end of a stream.

use std::collections::VecDeque;

use rand::Rng;

use super::{Random, Rig, pick};

/// Decides in which cycles a sender offers or a receiver listens. The default does in all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Throttle {
    /// The chance of a pause in this spell, and the cycles left of it.
    pause_chance: f64,
    spell: u32,
    /// What later spells draw their chance from; none if it is zero.
    later_chances: &'static [f64],
}

impl Throttle {
    /// Spells at full rate, with a few gaps and with many. It starts at full rate.
    pub const RANDOM: Self = Self { pause_chance: 0.0, spell: 50, later_chances: &[0.0, 0.0, 0.1, 0.5, 0.9] };

    /// Shut for this long, then open for good.
    pub fn shut_for(cycles: u32) -> Self {
        Self { pause_chance: 1.0, spell: cycles, later_chances: &[] }
    }

    /// Call it once a cycle.
    pub fn is_open(&mut self, random: &mut Random) -> bool {
        if self.spell == 0 {
            self.pause_chance = if self.later_chances.is_empty() { 0.0 } else { pick(random, self.later_chances) };
            self.spell = random.random_range(10..100);
        }
        self.spell -= 1;
        !random.random_bool(self.pause_chance)
    }
}

/// Sends items into a block's stream port, holding each until it is taken.
pub(crate) struct Feed<T> {
    pub waiting: VecDeque<T>,
    pub throttle: Throttle,
    /// The cycle in which each item was taken.
    pub taken: Vec<u64>,
    /// Cycles in which the block refused an item.
    pub refusals: usize,
    ports: [String; 3],
    to_pieces: fn(&T) -> Vec<u32>,
    offering: bool,
}

impl<T> Feed<T> {
    pub fn new(stream: &str, to_pieces: fn(&T) -> Vec<u32>) -> Self {
        let ports = ["valid", "data", "ready"].map(|signal| format!("{stream}_{signal}"));
        let (waiting, throttle) = (VecDeque::new(), Throttle::default());
        Self { waiting, throttle, taken: vec![], refusals: 0, ports, to_pieces, offering: false }
    }

    /// Drives this cycle's inputs, and returns the item that the coming edge takes. A reset drops all items.
    pub fn step(&mut self, rig: &mut Rig) -> Option<T> {
        let [valid, data, ready] = &self.ports;
        let may_offer = self.throttle.is_open(&mut rig.random) && rig.is_configured();
        if let Some(item) = self.waiting.front().filter(|_| may_offer && !self.offering) {
            rig.set_pieces(data, &(self.to_pieces)(item));
            self.offering = true;
        }
        rig.set(valid, self.offering);
        if rig.is_resetting() {
            self.waiting.clear();
            self.taken.clear();
            (self.offering, self.refusals) = (false, 0);
        } else if self.offering && rig.get(ready) {
            self.offering = false;
            self.taken.push(rig.cycle());
            return self.waiting.pop_front();
        }
        self.refusals += usize::from(self.offering);
        None
    }
}
