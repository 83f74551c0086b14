//! `nearbank score`.

use crate::Desk;

fn score<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["score", "text.txt", "--model", "tiny", "--channels", "2"], flags].concat()
}

#[test]
fn every_token_after_the_first_is_scored_as_generate_would_find_it() {
    let desk = Desk::new();
    desk.write("text.txt", " ab\r\n");
    let report = desk.json(&score(&["--log-probs"]));
    assert_eq!(report["tokens"], serde_json::json!([32, 97, 98, 13, 10]));
    assert_eq!([&report["scored_tokens"], &report["host_ops"], &report["passages"]], [4, 0, 1]);
    let log_probs: Vec<f64> = serde_json::from_value(report["log_probs"].clone()).unwrap();
    assert!((report["perplexity"].as_f64().unwrap().ln() + log_probs.iter().sum::<f64>() / 4.0).abs() < 1e-9);

    let next = desk.json(&[
        "generate",
        "--model",
        "tiny",
        "--channels",
        "2",
        "--prompt",
        " ab",
        "--tokens",
        "1",
        "--logits",
        "256",
    ]);
    let logits: Vec<f64> = serde_json::from_value(next["top_logits"][0].clone()).unwrap();
    let place = next["top_ids"][0].as_array().unwrap().iter().position(|id| id == 13).unwrap();
    assert!((logits[place] - logits.iter().map(|logit| logit.exp()).sum::<f64>().ln() - log_probs[2]).abs() < 1e-5);

    let text = desk.text(&score(&["--first", "4", "--context", "2", "--log-probs"]));
    assert!(text.contains("over 3 tokens") && text.contains("2 passages") && text.contains("\"\\r\""), "{text}");
}

#[test]
fn what_cannot_be_scored_is_refused() {
    let desk = Desk::new();
    desk.assert_refused(&score(&[]), "cannot read text.txt");
    for (text, flags, words) in [
        (&b"a"[..], &[][..], "under two tokens"),
        (b"\xff\xff", &[], "not UTF-8"),
        (b"abc", &["--context", "2049"], "the model's is 2048"),
        (b"abc", &["--commands", "text.txt"], "text.txt"),
    ] {
        desk.write("text.txt", text);
        desk.assert_refused(&score(flags), words);
    }
}
