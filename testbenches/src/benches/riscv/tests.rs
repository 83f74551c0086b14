//! Routines on a whole device: the built-in ones, and programs from outside tools.

use std::path::Path;
use std::process::Command;

use nearbank_circuits::device::DeviceSize;
use nearbank_engine::{Machine, Routines, ScriptedHost, Word};
use rand::SeedableRng;

use super::*;
use crate::golden::number::Exact;
use crate::golden::riscv::CoreModel;
use crate::rig::Random;

pub(super) const GCC: &str = "riscv64-unknown-elf-gcc";
pub(super) const FOR_THE_CORES: &[&str] = &["-march=rv32im", "-mabi=ilp32", "-nostdlib"];

/// Zero, subnormals, the ends of the normal range, where reciprocals vanish, one, infinity and NaNs.
const MAGNITUDES: &[u32] = &[
    0,
    1,
    0x007f_ffff,
    0x0080_0000,
    0x0080_0001,
    0x00ff_ffff,
    0x0100_0000,
    0x3f80_0000,
    0x7e7f_ffff,
    0x7e80_0000,
    0x7e80_0001,
    0x7f00_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
];

fn specials() -> Vec<u32> {
    MAGNITUDES.iter().flat_map(|&magnitude| [magnitude, magnitude | 1 << 31]).collect()
}

pub(super) fn machine(width: CoreWidth, routines: Routines) -> Machine {
    let mut options = BenchOptions::default().machine(DeviceSize::new(1, 1).unwrap().with_core_width(width)).unwrap();
    options.routines = routines;
    Machine::new(&options).unwrap()
}

fn real(bits: u32) -> f64 {
    let number = f32::from_bits(bits);
    (if number.is_subnormal() { 0f32.copysign(number) } else { number }).into()
}

/// The numbers halfway between the BF16s from 1 to 2.
fn midpoints() -> impl Iterator<Item = f64> {
    (257..512).step_by(2).map(|odd| f64::from(odd) / 256.0)
}

fn around(x: f64) -> [u32; 3] {
    [-1, 0, 1].map(|step| (x as f32).to_bits().wrapping_add_signed(step))
}

/// Float64 is exact enough: no quotient or root of FP32s comes within 2^-44 of a midpoint that it is not on.
fn assert_rounds(machine: &mut Machine, routine: u32, argument: u32, inputs: &[u32], exact: impl Fn(f64) -> f64) {
    for inputs in inputs.chunks(1024) {
        let count = inputs.len();
        let half =
            |shift: u32| inputs.iter().map(move |x| std::array::from_fn(|lane| (x >> shift) as u16 ^ lane as u16));
        let mut host = ScriptedHost { outgoing: half(16).chain(half(0)).collect(), received: vec![] };
        let riscv = Instruction::riscv(count, routine, 0, 0, argument);
        machine
            .run(&[Instruction::wr_host(2 * count, 0), riscv, Instruction::rd_host(count, 0)], &mut host, None)
            .unwrap();
        assert_eq!(host.received.len(), count);
        for (&x, word) in inputs.iter().zip(host.received) {
            let expected: Word = [Exact::of(exact(real(x))).to_bf16(); 16];
            assert_eq!(word, expected, "x {x:#010x}, argument {argument:#010x}");
        }
    }
}

#[test]
fn choose_gives_the_highest_values_and_the_lowest_index_among_equals() {
    use rand::Rng;
    let (machine, random) = (&mut machine(CoreWidth::Two, Routines::default()), &mut Random::seed_from_u64(3));
    for (calls, words, chosen, spread) in [(1, 1, 1, 99), (3, 1, 16, 3), (9, 8, 8, 1 << 13), (2, 64, 5, 1 << 14)] {
        // Few enough to have equals, and so close that the low halves decide. Their last ten bits do not count.
        let mut value = || match random.random_range(0..20) {
            0 => f32::NEG_INFINITY,
            kind => {
                f32::from_bits(0x3f00_0000 + (random.random_range(0..spread) << 10))
                    * if kind < 12 { -1.0 } else { 1.0 }
            }
        };
        let values = Vec::from_iter((0..calls).map(|_| Vec::from_iter((0..16 * words).map(|_| value()))));
        let halves = |values: &Vec<f32>| {
            [16, 0].map(|shift| Vec::from_iter(values.iter().map(|x| (x.to_bits() >> shift) as u16)))
        };
        let lanes = Vec::from_iter(values.iter().flat_map(halves).flatten());
        let mut host = ScriptedHost { outgoing: lanes.as_chunks().0.iter().copied().collect(), received: vec![] };
        let program = [
            Instruction::wr_host(2 * words * calls, 200),
            Instruction::riscv(calls, Routines::CHOOSE, 0, 200, Routines::choose_argument(chosen, words)),
            Instruction::rd_host((1 + chosen) * calls, 0),
        ];
        machine.run(&program, &mut host, None).unwrap();
        for (call, values) in values.iter().enumerate() {
            let mut order = Vec::from_iter(0..values.len());
            order.sort_by(|&one, &other| values[other].total_cmp(&values[one]));
            assert_eq!(
                host.received[call],
                std::array::from_fn(|lane| if lane < chosen { order[lane] as u16 } else { 0 })
            );
            for (rank, &index) in order[..chosen].iter().enumerate() {
                let rounded = ((values[index].to_bits() + 0x8000) >> 16) as u16;
                assert_eq!(host.received[(1 + rank) * calls + call], [rounded; 16]);
            }
        }
    }
}

#[test]
fn reciprocal_is_correctly_rounded() {
    let random = &mut Random::seed_from_u64(1);
    let mut inputs = specials();
    inputs.extend(midpoints().flat_map(|midpoint| around(2.0 / midpoint)));
    inputs.extend((256..512).flat_map(|step| around(f64::from(step) / 256.0)));
    inputs.extend((0..3000).map(|_| random.random::<u32>()));
    for width in CoreWidth::ALL {
        assert_rounds(&mut machine(width, Routines::default()), Routines::RECIPROCAL, 0, &inputs, f64::recip);
    }
}

#[test]
fn inverse_root_is_correctly_rounded() {
    let (machine, random) = (&mut machine(CoreWidth::Two, Routines::default()), &mut Random::seed_from_u64(2));
    let mut check = |a: u32, inputs: &[u32]| {
        assert_rounds(machine, Routines::INVERSE_ROOT, a, inputs, |x| (real(a) / x).sqrt());
    };
    specials().into_iter().for_each(|a| check(a, &specials()));
    for round in 0..24 {
        let a = [576f32.to_bits(), 768f32.to_bits()].get(round).copied().unwrap_or(random.random::<u32>() >> 1);
        let mut inputs: Vec<_> = midpoints().flat_map(|midpoint| around(real(a) / midpoint.powi(2))).collect();
        inputs.extend((0..256).map(|_| random.random::<u32>() >> 1));
        check(a, &inputs);
    }
    // Exact ties.
    for (midpoint, x) in midpoints().zip([1f32, 3.0, 0.5, 21.0].into_iter().cycle()) {
        check((midpoint.powi(2) as f32 * x).to_bits(), &around(x.into()));
    }
}

/// docs/riscv.md gives these figures.
#[test]
fn the_built_in_routines_take_the_stated_cycles() {
    let cycles = |machine: &mut Machine, routine, count| {
        let riscv = Instruction::riscv(count, routine, 0, 0, 576f32.to_bits());
        let mut host = ScriptedHost { outgoing: vec![[0x4049; 16]; 2 * count].into(), received: vec![] };
        let program = [Instruction::wr_host(2 * count, 0), riscv, Instruction::rd_host(1, 0)];
        let starts = machine.run(&program, &mut host, None).unwrap();
        starts[2] - starts[1]
    };
    let measured = CoreWidth::ALL.map(|width| {
        let machine = &mut machine(width, Routines::default());
        [Routines::RECIPROCAL, Routines::INVERSE_ROOT].map(|routine| [1, 8, 9].map(|n| cycles(machine, routine, n)))
    });
    assert_eq!(measured, [[[92, 106, 183], [130, 144, 262]], [[75, 89, 152], [90, 104, 182]]]);
}

/// For each place of the target, from before a built-in routine's words to after them.
#[test]
fn the_cores_share_exactly_the_calls_that_are_independent() {
    const COUNT: usize = 4;
    const SOURCE: usize = 6;
    const WORDS: usize = 20;
    let words: Vec<Word> = (0..WORDS as u16).map(|word| [0x3f85 + 0x133 * word % 0x200; 16]).collect();
    let mut machines = [1, 8].map(|cores| {
        Machine::new(&BenchOptions::default().machine(crate::rig::device_size(1, 1, cores)).unwrap()).unwrap()
    });
    for target in 0..=WORDS - COUNT {
        let riscv = Instruction::riscv(COUNT, Routines::RECIPROCAL, target, SOURCE, 0);
        let (mut model, mut expected) = (CoreModel::default(), words.clone());
        model.load(Routines::default().words());
        (0..COUNT).for_each(|index| model.call(&riscv, index, &mut expected).unwrap());
        let [on_one, on_eight] = machines.each_mut().map(|machine| {
            let mut host = ScriptedHost { outgoing: words.clone().into(), received: vec![] };
            let program = [Instruction::wr_host(WORDS, 0), riscv, Instruction::rd_host(WORDS, 0)];
            let starts = machine.run(&program, &mut host, None).unwrap();
            assert_eq!(host.received, expected, "target {target}");
            starts[2] - starts[1]
        });
        let overlaps = [SOURCE, SOURCE + COUNT].iter().any(|run| (1..COUNT).contains(&run.abs_diff(target)));
        assert_eq!(on_eight == on_one, overlaps, "target {target}: {on_one} and {on_eight} cycles");
    }
}

pub(super) fn output_of(program: &str, folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new(program).current_dir(folder).args(arguments).output();
    let output = output.unwrap_or_else(|error| panic!("cannot start {program}: {error}"));
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(super) fn in_repository(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn the_gnu_assembler_gives_the_same_built_in_code() {
    for (file, address) in [("builtin.s", 0), ("choose.s", Routines::CHOOSE)] {
        let (folder, source) = (tempfile::tempdir().unwrap(), in_repository(&format!("sim/asm/src/{file}")));
        output_of(
            GCC,
            folder.path(),
            &[FOR_THE_CORES, &["-mno-relax", "-Wl,-Ttext=0,-e0", &source, "-o", "a.elf"]].concat(),
        );
        output_of("riscv64-unknown-elf-objcopy", folder.path(), &["-O", "binary", "-j", ".text", "a.elf", "a.bin"]);
        let (theirs, routines) = (std::fs::read(folder.path().join("a.bin")).unwrap(), Routines::default());
        let ours = routines.words().filter(|word| word.0 >= address).flat_map(|(_, word)| word.to_le_bytes());
        assert!(theirs.len() > Routines::INVERSE_ROOT as usize);
        assert_eq!(Vec::from_iter(ours.take(theirs.len())), theirs, "{file}");
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and Python's pythondata-cpu-picorv32"]
fn picorv32_s_instruction_tests_pass() {
    let folder = tempfile::tempdir().unwrap();
    let find = "import pythondata_cpu_picorv32 as package; print(package.data_location)";
    let suite = Path::new(output_of("python3", folder.path(), &["-c", find]).trim()).join("tests");
    let (header, script) =
        (in_repository("testbenches/src/benches/riscv/picorv32.h"), in_repository("examples/routines.ld"));
    let mut objects = vec![];
    for path in std::fs::read_dir(suite).unwrap().map(|entry| entry.unwrap().path()) {
        if let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".S") {
            let (define, object) = (format!("-DROUTINE=check_{name}"), format!("{name}.o"));
            let arguments = ["-include", &header, &define, "-c", path.to_str().unwrap(), "-o", &object];
            output_of(GCC, folder.path(), &[FOR_THE_CORES, &arguments].concat());
            objects.push(object);
        }
    }
    let objects: Vec<_> = objects.iter().map(String::as_str).collect();
    output_of(GCC, folder.path(), &[FOR_THE_CORES, &["-T", &script, "-o", "all.elf"], &objects].concat());

    let mut routines = Routines::default();
    routines.add_elf(&std::fs::read(folder.path().join("all.elf")).unwrap()).unwrap();
    let checks: Vec<_> = routines.symbols().iter().filter(|symbol| symbol.0.starts_with("check_")).cloned().collect();
    assert_eq!(checks.len(), 45);
    for width in CoreWidth::ALL {
        let mut machine = machine(width, routines.clone());
        for (name, address) in &checks {
            let mut host = ScriptedHost { outgoing: [Word::default()].into(), received: vec![] };
            let riscv = Instruction::riscv(1, *address, 0, 0, 0);
            let program = [Instruction::wr_host(1, 0), riscv, Instruction::rd_host(1, 0)];
            machine.run(&program, &mut host, None).unwrap_or_else(|error| panic!("{name}, {width:?}: {error}"));
            assert_eq!(host.received[0][0], 1, "{name} did not reach its end, {width:?}");
        }
    }
}
