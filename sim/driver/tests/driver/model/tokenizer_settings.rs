//! Tokenizers against what transformers makes of the same files. See tests/tokenizers/README.md.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use nearbank_driver::model::Source;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{assert_refused, find, folder_with};

#[derive(Deserialize)]
struct Recording {
    prompts: Vec<String>,
    /// The system's and the user's.
    messages: [String; 2],
    tokenizers: BTreeMap<String, Value>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    tokenizer: String,
    /// The size to which unused tokens fill the vocabulary.
    filled_to: usize,
    config: Value,
    files: BTreeMap<String, String>,
    /// For each prompt, its ids and their text.
    expected: Vec<(Vec<u32>, String)>,
    /// If there is a template, the ids of both messages, and of the user's alone.
    chats: Vec<Vec<u32>>,
}

fn recording() -> Result<Recording> {
    Ok(serde_json::from_slice(&fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tokenizers/cases.json"))?)?)
}

fn run(recording: &Recording, case: &Case) -> Result<Vec<(Vec<u32>, String)>> {
    let folder = folder_with(case.config.clone());
    let mut tokenizer = recording.tokenizers[&case.tokenizer].clone();
    let vocabulary = tokenizer["model"]["vocab"].as_object_mut().unwrap();
    vocabulary.extend((vocabulary.len()..case.filled_to).map(|id| (format!("unused{id}"), id.into())));
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string())?;
    for (file, contents) in &case.files {
        fs::write(folder.path().join(file), contents)?;
    }
    let (source, [system, user]) = (find(&folder)?, &recording.messages);
    let (tokenizer, mut chats) = (source.tokenizer()?, vec![]);
    if let Some(template) = source.chat_template()? {
        chats =
            vec![tokenizer.encode_chat(&template, Some(system), user)?, tokenizer.encode_chat(&template, None, user)?];
    }
    ensure!(chats == case.chats, "its chats are {chats:?}, not {:?}", case.chats);
    let round_trip = |prompt: &String| {
        let ids = tokenizer.encode(prompt)?;
        let text = tokenizer.decode(&ids)?;
        Ok((ids, text))
    };
    recording.prompts.iter().map(round_trip).collect()
}

#[test]
fn ids_and_text_are_those_of_transformers() -> Result<()> {
    let recording = recording()?;
    assert!(!recording.cases.is_empty());
    let differs = |case: &Case| match run(&recording, case) {
        Ok(got) if got == case.expected => None,
        got => Some(format!("{}:\n  got      {got:?}\n  expected Ok({:?})", case.name, case.expected)),
    };
    let differences: Vec<_> = recording.cases.iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

#[test]
fn unusable_settings_are_refused_by_name() -> Result<()> {
    let folder = folder_with(json!({}));
    fs::write(folder.path().join("tokenizer.json"), recording()?.tokenizers["bytes"].to_string())?;
    for (file, key, value) in [
        ("tokenizer_config.json", "tokenizer_class", json!("BertTokenizerFast")),
        ("tokenizer_config.json", "add_prefix_space", json!("yes")),
        ("tokenizer_config.json", "added_tokens_decoder", json!({"x": {"content": "a"}})),
        ("tokenizer_config.json", "additional_special_tokens", json!([1])),
        ("tokenizer_config.json", "fast_tokenizer_files", json!(["tokenizer.5.json"])),
        ("special_tokens_map.json", "eos_token", json!(2)),
        ("added_tokens.json", "<new>", json!(-1)),
    ] {
        let path = folder.path().join(file);
        fs::write(&path, json!({key: value}).to_string())?;
        assert_refused(find(&folder)?.tokenizer(), key);
        fs::remove_file(path)?;
    }
    Ok(())
}

#[test]
fn a_template_that_fails_or_never_ends_is_refused() -> Result<()> {
    let folder = folder_with(json!({"vocab_size": 1000}));
    fs::write(folder.path().join("tokenizer.json"), recording()?.tokenizers["bytes"].to_string())?;
    let source = find(&folder)?;
    for (template, words) in [
        ("{{ raise_exception('No\nsystem role') }}", "No system role"),
        ("{% if %}", "syntax error"),
        ("{{ strftime_now('%') }}", "no date"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "fuel"),
    ] {
        fs::write(folder.path().join("chat_template.jinja"), template)?;
        assert_refused(source.tokenizer()?.encode_chat(&source.chat_template()?.unwrap(), Some("a"), "b"), words);
    }
    Ok(())
}

#[test]
#[ignore = "downloads 2 MB"]
fn smollm2_instructs_chat_has_the_ids_of_transformers() -> Result<()> {
    let source = Source::find("HuggingFaceTB/SmolLM2-135M-Instruct")?;
    let (tokenizer, template) = (source.tokenizer()?, source.chat_template()?.unwrap());
    assert_eq!(
        tokenizer.encode_chat(&template, Some("Be brief."), "What is the capital of France?")?,
        [
            1, 9690, 198, 6077, 5453, 30, 2, 198, 1, 4093, 198, 1780, 314, 260, 3575, 282, 4649, 47, 2, 198, 1, 520,
            9531, 198
        ]
    );
    Ok(())
}
