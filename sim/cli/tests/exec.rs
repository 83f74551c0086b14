//! `nearbank exec`, on the example programs and on bad input.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn examples() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"))
}

fn exec(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearbank"));
    command.current_dir(examples()).args(["exec", "--threads", "1"]).args(arguments).output().unwrap()
}

fn printed(arguments: &[&str]) -> String {
    let output = exec(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn values(arguments: &[&str]) -> Vec<f64> {
    let report: Value = serde_json::from_str(&printed(&[arguments, &["--json"]].concat())).unwrap();
    assert!(report["cycles"].as_u64().unwrap() > 0);
    serde_json::from_value::<Vec<Vec<f64>>>(report["output"].clone()).unwrap().concat()
}

fn assert_near(actual: &[f64], expected: &[f64], bf16_roundings: f64) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!((actual - expected).abs() <= expected.abs() * bf16_roundings / 256.0, "{actual} is not {expected}");
    }
}

fn assert_refused(arguments: &[&str], cause: &str) {
    let output = exec(arguments);
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), error.lines().count(), output.stdout.len()), (Some(2), 1, 0), "{error}");
    assert!(error.contains(cause), "{error}");
}

#[test]
fn gemv_is_exact() {
    let report = printed(&["gemv.asm", "--steps"]);
    assert!(report.contains("word 0: 154 284 60 40 0 0 0 0 0 0 0 0 0 0 0 0\n"), "{report}");
    assert!(report.contains("  MAC_ABK channels=0x1 count=2 row=5 column=0 register=0\n"), "{report}");
}

#[test]
fn softmax_is_right_on_the_smallest_and_the_largest_device() {
    let scores = [0., 1., 2., 3., -1., -2., 0.5, 1.5, 2.5, -0.5, 0., 0., 1., 1., 2., f64::NEG_INFINITY];
    let sum: f64 = scores.map(f64::exp).iter().sum();
    let on_largest = values(&["softmax.asm"]);
    assert_near(&on_largest, &scores.map(|score| score.exp() / sum), 4.0);
    assert_eq!(values(&["softmax.asm", "--channels", "1", "--pnm-units", "1", "--cores", "1"]), on_largest);
}

#[test]
fn rmsnorm_is_right() {
    let x = [&[1., -2., 3., -4., 5., -6., 7., -8.][..], &[0.5; 8], &[2.; 16]].concat();
    let root = (x.iter().map(|x| x * x).sum::<f64>() / 32.0).sqrt();
    assert_near(&values(&["rmsnorm.asm", "--mhz", "1000"]), &x.iter().map(|x| x / root).collect::<Vec<_>>(), 2.0);
}

#[test]
fn bad_input_is_one_line_and_exit_status_2() {
    assert_refused(&["absent.asm"], "cannot read absent.asm");
    assert_refused(&["top_k.asm"], "top_k.asm: line 7: routine cannot be \"top_k\"");
    assert_refused(&["top_k.asm", "--routines", "top_k.c"], "top_k.c: not a sound little-endian ELF file");
    assert_refused(&["gemv.asm", "--cores", "9"], "--cores must be from 1 to 8");

    let folder = tempfile::tempdir().unwrap();
    let [program, wave] = ["a.asm", "a.vcd"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&program, "# nothing").unwrap();
    assert_refused(&[&program], "has no instructions");
    std::fs::write(&program, "EXP 1 0 0\nRISCV 1 0x3000 0 0").unwrap();
    assert_refused(&[&program, "--channels", "1", "--wave", &wave], "line 2: instruction 1 (`RISCV");
    assert!(std::fs::read_to_string(wave).unwrap().contains("status"), "a stopped run keeps its waveform");
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn a_routine_in_c_runs_and_a_wrongly_built_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let elf = folder.path().join("top_k.elf").to_str().unwrap().to_owned();
    let build = |flags: &str| {
        let mut gcc = Command::new("riscv64-unknown-elf-gcc");
        gcc.current_dir(examples()).args(["-mabi=ilp32", "-nostdlib", "top_k.c", "-o", &elf]).args(flags.split(' '));
        assert!(gcc.output().expect("riscv64-unknown-elf-gcc is installed").status.success(), "{flags}");
    };
    let arguments = ["top_k.asm", "--routines", &elf];
    let mut expected = [0.0; 32];
    for (lane, value) in [(5, 9.0), (10, 8.0), (12, 7.0), (16, -1.0), (17, -2.0), (24, -0.5)] {
        expected[lane] = value;
    }
    for level in ["-O0", "-O2"] {
        build(&format!("-march=rv32im -T routines.ld {level}"));
        assert_eq!(values(&arguments), expected);
    }
    for (flags, cause) in [
        ("-march=rv32imc -T routines.ld", "compile it with -march=rv32im"),
        ("-march=rv32im -c", "not an executable"),
        ("-march=rv32im", "link it with examples/routines.ld"),
        ("-march=rv32im -Wl,-Ttext=0x4000", "link it with examples/routines.ld"),
    ] {
        build(flags);
        assert_refused(&arguments, cause);
    }
}
