//! One descriptor for each block of the catalogue. `tb`, `export`, `cosim` and `timing` take what they know of it from here.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::SwitchSize;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::BANKS;
use nearbank_circuits::torus::Routing;
use nearbank_flow::Rate;
use nearbank_spec::{DeviceSize, PORTS, WORD_BYTES};

use super::{Bench, axis, cxl, device, nic, pcie, pim, pnm, riscv, torus};
use crate::rig::Rig;

type Traffic = Box<dyn Fn(&mut Rig) -> Result<()>>;

#[derive(Default)]
pub(crate) struct Descriptor {
    /// Those of the block and of what is built from it, each with its view.
    pub benches: &'static [Bench],
    /// The random traffic that opens its bench, from which its test vectors are recorded.
    pub traffic: Option<Traffic>,
    /// Its data sheet's, which its bench asserts. `None` if it has no single rate.
    pub rate: Option<Rate>,
    /// Its MHz in `timing` with seeds 1, 2 and 3, if it has been routed. synth-notes/README.md shows the same.
    pub routed_mhz: &'static [f64],
}

impl Descriptor {
    pub fn of(circuit: Circuit) -> Self {
        let lanes = LANES as f64;
        match circuit {
            Circuit::Pu => {
                Self::new(&[pim::pu::BENCH], pim::pu::traffic).rate(lanes, "MACs").routed(&[249.4, 258.5, 254.5])
            }
            Circuit::ChannelControl => Self::new(&[pim::channel_control::BENCH], pim::channel_control::traffic)
                .rate(1.0, "column commands")
                .routed(&[251.6, 252.4, 251.3]),
            Circuit::Channel => Self::new(&[pim::channel::BENCH, pim::activation::BENCH], pim::channel::traffic)
                .rate(lanes * BANKS as f64, "MACs"),
            Circuit::ResizedChannel(size) => {
                Self::new(&[], pim::channel::traffic).rate(lanes * size.pus() as f64, "MACs")
            }
            Circuit::Accumulator => Self::new(&[pnm::accumulator::BENCH], pnm::accumulator::traffic)
                .rate(lanes, "additions")
                .routed(&[285.1, 276.2, 283.5]),
            Circuit::Reducer => Self::new(&[pnm::reducer::BENCH], pnm::reducer::traffic)
                .rate(lanes, "values")
                .routed(&[286.0, 301.1, 310.0]),
            Circuit::Exponent => Self::new(&[pnm::exponent::BENCH], pnm::exponent::traffic)
                .rate(lanes, "exponentials")
                .routed(&[292.6, 289.9, 297.4]),
            Circuit::SharedBuffer => Self::new(&[pnm::shared_buffer::BENCH], pnm::shared_buffer::traffic)
                .rate((PORTS * WORD_BYTES) as f64, "bytes each way"),
            Circuit::ResizedSharedBuffer(size) => Self::new(&[], pnm::shared_buffer::traffic)
                .rate((size.ports() * WORD_BYTES) as f64, "bytes each way")
                .routed(match (size.ports(), size.buffer_words() == DeviceSize::CENT.buffer_words()) {
                    (2, true) => &[279.5, 284.5, 272.8],
                    (4, true) => &[209.3, 260.1, 215.4],
                    _ => &[],
                }),
            Circuit::Riscv => {
                Self::new(&[riscv::BENCH], riscv::traffic).rate(1.0, "instructions").routed(&[253.9, 255.0, 235.7])
            }
            Circuit::RiscvTwoWide => Self::new(&[riscv::TWO_WIDE], riscv::traffic).rate(2.0, "instructions"),
            Circuit::CxlPort => Self::new(&[cxl::port::BENCH, cxl::port::ERRORS], cxl::port::traffic)
                .rate(3.0 * 64.0 / 8.0, "payload bytes each way")
                .routed(&[269.9, 256.8, 266.2]),
            Circuit::CxlSwitch(size) => Self::new(
                &[
                    cxl::switch::BENCH,
                    cxl::fabric::FULL,
                    cxl::fabric::BROADCAST,
                    cxl::fabric::TORUS,
                    cxl::system::BENCH,
                    cxl::host::BENCH,
                ],
                move |rig| cxl::switch::traffic(rig, size.devices().get()),
            )
            .rate(64.0 / 3.0, "payload bytes at each port")
            .routed(if size == SwitchSize::default() { &[186.5, 183.2, 184.7] } else { &[] }),
            Circuit::Router(Routing::Adaptive) => Self::new(
                &[torus::router::ADAPTIVE, torus::network::OVERLOAD, torus::network::DEADLOCK, torus::network::PLANES],
                torus::router::traffic,
            )
            .rate(64.0, "bits on each link")
            .routed(&[279.6, 267.7, 280.3]),
            Circuit::Router(_) => Self::new(&[torus::router::DETERMINISTIC], torus::router::traffic)
                .rate(64.0, "bits on each link")
                .routed(&[293.9, 296.6, 295.5]),
            Circuit::Device(size) => Self::new(
                &[device::BENCH, device::model::BENCH, device::on_chip::BENCH, device::axi::BENCH],
                move |rig| device::traffic(rig, size),
            ),
            Circuit::OnChipDevice(size, rows) => Self::new(&[], move |rig| device::on_chip::traffic(rig, size, rows)),
            Circuit::Core(size) => Self::new(&[], device::core::traffic).routed(if size == DeviceSize::ECPIX5 {
                &[126.3, 121.1, 114.1]
            } else {
                &[]
            }),
            Circuit::AxisPu => {
                Self::new(&[axis::pu::BENCH], axis::pu::traffic).rate(lanes, "MACs").routed(&[253.2, 252.0, 257.3])
            }
            Circuit::AxisRouter(routing @ Routing::Adaptive) => {
                Self::new(&[axis::router::ADAPTIVE], move |rig| axis::router::traffic(rig, routing))
                    .rate(64.0, "bits on each link")
                    .routed(&[253.0, 252.9, 235.3])
            }
            Circuit::AxisRouter(routing) => {
                Self::new(&[axis::router::DETERMINISTIC], move |rig| axis::router::traffic(rig, routing))
                    .rate(64.0, "bits on each link")
                    .routed(&[257.8, 237.7, 257.4])
            }
            Circuit::PcieEndpoint => Self::new(&[pcie::BENCH], pcie::traffic)
                .rate(128.0 / 19.0, "DMA bytes each way")
                .routed(&[248.0, 251.4, 257.2]),
            Circuit::Nic => Self::new(&[nic::BENCH], nic::traffic).routed(&[255.3, 252.4, 216.9]),
            Circuit::PcieNode => Self::new(&[], nic::node::traffic),
            Circuit::SerialLink => Self::new(&[torus::serial::BENCH], torus::serial::traffic)
                .rate(64.0 * 7.0 / 9.0, "bits each way")
                .routed(&[275.0, 262.3, 272.1]),
            Circuit::PcieCore(_) => Self::new(&[], pcie::core::traffic),
            _ => Self::default(),
        }
    }

    fn new(benches: &'static [Bench], traffic: impl Fn(&mut Rig) -> Result<()> + 'static) -> Self {
        Self { benches, traffic: Some(Box::new(traffic)), ..Self::default() }
    }

    fn rate(self, per_cycle: f64, unit: &'static str) -> Self {
        Self { rate: Some(Rate { per_cycle, unit }), ..self }
    }

    fn routed(self, routed_mhz: &'static [f64]) -> Self {
        Self { routed_mhz, ..self }
    }
}

#[cfg(test)]
mod tests {
    use nearbank_flow::TargetClock;

    use super::*;

    /// Every block, and the sizes at which those that do not fit are timed, each with the arguments that name it.
    fn blocks() -> impl Iterator<Item = (String, Circuit)> {
        let buffer = |ports| {
            let size = DeviceSize::new(ports, ports).and_then(|size| size.with_cores(ports)).unwrap();
            (format!("shared-buffer --buffer-ports {ports}"), Circuit::ResizedSharedBuffer(size))
        };
        let resized = [buffer(2), buffer(4), ("device --hardware ecpix5".into(), Circuit::Core(DeviceSize::ECPIX5))];
        Circuit::all(Default::default()).into_iter().map(|block| (block.name().into(), block)).chain(resized)
    }

    #[test]
    fn an_unmeasured_block_is_asked_for_less_than_any_seed_has_reached() {
        let mut seeds = blocks().flat_map(|(_, block)| Descriptor::of(block).routed_mhz);
        assert!(seeds.all(|&mhz| mhz > f64::from(TargetClock::UNMEASURED.mhz)));
    }

    #[test]
    fn the_synthesis_notes_have_the_same_clocks() {
        let notes = include_str!("../../../synth-notes/README.md");
        let table = notes.split("\n\n").find(|part| part.starts_with("| Block | MHz, seeds")).unwrap();
        for (block, circuit) in blocks() {
            let seeds = Descriptor::of(circuit).routed_mhz;
            let row = table.lines().find_map(|row| row.strip_prefix(&format!("| `{block}` | ")));
            let published = row.map(|row| row.split(" | ").take(2).collect::<Vec<_>>().join(" | "));
            let target = TargetClock::of(seeds).mhz;
            let clocks = Vec::from_iter(seeds.iter().map(|mhz| format!("{mhz:.1}"))).join(" / ");
            let expected = (!seeds.is_empty()).then(|| format!("{clocks} | {target}"));
            assert_eq!(published.filter(|row| row.starts_with(char::is_numeric)), expected, "{block}");
        }
    }
}
