//! Writes a file that the user named. It is private, and replaces an old file only once it is
//! whole.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// `-` is standard output.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if path == Path::new("-") {
        return write_buffered(&mut io::stdout().lock(), fill);
    }
    let unwritable = || format!("cannot write {}", path.display());
    // A pipe or a device must be written in place.
    if path.exists() && !path.is_file() {
        let mut device = OpenOptions::new().write(true).open(path).with_context(unwritable)?;
        return write_buffered(&mut device, fill);
    }

    let target =
        path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(unwritable)?;
    let folder = target.parent().unwrap_or(&target);
    // Only the error's kind is kept, since its text names the temporary file.
    let mut file = tempfile::NamedTempFile::new_in(folder)
        .map_err(|error| io::Error::from(error.kind()))
        .with_context(unwritable)?;
    write_buffered(&mut file, fill)?;
    file.persist(&target).with_context(unwritable)?;
    Ok(())
}

fn write_buffered(
    to: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::new(to);
    fill(&mut out)?;
    Ok(out.flush()?)
}
