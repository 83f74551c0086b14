use serde_json::{Value, json};

use crate::Desk;

/// `net` with a short run, and options that hold no spaces.
fn net(options: &str) -> Vec<&str> {
    "net --warmup 200 --cycles 1000".split(' ').chain(options.split_whitespace()).collect()
}

#[test]
fn a_run_reports_its_figures() {
    let (desk, arguments) = (Desk::new(), net("--dims 4x3x2 --traffic uniform --load 0.3 --routing deterministic"));
    let report = desk.json(&arguments);
    let number = |key: &str| report[key].as_f64().unwrap();
    assert!((0.27..0.33).contains(&number("accepted")) && number("accepted_min_node") < number("accepted"));
    assert!(number("latency") > number("zero_load_latency") && number("simulated_cycles") > 1200.0);
    assert_eq!((number("hop_cycles"), number("lost"), &report["deadlock"]), (4.0, 0.0, &Value::Bool(false)));
    assert!(desk.text(&arguments).contains(&format!("{} delivered and checked", report["packets"])));
}

#[test]
fn loosely_typed_options_and_a_config_file_give_the_same_run() {
    let desk = Desk::new();
    let report = desk.json(&net("--dims 4x2x1 --traffic all-to-all --load 0.5 --packet 2-5 --ordered 1"));
    let loose = ["--dims", " 4 X 2", "--traffic", "All_To_All ", "--load", " .5", "--packet", "2 - 5", "--ordered"];
    assert_eq!(desk.json(&[&net("--routing ADAPTIVE")[..], &loose].concat()), report);
    desk.write("net.toml", "dims = '4x2'\ntraffic = 'alltoall'\nload = 0.5\npacket = '2-5'\nordered = true");
    assert_eq!(desk.json(&net("--config net.toml")), report);
}

#[test]
fn saturation_is_named() {
    let (desk, arguments) = (Desk::new(), net("--dims 8 --traffic tornado --load 0.6"));
    let report = desk.json(&arguments);
    assert_eq!((&report["saturated"], &report["latency"]), (&Value::Bool(true), &Value::Null));
    assert!(desk.text(&arguments).contains("SATURATED"));
}

#[test]
fn a_run_without_a_steady_state_says_so_and_gives_no_figures() {
    let desk = Desk::new();
    for options in ["--dims 8x8 --load 0.8 --cycles 200", "--load 0.3 --warmup 0 --cycles 100"] {
        let arguments: Vec<_> = "net --links links.csv".split(' ').chain(options.split(' ')).collect();
        let (report, text) = (desk.json(&arguments), desk.text(&arguments));
        assert_eq!((&report["steady"], &report["unsteady"]), (&json!(false), &json!("too_short")));
        for key in ["accepted", "sent_min_node", "latency", "latency_percentiles", "network_latency", "link_use_max"] {
            assert_eq!(report.get(key), Some(&Value::Null), "{key}");
        }
        assert!(text.contains("accepted  NO STEADY STATE") && text.contains("latency   unknown"), "{text}");
        assert!(desk.read("links.csv").lines().skip(1).all(|row| row.ends_with(',')));
    }
    let whole = desk.json(&["net", "--dims", "8x8", "--load", "0.8"]);
    assert!(whole["saturated"] == true && whole["steady"] == true && whole["accepted"].is_f64(), "{whole}");
}

#[test]
fn a_sweep_marks_the_loads_without_a_steady_state() {
    let (desk, arguments) = (Desk::new(), ["net", "--sweep", "out", "--loads", "0.3", "--warmup=0", "--cycles=100"]);
    assert!(desk.text(&arguments).contains("0.300         -  no steady state"));
    assert!(desk.read("out/sweep.csv").contains("\n0.3,,,,,,unsteady,,"));
    assert!(desk.read("out/sweep.svg").contains("no steady state"));
    let point = &desk.json(&arguments)["points"][0];
    assert_eq!((&point["steady"], point.get("accepted")), (&json!(false), Some(&Value::Null)));
}

#[test]
fn the_buffer_that_is_used_is_reported() {
    let desk = Desk::new();
    assert_eq!(desk.json(&net("--dims 2 --buffer 31"))["buffer"], 24);
    assert!(desk.text(&net("--dims 2 --packet 4")).contains("16-flit buffers"));
}

#[test]
fn a_flag_that_cannot_take_effect_is_refused_but_a_shared_config_file_is_not() {
    let desk = Desk::new();
    for (options, reason) in [
        ("--hot-share 0.9", "--hot-share is for --traffic hotspot"),
        ("--hot-share 0.1 --sweep out", "--hot-share is for --traffic hotspot"),
        ("--sweep out --load 0.2", "with --loads"),
        ("--sweep out --mhz 500", "--mhz is for one run"),
        ("--sweep out --wave-cycles 1..9", "give --wave FILE"),
        ("--wave-limit 1", "give --wave FILE"),
        ("--soak 1 --dims 2", "--dims has no effect on --soak"),
        ("--dims 1 --link-delay 3", "one node has none"),
        ("--dims 1 --no-bubble", "one node has none"),
        ("--soak 1", "--warmup has no effect on --soak"),
    ] {
        desk.assert_refused(&net(options), reason);
    }
    desk.assert_refused(&["net", "--soak", "1", "--mhz", "500"], "--mhz has no effect on --soak");
    assert!(desk.files(".").is_empty());

    desk.write("all.toml", "dims = '4'\nhot_share = 0.9\nload = 0.1\nmhz = 500\ncycles = 300");
    let run = |options: &[&str]| desk.json(&[&["net", "--config", "all.toml"], options].concat());
    assert_eq!(run(&[])["bound"], 1.0);
    assert!(run(&["--traffic", "hotspot"])["bound"].as_f64().unwrap() < 0.3);
    assert_eq!(run(&["--sweep", "out", "--loads", "0.2"])["points"][0]["offered"], 0.2);
    assert_eq!(run(&["--soak", "1"])["runs"], 1);
}

#[test]
fn a_deadlock_fails_with_its_cycle_of_queues() {
    let options = "--dims 1x7 --traffic tornado --load 1 --routing deterministic --buffer 16 --no-bubble";
    let output = Desk::new().run(&net(options));
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text.contains("DEADLOCK") && text.contains(" 0 lost"), "{text}");
    let ring: Vec<_> = (0..=7).map(|y| format!("(0,{},0) y+", y % 7)).collect();
    assert!(text.contains(&ring.join(" -> ")), "{text}");
}

#[test]
fn a_run_writes_its_links_and_its_waveform() {
    let desk = Desk::new();
    desk.text(&net("--dims 4 --traffic neighbor --load 0.5 --links links.csv --wave net.vcd"));
    let table = desk.read("links.csv");
    assert_eq!((table.lines().next(), table.lines().count()), (Some("x,y,z,direction,busy"), 9));
    assert!(table.lines().skip(1).all(|row| row.contains("x-") == row.ends_with(",0.0")), "{table}");
    assert!(["eject_data_3", "escape_credits"].iter().all(|name| desk.read("net.vcd").contains(name)));
}

#[test]
fn left_to_itself_it_picks_the_router_and_sizes_the_queues() {
    let desk = Desk::new();
    for (options, router, flits, bits) in [
        ("", "shallow", 32, 13 * 32 * 64),
        ("--routing deterministic --link-delay 6", "shallow", 32, 7 * 32 * 64),
        ("--link-delay 32 --router shallow", "shallow", 32, 13 * 32 * 64),
        ("--link-delay 32", "deep", 128, 15 * 128 * 86),
        ("--link-delay 32 --queue-flits 16", "deep", 16, 15 * 16 * 86),
        ("--packet 1", "deep", 32, 15 * 32 * 86),
        ("--queue-flits 256 --packet 128", "deep", 256, 15 * 256 * 86),
        ("--multicast 0.5 --reduce-every 100 --buffer 100", "deep", 128, 15 * 128 * 86),
    ] {
        let report = desk.json(&net(&format!("--dims 3 {options}")));
        let found =
            json!([report["router"], report["queue_flits"], report["hardware"]["queue_flits"], report["queue_bits"]]);
        assert_eq!(found, json!([router, flits, flits, bits]), "{options}");
    }
}

#[test]
fn failed_links_are_reported_and_drawn() {
    let desk = Desk::new();
    let report = desk.json(&net("--dims 6 --fail-links 3 --links links.svg --wave net.vcd"));
    assert!(report["failed_links"] == 3 && report["unreachable"].as_u64() > Some(0) && report["lost"] == 0, "{report}");
    let picture = desk.read("links.svg");
    assert_eq!((picture.matches("<polyline").count(), picture.matches("#DC281E").count()), (12, 6), "{picture}");
    assert!(["eject_data_3", "escape_credits", "selected"].iter().all(|name| desk.read("net.vcd").contains(name)));
}

#[test]
fn a_collective_is_timed_against_its_bound() {
    let desk = Desk::new();
    for (collective, bound) in [("broadcast", 1024 + 3 * 4), ("all-reduce", 1024 + 3 * 4), ("all-to-all", 7 * 1024)] {
        let arguments = ["net", "--dims", "4x2", "--collective", collective, "--bytes", "8192"];
        let report = desk.json(&arguments);
        assert!(report["bound_cycles"] == bound && report["collective"] == collective, "{report}");
        assert!((bound..2 * bound).contains(&report["collective_cycles"].as_u64().unwrap()), "{report}");
    }
    for (options, reason) in [
        ("--collective gather", "choose from broadcast, all-reduce, all-to-all"),
        ("--collective broadcast --bytes 0", "1 to 1073741824 bytes"),
        ("--collective broadcast --packet 1", "two flits or more"),
        ("--collective all-reduce --router shallow", "needs the deep router"),
        ("--collective all-to-all --dims 1", "needs two or more"),
        ("--collective broadcast --load 0.5", "--load has no effect on --collective"),
        ("--collective broadcast --sweep out", "is one run"),
        ("--bytes 8", "is for --collective"),
    ] {
        desk.assert_refused(&Vec::from_iter(["net"].into_iter().chain(options.split(' '))), reason);
    }
}

#[test]
fn a_sweep_writes_a_table_and_a_plot() {
    let desk = Desk::new();
    let report = desk.json(&net("--dims 8 --traffic tornado --sweep out --loads 0.5,0.1"));
    let table = desk.read(report["csv"].as_str().unwrap());
    let rows: Vec<_> = table.lines().collect();
    assert!(rows[0].starts_with("offered,accepted,") && rows.len() == 3);
    assert!(rows[1].starts_with("0.1,") && rows[1].contains("stable") && rows[2].contains(",,saturated"), "{table}");
    let plot = desk.read(report["svg"].as_str().unwrap());
    assert!(plot.starts_with("<svg") && plot.contains("analytic bound") && plot.trim_end().ends_with("</svg>"));
    assert_eq!(desk.json(&net("--dims 8 --traffic tornado --sweep out --loads 0.1,0.5 --threads 1")), report);
    assert_eq!(desk.json(&net("--dims 2 --sweep out"))["points"].as_array().unwrap().len(), 11);
}

#[test]
fn a_soak_passes_and_finds_a_planted_deadlock() {
    let desk = Desk::new();
    let report = desk.json(&["net", "--soak", "2e6"]);
    assert!(report["router_cycles"].as_u64().unwrap() >= 2_000_000 && report["packets"].as_u64().unwrap() > 0);

    let output = desk.run(&["net", "--soak", "1e7", "--no-bubble", "--json"]);
    let failure = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["failures"][0];
    assert_eq!((output.status.code(), &failure["report"]["deadlock"]), (Some(1), &Value::Bool(true)));
    let replay: Vec<_> = failure["replay"].as_str().unwrap().split(' ').skip(1).chain(["--json"]).collect();
    let replayed: Value = serde_json::from_slice(&desk.run(&replay).stdout).unwrap();
    assert_eq!(replayed["packets"], failure["report"]["packets"]);
}

#[test]
fn impossible_runs_are_refused_with_the_reason() {
    let desk = Desk::new();
    desk.write("file", "");
    for (options, reason) in [
        ("--dims 8x8x8 --traffic transpose", "needs a power of four of nodes; 8x8x8 has 512"),
        ("--dims 3x4x4 --traffic bitrev", "needs a power of two of nodes"),
        ("--dims 1 --traffic all-to-all", "needs two or more"),
        ("--traffic storm", "choose from uniform, tornado"),
        ("--routing valiant", "choose from deterministic, adaptive"),
        ("--dims 33x1x1", "from 1 to 32"),
        ("--dims 4x0x4", "from 1 to 32"),
        ("--dims 99999999999999999999999", "from 1 to 32"),
        ("--dims 2x2x2x2", "up to three whole numbers"),
        ("--buffer 15", "too small for the bubble rule"),
        ("--buffer 64", "built with buffers of 32"),
        ("--packet 17", "too small for the bubble rule"),
        ("--packet 0", "at least one flit"),
        ("--packet 5-2", "the shorter length first"),
        ("--packet long", "as in 8 or 1-8"),
        ("--load 1.5", "at most 1"),
        ("--load -0.1", "above 0"),
        ("--load NaN", "not NaN"),
        ("--link-delay 65", "0 to 64 cycles of link delay"),
        ("--ordered 2", "from 0 to 1"),
        ("--fail-links 193", "4x4x4 has 192 links"),
        ("--fail-nodes 64", "must keep one"),
        ("--fail-links 1 --dims 17x16x16", "a routing table holds 4096 nodes"),
        ("--fail-links 1 --router shallow", "needs the deep router"),
        ("--queue-flits 128 --router shallow", "only the deep router"),
        ("--router wide", "choose from shallow, deep"),
        ("--multicast 2", "from 0 to 1"),
        ("--reduce-every 0", "a cycle apart"),
        ("--loads 0.1", "give --sweep DIR"),
        ("--sweep out --loads 0.1,2", "at most 1"),
        ("--sweep file", "cannot make the folder"),
        ("--sweep out --soak 1", "not both"),
        ("--soak 1e9 --wave a.vcd", "record one run"),
        ("--links missing/links.csv", "cannot write"),
    ] {
        desk.assert_refused(&net(options), reason);
    }
    desk.assert_refused(&["net", "--cycles", "0"], "1 to 1000000000 cycles");
    desk.assert_refused(&["net", "--soak", "inf"], "a soak takes");
}

#[test]
fn a_load_at_which_congestion_would_last_has_no_steady_state() {
    let desk = Desk::new();
    let run = |load| desk.json(&["net", "--dims", "8x8", "--routing", "deterministic", "--load", load]);
    // With this seed it runs smoothly for the default lengths, and with seed 3 it congests.
    assert!(run("0.5")["unsteady"] == "bistable" && run("0.4")["steady"] == true);
}

#[test]
fn serial_links_retry_until_every_packet_has_arrived() {
    let desk = Desk::new();
    let run = |rate| ["net", "--dims", "3x1x1", "--warmup", "100", "--cycles", "600", "--bit-errors", rate];
    for (rate, has_retries) in [("0", false), ("1e-4", true)] {
        let report = desk.json(&run(rate));
        assert_eq!(report["retries"].as_u64().map(|retries| retries > 0), Some(has_retries), "{report}");
        assert!(report["packets"].as_u64() > Some(30) && report["lost"] == 0 && report["duplicated"] == 0, "{report}");
    }
    for rate in ["0.5", "-0.1", "nan"] {
        desk.assert_refused(&run(rate), "must be from 0 to 0.001");
    }
    desk.assert_refused(&["net", "--bit-errors", "0", "--flit-bits", "128"], "flits of 64 bits");
}
