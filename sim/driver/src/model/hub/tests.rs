use std::{fmt::Debug, fs, path::PathBuf, thread};

use safetensors::{Dtype, tensor::TensorView};

use super::{CONFIG_FILE, INDEX_FILE, SINGLE_FILE, TOKENIZER_FILE, mock::MockHub};
use crate::model::family::{Family, recognise};
use crate::model::{Config, Parameter, Weight};

const NAME: &str = "owner/model";
const OFFLINE: &[(&str, &str)] = &[("HF_HUB_OFFLINE", "True")];
const CONFIG: &str = r#"{"model_type": "llama", "hidden_size": 2, "intermediate_size": 2,
    "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 2}"#;
const TOKENIZER: &str = r#"{"model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}}"#;

fn hub_with_config() -> MockHub {
    let hub = MockHub::start();
    hub.serve(CONFIG_FILE, CONFIG);
    hub
}

fn cache(hub: &MockHub) -> PathBuf {
    hub.home.path().join(".cache/huggingface/hub")
}

fn downloads(hub: &MockHub) -> Vec<String> {
    let entries = fs::read_dir(cache(hub).join("nearbank").join(NAME)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn family_and_config() -> (&'static Family, Config) {
    recognise(&serde_json::from_str(CONFIG).unwrap()).unwrap()
}

/// A safetensors file with the weights that `keep` selects, every value 0x3f3f.
fn weights(config: &Config, keep: impl Fn(Weight) -> bool) -> Vec<u8> {
    let stored = Parameter::stored(config).map(|(Parameter::Weight(weight) | Parameter::Bias(weight))| weight);
    let views = stored.filter(|&weight| keep(weight)).map(|weight| {
        let shape = if weight.is_norm() { vec![2] } else { vec![2, 2] };
        let bytes = &[0x3f; 8][..4 * shape.len()];
        ((family_and_config().0.module)(weight).name + ".weight", TensorView::new(Dtype::BF16, shape, bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

#[track_caller]
fn assert_refused<T: Debug>(result: anyhow::Result<T>, words: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(words) && !message.contains('\n'), "{message}");
}

#[test]
fn each_file_is_downloaded_once_and_only_when_needed() {
    let hub = hub_with_config();
    let source = hub.find(NAME, &[]).unwrap();
    assert_eq!(hub.take_files(), [CONFIG_FILE]);
    hub.serve(TOKENIZER_FILE, TOKENIZER);
    assert_eq!(source.tokenizer().unwrap().encode("ba").unwrap(), [1, 0]);
    assert_eq!(hub.take_files(), [TOKENIZER_FILE]);
    assert_refused(source.load(), "not .bin");
    hub.take_files();

    hub.serve(INDEX_FILE, r#"{"weight_map": {"x": "norms", "y": "matrices"}}"#);
    hub.serve("norms", weights(source.config(), Weight::is_norm));
    hub.serve("matrices", weights(source.config(), |weight| !weight.is_norm()));
    hub.serve("generation_config.json", r#"{"eos_token_id": [0, 1]}"#);
    source.load().unwrap();
    assert_eq!(hub.take_files(), ["generation_config.json", SINGLE_FILE, INDEX_FILE, "matrices", "norms"]);

    for variables in [OFFLINE, &[]] {
        let model = hub.find(NAME, variables).unwrap().load().unwrap();
        assert_eq!(model.tensor(Weight::Head).row(1), [0x3f3f; 2]);
        assert_eq!(model.config().end_tokens, [0, 1]);
        assert!(hub.take_files().is_empty());
    }
}

#[test]
fn an_interrupted_download_leaves_nothing_behind() {
    let hub = hub_with_config();
    let source = hub.find(NAME, &[]).unwrap();
    let whole = weights(source.config(), |_| true);
    hub.reply(SINGLE_FILE, &format!("200 OK\r\nContent-Length: {}", whole.len()), &whole[..100]);
    assert_refused(source.load(), "broke off after 100 of");
    assert_eq!(downloads(&hub), [".lock", CONFIG_FILE]);

    let left_by_a_killed_run = cache(&hub).join("nearbank/owner/model/.partial");
    fs::write(left_by_a_killed_run, [0; 10_000]).unwrap();
    hub.serve(SINGLE_FILE, &whole);
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| source.load().unwrap())));
    assert_eq!(downloads(&hub), [".lock", CONFIG_FILE, SINGLE_FILE]);
}

#[test]
fn the_token_follows_a_redirect_only_on_the_same_host() {
    let hub = MockHub::start();
    hub.reply(CONFIG_FILE, "307 Moved\r\nLocation: /renamed", b"");
    hub.reply("/renamed", "302 Moved\r\nLocation: http://storage.test/blob", b"");
    hub.serve("/blob", CONFIG);
    let source = hub.find(NAME, &[("HF_TOKEN", "secret\n")]).unwrap();
    let sent: Vec<_> = hub.take_requests().iter().map(|head| head.contains("secret")).collect();
    assert_eq!(sent, [true, true, false]);
    assert!(!format!("{source:?}").contains("secret"));
    assert_refused(hub.find(NAME, &[("HF_TOKEN", "sec\nret")]), "HF_TOKEN holds");
}

#[test]
fn a_python_snapshot_is_used_once_it_is_complete() {
    let hub = hub_with_config();
    let root = cache(&hub).join("models--owner--model");
    let snapshot = root.join("snapshots/abc123");
    fs::create_dir_all(&snapshot).unwrap();
    fs::create_dir_all(root.join("refs")).unwrap();
    fs::write(root.join("refs/main"), "abc123").unwrap();
    fs::write(snapshot.join(CONFIG_FILE), CONFIG).unwrap();
    fs::write(snapshot.join(TOKENIZER_FILE), TOKENIZER).unwrap();
    fs::write(snapshot.join(INDEX_FILE), r#"{"weight_map": {"x": "shard"}}"#).unwrap();
    assert_refused(hub.find(NAME, OFFLINE), "HF_HUB_OFFLINE is set");

    let (_, config) = family_and_config();
    fs::write(snapshot.join("shard"), weights(&config, |_| true)).unwrap();
    assert_eq!(hub.find(NAME, &[]).unwrap().load().unwrap().config(), &config);
    assert!(hub.take_files().is_empty());
}

#[test]
fn each_failure_has_its_own_line_and_caches_nothing() {
    let mut hub = MockHub::start();
    for (head, words) in [
        ("401 No", "set HF_TOKEN"),
        ("403 No", "accept the model's terms"),
        ("404 No", "(HTTP 404); check the spelling"),
        ("503 No", "HTTP 503"),
        ("200 OK", "no length"),
        ("200 OK\r\nContent-Length: 0\r\nContent-Type: text/html", "a web page"),
    ] {
        hub.reply(CONFIG_FILE, head, b"");
        assert_refused(hub.find(NAME, &[]), words);
    }
    hub.stall(CONFIG_FILE);
    assert_refused(hub.find(NAME, &[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]), "cannot be reached");
    hub.address = None;
    assert_refused(hub.find(NAME, &[]), "a local folder or `--model tiny`");
    assert_refused(hub.find("src/mistyped", &[]), "there is no folder");
    assert!(!cache(&hub).exists());
}

#[test]
fn the_cache_follows_the_most_specific_variable() {
    let hub = MockHub::start();
    let variables = [("HF_HUB_CACHE", "~/a"), ("HF_HOME", "~/b"), ("XDG_CACHE_HOME", "~/c")];
    let folders = ["a", "b/hub", "c/huggingface/hub", ".cache/huggingface/hub"];
    for (unset, folder) in folders.into_iter().enumerate() {
        let settings = hub.settings(&variables[unset..]).unwrap();
        assert_eq!(settings.cache, hub.home.path().join(folder));
    }
}
