//! What any bench of a lone router does with its ports.

use nearbank_circuits::torus::{AXES, FlowControl, LinkControl};
use rust_hdl_core::prelude::ToBits;

use crate::rig::Pins;

/// Tells the router where it is, and how many slots a queue has.
pub(crate) fn place(pins: &mut dyn Pins, position: [usize; AXES], sizes: [usize; AXES], slots: usize) {
    for axis in 0..AXES {
        pins.set_pieces(&format!("position_{axis}"), &[position[axis] as u32]);
        pins.set_pieces(&format!("size_{axis}"), &[sizes[axis] as u32]);
    }
    pins.set("flow", FlowControl { slots: slots.to_bits(), without_bubble: false });
}

/// What comes back of a link's control. Unless the router is its ring's origin, the wire does that one's job of
/// turning the survey's first lap into the second.
pub(crate) fn looped_back(mut control: LinkControl, position: [usize; AXES], link: usize) -> LinkControl {
    if position[link / 2] != 0 {
        control.survey = control.survey << 1;
    }
    control
}
