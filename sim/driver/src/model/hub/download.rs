//! Saves a response so that a file in the cache is either whole or absent.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::Response;

/// Neither is a plain name, so no file of a model can be called the same.
const LOCK_FILE: &str = ".lock";
const PARTIAL_FILE: &str = ".partial";

const CHUNK_BYTES: usize = 1 << 18;

/// Writes the body to `folder/file`.
///
/// A folder has one temporary file, guarded by a lock that the system releases when a process
/// ends. What a killed run leaves in it is overwritten by the next download.
pub(super) fn save(response: Response, folder: &Path, file: &str) -> Result<PathBuf> {
    let length = response.header("Content-Length").and_then(|length| length.parse().ok()).ok_or_else(|| {
        anyhow!("the hub gave no length to check {file} against; check HF_ENDPOINT, or give a local folder")
    })?;
    let unwritable =
        |error| anyhow!("cannot write to {folder:?} ({error}); free some space, or set HF_HUB_CACHE to another folder");
    fs::create_dir_all(folder).map_err(unwritable)?;
    let lock = File::create(folder.join(LOCK_FILE)).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    let target = folder.join(file);
    if target.is_file() {
        // Another run downloaded it while this one waited for the lock.
        return Ok(target);
    }

    let partial = folder.join(PARTIAL_FILE);
    let mut body = progress(file, length)?.wrap_read(response.into_reader().take(length));
    let mut write_and_rename = || {
        let mut output = File::create(&partial).map_err(unwritable)?;
        let mut chunk = vec![0; CHUNK_BYTES];
        let mut received = 0;
        // A reset, a time-out and an early end all show as a short count.
        while let Ok(count @ 1..) = body.read(&mut chunk) {
            output.write_all(&chunk[..count]).map_err(unwritable)?;
            received += count as u64;
        }
        ensure!(
            received == length,
            "the download of {file} broke off after {received} of {length} bytes; check the network and run again"
        );
        output.sync_all().map_err(unwritable)?;
        fs::rename(&partial, &target).map_err(unwritable)
    };
    write_and_rename().inspect_err(|_| _ = fs::remove_file(&partial))?;
    Ok(target)
}

fn progress(file: &str, length: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    Ok(ProgressBar::new(length)
        .with_style(style)
        .with_message(format!("Downloading {file}"))
        .with_finish(ProgressFinish::AndClear))
}
