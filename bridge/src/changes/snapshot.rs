//! A copy of the files that one call names: their bytes as they are, and then a line of JSON. An
//! agent waits for the hook that writes a snapshot, so the hook copies the bytes unexamined.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::libc;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subagents_core::event::Missing;
use subagents_core::limits;
use subagents_harness::edits::{Change, Claim, File};

use super::real_path;

const VERSION: u32 = 1;

/// A file at one moment.
#[derive(Clone, PartialEq)]
pub struct FileState {
    pub file: File,
    /// None unless the file was read from disk.
    pub mode: Option<u32>,
}

impl FileState {
    pub const UNSEEN: Self = Self::without_mode(File::UNSEEN);

    pub const fn without_mode(file: File) -> Self {
        Self { file, mode: None }
    }
}

pub struct Snapshot<T> {
    files: BTreeMap<String, FileState>,
    pub about: T,
}

#[derive(Serialize, Deserialize)]
struct Index<T> {
    v: u32,
    /// By the path as the call gives it.
    files: Vec<(String, Found)>,
    about: T,
}

#[derive(Serialize, Deserialize)]
enum Found {
    Absent,
    Unread(Missing),
    Copied { bytes: usize, mode: u32 },
}

/// Where the paths of a call start from.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub cwd: &'a str,
    pub home: &'a Path,
}

impl Base<'_> {
    fn join(self, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(below_home) => self.home.join(below_home),
            None => Path::new(self.cwd).join(path),
        }
    }

    /// The absolute path, with its links resolved.
    pub fn resolve(self, path: &str) -> String {
        real_path(&self.join(path)).to_string_lossy().into_owned()
    }
}

/// What a snapshot holds of each file.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Text,
    ExistenceOnly,
}

pub fn write<T: Serialize>(
    out: &mut impl Write,
    base: Base,
    claims: &[Claim],
    keep: Keep,
    about: T,
) -> io::Result<()> {
    let mut files = Vec::new();
    for claim in claims {
        for path in claim.moved_to.iter().chain([&claim.path]) {
            let found = match open(&base.join(path), claim) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Found::Absent,
                Err(_) => Found::Unread(Missing::Unseen),
                Ok((_, metadata)) if metadata.len() > limits::FILE_BYTES => {
                    Found::Unread(Missing::TooLarge)
                }
                Ok(_) if keep == Keep::ExistenceOnly => Found::Unread(Missing::NotKept),
                Ok((file, metadata)) => {
                    let bytes = io::copy(&mut file.take(metadata.len()), out)? as usize;
                    Found::Copied { bytes, mode: metadata.mode() & 0o777 }
                }
            };
            files.push((path.clone(), found));
        }
    }

    let mut index = vec![b'\n'];
    serde_json::to_writer(&mut index, &Index { v: VERSION, files, about })?;
    out.write_all(&index)
}

/// Whether a snapshot is only its line of JSON.
pub fn is_without_copies(snapshot: &[u8]) -> bool {
    snapshot.iter().rposition(|byte| *byte == b'\n') == Some(0)
}

/// Opens a plain file. Fails on a pipe or a device, without waiting for it.
fn open(path: &Path, claim: &Claim) -> io::Result<(fs::File, fs::Metadata)> {
    let mut flags = libc::O_NONBLOCK;
    // Deleting or moving a link leaves the file behind it alone.
    if claim.moved_to.is_some() || claim.change == Change::Delete {
        flags |= libc::O_NOFOLLOW;
    }
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    Ok((file, metadata))
}

impl<T: DeserializeOwned> Snapshot<T> {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let end = bytes.iter().rposition(|byte| *byte == b'\n').context("it is cut short")?;
        let (mut texts, index) = bytes.split_at(end);
        let Index { v, files: found, about } = serde_json::from_str(str::from_utf8(index)?)?;
        ensure!(v == VERSION, "its version is {v}");

        let mut files = BTreeMap::new();
        for (path, found) in found {
            let state = match found {
                Found::Absent => FileState::without_mode(File::Absent),
                Found::Unread(why) => FileState::without_mode(File::Unread(why)),
                Found::Copied { bytes, mode } => {
                    let text = texts.split_off(..bytes).context("it is cut short")?;
                    FileState { file: File::of(text.to_vec()), mode: Some(mode) }
                }
            };
            files.insert(path, state);
        }
        Ok(Self { files, about })
    }

    pub fn get(&self, path: &str) -> FileState {
        self.files.get(path).cloned().unwrap_or(FileState::UNSEEN)
    }
}
