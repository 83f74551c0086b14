use crate::Desk;

#[test]
fn a_bench_passes_and_leaves_its_waveform() {
    let desk = Desk::new();
    let bench = &desk.json(&["tb", "Reducer", "--junit", "results.xml"])["benches"][0];
    assert!(bench["name"] == "reducer" && bench["passed"] == true && bench["cycles"].as_u64() > Some(100), "{bench}");
    assert!(desk.read(bench["wave"].as_str().unwrap()).contains("result_valid"));
    let xml = desk.read("results.xml");
    assert!(xml.contains(r#"tests="1" failures="0""#) && xml.contains(r#"name="reducer""#), "{xml}");
}

#[test]
fn benches_and_blocks_are_listed_when_a_name_is_wrong() {
    let desk = Desk::new();
    assert!(desk.text(&["tb", "--list"]).lines().any(|line| line.starts_with("tiny ")));
    desk.assert_refused(&["tb", "adder"], "choose from pu, ");
    desk.assert_refused(&["export", "adder", "--out", "v"], "choose from pu, ");
}

#[test]
fn an_export_names_its_top_module_and_files() {
    let desk = Desk::new();
    let report = desk.json(&["export", "exponent", "--out", "v"]);
    let top_file = report["files"].as_array().unwrap().last().unwrap().as_str().unwrap();
    assert!(desk.read(&format!("v/{top_file}")).contains(&format!("module {}", report["top"].as_str().unwrap())));
}
