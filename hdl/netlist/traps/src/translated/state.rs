//! Registers and memories.

use crate::probe::*;

translated! {
    registers_start_at_zero_and_swap_at_once -> Bits<8> {
        { first: DFF<Bits<8>>, second: DFF<Bits<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            clock!(self, clock, first, second);
            self.first.d.next = self.second.q.val() + self.a.val();
            self.second.d.next = self.first.q.val();
            self.y.next = self.second.q.val();
        }
    }

    register_with_an_initial_value -> Bits<8> {
        { #[default(DFFWithInit::new(0xa5.into()))] total: DFFWithInit<Bits<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            dff_setup!(self, clock, total);
            if self.b.val().get_bit(0) {
                self.total.d.next = self.total.q.val() + self.a.val();
            }
            self.y.next = self.total.q.val();
        }
    }

    counter_stays_awake_under_steady_inputs -> bool {
        { count: DFF<Bits<3>> }
        #[hdl_gen]
        fn update(&mut self) {
            dff_setup!(self, clock, count);
            self.count.d.next = self.count.q.val() + 1;
            self.y.next = self.count.q.val().all();
        }
    }

    rom_reads_zero_past_its_entries -> Bits<32> {
        { #[default(ROM::from((1..12_u32).map(|n| n.wrapping_mul(0x9e37_79b9).to_bits())))] rom: ROM<Bits<32>, 4> }
        #[hdl_gen]
        fn update(&mut self) {
            self.rom.address.next = self.a.val().get_bits::<4>(0) + self.b.val().get_bits::<4>(0);
            self.y.next = self.rom.data.val();
        }
    }

    unwritten_ram_reads_zero -> Bits<16> {
        { ram: RAM<Bits<16>, 10> }
        #[hdl_gen]
        fn update(&mut self) {
            self.ram.read_clock.next = self.clock.val();
            self.ram.write_clock.next = self.clock.val();
            self.ram.read_address.next = self.u.val().get_bits::<10>(0);
            self.ram.write_address.next = self.v.val().get_bits::<10>(0);
            self.ram.write_enable.next = true;
            self.ram.write_data.next = !self.u.val().get_bits::<16>(16);
            self.y.next = self.ram.read_data.val();
        }
    }

    wide_ram_takes_an_address_from_each_lane -> Bits<64> {
        { ram: RAM<Bits<64>, 2> }
        #[hdl_gen]
        fn update(&mut self) {
            self.ram.read_clock.next = self.clock.val();
            self.ram.write_clock.next = self.clock.val();
            self.ram.read_address.next = self.a.val().get_bits::<2>(0);
            self.ram.write_address.next = self.b.val().get_bits::<2>(0);
            self.ram.write_enable.next = self.b.val().get_bit(2);
            self.ram.write_data.next = bit_cast::<64, 32>(self.u.val()) << 32 | bit_cast::<64, 32>(self.v.val());
            self.y.next = self.ram.read_data.val();
        }
    }

    ram_addresses_wrap -> Bits<32> {
        { ram: RAM<Bits<32>, 3> }
        #[hdl_gen]
        fn update(&mut self) {
            self.ram.read_clock.next = self.clock.val();
            self.ram.write_clock.next = self.clock.val();
            self.ram.read_address.next = self.a.val().get_bits::<3>(0) + self.b.val().get_bits::<3>(0);
            self.ram.write_address.next = self.a.val().get_bits::<3>(3) - self.b.val().get_bits::<3>(3);
            self.ram.write_enable.next = !self.v.val().get_bit(0);
            self.ram.write_data.next = self.u.val() + self.ram.read_data.val();
            self.y.next = self.ram.read_data.val();
        }
    }
}
