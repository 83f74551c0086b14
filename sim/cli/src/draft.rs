//! An output file that takes its name only when it is complete.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

pub struct Draft {
    path: PathBuf,
    file: NamedTempFile,
}

impl Draft {
    /// Fails at once if the place cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder; give a file name", path.display());
        let file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft));
        Ok(Self { path: path.into(), file: file.with_context(|| format!("cannot write {}", path.display()))? })
    }

    /// Writes a whole file at once.
    pub fn save(path: &Path, contents: impl Display) -> Result<()> {
        let draft = Self::create(path)?;
        draft.write(contents)?;
        draft.finish()
    }

    /// For a writer that opens the file itself.
    pub fn temporary_path(&self) -> &Path {
        self.file.path()
    }

    pub fn writer(&self) -> Result<BufWriter<File>> {
        self.explain(self.file.reopen().map(BufWriter::new))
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
        self.file.persist(&self.path).map(drop).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
