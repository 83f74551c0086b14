//! Times handing a microbatch from each group to the next.

use anyhow::Result;
use nearbank_circuits::float::Arithmetic;
use nearbank_circuits::isa::{Form, Instruction, Opcode, Unit};
use nearbank_engine::{HostPath, MachineOptions, System};
use nearbank_spec::Dimension;

use super::cost::{HostDelay, Measurement, Work};
use super::profile::Crossing;
use crate::operators::program::{DeviceProgram, Microbatch};
use crate::transformer::Mapping;

/// Those of a program's instructions that use the fabric, or the others. One more waits for them to be done.
fn only(program: &DeviceProgram, on_the_fabric: bool) -> DeviceProgram {
    let mut kept = DeviceProgram::default();
    for (&instruction, &label) in program.instructions.iter().zip(&program.labels) {
        if matches!(Form::of(instruction.opcode).unit, Unit::Fabric) == on_the_fabric {
            kept.push(instruction, label);
        }
    }
    if let Some(&label) = kept.labels.last() {
        kept.push(Instruction::acc(1, 0, 0, Arithmetic::Max), label);
    }
    kept
}

/// A host on the switch sends a stage its instructions while its input is coming, and the two take turns on the link. So a
/// program that receives is followed by a line of quick instructions for each line that it takes.
fn with_sequel(program: &DeviceProgram, is_on_switch: bool) -> DeviceProgram {
    const APART: usize = 32;
    let mut longer = DeviceProgram::default();
    program.instructions.iter().zip(&program.labels).for_each(|(&instruction, &label)| longer.push(instruction, label));
    let received =
        program.instructions.iter().filter(|instruction| is_on_switch && instruction.opcode == Opcode::RecvCxl);
    for word in 0..2 * received.map(Instruction::count).sum::<usize>() {
        longer.push(Instruction::exp(1, word % APART, word % APART), program.labels[0]);
    }
    longer
}

/// The host starts each group's step and each sending, and must hear of its end before the group can go on. It knows that
/// the last step has ended when it has the logits.
pub(super) fn add_host_delays(crossings: &mut [Crossing], whole: &Mapping, wants_logits: bool, delay: HostDelay) {
    for stages in whole.groups().filter(|stages| whole.takes(stages.start, wants_logits)) {
        let (gives_logits, crossing) = (wants_logits && stages.end == whole.stages(), &mut crossings[stages.start]);
        crossing.receive += (delay.before + if gives_logits { 0 } else { delay.after }) as f64;
        crossing.send += if stages.start > 0 { (delay.before + delay.after) as f64 } else { 0.0 };
    }
}

/// What each stage's crossing takes, and the work of all.
///
/// The words cross the whole fabric, between devices that have only one of each unit, with every other group sending at
/// once. Vectors in DRAM also pass through a master's banks, which the `sample`'s does for each end.
pub(super) fn measure(
    whole: &Mapping,
    microbatch: &Microbatch,
    sample: &mut System,
    options: &MachineOptions,
) -> Result<(Vec<Crossing>, Work)> {
    let (mut crossings, mut work) = (vec![Crossing::default(); whole.stages()], Work::default());
    let entries = whole.groups().skip(1).map(|stages| stages.start);
    let entries: Vec<_> = entries.filter(|&stage| whole.takes(stage, microbatch.wants_logits)).collect();
    if entries.is_empty() {
        return Ok((crossings, work));
    }
    let ends = |stage: usize| {
        let [mut sending, mut receiving] = Default::default();
        whole.send(stage, microbatch, &mut sending);
        whole.receive(stage, microbatch, &mut receiving);
        [sending, receiving]
    };
    let masters = |stage: usize| [stage - 1, stage].map(|end| whole.placement(end, 0).partition.group.master);
    let idle = |system: &System| Vec::from_iter((0..system.devices()).map(|_| DeviceProgram::default()));
    let mut run = |system: &mut System, programs: &[DeviceProgram]| {
        let is_on_switch = system.host_path() == HostPath::Switch;
        let sent = Vec::from_iter(programs.iter().map(|program| with_sequel(program, is_on_switch)));
        let starts = Measurement::of(system, options.timing, &sent, None)?.starts;
        work.add(&Work::of(programs, system), 1.0);
        let last_start = |(program, starts): (&DeviceProgram, Vec<u64>)| {
            program.instructions.len().checked_sub(1).map_or(0, |last| starts[last])
        };
        anyhow::Ok(Vec::from_iter(programs.iter().zip(starts).map(last_start)))
    };

    let mut bare = options.clone();
    for unit in [Dimension::Channels, Dimension::PnmUnits, Dimension::Cores] {
        (bare.size, bare.threads) = (bare.size.with(unit, 1).expect("one of each is allowed"), 1);
    }
    let mut fabric = System::new(&bare, whole.plan.devices, whole.plan.fabric)?;
    for turn in 0..2 {
        let (stages, mut programs) = (entries.iter().copied().skip(turn).step_by(2), idle(&fabric));
        for (device, program) in stages.clone().flat_map(|stage| masters(stage).into_iter().zip(ends(stage))) {
            programs[device] = only(&program, true);
        }
        let cycles = run(&mut fabric, &programs)?;
        for stage in stages {
            let [send, receive] = masters(stage).map(|device| cycles[device] as f64);
            crossings[stage] = Crossing { send, receive };
        }
    }
    for stage in entries {
        let Crossing { send, receive } = &mut crossings[stage];
        for (cycles, program) in [send, receive].into_iter().zip(ends(stage)) {
            let mut programs = idle(sample);
            programs[0] = only(&program, false);
            *cycles += run(sample, &programs)?[0] as f64;
        }
    }
    Ok((crossings, work))
}
