//! Picks the outputs that a queue asks for.

use super::queue::Front;
use crate::Ports;
use nearbank_kit::prelude::*;

record! {
    /// The fields of every output's [`super::output::Opening`], a bit for each output.
    pub(super) struct Openings {
        idle: Ports,
        passing: Ports,
        entering: Ports,
        adaptive: Ports,
        spare_escape: Ports,
        spare_adaptive: Ports,
        escape_is_emptier: Ports,
    }
}

/// Asks for the lowest idle link that has adaptive room for the front packet. If none has room, it asks for all of the
/// packet's escape outputs that are open. Combinational.
///
/// Where a link will do on both channels, the packet takes the emptier, so that fewer wait behind a blocked one.
#[derive(LogicBlock, Default)]
pub(super) struct Bidder {
    pub front: Signal<In, Front>,
    pub open: Signal<In, Openings>,
    /// The outputs that this queue can take on one escape credit.
    pub without_entry: Signal<In, Ports>,
    /// It must leave the reserve alone.
    pub throttled: Signal<In, bool>,
    pub request: Signal<Out, Ports>,
    /// The request is for the adaptive channel.
    pub adapts: Signal<Out, bool>,
    escapes: Signal<Local, Ports>,
    with_room: Signal<Local, Ports>,
    usable: Signal<Local, Ports>,
    choice: Signal<Local, Ports>,
}

impl Logic for Bidder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.escapes.next = self.front.val().errand.escape
            & self.open.val().idle
            & (self.open.val().entering | (self.open.val().passing & self.without_entry.val()));
        self.with_room.next = self.front.val().errand.adaptive & self.open.val().adaptive;
        if self.throttled.val() {
            self.escapes.next = self.escapes.val() & self.open.val().spare_escape;
            self.with_room.next = self.with_room.val() & self.open.val().spare_adaptive;
        }
        self.usable.next = self.with_room.val() & self.open.val().idle;
        self.choice.next = self.usable.val() & (0 - self.usable.val());

        self.request.next = self.escapes.val();
        self.adapts.next = false;
        if self.with_room.val().any() || (self.throttled.val() && self.front.val().errand.adaptive.any()) {
            self.request.next = self.choice.val();
            self.adapts.next = !(self.choice.val() & self.escapes.val() & self.open.val().escape_is_emptier).any();
        }
        if !self.front.val().occupied || self.front.val().reading {
            self.request.next = 0.into();
        }
    }
}
