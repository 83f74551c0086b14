//! What the compiler rewrites: pipelines that it retimes, and work that it skips.

use crate::probe::*;

translated! {
    pipeline_fills_with_its_own_values -> Bits<32> {
        { stages: [DFF<Bits<32>>; 12], late: [DFF<Bits<32>>; 5] }
        #[hdl_gen]
        fn update(&mut self) {
            for i in 0..12 {
                self.stages[i].clock.next = self.clock.val();
                self.stages[i].d.next = self.u.val();
                if i > 0 {
                    self.stages[i].d.next = !self.stages[i - 1].q.val() + 3;
                }
            }
            for i in 0..5 {
                self.late[i].clock.next = self.clock.val();
                self.late[i].d.next = self.v.val();
                if i > 0 {
                    self.late[i].d.next = self.late[i - 1].q.val();
                }
            }
            self.y.next = self.stages[11].q.val() ^ self.late[4].q.val();
        }
    }

    pipeline_is_tapped_by_a_loop_and_a_memory -> Bits<8> {
        { stages: [DFF<Bits<8>>; 30], total: DFF<Bits<8>>, ram: RAM<Bits<8>, 2> }
        #[hdl_gen]
        fn update(&mut self) {
            dff_setup!(self, clock, total);
            for i in 0..30 {
                self.stages[i].clock.next = self.clock.val();
                self.stages[i].d.next = self.a.val();
                if i > 0 {
                    self.stages[i].d.next = self.stages[i - 1].q.val();
                }
            }
            if self.stages[5].q.val().get_bit(0) {
                self.total.d.next = self.stages[12].q.val() | (self.total.q.val() >> 1);
            }
            self.ram.read_clock.next = self.clock.val();
            self.ram.write_clock.next = self.clock.val();
            self.ram.read_address.next = self.stages[20].q.val().get_bits::<2>(0);
            self.ram.write_address.next = self.stages[21].q.val().get_bits::<2>(1);
            self.ram.write_enable.next = self.b.val().get_bit(0);
            self.ram.write_data.next = self.total.q.val();
            self.y.next = self.ram.read_data.val() + self.stages[29].q.val();
        }
    }

    registers_share_an_enable -> Bits<160> {
        { held: DFF<Bits<160>> }
        #[hdl_gen]
        fn update(&mut self) {
            dff_setup!(self, clock, held);
            if self.a.val() == 1 {
                self.held.d.next = (self.held.q.val() << 32) | bit_cast::<160, 32>(self.u.val());
            } else if self.b.val() == 2 {
                self.held.d.next = !self.held.q.val();
            }
            self.y.next = self.held.q.val();
        }
    }

    logic_for_a_field_of_all_ones -> Bits<32> {
        { marked: Signal<Local, Bits<32>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.marked.next = 5.into();
            if self.a.val().all() {
                self.marked.next = ((self.u.val() + self.v.val()) ^ (self.u.val() >> 3)) - (self.v.val() & 0x55) + 9;
            }
            self.y.next = self.marked.val() + self.u.val();
        }
    }

    wide_ram_is_written_now_and_then -> Bits<96> {
        { ram: RAM<Bits<96>, 2> }
        #[hdl_gen]
        fn update(&mut self) {
            self.ram.read_clock.next = self.clock.val();
            self.ram.write_clock.next = self.clock.val();
            self.ram.read_address.next = self.a.val().get_bits::<2>(0);
            self.ram.write_address.next = self.b.val().get_bits::<2>(0);
            self.ram.write_enable.next = self.b.val().get_bit(2);
            self.ram.write_data.next = (self.ram.read_data.val() << 32) | bit_cast::<96, 32>(self.v.val());
            self.y.next = self.ram.read_data.val();
        }
    }
}

#[test]
fn the_field_of_all_ones_has_its_branch() {
    assert!(include_str!(concat!(env!("OUT_DIR"), "/kernels.rs")).contains("seldom();"));
}

#[test]
fn the_pipelines_have_delay_lines() {
    assert!(crate::KERNELS.iter().filter(|kernel| !kernel.variant.lines.is_empty()).count() >= 2);
}
