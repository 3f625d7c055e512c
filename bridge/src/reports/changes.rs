//! An agent's changes as a table, as JSON, and in colour.

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::diff::{self, Kind};
use subagents_core::text;
use subagents_history::History;

use super::table;
use crate::changes::{self, Changes, FileChange};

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
