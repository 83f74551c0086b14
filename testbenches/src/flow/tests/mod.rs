//! The three back ends agree on every block, cycle by cycle.

mod core_layer;
mod dsp;
mod export;
mod hand_off;
mod independence;
mod native;
mod readable;
mod replaced;
mod timing;
mod two_nodes;
mod verilog;

use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::on_chip::BankRows;
use nearbank_engine::KERNELS;
use nearbank_netlist::{Interpreter, Options, Simd};

use crate::benches::stimulus;
use crate::rig::device_size;
use nearbank_flow::{Observed, Stimulus, replay_compiled};

const SEED: u64 = 7;

fn small_device() -> DeviceSize {
    device_size(1, 2, 2)
}

fn smallest_device() -> DeviceSize {
    device_size(1, 1, 1)
}

fn on_chip_device() -> Circuit {
    Circuit::OnChipDevice(smallest_device(), BankRows::ALL[0])
}

/// Checks a back end's outputs against those that the bench saw.
fn assert_replays(stimulus: &Stimulus<'_>, back_end: &str, outputs: &[Observed]) {
    let recorded: Vec<_> = stimulus.recording.outputs.words.iter().copied().map(Some).collect();
    assert_eq!(stimulus.first_mismatch([("the bench", &recorded), (back_end, outputs)]), None);
}

/// Checks that a port takes enough values for agreement on it to mean something.
fn assert_busy(stimulus: &Stimulus<'_>, port: &str) {
    const DISTINCT_VALUES: usize = 8;
    let outputs = &stimulus.recording.outputs;
    let (_, words) = outputs.layout().find(|(info, _)| info.name == port).expect("an output");
    let values: std::collections::HashSet<_> =
        outputs.frames().take(stimulus.cycles).map(|frame| &frame[words.clone()]).collect();
    assert!(values.len() >= DISTINCT_VALUES, "`{port}` takes {} values in {} cycles", values.len(), stimulus.cycles);
}

/// The output that carries a block's results.
fn result_port(circuit: Circuit) -> &'static str {
    match circuit {
        Circuit::Pu => "reading",
        Circuit::ChannelControl => "command",
        Circuit::SharedBuffer => "read_data_0",
        Circuit::Riscv | Circuit::RiscvTwoWide => "write_data",
        Circuit::Router(_) => "outgoing_6_data",
        Circuit::CxlPort => "r2l_requests_data",
        Circuit::CxlSwitch(_) => "to_device_0",
        Circuit::Device(_) | Circuit::OnChipDevice(..) => "to_host_data",
        Circuit::AxisPu => "m_axis_reading_tdata",
        Circuit::AxisRouter(_) => "m_axis_tdata",
        Circuit::PcieEndpoint => "tx_header",
        Circuit::Nic => "m_axi_wdata",
        Circuit::SerialLink => "to_router_data",
        _ => "result",
    }
}

#[test]
fn every_block_replays_on_every_simd_path_with_and_without_sleeping() {
    for circuit in Circuit::all(small_device()) {
        let (design, recording) = (circuit.design().unwrap(), stimulus(circuit, SEED).unwrap());
        let stimulus = Stimulus::prefix(&recording, usize::MAX);
        assert_busy(&stimulus, result_port(circuit));
        let paths = Simd::available().into_iter().map(|simd| (simd, true)).chain([(Simd::best(), false)]);
        let compiled = paths.flat_map(|path| [(path, true, 0), (path, false, 0)]);
        // With every register probed, the blocks whose kernels lack some are interpreted.
        for (path, skip_idle, probe_depth) in compiled.chain([((Simd::best(), false), true, usize::MAX)]) {
            let mut options = Options::default();
            ((options.simd, options.prefer_lanes), options.skip_idle, options.probe_depth) =
                (path, skip_idle, probe_depth);
            let replay = replay_compiled(&design, &KERNELS, &options, &stimulus, 1).unwrap();
            assert_replays(&stimulus, &format!("{} with {options:?}", circuit.name()), &replay.outputs);
        }
    }
}

#[test]
#[cfg(not(debug_assertions))]
fn every_block_is_compiled() {
    // The driver's tests cover the presets' devices.
    for circuit in Circuit::all(small_device()).into_iter().filter(|circuit| !matches!(circuit, Circuit::Device(_))) {
        let simulator = nearbank_netlist::Simulator::new(&circuit.design().unwrap(), &KERNELS, &Options::default());
        assert_eq!(simulator.unwrap().interpreted().collect::<Vec<_>>(), [""; 0], "{}", circuit.name());
    }
}

#[test]
#[cfg(not(debug_assertions))]
fn every_block_without_many_like_parts_runs_as_one_kernel() {
    let whole = Vec::from_iter(KERNELS.iter().copied().filter(|kernel| kernel.whole.is_some()));
    let has_lanes =
        |circuit: &Circuit| matches!(circuit, Circuit::Channel | Circuit::SharedBuffer | Circuit::Device(_));
    for circuit in Circuit::all(small_device()).into_iter().filter(|circuit| !has_lanes(circuit)) {
        let simulator = nearbank_netlist::Simulator::new(&circuit.design().unwrap(), &whole, &Options::default());
        assert_eq!(simulator.unwrap().interpreted().count(), 0, "{}", circuit.name());
    }
}

#[test]
fn every_block_replays_on_the_interpreter() {
    // The device has a channel.
    for circuit in Circuit::all(small_device()).into_iter().filter(|&circuit| circuit != Circuit::Channel) {
        let recording = stimulus(circuit, SEED).unwrap();
        let stimulus = Stimulus::prefix(&recording, 1000);
        let (mut interpreter, mut outputs) = (Interpreter::new(&circuit.design().unwrap()).unwrap(), vec![]);
        for frame in stimulus.input_frames() {
            recording.inputs.layout().for_each(|(port, words)| interpreter.set(&port.name, &frame[words]));
            outputs.extend(recording.outputs.ports.iter().flat_map(|port| interpreter.get(&port.name)).map(Some));
            interpreter.tick();
        }
        assert_replays(&stimulus, &format!("the interpreter of {}", circuit.name()), &outputs);
    }
}

#[test]
fn a_wrong_unknown_or_missing_output_is_a_mismatch() {
    let recording = stimulus(Circuit::Exponent, SEED).unwrap();
    let stimulus = Stimulus::prefix(&recording, 2);
    let frame_words = recording.outputs.frame_words();
    let zeros = vec![Some(0); 2 * frame_words];
    let changed = |word| [&zeros[..frame_words], &[word], &zeros[frame_words + 1..]].concat();
    let mismatch = |a: &[Observed], b: &[Observed]| stimulus.first_mismatch([("A", a), ("B", b)]);
    let expected = |a, b| Some(format!("cycle 1, port `result_valid`: A gives {a}, B gives {b}"));

    assert_eq!(mismatch(&zeros, &zeros), None);
    assert_eq!(mismatch(&zeros, &changed(Some(1))), expected("0x00000000", "0x00000001"));
    assert_eq!(mismatch(&changed(None), &changed(None)), expected("0xXXXXXXXX", "0xXXXXXXXX"));
    assert_eq!(mismatch(&zeros, &zeros[..frame_words]), expected("0x00000000", "nothing"));
}
