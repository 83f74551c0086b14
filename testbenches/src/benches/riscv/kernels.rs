//! Instructions a cycle on compiled C: the circuits of a whole device give the cycles, and rrs-lib counts the instructions.

use nearbank_engine::{Machine, Routines, ScriptedHost, Word};
use rand::SeedableRng;

use super::tests::{FOR_THE_CORES, GCC, in_repository, machine, output_of};
use super::*;
use crate::golden::riscv::CoreModel;
use crate::rig::Random;

const VALUES_IN_A_WORD: usize = 8;
/// The random values that every kernel starts from. One word follows them.
const VALUES: usize = 2048;
const WORDS: usize = VALUES / VALUES_IN_A_WORD + 1;
const SEEDS: u64 = 3;

struct Kernel {
    name: &'static str,
    n: usize,
    /// Its target's word; its source is word 0.
    target: usize,
    /// What it should leave there.
    result: fn(&[i32], usize) -> Vec<i32>,
    /// Instructions a cycle on the two-wide core.
    least: f64,
}

fn sorted(values: &[i32], n: usize) -> Vec<i32> {
    let mut values = values[..n].to_vec();
    values.sort_unstable();
    values
}

fn dot_product(values: &[i32], n: usize) -> Vec<i32> {
    vec![(0..n).map(|i| values[i].wrapping_mul(values[n + i])).fold(0, i32::wrapping_add)]
}

fn top_eight(values: &[i32], n: usize) -> Vec<i32> {
    sorted(values, n).into_iter().rev().take(8).collect()
}

const KERNELS: [Kernel; 4] = [
    Kernel { name: "dot_product", n: VALUES / 2, target: WORDS - 1, result: dot_product, least: 1.3 },
    Kernel { name: "insertion_sort", n: 128, target: 0, result: sorted, least: 1.3 },
    Kernel { name: "top_k", n: VALUES, target: WORDS - 1, result: top_eight, least: 1.3 },
    Kernel { name: "quicksort", n: 256, target: 0, result: sorted, least: 0.9 },
];

fn compiled() -> Routines {
    let folder = tempfile::tempdir().unwrap();
    let [source, examples, script] =
        ["testbenches/src/benches/riscv/local_kernels.c", "examples", "examples/routines.ld"].map(in_repository);
    let arguments = ["-O2", "-I", &examples, "-T", &script, &source, "-o", "a.elf"];
    output_of(GCC, folder.path(), &[FOR_THE_CORES, &arguments].concat());
    let mut routines = Routines::default();
    routines.add_elf(&std::fs::read(folder.path().join("a.elf")).unwrap()).unwrap();
    routines
}

fn words(values: &[i32]) -> Vec<Word> {
    let word = |values: &[i32]| std::array::from_fn(|lane| (values[lane / 2] >> (16 * (lane % 2))) as u16);
    values.chunks(VALUES_IN_A_WORD).map(word).collect()
}

/// The instructions of one call, and the cycles from the start of its `RISCV` to that of the next instruction.
fn measure(machine: &mut Machine, routines: &Routines, kernel: &Kernel, is_local: bool, seed: u64) -> [u64; 2] {
    let random = &mut Random::seed_from_u64(seed);
    let values: Vec<i32> = (0..WORDS * VALUES_IN_A_WORD).map(|_| random.random()).collect();
    let call = |name: &str, target: usize, n: usize| {
        let (_, address) = routines.symbols().iter().find(|symbol| symbol.0 == name).unwrap();
        Instruction::riscv(1, *address, Address(target), 0, n as u32)
    };
    let [copy_in, copy_out] = ["copy_in", "copy_out"].map(|name| is_local.then(|| call(name, 0, values.len())));
    let timed = call(&format!("{}{}", if is_local { "local_" } else { "" }, kernel.name), kernel.target, kernel.n);
    let before = Vec::from_iter([Instruction::wr_host(WORDS, 0)].into_iter().chain(copy_in));
    let program = [before.clone(), vec![timed], Vec::from_iter(copy_out), vec![Instruction::rd_host(WORDS, 0)]];
    let mut host = ScriptedHost { outgoing: words(&values).into(), received: vec![] };
    let starts = machine.run(&program.concat(), &mut host, None).unwrap();

    let (mut expected, result) = (values.clone(), (kernel.result)(&values, kernel.n));
    expected[kernel.target * VALUES_IN_A_WORD..][..result.len()].copy_from_slice(&result);
    assert!(host.received == words(&expected), "{} is wrong with seed {seed}", kernel.name);

    let (mut model, mut buffer) = (CoreModel::default(), words(&values));
    model.load(routines.words());
    copy_in.iter().for_each(|copy| model.call(copy, 0, &mut buffer).unwrap());
    let copied = model.executed();
    model.call(&timed, 0, &mut buffer).unwrap();
    [model.executed() - copied, starts[before.len() + 1] - starts[before.len()]]
}

/// It prints the table in docs/riscv.md.
#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn instructions_a_cycle_on_compiled_kernels() {
    let routines = compiled();
    let mut machines = [CoreWidth::Two, CoreWidth::One].map(|width| machine(width, routines.clone()));
    println!("| Kernel | Values | Instructions | Two-wide | In its own memory | One-wide | In its own memory |");
    let short = KERNELS.iter().filter(|kernel| {
        let totals = machines.each_mut().map(|machine| {
            [false, true].map(|is_local| {
                let runs = (1..=SEEDS).map(|seed| measure(machine, &routines, kernel, is_local, seed));
                runs.fold([0, 0], |sum, run| [sum[0] + run[0], sum[1] + run[1]])
            })
        });
        let rates = totals.map(|core| core.map(|[instructions, cycles]| instructions as f64 / cycles as f64));
        let cells: String = rates.as_flattened().iter().map(|rate| format!(" {rate:.2} |")).collect();
        println!("| `{}` | {} | {} |{cells}", kernel.name, kernel.n, totals[0][0][0] / SEEDS);
        rates[0].iter().any(|&rate| rate < kernel.least)
    });
    assert_eq!(Vec::from_iter(short.map(|kernel| kernel.name)), [""; 0]);
}
