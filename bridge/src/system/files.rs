//! Our own files: private to the user, and never seen half written.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

pub fn create_dir(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes a file's folder only if the first try needs it, which keeps a hook to one call.
pub fn with_folder<T>(file: &Path, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (make(), file.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            create_dir(folder)?;
            make()
        }
        (outcome, _) => outcome,
    }
}

pub fn open_append(path: &Path) -> io::Result<File> {
    with_folder(path, || OpenOptions::new().append(true).create(true).mode(0o600).open(path))
}

/// Empties the file if it exists.
pub fn create(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(0o600);
    with_folder(path, || options.open(path))
}

pub fn create_new(path: &Path) -> io::Result<File> {
    with_folder(path, || OpenOptions::new().write(true).create_new(true).mode(0o600).open(path))
}

pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(contents))
}

/// As `replace`, for contents that are written piece by piece. Returns what `write` does.
pub fn replace_with<T>(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_dir(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let written = write(file.as_file_mut())?;
    file.persist(path)?;
    Ok(written)
}

/// Deletes the files in a folder that were last written more than `age` ago.
pub fn remove_older(folder: &Path, age: Duration) {
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        let written = entry.metadata().and_then(|file| file.modified());
        if written.is_ok_and(|written| written.elapsed().is_ok_and(|elapsed| elapsed > age)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A missing file reads as none.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Holds the lock until the file is dropped; none if another process has it.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = open_append(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

/// A look takes the lock shared, so that two looks do not take each other for its holder.
pub fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

/// The lock that makes this process the only one of its kind. None if another process is that.
pub fn lock_alone(path: &Path) -> io::Result<Option<File>> {
    let mut lock = open_append(path)?;
    while lock.try_lock().is_err() {
        if is_locked(path) {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    // For a person who wants to know which process it is. A full disk must not stop it.
    let _ = lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id()));
    Ok(Some(lock))
}

pub fn write_json_line(mut to: impl Write, message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// None if the file is missing or cannot be understood.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_str(&fs::read_to_string(path).ok()?).ok()
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    replace(path, &serde_json::to_vec(value)?)
}
