//! The butterfly network between the Shared Buffer's banks and its ports.

use super::{BufferAccess, Packet};
use crate::pnm::PORTS;
use crate::prelude::*;

/// A registered four-way switch, which settles one base-4 digit of a word's position.
///
/// `access` leads the packets by one cycle, at the input and at the output.
#[derive(LogicBlock, Default)]
struct NetworkNode {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<5>>,
    /// The low bit of the digit.
    pub digit: Signal<In, Bits<3>>,
    /// Words go from ports to banks.
    pub inward: Signal<In, bool>,
    pub access: Signal<In, BufferAccess>,
    pub inputs: [Signal<In, Packet>; 4],
    pub next_access: Signal<Out, BufferAccess>,
    pub switched: Signal<Out, Packet>,
    passed: ControlDelay<BufferAccess, 1>,
    pick: DFF<Bits<2>>,
    packet: DFF<Packet>,
    origin: Signal<Local, Bits<5>>,
    picked: Signal<Local, Packet>,
}

impl Logic for NetworkNode {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, passed, pick);
        dff_setup!(self, clock, packet);
        self.passed.reset.next = self.reset.val();
        self.passed.d.next = self.access.val();
        self.origin.next = self.access.val().base.get_bits::<5>(0);
        if self.inward.val() {
            self.origin.next = self.position.val() - self.origin.val();
        } else if self.access.val().spread {
            self.origin.next = self.position.val() + self.origin.val();
        }
        self.pick.d.next = bit_cast::<2, 5>(self.origin.val() >> self.digit.val());

        self.picked.next = self.inputs[0].val();
        for i in 1..4 {
            if self.pick.q.val() == i.to_bits::<2>() {
                self.picked.next = self.inputs[i].val();
            }
        }
        if self.picked.val().valid {
            self.packet.d.next.word = self.picked.val().word;
        }
        self.packet.d.next.valid = self.picked.val().valid && !self.reset.val();
        self.next_access.next = self.passed.q.val();
        self.switched.next = self.packet.q.val();
    }
}

/// Rotates 32 words by any distance, or copies one to all, in three stages with no conflicts.
///
/// Each stage swaps one digit of a word's position, lowest first, for that of its destination.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Network {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inward: Signal<In, bool>,
    /// A copy for each position, one cycle before the packets.
    pub accesses: [Signal<In, BufferAccess>; PORTS],
    pub inputs: [Signal<In, Packet>; PORTS],
    pub late_accesses: [Signal<Out, BufferAccess>; PORTS],
    pub outputs: [Signal<Out, Packet>; PORTS],
    nodes: Replicas<NetworkNode, { Network::LATENCY * PORTS }>,
    #[default(zero())]
    nothing: Constant<Packet>,
}

impl Network {
    pub const LATENCY: usize = 3;
}

impl Logic for Network {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        for k in 0..PORTS {
            for stage in 0..3 {
                self.nodes[32 * stage + k].clock.next = self.clock.val();
                self.nodes[32 * stage + k].reset.next = self.reset.val();
                self.nodes[32 * stage + k].position.next = k.to_bits();
                self.nodes[32 * stage + k].digit.next = (2 * stage).to_bits();
                self.nodes[32 * stage + k].inward.next = self.inward.val();
            }
            self.nodes[k].access.next = self.accesses[k].val();
            self.nodes[32 + k].access.next = self.nodes[k].next_access.val();
            self.nodes[64 + k].access.next = self.nodes[32 + k].next_access.val();
            for way in 0..4 {
                self.nodes[k].inputs[way].next = self.inputs[(k & 0b11100) + way].val();
                self.nodes[32 + k].inputs[way].next = self.nodes[(k & 0b10011) + 4 * way].switched.val();
                self.nodes[64 + k].inputs[way].next = self.nothing.val();
                if way < 2 {
                    self.nodes[64 + k].inputs[way].next = self.nodes[32 + (k & 0b01111) + 16 * way].switched.val();
                }
            }
            self.late_accesses[k].next = self.nodes[64 + k].next_access.val();
            self.outputs[k].next = self.nodes[64 + k].switched.val();
        }
    }
}
