//! Patches, in the form that the model writes and in the form that Codex records.

use serde_json::Value;
use subagents_core::transcript::Edit;

use crate::edits::{Change, Claim, Original};
use crate::values::str_of;

/// The model's patch, whole, with the line that begins a hunk wherever it leaves that out.
pub fn as_diff(patch: &str) -> String {
    let lines = patch.lines().filter(|line| !["*** Begin Patch", "*** End Patch"].contains(line));
    let mut after_header = false;
    let marked = lines.flat_map(|line| {
        let hunk = (after_header && line.starts_with(['+', '-', ' '])).then_some("@@");
        after_header = line.starts_with("*** ");
        let line = if line.is_empty() { " " } else { line.strip_prefix("*** ").unwrap_or(line) };
        hunk.into_iter().chain([line])
    });
    marked.collect::<Vec<_>>().join("\n")
}

/// From the `changes` of a `FileChange` item.
pub fn edits(changes: &Value) -> Vec<Edit> {
    let of_file = |(path, change): (&String, &Value)| {
        let edit = |before: &str, after: &str| Edit {
            path: path.clone(),
            before: before.to_owned(),
            after: after.to_owned(),
        };
        match str_of(&change["type"]) {
            "add" => vec![edit("", str_of(&change["content"]))],
            "delete" => vec![edit(str_of(&change["content"]), "")],
            _ => (hunks(str_of(&change["unified_diff"])).iter())
                .map(|(before, after)| edit(before, after))
                .collect(),
        }
    };
    changes.as_object().into_iter().flatten().flat_map(of_file).collect()
}

/// The same, as what the call did to each file.
pub fn claims(changes: &Value) -> Vec<Claim> {
    let claim = |(path, change): (&String, &Value)| {
        let content = str_of(&change["content"]).to_owned();
        let (told, original) = match str_of(&change["type"]) {
            "add" => (Change::Write(content), Original::Absent),
            "delete" => (Change::Delete, Original::Text(content)),
            _ => (Change::Unstated, Original::Untold),
        };
        Claim {
            original,
            moved_to: change["move_path"].as_str().map(str::to_owned),
            ..Claim::new(path, told)
        }
    };
    changes.as_object().into_iter().flatten().map(claim).collect()
}

/// Each hunk's text before and after.
fn hunks(diff: &str) -> Vec<(String, String)> {
    let mut hunks: Vec<(String, String)> = Vec::new();
    for line in diff.split_inclusive('\n') {
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", _)), _) => hunks.push(Default::default()),
            (Some(("-", text)), Some((before, _))) => before.push_str(text),
            (Some(("+", text)), Some((_, after))) => after.push_str(text),
            (Some((" ", text)), Some((before, after))) => {
                before.push_str(text);
                after.push_str(text);
            }
            _ => {}
        }
    }
    hunks
}
