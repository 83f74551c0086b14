//! An output file that takes its name only when it is complete.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::interrupt;

pub struct Draft {
    /// As the user gave it.
    path: PathBuf,
    file: File,
    /// `None` for a pipe or a device, which is written in place.
    temporary: Option<Temporary>,
}

/// Removed when it is dropped, and by a signal.
struct Temporary {
    path: TempPath,
    /// The name that it will take.
    target: PathBuf,
}

impl Temporary {
    fn create(target: PathBuf) -> io::Result<(File, Self)> {
        let (folder, mut unfinished) = (target.parent().unwrap_or(&target), interrupt::unfinished());
        let draft = tempfile::Builder::new().prefix(".nearbank-").make_in(folder, |path| File::create_new(path))?;
        let (file, path) = draft.into_parts();
        unfinished.push(path.to_path_buf());
        Ok((file, Self { path, target }))
    }

    fn persist(self) -> io::Result<()> {
        let path = self.path.to_path_buf();
        self.path.persist(&self.target)?;
        interrupt::forget(&path);
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<(File, Option<Temporary>)> {
    let old = match File::options().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Temporary::create(path.into()).map(|(file, temporary)| (file, Some(temporary)));
        }
        old => old?,
    };
    let metadata = old.metadata()?;
    if !metadata.is_file() {
        return Ok((old, None));
    }
    // A link stays a link, and a private file private.
    let (file, temporary) = Temporary::create(fs::canonicalize(path)?)?;
    file.set_permissions(metadata.permissions()).ok();
    Ok((file, Some(temporary)))
}

impl Draft {
    /// Fails at once if the place cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(is_separator);
        ensure!(!is_folder, "{} is a folder; give a file name", path.display());
        let (file, temporary) = open(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.into(), file, temporary })
    }

    /// Writes a whole file at once.
    pub fn save(path: &Path, contents: impl Display) -> Result<()> {
        let draft = Self::create(path)?;
        draft.write(contents)?;
        draft.finish()
    }

    /// For a writer that opens the file itself.
    pub fn temporary_path(&self) -> &Path {
        self.temporary.as_ref().map_or(&self.path, |temporary| &temporary.path)
    }

    pub fn writer(&self) -> Result<BufWriter<File>> {
        self.explain(self.file.try_clone().map(BufWriter::new))
    }

    /// Writes the whole of its contents.
    pub fn write(&self, contents: impl Display) -> Result<()> {
        let mut out = self.writer()?;
        self.explain(write!(out, "{contents}").and_then(|()| out.flush()))
    }

    /// Names the file in the error of a write to it.
    pub fn explain<T>(&self, result: Result<T, impl Into<anyhow::Error>>) -> Result<T> {
        result.map_err(|error| error.into().context(format!("cannot write {}", self.path.display())))
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, file, temporary } = self;
        drop(file);
        temporary.map_or(Ok(()), Temporary::persist).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// With its parents.
pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot make the folder {}", path.display()))
}
