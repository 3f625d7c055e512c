//! Text files that users write, such as another program's settings.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

/// Splits a file into its byte order mark, which may be empty, and its text.
pub fn decode(bytes: &[u8]) -> Result<(&str, &str)> {
    let whole = str::from_utf8(bytes).map_err(|error| {
        let line = line_at(bytes, error.valid_up_to());
        anyhow!("line {line}: it is not UTF-8; save it as UTF-8")
    })?;
    let text = whole.trim_start_matches('\u{feff}');
    Ok(whole.split_at(whole.len() - text.len()))
}

/// Reads and parses a file that we do not change. A missing file reads as an empty one.
pub fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    decode(&bytes).and_then(|(_, text)| parse(text)).with_context(|| path.display().to_string())
}

/// The number of the line that holds this offset, counted from 1.
pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// The line ending that lines added to this text should have.
pub fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
