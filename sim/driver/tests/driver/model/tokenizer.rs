use std::fs;

use nearbank_driver::model::{Source, Tokenizer};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::{assert_refused, find, folder_with};

/// A tokenizer built as Llama 2's is, and left set to truncate.
const SENTENCE_PIECE: &str = include_str!("sentence-piece.json");

fn read(text: &str, vocabulary: usize) -> anyhow::Result<Tokenizer> {
    let folder = folder_with(json!({"vocab_size": vocabulary}));
    fs::write(folder.path().join("tokenizer.json"), text).unwrap();
    find(&folder)?.tokenizer()
}

fn bytes() -> Tokenizer {
    Source::find("tiny").unwrap().tokenizer().unwrap()
}

/// What each push gives, then what `finish` gives.
fn pieces(tokenizer: &Tokenizer, prompt: &[u32], ids: &[u32]) -> Vec<String> {
    let mut stream = tokenizer.stream(prompt);
    let mut pieces: Vec<_> = ids.iter().map(|&id| stream.push(id).unwrap()).collect();
    pieces.push(stream.finish().unwrap());
    pieces
}

#[test]
fn encoding_adds_special_tokens_and_does_not_truncate() {
    let tokenizer = read(&format!("\u{feff}{SENTENCE_PIECE}"), 12).unwrap();
    let ids = tokenizer.encode("a aé").unwrap();
    assert_eq!(ids, [0, 5, 5, 1, 2]);
    assert_eq!(tokenizer.decode(&ids).unwrap(), "a aé");
}

#[test]
fn a_stream_keeps_leading_spaces_and_whole_characters() {
    let tokenizer = read(SENTENCE_PIECE, 12).unwrap();
    let streamed = pieces(&tokenizer, &[0, 5], &[5, 0, 5, 1, 2, 1, 2, 3, 5, 1]);
    assert_eq!(streamed, [" a", "", " a", "", "é", "", "é", " ", " a", "", "\u{fffd}"]);
    assert_eq!(pieces(&tokenizer, &[5, 1, 2], &[2, 5]).concat(), "\u{fffd} a");
}

#[test]
fn ids_outside_the_vocabulary_are_refused() {
    let tokenizer = read(SENTENCE_PIECE, 5).unwrap();
    assert_refused(tokenizer.encode("a"), "token 5 is outside");
    assert_refused(tokenizer.decode(&[5]), "token 5 is outside");
    assert_refused(tokenizer.stream(&[]).push(5), "token 5 is outside");
}

#[test]
fn a_damaged_or_missing_file_is_explained() {
    assert_refused(find(&folder_with(json!({}))).unwrap().tokenizer(), "has no tokenizer.json");
    assert_refused(read("{}", 12), "not a usable tokenizer");
    let undefined = SENTENCE_PIECE.replace(r#""special_tokens": {"<s>""#, r#""special_tokens": {"<t>""#);
    assert_refused(read(&undefined, 12).and_then(|tokenizer| tokenizer.encode("a")), "do not agree");
    for (end, _) in SENTENCE_PIECE.trim_end().char_indices().step_by(11) {
        assert_refused(read(&SENTENCE_PIECE[..end], 12), "not valid JSON");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_ids_of_tiny_are_bytes(text in "(?s).{0,20}") {
        let tokenizer = bytes();
        let ids = tokenizer.encode(&text).unwrap();
        prop_assert_eq!(&ids, &text.bytes().map(u32::from).collect::<Vec<_>>());
        prop_assert_eq!(pieces(&tokenizer, &[], &ids).concat(), text);
    }

    #[test]
    fn any_bytes_stream_as_they_decode(raw in vec(any::<u8>(), 0..40)) {
        let ids: Vec<u32> = raw.iter().map(|&byte| byte.into()).collect();
        prop_assert_eq!(pieces(&bytes(), &[72, 105], &ids).concat(), String::from_utf8_lossy(&raw));
    }
}
