//! The kit's queues against `VecDeque`, to the cycle.

use std::collections::VecDeque;

use nearbank_kit::prelude::{Bits, DeepQueue, Queue, SkidQueue};
use nearbank_netlist::{Design, Interpreter, lower_new};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Sample = Bits<16>;

/// The writer obeys `room` two cycles late. Each word must be on offer as soon as it is the oldest and `latency` cycles old.
fn keeps_its_data_sheet(design: Design, latency: usize, capacity: usize) {
    let (mut queue, mut random) = (Interpreter::new(&design).unwrap(), ChaCha8Rng::seed_from_u64(1));
    let (mut held, mut rooms, mut fullest) = (VecDeque::new(), VecDeque::from([false; 2]), 0);
    let mut rates = [0.0; 2];
    for cycle in 0..20_000 {
        if cycle % 200 == 0 {
            rates = rates.map(|_| [0.05, 0.5, 0.9, 1.0][random.random_range(0..4)]);
        }
        let due = held.front().filter(|&&(pushed, _)| cycle >= pushed + latency).map(|&(_, word)| word);
        assert_eq!((queue.get("head_valid") == [1]).then(|| queue.get("head_data")[0]), due, "in cycle {cycle}");

        rooms.push_back(queue.get("room") == [1]);
        let (push, ready) = (rooms.pop_front().unwrap() && random.random_bool(rates[0]), random.random_bool(rates[1]));
        let (reset, word) = (cycle == 0 || random.random_bool(0.001), u32::from(random.random::<u16>()));
        for (port, value) in
            [("push", push.into()), ("head_ready", ready.into()), ("reset", reset.into()), ("data", word)]
        {
            queue.set(port, &[value]);
        }
        queue.tick();
        held.drain(..usize::from(ready && due.is_some()));
        held.extend(push.then_some((cycle, word)));
        if reset {
            (held, rooms) = (VecDeque::new(), VecDeque::from([false; 2]));
        }
        fullest = fullest.max(held.len());
    }
    assert!(fullest >= capacity, "it held {fullest} at most");
}

#[test]
fn each_queue_offers_its_words_in_order_and_without_a_gap() {
    keeps_its_data_sheet(lower_new(Queue::<Sample, 4, 12>::default).unwrap(), 2, 15);
    keeps_its_data_sheet(lower_new(SkidQueue::<Sample, 4, 12>::default).unwrap(), 3, 17);
    keeps_its_data_sheet(lower_new(DeepQueue::<Sample, 6, 60>::default).unwrap(), 6, 63);
}
