//! Four routers in a ring along x, given frames that break the rules.

use nearbank_circuits::Circuit;
use nearbank_circuits::axis::AxisRouterStatus;
use nearbank_circuits::torus::{Routing, SLOTS};

use super::router::address;
use super::{Beat, drive_beats, take_beat};
use crate::benches::BenchOptions;
use crate::benches::torus::wiring::place;
use crate::rig::{Receiver, Rig, Sender, Throttle};

const NODES: usize = 4;
/// More packets than there are credits and slots between a sender and its router's links.
const LONG_FRAME: usize = 100;
const CYCLES: usize = 400;

/// What a node has seen.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen {
    /// The first word of each beat.
    words: Vec<u32>,
    dropped: bool,
    tdest_changed: bool,
}

/// Beat `index` carries `first_word + index`, and has the `tdest` that `to` gives it.
fn frame(first_word: u32, beats: usize, to: impl Fn(usize) -> [usize; 3]) -> Vec<Beat> {
    let beat = |index: usize| Beat {
        data: vec![first_word + index as u32, 0],
        last: index + 1 == beats,
        side: address(to(index), false),
        keep: Some(0xff),
    };
    (0..beats).map(beat).collect()
}

/// Node 0 sends the beats.
fn run_ring(routing: Routing, beats: Vec<Beat>) -> Vec<Seen> {
    let node = |x| {
        let mut rig = Rig::new(Circuit::AxisRouter(routing), &BenchOptions::default()).unwrap();
        place(&mut rig, [x, 0, 0], [NODES, 1, 1], SLOTS);
        rig.raise_reset();
        (rig, Receiver::new("m_axis", Throttle::default()))
    };
    let (mut nodes, mut seen) = ((0..NODES).map(node).collect::<Vec<_>>(), vec![Seen::default(); NODES]);
    let mut sender = Sender::new(Throttle::default());
    sender.waiting.extend(beats);
    for _ in 0..CYCLES {
        for x in 0..NODES {
            for (link, neighbour) in [(x + 1) % NODES, (x + NODES - 1) % NODES].into_iter().enumerate() {
                for signal in ["data", "control"] {
                    let value = nodes[x].0.pieces(&format!("outgoing_{link}_{signal}"));
                    nodes[neighbour].0.set_pieces(&format!("incoming_{}_{signal}", link ^ 1), &value);
                }
            }
        }
        drive_beats(&mut nodes[0].0, &mut sender, "s_axis_tdest");
        for ((rig, receiver), seen) in nodes.iter_mut().zip(&mut seen) {
            seen.words.extend(take_beat(rig, receiver, true).unwrap().map(|beat| beat.data[0]));
            let status: AxisRouterStatus = rig.get("status");
            (seen.dropped, seen.tdest_changed) = (status.router.dropped, status.tdest_changed);
            rig.tick().unwrap();
        }
    }
    seen
}

#[test]
fn a_frame_for_a_node_outside_the_torus_is_dropped_and_flagged_and_the_next_arrives() {
    for &routing in Routing::ALL {
        for outside in [[5, 0, 0], [4, 0, 0], [1, 1, 0], [1, 31, 0], [0, 0, 1]] {
            let frames = [frame(0, LONG_FRAME, |_| outside), frame(500, 1, |_| outside), frame(1000, 9, |_| [3, 0, 0])];
            let mut expected = vec![Seen::default(); NODES];
            (expected[0].dropped, expected[3].words) = (true, (1000..1009).collect());
            assert_eq!(run_ring(routing, frames.concat()), expected, "{routing:?} to {outside:?}");
        }
    }
}

#[test]
fn a_frame_goes_where_its_first_beat_says_and_a_change_is_flagged() {
    for &routing in Routing::ALL {
        for (later, from_beat) in [([2, 0, 0], 1), ([2, 0, 0], 7), ([2, 0, 0], 19), ([1, 31, 0], 3)] {
            let changing = frame(0, 20, |beat| if beat < from_beat { [1, 0, 0] } else { later });
            let mut expected = vec![Seen::default(); NODES];
            (expected[0].tdest_changed, expected[1].words, expected[2].words) = (true, (0..20).collect(), vec![1000]);
            let frames = [changing, frame(1000, 1, |_| [2, 0, 0])];
            assert_eq!(run_ring(routing, frames.concat()), expected, "{routing:?} from beat {from_beat}");
        }
    }
}
