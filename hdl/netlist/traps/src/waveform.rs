//! What spoils rust-hdl's own VCD files does not spoil the compiled simulator's.

use std::io::BufReader;

use nearbank_netlist::{Options, Simulator, WaveFile, WaveFormat, lower};
use tempfile::NamedTempFile;
use vcd::{Command, Header, Parser, VarType};

use crate::probe::*;
use crate::translated::pipelines::pipeline_fills_with_its_own_values;
use crate::translated::types::enum_state_machine::{Array, Stage};

/// Starts a VCD of everything in the simulation.
fn start(file: &NamedTempFile, simulator: &Simulator) -> WaveFile {
    WaveFile::new(file.reopen().unwrap(), WaveFormat::Vcd, simulator, "top", 250.0, |_| true).unwrap()
}

/// Steps the state machine of instance 0 alone, and returns the VCD's header and changes.
fn dump(array: &dyn Block) -> (Header, Vec<Command>) {
    let mut options = Options::default();
    options.probe_depth = 3;
    let mut simulator = Simulator::new(&lower(array).unwrap(), crate::KERNELS, &options).unwrap();
    for name in ["a_0", "b_0"] {
        let port = simulator.port(name).unwrap();
        simulator.io().set_words(&port, &[1]);
    }
    let file = NamedTempFile::new().unwrap();
    let mut waveform = start(&file, &simulator);
    for _ in 0..4 {
        waveform.sample(&mut simulator).unwrap();
        simulator.tick();
    }
    waveform.finish().unwrap();
    let mut parser = Parser::new(BufReader::new(file));
    (parser.parse_header().unwrap(), parser.map(Result::unwrap).collect())
}

/// The values that a two-bit variable takes.
fn values((header, changes): &(Header, Vec<Command>), path: &[&str]) -> Vec<String> {
    let variable = header.find_var(path).expect("the signal is traced");
    assert_eq!((variable.var_type, variable.size), (VarType::Wire, 2));
    let value = |change: &Command| match change {
        Command::ChangeVector(id, value) if *id == variable.code => Some(value.to_string()),
        _ => None,
    };
    changes.iter().filter_map(value).collect()
}

#[test]
fn an_enum_is_traced_as_its_code() {
    assert_eq!(values(&dump(&Array::default()), &["top", "stages_0", "probe", "phase"]), ["00", "01", "10", "00"]);
}

#[test]
fn registers_that_the_compiler_removes_are_traced() {
    let (header, changes) = dump(&pipeline_fills_with_its_own_values::Array::default());
    let stage = header.find_var(&["top", "stages_0", "probe", "stages_2"]).expect("the signal is traced").code;
    let value = |change: &Command| match change {
        Command::ChangeVector(id, value) if *id == stage => u32::from_str_radix(&value.to_string(), 2).ok(),
        _ => None,
    };
    // Each stage takes 2 minus the one before, and the first stays zero.
    assert_eq!(changes.iter().filter_map(value).collect::<Vec<_>>(), [0, 2, 0]);
}

/// Its ports are clones, which rust-hdl gives one signal id.
#[derive(LogicBlock, SmartDefault)]
struct Clones {
    clock: Signal<In, Clock>,
    #[default(vec![Signal::default(); 2])]
    a: Vec<Signal<In, Bits<8>>>,
    #[default(vec![Signal::default(); 2])]
    b: Vec<Signal<In, Bits<8>>>,
    #[default(vec![Signal::default(); 2])]
    y: Vec<Signal<Out, Bits<2>>>,
    stages: [Stage; 2],
}

impl Logic for Clones {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..2 {
            self.stages[i].clock.next = self.clock.val();
            self.stages[i].a.next = self.a[i].val();
            self.stages[i].b.next = self.b[i].val();
            self.stages[i].u.next = 0.into();
            self.stages[i].v.next = 0.into();
            self.y[i].next = self.stages[i].y.val();
        }
    }
}

#[test]
fn clones_are_traced_apart() {
    let trace = dump(&Clones::default());
    assert_eq!(values(&trace, &["top", "y_0"]), ["00", "01", "10"]);
    assert_eq!(values(&trace, &["top", "y_1"]), ["00"]);
}

#[test]
fn a_trace_is_written_as_it_is_made() {
    let file = NamedTempFile::new().unwrap();
    let mut simulator =
        Simulator::new(&lower(&Array::default()).unwrap(), crate::KERNELS, &Options::default()).unwrap();
    let mut waveform = start(&file, &simulator);
    for _ in 0..2000 {
        waveform.sample(&mut simulator).unwrap();
        simulator.tick();
    }
    assert!(std::fs::read_to_string(file.path()).unwrap().contains("\n#4000000\n"));
}
