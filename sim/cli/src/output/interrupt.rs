//! Removes unfinished files when the command is told to stop, as by Ctrl-C.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(vec![]);

/// The files and folders to remove. Hold the list while making one, so that no signal comes in between.
pub fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn forget(path: &Path) {
    unfinished().retain(|other| other != path);
}

/// The process still dies of the signal, which tells a calling script to stop too.
#[cfg(unix)]
pub fn watch() -> std::io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let wait = move || {
        for signal in &mut signals {
            let paths = unfinished();
            for path in paths.iter() {
                std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path)).ok();
            }
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

#[cfg(not(unix))]
pub fn watch() -> std::io::Result<()> {
    Ok(())
}

/// Does work that makes temporary folders, with all of them in one that a signal removes.
pub fn with_scratch_folder<T>(work: impl FnOnce() -> T) -> T {
    let mut paths = unfinished();
    // If there can be none, the work says so when it needs one.
    let Ok(folder) = tempfile::TempDir::with_prefix("nearbank-").map(tempfile::TempDir::keep) else {
        drop(paths);
        return work();
    };
    paths.push(folder.clone());
    drop(paths);
    tempfile::env::override_temp_dir(&folder).ok();
    let result = work();
    forget(&folder);
    // It stays if it holds the log of a tool that failed.
    std::fs::remove_dir(folder).ok();
    result
}
