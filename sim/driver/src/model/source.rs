//! Turns the name that a user gives into a model's files.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail, ensure};
use nearbank_engine::text::nearest;

use super::checkpoint::{self, INDEX_FILE};
use super::family::{self, Family};
use super::files::{Files, Place};
use super::hub::{Repository, Settings};
use super::{CONFIG_FILE, ChatTemplate, Config, Model, Tokenizer, json};

const GENERATION_FILE: &str = "generation_config.json";
const TINY_SEED: u64 = 0;
const BUILT_IN: [&str; 4] = ["tiny", "llama2-7b", "llama2-13b", "llama2-70b"];
const NAMES: &str = "check the path, or give a hub name (owner/name), `tiny` or llama2-7b, -13b or -70b";

/// A model that has been found, and whose tokenizer and weights are fetched only when asked for.
#[derive(Debug)]
pub struct Source {
    name: String,
    config: Config,
    origin: Origin,
}

#[derive(Debug)]
enum Origin {
    Tiny,
    /// Built-in sizes, with no weights.
    Shapes,
    Checkpoint(Files, &'static Family),
}

impl Source {
    /// Finds `tiny`, a local folder, one of the shapes of [`Config::llama2`] or a hub name (`owner/name` or
    /// `name`), in that order. Reads or downloads only config.json.
    pub fn find(name: &str) -> Result<Source> {
        Self::find_with(name, Settings::from_environment)
    }

    pub(super) fn find_with(name: &str, hub: impl FnOnce() -> Result<Settings>) -> Result<Source> {
        if name.eq_ignore_ascii_case("tiny") {
            return Ok(Self { name: name.into(), config: Config::tiny(), origin: Origin::Tiny });
        }
        let path = Path::new(name);
        ensure!(!path.is_file(), "{name:?} is a file; give the folder that holds config.json and the weights");
        let place = if path.is_dir() {
            Place::Folder(path.into())
        } else if let Some(config) = Config::llama2(name) {
            return Ok(Self { name: name.into(), config, origin: Origin::Shapes });
        } else if Repository::is_name(name) {
            let repository = hub().and_then(|settings| Repository::open(settings, name));
            Place::Hub(repository.map_err(|error| found_nowhere(name, &error))?.into())
        } else {
            bail!("there is no folder {name:?}; {}", suggestion(path).as_deref().unwrap_or(NAMES));
        };
        let files = Files { name: name.into(), place };
        let config_file = files.require(CONFIG_FILE)?;
        let (family, config) =
            family::recognise(&json::read(&config_file)?).map_err(|error| anyhow!("{config_file:?}: {error}"))?;
        Ok(Self { name: name.into(), config, origin: Origin::Checkpoint(files, family) })
    }

    /// The model's sizes and constants.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Those of its files that are on this machine: its settings, tokenizer and weights.
    pub fn local_files(&self) -> Vec<PathBuf> {
        let Origin::Checkpoint(files, _) = &self.origin else { return vec![] };
        let Some(config) = files.local(CONFIG_FILE) else { return vec![] };
        let entries = config.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        let kinds = ["json", "safetensors", "bin", "model", "jinja"];
        let is_part = |path: &PathBuf| {
            path.ends_with("merges.txt") || path.extension().is_some_and(|its| kinds.iter().any(|&kind| its == kind))
        };
        // An index may give its shards any names.
        let shards = checkpoint::shard_names(&config.with_file_name(INDEX_FILE)).unwrap_or_default();
        let shards = shards.into_iter().map(|shard| config.with_file_name(shard));
        entries.map(|entry| entry.path()).filter(is_part).chain(shards).collect()
    }

    /// Reads or downloads only the tokenizer's files.
    pub fn tokenizer(&self) -> Result<Tokenizer> {
        match &self.origin {
            Origin::Checkpoint(files, _) => Tokenizer::read(files, self.config.vocabulary),
            Origin::Tiny => Tokenizer::bytes(),
            Origin::Shapes => Err(self.lacks_weights()),
        }
    }

    /// Reads or downloads its chat template, which a model has if it was tuned to follow instructions.
    pub fn chat_template(&self) -> Result<Option<ChatTemplate>> {
        match &self.origin {
            Origin::Checkpoint(files, _) => ChatTemplate::read(files),
            Origin::Tiny | Origin::Shapes => Ok(None),
        }
    }

    /// Maps the weights, downloading them if need be, and checks them against the config. The model's
    /// end tokens are those of generation_config.json, if it has that file.
    pub fn load(&self) -> Result<Model> {
        match &self.origin {
            Origin::Checkpoint(files, family) => {
                let mut config = self.config.clone();
                // It comes first, so that a cache that has the weights has it too.
                if let Some(tokens) = files.parse(GENERATION_FILE, |file| family::end_tokens(&file))? {
                    config.end_tokens = tokens;
                }
                checkpoint::load(&self.name, family, &config, &files.weights()?)
            }
            Origin::Tiny => Model::seeded(self.config.clone(), TINY_SEED),
            Origin::Shapes => Err(self.lacks_weights()),
        }
    }

    fn lacks_weights(&self) -> anyhow::Error {
        anyhow!(
            "{:?} is only a set of shapes, for `perf` and `place`; give a folder or a hub name to run it",
            self.name
        )
    }
}

/// A mistyped folder has the form of a hub name, so the error speaks of both.
fn found_nowhere(name: &str, from_hub: &Error) -> Error {
    let (path, from_hub) = (Path::new(name), from_hub.to_string());
    let is_beside_folder = path.parent().is_some_and(Path::is_dir);
    let remedy = suggestion(path).or(is_beside_folder.then(|| "check the path".into()));
    match (remedy, from_hub.split_once("; ")) {
        (Some(remedy), Some((cause, _))) => anyhow!("there is no folder {name:?}, and {cause}; {remedy}"),
        _ => anyhow!("there is no folder {name:?}, and {from_hub}"),
    }
}

/// Names the built-in model, or the checkpoint beside `path`, that is a slip or two away from it.
fn suggestion(path: &Path) -> Option<String> {
    let (parent, typed) = (path.parent()?, path.file_name()?.to_str()?);
    let beside = Path::new(".").join(parent).read_dir().into_iter().flatten().flatten();
    let checkpoints = beside.filter(|entry| entry.path().join(CONFIG_FILE).is_file());
    let mut names: Vec<_> = checkpoints.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    let built_in = BUILT_IN.into_iter().filter(|_| parent.as_os_str().is_empty());
    names.extend(built_in.map(String::from));
    let meant = nearest(typed, names.iter().map(String::as_str), typed.len().div_ceil(4).min(2))?;
    Some(format!("did you mean {:?}?", parent.join(meant)))
}
