//! The butterfly network between the Shared Buffer's banks and its ports.

use super::{BufferAccess, Packet};
use nearbank_kit::prelude::*;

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

/// Rotates the ports' words by any distance, or copies one to all, in two or three stages with no conflicts.
///
/// Each stage swaps one digit of a word's position, lowest first, for that of its destination. With fewer than 32
/// ports, the ways that differ only in a missing bit lead to the same place.
#[derive(LogicBlock)]
pub(super) struct Network {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inward: Signal<In, bool>,
    /// A copy for each position, one cycle before the packets.
    pub accesses: Vec<Signal<In, BufferAccess>>,
    pub inputs: Vec<Signal<In, Packet>>,
    pub late_accesses: Vec<Signal<Out, BufferAccess>>,
    pub outputs: Vec<Signal<Out, Packet>>,
    /// Stage by stage.
    nodes: Replicas<NetworkNode, 0>,
    nothing: Constant<Packet>,
    /// The derive passes over this name.
    _stages: usize,
}

impl Network {
    /// With all of its stages.
    pub const LATENCY: usize = 3;
    /// The most ports that need no last stage.
    pub const TWO_STAGE_PORTS: usize = 16;

    /// For a power of two of ports.
    pub fn new(count: usize, stages: usize) -> Self {
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            inward: Signal::default(),
            accesses: ports(count),
            inputs: ports(count),
            late_accesses: ports(count),
            outputs: ports(count),
            nodes: Replicas::new(stages * count),
            nothing: zero(),
            _stages: stages,
        }
    }
}

impl Logic for Network {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        // An index can name only loop variables, so this is a loop of one pass.
        for n in self.inputs.len()..(self.inputs.len() + 1) {
            for k in 0..self.inputs.len() {
                for stage in 0..self._stages {
                    self.nodes[n * stage + k].clock.next = self.clock.val();
                    self.nodes[n * stage + k].reset.next = self.reset.val();
                    self.nodes[n * stage + k].position.next = k.to_bits();
                    self.nodes[n * stage + k].digit.next = (2 * stage).to_bits();
                    self.nodes[n * stage + k].inward.next = self.inward.val();
                }
                self.nodes[k].access.next = self.accesses[k].val();
                self.nodes[n + k].access.next = self.nodes[k].next_access.val();
                for way in 0..4 {
                    self.nodes[k].inputs[way].next = self.inputs[((k & 0b11100) + way) % n].val();
                    self.nodes[n + k].inputs[way].next = self.nodes[((k & 0b10011) + 4 * way) % n].switched.val();
                }
                for stage in 2..self._stages {
                    self.nodes[n * stage + k].access.next = self.nodes[n + k].next_access.val();
                    for way in 0..2 {
                        self.nodes[n * stage + k].inputs[way].next =
                            self.nodes[n + ((k & 0b01111) + 16 * way) % n].switched.val();
                        self.nodes[n * stage + k].inputs[2 + way].next = self.nothing.val();
                    }
                }
                for last in (self._stages - 1)..self._stages {
                    self.late_accesses[k].next = self.nodes[n * last + k].next_access.val();
                    self.outputs[k].next = self.nodes[n * last + k].switched.val();
                }
            }
        }
    }
}
