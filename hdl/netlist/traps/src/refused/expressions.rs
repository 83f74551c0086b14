//! Expressions and statements that `lower` refuses.

use crate::probe::*;

const LIMIT: u64 = 5;
const TAP: usize = 1;

refused! {
    signed_signal -> bool, "level", "loses the widths of `Signed` values" {
        { level: Signal<Local, Signed<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.level.next = signed_cast(self.a.val());
            self.y.next = self.level.val().get_bit(7);
        }
    }

    signed_comparison_with_a_literal -> bool, "y", "loses the widths of signed values" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = signed_cast(self.a.val()) < 3_i32.to_signed_bits();
        }
    }

    nested_sign_extension -> Bits<32>, "y", "loses the widths of signed values" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = unsigned_cast(signed_bit_cast::<32, 16>(signed_bit_cast::<16, 8>(signed_cast(self.a.val()))));
        }
    }

    sign_extension_of_the_minimum -> Bits<16>, "y", "loses the widths of signed values" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = unsigned_cast(signed_bit_cast::<16, 8>(signed_cast(bits::<8>(0x80))));
        }
    }

    unassigned_path -> Bits<8>, "y", "makes a latch" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            if self.a.val().any() {
                self.y.next = self.b.val();
            }
        }
    }

    local_read_before_it_is_assigned -> Bits<8>, "sum", "is read before it is assigned" {
        { sum: Signal<Local, Bits<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.sum.val();
            self.sum.next = self.a.val() + self.b.val();
        }
    }

    reading_back_a_childs_input -> Bits<8>, "y", "reads back the child's input `held.d`" {
        { held: DFF<Bits<8>> }
        #[hdl_gen]
        fn update(&mut self) {
            clock!(self, clock, held);
            self.held.d.next = self.a.val();
            self.y.next = self.held.d.val();
            self.held.d.next = self.b.val();
        }
    }

    rust_const_in_an_expression -> bool, "y", "`LIMIT` is not a signal" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() > LIMIT;
        }
    }

    plain_field_in_an_expression -> Bits<8>, "y", "`_step` is not a signal" {
        { _step: u64 }
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() + self._step;
        }
    }

    rust_const_as_an_index -> Bits<8>, "taps[TAP]", "the index `TAP` is not made of literals and loop variables" {
        { taps: [Signal<Local, Bits<8>>; 2] }
        #[hdl_gen]
        fn update(&mut self) {
            self.taps[TAP].next = self.a.val();
            self.y.next = self.taps[1].val();
        }
    }

    rust_const_as_a_match_label -> bool, "a", "the match label `TAP` is not a literal or an enum variant" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            match self.a.val().index() {
                TAP => self.y.next = true,
                _ => self.y.next = false,
            }
        }
    }

    signal_as_an_index -> Bits<8>, "y", "to index by a signal, loop and compare" {
        { taps: [Signal<Local, Bits<8>>; 2] }
        #[hdl_gen]
        fn update(&mut self) {
            self.taps[0].next = self.a.val();
            self.taps[1].next = self.b.val();
            self.y.next = self.taps[self.u.val().get_bits::<1>(0).index()].val();
        }
    }

    loop_variable_named_as_a_signal -> bool, "y", "`a` names both a signal and a loop variable" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            for a in 0..2 {
                self.y.next = self.a.val().get_bit(a);
            }
        }
    }

    literal_too_wide_for_its_operand -> Bits<8>, "y", "256 does not fit in 8 bits" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() + 256;
        }
    }

    shifted_literal -> Bits<64>, "y", "a literal here has no width" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = 1 << self.a.val();
        }
    }

    flag_added_to_a_literal -> Bits<8>, "y", "a literal here has no width" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = self.a.val() << (1_u32.to_bits::<2>() + self.b.val().any());
        }
    }

    sum_of_over_32_bits -> Bits<33>, "y", "take at most 32 bits, not 33" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<33, 32>(self.u.val()) + bit_cast::<33, 32>(self.v.val());
        }
    }

    ordering_of_over_32_bits -> bool, "y", "take at most 32 bits, not 40" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<40, 32>(self.u.val()) < bit_cast::<40, 32>(self.v.val());
        }
    }

    variable_shift_of_over_32_bits -> Bits<64>, "y", "take at most 32 bits, not 64" {
        {}
        #[hdl_gen]
        fn update(&mut self) {
            self.y.next = bit_cast::<64, 32>(self.u.val()) << self.a.val();
        }
    }
}
