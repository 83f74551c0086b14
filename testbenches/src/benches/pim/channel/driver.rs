//! Drives a channel beside its golden model.

use std::collections::VecDeque;

use anyhow::Result;
use nearbank_circuits::pim::{Channel, Command};
use nearbank_engine::{Cells, Word, to_port_words};
use nearbank_netlist::Pack;

use crate::benches::pim::controller::{Controller, RequestDriver, cas_latency};
use crate::benches::pim::micro_ops::expect_cells;
use crate::golden::channel::ChannelModel;
use crate::rig::{Driver, Rig, Schedule};

pub(crate) struct ChannelDriver {
    /// The results since the cells were loaded, with their cycles.
    pub results: Vec<(u64, Word)>,
    controller: Controller,
    model: ChannelModel,
    /// The results of accepted requests that have not come.
    promised: VecDeque<Word>,
    arrivals: Schedule<()>,
    due_pulses: Schedule<()>,
}

impl ChannelDriver {
    /// Loads the DRAM of a channel that has no work in flight.
    pub fn new(rig: &mut Rig, cells: Cells) -> Self {
        *rig.cells(0) = cells.clone();
        Self {
            results: vec![],
            controller: Controller::new(|request| {
                to_port_words(&request.data).into_iter().chain(request.micro_op().to_words()).collect()
            }),
            model: ChannelModel::new(rig.size, cells),
            promised: VecDeque::new(),
            arrivals: Schedule::default(),
            due_pulses: Schedule::default(),
        }
    }

    /// Every write must have landed.
    pub fn check_cells(&self, rig: &mut Rig) -> Result<()> {
        expect_cells(rig, 0, &self.model.cells)
    }
}

impl Driver for ChannelDriver {
    fn step(&mut self, rig: &mut Rig) -> Result<()> {
        let mut arrives = self.arrivals.take(rig).is_some();
        let result = rig.get::<bool>("result_valid").then(|| rig.word("result"));
        let mut due = self.due_pulses.take(rig).is_some();
        // The channel shows a release only by its result.
        if result.is_some() && !arrives {
            self.controller.pending.release(rig, rig.cycle() - Channel::READ_LATENCY as u64)?;
            arrives = true;
            match cas_latency(rig) - Channel::READ_LATENCY {
                0 => due = true,
                left => self.due_pulses.add(rig, left, ()),
            }
        }
        rig.expect_bits("result", arrives.then(|| self.promised.pop_front()).flatten(), result)?;
        rig.expect_flag("result_due", due)?;

        let (accepted, command) = self.controller.step(rig)?;
        if let Some(request) = accepted {
            let beats = (0..request.beats).map(|index| request.first.beat(index));
            self.promised.extend(beats.filter_map(|beat| self.model.execute(beat, &request.data)));
        }
        let latencies = match command {
            Command::Rd if !self.controller.reordered => Some((Channel::READ_LATENCY, cas_latency(rig))),
            Command::Rdmac16 => Some((Channel::read_mac_latency(rig.size), Channel::read_mac_latency(rig.size))),
            _ => None,
        };
        if let Some((to_result, to_due)) = latencies {
            self.arrivals.add(rig, to_result, ());
            self.due_pulses.add(rig, to_due, ());
        }
        self.results.extend(result.map(|word| (rig.cycle(), word)));
        if rig.is_resetting() {
            self.promised.clear();
            (self.arrivals, self.due_pulses) = Default::default();
        }
        rig.tick()
    }

    fn outstanding(&self) -> usize {
        self.controller.outstanding() + self.arrivals.len() + self.due_pulses.len()
    }
}

impl RequestDriver for ChannelDriver {
    fn controller(&mut self) -> &mut Controller {
        &mut self.controller
    }
}
