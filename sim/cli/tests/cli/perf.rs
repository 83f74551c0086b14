use serde_json::json;

use crate::Desk;

fn words<'a>(command: &'a str, options: &'a str) -> Vec<&'a str> {
    let small = "--model tiny --channels 2 --pnm-units 2 --cores 1 --threads 1";
    [command].into_iter().chain(small.split(' ')).chain(options.split_whitespace()).collect()
}

#[test]
fn latency_and_throughput_are_defined_as_cents_are() {
    let report = Desk::new().json(&words("perf", "--devices 2 --pp 4 --seq 100"));
    let number = |key: &str| report[key].as_f64().unwrap();
    assert_eq!(
        json!([report["mhz"], report["seq"], report["seed"], report["extrapolated"]]),
        json!([1000.0, 100, 1, true])
    );
    assert!((number("token_ms") - number("token_cycles") / 1e6 - 0.15).abs() < 1e-9);
    assert!((number("tokens_per_s") * number("token_ms") - 4000.0).abs() < 1e-6);
    for parts in ["operator_cycles", "cause_cycles"] {
        let sum: f64 = report[parts].as_object().unwrap().values().map(|cycles| cycles.as_f64().unwrap()).sum();
        assert!((sum - number("token_cycles")).abs() < 1e-6, "{parts}");
    }
    assert!(
        report["simulated_cycles"]["crossing"].as_u64() > Some(0)
            && report["cause_cycles"]["fabric"].as_f64() > Some(0.0)
    );
}

#[test]
fn the_built_in_shapes_fit_cents_mappings_and_have_no_weights() {
    let desk = Desk::new();
    for (model, devices, stages) in [("llama2-7b", "8", "32"), ("Llama2-13B", "20", "40"), ("llama2-70b", "32", "80")] {
        for stages in [stages, "4", "1"] {
            assert_eq!(desk.json(&["place", "--model", model, "--devices", devices, "--pp", stages])["seq"], 4096);
        }
    }
    desk.assert_refused(&["generate", "--model", "llama2-7b"], "only a set of shapes");
    desk.assert_refused(&["perf", "--model", "llama2-70b", "--devices", "4"], "use --devices");
    desk.assert_refused(&words("perf", "--seq 0"), "at least one token");
    desk.assert_refused(&["place", "--model", "tiny", "--seq", "0"], "at least one token");
    desk.assert_refused(&words("perf", "--seq 65537"), "65536");
}

#[test]
fn shards_and_a_resumed_sweep_give_the_files_of_one_run() {
    let desk = Desk::new();
    let sweep = |more: &str| desk.json(&words("sweep", &format!("--seq 16,64 --pp 1,2,9 {more}")));
    assert_eq!(sweep("--out whole")["ran"], 6);
    for (more, ran, missing) in [("--shard 2/3", 2, 4), ("--shard 2/3", 0, 4), ("--shard 3/3", 2, 2), ("", 2, 0)] {
        let report = sweep(&format!("--out parts {more}"));
        assert_eq!(json!([report["ran"], report["missing"]]), json!([ran, missing]));
    }
    for file in ["sweep.csv", "throughput.svg", "latency.svg"] {
        assert!(desk.read(&format!("whole/{file}")) == desk.read(&format!("parts/{file}")), "{file}");
    }

    let (table, alone) = (desk.read("whole/sweep.csv"), desk.json(&words("perf", "--seq 64 --pp 2")));
    let row = format!("\ntiny,2,2,1,64,switch,1000.0,,2,2,1,1,{},{},", env!("CARGO_PKG_VERSION"), alone["token_ms"]);
    assert!(table.contains(&row) && table.contains("refused: --pp is 9"), "{table}");
    assert!(desk.read("whole/throughput.svg").contains("2 devices, pp 2"));
}

#[test]
fn a_sweep_keeps_points_with_other_dram_times_apart() {
    let desk = Desk::new();
    let sweep = |more: &str| desk.json(&words("sweep", &format!("--seq 16 --out both {more}")));
    let (standard, changed) = (sweep(""), sweep("--dram trefi=0,tRP=8"));
    let (standard, point) = (&standard["points"][0], &changed["points"][0]);
    assert_eq!(json!([changed["ran"], point["settings"]["dram"]]), json!([1, "tRP=8,tREFI=0"]));
    assert!(point["figures"]["token_cycles"].as_f64() < standard["figures"]["token_cycles"].as_f64());
    assert!(point["figures"]["cause_cycles"]["refresh"].is_null());
    assert_eq!(sweep("--dram tRP=8.0,tREFI=0,tRAS=27")["ran"], 0);
}

#[test]
fn a_point_stored_in_the_first_format_opens_whole() {
    let (desk, stored) = (Desk::new(), include_str!("../sweep-point-1.json"));
    desk.text(&words("sweep", "--seq 16 --out old"));
    let points = std::fs::read_dir(desk.0.path().join("old/points")).unwrap().map(|entry| entry.unwrap().path());
    let point = points.into_iter().find(|path| path.extension().is_some()).unwrap();
    assert_eq!(point.file_name().unwrap(), "9983b9e1-d1-pp1-tp1-seq16-switch-1000mhz-2x2x1-seed1.json");
    std::fs::write(&point, stored).unwrap();
    let report = desk.json(&words("sweep", "--seq 16 --out old"));
    assert!(report["ran"] == 0 && report["points"][0] == serde_json::from_str::<serde_json::Value>(stored).unwrap());

    std::fs::write(&point, &stored[..100]).unwrap();
    desk.assert_refused(&words("sweep", "--seq 16 --out old"), "delete it to run that point again");
}

#[test]
fn a_models_name_stays_text_in_the_table_and_the_plots() {
    let desk = Desk::new();
    let name = "=<b>&\",x";
    std::fs::create_dir(desk.0.path().join(name)).unwrap();
    let sizes = json!({
        "model_type": "llama", "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1,
        "num_attention_heads": 2, "vocab_size": 32,
    });
    desk.write(&format!("{name}/config.json"), sizes.to_string());
    desk.text(&[&words("sweep", "--seq 16 --out both")[..], &["--model", name]].concat());
    assert!(desk.read("both/sweep.csv").contains("\n\"'=<b>&\"\",x\",1,"));
    assert!(desk.read("both/latency.svg").contains("=&lt;b&gt;&amp;"));
}
