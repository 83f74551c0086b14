//! The link layer between a router's link and a serial transceiver's parallel side.
//!
//! ```text
//!                    the router's clock                 |     the recovered clock
//! from_router -> FramePacker -> Replayer -> FrameSealer -> tx_data
//!                                  ^                    |
//!   to_router <- FrameUnpacker <- CrossingReader x 2 <--|-- CrossingWriter x 2 <- check <- FrameLock <- rx_data
//! ```

mod catcher;
mod core;
mod crossing;
mod frame;
mod lock;
mod noisy;
mod packer;
mod sealer;
mod unpacker;

pub use self::core::{SerialCore, SerialStatus};
pub use catcher::SerialCatcher;
pub use crossing::{Caught, Taken};
pub use frame::{FRAME_FLITS, FRAME_WORDS, scrambling};
pub(crate) use noisy::NoisyEnd;

use crate::{Inlet, Outlet};
use nearbank_kit::prelude::*;

/// One end of a serial link between two routers with 64-bit flits. Each flit and each credit reaches the other router
/// once, intact and in order, and a packet's flits still fill consecutive cycles.
///
/// **Clocks.** Here both its parts have one. On a board, join a [`SerialCore`] and a [`SerialCatcher`] as this does, and
/// give the second the transceiver's recovered clock.
///
/// **Rate.** Seven flits and seven credits of each kind in nine cycles, of the sender's clock.
///
/// **Link-up** needs no help. Flits wait for it, and wait again if the signal is lost for a while.
///
/// **Reset** it with its router, for 32 cycles. The two ends' resets must overlap by more than the cable's delay, and may
/// end at any times. All outputs are registered.
#[derive(LogicBlock, Default)]
pub struct SerialLink {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// One of the router's `outgoing` links.
    pub from_router: Inlet<64>,
    /// Its `incoming` link of the same number.
    pub to_router: Outlet<64>,
    /// A word for the transceiver in every cycle, with the first bit lowest.
    pub tx_data: Signal<Out, Bits<64>>,
    /// One from it.
    pub rx_data: Signal<In, Bits<64>>,
    /// Asks it to move the words' boundary by a bit.
    pub rx_slip: Signal<Out, bool>,
    /// How the link fares.
    pub status: Signal<Out, SerialStatus>,
    core: SerialCore,
    catcher: SerialCatcher,
}

impl SerialLink {
    /// The fewest cycles of a lone flit from one router to the other, less the cable's. It waits up to eight more for a
    /// frame, and a packet's head waits for its last flit.
    pub const LATENCY: usize = 39;
}

impl Logic for SerialLink {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, core, catcher);
        self.core.reset.next = self.reset.val();
        Inlet::<64>::link(&mut self.from_router, &mut self.core.from_router);
        Outlet::<64>::link(&mut self.to_router, &mut self.core.to_router);
        self.tx_data.next = self.core.tx_data.val();
        self.status.next = self.core.status.val();
        self.core.caught.next = self.catcher.caught.val();
        self.catcher.taken.next = self.core.taken.val();
        self.catcher.rx_data.next = self.rx_data.val();
        self.rx_slip.next = self.catcher.rx_slip.val();
    }
}
