//! The devices' DRAM as the plain memory of a host on the switch.

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use nearbank_spec::{BANKS, COLUMNS};

use super::{Location, System};
use crate::{Observer, Word, reborrow};

impl System {
    /// Queues a CXL.mem write of one word. Queued accesses go on whenever the system runs, beside its programs.
    ///
    /// Those to one device take effect in order. A program sees them once [`System::await_memory`] has returned.
    ///
    /// ```
    /// use nearbank_circuits::{device::DeviceSize, isa::Cell, pim::Timing};
    /// use nearbank_engine::{Fabric, Location, MachineOptions, System};
    ///
    /// let options = MachineOptions::new(DeviceSize::new(2, 1).unwrap(), Timing::gddr6(250.0).unwrap());
    /// let mut system = System::new(&options, 2, Fabric::Switch)?;
    /// let location = Location { device: 1, channel: 1, cell: Cell { bank: 3, row: 70, column: 5 } };
    /// system.write_memory(location, &[0x3f80; 16])?;
    /// system.read_memory(location)?;
    /// assert_eq!(system.await_memory(None)?, [[0x3f80; 16]]);
    /// # anyhow::Ok(())
    /// ```
    pub fn write_memory(&mut self, location: Location, word: &Word) -> Result<()> {
        self.queue_access(location, Some(word))
    }

    /// Queues a read likewise. It sees a program's write once a later `RD_SBK` on that channel has brought the host a word.
    pub fn read_memory(&mut self, location: Location) -> Result<()> {
        self.queue_access(location, None)
    }

    /// Runs until every queued access has its response. Returns the words of the reads since the last call, in order.
    pub fn await_memory(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<Vec<Word>> {
        self.load_for(&[], reborrow(&mut observer))?;
        self.await_responses(observer)?;
        Ok(self.switch_host.as_mut().map_or(vec![], |host| host.take_read_words()))
    }

    fn queue_access(&mut self, location: Location, word: Option<&Word>) -> Result<()> {
        let Location { device, channel, cell } = location;
        let ranges = [
            ("device", device, self.devices()),
            ("channel", channel, self.size.channels()),
            ("bank", cell.bank, BANKS),
            ("row", cell.row, self.size.rows()),
            ("column", cell.column, COLUMNS),
        ];
        for (name, value, limit) in ranges {
            ensure!(value < limit, "there is no {name} {value}; the last is {}", limit - 1);
        }
        self.switch_host
            .as_mut()
            .context("only a host on the switch can use the DRAM as memory")?
            .access(location, word);
        Ok(())
    }

    pub(super) fn await_responses(&mut self, observer: Option<&mut dyn Observer>) -> Result<()> {
        let Some(host) = &mut self.switch_host else { return Ok(()) };
        let (patience, mut outstanding, mut idle_cycles) = (self.patience, host.outstanding(), 0);
        let step = |io: &mut nearbank_netlist::Io<'_>| {
            let before = std::mem::replace(&mut outstanding, host.outstanding());
            idle_cycles = if outstanding < before { 0 } else { idle_cycles + 1 };
            if outstanding == 0 || idle_cycles > patience {
                return ControlFlow::Break(());
            }
            host.step(io);
            ControlFlow::Continue(())
        };
        self.hardware.run(step, observer)?;
        ensure!(outstanding == 0, "{outstanding} of the host's requests had no response within {patience} cycles");
        host.check()
    }
}
