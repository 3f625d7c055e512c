//! The texts that a repository holds.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout};

use anyhow::{Context, Result};
use sha2::Digest;
use subagents_core::limits;

use super::program::{Git, fields};

/// So many paths fit any system's limit on a command's length.
const PATHS_AT_ONCE: usize = 200;
const SHA256_DIGITS: usize = 64;

/// A file in a commit.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub id: String,
    /// As git writes it, such as `0o100755`.
    pub mode: u32,
}

/// A running `git cat-file`, which ends when this is dropped.
pub struct Objects {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Entry {
    pub fn is_plain_file(&self) -> bool {
        self.mode >> 12 == 0o10
    }
}

impl Git {
    /// The files that a commit has at or below these paths.
    pub fn entries(&self, commit: &str, paths: &[&Path]) -> Result<HashMap<PathBuf, Entry>> {
        let mut entries = HashMap::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let mut words = ["--literal-pathspecs", "ls-tree", "-z", "-r", commit, "--"]
                .map(OsStr::new)
                .to_vec();
            words.extend(paths.iter().map(|path| self.relative(path).as_os_str()));
            for record in fields(&self.ask(&words, &[])?) {
                let parts: Vec<_> = record.splitn(4, |byte| matches!(byte, b' ' | b'\t')).collect();
                let [mode, _, id, path] = parts[..] else { continue };
                let mode = u32::from_str_radix(str::from_utf8(mode)?, 8)?;
                entries.insert(self.absolute(path), Entry { id: str::from_utf8(id)?.into(), mode });
            }
        }
        Ok(entries)
    }

    pub fn objects(&self) -> Result<Objects> {
        let mut child =
            self.command().args(["cat-file", "--batch"]).spawn().context("cannot run git")?;
        let answers = BufReader::new(child.stdout.take().context("git has no pipes")?);
        Ok(Objects { child, answers })
    }

    /// A blob with the line ends that git gives it at this path.
    pub fn checked_out(&self, entry: &Entry, path: &Path) -> Result<Vec<u8>> {
        let mut option = OsString::from("--path=");
        option.push(self.relative(path));
        self.ask(&["cat-file".as_ref(), "--filters".as_ref(), &*option, entry.id.as_ref()], &[])
    }
}

impl Objects {
    /// None if there is no such object, or it is larger than a file that is recorded.
    pub fn read(&mut self, id: &str) -> Result<Option<Vec<u8>>> {
        writeln!(self.child.stdin.as_mut().context("git has no pipes")?, "{id}")?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        // The answer for a missing object ends in a word.
        let size = header.split_whitespace().last().context("git has ended")?;
        let Ok(size) = size.parse::<u64>() else { return Ok(None) };

        let mut bytes = Vec::new();
        let mut with_line_end = (&mut self.answers).take(size + 1);
        if size > limits::FILE_BYTES {
            io::copy(&mut with_line_end, &mut io::sink())?;
            return Ok(None);
        }
        with_line_end.read_to_end(&mut bytes)?;
        bytes.pop();
        Ok(Some(bytes))
    }

    /// Whether the repository has this text, with these line ends or with git's own. Any id of the
    /// repository shows which hash it uses.
    pub fn has_text(&mut self, text: &[u8], any_id: &str) -> Result<bool> {
        let id_of = |text: &[u8]| {
            let blob = [format!("blob {}\0", text.len()).as_bytes(), text].concat();
            if any_id.len() == SHA256_DIGITS {
                faster_hex::hex_string(&sha2::Sha256::digest(blob))
            } else {
                faster_hex::hex_string(&sha1::Sha1::digest(blob))
            }
        };
        if self.read(&id_of(text))?.is_some() {
            return Ok(true);
        }
        let without_returns: Vec<u8> = text.iter().copied().filter(|byte| *byte != b'\r').collect();
        Ok(without_returns.len() < text.len() && self.read(&id_of(&without_returns))?.is_some())
    }
}

impl Drop for Objects {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
