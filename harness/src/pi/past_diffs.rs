//! The diff in the result of a past `edit`.

use serde_json::Value;

use crate::edits::{Hunk, StatedDiff};
use crate::values::str_of;

/// Newer releases keep a unified diff. Older ones keep only the diff that they showed.
pub fn stated(details: &Value) -> Option<StatedDiff> {
    StatedDiff::of_unified(str_of(&details["patch"])).or_else(|| of_shown(str_of(&details["diff"])))
}

/// Each line is a sign, a padded number, a space and the text. `...` stands for lines left out.
/// An added line has its new number, and any other its old one.
fn of_shown(diff: &str) -> Option<StatedDiff> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut is_in_hunk = false;
    // How many lines longer the file has become so far.
    let mut growth = 0;
    for line in diff.split('\n') {
        if line.trim() == "..." {
            is_in_hunk = false;
            continue;
        }
        let (sign, rest) = line.split_at_checked(1)?;
        let (number, text) = rest.trim_start_matches(' ').split_once(' ')?;
        let number: usize = number.parse().ok()?;
        if !is_in_hunk {
            let old_start = if sign == "+" { number.checked_add_signed(-growth)? } else { number };
            let new_start = old_start.checked_add_signed(growth)?;
            hunks.push(Hunk { old_start, new_start, lines: Vec::new() });
            is_in_hunk = true;
        }
        growth += isize::from(sign == "+") - isize::from(sign == "-");
        hunks.last_mut()?.lines.push(format!("{sign}{text}"));
    }
    StatedDiff::of_hunks(&hunks)
}
