//! The rows above the transcript: which agent this is, how it stands, and any warnings.

use subagents_core::event::Status;
use subagents_core::time::{self, Time};

use super::Bar;
use crate::host::Header;
use crate::input::Command;
use crate::render::rows::{self, Piece, one_line, piece};
use crate::theme::{ACCENT, ATTENTION, BUTTON, FAINT, Marks, PLAIN, STRONG};
use crate::viewer::Viewer;

pub fn head(viewer: &Viewer, columns: usize, now: Time) -> Vec<Bar> {
    let header = viewer.header();
    let marks = viewer.marks;
    let mut bars = title(viewer, columns);
    bars.push(Bar::of(rows::fit(&facts(header, marks, now), columns, marks.ellipsis)));

    if let Some(question) = &header.parent_question {
        let text = format!("? The main agent is asking: {}", one_line(question));
        let row = rows::fit(&[piece(text, ATTENTION)], columns, marks.ellipsis);
        bars.push(Bar::clickable(row, 0..columns, Command::Back));
    }
    for warning in header.warnings.iter().chain(&viewer.reader.document.window.error) {
        let pieces = [piece("! ", ATTENTION), piece(one_line(warning), PLAIN)];
        bars.push(Bar::of(rows::fit(&pieces, columns, marks.ellipsis)));
    }
    bars.push(Bar::rule(marks, columns));
    bars
}

/// The agent's status and age, and then the host's facts.
fn facts(header: &Header, marks: &Marks, now: Time) -> Vec<Piece> {
    let mut pieces = Vec::new();
    if let Some(ended) = &header.ended {
        pieces.push(marks.ending(ended.status));
    } else if let Some(status) = header.status {
        pieces.push(marks.status(status));
    }

    let until = header.ended.as_ref().map_or(now, |ended| ended.at);
    // An idle agent has no clock, so that nothing wakes for it.
    let is_idle = header.ended.is_none() && header.status == Some(Status::Idle);
    let started = if is_idle { None } else { header.started };
    let age = started.map(|started| time::precise(until.since(started)));
    for fact in age.iter().chain(&header.facts) {
        let dot = if pieces.is_empty() { "" } else { marks.dot };
        pieces.push(piece(format!("{dot}{}", one_line(fact)), FAINT));
    }
    pieces
}

/// The path and the way back: on one row if they fit, else the way back comes first.
fn title(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let marks = viewer.marks;
    let back = [piece(format!(" {} {} ", marks.back, viewer.options.back_label), BUTTON)];
    let mut ancestors: Vec<_> = viewer.header().path.iter().map(|name| one_line(name)).collect();
    let own = ancestors.pop().unwrap_or_default();

    let mut path = path_pieces(&ancestors, &own, marks);
    if !viewer.has_keyboard {
        return vec![Bar::of(rows::fit(&path, columns, marks.ellipsis))];
    }
    if let Some(back_start) = columns.checked_sub(rows::width(&back))
        && rows::width(&path) < back_start
    {
        let row = rows::spread(&path, &back, columns, marks.ellipsis);
        return vec![Bar::clickable(row, back_start..columns, Command::Back)];
    }

    // The agent's own name matters most, so its ancestors are dropped first.
    while rows::width(&path) > columns && ancestors.iter().any(|name| name != marks.ellipsis) {
        ancestors.retain(|name| name != marks.ellipsis);
        ancestors[0] = marks.ellipsis.to_owned();
        path = path_pieces(&ancestors, &own, marks);
    }
    vec![
        Bar::clickable(back.to_vec(), 0..rows::width(&back), Command::Back),
        Bar::of(rows::fit(&path, columns, marks.ellipsis)),
    ]
}

fn path_pieces(ancestors: &[String], own: &str, marks: &Marks) -> [Piece; 3] {
    let ancestors: String = ancestors.iter().flat_map(|name| [name, marks.path]).collect();
    [
        piece(format!("{} ", marks.branch), ACCENT.bold()),
        piece(ancestors, PLAIN),
        piece(own, STRONG),
    ]
}
