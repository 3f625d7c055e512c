//! A note with copies of some files: their bytes as they are, and then a line of JSON. An agent waits
//! for the hook that writes a snapshot, so the hook copies the bytes unexamined.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subagents_core::event::Missing;

use crate::changes::disk::{self, Content, Found, Sighting, Stamp};

const VERSION: u32 = 2;

pub struct Snapshot<T> {
    pub files: Vec<(PathBuf, Sighting)>,
    pub about: T,
}

#[derive(Serialize, Deserialize)]
struct Index<T> {
    v: u32,
    files: Vec<(PathBuf, Entry)>,
    /// One for each file. Version 1 has none.
    #[serde(default)]
    stamps: Vec<Option<Stamp>>,
    about: T,
}

#[derive(Serialize, Deserialize)]
enum Entry {
    Absent,
    Unread(Missing),
    Copied { bytes: usize, mode: u32 },
}

/// What a snapshot holds of each file.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Text,
    ExistenceOnly,
}

pub fn write<T: Serialize>(
    out: &mut impl Write,
    paths: &[PathBuf],
    keep: Keep,
    about: T,
) -> io::Result<()> {
    let mut index = Index { v: VERSION, files: Vec::new(), stamps: Vec::new(), about };
    for path in paths {
        let (entry, stamp) = copy(path, keep, out)?;
        index.files.push((path.clone(), entry));
        index.stamps.push(stamp);
    }

    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, &index)?;
    out.write_all(&line)
}

fn copy(path: &Path, keep: Keep, out: &mut impl Write) -> io::Result<(Entry, Option<Stamp>)> {
    let (file, metadata) = match disk::open(path) {
        Ok(opened) => opened,
        Err(Sighting { found: Found::Unread(why), stamp }) => {
            return Ok((Entry::Unread(why), stamp));
        }
        Err(_) => return Ok((Entry::Absent, None)),
    };
    let entry = match keep {
        Keep::ExistenceOnly => Entry::Unread(Missing::NotKept),
        Keep::Text => {
            let bytes = io::copy(&mut file.take(metadata.len()), out)? as usize;
            Entry::Copied { bytes, mode: disk::mode_of(&metadata) }
        }
    };
    Ok((entry, Some(Stamp::of(&metadata))))
}

impl<T: DeserializeOwned> Snapshot<T> {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let end = memchr::memrchr(b'\n', bytes).context("it is cut short")?;
        let (mut texts, index) = bytes.split_at(end);
        let Index { v, files: entries, stamps, about } =
            serde_json::from_str(str::from_utf8(index)?)?;
        ensure!(v <= VERSION, "its version is {v}");

        let mut files = Vec::new();
        for (nth, (path, entry)) in entries.into_iter().enumerate() {
            let found = match entry {
                Entry::Absent => Found::Absent,
                Entry::Unread(why) => Found::Unread(why),
                Entry::Copied { bytes, mode } => {
                    let text = texts.split_off(..bytes).context("it is cut short")?;
                    Found::File(Content { bytes: text.to_vec(), mode })
                }
            };
            files.push((path, Sighting { found, stamp: stamps.get(nth).copied().flatten() }));
        }
        Ok(Self { files, about })
    }
}
