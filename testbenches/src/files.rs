//! Writing a file that users keep.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Replaces a file whole, or not at all.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))?;
    draft.write_all(contents.as_ref())?;
    Ok(draft.persist(path).map(drop)?)
}
