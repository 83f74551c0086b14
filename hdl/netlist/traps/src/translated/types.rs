//! Structs and enums.

use crate::probe::*;

#[derive(Clone, Copy, Debug, PartialEq, LogicState)]
pub enum Phase {
    Idle,
    Rising,
    Falling,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, LogicStruct)]
pub struct Header {
    phase: Phase,
    urgent: bool,
    length: Bits<8>,
}

/// Its fields straddle the simulator's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, LogicStruct)]
pub struct Packet {
    address: Bits<27>,
    header: Header,
    payload: Bits<32>,
}

translated! {
    enum_state_machine -> Bits<2> {
        { phase: DFF<Phase>, #[default(Constant::new(Phase::Falling))] last: Constant<Phase> }
        #[hdl_gen]
        fn update(&mut self) {
            dff_setup!(self, clock, phase);
            match self.phase.q.val() {
                Phase::Idle => {
                    if self.a.val().get_bit(0) {
                        self.phase.d.next = Phase::Rising;
                    }
                }
                Phase::Rising => self.phase.d.next = self.last.val(),
                Phase::Falling => self.phase.d.next = Phase::Idle,
            }
            if self.phase.q.val() != Phase::Idle && self.b.val() == 0 {
                self.phase.d.next = Phase::Rising;
            }
            self.y.next = self.phase.q.val().into();
        }
    }

    struct_is_packed_first_field_lowest -> Bits<11> {
        { header: Signal<Local, Header> }
        #[hdl_gen]
        fn update(&mut self) {
            self.header.next.length = self.a.val();
            self.header.next.urgent = self.b.val().xor();
            self.header.next.phase = Phase::Falling;
            self.y.next = self.header.val().into();
        }
    }

    nested_fields_are_read_and_written -> Bits<70> {
        { packet: DFF<Packet> }
        #[hdl_gen]
        fn update(&mut self) {
            dff_setup!(self, clock, packet);
            if self.a.val().get_bit(0) {
                self.packet.d.next.payload = self.packet.q.val().payload + self.u.val();
                self.packet.d.next.header.length = self.packet.q.val().header.length + self.b.val();
            } else if self.packet.q.val().header.urgent {
                self.packet.d.next.address = self.v.val().get_bits::<27>(5);
                self.packet.d.next.header.phase = Phase::Rising;
            }
            self.packet.d.next.header.urgent = self.b.val().get_bit(1);
            self.y.next = self.packet.q.val().into();
        }
    }
}
