//! The flags that change the hardware.

use serde_json::json;

use crate::Desk;

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

const SMALL: &str = "--channels 2 --pnm-units 2 --cores 1";

#[test]
fn a_flag_overrides_the_preset_and_every_report_has_the_result() {
    let desk = Desk::new();
    desk.write("one.asm", "EXP 1 0 0");
    desk.write("one.trace", "AiM MAC_ABK 4 0x80000000 0\nAiM RD_MAC 0 0x80000000\nAiM EWADD 600 0 0\n");
    for command in [
        "generate --model tiny --prompt a --tokens 1",
        "perf --model tiny --seq 8",
        "place --model tiny",
        "listing --model tiny --prompt a --out layer.asm",
        "exec one.asm",
        "trace one.trace",
        "export device --vectors 0 --out rtl",
    ] {
        let report = desk.json(&words(&format!("{command} {SMALL} --hardware CENT --shared-buffer-kb 32")));
        let shown = ["channels", "shared_buffer_kb", "global_buffer_kb", "host_ms"].map(|key| &report["hardware"][key]);
        assert_eq!(json!(shown), json!([2, 32, 2, 0.15]), "{command}");
    }
}

#[test]
fn what_cannot_be_built_is_refused_in_one_line() {
    let desk = Desk::new();
    for (flags, reason) in [
        ("--shared-buffer-kb 48", "--shared-buffer-kb is 48; it must be a power of two from 16 to 256"),
        ("--global-buffer-kb 16", "from 2 to 8"),
        ("--core-width 3", "--core-width is \"3\"; it must be 1 or 2"),
        ("--dram-rows 65537", "from 1 to 65536"),
        ("--instructions many", "--instructions is \"many\""),
        ("--host-ms -1", "from 0 to 1000"),
        ("--host-ms nan", "from 0 to 1000"),
        ("--hardware dollar", "choose from cent"),
        ("--dram-rows 1", "have; use --dram-rows 16"),
    ] {
        desk.assert_refused(&words(&format!("generate --model tiny {flags}")), reason);
    }
}

#[test]
fn a_program_reaches_the_far_ends_of_larger_memories_and_no_further() {
    let desk = Desk::new();
    // Through the last row, the last Global Buffer word and a routine, which inverts 4 * 0.25 + 4.
    let program = ".input 16*4\n.bank 0 0 65535 0 16*0.25\nWR_HOST 1 8191\nWR_GB 1 1 255 8191\n\
                   EW_MUL 1 1 65535 0 by=255\nRD_SBK 0 1 2 65535 0 5000\nACC 1 5000 8191\nRISCV 1 reciprocal 7000 5000\nRD_HOST 1 7000";
    desk.write("far.asm", program);
    let large = "--shared-buffer-kb 256 --global-buffer-kb 8 --dram-rows 65536";
    let run = desk.json(&words(&format!("exec far.asm --steps {SMALL} {large}")));
    assert!((run["output"][0][15].as_f64().unwrap() - 0.2).abs() < 1e-3, "{run}");
    desk.assert_refused(&words(&format!("exec far.asm {SMALL}")), "row from 0 to 16383");
    desk.write("near.asm", "EXP 1 512 0");
    desk.assert_refused(&words("exec near.asm --shared-buffer-kb 16"), "target must be from 0 to 511");
}

#[test]
fn an_export_keeps_cents_ports_until_a_field_must_grow() {
    let desk = Desk::new();
    for (folder, flags, top_bit) in [("same", "--shared-buffer-kb 16", 120), ("wider", "--shared-buffer-kb 256", 126)] {
        desk.text(&words(&format!("export device --vectors 0 --out {folder} {SMALL} {flags}")));
        assert!(desk.read(&format!("{folder}/device.v")).contains(&format!("[{top_bit}:0] instructions_data")));
    }
    // 16 KB in two banks.
    assert!(desk.read("same/block_memory_bits_256_13.v").contains("[255:0] ram_cells [0:255]"));
}

#[test]
fn the_cores_width_changes_cycles_and_exports_but_no_result() {
    let desk = Desk::new();
    desk.write("root.asm", ".input 16*4\nWR_HOST 1 0\nRISCV 1 reciprocal 2 0\nRD_HOST 1 2");
    let [one, two] = [1, 2].map(|width| desk.json(&words(&format!("exec root.asm {SMALL} --core-width {width}"))));
    assert_eq!(json!([one["hardware"]["core_width"], two["hardware"]["core_width"]]), json!([1, 2]));
    assert_eq!(json!([one["output"][0][0], two["output"][0][0]]), json!([0.25, 0.25]));
    assert!(two["cycles"].as_u64() < one["cycles"].as_u64());
    for (flags, top) in [("", "riscv"), ("--core-width 1", "riscv"), ("--core-width 2", "riscv_two_wide")] {
        assert_eq!(desk.json(&words(&format!("export riscv --vectors 0 --out {top} {flags}")))["top"], top);
    }
}

#[test]
fn the_hosts_time_is_part_of_the_rate() {
    let desk = Desk::new();
    let [quick, slow] = [0, 3].map(|ms| {
        let report = desk.json(&words(&format!("perf --model tiny --seq 8 --host-ms {ms} {SMALL}")));
        1e3 / report["tokens_per_s"].as_f64().unwrap()
    });
    assert!((slow - quick - 3.0).abs() < 1e-9);
    assert_eq!(
        desk.json(&words(&format!("generate --model tiny --prompt a --tokens 2 --host-ms 3 {SMALL}")))["host_wait_ms"],
        6.0
    );
}

#[test]
fn a_sweep_varies_the_hardware_and_plots_against_it() {
    let desk = Desk::new();
    let report = desk.json(&words(
        "sweep --model tiny --seq 8 --out s --pnm-units 2 --cores 1 --channels 1,2 --global-buffer-kb 2,8",
    ));
    assert_eq!(json!([report["ran"], report["points"][3]["settings"]["hardware"]["global_buffer_kb"]]), json!([4, 8]));
    let plot = desk.read("s/throughput.svg");
    assert!(plot.contains("\nchannels\n") && plot.contains("global-buffer-kb 8"), "{plot}");
    assert!(desk.read("s/sweep.csv").lines().next().unwrap().contains(",global_buffer_kb,"));
}

#[test]
fn llama_65b_fits_cents_shared_buffer_and_is_told_when_one_is_too_small() {
    let desk = Desk::new();
    let shapes = json!({
        "model_type": "llama", "hidden_size": 8192, "intermediate_size": 22016, "num_hidden_layers": 80,
        "num_attention_heads": 64, "vocab_size": 32000,
    });
    desk.write("config.json", shapes.to_string());
    desk.assert_refused(
        &words("place --model . --devices 20 --seq 128 --shared-buffer-kb 16"),
        "use --shared-buffer-kb 32",
    );
    assert_eq!(desk.json(&words("place --model . --devices 20 --seq 128"))["idle_devices"], 0);
}

#[test]
fn a_listing_says_which_hardware_it_is_for() {
    let desk = Desk::new();
    let saved =
        desk.json(&words(&format!("listing --model tiny --prompt a --out l.asm --shared-buffer-kb 128 {SMALL}")));
    let text = desk.read("l.asm");
    let flags = text.lines().next().unwrap().strip_prefix("# For nearbank exec ").unwrap();
    assert_eq!(desk.json(&words(&format!("exec l.asm {flags}")))["output_bits"], saved["output_bits"]);
}

#[test]
fn place_refuses_a_fabric_that_cannot_be_built() {
    Desk::new()
        .assert_refused(&words("place --model tiny --tp 2 --fabric torus:2x1x1 --flit-bits 32"), "--flit-bits of 64");
}
