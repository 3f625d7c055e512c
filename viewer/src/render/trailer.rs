//! What follows the transcript: calls it lacks so far, steering, the open request, the ending.

use subagents_core::diff::{self, Kind};
use subagents_core::time::{self, Time};

use super::entry::{Progress, call_name, progress_note};
use super::rows::{self, Row, piece};
use crate::host::{Header, RunningTool};
use crate::theme::{ACCENT, ATTENTION, BAD, FAINT, GOOD, Marks, PLAIN};

pub fn running_tool(tool: &RunningTool, now: Time, columns: usize, marks: &Marks) -> Row {
    let name = [&[piece(marks.folded, FAINT)], &call_name(&tool.name, &tool.summary)[..]].concat();
    let seconds = now.since(tool.started).as_secs();
    rows::spread(&name, &progress_note(Progress::Running { seconds }), columns, marks.ellipsis)
}

/// Each section starts with a blank row.
pub fn sections(header: &Header, columns: usize, marks: &Marks) -> Vec<Row> {
    let mut all = Vec::new();
    let mut section = |title: &str, style, text: &str| {
        let bar = [piece(marks.bar, style)];
        all.extend([Row::default(), vec![bar[0].clone(), piece(title, style)].into()]);
        for (kind, line) in diff::lines(text.trim_end()) {
            let style = match kind {
                Kind::Text => PLAIN,
                Kind::Hunk => FAINT,
                Kind::Added => GOOD,
                Kind::Removed => BAD,
            };
            all.extend(rows::wrap(&[piece(rows::safe(line), style)], &bar, &bar, columns));
        }
    };
    for text in &header.steering_delivered {
        section("Steering, delivered", FAINT, text);
    }
    for text in &header.steering_pending {
        let fate = if header.ended.is_some() { "never delivered" } else { "pending" };
        section(&format!("Steering, {fate}"), ACCENT, text);
    }
    if let Some(request) = &header.request {
        section("Waiting for an answer", ATTENTION, &request.text);
    }
    if let Some(ended) = &header.ended {
        let (mut title, style) = marks.ending(ended.status);
        if let Some(started) = header.started {
            title += &format!(" after {}", time::precise(ended.at.since(started)));
        }
        section(&title, style.bold(), ended.reason.as_deref().unwrap_or_default());
    }
    all
}
