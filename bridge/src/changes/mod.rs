//! Who changed what: recording edits, reading them back, and taking them out of the working files.

pub mod blame;
pub mod coverage;
pub mod diff;
mod edit_log;
mod net;
pub mod patch;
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
pub use self::recorder::edit_from_transcript;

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

/// A file before and after a change. None means no file.
struct Texts {
    before: Option<Content>,
    after: Option<Content>,
}

/// A file that does not exist has no lines.
fn bytes(file: &Option<Content>) -> &[u8] {
    file.as_ref().map_or(&[], |file| &file.bytes)
}

/// Why a file has no diff and cannot be undone.
pub fn why_missing(missing: Missing) -> String {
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
    let texts = edit_log::load_texts(history, &file.before, &file.after)?;
    Ok(texts.map(|texts| (bytes(&texts.before).to_vec(), bytes(&texts.after).to_vec())))
}

/// The path with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(mut real) = ancestor.canonicalize()
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            real.extend(rest);
            return real;
        }
    }
    path.to_owned()
}

/// The repository that holds a folder, or else the folder.
fn root_of(folder: &Path) -> PathBuf {
    let folder = real_path(folder);
    folder.ancestors().find(|ancestor| is_repository(ancestor)).unwrap_or(&folder).to_owned()
}

/// Some sandboxes leave an empty `.git` in each folder that they let an agent write.
fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").exists()
}

/// A path as people read it: from the root, or whole if it lies outside.
pub fn relative<'a>(path: &'a str, root: &str) -> &'a str {
    if root.is_empty() {
        return path;
    }
    Path::new(path).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_git_folder_makes_no_repository() {
        let folder = tempfile::tempdir().unwrap();
        let above = real_path(folder.path());
        let project = real_path(&folder.path().join("project"));
        std::fs::create_dir(above.join(".git")).unwrap();
        assert_eq!(root_of(&project), project);
        std::fs::write(above.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        assert_eq!(root_of(&project), above);
    }
}
