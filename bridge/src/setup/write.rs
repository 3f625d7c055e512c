//! Writing a file that belongs to the user: all at once, and with its links, mode and owner.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::system::{System, files};

/// Ends a chain of links that goes round in a circle.
const MAX_LINKS: usize = 40;

/// Where a chain of symbolic links ends, whether or not a file is there yet.
fn target(path: &Path) -> PathBuf {
    let mut target = path.to_owned();
    for _ in 1..MAX_LINKS {
        let Some(folder) = target.parent() else { break };
        let Ok(destination) = fs::read_link(&target) else { break };
        target = folder.join(destination);
    }
    target
}

pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = target(path);
    let existing = files::if_present(fs::metadata(&path))?;
    // A rename would part a file from its hard links. The backup covers a write that is cut short.
    if existing.as_ref().is_some_and(|file| file.nlink() > 1) {
        return fs::write(&path, bytes);
    }

    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mode = Permissions::from_mode(if existing.is_some() { 0o600 } else { 0o644 });
    let mut draft = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if let Some(existing) = existing {
        // Only root can give a file away, and only root needs to.
        let _ = fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Removes the file behind any links. A link that was there before its file stays.
pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(target(path))
}

/// Backups are kept apart, so that none turns up in a dotfiles repository.
pub fn back_up(system: System, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let place = path.strip_prefix(&system.paths.home).unwrap_or(path);
    let name = place.to_string_lossy().trim_start_matches(['/', '.']).replace('/', "-");
    let backup = backup_folder(system).join(format!("{name}.{}.bak", system.now().0));
    files::replace(&backup, bytes)
        .with_context(|| format!("cannot write the backup {}", backup.display()))?;
    Ok(backup)
}

pub fn backup_folder(system: System) -> PathBuf {
    system.paths.data.join("backups")
}
