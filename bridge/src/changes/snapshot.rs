//! A copy of the files that one call names: their bytes as they are, and then a line of JSON. A
//! hook makes it, so it is only copied and never looked at.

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

const VERSION: u32 = 1;

/// A file, and its mode if it was there.
pub type Reading = (File, Option<u32>);

pub struct Snapshot<T> {
    files: BTreeMap<String, Reading>,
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
pub struct Base<'a> {
    pub cwd: &'a str,
    pub home: &'a Path,
}

impl Base<'_> {
    pub fn join(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or_else(|| Path::new(self.cwd).join(path), |it| self.home.join(it))
    }
}

pub fn write<T: Serialize>(
    to: &mut impl Write,
    (base, claims): (Base, &[Claim]),
    with_texts: bool,
    about: T,
) -> io::Result<()> {
    let mut files = Vec::new();
    for claim in claims {
        // Deleting or moving a link leaves the file behind it alone.
        let follows = claim.moved_to.is_none() && claim.change != Change::Delete;
        for path in claim.moved_to.iter().chain([&claim.path]) {
            let found = match open(&base.join(path), follows) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Found::Absent,
                Err(_) => Found::Unread(Missing::Unseen),
                Ok((_, it)) if it.len() > limits::FILE_BYTES => Found::Unread(Missing::TooLarge),
                Ok(_) if !with_texts => Found::Unread(Missing::NotKept),
                Ok((file, it)) => {
                    let bytes = io::copy(&mut file.take(it.len()), to)? as usize;
                    Found::Copied { bytes, mode: it.mode() & 0o777 }
                }
            };
            files.push((path.clone(), found));
        }
    }
    let mut index = vec![b'\n'];
    serde_json::to_writer(&mut index, &Index { v: VERSION, files, about })?;
    to.write_all(&index)
}

/// Whether it is the line of JSON alone.
pub fn is_without_copies(snapshot: &[u8]) -> bool {
    snapshot.iter().rposition(|byte| *byte == b'\n') == Some(0)
}

/// A pipe or a device is not waited for.
fn open(path: &Path, follows: bool) -> io::Result<(fs::File, fs::Metadata)> {
    let flags = libc::O_NONBLOCK | if follows { 0 } else { libc::O_NOFOLLOW };
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    metadata.is_file().then_some((file, metadata)).ok_or(io::ErrorKind::InvalidInput.into())
}

impl<T: DeserializeOwned> Snapshot<T> {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let end = bytes.iter().rposition(|byte| *byte == b'\n').context("it is cut short")?;
        let (mut texts, index) = bytes.split_at(end);
        let Index { v, files: found, about } = serde_json::from_slice(index)?;
        ensure!(v == VERSION, "its version is {v}");
        let mut files = BTreeMap::new();
        for (path, found) in found {
            let reading = match found {
                Found::Absent => (File::Absent, None),
                Found::Unread(why) => (File::Unread(why), None),
                Found::Copied { bytes, mode } => {
                    let text = texts.split_off(..bytes).context("it is cut short")?;
                    (File::of(text.to_vec()), Some(mode))
                }
            };
            files.insert(path, reading);
        }
        Ok(Self { files, about })
    }

    pub fn get(&self, path: &str) -> Option<Reading> {
        self.files.get(path).cloned()
    }
}
