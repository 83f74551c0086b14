//! Reading the files that the user names.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const MAX_TEXT_MIB: u64 = 1024;
/// For options and prompts, which take far more memory than their text.
const MAX_SHORT_TEXT_MIB: u64 = 1;

/// A file that the user names, which must be under a limit.
pub fn read_bytes(path: &Path, limit_mib: u64) -> Result<Vec<u8>> {
    let check = |length: u64| {
        ensure!(length < limit_mib << 20, "{} reaches the limit of {limit_mib} MiB", path.display());
        Ok(())
    };
    // A pipe shows its length only as it is read.
    check(path.metadata().map_or(0, |metadata| metadata.len()))?;
    let mut bytes = vec![];
    std::fs::File::open(path)
        .and_then(|file| file.take(limit_mib << 20).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    check(bytes.len() as u64).map(|()| bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    read_text_under(path, MAX_TEXT_MIB)
}

pub fn read_short_text(path: &Path) -> Result<String> {
    read_text_under(path, MAX_SHORT_TEXT_MIB)
}

fn read_text_under(path: &Path, limit_mib: u64) -> Result<String> {
    nearbank_engine::text::decode(&read_bytes(path, limit_mib)?).with_context(|| path.display().to_string())
}
