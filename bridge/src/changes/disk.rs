//! What is at a path now. No link is followed, and no pipe or device is waited for.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::libc;
use nix::unistd::{Whence, lseek};
use serde::{Deserialize, Serialize};
use subagents_core::event::{EditKind, FileEdit, Lines, Missing, Version};
use subagents_core::limits;
use subagents_harness::edits;

use super::lines::diff;
use super::paths::to_text;

/// A plain file that exists.
#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Found {
    Absent,
    File(Content),
    /// Something may be there, but its bytes are not to be had.
    Unread(Missing),
}

/// Differs after any write to the file.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    /// In nanoseconds, by the file system's clock. No program can set it.
    pub changed_at: i64,
}

/// A path at one moment.
#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    pub found: Found,
    pub stamp: Option<Stamp>,
}

impl Content {
    pub fn version(&self) -> Version {
        Version { sha256: subagents_history::sha256(&self.bytes), mode: self.mode }
    }
}

impl Found {
    pub const UNSEEN: Self = Self::Unread(Missing::Unseen);

    pub fn content(&self) -> Option<&Content> {
        if let Self::File(content) = self { Some(content) } else { None }
    }

    /// A file that does not exist has no lines.
    pub fn bytes(&self) -> &[u8] {
        self.content().map_or(&[], |content| &content.bytes)
    }

    /// As a claim takes it.
    pub fn to_file(&self) -> edits::File {
        match self {
            Self::Absent => edits::File::Absent,
            Self::File(content) => edits::File::of(content.bytes.clone()),
            Self::Unread(why) => edits::File::Unread(*why),
        }
    }

    pub fn from_file(file: edits::File, mode: u32) -> Self {
        match file {
            edits::File::Absent => Self::Absent,
            edits::File::Text(bytes) => Self::File(Content { bytes, mode }),
            edits::File::Unread(why) => Self::Unread(why),
        }
    }
}

impl From<Option<Content>> for Found {
    fn from(content: Option<Content>) -> Self {
        content.map_or(Self::Absent, Self::File)
    }
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed_at =
            metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec());
        Self { inode: metadata.ino(), size: metadata.len(), changed_at }
    }

    /// None if there is nothing at the path, or a folder.
    pub fn at(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok()?;
        (!metadata.is_dir()).then(|| Self::of(&metadata))
    }
}

pub fn read(path: &Path) -> Sighting {
    let (mut file, metadata) = match open(path) {
        Ok(opened) => opened,
        Err(sighting) => return sighting,
    };
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let found = match (&mut file).take(metadata.len()).read_to_end(&mut bytes) {
        Ok(_) => Found::File(Content { bytes, mode: mode_of(&metadata) }),
        Err(_) => Found::UNSEEN,
    };
    Sighting { found, stamp: Some(Stamp::of(&metadata)) }
}

/// Opens a plain file that is small enough to keep. Otherwise gives what is known of the path.
pub fn open(path: &Path) -> Result<(File, Metadata), Sighting> {
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let opened = OpenOptions::new().read(true).custom_flags(flags).open(path);
    let why = match opened.and_then(|file| Ok((file.metadata()?, file))) {
        Ok((metadata, _)) if metadata.is_file() && metadata.len() > limits::FILE_BYTES => {
            Missing::TooLarge
        }
        Ok((metadata, file)) if metadata.is_file() => {
            if metadata.len() == 0 {
                wait_for_truncation(&file);
            }
            return Ok((file, metadata));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(Sighting { found: Found::Absent, stamp: None });
        }
        _ => Missing::Unseen,
    };
    let stamp = Stamp::at(path);
    Err(Sighting { found: stamp.map_or(Found::Absent, |_| Found::Unread(why)), stamp })
}

/// A file that is being overwritten reads as empty before the system tells of any write. A seek for
/// data waits for the file's lock, and so for that event.
fn wait_for_truncation(file: &File) {
    let _ = lseek(file, 0, Whence::SeekData);
}

/// In nanoseconds. A file that is gone has left its time on the folder that had it.
pub fn changed_at(path: &Path) -> Option<i64> {
    let nearest = path.ancestors().find_map(|path| fs::symlink_metadata(path).ok())?;
    Some(Stamp::of(&nearest).changed_at)
}

pub fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o777
}

/// The record of a change. `from` is the earlier path of a file that was renamed.
pub fn describe(path: &Path, from: Option<&Path>, before: &Found, after: &Found) -> FileEdit {
    let mut file = FileEdit {
        path: to_text(path),
        from: from.map(to_text),
        kind: EditKind::of(*before != Found::Absent, *after != Found::Absent, from.is_some()),
        ..FileEdit::default()
    };
    match (before, after) {
        (Found::Unread(why), _) | (_, Found::Unread(why)) => file.missing = Some(*why),
        // The record could not lead an undo back to such a name.
        _ if path.to_str().is_none() => file.missing = Some(Missing::Unseen),
        _ => {
            file.before = before.content().map(Content::version);
            file.after = after.content().map(Content::version);
            file.lines = count_lines(before.bytes(), after.bytes());
            if file.lines == Lines::default() {
                file.missing = Some(Missing::Binary);
            }
        }
    }
    file
}

/// Unknown for a binary file.
pub fn count_lines(before: &[u8], after: &[u8]) -> Lines {
    if diff::is_binary(before) || diff::is_binary(after) {
        return Lines::default();
    }
    diff::count(&diff::regions(before, after))
}
