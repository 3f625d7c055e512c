//! Edits as diffs that may be shared. Both texts are masked whole, since a hunk alone does not show
//! that it is the middle of a key. The hashes stay behind: they would let a short secret be
//! guessed. So do the lines around an edit that a person wrote.

use std::collections::HashSet;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::event::Edited;
use subagents_core::secrets::MASK;
use subagents_core::transcript::Edit;
use subagents_core::{Agent, text};

use super::{Sharing, secret_files};
use crate::changes::{self, FileChange, diff, unshared};

/// How much of one file's diff goes into a page or an export.
const SHARED_BYTES: usize = 256 << 10;

/// Lines without their ends.
pub type PrivateLines = Rc<HashSet<Vec<u8>>>;

impl Sharing<'_> {
    /// The files of one call.
    pub fn edited_files(&self, agent: &Agent, edited: &Edited) -> Result<Vec<Value>> {
        let mut files = Vec::new();
        for file in &edited.files {
            let path = changes::relative(&file.path, &edited.root);
            let from = file.from.as_deref().map(|from| changes::relative(from, &edited.root));
            let paths: Vec<_> = file.paths().collect();
            let texts = changes::texts_of(self.history, file)?;
            let private = self.private_lines(agent, &file.path)?;
            let hunks = texts.map(|(old, new)| self.hunks(&paths, &old, &new, &private));
            files.push(json!({
                "path": path_label(path),
                "from": from.map(path_label),
                "kind": file.kind,
                "added": file.lines.added,
                "removed": file.lines.removed,
                "diff": hunks.map(within_limit),
            }));
        }
        Ok(files)
    }

    /// The net change of all of an agent's edits to one file.
    pub fn changed_file(&self, agent: &Agent, file: &FileChange) -> Result<Value> {
        let paths: Vec<_> = file.paths.iter().collect();
        let mut private = HashSet::new();
        for path in &paths {
            private.extend(self.private_lines(agent, path)?.iter().cloned());
        }
        let parts =
            file.diffs.iter().map(|diff| self.hunks(&paths, &diff.old, &diff.new, &private));
        Ok(json!({
            "path": path_label(&file.path),
            "from": file.from.as_deref().map(path_label),
            "kind": file.kind,
            "added": file.lines.added,
            "removed": file.lines.removed,
            "diff": file.missing.is_none().then(|| within_limit(parts.collect())),
        }))
    }

    fn private_lines(&self, agent: &Agent, path: &str) -> Result<PrivateLines> {
        let node = agent.origin.node.as_deref();
        Ok(
            match self.private_lines.borrow_mut().entry((node.map(str::to_owned), path.to_owned()))
            {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(entry) => {
                    entry.insert(unshared::lines_of(self.history, node, path)?.into()).clone()
                }
            },
        )
    }

    /// An edit that is known only from a transcript, which has pieces of the file. So the hunks get
    /// no line numbers.
    pub fn fragment(&self, edit: &Edit) -> Value {
        let old = with_line_ends(&edit.before);
        let new = with_line_ends(&edit.after);
        let lines = diff::count(&diff::regions(&old, &new));
        let hunks = within_limit(self.hunks(&[&edit.path], &old, &new, &HashSet::new()));
        let unnumbered: String = hunks
            .split_inclusive('\n')
            .map(|line| if line.starts_with('@') { "@@\n" } else { line })
            .collect();
        json!({
            "path": path_label(&edit.path),
            "from": null,
            "kind": "edited",
            "added": lines.added,
            "removed": lines.removed,
            "diff": unnumbered,
        })
    }

    /// The real texts decide which lines changed. The masked texts are what is printed.
    fn hunks(
        &self,
        paths: &[&String],
        old: &[u8],
        new: &[u8],
        private: &HashSet<Vec<u8>>,
    ) -> String {
        let is_secret_file = paths.iter().any(|path| self.secrets.is_secret_file(path));
        let regions = diff::regions(old, new);
        let mut old_lines = self.masked_lines(old, is_secret_file);
        let new_lines = self.masked_lines(new, is_secret_file);

        // Context is printed from the old text. A line that only the new text shows to be a
        // secret is masked there too.
        for (in_old, in_new) in diff::unchanged(&regions, old_lines.len()) {
            if old_lines[in_old] != new_lines[in_new] {
                old_lines[in_old] = format!("{MASK}\n");
            }
        }

        for (shown, real) in old_lines.iter_mut().zip(diff::lines(old)) {
            if private.contains(real.trim_ascii_end()) {
                *shown = format!("{MASK}\n");
            }
        }

        let old_lines: Vec<_> = old_lines.iter().map(String::as_bytes).collect();
        let new_lines: Vec<_> = new_lines.iter().map(String::as_bytes).collect();
        String::from_utf8_lossy(&diff::unified(&regions, &old_lines, &new_lines)).into_owned()
    }

    /// Each line of a file, safe to print and to share, with its line end.
    fn masked_lines(&self, file: &[u8], is_secret_file: bool) -> Vec<String> {
        let mut printable = String::new();
        for line in diff::lines(file) {
            let shown = text::printable(&String::from_utf8_lossy(line));
            printable.push_str(&shown.trim_end_matches('\n').replace('\n', " "));
            printable.push('\n');
        }
        let masked = self.secrets.mask(&printable);
        let mut lines = Vec::new();
        for line in masked.lines() {
            let line = if is_secret_file { &secret_files::without_value(line) } else { line };
            lines.push(format!("{line}\n"));
        }
        if !file.ends_with(b"\n")
            && let Some(last) = lines.last_mut()
        {
            last.pop();
        }
        lines
    }
}

/// A path as a label. Of a path that is too long for one, the end is kept, which names the file.
fn path_label(path: &str) -> String {
    let path = subagents_core::secrets::mask(path);
    let excess = path.chars().count().saturating_sub(subagents_core::limits::LABEL_CHARS);
    if excess == 0 {
        return text::label(&path);
    }
    let end: String = path.chars().skip(excess + 1).collect();
    text::label(&format!("…{end}"))
}

fn with_line_ends(text: &str) -> Vec<u8> {
    text.lines().flat_map(|line| [line, "\n"]).collect::<String>().into_bytes()
}

fn within_limit(mut hunks: String) -> String {
    if hunks.len() > SHARED_BYTES {
        let head = &hunks[..hunks.floor_char_boundary(SHARED_BYTES)];
        hunks.truncate(head.rfind('\n').map_or(0, |at| at + 1));
        hunks.push_str("\\ The rest is left out\n");
    }
    hunks
}
