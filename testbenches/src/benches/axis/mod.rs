//! The benches of the blocks with AXI4-Stream ports, and the two ends of such a stream.

pub(super) mod pu;
pub(super) mod router;

use std::collections::VecDeque;

use anyhow::Result;
use rand::Rng;

use crate::rig::{Pins, Throttle};

/// One transfer.
#[derive(Clone, Debug, Default, PartialEq)]
struct Beat {
    data: Vec<u32>,
    last: bool,
    /// Its `tdest`, `tid` or `tuser`.
    side: u32,
}

/// Offers beats on `s_axis`, and holds each until it is taken. In between, the other signals carry noise.
struct Master {
    waiting: VecDeque<Beat>,
    throttle: Throttle,
    /// The cycle in which each beat was taken.
    taken: Vec<u64>,
    side_port: &'static str,
    offering: bool,
}

impl Master {
    fn new(side_port: &'static str, throttle: Throttle) -> Self {
        Self { waiting: VecDeque::new(), throttle, taken: vec![], side_port, offering: false }
    }

    fn step(&mut self, pins: &mut impl Pins) {
        self.offering |= self.throttle.is_open(pins.random()) && !self.waiting.is_empty();
        let noise = Beat {
            data: pins.pieces("s_axis_tdata").iter().map(|_| pins.random().random()).collect(),
            last: pins.random().random(),
            side: pins.random().random::<u32>() & pins.pieces(self.side_port)[0],
        };
        let beat = self.waiting.front().filter(|_| self.offering).unwrap_or(&noise);
        pins.set("s_axis_tvalid", self.offering);
        pins.set_pieces("s_axis_tdata", &beat.data);
        pins.set("s_axis_tlast", beat.last);
        pins.set_pieces(self.side_port, &[beat.side]);
        if self.offering && pins.get("s_axis_tready") {
            self.offering = false;
            self.waiting.pop_front();
            self.taken.push(pins.cycle());
        }
    }
}

/// Takes beats from a stream, and checks that one that it has refused stays as it is.
struct Slave {
    throttle: Throttle,
    /// The cycle in which each beat was taken.
    taken: Vec<u64>,
    stream: &'static str,
    side_port: Option<&'static str>,
    refused: Option<Beat>,
}

impl Slave {
    fn new(stream: &'static str, side_port: Option<&'static str>, throttle: Throttle) -> Self {
        Self { throttle, taken: vec![], stream, side_port, refused: None }
    }

    fn step(&mut self, pins: &mut impl Pins) -> Result<Option<Beat>> {
        let port = |signal| format!("{}_{signal}", self.stream);
        let offered = pins.get::<bool>(&port("tvalid")).then(|| Beat {
            data: pins.pieces(&port("tdata")),
            last: pins.get(&port("tlast")),
            side: self.side_port.map_or(0, |side| pins.pieces(side)[0]),
        });
        if self.refused.is_some() {
            pins.expect_bits(&format!("{} after a stall", self.stream), &self.refused, &offered)?;
        }
        let ready = self.throttle.is_open(pins.random());
        pins.set(&port("tready"), ready);
        self.refused = offered.clone().filter(|_| !ready);
        let taken = offered.filter(|_| ready);
        self.taken.extend(taken.as_ref().map(|_| pins.cycle()));
        Ok(taken)
    }
}
