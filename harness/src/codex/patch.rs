//! Patches, in the form that the model writes and in the form that Codex records.

use serde_json::Value;
use subagents_core::transcript::Edit;

use crate::edits::{Change, Claim, Original, StatedDiff};
use crate::values::str_of;

/// The model's patch, whole, with the line that begins a hunk wherever it leaves that out.
pub fn as_diff(patch: &str) -> String {
    let mut lines = Vec::new();
    let mut after_header = false;
    for line in patch.lines() {
        if matches!(line, "*** Begin Patch" | "*** End Patch") {
            continue;
        }
        if after_header && line.starts_with(['+', '-', ' ']) {
            lines.push("@@");
        }
        after_header = line.starts_with("*** ");
        lines.push(if line.is_empty() { " " } else { line.strip_prefix("*** ").unwrap_or(line) });
    }
    lines.join("\n")
}

/// The `changes` of a `FileChange` item, for the viewer.
pub fn edits(changes: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (path, change) in changes.as_object().into_iter().flatten() {
        let content = str_of(&change["content"]);
        match str_of(&change["type"]) {
            "add" => edits.push(edit(path, "", content)),
            "delete" => edits.push(edit(path, content, "")),
            _ => edits.extend(hunks(path, str_of(&change["unified_diff"]))),
        }
    }
    edits
}

/// The `changes` of a `FileChange` item, as what the call did to each file.
pub fn claims(changes: &Value) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (path, file) in changes.as_object().into_iter().flatten() {
        let content = str_of(&file["content"]).to_owned();
        let claim = match str_of(&file["type"]) {
            // Codex says `add` of a file that it overwrote too.
            "add" => Claim {
                stated: Some(StatedDiff::of_new_file(&content)),
                ..Claim::new(path, Change::Write(content))
            },
            "delete" => {
                Claim { original: Original::Text(content), ..Claim::new(path, Change::Delete) }
            }
            _ => Claim {
                stated: StatedDiff::of_unified(without_move(str_of(&file["unified_diff"]))),
                ..Claim::new(path, Change::Unstated)
            },
        };
        let moved_to = file["move_path"].as_str().map(str::to_owned);
        claims.push(Claim { moved_to, ..claim });
    }
    claims
}

/// The diff of a file that was also moved may end with a note of that.
fn without_move(diff: &str) -> &str {
    diff.rsplit_once("\nMoved to: ").map_or(diff, |(hunks, _)| hunks)
}

fn edit(path: &str, before: &str, after: &str) -> Edit {
    Edit { path: path.to_owned(), before: before.to_owned(), after: after.to_owned() }
}

/// An edit for each hunk of a unified diff.
fn hunks(path: &str, diff: &str) -> Vec<Edit> {
    let mut hunks = Vec::new();
    for line in diff.split_inclusive('\n') {
        let Some((sign, text)) = line.split_at_checked(1) else { continue };
        if sign == "@" {
            hunks.push(edit(path, "", ""));
        }
        let Some(hunk) = hunks.last_mut() else { continue };
        if matches!(sign, " " | "-") {
            hunk.before.push_str(text);
        }
        if matches!(sign, " " | "+") {
            hunk.after.push_str(text);
        }
    }
    hunks
}
