//! Who an author is: what it was asked, and what it last said.

use crate::render::markdown;
use crate::render::rows::{self, Row, one_line, piece};
use crate::review::host::{Author, AuthorKind};
use crate::theme::{ATTENTION, FAINT, Marks, PLAIN, STRONG};

const TASK_ROWS: usize = 2;
const LAST_WORDS_ROWS: usize = 4;

pub fn rows(author: &Author, columns: usize, marks: &'static Marks) -> Vec<Row> {
    let mut facts = Vec::new();
    if let AuthorKind::Agent(_, state) = author.kind {
        facts.push(marks.state(state));
    }
    for fact in &author.facts {
        let dot = if facts.is_empty() { "" } else { marks.dot };
        facts.push(piece(format!("{dot}{}", one_line(fact)), FAINT));
    }
    let mut rows = rows::wrap(&facts, &[], &[], columns);

    if let Some(task) = author.task.as_ref().filter(|task| **task != author.name) {
        let task = rows::wrap(&[piece(one_line(task), STRONG)], &[], &[], columns);
        rows.extend(at_most(TASK_ROWS, task, columns, marks));
    }
    if let Some(words) = &author.last_words {
        let room = columns.saturating_sub(2);
        let mut words = markdown::render(words, room, marks);
        words.retain(|row| row.width() > 0);
        for row in at_most(LAST_WORDS_ROWS, words, room, marks) {
            rows.push([vec![piece(marks.bar, FAINT)], row.spans].concat().into());
        }
    }
    for warning in &author.warnings {
        let text = [piece(one_line(warning), PLAIN)];
        rows.extend(rows::wrap(&text, &[piece("! ", ATTENTION)], &[piece("  ", PLAIN)], columns));
    }
    rows
}

fn at_most(count: usize, mut rows: Vec<Row>, columns: usize, marks: &Marks) -> Vec<Row> {
    if rows.len() > count {
        rows.truncate(count);
        let last = &mut rows[count - 1].spans;
        last.push(piece(format!(" {}", marks.ellipsis), FAINT));
        *last = rows::fit(last, columns, marks.ellipsis);
    }
    rows
}
