use std::collections::HashMap;

use crate::Desk;

const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/traces");

/// Exit status 0 also says that the checker saw no DRAM timing violation.
#[test]
fn replays_agree_with_aim_simulator() {
    let desk = Desk::new();
    let mut rows = include_str!("../traces/expected.csv").lines().map(|line| line.split(','));
    let header = rows.next().unwrap();
    assert_eq!(rows.clone().count(), 16);
    for row in rows {
        let expected: HashMap<_, _> = header.clone().zip(row).collect();
        let (name, number) = (expected["trace"], |key| expected[key].parse::<u64>().unwrap());
        let report = desk.json(&["trace", &format!("{TRACES}/{name}")]);
        for command in ["MAC", "MAC16", "AF16", "EWMUL16", "RDCP", "WRCP", "WRGB", "WRMAC16", "WRA16", "REFab"] {
            assert_eq!(report["commands"][command], number(command), "{command} in {name}");
        }
        assert_eq!(report["commands"]["RDMAC16"], number("RDMAC16") + number("RDAF16"), "{name}");
        assert_eq!(report["commands"]["RD"], number("RD") + number("reads_not_issued"), "{name}");
        assert_eq!(report["commands"]["WR"], number("WR") + number("writes_not_issued"), "{name}");

        let difference = report["time_ns"].as_f64().unwrap() / (number("cycles") as f64 / 2.0) - 1.0;
        match number("cycles") {
            _ if name.starts_with("p01") => assert!(difference.abs() <= 0.02, "{name}: {difference}"),
            8000.. => assert!(difference.abs() <= 0.1, "{name}: {difference}"),
            _ => {}
        }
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
    assert!(cycles[1] - cycles[0] == 41 && report["checked"] == false, "{log}");
    assert_eq!(desk.json(&["trace", "t", "--channels", "1", "--dram", "tRP=16"])["checked"], true);
    for (times, reason) in [
        ("tRFC=128", "at 1000 MHz it must be from 0 to 127"),
        ("tCL=32", "from 0 to 31"),
        ("tRP=-1", "tRP is -1 ns"),
        ("tRP=nan", "tRP is NaN ns"),
        ("tREFI=0.1", "leaves no time for work"),
        ("tRP=1,trp=2", "gives tRP twice"),
    ] {
        desk.assert_refused(&["trace", "t", "--dram", times], reason);
    }
}
