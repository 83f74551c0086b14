//! Runs a probe on rust-hdl's simulator, and holds the other back ends to the result.

use std::path::Path;
use std::process::Command;

use nearbank_netlist::{Interpreter, Options, Pack, Simd, Simulator, lower};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::probe::*;

const CYCLES: usize = 320;
const INPUTS: [(&str, usize); 4] = [("a", 8), ("b", 8), ("u", 32), ("v", 32)];

/// A stage's clock, `a` and `b`, `u` and `v`, and `y`.
type Pins<'a, T> = (
    &'a mut Signal<In, Clock>,
    [&'a mut Signal<In, Bits<8>>; 2],
    [&'a mut Signal<In, Bits<32>>; 2],
    &'a Signal<Out, T>,
);

/// The value of each of [`INPUTS`] for each instance.
type Frame = [[u32; 4]; INSTANCES];

/// Half of the values lie where arithmetic wraps. The instances take turns at moving apart, moving in
/// lock step and holding still, since the compiled simulator has a path for each.
fn stimulus() -> Vec<Frame> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut value = |width: usize| {
        let (ones, top) = (u32::MAX >> (32 - width), 1 << (width - 1));
        let corners = [0, 0, 1, 2, top - 1, top, ones - 1, ones];
        if random.random() { *corners.choose(&mut random).unwrap() } else { random.random::<u32>() & ones }
    };
    let mut frames: Vec<Frame> = vec![];
    for cycle in 0..CYCLES {
        let fresh: Frame = std::array::from_fn(|_| INPUTS.map(|(_, width)| value(width)));
        frames.push(match cycle % 64 {
            0..32 => fresh,
            32..48 => fresh.map(|[_, _, u, v]| [fresh[0][0], fresh[0][1], u, v]),
            _ => frames[cycle - 1],
        });
    }
    frames
}

fn binary(words: &[u32], width: usize) -> String {
    (0..width).rev().map(|bit| if words[bit / 32] >> (bit % 32) & 1 == 1 { '1' } else { '0' }).collect()
}

/// What rust-hdl's simulator gives for `y` after each edge, by cycle and then by instance.
pub struct Reference {
    width: usize,
    outputs: Vec<Vec<u32>>,
}

impl Reference {
    pub fn run<B: Block + Default, T: Pack>(pins: fn(&mut B) -> Pins<'_, T>) -> Self {
        let mut stages: [B; INSTANCES] = Default::default();
        stages.connect_all();
        let mut outputs = vec![];
        for frame in stimulus() {
            for (stage, [a, b, u, v]) in stages.iter_mut().zip(frame) {
                let (_, bytes, words, _) = pins(stage);
                (bytes[0].next, bytes[1].next) = (a.to_bits(), b.to_bits());
                (words[0].next, words[1].next) = (u.to_bits(), v.to_bits());
                for level in [false, true] {
                    pins(stage).0.next = level.into();
                    assert!(simulate(stage, 100), "the probe does not settle");
                }
                outputs.push(pins(stage).3.val().to_words());
            }
        }
        assert!(outputs.iter().any(|output| *output != outputs[0]), "the probe's output never changes");
        Self { width: T::BITS, outputs }
    }

    fn check<T: PartialEq + std::fmt::Debug>(&self, back_end: &str, outputs: Vec<T>, form: impl Fn(&[u32]) -> T) {
        assert_eq!(outputs.len(), self.outputs.len(), "outputs from {back_end}");
        let samples = outputs.iter().zip(&self.outputs).zip(stimulus().concat());
        for (index, ((actual, expected), inputs)) in samples.enumerate() {
            let (cycle, instance) = (index / INSTANCES, index % INSTANCES);
            assert_eq!(*actual, form(expected), "{back_end}, cycle {cycle}, instance {instance}, inputs {inputs:x?}");
        }
    }

    /// Checks every SIMD path with and without skipping, and with every register probed, which interprets a block
    /// whose kernel lacks one. Each runs in one shard, and then with the last instance apart, in scalar code.
    pub fn check_compiled(&self, array: &dyn Block) {
        let design = lower(array).unwrap();
        let compiled = Simd::available().into_iter().flat_map(|simd| [(simd, true, 0), (simd, false, 0)]);
        let ways = compiled.chain([(Simd::best(), true, usize::MAX)]).flat_map(|way| [(way, false), (way, true)]);
        for ((simd, skip_idle, probe_depth), is_split) in ways {
            let mut options = Options::default();
            (options.simd, options.skip_idle, options.probe_depth) = (simd, skip_idle, probe_depth);
            let shard_of = |path: &str| usize::from(is_split && path == format!("stages_{}", INSTANCES - 1));
            let mut simulator = Simulator::sharded(&design, crate::KERNELS, &options, shard_of).unwrap();
            let port = |name: &str, instance: usize| simulator.port(&format!("{name}_{instance}")).unwrap();
            let inputs: Vec<_> = (0..INSTANCES).flat_map(|index| INPUTS.map(|(name, _)| port(name, index))).collect();
            let results: Vec<_> = (0..INSTANCES).map(|index| port("y", index)).collect();
            let mut outputs = vec![];
            for frame in stimulus() {
                for (port, value) in inputs.iter().zip(frame.concat()) {
                    simulator.io().set_words(port, &[value]);
                }
                simulator.tick();
                outputs.extend(results.iter().map(|port| simulator.io().words(port).collect::<Vec<_>>()));
            }
            self.check(&format!("{options:?}, split: {is_split}"), outputs, <[u32]>::to_vec);
        }
    }

    pub fn check_interpreted(&self, array: &dyn Block) {
        let (mut interpreter, mut outputs) = (Interpreter::new(&lower(array).unwrap()).unwrap(), vec![]);
        for frame in stimulus() {
            for (instance, values) in frame.into_iter().enumerate() {
                for ((name, _), value) in INPUTS.into_iter().zip(values) {
                    interpreter.set(&format!("{name}_{instance}"), &[value]);
                }
            }
            interpreter.tick();
            outputs.extend((0..INSTANCES).map(|instance| interpreter.get(&format!("y_{instance}"))));
        }
        self.check("the interpreter", outputs, <[u32]>::to_vec);
    }

    pub fn check_icarus(&self, stage: &dyn Block) {
        let folder = tempfile::tempdir().unwrap();
        let verilog: String = lower(stage).unwrap().verilog().into_iter().map(|file| file.text).collect();
        let inputs: String = stimulus().concat().concat().iter().map(|word| format!("{word:x}\n")).collect();
        std::fs::write(folder.path().join("bench.v"), verilog + include_str!("bench.v")).unwrap();
        std::fs::write(folder.path().join("inputs.hex"), inputs).unwrap();
        let parameters = [("LANES", INSTANCES), ("CYCLES", CYCLES), ("WIDTH", self.width)]
            .map(|(name, value)| format!("-Pbench.{name}={value}"));
        run(Command::new("iverilog").args(parameters).args(["-g2005", "-o", "bench.vvp", "bench.v"]), folder.path());
        let printed = run(Command::new("vvp").args(["-n", "bench.vvp"]), folder.path());
        self.check("Icarus", printed.lines().map(String::from).collect(), |words| binary(words, self.width));
    }
}

fn run(command: &mut Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().expect("install Icarus with `apt-get install iverilog`");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
