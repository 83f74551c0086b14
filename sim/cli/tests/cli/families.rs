//! Chats and mixtures of experts, in the commands that take a model.

use std::path::Path;

use serde_json::{Value, json};

use crate::Desk;

/// A desk with one of the driver's small checkpoints in `m`, and a tokenizer whose words are letters.
fn with_model(name: &str) -> Desk {
    let (desk, saved) =
        (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../driver/tests/checkpoints").join(name));
    for file in ["config.json", "model.safetensors"] {
        desk.write(&format!("m/{file}"), std::fs::read(saved.join(file)).unwrap());
    }
    let vocabulary = serde_json::Map::from_iter(('a'..='z').zip(0..).map(|(letter, id)| (letter.into(), json!(id))));
    let model = json!({"type": "WordLevel", "vocab": vocabulary, "unk_token": "z"});
    desk.write("m/tokenizer.json", json!({"model": model, "pre_tokenizer": {"type": "Whitespace"}}).to_string());
    desk
}

fn on_m(line: &str) -> Vec<&str> {
    line.split(' ').chain(["--model", "m", "--channels", "2"]).collect()
}

#[test]
fn a_chat_goes_through_the_template_and_its_absence_is_explained() {
    let (desk, plain) = (with_model("mixtral"), on_m("generate --prompt b --tokens 2"));
    let chat = [&plain[..], &["--chat"]].concat();
    desk.assert_refused(&chat, "has no chat template");
    desk.assert_refused(&[&plain[..], &["--system", "c"]].concat(), "give --chat too");

    desk.write("m/generation_config.json", json!({"eos_token_id": desk.json(&plain)["tokens"][0]}).to_string());
    assert_eq!(desk.json(&plain)["hint"], Value::Null);
    desk.write(
        "m/chat_template.jinja",
        "{% for message in messages %}{{ message.role[0] }} {{ message.content }} {% endfor %}a",
    );
    assert!(desk.text(&plain).contains("add --chat"));
    let report = desk.json(&[&chat[..], &["--system", "c"]].concat());
    assert_eq!((&report["prompt_tokens"], &report["hint"]), (&json!([18, 2, 20, 1, 0]), &Value::Null));
    assert!(desk.text(&chat).starts_with("> b\n"));
}

#[test]
fn the_reports_say_how_experts_are_assumed_to_be_chosen() {
    let desk = with_model("qwen3-moe");
    for line in ["perf --seq 8", "place", "sweep --seq 8 --out sweep"] {
        assert!(desk.text(&on_m(line)).contains("choose 3 of the 18 experts evenly"), "{line}");
    }
    let report = desk.json(&on_m("generate --prompt b --tokens 1"));
    assert!(report["operator_cycles"]["router"].as_u64() > Some(0) && report["host_ops"] == 0);
}

#[test]
fn a_layer_of_experts_is_saved_with_its_choice() {
    let desk = with_model("mixtral");
    let saved = desk.json(
        &[&on_m("listing --layer 1 --out layer.asm --prompt")[..6], &["b c d", "--model", "m", "--channels", "2"]]
            .concat(),
    );
    assert!(desk.read("layer.asm").contains("choose"));
    assert_eq!(desk.json(&["exec", "layer.asm", "--channels", "2"])["output_bits"], saved["output_bits"]);
}
