//! A file that the user named: private, and replaced only once the new one is whole.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// `-` is standard output.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let buffered = |to: &mut dyn Write| {
        let mut out = BufWriter::new(to);
        fill(&mut out).and_then(|()| Ok(out.flush()?))
    };
    if path == Path::new("-") {
        return buffered(&mut io::stdout().lock());
    }
    let unwritable = || format!("cannot write {}", path.display());
    if path.exists() && !path.is_file() {
        return buffered(&mut OpenOptions::new().write(true).open(path).with_context(unwritable)?);
    }
    let target =
        path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(unwritable)?;
    let folder = target.parent().unwrap_or(&target);
    let mut file = tempfile::NamedTempFile::new_in(folder)
        .map_err(|error| io::Error::from(error.kind()))
        .with_context(unwritable)?;
    buffered(&mut file)?;
    file.persist(&target).map(drop).with_context(unwritable)
}
