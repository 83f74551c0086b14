//! The bench of devices that send to each other, on either fabric.

use anyhow::{Error, Result};
use nearbank_engine::{Fabric, MachineOptions, Observer, System};
use nearbank_netlist::{Port, Simulator};
use rand::SeedableRng;

use super::script::Script;
use super::testbed::bit_errors;
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Random, device_size};
use crate::wave::View;

pub(crate) const BENCH: Bench = Bench {
    name: "cxl-system",
    view: View::CLUSTER,
    about: "random SEND_CXL, BCAST_CXL and RECV_CXL among four devices on each fabric, with bit errors",
    body: run,
};

/// The words of a vector of 576 values.
const VECTOR_WORDS: usize = 36;

/// Flips bits on every device's cables.
pub(super) struct Interference {
    random: Random,
    cables: Vec<Port>,
}

impl Interference {
    pub fn new(system: &System, seed: u64) -> Result<Self> {
        let cables = (0..2 * system.devices()).map(|cable| system.simulator().port(&format!("noise_{cable}")));
        Ok(Self { random: Random::seed_from_u64(seed), cables: cables.collect::<Result<_, _>>()? })
    }
}

impl Observer for Interference {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.cables.iter().for_each(|cable| simulator.io().set_words(cable, &bit_errors(&mut self.random, 0.002)));
        Ok(())
    }
}

pub(super) fn small_devices(options: &BenchOptions) -> Result<MachineOptions> {
    options.machine(device_size(1, 1, 1))
}

/// In cycles.
struct Exchanges {
    /// From the start of a one-word `SEND_CXL` to the start of the instruction after its `RECV_CXL`.
    one_word: u64,
    /// Device 0 broadcasts a vector, and gathers a share from each of the others.
    round: u64,
}

fn time_exchanges(system: &mut System, script: &mut Script, observer: &mut dyn Observer) -> Result<Exchanges> {
    let words = script.send(0, 1, 0, 0..1);
    script.receive(1, 0, &words);
    let starts = script.run(system, Some(observer))?;
    let one_word = starts[1][1] - starts[0][0];

    let workers = system.devices() - 1;
    let (vector, share) = (script.broadcast(0, workers, 0, 0..VECTOR_WORDS), VECTOR_WORDS / system.devices());
    let mut gathered = vec![];
    for worker in 1..=workers {
        script.receive_unread(worker, 0, &vector);
        gathered.extend(script.send(worker, 0, worker * share, worker..worker + share));
    }
    script.receive(0, share, &gathered);
    let starts = script.run(system, Some(observer))?;
    Ok(Exchanges { one_word, round: starts[0][2] - starts[0][0] })
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let random = &mut Random::seed_from_u64(options.seed);
    let (mut cycles, mut times) = (0, vec![]);
    for fabric in ["switch", "torus:2x2x1"] {
        let mut system = System::new(&small_devices(options)?, 4, fabric.parse::<Fabric>().map_err(Error::msg)?)?;
        let (mut script, mut wave) = (Script::new(4), options.tap.attach(system.simulator())?);
        script.fill(random, 0, 0..VECTOR_WORDS);
        script.run(&mut system, Some(&mut wave))?;
        times.push(time_exchanges(&mut system, &mut script, &mut wave)?);

        script.add_random(random, 150);
        let mut watchers = (wave, Interference::new(&system, options.seed)?);
        script.run(&mut system, Some(&mut watchers))?;
        cycles += system.cycle();
    }
    let (switch, torus) = (&times[0], &times[1]);
    Ok(Figures {
        cycles,
        latency: format!("SEND_CXL to the end of RECV_CXL {} cycles, on a torus {}", switch.one_word, torus.one_word),
        throughput: format!(
            "broadcast and gather of {VECTOR_WORDS} words in {} cycles, on a torus {}",
            switch.round, torus.round
        ),
    })
}
