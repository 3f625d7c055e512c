//! Changes as tables, as JSON, and in colour.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::diff::{self, Kind};
use subagents_core::{AgentId, text};
use subagents_history::History;

use super::table;
use crate::changes::uncommitted::{Authors, Uncommitted};
use crate::changes::{self, Changes, FileChange, coverage};

/// How much of a command is shown.
const CALL_COLUMNS: usize = 40;

pub fn as_json(changes: &Changes) -> Value {
    let files: Vec<_> = changes.files.iter().map(file_as_json).collect();
    let mut maybe = Vec::new();
    for file in &changes.maybe {
        maybe.push_mut(file_as_json(file))["during"] = json!(file.during);
    }
    json!({"files": files, "maybe": maybe, "complete": changes.is_complete()})
}

fn file_as_json(file: &FileChange) -> Value {
    json!({
        "path": file.path,
        "root": file.root,
        "from": file.from,
        "kind": file.kind,
        "added": file.lines.added,
        "removed": file.lines.removed,
        "also_changed_by": file.also_changed_by,
        "undone": file.is_undone,
        "undoable": file.is_undoable,
        "missing": file.missing,
    })
}

/// Files of several repositories come each under its own.
pub fn table(history: &History, changes: &Changes, ascii: bool) -> Result<Vec<String>> {
    let all = || changes.files.iter().chain(&changes.maybe);
    let roots: BTreeSet<_> = all().map(|file| &file.root).collect();
    let mut lines = Vec::new();
    for root in &roots {
        if roots.len() > 1 {
            lines.push(format!("In {}:", one_line(root)));
        }
        let mut rows = Vec::new();
        for (index, file) in all().enumerate().filter(|(_, file)| file.root == **root) {
            let mark = if index < changes.files.len() { "" } else { "? " };
            let kind = format!("{mark}{}", file.kind.as_str());
            rows.push(vec![
                kind,
                file.lines.text(ascii),
                one_line(&file.title()),
                notes(history, file)?,
            ]);
        }
        lines.extend(table::lay_out(&rows, &[]));
    }
    Ok(lines)
}

/// What a diff or an undo of these changes leaves out, in sentences.
pub fn caveats(changes: &Changes) -> Vec<String> {
    let standing = changes.maybe.iter().filter(|file| !file.is_undone);
    let names: BTreeSet<_> = standing.map(|file| text::label(&file.path)).collect();
    let mut caveats = Vec::new();
    if !names.is_empty() {
        caveats.push(format!(
            "What else changed in {} during its calls is left out: anybody may have changed it. `--maybe` takes it too.",
            coverage::list(&names)
        ));
    }
    caveats.extend(changes.gap.clone());
    caveats
}

pub fn uncommitted_as_json(uncommitted: &Uncommitted) -> Value {
    let mut files = Vec::new();
    for file in &uncommitted.files {
        files.push(json!({
            "path": file.path,
            "from": file.from,
            "kind": file.kind,
            "added": file.lines.added,
            "removed": file.lines.removed,
            "by": file.authors.agents,
            "maybe_by": file.authors.maybe,
            "by_someone_else": file.authors.has_someone_else,
        }));
    }
    json!({"root": uncommitted.root, "files": files})
}

pub fn uncommitted_table(
    history: &History,
    uncommitted: &Uncommitted,
    ascii: bool,
) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for file in &uncommitted.files {
        let Authors { agents, maybe, has_someone_else } = &file.authors;
        let mut authors = names(history, agents)?;
        if !maybe.is_empty() {
            let more = if maybe.is_disjoint(agents) { "" } else { "more by " };
            authors.push(format!("maybe {more}{}", names(history, maybe)?.join(" or ")));
        }
        if *has_someone_else {
            authors.push("someone else".to_owned());
        }
        let title = file.from.iter().chain([&file.path]).map(|path| one_line(path));
        let title = Vec::from_iter(title).join(" -> ");
        rows.push(vec![
            file.kind.as_str().into(),
            file.lines.text(ascii),
            title,
            authors.join(", "),
        ]);
    }
    Ok(table::lay_out(&rows, &[]))
}

fn one_line(words: &str) -> String {
    text::printable(words).replace('\n', " ")
}

fn names<'a>(history: &History, ids: impl IntoIterator<Item = &'a AgentId>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for id in ids {
        let name = history.agent(*id)?.map_or("an agent".to_owned(), |agent| agent.name);
        names.push(format!("{name} ({})", id.short()));
    }
    Ok(names)
}

/// What else a person should know of a file.
pub fn notes(history: &History, file: &FileChange) -> Result<String> {
    let others = names(history, &file.also_changed_by)?;
    let mut notes = Vec::new();
    if let Some(call) = &file.during {
        notes.push(format!("maybe, during {}", text::fit(call, CALL_COLUMNS, "...")));
    }
    if file.is_undone {
        notes.push("undone".to_owned());
    }
    if file.missing.is_some() && !file.diffs.is_empty() {
        notes.push("not undoable: only its diff is on record".to_owned());
    } else if let Some(missing) = file.missing {
        let lack = if file.is_undoable { "no diff" } else { "not undoable" };
        notes.push(format!("{lack}: {}", changes::why_missing(missing)));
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
        let printable = one_line(line);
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
