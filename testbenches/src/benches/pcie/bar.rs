//! The AXI4-Lite subordinate behind the BAR.

use std::collections::VecDeque;

use anyhow::Result;

use crate::golden::pcie::{Access, subordinate};
use crate::rig::{Receiver, Rig, Sender, Throttle, give, take};

/// Stalls each channel by itself, and checks every access against those that are expected.
pub(super) struct Bar {
    pub expected: VecDeque<Access>,
    addresses: Receiver<u32>,
    data: Receiver<(u32, u32)>,
    reads: Receiver<u32>,
    write_responses: Sender<u32>,
    read_responses: Sender<u32>,
    write_address: Option<u32>,
    write_data: Option<(u32, u32)>,
}

impl Bar {
    pub fn new(throttle: Throttle) -> Self {
        Self {
            expected: VecDeque::new(),
            addresses: Receiver::new("m_axil_aw", throttle),
            data: Receiver::new("m_axil_w", throttle),
            reads: Receiver::new("m_axil_ar", throttle),
            write_responses: Sender::new(throttle),
            read_responses: Sender::new(throttle),
            write_address: None,
            write_data: None,
        }
    }

    pub fn step(&mut self, rig: &mut Rig) -> Result<()> {
        give(rig, "m_axil_b", &mut self.write_responses, |rig, &address| {
            rig.set_pieces("m_axil_bresp", &[subordinate(address).0]);
        });
        give(rig, "m_axil_r", &mut self.read_responses, |rig, &address| {
            rig.set_pieces("m_axil_rresp", &[subordinate(address).0]);
            rig.set_pieces("m_axil_rdata", &[subordinate(address).1]);
        });
        let address = take(rig, &mut self.addresses, |rig| rig.pieces("m_axil_awaddr")[0])?;
        let data = take(rig, &mut self.data, |rig| (rig.pieces("m_axil_wdata")[0], rig.pieces("m_axil_wstrb")[0]))?;
        (self.write_address, self.write_data) = (address.or(self.write_address), data.or(self.write_data));
        if let Some(address) = self.write_address.take_if(|_| self.write_data.is_some()) {
            let access = Access { address, write: self.write_data.take() };
            rig.expect_bits("m_axil", self.expected.pop_front(), Some(access))?;
            self.write_responses.waiting.push_back(address);
        }
        if let Some(address) = take(rig, &mut self.reads, |rig| rig.pieces("m_axil_araddr")[0])? {
            rig.expect_bits("m_axil", self.expected.pop_front(), Some(Access { address, write: None }))?;
            self.read_responses.waiting.push_back(address);
        }
        Ok(())
    }
}
