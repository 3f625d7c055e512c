//! The values in files that hold secrets, to be masked wherever an agent has quoted them.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

use super::secret_files;

/// A shorter value, such as a port or `true`, is masked only in its own file.
const SHORTEST: usize = 8;
const FILE_BYTES: u64 = 1 << 20;
/// A file with one of these endings has placeholders, which other text has too.
const TEMPLATE_ENDINGS: [&str; 4] = [".dist", ".example", ".sample", ".template"];

#[derive(Default)]
pub struct Values {
    found: BTreeSet<String>,
    folders_read: HashSet<PathBuf>,
}

impl Values {
    /// Takes the text of a file that holds secrets.
    pub fn add_file(&mut self, text: &str) {
        for setting in text.lines().filter_map(secret_files::setting) {
            if is_distinctive(setting.value) {
                self.found.insert(setting.value.to_owned());
            }
        }
        self.found.extend(random_words(text).map(str::to_owned));
    }

    /// Takes a call's arguments or result, which may be JSON. The words of the call's folder,
    /// `cwd`, are no secrets.
    pub fn add_quoted(&mut self, text: &str, cwd: &str) {
        let text = text.replace("\\n", "\n").replace("\\t", "\t");
        let words = random_words(&text).filter(|word| !cwd.contains(word));
        self.found.extend(words.map(str::to_owned));
    }

    /// Reads the files with secrets that lie directly in a folder. The history is not enough: it
    /// lacks what was masked on recording, and what a command printed without naming its file.
    pub fn add_folder(&mut self, folder: &Path) {
        if !self.folders_read.insert(folder.to_owned()) {
            return;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let name = path.to_string_lossy();
            let is_template = TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending));
            if secret_files::is_secret(&name)
                && !is_template
                && let Ok(text) = read_start(&path)
            {
                self.add_file(&text);
            }
        }
    }

    /// None if there is nothing to find.
    pub fn into_finder(self) -> Result<Option<AhoCorasick>> {
        if self.found.is_empty() {
            return Ok(None);
        }
        Ok(Some(AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(self.found)?))
    }
}

fn read_start(path: &Path) -> std::io::Result<String> {
    std::io::read_to_string(subagents_files::open_regular(path)?.take(FILE_BYTES))
}

/// False for a plain word, a number or a local address, which other text would have by chance.
fn is_distinctive(value: &str) -> bool {
    let is_plain = value.chars().all(|c| c.is_ascii_lowercase())
        || value.chars().all(|c| c.is_ascii_digit() || c == '.')
        || value.starts_with("http://localhost");
    value.len() >= SHORTEST && !is_plain
}

/// The words with both letters and digits, whatever format they stand in.
fn random_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=:,;@/\\|<>()[]{}→".contains(c));
    // In a diff, a line's sign runs into its first word.
    words.map(|word| word.trim_start_matches(['+', '-'])).filter(|word| {
        word.len() >= SHORTEST
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(|c: char| c.is_ascii_alphabetic())
    })
}
