//! What the shell makes of a word: quotes, the command's own variables, `~` and patterns.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use tree_sitter::Node;

/// A pattern is not expanded in a larger folder, since the agent waits for that.
const ENTRIES_READ: usize = 1024;
const AS_THE_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// None stands for a word that only running the command would tell.
pub type Word = Option<String>;

#[derive(Clone)]
pub struct Scope {
    /// None after a `cd` to an unknown folder.
    pub cwd: Option<PathBuf>,
    pub home: PathBuf,
    pub variables: HashMap<String, Word>,
}

impl Scope {
    pub fn path(&self, word: &str) -> Option<PathBuf> {
        match Path::new(word) {
            _ if word.is_empty() => None,
            path if path.is_absolute() => Some(path.to_owned()),
            path => Some(self.cwd.as_ref()?.join(path)),
        }
    }

    /// A pattern gives a word for each file that it matches.
    pub fn expand(&self, node: Node, source: &str) -> Vec<Word> {
        let Some(word) = self.value(node, source) else { return vec![None] };
        if !has_pattern(node, source) {
            return vec![Some(word)];
        }
        match self.matches(&word) {
            Some(paths) if paths.is_empty() => vec![Some(word)],
            Some(paths) => paths.iter().map(|path| path.to_str().map(str::to_owned)).collect(),
            None => vec![None],
        }
    }

    pub fn value(&self, node: Node, source: &str) -> Word {
        let text = &source[node.byte_range()];
        match node.kind() {
            "word" => match text.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    Some(format!("{}{}", self.home.to_str()?, unquoted(rest)?))
                }
                _ => unquoted(text),
            },
            "number" | "raw_string" => unquoted(text),
            "string" => self.quoted(node, source),
            "concatenation" | "command_name" => {
                let mut cursor = node.walk();
                node.children(&mut cursor).map(|part| self.value(part, source)).collect()
            }
            "simple_expansion" | "expansion" => {
                self.variables.get(text.trim_matches(['$', '{', '}']))?.clone()
            }
            _ => None,
        }
    }

    /// A string in double quotes.
    fn quoted(&self, node: Node, source: &str) -> Word {
        let plain =
            |range: std::ops::Range<usize>| unquoted(&format!("\"{}\"", source.get(range)?));
        let mut value = String::new();
        let mut done = node.start_byte() + 1;
        let mut cursor = node.walk();
        for part in node.named_children(&mut cursor).filter(|part| part.kind() != "string_content")
        {
            // The parser counts the space before a variable as a part of it.
            let text = &source[part.byte_range()];
            let name = text.trim_start();
            value += &plain(done..part.end_byte() - name.len())?;
            value +=
                self.variables.get(name.strip_prefix('$')?.trim_matches(['{', '}']))?.as_ref()?;
            done = part.end_byte();
        }
        Some(value + &plain(done..node.end_byte() - 1)?)
    }

    fn matches(&self, pattern: &str) -> Option<Vec<PathBuf>> {
        let mut paths = vec![PathBuf::new()];
        let mut entries_left = ENTRIES_READ;
        for part in Path::new(pattern) {
            let part = part.to_str()?;
            if !is_pattern(part) {
                paths = paths.iter().map(|path| path.join(part)).collect();
                continue;
            }
            let wanted = Pattern::new(&part.replace("**", "*")).ok()?;
            let mut found = Vec::new();
            for folder in &paths {
                let entries = fs::read_dir(self.cwd.as_ref()?.join(folder));
                for entry in entries.into_iter().flatten().flatten() {
                    entries_left = entries_left.checked_sub(1)?;
                    if wanted.matches_with(&entry.file_name().to_string_lossy(), AS_THE_SHELL) {
                        found.push(folder.join(entry.file_name()));
                    }
                }
            }
            paths = found;
        }
        paths.sort();
        Some(paths)
    }
}

fn unquoted(text: &str) -> Word {
    Some(shlex::split(text)?.concat())
}

fn has_pattern(node: Node, source: &str) -> bool {
    let mut cursor = node.walk();
    match node.kind() {
        "word" => is_pattern(&source[node.byte_range()]),
        "concatenation" => node.children(&mut cursor).any(|part| has_pattern(part, source)),
        _ => false,
    }
}

fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}
