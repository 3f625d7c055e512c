//! An agent's changes as a table, as JSON, and in colour.

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::diff::{self, Kind};
use subagents_core::text;
use subagents_history::History;

use super::table;
use crate::changes::{self, Changes, FileChange};

pub fn as_json(changes: &Changes) -> Value {
    let files: Vec<_> = changes.files.iter().map(file_as_json).collect();
    json!({"files": files, "complete": changes.gap.is_none()})
}

fn file_as_json(file: &FileChange) -> Value {
    json!({
        "path": file.path,
        "from": file.from,
        "kind": file.kind,
        "added": file.lines.added,
        "removed": file.lines.removed,
        "also_changed_by": file.also_changed_by,
        "undone": file.is_undone,
        "undoable": file.missing.is_none(),
        "missing": file.missing,
    })
}

pub fn table(history: &History, changes: &Changes, ascii: bool) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for file in &changes.files {
        let path = text::printable(&file.title()).replace('\n', " ");
        rows.push(vec![
            file.kind.as_str().into(),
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
        if let Some(agent) = history.agent(*id)? {
            others.push(format!("{} ({})", agent.name, id.short()));
        }
    }

    let mut notes = Vec::new();
    if file.is_undone {
        notes.push("undone".to_owned());
    }
    if let Some(missing) = file.missing {
        notes.push(format!("not undoable: {}", changes::why_missing(missing)));
    }
    if !others.is_empty() {
        notes.push(format!("also changed by {}", others.join(", ")));
    }
    Ok(notes.join("; "))
}

/// A patch made safe to print, and in git's colours unless `NO_COLOR` is set.
pub fn for_terminal(patch: &[u8]) -> String {
    let has_color = subagents_viewer::Options::default().color;
    let mut out = String::new();
    for (kind, line) in diff::lines(&String::from_utf8_lossy(patch)) {
        let printable = text::printable(line).replace('\n', " ");
        match ansi_style(kind, line) {
            Some(style) if has_color => out += &format!("\x1b[{style}m{printable}\x1b[m"),
            _ => out += &printable,
        }
        out.push('\n');
    }
    out
}

/// Cyan for a hunk's header, green, red, plain for context, and bold for a file's header.
fn ansi_style(kind: Kind, line: &str) -> Option<&'static str> {
    match kind {
        Kind::Hunk => Some("36"),
        Kind::Added => Some("32"),
        Kind::Removed => Some("31"),
        Kind::Text if line.starts_with([' ', '\\']) => None,
        Kind::Text => Some("1"),
    }
}
