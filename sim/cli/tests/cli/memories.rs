//! `--memory`, and the DRAM's times on top of it.

use serde_json::{Value, json};

use crate::Desk;

const MEMORIES: [&str; 3] = ["gddr6-aim", "hbm2", "lpddr5-aim"];
const SMALL: &str = "--channels 2 --pnm-units 2 --cores 1";

fn report(desk: &Desk, command: &str) -> Value {
    desk.json(&command.split_whitespace().collect::<Vec<_>>())
}

/// The cycles between those commands of a trace whose names start so.
fn gaps(trace: &str, flags: &str, name: &str) -> Vec<u64> {
    let desk = Desk::new();
    desk.write("t", trace);
    report(&desk, &format!("trace t --channels 1 --commands c.csv {flags}"));
    let (log, named) = (desk.read("c.csv"), format!(",0,{name}"));
    let cycles: Vec<u64> = log.lines().filter_map(|line| Some(line.split_once(&named)?.0.parse().unwrap())).collect();
    cycles.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn commands_keep_the_memory_s_times_and_those_given_on_top() {
    for (flags, expected) in [
        ("--memory lpddr5-aim", [70, 5, 5]),
        ("--memory LPDDR5_AiM --mhz 250", [18, 2, 2]),
        ("--memory hbm2", [24, 2, 2]),
        ("--memory hbm2 --dram tRCDRDMAC=28", [28, 2, 2]),
        ("--dram tCCD=3", [28, 3, 3]),
    ] {
        assert_eq!(gaps("AiM MAC_ABK 3 0x80000000 7", flags, ""), expected, "{flags}");
    }
}

#[test]
fn openings_keep_trrd_and_tfaw() {
    let trace: String = (0..6).map(|bank| format!("R MEM 0 {bank} 1\n")).collect();
    for (times, apart) in [("tRRD=40", 40), ("tFAW=120", 30)] {
        // The first is opened in order, and the scheduler takes over after it.
        let gaps = gaps(&trace, &format!("--dram {times}"), "ACT");
        assert!(gaps[0] >= apart && gaps[1..] == [apart; 4], "{times}: {gaps:?}");
    }
}

#[test]
fn the_checker_passes_every_memory_on_a_random_trace() {
    let desk = Desk::new();
    desk.write("t", include_str!("../traces/p16_random_aim.trace"));
    let runs = MEMORIES.map(|memory| report(&desk, &format!("trace t --refresh --memory {memory}")));
    assert!(runs.is_sorted_by_key(|run| run["cycles"].as_u64()) && runs[0]["cycles"] != runs[1]["cycles"]);
    assert!(runs.iter().all(|run| run["commands"]["MAC16"] == runs[0]["commands"]["MAC16"]));
}

#[test]
fn a_trace_s_rows_and_tables_are_those_of_its_device() {
    let desk = Desk::new();
    desk.write("t", "W CFR 2 1\nAiM AF 0x80000000\nAiM MAC_ABK 1 0x80000000 20000");
    report(&desk, "trace t --channels 1 --dram-rows 20001 --commands c.csv");
    assert!(desk.read("c.csv").contains(",ACT16,,19999,"), "{}", desk.read("c.csv"));
    desk.assert_refused(&["trace", "t", "--dram-rows", "100"], "give 0 to 99");
    desk.assert_refused(&["trace", "t", "--memory", "ddr4"], "gddr6-aim, lpddr5-aim, hbm2 or axi");
}

#[test]
fn a_sweep_plots_against_the_memory_whose_bound_and_energy_follow_it() {
    let desk = Desk::new();
    let sweep = report(&desk, &format!("sweep --model tiny --seq 8 --out s {SMALL} --memory {}", MEMORIES.join(",")));
    let figure = |key: &str| [0, 1, 2].map(|point| sweep["points"][point]["figures"].pointer(key).unwrap().as_f64());
    for key in ["/tokens_per_s", "/mac_bound"] {
        assert!(figure(key).is_sorted_by(|faster, slower| faster > slower), "{key}");
    }
    let [gddr6, hbm2, _] = figure("/energy_parts_mj/mac").map(Option::unwrap);
    assert!((hbm2 / gddr6 - 402.0 / 547.6875).abs() < 1e-9);
    let plot = desk.read("s/throughput.svg");
    assert!(MEMORIES.iter().chain(&["memory"]).all(|label| plot.contains(&format!("\n{label}\n"))), "{plot}");
}

#[test]
fn a_sweep_takes_sets_of_times() {
    let desk = Desk::new();
    let sweep =
        report(&desk, &format!("sweep --model tiny --seq 8 --out s {SMALL} --dram standard/tRP=8/tRP=8,tRAS=20"));
    let sets = [0, 1, 2].map(|point| &sweep["points"][point]["settings"]["dram"]);
    assert_eq!(json!(sets), json!([null, "tRP=8", "tRAS=20,tRP=8"]));
    assert!(desk.read("s/latency.svg").contains("\ntRAS=20,tRP=8\n"));
}
