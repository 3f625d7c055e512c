//! Claims as a person sees them: in a request for permission, and in the viewer.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use subagents_core::transcript::Edit;
use subagents_files::open_regular;

use super::{Change, Claim, Replacement};

/// A larger file is not read to show an edit in its place.
const FILE_BYTES: u64 = 1 << 20;
/// After this long a diff is still right, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// A call that is yet to be allowed, as a diff of its file. None if a diff would not show all that
/// the call does.
pub fn before_call(claims: &[Claim]) -> Option<String> {
    let [Claim { path, change, .. }] = claims else { return None };
    match change {
        Change::Write(text) => Some(diff(path, &read_whole(path)?, text)),
        Change::Replace(replacements) => match &replacements[..] {
            [replacement] => Some(replacement_diff(path, replacement)),
            _ => None,
        },
        Change::Delete | Change::Unstated => None,
    }
}

/// The texts before and after each change, for a call in a transcript.
pub fn in_transcript(claims: Vec<Claim>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for Claim { path, change, .. } in claims {
        match change {
            Change::Write(after) => edits.push(Edit { path, before: String::new(), after }),
            Change::Replace(replacements) => {
                for Replacement { old, new, .. } in replacements {
                    edits.push(Edit { path: path.clone(), before: old, after: new });
                }
            }
            Change::Delete | Change::Unstated => {}
        }
    }
    edits
}

/// Shows the replacement among the file's lines, or by itself if the file lacks the old text.
fn replacement_diff(path: &str, replacement: &Replacement) -> String {
    let Replacement { old, new, everywhere } = replacement;
    if let Some(before) = read_whole(path)
        && !old.is_empty()
        && before.contains(old)
    {
        let count = if *everywhere { usize::MAX } else { 1 };
        return diff(path, &before, &before.replacen(old, new, count));
    }
    let part = if *everywhere { "each place that has this text" } else { "a part" };
    diff(&format!("{path}, {part}"), &format!("{old}\n"), &format!("{new}\n"))
}

/// A file that does not exist reads as empty.
fn read_whole(path: &str) -> Option<String> {
    let mut text = String::new();
    let file = open_regular(Path::new(path));
    match file.and_then(|file| file.take(FILE_BYTES).read_to_string(&mut text)) {
        Ok(length) if (length as u64) < FILE_BYTES => Some(text),
        Err(error) if error.kind() == ErrorKind::NotFound => Some(text),
        _ => None,
    }
}

/// A title, and then a unified diff.
fn diff(title: &str, before: &str, after: &str) -> String {
    let changes = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before, after);
    format!("{title}\n{}", changes.unified_diff().context_radius(2))
}
