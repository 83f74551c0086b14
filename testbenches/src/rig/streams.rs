//! Gaps and stalls, and the two ends of a valid/ready stream.
//!
//! The ends keep the handshake. Their owner moves the signals, as ports differ in their names and their simulators.

use std::collections::VecDeque;
use std::fmt::Debug;

use anyhow::Result;
use rand::Rng;

use super::{Random, Rig, expect_bits, pick};

/// Decides in which cycles a sender offers or a receiver listens. The default does in all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throttle {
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

/// The end that sends. It holds each item on offer until that is taken.
pub(crate) struct Sender<T> {
    pub waiting: VecDeque<T>,
    pub throttle: Throttle,
    /// The cycle in which each item was taken.
    pub taken: Vec<u64>,
    /// Cycles in which the block refused an item.
    pub refusals: usize,
    offering: bool,
}

impl<T> Sender<T> {
    pub fn new(throttle: Throttle) -> Self {
        Self { waiting: VecDeque::new(), throttle, taken: vec![], refusals: 0, offering: false }
    }

    /// Whether an item waits and none is on offer.
    pub fn could_start(&self) -> bool {
        !self.offering && !self.waiting.is_empty()
    }

    /// This cycle's item. A new one goes on offer only if it `may_start`.
    pub fn offer(&mut self, may_start: bool) -> Option<&T> {
        self.offering |= may_start && self.could_start();
        self.waiting.front().filter(|_| self.offering)
    }

    /// The item that the coming edge takes, given the block's `ready`.
    pub fn hand_over(&mut self, cycle: u64, ready: bool) -> Option<T> {
        self.refusals += usize::from(self.offering && !ready);
        if !(self.offering && ready) {
            return None;
        }
        self.offering = false;
        self.taken.push(cycle);
        self.waiting.pop_front()
    }

    /// Drops all items and counts, as at a reset.
    pub fn forget(&mut self) {
        *self = Self::new(self.throttle);
    }

    /// One cycle on a rig's ports `STREAM_valid`, `_data` and `_ready`. Returns the item that the coming edge takes.
    pub fn feed(&mut self, rig: &mut Rig, stream: &str, to_pieces: fn(&T) -> Vec<u32>) -> Option<T> {
        let may_start = self.throttle.is_open(&mut rig.random) && rig.is_configured();
        let item = self.offer(may_start);
        rig.set(&format!("{stream}_valid"), item.is_some());
        if let Some(item) = item {
            rig.set_pieces(&format!("{stream}_data"), &to_pieces(item));
        }
        if rig.is_resetting() {
            self.forget();
        }
        let ready = self.offering && rig.get(&format!("{stream}_ready"));
        self.hand_over(rig.cycle(), ready)
    }
}

/// The end that receives. It checks that an item that it has refused stays on offer, and stays as it is.
pub(crate) struct Receiver<T> {
    /// What a failure calls the stream.
    pub name: String,
    pub throttle: Throttle,
    /// The cycle in which each item was taken.
    pub taken: Vec<u64>,
    refused: Option<T>,
}

impl<T: PartialEq + Debug> Receiver<T> {
    pub fn new(name: &str, throttle: Throttle) -> Self {
        Self { name: name.into(), throttle, taken: vec![], refused: None }
    }

    /// The item that the coming edge takes, given the `ready` that the block is shown.
    pub fn take(&mut self, cycle: u64, offered: Option<T>, ready: bool) -> Result<Option<T>> {
        if let Some(refused) = self.refused.take().filter(|refused| Some(refused) != offered.as_ref()) {
            expect_bits(cycle, &format!("{} after a stall", self.name), Some(&refused), offered.as_ref())?;
        }
        if !ready {
            self.refused = offered;
            return Ok(None);
        }
        self.taken.extend(offered.is_some().then_some(cycle));
        Ok(offered)
    }

    /// Lets the block withdraw its offer, as at a reset.
    pub fn forget(&mut self) {
        self.refused = None;
    }
}

/// The item that the coming edge takes from the AXI channel with this prefix.
pub(crate) fn take<T: PartialEq + Debug>(
    rig: &mut Rig,
    channel: &mut Receiver<T>,
    read: impl FnOnce(&mut Rig) -> T,
) -> Result<Option<T>> {
    let ready = channel.throttle.is_open(&mut rig.random);
    rig.set(&format!("{}ready", channel.name), ready);
    let offered = rig.get::<bool>(&format!("{}valid", channel.name)).then(|| read(rig));
    channel.take(rig.cycle(), offered, ready)
}

/// Offers the next item on the AXI channel with this prefix, and returns it if the coming edge takes it.
pub(crate) fn give<T>(
    rig: &mut Rig,
    name: &str,
    channel: &mut Sender<T>,
    drive: impl FnOnce(&mut Rig, &T),
) -> Option<T> {
    let may_start = channel.throttle.is_open(&mut rig.random);
    let item = channel.offer(may_start);
    rig.set(&format!("{name}valid"), item.is_some());
    if let Some(item) = item {
        drive(rig, item);
    }
    channel.hand_over(rig.cycle(), rig.get(&format!("{name}ready")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_holds_its_offer_until_it_is_taken() {
        let mut sender = Sender::new(Throttle::default());
        sender.waiting.extend([7, 8]);
        let mut step = |cycle, may_start, ready| (sender.offer(may_start).copied(), sender.hand_over(cycle, ready));
        assert_eq!(step(0, true, false), (Some(7), None));
        assert_eq!(step(1, false, true), (Some(7), Some(7)));
        assert_eq!(step(2, false, true), (None, None));
        assert_eq!((sender.taken, sender.refusals), (vec![1], 1));
    }

    #[test]
    fn a_refused_item_that_changes_or_goes_is_a_failure() {
        let after_refusal = |offered| {
            let mut receiver = Receiver::new("out", Throttle::default());
            assert_eq!(receiver.take(0, Some(7), false).unwrap(), None);
            receiver.take(1, offered, true).map_err(|error| error.to_string())
        };
        assert_eq!(after_refusal(Some(7)), Ok(Some(7)));
        assert_eq!(after_refusal(None), Err("cycle 1, out after a stall: expected Some(0007), got None".into()));
        assert!(after_refusal(Some(8)).is_err());
    }
}
