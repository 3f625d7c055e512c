//! Patches, in the form that the model writes and in the form that Codex records.

use serde_json::Value;
use subagents_core::transcript::Edit;

use crate::values::word;

const FILE_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

/// The files that the model's patch names.
pub fn paths(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| FILE_HEADERS.iter().find_map(|head| line.strip_prefix(head)))
}

/// From the `changes` of a `FileChange` item.
pub fn edits(changes: &Value) -> Vec<Edit> {
    let of_file = |(path, change): (&String, &Value)| {
        let edit = |before: &str, after: &str| Edit {
            path: path.clone(),
            before: before.to_owned(),
            after: after.to_owned(),
        };
        match word(&change["type"]) {
            "add" => vec![edit("", word(&change["content"]))],
            "delete" => vec![edit(word(&change["content"]), "")],
            _ => (hunks(word(&change["unified_diff"])).iter())
                .map(|(before, after)| edit(before, after))
                .collect(),
        }
    };
    changes.as_object().into_iter().flatten().flat_map(of_file).collect()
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
