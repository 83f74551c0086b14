//! Expressions keep Rust's widths and precedence, where Verilog's own rules would differ.

use crate::probe::*;

translated! {
    sum_wraps_before_a_comparison -> bool {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() + 1 == self.b.val();
        }
    }

    complement_keeps_its_width_in_a_comparison -> bool {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = !self.a.val() == 0;
        }
    }

    sum_wraps_before_a_shift -> Bits<8> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = (self.a.val() + 1) >> 1;
        }
    }

    literal_does_not_widen_a_reduction -> bool {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = (self.a.val() | 15).all() ^ (self.b.val() + 1).any() ^ (!self.u.val()).xor();
        }
    }

    widening_cast_comes_after_the_operation -> Bits<48> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<48, 8>(self.a.val() + self.b.val())
                | bit_cast::<48, 8>(!self.a.val()) << 16
                | bit_cast::<48, 8>(self.a.val() << 4) << 32;
        }
    }

    negated_flag_is_one_bit -> Bits<8> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = (self.a.val() + !self.b.val().get_bit(0)).replace_bit(3, !self.b.val().get_bit(1));
        }
    }

    mask_binds_tighter_than_a_comparison -> bool {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() & 3 == 2;
        }
    }

    comparisons_are_unsigned -> Bits<6> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bits::<6>(0)
                .replace_bit(0, self.u.val() < self.v.val())
                .replace_bit(1, self.u.val() <= self.v.val())
                .replace_bit(2, self.u.val() > self.v.val())
                .replace_bit(3, self.u.val() >= 0x8000_0000_u64)
                .replace_bit(4, self.u.val() != self.v.val())
                .replace_bit(5, self.a.val() - self.b.val() > 127 || 3 > self.a.val() && self.b.val() != 0);
        }
    }

    explicit_sign_mask_extends -> Bits<32> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<32, 8>(self.a.val());
            if self.a.val().get_bit(7) {
                self.y.next = self.y.val() | 0xffff_ff00_u64;
            }
            self.y.next = self.u.val() - self.y.val();
        }
    }

    variable_shifts_run_past_the_width -> Bits<72> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<72, 32>(self.u.val() << self.a.val())
                | bit_cast::<72, 32>(self.u.val() >> self.b.val().get_bits::<6>(0)) << 32
                | bit_cast::<72, 8>((self.a.val() << self.b.val().get_bits::<4>(0)) >> 1) << 64;
        }
    }

    shift_amount_wraps -> Bits<32> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.u.val() >> (self.a.val().get_bits::<4>(0) + self.b.val().get_bits::<4>(0));
        }
    }

    bits_are_chosen_by_a_signal -> Bits<8> {
        { place: Signal<Local, Bits<5>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.place.next = self.a.val().get_bits::<5>(0);
            self.y.next = self.u.val().get_bits::<8>(self.place.val().index()).replace_bit(
                self.b.val().get_bits::<3>(0).index(),
                self.v.val().get_bit(self.place.val().index()),
            );
        }
    }

    product_has_32_bits -> Bits<32> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = (self.u.val().get_bits::<16>(0) * (self.v.val().get_bits::<16>(16) + 1))
                ^ (bit_cast::<16, 8>(self.a.val()) * bit_cast::<16, 8>(!self.b.val()));
        }
    }

    slice_past_the_top_bit_reads_zeros -> Bits<8> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val().get_bits::<8>(5) ^ self.b.val().get_bits::<8>(8);
        }
    }

    expressions_and_slices_can_be_sliced -> Bits<3> {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next =
                (self.a.val() + self.b.val()).get_bits::<3>(6) ^ self.u.val().get_bits::<12>(9).get_bits::<3>(4);
        }
    }

    large_literals_and_constants_keep_every_bit -> Bits<100> {
        { #[default(Constant::new(0xd_8badf00d_01234567_89abcdef_u128.to_bits()))] pattern: Constant<Bits<100>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<100, 32>(self.u.val()) << 45 ^ self.pattern.val() ^ 0xfedc_ba98_7654_3210_u64;
        }
    }

    wide_values_work_across_words -> Bits<75> {
        { left: Signal<Local, Bits<75>>, right: Signal<Local, Bits<75>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.left.next = bit_cast::<75, 32>(self.u.val()) << 43 | bit_cast::<75, 8>(self.a.val()) << 28;
            self.right.next = bit_cast::<75, 32>(self.v.val()) << 43 | bit_cast::<75, 8>(self.b.val()) << 28;
            self.y.next = !self.left.val() & (self.right.val() >> 13 | self.right.val());
            if self.left.val() == self.right.val() {
                self.y.next = !self.right.val();
            }
            self.y.next = self.y.val()
                .replace_bit(0, self.left.val().xor())
                .replace_bit(1, self.right.val().any())
                .replace_bit(64, (!self.left.val()).all());
        }
    }
}
