//! Lays some bytes over others.

use nearbank_kit::prelude::*;

record! {
    /// Four bytes of memory.
    pub(super) struct Piece {
        data: Bits<32>,
        /// Those that the core has stored, and the Shared Buffer does not have yet.
        marks: Bits<4>,
    }
}

/// The marked bytes of `over`, and the others of `under`. Combinational.
#[derive(LogicBlock, Default)]
pub(super) struct ByteMerge {
    pub under: Signal<In, Bits<32>>,
    pub over: Signal<In, Piece>,
    pub merged: Signal<Out, Bits<32>>,
    mask: Signal<Local, Bits<32>>,
}

impl Logic for ByteMerge {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.mask.next = 0.into();
        for i in 0..4 {
            self.mask.next = self.mask.val() << 8;
            if self.over.val().marks.get_bit(3 - i) {
                self.mask.next = self.mask.val() | 0xff;
            }
        }
        self.merged.next = (self.under.val() & !self.mask.val()) | (self.over.val().data & self.mask.val());
    }
}
