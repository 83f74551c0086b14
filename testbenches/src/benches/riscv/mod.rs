//! The RISC-V cores' benches.

pub(super) mod code;
mod driver;
#[cfg(test)]
mod kernels;
#[cfg(test)]
mod tests;

use anyhow::Result;
use nearbank_asm::rv32::*;
use nearbank_circuits::Circuit;
use nearbank_circuits::isa::{Address, Fault, Instruction};
use nearbank_circuits::riscv::{BUFFER_ADDRESS, LOCAL_BYTES, MAX_CORES};
use nearbank_spec::CoreWidth;
use rand::Rng;

use super::{Bench, BenchOptions, Figures};
use crate::rig::{FIRST_RESET, Rig, TRAFFIC_CYCLES, pick};
use crate::wave::view;
use code::*;
use driver::CoreDriver;

pub(super) const BENCH: Bench = Bench {
    name: "riscv",
    view: view!("riscv"),
    about: "random RV32IM routines and faults against rrs-lib, and each instruction's latency",
    body: |options| run(CoreWidth::One, options),
};

pub(super) const TWO_WIDE: Bench = Bench {
    name: "riscv-two-wide",
    view: view!("riscv-two-wide"),
    about: "the same for the two-wide core",
    body: |options| run(CoreWidth::Two, options),
};

/// Where the directed routines go.
const ENTRY: u32 = 0x40;
const LONGER_TRAFFIC_CYCLES: u64 = 300_000;
/// Instructions by which a chain is lengthened.
const LINKS: usize = 8;

/// Loads a random routine somewhere, and gives a `RISCV` for it.
fn random_call(rig: &mut Rig, driver: &mut CoreDriver, steps: usize) -> Result<Instruction> {
    let code = Routine::random(&mut rig.random, steps);
    let entry = 4 * rig.random.random_range(0..LOCAL_BYTES / 4 - 1000);
    driver.load(rig, entry, &code)?;
    let random = &mut rig.random;
    driver.core_count = random.random_range(1..=MAX_CORES);
    driver.position = random.random_range(0..driver.core_count);
    driver.slowest_reply = pick(random, &[1, 3, 12, 40]);
    let (count, source, elsewhere) =
        (random.random_range(1..=3 * driver.core_count), random.random_range(0..2000), random.random_range(0..2000));
    // One core makes its calls in order, so here the words may overlap.
    let (target, shared) = (pick(random, &[source, source + 1, elsewhere]), pick(random, &[source, elsewhere]));
    Ok(Instruction::riscv(count, entry, Address(target), Address(source), BUFFER_ADDRESS + 32 * shared as u32))
}

/// Random routines. Now and then a reset cuts one off.
fn random_traffic(rig: &mut Rig, driver: &mut CoreDriver, end: u64, most_steps: usize) -> Result<()> {
    let mut next_reset = (rig.cycle() + 1).next_multiple_of(FIRST_RESET);
    while rig.cycle() < end {
        let steps = rig.random.random_range(0..=most_steps);
        let riscv = random_call(rig, driver, steps)?;
        if rig.cycle() < next_reset {
            let (_, fault) = driver.run(rig, &riscv)?;
            rig.expect("the fault of a sound routine", Fault::None, fault)?;
        } else {
            driver.start(rig, &riscv)?;
            (0..rig.random.random_range(0..80)).try_for_each(|_| driver.step(rig))?;
            driver.reset(rig)?;
            next_reset = rig.cycle() + 3 * FIRST_RESET;
        }
    }
    Ok(())
}

fn run_once(rig: &mut Rig, driver: &mut CoreDriver, code: &[u32]) -> Result<(u64, Fault)> {
    (driver.position, driver.core_count, driver.slowest_reply) = (0, 1, 1);
    driver.load(rig, ENTRY, &[code, &[RETURN]].concat())?;
    driver.run(rig, &Instruction::riscv(1, ENTRY, 1, 0, 0))
}

/// Each kind of fault, and the nearest thing that is none.
fn faults(rig: &mut Rig, driver: &mut CoreDriver) -> Result<()> {
    const EXIT: u32 = 1;
    let load = |size, base, offset| with_constant(LOAD, size, 0, base, offset);
    let cases = [
        (0, Fault::RiscvInstruction),
        (0x73, Fault::RiscvInstruction),
        (0x10_0073, Fault::RiscvInstruction),
        (store(2, 0, TARGET, 0) & !1, Fault::RiscvInstruction),
        (store(3, 0, TARGET, 0), Fault::RiscvInstruction),
        (load(3, SOURCE, 0), Fault::RiscvInstruction),
        (branch(2, 0, 0, 4), Fault::RiscvInstruction),
        (on_registers(2, 0, 0, 0, 0), Fault::RiscvInstruction),
        (on_registers(0x20, 4, 0, 0, 0), Fault::RiscvInstruction),
        (on_registers(0x21, 0, 0, 0, 0), Fault::RiscvInstruction),
        (with_constant(OP_IMM, 5, 0, 0, 32), Fault::RiscvInstruction),
        (load(2, SOURCE, 2), Fault::RiscvAccess),
        (load(1, STACK, -3), Fault::RiscvAccess),
        (store(2, 0, TARGET, 1), Fault::RiscvAccess),
        (store(0, 0, EXIT, 0), Fault::RiscvAccess),
        (load(0, 0, -1), Fault::RiscvAccess),
        (load(0, EXIT, -1), Fault::None),
        (jump(0, 6), Fault::RiscvJump),
        (jump(0, -0x44), Fault::RiscvJump),
        (branch(0, 0, 0, 2), Fault::RiscvJump),
        (branch(1, 0, 0, 2), Fault::None),
        (with_constant(JALR, 0, 0, SOURCE, 0), Fault::RiscvJump),
        (with_constant(JALR, 0, 0, EXIT, 4), Fault::RiscvJump),
    ];
    for (word, expected) in cases {
        let (_, fault) = run_once(rig, driver, &[word])?;
        rig.expect(&format!("the fault of {word:#010x}"), expected, fault)?;
    }

    // The Shared Buffer follows the core's memory, but holds no code.
    driver.load(rig, LOCAL_BYTES - 4, &[FENCE])?;
    driver.start(rig, &Instruction::riscv(1, LOCAL_BYTES - 4, 0, 0, 0))?;
    let trap = driver.finish(rig)?;
    rig.expect(
        "the trap past the memory's end",
        (Fault::RiscvInstruction, LOCAL_BYTES),
        (trap.fault, trap.pc.to_u32()),
    )?;
    driver.reset(rig)
}

pub(super) fn traffic(rig: &mut Rig) -> Result<()> {
    let driver = &mut CoreDriver::new(rig);
    let (_, fault) = run_once(rig, driver, &every_operation())?;
    rig.expect("the fault of a sound routine", Fault::None, fault)?;
    random_traffic(rig, driver, 2 * FIRST_RESET, 12)?;
    faults(rig, driver)?;
    random_traffic(rig, driver, TRAFFIC_CYCLES, 40)
}

/// Loops that walk through memory: they fill and empty the two-wide core's cache, and train its predictor.
///
/// The model must know all of the core's memory, so `rig` is new, and a routine that a reset cuts off keeps out of it.
fn random_walks(rig: &mut Rig, end: u64) -> Result<()> {
    let driver = &mut CoreDriver::new(rig);
    while rig.cycle() < end {
        let random = &mut rig.random;
        let (is_cut_off, faults) = (random.random_ratio(1, 8), random.random_ratio(1, 4));
        let steps = pick(random, &[2, 6, 12, 30]);
        let code = Routine::walking(random, steps, Liberties { local: !is_cut_off, faults });
        let entry = 4 * random.random_range(0..LOCAL_WALKS / 4 - code.len() as u32);
        let [target, source, shared] = [(); 3].map(|()| random.random_range(0..2000));
        let (count, argument) = (random.random_range(1..=3), BUFFER_ADDRESS + 32 * shared as u32);
        let riscv = Instruction::riscv(count, entry, Address(target), Address(source), argument);
        driver.slowest_reply = pick(random, &[1, 3, 12, 40]);
        driver.load(rig, entry, &code)?;
        if is_cut_off {
            driver.start(rig, &riscv)?;
            (0..rig.random.random_range(0..400)).try_for_each(|_| driver.step(rig))?;
            driver.reset(rig)?;
        } else {
            let (_, fault) = driver.run(rig, &riscv)?;
            rig.expect("a sound routine has a fault", false, !faults && fault != Fault::None)?;
        }
    }
    Ok(())
}

/// The data sheet's figures: the cycles that each further instruction adds to a chain of its kind. Returns those of
/// [`LINKS`] independent ones.
fn latencies(rig: &mut Rig, driver: &mut CoreDriver, width: CoreWidth) -> Result<u64> {
    let chained = |variant, function| on_registers(variant, function, 5, 5, TARGET);
    let mut independent = 0;
    for (name, word, one_wide, two_wide) in [
        ("sum", chained(0, 0), 2.0, 1.0),
        ("shift", chained(0, 1), 3.0, 1.0),
        ("comparison", chained(0, 2), 3.0, 1.0),
        ("product", chained(1, 0), 13.0, 2.0),
        ("quotient", chained(1, 4), 72.0, 72.0),
        ("load from the last word read", with_constant(LOAD, 2, 5, SOURCE, 0), 7.0, 1.0),
        ("load of the next address from the core's memory", with_constant(LOAD, 4, 5, 5, 0x400), 10.0, 2.0),
        ("unforeseen jump", jump(0, 4), 12.0, 6.0),
        ("store", store(2, SOURCE, TARGET, 4), 1.0, 1.0),
        ("independent sum", on_registers(0, 0, 5, SOURCE, TARGET), 1.0, 0.5),
    ] {
        // The load waits for the source word, which would otherwise hide a short chain.
        let start = vec![with_constant(LOAD, 2, 0, SOURCE, 0), with_constant(OP_IMM, 0, 5, 0, 1)];
        let mut time = |links| run_once(rig, driver, &[start.clone(), vec![word; links]].concat());
        let further = time(3 * LINKS)?.0 - time(2 * LINKS)?.0;
        let expected = if width == CoreWidth::One { one_wide } else { two_wide };
        rig.expect(&format!("cycles for {LINKS} of {name}"), expected * LINKS as f64, further as f64)?;
        independent = further;
    }
    Ok(independent)
}

fn run(width: CoreWidth, options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::of_core(width), options)?;
    traffic(rig)?;
    let driver = &mut CoreDriver::new(rig);
    random_traffic(rig, driver, LONGER_TRAFFIC_CYCLES, 60)?;
    let independent = latencies(rig, driver, width)?;
    let (empty_call, _) = run_once(rig, driver, &[])?;
    let walking = &mut Rig::new(Circuit::of_core(width), options)?;
    random_walks(walking, LONGER_TRAFFIC_CYCLES)?;
    Ok(Figures {
        cycles: rig.cycle() + walking.cycle(),
        latency: format!("empty call {}", rig.duration(empty_call)),
        throughput: format!("{:.0} M instructions/s", rig.giga_rate(LINKS, independent) * 1000.0),
    })
}
