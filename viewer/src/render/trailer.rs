//! What follows the transcript: calls it lacks so far, steering, the open request, the ending.

use ratatui::style::Style;
use subagents_core::diff::{self, Kind};
use subagents_core::time::{self, Time};

use super::entry::{Progress, call_name, progress_note};
use super::rows::{self, Row, piece};
use crate::host::{Header, RunningTool};
use crate::theme::{ACCENT, ATTENTION, BAD, FAINT, GOOD, Marks, PLAIN};

pub fn running_tool(tool: &RunningTool, now: Time, columns: usize, marks: &Marks) -> Row {
    let name = [&[piece(marks.folded, FAINT)], &call_name(&tool.name, &tool.summary)[..]].concat();
    rows::spread(&name, &progress_note(Progress::of(tool, now)), columns, marks.ellipsis)
}

pub fn sections(header: &Header, columns: usize, marks: &Marks) -> Vec<Row> {
    let mut all = Vec::new();
    for text in &header.steering_delivered {
        all.extend(section("Steering, delivered", FAINT, text, columns, marks));
    }
    for text in &header.steering_pending {
        let title =
            if header.ended.is_some() { "Steering, never delivered" } else { "Steering, pending" };
        all.extend(section(title, ACCENT, text, columns, marks));
    }
    if let Some(request) = &header.request {
        all.extend(section("Waiting for an answer", ATTENTION, &request.text, columns, marks));
    }
    if let Some(ended) = &header.ended {
        let status = marks.ending(ended.status);
        let mut title = status.content.into_owned();
        if let Some(started) = header.started {
            title += &format!(" after {}", time::precise(ended.at.since(started)));
        }
        let reason = ended.reason.as_deref().unwrap_or_default();
        all.extend(section(&title, status.style.bold(), reason, columns, marks));
    }
    all
}

/// A blank row, a title, and then the text. Any diff in the text is coloured.
fn section(title: &str, style: Style, text: &str, columns: usize, marks: &Marks) -> Vec<Row> {
    let bar = [piece(marks.bar, style)];
    let mut rows = vec![Row::default(), vec![bar[0].clone(), piece(title, style)].into()];
    for (kind, line) in diff::lines(text.trim_end()) {
        let style = match kind {
            Kind::Text => PLAIN,
            Kind::Hunk => FAINT,
            Kind::Added => GOOD,
            Kind::Removed => BAD,
        };
        rows.extend(rows::wrap(&[piece(rows::safe(line), style)], &bar, &bar, columns));
    }
    rows
}
