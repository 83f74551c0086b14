//! The vendor's side of an endpoint's two streams of TLPs.

use anyhow::Result;
use rand::Rng;

use crate::golden::pcie::Tlp;
use crate::rig::{Receiver, Rig, Sender, Throttle};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Beat {
    header: Option<[u32; 4]>,
    data: Vec<u32>,
    last: bool,
}

/// Cuts TLPs into beats, with noise wherever a beat has nothing, and checks the form of those that come back.
pub(crate) struct Link {
    pub rx: Sender<Beat>,
    pub tx: Receiver<Beat>,
    arriving: Option<Tlp>,
}

impl Link {
    pub fn new(throttle: Throttle) -> Self {
        Self { rx: Sender::new(throttle), tx: Receiver::new("tx", throttle), arriving: None }
    }

    pub fn send(&mut self, tlp: &Tlp) {
        let beats = tlp.payload.len().div_ceil(2).max(1);
        self.rx.waiting.extend((0..beats).map(|index| Beat {
            header: (index == 0).then_some(tlp.header),
            data: tlp.payload.iter().copied().skip(2 * index).take(2).collect(),
            last: index + 1 == beats,
        }));
    }

    /// Drives one cycle, and returns the TLP that the coming edge completes.
    pub fn step(&mut self, rig: &mut Rig) -> Result<Option<Tlp>> {
        let (mut header, mut data): ([u32; 4], [u32; 2]) = rig.random.random();
        let may_start = self.rx.throttle.is_open(&mut rig.random);
        let beat = self.rx.offer(may_start);
        rig.set("rx_valid", beat.is_some());
        if let Some(beat) = beat {
            header = beat.header.unwrap_or(header);
            data[..beat.data.len()].copy_from_slice(&beat.data);
            rig.set_pieces("rx_header", &header);
            rig.set_pieces("rx_data", &data);
            rig.set_pieces("rx_keep", &[(1 << beat.data.len()) - 1]);
            rig.set("rx_last", beat.last);
        }
        self.rx.hand_over(rig.cycle(), rig.get("rx_ready"));

        let ready = self.tx.throttle.is_open(&mut rig.random);
        rig.set("tx_ready", ready);
        if self.arriving.is_some() {
            rig.expect_flag("tx_valid", true)?;
        }
        let offered = rig.get::<bool>("tx_valid").then(|| {
            let mut data = rig.pieces("tx_data");
            data.truncate(rig.pieces("tx_keep")[0].trailing_ones() as usize);
            let header = rig.pieces("tx_header").try_into().ok().filter(|_| self.arriving.is_none());
            Beat { header, data, last: rig.get("tx_last") }
        });
        let Some(beat) = self.tx.take(rig.cycle(), offered, ready)? else { return Ok(None) };
        let tlp = self.arriving.get_or_insert(Tlp { header: beat.header.unwrap_or_default(), payload: vec![] });
        tlp.payload.extend(&beat.data);
        rig.expect("tx_keep is full before the last beat", true, beat.last || beat.data.len() == 2)?;
        Ok(self.arriving.take_if(|_| beat.last))
    }
}
