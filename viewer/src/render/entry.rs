//! One entry as rows.

use std::time::Duration;

use ratatui::style::Style;
use subagents_core::text::plural;
use subagents_core::time::{self, Time};
use subagents_core::transcript::{Body, Edit, Entry};

use super::rows::{self, Piece, Row, piece};
use super::{diff, markdown};
use crate::host::RunningTool;
use crate::theme::{ACCENT, ATTENTION, BAD, FAINT, GOOD, Marks, PLAIN, STRONG};

const FOLDED_DIFF_ROWS: usize = 24;

/// What decides an entry's rows, besides its own text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    pub columns: usize,
    pub open: bool,
    pub progress: Progress,
}

/// How far a tool call has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Progress {
    Unknown,
    AwaitsAnswer,
    Running { seconds: u64 },
    Answered,
    NeverAnswered,
}

impl Progress {
    pub fn of(tool: &RunningTool, now: Time) -> Self {
        if tool.awaits_answer {
            return Self::AwaitsAnswer;
        }
        Self::Running { seconds: now.since(tool.started).as_secs() }
    }
}

pub fn folds(body: &Body) -> bool {
    matches!(body, Body::ToolCall { .. } | Body::ToolResult { .. } | Body::Thinking { .. })
}

pub fn render(
    entry: &Entry,
    result: Option<&Entry>,
    shape: Shape,
    marks: &'static Marks,
) -> Vec<Row> {
    let columns = shape.columns;
    let fold = Fold { shape, marks };
    match &entry.body {
        Body::Prompt { text } => {
            let bar = [piece(marks.bar, ACCENT)];
            let title = Row::from([&bar[..], &[piece("Prompt", ACCENT.bold())]].concat());
            [vec![title], rows::verbatim(text, PLAIN, &bar, columns)].concat()
        }
        Body::Reply { text } => markdown::render(text, columns, marks),
        Body::Notice { text } => rows::verbatim(text, PLAIN, &[piece("! ", ATTENTION)], columns),
        Body::Thinking { text } => {
            let title = fold.title(&[piece("Thinking", FAINT.italic())], &[]);
            [vec![title], fold.inside(text, FAINT.italic())].concat()
        }
        Body::ToolResult { text, failed, .. } => {
            let title =
                fold.title(&[piece("Result", STRONG)], &outcome(text, *failed, None, marks));
            [vec![title], fold.inside(text, PLAIN)].concat()
        }
        Body::ToolCall { name, summary, input, edits, .. } => {
            let call = Call { at: entry.at, name, summary, input, edits };
            render_call(&call, result, &fold)
        }
    }
}

struct Call<'a> {
    at: Option<Time>,
    name: &'a str,
    summary: &'a str,
    input: &'a str,
    edits: &'a [Edit],
}

/// A title, and under it the call's input or its diff, and then its result.
fn render_call(call: &Call, result: Option<&Entry>, fold: &Fold) -> Vec<Row> {
    let Fold { shape, marks } = *fold;
    let mut diff = diff::render(call.edits, shape.columns, marks);
    if !shape.open && diff.rows.len() > FOLDED_DIFF_ROWS + 1 {
        let more = plural(diff.rows.len() - FOLDED_DIFF_ROWS, "more line");
        diff.rows.truncate(FOLDED_DIFF_ROWS);
        diff.rows.push(piece(format!("    {} {more}", marks.ellipsis), FAINT).into());
    }

    let mut note = progress_note(shape.progress);
    let mut output = Vec::new();
    if let Some(Entry { at, body: Body::ToolResult { text, failed, .. } }) = result {
        note = if call.edits.is_empty() || *failed {
            let took = at.zip(call.at).map(|(end, start)| end.since(start));
            outcome(text, *failed, took, marks)
        } else {
            vec![piece(format!("+{}", diff.added), GOOD), piece(format!(" -{}", diff.removed), BAD)]
        };
        output = fold.inside(text, if *failed { BAD } else { PLAIN });
    }

    let mut rows = vec![fold.title(&call_name(call.name, call.summary), &note)];
    if call.edits.is_empty() {
        let input = if call.input.is_empty() { call.summary } else { call.input };
        rows.extend(fold.inside(input, FAINT));
    }
    rows.extend(diff.rows);
    rows.extend(output);
    rows
}

pub fn call_name(name: &str, summary: &str) -> [Piece; 2] {
    [piece(rows::one_line(name), STRONG), piece(format!(" {}", rows::one_line(summary)), PLAIN)]
}

pub fn progress_note(progress: Progress) -> Vec<Piece> {
    match progress {
        Progress::AwaitsAnswer => vec![piece("awaits an answer", ATTENTION)],
        Progress::Running { seconds } => {
            vec![piece(format!("running {}", time::precise(Duration::from_secs(seconds))), GOOD)]
        }
        Progress::NeverAnswered => vec![piece("no result", FAINT)],
        Progress::Unknown | Progress::Answered => Vec::new(),
    }
}

fn outcome(text: &str, failed: bool, took: Option<Duration>, marks: &Marks) -> Vec<Piece> {
    let size = match text.lines().count() {
        _ if failed => piece("failed", BAD.bold()),
        0 => piece("done", FAINT),
        lines => piece(plural(lines, "line"), FAINT),
    };
    let mut note = vec![size];
    if let Some(took) = took
        && took.as_secs() > 0
    {
        note.push(piece(format!("{}{}", marks.dot, time::precise(took)), FAINT));
    }
    note
}

/// Draws a block that can be opened: a title with an arrow, and an inside that shows while open.
struct Fold {
    shape: Shape,
    marks: &'static Marks,
}

impl Fold {
    fn title(&self, name: &[Piece], note: &[Piece]) -> Row {
        let arrow =
            piece(if self.shape.open { self.marks.open } else { self.marks.folded }, ACCENT);
        rows::spread(&[&[arrow], name].concat(), note, self.shape.columns, self.marks.ellipsis)
    }

    fn inside(&self, text: &str, style: Style) -> Vec<Row> {
        if !self.shape.open {
            return Vec::new();
        }
        let margin = [piece(format!("  {}", self.marks.bar), FAINT)];
        rows::verbatim(text, style, &margin, self.shape.columns)
    }
}
