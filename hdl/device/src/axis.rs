//! The router and the PU behind AXI4-Stream ports, for projects that know nothing of credits or fixed latencies.
//!
//! `clock` is ACLK. `reset` is synchronous and active high, so it is the inverse of ARESETn. Every output is
//! registered, `tready` included, except that `reset` masks each `tvalid` at once. The router has `tkeep`, and the PU's
//! beats are always whole. There is no `tstrb`.

pub use nearbank_kit::axis::{AxisSink, AxisSource};
pub use nearbank_pim::{AxisPu, PuCommand};
pub use nearbank_torus::{Address, AxisRouter, AxisRouterStatus};
