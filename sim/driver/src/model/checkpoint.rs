//! Maps safetensors files and checks every tensor in them against the config.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use memmap2::Mmap;
use safetensors::{Dtype, SafeTensors};

use super::family::{Family, Module};
use super::tensor::{Format, Layout};
use super::{Buffer, Config, Extent, Model, Parameter, Weight, json};

pub(super) const SINGLE_FILE: &str = "model.safetensors";
pub(super) const INDEX_FILE: &str = "model.safetensors.index.json";

/// A tensor as a file's header describes it.
struct Entry {
    file: usize,
    bytes: Range<usize>,
    dtype: Dtype,
    shape: Vec<usize>,
}

/// The files that an index names, each a plain name inside the index's folder.
pub(super) fn shard_names(index: &Path) -> Result<BTreeSet<String>> {
    let file = json::read(index)?;
    let map: BTreeMap<String, String> = json::refuse_misspelt(&file, ["weight_map"])
        .and_then(|()| json::required(&file, "weight_map"))
        .map_err(|error| anyhow!("{index:?}: {error}"))?;
    ensure!(!map.is_empty(), "{index:?} lists no tensors; download it again");
    if let Some(name) = map.values().find(|name| !is_plain_name(name)) {
        bail!("{index:?} names the shard {name:?}, which is not a plain file name; correct it or download it again");
    }
    Ok(map.into_values().collect())
}

/// Whether `name` is one path component, and one URL segment, that stands for nothing but itself.
pub(super) fn is_plain_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=200).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(allowed)
}

/// Loads the model `name` from `files`.
pub(super) fn load(name: &str, family: &Family, config: &Config, files: &[PathBuf]) -> Result<Model> {
    let mut maps = Vec::new();
    let mut entries = BTreeMap::new();
    for (file, path) in files.iter().enumerate() {
        let map = map_file(path)?;
        for (tensor, entry) in read_header(path, &map, file)? {
            let bare = family.prefixes.iter().find_map(|prefix| tensor.strip_prefix(prefix));
            let tensor = bare.unwrap_or(&tensor).to_owned();
            ensure!(
                !entries.contains_key(&tensor),
                "{path:?} holds a second copy of {tensor:?}; save or download the checkpoint again"
            );
            entries.insert(tensor, entry);
        }
        maps.push(map);
    }
    let extents = assign(family, config, entries, &maps).map_err(|error| anyhow!("{name:?}: {error}"))?;
    let buffers = maps.into_iter().map(|map| Box::new(map) as Buffer).collect();
    Ok(Model { config: config.clone(), buffers, extents })
}

#[allow(unsafe_code, reason = "mapping lets a checkpoint be larger than memory")]
fn map_file(path: &Path) -> Result<Mmap> {
    // SAFETY: the map is only read, and is valid while no other program rewrites the file.
    // Downloads never do: they put a new file in place by renaming it.
    File::open(path)
        .and_then(|file| unsafe { Mmap::map(&file) })
        .map_err(|error| anyhow!("cannot read {path:?} ({error}); check that it is a readable file"))
}

/// The file's tensors.
fn read_header(path: &Path, contents: &[u8], file: usize) -> Result<Vec<(String, Entry)>> {
    json::refuse_lfs_pointer(path, contents)?;
    let (_, header) = SafeTensors::read_metadata(contents).map_err(|error| {
        let cause = error.to_string();
        anyhow!("{path:?} is truncated or damaged ({}); delete it and download it again", cause.escape_debug())
    })?;
    let data_start = contents.len() - header.data_len();
    let entries = header.tensors().into_iter().map(|(name, info)| {
        let (start, end) = info.data_offsets;
        let entry =
            Entry { file, bytes: data_start + start..data_start + end, dtype: info.dtype, shape: info.shape.clone() };
        (name, entry)
    });
    Ok(entries.collect())
}

/// A parameter's module, and the name of its tensor.
fn locate(family: &Family, config: &Config, parameter: Parameter) -> (Module, String) {
    let (module, kind) = match parameter {
        Parameter::Weight(weight) => ((family.module)(weight, config), "weight"),
        Parameter::Bias(weight) => ((family.module)(weight, config), "bias"),
    };
    let name = format!("{}.{kind}", module.name);
    (module, name)
}

/// Pairs each parameter with its tensor, and refuses a tensor that would go unused.
fn assign(
    family: &Family,
    config: &Config,
    mut entries: BTreeMap<String, Entry>,
    maps: &[Mmap],
) -> Result<HashMap<Parameter, Extent>> {
    // A tied matrix may be saved under either name, or under both.
    let [head_name, embedding_name] =
        [Weight::Head, Weight::Embedding].map(|weight| locate(family, config, Parameter::Weight(weight)).1);
    if config.tied
        && let Some(head) = entries.remove(&head_name)
    {
        let values = |entry: &Entry| &maps[entry.file][entry.bytes.clone()];
        match entries.get(&embedding_name) {
            Some(embedding) => ensure!(
                values(embedding) == values(&head),
                "tie_word_embeddings is true, but {head_name} differs from the embedding; \
                 set it to false in config.json"
            ),
            None => _ = entries.insert(embedding_name, head),
        }
    }
    let (mut extents, mut used) = (HashMap::new(), BTreeSet::new());
    for parameter in Parameter::stored(config) {
        let (module, name) = locate(family, config, parameter);
        let entry = entries.get(&name).ok_or_else(|| {
            anyhow!("the tensor {name} is missing; use the config.json and weights of one complete checkpoint")
        })?;
        extents.insert(parameter, extent(&name, entry, arrangement(parameter, &module, config))?);
        used.insert(name);
    }
    let is_unused = |name: &str| family.unused.iter().any(|part| name.starts_with(part) || name.ends_with(part));
    match entries.keys().find(|&name| !used.contains(name) && !is_unused(name)) {
        Some(name) if name.ends_with(".bias") => {
            bail!("the bias tensor {name:?} is not called for; use the config.json that came with these weights")
        }
        Some(name) => bail!(
            "the tensor {name:?} has no place in the model that config.json describes; \
             use a plain checkpoint with its own config.json"
        ),
        None => Ok(extents),
    }
}

/// The shape of the tensor that holds a parameter, and the parameter's place in it.
fn arrangement(parameter: Parameter, module: &Module, config: &Config) -> (Vec<usize>, Layout) {
    let ([rows, columns], &Module { outputs, others, .. }) = (parameter.shape(config), module);
    let matrix = |output_step, input_step| Layout::Matrix { outputs, output_step, input_step };
    match (parameter.is_vector(), module.transposed) {
        (true, _) => (vec![columns + others], Layout::Vector(outputs)),
        (false, false) => (vec![rows + others, columns], matrix(columns, 1)),
        (false, true) => (vec![columns, rows + others], matrix(1, rows + others)),
    }
}

fn extent(name: &str, entry: &Entry, (expected, layout): (Vec<usize>, Layout)) -> Result<Extent> {
    let format = match entry.dtype {
        Dtype::BF16 => Format::Bf16,
        Dtype::F16 => Format::F16,
        Dtype::F32 => Format::F32,
        other => bail!("the tensor {name} is {other}, which is not supported; use BF16, F16 or F32 weights"),
    };
    ensure!(
        entry.shape == expected,
        "the tensor {name} has shape {:?}, but config.json implies {expected:?}; \
         use the config.json that came with these weights",
        entry.shape
    );
    Ok(Extent { buffer: entry.file, bytes: entry.bytes.clone(), format, layout })
}
