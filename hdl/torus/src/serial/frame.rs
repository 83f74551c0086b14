//! The frame: seven flits, a trailer and a CRC, of 64 bits each. Frames follow each other without a gap.

use nearbank_kit::link::Stamp;
use nearbank_kit::prelude::*;

/// The words of a frame.
pub const FRAME_WORDS: usize = 9;
/// Those of them that can be flits.
pub const FRAME_FLITS: usize = 7;
/// What every trailer has in its stamp's spare bits, unscrambled, for the receiver to find the frame by.
const MARK: usize = 0b10_1100_0111_0010;
const MARK_BITS: u64 = 0xfffc_0000;

/// A bit for each word of a frame.
pub(super) type Position = Bits<FRAME_WORDS>;

record! {
    /// What goes with one of a frame's seven words.
    pub(super) struct Slot {
        /// 0: no flit. 1: a flit that another follows. 2: an escape packet's last. 3: an adaptive packet's last.
        flit: Bits<2>,
        escape_credit: bool,
        adaptive_credit: bool,
    }
}

record! {
    /// The eighth word.
    pub(super) struct Trailer {
        stamp: Stamp,
        /// The seven slots, from the lowest bits.
        slots: Bits<28>,
        survey: Bits<2>,
        /// Without this the frame is a filler, and only `hears` counts.
        is_stamped: bool,
        /// Its sender has found the frames that come to it.
        hears: bool,
    }
}

record! {
    /// A word of an accepted frame, with all that goes with it.
    pub(super) struct Cycle {
        data: Bits<64>,
        slot: Slot,
        survey: Bits<2>,
    }
}

from_bits!(Slot, Trailer, Cycle);

pub(super) fn mark() -> Constant<Bits<14>> {
    constant(MARK)
}

/// What each word of a frame is XORed with on the wire, so that steady data still has transitions. Each has 32 ones, but
/// for the trailer's, which spares the mark.
pub fn scrambling() -> [u64; FRAME_WORDS] {
    let xorshift = |state: &u64| {
        let state = state ^ state << 13;
        let state = state ^ state >> 7;
        Some(state ^ state << 17)
    };
    let mut balanced =
        std::iter::successors(Some(0x9e37_79b9_7f4a_7c15), xorshift).filter(|word| word.count_ones() == 32);
    std::array::from_fn(|word| {
        balanced.next().expect("it never ends") & if word == FRAME_FLITS { !MARK_BITS } else { !0 }
    })
}

/// Gives the scrambling of a position in the frame. Latency 1.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct ScramblingTable {
    pub clock: Signal<In, Clock>,
    pub position: Signal<In, Position>,
    pub mask: Signal<Out, Bits<64>>,
    chosen: DFF<Bits<64>>,
    gathered: Signal<Local, Bits<64>>,
    #[default(scrambling().map(|mask| Constant::new(mask.to_bits())))]
    masks: [Constant<Bits<64>>; FRAME_WORDS],
}

impl Logic for ScramblingTable {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, chosen);
        self.gathered.next = 0.into();
        for i in 0..FRAME_WORDS {
            if self.position.val().get_bit(i) {
                self.gathered.next = self.gathered.val() | self.masks[i].val();
            }
        }
        self.chosen.d.next = self.gathered.val();
        self.mask.next = self.chosen.q.val();
    }
}
