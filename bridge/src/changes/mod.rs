//! Who changed what: recording edits, reading them back, and taking them out of the working files.

pub mod blame;
pub mod coverage;
pub mod diff;
mod net;
pub mod patch;
mod record;
mod recorder;
mod snapshot;
pub mod spool;
pub mod undo;

use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::{FileEdit, Missing, Version};
use subagents_core::limits;
use subagents_history::History;

pub use self::net::{Changes, FileChange};
pub use self::recorder::as_told;

/// A text file that exists.
#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

impl Content {
    fn version(&self) -> Version {
        Version { sha256: subagents_history::sha256(&self.bytes), mode: self.mode }
    }
}

/// A file that does not exist has no lines.
fn bytes(file: &Option<Content>) -> &[u8] {
    file.as_ref().map_or(&[], |file| &file.bytes)
}

/// Why a file has no diff and cannot be undone.
pub fn in_words(missing: Missing) -> String {
    match missing {
        Missing::Binary => "it is binary".to_owned(),
        Missing::TooLarge => format!("it is larger than {} MiB", limits::FILE_BYTES >> 20),
        Missing::NotKept => "its text was not kept".to_owned(),
        Missing::Unseen => "the exact change was not seen".to_owned(),
    }
}

/// The texts before and after one edit, if they are on record. A file that does not exist is empty.
pub fn texts_of(history: &History, file: &FileEdit) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
    if file.missing.is_some() {
        return Ok(None);
    }
    let texts = record::between(history, &file.before, &file.after)?;
    Ok(texts.map(|(old, new)| (bytes(&old).to_vec(), bytes(&new).to_vec())))
}

/// The path with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved = |above: &Path| {
        let mut real = above.canonicalize().ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// The repository that holds a folder, or else the folder.
fn root_of(folder: &Path) -> PathBuf {
    let folder = real_path(folder);
    // Some sandboxes leave an empty `.git` in each folder that they let an agent write.
    let is_repository =
        |above: &&Path| above.join(".git").is_file() || above.join(".git/HEAD").exists();
    folder.ancestors().find(is_repository).unwrap_or(&folder).to_owned()
}

/// A path as people read it: from the root, or whole if it lies outside.
pub fn relative<'a>(path: &'a str, root: &str) -> &'a str {
    let below = Path::new(path).strip_prefix(root).ok().filter(|_| !root.is_empty());
    below.and_then(Path::to_str).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_git_folder_makes_no_repository() {
        let above = tempfile::tempdir().unwrap();
        let (above, project) = (real_path(above.path()), real_path(&above.path().join("project")));
        std::fs::create_dir(above.join(".git")).unwrap();
        assert_eq!(root_of(&project), project);
        std::fs::write(above.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        assert_eq!(root_of(&project), above);
    }
}
