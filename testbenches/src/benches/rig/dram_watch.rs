//! Puts a DRAM checker on each channel's command port.

use anyhow::Result;
use nearbank_circuits::pim::MicroOp;
use nearbank_engine::Observer;
use nearbank_netlist::{Port, Simulator};

use super::Failure;
use crate::golden::channel::Operation;
use crate::golden::dram_checker::DramChecker;

/// An [`Observer`] whose error is a [`Failure`]. It must see the block's reset.
pub(crate) struct DramWatch {
    /// Takes effect at the next reset.
    pub needs_refresh: bool,
    period_ns: f64,
    reset: Port,
    reset_cycle: u64,
    channels: Vec<(String, Port, DramChecker)>,
}

impl DramWatch {
    /// `None` for a block that issues no DRAM commands.
    pub fn new(simulator: &Simulator, mhz: f64) -> Option<Self> {
        let watch = |name: String| simulator.port(&name).ok().map(|port| (name, port, DramChecker::new(true)));
        let of_device = (0..).map_while(|channel: usize| watch(format!("command_{channel}")));
        let channels: Vec<_> = watch("command".into()).into_iter().chain(of_device).collect();
        let reset = simulator.port("reset").ok().filter(|_| !channels.is_empty())?;
        Some(Self { needs_refresh: true, period_ns: 1000.0 / mhz, reset, reset_cycle: 0, channels })
    }
}

impl Observer for DramWatch {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        let (cycle, io) = (simulator.cycle(), simulator.io());
        let (now_ns, resets) = ((cycle - self.reset_cycle) as f64 * self.period_ns, io.is_high(&self.reset));
        for (name, port, checker) in &mut self.channels {
            let Operation { command, cell, .. } = io.get::<MicroOp>(port).into();
            let verdict = checker.check(now_ns, command, cell);
            verdict.map_err(|violation| Failure::error(cycle, name, violation.expected, violation.actual))?;
            if resets {
                (*checker, self.reset_cycle) = (DramChecker::new(self.needs_refresh), cycle);
            }
        }
        Ok(())
    }
}
