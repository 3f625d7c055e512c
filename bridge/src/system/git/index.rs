//! Git's index: what it holds, and writing to it. Only a person's command may write.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use subagents_core::text;

use super::objects::Entry;
use super::program::{Git, fields};

/// A path that is not the same in `HEAD`, the index and the working files.
#[derive(Clone, Default, PartialEq)]
pub struct Difference {
    pub head: Option<Entry>,
    pub index: Option<Entry>,
    /// The mode that git would give the working file, if it tracks that.
    pub mode: Option<u32>,
    /// The index has it as the working files do.
    pub is_staged: bool,
    pub is_conflicted: bool,
}

/// What git does to a file's text on its way into the index.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Conversion {
    /// A filter, another encoding or `ident`.
    pub is_filtered: bool,
    pub line_ends: LineEnds,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LineEnds {
    #[default]
    Kept,
    /// CRLF becomes LF, unless the index has CRLF already.
    Automatic,
    Normalised,
}

impl Git {
    /// By absolute path. A rename is a deletion and a creation.
    pub fn differences(&self) -> Result<BTreeMap<PathBuf, Difference>> {
        let answer = self.ask_for_status(&["--no-renames"])?;
        let mut differences = BTreeMap::<PathBuf, Difference>::new();
        for record in fields(&answer) {
            let count = match record.first() {
                Some(b'1') => 9,
                Some(b'u') => 11,
                Some(b'?') => 2,
                _ => continue,
            };
            let mut parts: Vec<_> = record.splitn(count, |byte| *byte == b' ').collect();
            let path = self.absolute(parts.pop().unwrap_or_default());
            let difference = differences.entry(path).or_default();
            difference.is_conflicted |= record[0] == b'u';
            // A file that the index has lost is listed again, as untracked.
            difference.is_staged = parts.get(1).is_some_and(|letters| letters.ends_with(b"."));
            if let [_, _, _, head_mode, index_mode, mode, head_id, index_id] = parts[..] {
                difference.head = entry(head_mode, head_id);
                difference.index = entry(index_mode, index_id);
                difference.mode = parse_mode(mode);
            }
        }
        Ok(differences)
    }

    fn setting(&self, name: &str) -> Result<String> {
        let answer = self.ask(&["config", "--type=bool-or-str", "--get", name], &[])?;
        Ok(String::from_utf8_lossy(&answer).trim().to_ascii_lowercase())
    }

    /// Whether git takes notice of a file's being executable.
    pub fn keeps_modes(&self) -> Result<bool> {
        Ok(self.setting("core.fileMode")? != "false")
    }

    pub fn conversions(&self, paths: &[&Path]) -> Result<HashMap<PathBuf, Conversion>> {
        let by_default = match self.setting("core.autocrlf")?.as_str() {
            "true" | "input" => LineEnds::Automatic,
            _ => LineEnds::Kept,
        };
        let attributes = ["text", "eol", "filter", "ident", "working-tree-encoding"];
        let words = [&["check-attr", "-z", "--stdin"], &attributes[..]].concat();
        let answer = self.ask(&words, &self.listed(paths))?;
        let fields: Vec<_> = fields(&answer).collect();

        let mut conversions = HashMap::new();
        for rows in fields.chunks_exact(3 * attributes.len()) {
            let values: Vec<_> = rows.chunks_exact(3).map(|row| row[2]).collect();
            let is_set = |value: &&[u8]| !matches!(*value, b"unspecified" | b"unset");
            let line_ends = match values[0] {
                b"unset" => LineEnds::Kept,
                b"auto" => LineEnds::Automatic,
                _ if values[..2].iter().any(is_set) => LineEnds::Normalised,
                _ => by_default,
            };
            let conversion = Conversion { is_filtered: values[2..].iter().any(is_set), line_ends };
            conversions.insert(self.absolute(rows[0]), conversion);
        }
        Ok(conversions)
    }

    /// Stores a text as `git add` would for this path, or with no path as it is. Gives its id.
    pub fn store_text(&self, text: &[u8], as_path: Option<&Path>) -> Result<String> {
        let mut option = OsString::from("--no-filters");
        if let Some(path) = as_path {
            option = "--path=".into();
            option.push(self.relative(path));
        }
        self.tell(&["hash-object".as_ref(), "-w".as_ref(), "--stdin".as_ref(), &option], text)
    }

    /// Stores a working file as `git add` would. Gives its id.
    pub fn store_file(&self, path: &Path) -> Result<String> {
        let path = self.relative(path).as_os_str();
        self.tell(&["hash-object".as_ref(), "-w".as_ref(), "--".as_ref(), path], &[])
    }

    /// Sets all these entries or none, under git's own lock. A path with no entry is removed.
    pub fn set_index(&self, entries: &BTreeMap<PathBuf, Option<Entry>>) -> Result<()> {
        // A removal needs an id of the right length, which is otherwise ignored.
        let any_id = self.ask(&["hash-object", "--stdin"], &[])?;
        let any_id = String::from_utf8_lossy(any_id.trim_ascii()).into_owned();
        let mut input = Vec::new();
        for (path, entry) in entries {
            let (mode, id) = entry.as_ref().map_or((0, &any_id), |entry| (entry.mode, &entry.id));
            write!(input, "{mode:o} {id}\t")?;
            input.extend(self.relative(path).as_os_str().as_bytes());
            input.push(0);
        }
        self.tell(&["update-index", "-z", "--index-info"].map(OsStr::new), &input).map(drop)
    }

    /// The person's own `git commit`, on the terminal, with a draft in their editor.
    pub fn commit(&self, draft: &str) -> Command {
        let mut command = self.command();
        command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
        command.env_remove("GIT_OPTIONAL_LOCKS").env_remove("GIT_NO_LAZY_FETCH").arg("commit");
        if !draft.is_empty() {
            command.args(["--edit", "--message", draft]);
        }
        command
    }

    /// Runs a command that writes. If it fails, the error has git's own words.
    fn tell(&self, words: &[&OsStr], input: &[u8]) -> Result<String> {
        let mut command = self.command();
        let mut child =
            command.args(words).stderr(Stdio::piped()).spawn().context("cannot run git")?;
        let mut stdin = child.stdin.take().context("git has no pipes")?;
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output()
        })?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git says: {}", text::label(said.trim()));
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// None for git's mode of a file that is not there.
fn parse_mode(digits: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, 8).ok().filter(|mode| *mode != 0)
}

fn entry(mode: &[u8], id: &[u8]) -> Option<Entry> {
    Some(Entry { id: String::from_utf8_lossy(id).into_owned(), mode: parse_mode(mode)? })
}
