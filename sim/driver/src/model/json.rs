//! Reads a checkpoint's JSON files, with errors that name the file or the key.

use std::{fs, path::Path};

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

const MAX_FILE_MIB: u64 = 128;

/// A JSON object in which, as in transformers, `null` means "not set".
pub(super) type Object = Map<String, Value>;

/// The object in a UTF-8 file, which may start with a byte-order mark.
pub(super) fn read(path: &Path) -> Result<Object> {
    let unreadable = |error| anyhow!("cannot read {path:?} ({error}); check that it is readable UTF-8 text");
    ensure!(
        fs::metadata(path).map_err(unreadable)?.len() <= MAX_FILE_MIB << 20,
        "{path:?} is over the limit of {MAX_FILE_MIB} MiB for a JSON file; download it again"
    );
    let text = fs::read_to_string(path).map_err(unreadable)?;
    refuse_lfs_pointer(path, text.as_bytes())?;
    let value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| anyhow!("{path:?} is not valid JSON ({error}); correct it or download it again"))?;
    match value {
        Value::Object(object) => Ok(object),
        _ => Err(anyhow!("{path:?} is not a JSON object; correct it or download it again")),
    }
}

/// Fails on the stub that `git clone` leaves in place of a large file.
pub(super) fn refuse_lfs_pointer(path: &Path, contents: &[u8]) -> Result<()> {
    ensure!(
        !contents.starts_with(b"version https://git-lfs"),
        "{path:?} is a git-LFS pointer, not the file itself; run `git lfs pull` in its folder"
    );
    Ok(())
}

/// The value of `key`, unless it is missing or null.
pub(super) fn optional<T: DeserializeOwned>(object: &Object, key: &str) -> Result<Option<T>> {
    let value = object.get(key).unwrap_or(&Value::Null);
    serde::Deserialize::deserialize(value).map_err(|error| anyhow!("{key} has a bad value ({error}); correct it"))
}

pub(super) fn required<T: DeserializeOwned>(object: &Object, key: &str) -> Result<T> {
    optional(object, key)?.ok_or_else(|| anyhow!("{key} is missing; add it, or download the file again"))
}
