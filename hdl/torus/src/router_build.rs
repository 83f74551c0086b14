//! The sizes of router that are chosen at run time.

use nearbank_netlist::{Design, Error, lower_new};

use crate::axis::AxisRouter;
use crate::{Router, RouterSize, Routing, SHALLOW_QUEUE_FLITS, SLOTS};

/// A router with one of the flit widths and queue depths that are built. For another, lower a [`Router`] or an
/// [`AxisRouter`] with those parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouterBuild {
    routing: Routing,
    is_axis: bool,
    size: RouterSize,
}

impl RouterBuild {
    /// With 64-bit flits and queues of 32.
    pub fn standard(routing: Routing, is_axis: bool) -> Self {
        Self { routing, is_axis, size: RouterSize::STANDARD }
    }

    /// How it routes.
    pub fn routing(self) -> Routing {
        self.routing
    }

    /// The same router at another size, or why there is none.
    pub fn resized(self, flit_bits: usize, queue_flits: usize) -> Result<Self, String> {
        let size = RouterSize::new(flit_bits, queue_flits)?;
        if queue_flits > SHALLOW_QUEUE_FLITS {
            Err(format!("this router's queues hold up to {SHALLOW_QUEUE_FLITS} flits; the library builds other depths"))
        } else if self.is_axis && flit_bits < 64 {
            Err("an AXI4-Stream port needs flits of 64 bits or more, for the sender's address in the head".into())
        } else {
            Ok(Self { size, ..self })
        }
    }

    /// Whether the local port is AXI4-Stream.
    pub fn is_axis(self) -> bool {
        self.is_axis
    }

    /// Bits in a flit.
    pub fn flit_bits(self) -> usize {
        self.size.flit_bits()
    }

    /// Flits in a queue.
    pub fn queue_flits(self) -> usize {
        self.size.queue_flits()
    }

    /// The flits, head included, of the longest packet with this [`crate::FlowControl::slots`].
    pub fn longest_packet(self, slots: usize) -> usize {
        crate::longest_packet(self.size.queue_flits(), slots.max(1))
    }

    /// The greatest [`crate::FlowControl::slots`] that allows packets this long, or why none does.
    pub fn slots(self, longest_packet: usize) -> Result<usize, String> {
        if longest_packet <= usize::from(self.is_axis) {
            return Err(format!("a packet of {longest_packet} flits carries nothing; count its head too"));
        }
        (2..=SLOTS).rev().find(|&slots| self.longest_packet(slots) >= longest_packet).ok_or_else(|| {
            format!(
                "a queue of {} flits breaks the bubble rule for packets of {longest_packet}: a packet enters a ring \
                 only where two of the longest fit, so none ever would; use packets of up to {} flits, or a deeper \
                 queue",
                self.size.queue_flits(),
                self.longest_packet(2)
            )
        })
    }

    /// Its netlist.
    pub fn design(self) -> Result<Design, Error> {
        macro_rules! of_width {
            ($router:ident, $bits:literal $(, $bytes:literal)?) => {
                match (self.routing, self.size.queue_flits()) {
                    (Routing::Deterministic, 16) => lower_new($router::<1, $bits, 4 $(, $bytes)?>::default),
                    (Routing::Deterministic, 32) => lower_new($router::<1, $bits, 5 $(, $bytes)?>::default),
                    (Routing::Deterministic, _) => lower_new($router::<1, $bits, 6 $(, $bytes)?>::default),
                    (Routing::Adaptive, 16) => lower_new($router::<2, $bits, 4 $(, $bytes)?>::default),
                    (Routing::Adaptive, 32) => lower_new($router::<2, $bits, 5 $(, $bytes)?>::default),
                    (Routing::Adaptive, _) => lower_new($router::<2, $bits, 6 $(, $bytes)?>::default),
                }
            };
        }
        match (self.is_axis, self.size.flit_bits()) {
            (false, 32) => of_width!(Router, 32),
            (false, 64) => of_width!(Router, 64),
            (false, 128) => of_width!(Router, 128),
            (false, _) => of_width!(Router, 256),
            (true, 64) => of_width!(AxisRouter, 64, 8),
            (true, 128) => of_width!(AxisRouter, 128, 16),
            (true, _) => of_width!(AxisRouter, 256, 32),
        }
    }
}
