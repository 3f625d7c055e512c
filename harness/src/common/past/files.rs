//! Finding and opening a harness's files.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_files::open_regular;

use crate::{Environment, payload, settings, transcripts};

/// No harness nests its transcripts deeper. The limit also ends a loop of links.
const DEEPEST: usize = 12;
const COMPRESSED: &str = ".zst";

/// A folder's entries, sorted by name. A folder that cannot be read has none.
pub fn list_folder(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

/// What is below some folders.
#[derive(Default)]
pub struct Walk {
    /// Sorted.
    pub files: Vec<PathBuf>,
    /// The folders that exist and cannot be read, and such settings files.
    pub errors: Vec<anyhow::Error>,
}

impl Walk {
    pub fn below(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut walk = Self::default();
        for folder in folders {
            walk.enter(&folder, DEEPEST);
        }
        walk.files.sort_unstable();
        walk.files.dedup();
        walk
    }

    pub fn keeping(mut self, is_wanted: impl Fn(&Path) -> bool) -> Self {
        self.files.retain(|path| is_wanted(path));
        self
    }

    /// Notes each of these that cannot be read, since it may name a further folder.
    pub fn with_settings(mut self, files: &[PathBuf]) -> Self {
        self.errors.extend(files.iter().filter_map(|file| read_settings(file).err()));
        self
    }

    fn enter(&mut self, folder: &Path, depth: usize) {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) => {
                if folder.is_dir() {
                    self.errors.push(anyhow::anyhow!("{}: {error}", folder.display()));
                }
                return;
            }
        };
        for entry in entries.flatten() {
            let path = entry.path();
            let is_plain_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if is_plain_file || !path.is_dir() {
                self.files.push(path);
            } else if depth > 0 {
                self.enter(&path, depth - 1);
            }
        }
    }
}

/// The folder that a JSON settings file names. A relative one starts from the current folder.
pub fn folder_in_settings(env: &Environment, file: &Path, pointer: &str) -> Option<PathBuf> {
    let settings = read_settings(file).ok()?;
    let folder = Path::new(settings.pointer(pointer)?.as_str().filter(|name| !name.is_empty())?);
    match folder.strip_prefix("~") {
        Ok(below_home) => Some(env.home.join(below_home)),
        Err(_) => std::path::absolute(folder).ok(),
    }
}

fn read_settings(file: &Path) -> Result<Value> {
    subagents_files::text::read(file, settings::json::value)
}

pub fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// A file's name without this suffix. None if the name does not end with it.
pub fn name_without<'a>(path: &'a Path, suffix: &str) -> Option<&'a str> {
    file_name(path)?.strip_suffix(suffix)
}

/// The name that a file had before it was compressed, if it was.
pub fn plain_name(path: &Path) -> Option<&str> {
    name_without(path, COMPRESSED).or(file_name(path))
}

/// Whether a file is named as one of JSON lines, compressed or not.
pub fn has_json_lines(path: &Path) -> bool {
    plain_name(path).is_some_and(|name| name.ends_with(".jsonl"))
}

/// Opens a file of lines, compressed or not.
pub(super) fn open(path: &Path, buffer_bytes: usize) -> std::io::Result<impl BufRead + use<>> {
    let file = open_regular(path)?;
    let plain: Box<dyn Read> = match name_without(path, COMPRESSED) {
        Some(_) => Box::new(zstd::Decoder::new(file)?),
        None => Box::new(file),
    };
    Ok(BufReader::with_capacity(buffer_bytes, plain))
}

pub fn first_line(path: &Path) -> Result<Value> {
    let line = open(path, 8 << 10).and_then(|mut file| payload::bounded_line(&mut file));
    let line = line.with_context(|| path.display().to_string())?;
    line.map(|line| transcripts::parse(&line))
        .filter(Value::is_object)
        .with_context(|| format!("{}: it does not begin with JSON", path.display()))
}

/// Parses a file that is one JSON document.
pub fn document(path: &Path) -> Result<Value> {
    read_document(path).with_context(|| path.display().to_string())
}

fn read_document(path: &Path) -> Result<Value> {
    let mut bytes = Vec::new();
    open_regular(path)?.read_to_end(&mut bytes)?;
    Ok(serde_json::from_str(&payload::well_formed(&bytes))?)
}
