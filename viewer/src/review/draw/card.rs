//! Who an author is: what it was asked, and what it last said.

use crate::render::rows::{self, Piece, Row, one_line, piece};
use crate::review::host::{Author, AuthorKind};
use crate::theme::{ATTENTION, FAINT, Marks, PLAIN, STRONG};

const TASK_ROWS: usize = 2;
const LAST_WORDS_ROWS: usize = 4;

pub fn rows(author: &Author, columns: usize, marks: &Marks) -> Vec<Row> {
    let mut facts = Vec::new();
    if let AuthorKind::Agent(_, state) = author.kind {
        facts.push(marks.state(state));
    }
    for fact in &author.facts {
        let dot = if facts.is_empty() { "" } else { marks.dot };
        facts.push(piece(format!("{dot}{}", one_line(fact)), FAINT));
    }
    let mut rows = rows::wrap(&facts, &[], &[], columns);

    if let Some(task) = &author.task {
        rows.extend(at_most(TASK_ROWS, piece(one_line(task), STRONG), &[], columns, marks));
    }
    if let Some(words) = &author.last_words {
        let margin = [piece(marks.bar, FAINT)];
        let words = piece(one_line(words), PLAIN);
        rows.extend(at_most(LAST_WORDS_ROWS, words, &margin, columns, marks));
    }
    for warning in &author.warnings {
        let text = [piece(one_line(warning), PLAIN)];
        rows.extend(rows::wrap(&text, &[piece("! ", ATTENTION)], &[piece("  ", PLAIN)], columns));
    }
    rows
}

fn at_most(count: usize, text: Piece, margin: &[Piece], columns: usize, marks: &Marks) -> Vec<Row> {
    let mut rows = rows::wrap(&[text], margin, margin, columns);
    if rows.len() > count {
        let next = rows[count].spans[margin.len()..].to_vec();
        rows.truncate(count);
        let last = &mut rows[count - 1].spans;
        last.push(piece(" ", PLAIN));
        last.extend(next);
        *last = rows::fit(last, columns, marks.ellipsis);
    }
    rows
}
