use crate::Desk;

fn generate(more: &str) -> Vec<&str> {
    "generate --model tiny --prompt Hi --tokens 2 --channels 2".split(' ').chain(more.split_whitespace()).collect()
}

/// The rising edges in a VCD, whose first variable is the clock.
fn cycles_in(vcd: &str) -> u64 {
    vcd.lines().filter(|&line| line == "1!").count() as u64
}

#[test]
fn a_dump_of_an_operator_holds_the_cycles_that_the_report_gives_it() {
    let desk = Desk::new();
    let report = desk.json(&generate("--wave all.vcd --wave-operator Gate_Up --wave-scope started"));
    let all = cycles_in(&desk.read("all.vcd"));
    assert_eq!(report["operator_cycles"]["gate-up"], all);
    // One of four layers, in one of three tokens.
    desk.text(&generate("--wave one.vcd --wave-operator gate-up --wave-layer 2 --wave-token 1"));
    assert!((all / 14..all / 10).contains(&cycles_in(&desk.read("one.vcd"))));
}

#[test]
fn a_run_prints_the_command_that_opens_its_dump_and_says_when_it_is_cut_short() {
    let desk = Desk::new();
    let message = |more: &[&str]| String::from_utf8(desk.run(&[&generate("")[..], more].concat()).stderr).unwrap();
    let window = message(&["--wave", "my run.fst", "--wave-cycles", "3000..3100"]);
    assert!(window.contains("cycles 3000 to 3099: gtkwave 'my run.fst' 'my run.gtkw'"), "{window}");
    assert!(desk.read("my run.gtkw").contains(" device.command_0.command[4:0]\n"));
    assert!(message(&["--wave", "big.vcd", "--wave-limit", "1"]).contains("Narrow it with --wave-scope"));
    assert!((1 << 20..2 << 20).contains(&desk.read("big.vcd").len()));
}

#[test]
fn what_cannot_be_dumped_is_refused_and_spares_the_old_dump() {
    let desk = Desk::new();
    desk.write("old.vcd", "good");
    for (more, reason) in [
        ("--wave old.vcd --wave-scope channels_2", "no port or register lies in \"channels_2\""),
        ("--wave old.vcd --wave-layer 4", "are 0 to 3"),
        ("--wave old.vcd --wave-token 3", "are 0 to 2"),
        ("--wave-cycles 1..2", "give --wave FILE too"),
        ("--wave-layer 1", "need --wave FILE too"),
        ("--layer-errors --prompt Ho", "follows one prompt"),
    ] {
        desk.assert_refused(&generate(more), reason);
    }
    assert_eq!(desk.read("old.vcd"), "good");
}

#[test]
fn each_layers_error_is_reported_and_changes_no_logit() {
    let desk = Desk::new();
    let (plain, report) =
        (desk.json(&generate("--logits 3")), desk.json(&generate("--logits 3 --layer-errors --pp 2")));
    assert_eq!(plain["top_logits"], report["top_logits"]);
    let errors = report["layer_errors"].as_array().unwrap();
    let is_small = |error: &serde_json::Value| (1e-4..0.05).contains(&error["total"].as_f64().unwrap());
    assert!(errors.len() == 5 && errors.iter().all(is_small), "{errors:?}");
}
