//! An agent's changes as a table, as JSON, in colour, and masked for sharing.

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::diff::{self, Kind};
use subagents_core::event::{Edited, FileEdit};
use subagents_core::transcript::Edit;
use subagents_core::{secrets, text};
use subagents_history::History;

use super::table;
use crate::changes::{self, Changes, FileChange};

/// How much of one edit's diff goes into a page or an export.
const SHARED_BYTES: usize = 256 << 10;

pub fn as_json(changes: &Changes) -> Value {
    let file = |file: &FileChange| {
        json!({
            "path": file.path, "from": file.from, "kind": file.kind,
            "added": file.lines.added, "removed": file.lines.removed,
            "also_changed_by": file.also_changed_by, "undone": file.is_undone,
            "undoable": file.missing.is_none(), "missing": file.missing,
        })
    };
    json!({"files": Vec::from_iter(changes.files.iter().map(file)), "complete": changes.gap.is_none()})
}

pub fn table(history: &History, changes: &Changes, ascii: bool) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for file in &changes.files {
        let path = text::printable(&file.title()).replace('\n', " ");
        rows.push(vec![
            file.kind.word().into(),
            file.lines.text(ascii),
            path,
            notes(history, file)?,
        ]);
    }
    Ok(table::lay_out(&rows, &[]))
}

/// What else a person should know of a file.
pub fn notes(history: &History, file: &FileChange) -> Result<String> {
    let mut others = Vec::new();
    for id in &file.also_changed_by {
        others.extend(history.agent(*id)?.map(|agent| format!("{} ({})", agent.name, id.short())));
    }
    let notes = [
        file.is_undone.then(|| "undone".to_owned()),
        file.missing.map(|why| format!("not undoable: {}", changes::in_words(why))),
        (!others.is_empty()).then(|| format!("also changed by {}", others.join(", "))),
    ];
    Ok(notes.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

/// Safe to print, and in git's colours unless `NO_COLOR` is set.
pub fn for_terminal(patch: &[u8]) -> String {
    let has_color = subagents_viewer::Options::default().color;
    let line = |(kind, line): (Kind, &str)| {
        let style = match kind {
            Kind::Hunk => "36",
            Kind::Added => "32",
            Kind::Removed => "31",
            Kind::Text if line.starts_with([' ', '\\']) => "",
            Kind::Text => "1",
        };
        let line = text::printable(line).replace('\n', " ");
        if has_color && !style.is_empty() {
            format!("\x1b[{style}m{line}\x1b[m\n")
        } else {
            line + "\n"
        }
    };
    diff::lines(&String::from_utf8_lossy(patch)).map(line).collect()
}

/// The files of one call, for a page or an export. The hashes stay behind: with a masked text,
/// a hash would let a short secret be guessed.
pub fn shared(history: &History, edited: &Edited) -> Result<Vec<Value>> {
    let path = |path: &str| text::label(changes::relative(path, &edited.root));
    let file = |file: &FileEdit| {
        Ok(json!({
            "path": path(&file.path), "from": file.from.as_deref().map(path), "kind": file.kind,
            "added": file.lines.added, "removed": file.lines.removed,
            "diff": changes::hunks_of(history, file)?.map(|hunks| masked(&hunks)),
        }))
    };
    edited.files.iter().map(file).collect()
}

pub fn shared_file(file: &FileChange) -> Value {
    json!({
        "path": text::label(&file.path), "from": file.from.as_deref().map(text::label),
        "kind": file.kind, "added": file.lines.added, "removed": file.lines.removed,
        "diff": file.missing.is_none().then(|| masked(file.hunks().as_bytes())),
    })
}

/// An edit of which only a transcript tells. It has pieces of a file, so no line numbers.
pub fn shared_fragment(edit: &Edit) -> Value {
    let whole = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
    let (hunks, lines) =
        changes::diff::hunks(whole(&edit.before).as_bytes(), whole(&edit.after).as_bytes());
    let hunks = masked(&hunks);
    let unnumbered =
        hunks.split_inclusive('\n').map(|it| if it.starts_with('@') { "@@\n" } else { it });
    json!({
        "path": text::label(&edit.path), "from": null, "kind": "edited",
        "added": lines.added, "removed": lines.removed, "diff": unnumbered.collect::<String>(),
    })
}

/// Each line is masked without its sign, which would join a secret's first word.
fn masked(hunks: &[u8]) -> String {
    let mut masked = String::new();
    for line in String::from_utf8_lossy(hunks).lines() {
        if masked.len() + line.len() > SHARED_BYTES {
            return masked + "\\ The rest is left out\n";
        }
        let (sign, rest) = line.split_at_checked(1).unwrap_or_default();
        masked.extend([sign, &secrets::mask(&text::printable(rest).replace('\n', " ")), "\n"]);
    }
    masked
}
