//! Runs of one device: their cycles, their faults and their errors.

use anyhow::{Result, ensure};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::{Cell, Fault, Instruction};
use nearbank_circuits::pim::Timing;
use nearbank_netlist::Simulator;

use crate::{Fabric, Job, Listing, Machine, MachineOptions, Observer, Routines, ScriptedHost, System, Word};

fn machine(code: &[u32]) -> Machine {
    let mut options = MachineOptions::new(DeviceSize::new(2, 1).unwrap(), Timing::gddr6(250.0).unwrap());
    let bytes: Vec<_> = code.iter().flat_map(|word| word.to_le_bytes()).collect();
    options.routines.add(Routines::FIRST_FREE, &bytes).unwrap();
    Machine::new(&options).unwrap()
}

fn parse(text: &str) -> Listing {
    text.parse().unwrap()
}

fn run_error(machine: &mut Machine, text: &str) -> String {
    format!("{:#}", parse(text).run(machine, None).unwrap_err())
}

#[test]
fn the_cycles_include_work_that_nothing_waits_for() {
    let cycles = |text| parse(text).run(&mut machine(&[]), None).unwrap().cycles;
    assert_eq!(cycles("MAC_ABK 1 64 0 0 0") - cycles("MAC_ABK 1 4 0 0 0"), 60);
    assert_eq!(cycles("EXP 64 0 0") - cycles("EXP 4 0 0"), 60);
}

#[test]
fn input_and_cells_must_fit_the_program_and_the_device() {
    let error = |text| run_error(&mut machine(&[]), text);
    assert_eq!(error(".input 16*0\nWR_HOST 2 0"), "line 2: WR_HOST has taken 2 words by here, and .input gives 1");
    assert_eq!(error(".input 16*0\nRD_HOST 1 0"), ".input gives 1 words, and WR_HOST takes only 0");
    assert_eq!(error(".bank 2 0 0 0 16*0"), ".bank names channel 2, and the device's last is 1");
}

#[test]
fn an_illegal_instruction_stops_the_device_for_good() {
    let machine = &mut machine(&[]);
    parse("EXP 1 0 0\nEXP 1 0 0").run(machine, None).unwrap();
    let error = run_error(machine, "RISCV 1 reciprocal 0 0\n\nAF 4 0 0\nWR_SBK 0 1 0 0 0 0");
    let cause = "it names no channel, or one that the device lacks";
    assert_eq!(
        error,
        format!("line 3: instruction 1 (`AF channels=0x4 row=0 register=0`) stopped the device: {cause}")
    );
    assert_eq!((machine.status().fault, machine.status().instruction.index()), (Fault::Channel, 3));

    (0..200).for_each(|_| machine.wait(None).unwrap());
    assert_eq!(machine.cells(0).read(Cell::default()), Word::default(), "the instruction after it ran");
    assert!(machine.run(&[], &mut ScriptedHost::default(), None).is_err());
}

#[test]
fn a_routine_s_fault_names_the_instruction_the_core_and_the_address() {
    // bne a4, a2, +8; lw zero, 2(a1); ret: the call whose index is the argument makes a misaligned load.
    let machine = &mut machine(&[0x00c7_1463, 0x0025_a003, 0x0000_8067]);
    let error = run_error(
        machine,
        "RISCV 20 0x2000 0 0 argument=20\nRISCV 20 0x2000 0 0 argument=13 spread\nAF 1 0 0\nAF 4 0 0",
    );
    assert!(error.starts_with("line 2: instruction 1 (`RISCV count=20"), "{error}");
    assert!(error.ends_with("core 5 met an unmapped or misaligned load or store (0x101a2) at pc 0x2004"), "{error}");
}

#[test]
fn only_a_call_that_never_returns_is_given_up() {
    // addi a2, a2, -1; bnez a2, -4; ret: one cycle a turn.
    let machine = &mut machine(&[0xfff6_0613, 0xfe06_1ee3, 0x0000_8067]);
    assert!(parse("RISCV 16 0x2000 0 0 argument=110000 spread").run(machine, None).unwrap().cycles > 200_000);
    let error = run_error(machine, "RISCV 1 0x2000 0 0");
    assert!(error.starts_with("line 1") && error.ends_with("did not return within 200000 cycles"), "{error}");
}

struct FailsAt(u64);

impl Observer for FailsAt {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        ensure!(simulator.cycle() < self.0, "the disk is full");
        Ok(())
    }
}

#[test]
fn an_observer_s_error_stops_the_device_wherever_it_comes() {
    let text = "RISCV 1 reciprocal 0 0";
    let whole = &mut machine(&[]);
    let cycles = parse(text).run(whole, None).unwrap().cycles;
    // While the timing is loaded, while the routines are, and after the run's last work.
    for cycle in [2, whole.cycle() - super::QUIET_CYCLES - cycles - 2, whole.cycle() - 2] {
        let machine = &mut machine(&[]);
        assert_eq!(parse(text).run(machine, Some(&mut FailsAt(cycle))).unwrap_err().to_string(), "the disk is full");
        assert!(run_error(machine, text).starts_with("a device stopped in an earlier run"), "cycle {cycle}");
    }
}

#[test]
fn a_device_takes_a_new_job_while_another_waits_for_its_words() -> Result<()> {
    let options = MachineOptions::new(DeviceSize::new(1, 1).unwrap(), Timing::gddr6(250.0).unwrap());
    let mut system = System::new(&options, 2, Fabric::Switch)?;
    let mut loading = Job::new(vec![Instruction::wr_host(1, 0)]);
    loading.host.outgoing.push_back([0x3f80; 16]);
    let mut jobs = [Some(loading), Some(Job::new(vec![Instruction::recv_cxl(1, 7), Instruction::rd_host(1, 7)]))];
    let mut ended = |jobs: &mut [Option<Job>]| -> Result<Vec<_>> {
        Ok(system.run_until_one_ends(jobs, None)?.into_iter().map(|(device, starts)| (device, starts.len())).collect())
    };
    assert_eq!(ended(&mut jobs)?, [(0, 1)]);
    jobs[0] = Some(Job::new(vec![Instruction::send_cxl(1, 1, 7, 0)]));
    assert_eq!(ended(&mut jobs)?, [(0, 1)]);
    jobs[0] = None;
    assert_eq!(ended(&mut jobs)?, [(1, 2)]);
    assert_eq!(jobs[1].as_ref().unwrap().host.received, [[0x3f80; 16]]);
    assert_eq!(system.words_from_host(), 1);
    Ok(())
}
