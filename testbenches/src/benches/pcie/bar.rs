//! The AXI4-Lite subordinate behind the BAR.

use std::collections::VecDeque;

use anyhow::Result;

use crate::golden::pcie::{Access, subordinate};
use crate::rig::{Receiver, Rig, Sender, Throttle};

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

/// The item that the coming edge takes from the AXI channel with this prefix.
pub(crate) fn take<T: PartialEq + std::fmt::Debug>(
    rig: &mut Rig,
    channel: &mut Receiver<T>,
    read: impl FnOnce(&mut Rig) -> T,
) -> Result<Option<T>> {
    let ready = channel.throttle.is_open(&mut rig.random);
    rig.set(&format!("{}ready", channel.name), ready);
    let offered = rig.get::<bool>(&format!("{}valid", channel.name)).then(|| read(rig));
    channel.take(rig.cycle(), offered, ready)
}

/// Offers the next item on the AXI channel with this prefix, and returns it if the coming edge takes it.
pub(crate) fn give<T>(
    rig: &mut Rig,
    name: &str,
    channel: &mut Sender<T>,
    drive: impl FnOnce(&mut Rig, &T),
) -> Option<T> {
    let may_start = channel.throttle.is_open(&mut rig.random);
    let item = channel.offer(may_start);
    rig.set(&format!("{name}valid"), item.is_some());
    if let Some(item) = item {
        drive(rig, item);
    }
    channel.hand_over(rig.cycle(), rig.get(&format!("{name}ready")))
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
