//! Our entries in other programs' settings. An edit leaves every other byte's meaning, and
//! every comment, as it was; text that it cannot understand is an error that names the line.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

pub trait Edit {
    /// The text with our entry, once and up to date. If it is so already, the same text.
    fn add(&self, text: &str) -> Result<String>;
    fn remove(&self, text: &str) -> Result<String>;
}

/// A file's byte order mark, or nothing, and its text.
pub fn decode(bytes: &[u8]) -> Result<(&str, &str)> {
    let is_wide = bytes.starts_with(b"\xff\xfe")
        || bytes.starts_with(b"\xfe\xff")
        || bytes.iter().take(2).any(|byte| *byte == 0);
    ensure!(!is_wide, "line 1: it is saved as UTF-16; save it as UTF-8");
    let text = str::from_utf8(bytes).map_err(|error| {
        anyhow!("line {}: it is not UTF-8; save it as UTF-8", line_at(bytes, error.valid_up_to()))
    })?;
    Ok(text.split_at(text.len() - text.trim_start_matches('\u{feff}').len()))
}

/// Reads settings that we only look at. A missing file reads as an empty one.
pub fn inspect<T>(path: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    decode(&bytes).and_then(|(_, text)| parse(text)).with_context(|| path.display().to_string())
}

pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}

pub fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
