use std::collections::HashMap;

use crate::Desk;

const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/traces");

/// Each small trace's time on the circuits, with lines joined and with `--literal`.
const NANOSECONDS: [[u32; 2]; 16] = [
    [2180, 2180],
    [387, 503],
    [2463, 2463],
    [1871, 1871],
    [2332, 3064],
    [1774, 1774],
    [506, 506],
    [411, 411],
    [667, 1347],
    [2597, 2605],
    [15194, 15434],
    [2464, 2464],
    [1010, 1057],
    [4518, 4518],
    [6360, 7769],
    [8618, 8618],
];

/// Exit status 0 also says that the checker saw no DRAM timing violation.
#[test]
fn replays_agree_with_aim_simulator() {
    let desk = Desk::new();
    let mut rows = include_str!("../traces/expected.csv").lines().map(|line| line.split(','));
    let header = rows.next().unwrap();
    assert_eq!(rows.clone().count(), 16);
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/traces.md")).unwrap().replace(',', "");
    for (row, pinned) in rows.zip(NANOSECONDS) {
        let expected: HashMap<_, _> = header.clone().zip(row).collect();
        let (name, number) = (expected["trace"], |key| expected[key].parse::<u64>().unwrap());
        let report = desk.json(&["trace", &format!("{TRACES}/{name}")]);
        for command in ["MAC", "MAC16", "AF16", "EWMUL16", "RDCP", "WRCP", "WRGB", "WRMAC16", "WRA16", "REFab"] {
            assert_eq!(report["commands"][command], number(command), "{command} in {name}");
        }
        assert_eq!(report["commands"]["RDMAC16"], number("RDMAC16") + number("RDAF16"), "{name}");
        assert_eq!(report["commands"]["RD"], number("RD") + number("reads_not_issued"), "{name}");
        assert_eq!(report["commands"]["WR"], number("WR") + number("writes_not_issued"), "{name}");

        let literal = desk.json(&["trace", &format!("{TRACES}/{name}"), "--literal"]);
        let (theirs, ours) =
            (number("cycles") as f64 / 2.0, [report, literal].map(|run| run["time_ns"].as_f64().unwrap()));
        assert_eq!(ours, pinned.map(f64::from), "{name}");

        let [difference, literally] = ours.map(|ns| 100.0 * (ns / theirs - 1.0));
        let name = name.trim_end_matches(".trace");
        let stated = format!("| {name} | {theirs:.1} | {} | {difference:+.1}% | {literally:+.1}% |", ours[0]);
        assert!(manual.contains(&stated), "docs/traces.md lacks {stated}");
    }
}

/// More plain traffic, each trace with aim_simulator's time in its first line.
#[test]
fn plain_traffic_takes_the_stated_times() {
    let desk = Desk::new();
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/traces.md")).unwrap().replace(',', "");
    let files = Vec::from_iter(std::fs::read_dir(format!("{TRACES}/plain")).unwrap().map(|file| file.unwrap().path()));
    assert_eq!(files.len(), 14);
    for path in files {
        let text = std::fs::read_to_string(&path).unwrap();
        let theirs: f64 = text.strip_prefix("# ").and_then(|rest| rest.split_once(" ns")).unwrap().0.parse().unwrap();
        let ours = desk.json(&["trace", path.to_str().unwrap()])["time_ns"].as_f64().unwrap();
        let stated =
            format!("| {} | {theirs:.1} | {ours} | {:.2} |", path.file_stem().unwrap().display(), ours / theirs);
        assert!(manual.contains(&stated), "docs/traces.md lacks {stated}");
    }
}

#[test]
fn the_report_says_when_lines_were_joined() {
    let desk = Desk::new();
    desk.write("t", "W MEM 0 2 5\nW MEM 1 2 5\nW MEM 1 3 5\nAiM RD_MAC 0 0x80000000\nAiM RD_MAC 0 0x80000000");
    let (joining, literal) = (["trace", "t", "--channels", "2"], ["trace", "t", "--channels", "2", "--literal"]);
    assert_eq!([&desk.json(&joining)["joined_lines"], &desk.json(&literal)["joined_lines"]], [2, 0]);
    let text = desk.text(&joining);
    assert!(text.contains("Lines joined to an earlier one: 2.") && text.contains("--literal"), "{text}");
    assert!(!desk.text(&literal).contains("joined"));
}

#[test]
fn a_bank_s_rows_open_trc_apart_and_are_checked_at_any_times() {
    let desk = Desk::new();
    desk.write("t", "AiM RD_SBK 0 0x80000000 0 1\nAiM MAC_SBK 1 0x80000000 0 2\nAiM EOC");
    for (times, apart) in [("tRP=16", 45), ("tRP=12", 45), ("tRP=12,tRC=30", 39), ("tRC=100", 100), ("tRAS=40", 56)] {
        let report = desk.json(&["trace", "t", "--channels", "1", "--dram", times, "--commands", "c.csv"]);
        let log = desk.read("c.csv");
        let openings = log.lines().filter_map(|line| line.split_once(",0,ACT,"));
        let cycles: Vec<u64> = openings.map(|(cycle, _)| cycle.parse().unwrap()).collect();
        assert!(cycles[1] - cycles[0] == apart && report["checked"] == true, "{times}: {log}");
        std::fs::remove_file(desk.path("c.csv")).unwrap();
    }
}

#[test]
fn the_commands_file_lists_each_command_with_its_cycle() {
    let desk = Desk::new();
    desk.write("t", "aim mac_sbk 2, 0x40000000, 3, 7");
    desk.text(&["trace", "t", "--commands", "c.csv"]);
    let log = desk.read("c.csv");
    let (cycles, rest): (Vec<_>, Vec<_>) = log.lines().map(|line| line.split_once(',').unwrap()).unzip();
    assert_eq!(rest, ["channel,command,bank,row,column", "1,ACT,3,7,", "1,MAC,3,7,0", "1,MAC,3,7,1"]);
    let cycles: Vec<u64> = cycles[1..].iter().map(|cycle| cycle.parse().unwrap()).collect();
    assert_eq!([cycles[1] - cycles[0], cycles[2] - cycles[1]], [28, 1]);
}

#[test]
fn refresh_can_be_switched_on() {
    let report = Desk::new().json(&["trace", &format!("{TRACES}/p12_gemv_256x1024_ch1_1reg.trace"), "--refresh"]);
    assert!(report["commands"]["REFab"].as_u64() >= Some(32), "{report}");
}

#[test]
fn bad_traces_are_refused_and_leave_old_files_alone() {
    let desk = Desk::new();
    desk.assert_refused(&["trace", "absent"], "cannot read absent");
    desk.write("t", "AiM SYNC\nW MEM 0 16 0");
    desk.assert_refused(&["trace", "t"], "t: line 2: bank is \"16\"");
    desk.write("t", "W MEM 5 0 0");
    desk.write("c.csv", "kept");
    desk.assert_refused(&["trace", "t", "--channels", "4", "--commands", "c.csv"], "uses 6 channels");
    assert_eq!(desk.read("c.csv"), "kept");
}

#[test]
fn a_changed_dram_time_moves_the_command_that_waits_for_it() {
    let desk = Desk::new();
    desk.write("t", "AiM MAC_ABK 1 0x80000000 7");
    desk.write("dram.toml", "dram = ['TRCDRDMAC = 40.5 ns', 'tRP=16']");
    let report = desk.json(&["trace", "t", "--channels", "1", "--config", "dram.toml", "--commands", "c.csv"]);
    let log = desk.read("c.csv");
    let cycles: Vec<u64> = log.lines().skip(1).map(|line| line.split_once(',').unwrap().0.parse().unwrap()).collect();
    assert!(cycles[1] - cycles[0] == 41 && report["checked"] == true, "{log}");
    for (times, reason) in [
        ("tRP=128", "at 1000 MHz it must be from 0 to 127"),
        ("tRFC=512", "from 0 to 511"),
        ("tCCD=16", "from 0 to 15"),
        ("tRP=12/tRP=14", "only sweep takes several"),
        ("tCL=32", "from 0 to 31"),
        ("tRP=-1", "tRP is -1 ns"),
        ("tRP=nan", "tRP is NaN ns"),
        ("tREFI=0.1", "too little time for work"),
        ("tRP=1,trp=2", "gives tRP twice"),
    ] {
        desk.assert_refused(&["trace", "t", "--dram", times], reason);
    }
}
