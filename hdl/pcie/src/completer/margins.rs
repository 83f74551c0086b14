//! What a request's byte enables leave out.

use nearbank_kit::prelude::*;

/// The bytes before the first that is enabled, and after the last. A request for none counts as one for the first.
/// Combinational.
#[derive(LogicBlock, Default)]
pub(super) struct Margins {
    pub first_bytes: Signal<In, Bits<4>>,
    /// None, for a request of one dword.
    pub last_bytes: Signal<In, Bits<4>>,
    pub before: Signal<Out, Bits<2>>,
    pub after: Signal<Out, Bits<2>>,
    final_bytes: Signal<Local, Bits<4>>,
}

impl Logic for Margins {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.final_bytes.next = self.first_bytes.val();
        if self.last_bytes.val().any() {
            self.final_bytes.next = self.last_bytes.val();
        }
        self.before.next = 0.into();
        self.after.next = 3.into();
        for i in 0..4 {
            if self.first_bytes.val().get_bit(3 - i) {
                self.before.next = (3 - i).to_bits::<2>();
            }
            if self.final_bytes.val().get_bit(i) {
                self.after.next = (3 - i).to_bits::<2>();
            }
        }
    }
}
