//! An edit as a coloured diff. Each row has a sign too, so colour is never needed.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};
use subagents_core::transcript::Edit;

use super::rows::{self, Row, piece};
use crate::theme::{BAD, FAINT, GOOD, Marks};

const CONTEXT_LINES: usize = 2;
/// After this long the diff is still right, only no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Diff {
    pub rows: Vec<Row>,
    pub added: usize,
    pub removed: usize,
}

impl Diff {
    fn push_line(&mut self, tag: ChangeTag, line: &str, columns: usize) {
        let sign = match tag {
            ChangeTag::Insert => {
                self.added += 1;
                piece("  + ", GOOD)
            }
            ChangeTag::Delete => {
                self.removed += 1;
                piece("  - ", BAD)
            }
            ChangeTag::Equal => piece("    ", FAINT),
        };
        let line = [piece(line, sign.style)];
        let margin = [sign];
        self.rows.extend(rows::wrap(&line, &margin, &margin, columns));
    }
}

pub fn render(edits: &[Edit], columns: usize, marks: &Marks) -> Diff {
    let mut diff = Diff::default();
    let several_files = edits.iter().any(|edit| edit.path != edits[0].path);
    for edit in edits {
        let before = whole_lines(&edit.before);
        let after = whole_lines(&edit.after);
        let changes = TextDiff::configure().timeout(PATIENCE).diff_lines(&before, &after);
        for (index, hunk) in changes.grouped_ops(CONTEXT_LINES).iter().enumerate() {
            if several_files && index == 0 {
                diff.rows.push(piece(format!("  {}", rows::one_line(&edit.path)), FAINT).into());
            } else if !diff.rows.is_empty() {
                diff.rows.push(piece(format!("    {}", marks.ellipsis), FAINT).into());
            }
            for change in hunk.iter().flat_map(|operation| changes.iter_changes(operation)) {
                diff.push_line(change.tag(), change.value(), columns);
            }
        }
    }
    diff
}

/// Edits are fragments, so a missing final newline is not a change.
fn whole_lines(raw: &str) -> String {
    rows::safe(raw).lines().flat_map(|line| [line, "\n"]).collect()
}
