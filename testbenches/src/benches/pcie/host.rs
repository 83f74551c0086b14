//! A host that does one thing at a time, for the blocks behind a BAR.

use anyhow::Result;

use super::link::Link;
use super::{BAR, set_up};
use crate::golden::pcie::{HOST, Tlp};
use crate::rig::{Rig, Throttle};

/// Twice the most from a program's end to its interrupt.
const PATIENCE: u64 = 800;

/// Sends requests, and waits for what comes back.
pub(crate) struct Host<'a> {
    pub rig: &'a mut Rig,
    link: Link,
}

impl<'a> Host<'a> {
    /// Puts the BAR in place, and enables it, DMA and the interrupts.
    pub fn start(rig: &'a mut Rig) -> Result<Self> {
        let mut host = Self { rig, link: Link::new(Throttle::default()) };
        for setting in set_up() {
            host.link.send(&setting);
            host.receive()?;
        }
        Ok(host)
    }

    /// The next TLP, unless none comes for a while after the last that was sent.
    fn receive(&mut self) -> Result<Option<Tlp>> {
        let mut waited = 0;
        while waited < PATIENCE {
            let tlp = self.link.step(self.rig)?;
            self.rig.tick()?;
            if tlp.is_some() {
                return Ok(tlp);
            }
            waited += u64::from(self.link.rx.waiting.is_empty());
        }
        Ok(None)
    }

    pub fn write(&mut self, offset: u32, pieces: &[u32]) {
        self.link.send(&Tlp::memory(HOST, BAR + u64::from(offset), pieces.len(), pieces.into()));
    }

    pub fn expect(&mut self, offset: u32, pieces: &[u32]) -> Result<()> {
        self.link.send(&Tlp::memory(HOST, BAR + u64::from(offset), pieces.len(), vec![]));
        let found = self.receive()?.map(|completion| completion.payload);
        self.rig.expect_bits("tx", Some(pieces.to_vec()), found)
    }

    pub fn expect_tlp(&mut self, expected: Option<Tlp>) -> Result<()> {
        let found = self.receive()?;
        self.rig.expect_bits("tx", expected, found)
    }
}
