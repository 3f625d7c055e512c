//! Other programs' files: reading them safely, and describing what `setup` writes among them.

mod part;
pub mod text;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use self::part::{Content, Edit, Part};

/// The name of our program, and of the files and folders that it installs.
pub const NAME: &str = "zellij-subagents";

/// Opens a path that an agent named. A FIFO or a device there must not block or flood us.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(file)
}
