//! The benches of the blocks with AXI4-Stream ports, and the signals of such a stream.

pub(super) mod pu;
pub(super) mod router;
#[cfg(test)]
mod tests;

use anyhow::Result;
use rand::Rng;

use crate::rig::{Pins, Receiver, Sender, expect};

/// One transfer.
#[derive(Clone, Debug, Default, PartialEq)]
struct Beat {
    data: Vec<u32>,
    last: bool,
    /// Its `tdest`, `tid` or `tuser`.
    side: u32,
    /// Its `tkeep`, on a stream that has one.
    keep: Option<u32>,
}

/// One cycle on `s_axis`. Between beats, its other signals carry noise.
fn drive_beats(pins: &mut dyn Pins, sender: &mut Sender<Beat>, side_port: &str) {
    let may_start = sender.throttle.is_open(pins.random());
    let noise = Beat {
        data: pins.pieces("s_axis_tdata").iter().map(|_| pins.random().random()).collect(),
        last: pins.random().random(),
        side: pins.random().random::<u32>() & pins.pieces(side_port)[0],
        keep: None,
    };
    let offered = sender.offer(may_start);
    let beat = offered.unwrap_or(&noise);
    pins.set("s_axis_tvalid", offered.is_some());
    pins.set_pieces("s_axis_tdata", &beat.data);
    pins.set("s_axis_tlast", beat.last);
    pins.set_pieces(side_port, &[beat.side]);
    beat.keep.inspect(|&keep| pins.set_pieces("s_axis_tkeep", &[keep]));
    sender.hand_over(pins.cycle(), pins.get("s_axis_tready"));
}

/// Raises `reset` for the coming edge, and checks that these streams withdraw their beats before it.
fn raise_reset(pins: &mut dyn Pins, streams: &[&str]) -> Result<()> {
    pins.raise_reset();
    streams.iter().try_for_each(|stream| {
        expect(pins.cycle(), &format!("{stream}_tvalid in reset"), false, pins.get(&format!("{stream}_tvalid")))
    })
}

/// One cycle on the stream that has the receiver's name. Returns the beat that the coming edge takes. Only a router's
/// stream is `addressed`, with `tid` and `tkeep`.
fn take_beat(pins: &mut dyn Pins, receiver: &mut Receiver<Beat>, addressed: bool) -> Result<Option<Beat>> {
    let port = |signal| format!("{}_{signal}", receiver.name);
    let offered = pins.get::<bool>(&port("tvalid")).then(|| Beat {
        data: pins.pieces(&port("tdata")),
        last: pins.get(&port("tlast")),
        side: if addressed { pins.pieces(&port("tid"))[0] } else { 0 },
        keep: addressed.then(|| pins.pieces(&port("tkeep"))[0]),
    });
    let ready = receiver.throttle.is_open(pins.random());
    pins.set(&port("tready"), ready);
    receiver.take(pins.cycle(), offered, ready)
}
