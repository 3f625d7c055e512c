//! The rows below the transcript: messages, what is being typed or confirmed, and the keys.

use super::Bar;
use crate::host::Offer;
use crate::input::Command;
use crate::render::rows::{self, one_line, piece};
use crate::search::Direction;
use crate::theme::{ATTENTION, BUTTON, FAINT, PLAIN};
use crate::viewer::{Mode, Viewer};

pub fn foot(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let mut bars = vec![Bar::rule(viewer.marks, columns)];
    if let Some(message) = &viewer.message {
        bars.extend(Bar::message(message, columns));
    }
    match &viewer.mode {
        Mode::Searching(query) => bars.extend(Bar::text_field("/", query, columns)),
        Mode::Steering { .. } => {
            bars.extend(Bar::text_field("Steer: ", &viewer.draft, columns));
            bars.push(Bar::of(piece("Enter sends  Esc keeps the draft", FAINT)));
        }
        Mode::Cancelling { .. } => bars.extend(confirmation(viewer, columns)),
        // The dialog has a rule and buttons of its own.
        Mode::Answering(_) => _ = bars.remove(0),
        Mode::Reading if !viewer.has_keyboard => {
            bars.push(Bar::of(piece("A click, or v, brings the keyboard here", FAINT)));
        }
        Mode::Help => bars.push(Bar::of(piece("Any key closes this help", FAINT))),
        Mode::Reading => {
            bars.extend(request(viewer, columns));
            bars.push(hints(viewer, columns));
        }
    }
    bars
}

fn confirmation(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let name = viewer.header().path.last().map_or("this agent", String::as_str);
    let question = piece(format!("Cancel {}?", one_line(name)), ATTENTION);
    let mut buttons = Bar::default();
    buttons.button(" Enter Yes ", BUTTON, Command::Confirm, columns);
    buttons.button("Esc No", PLAIN, Command::Dismiss, columns);
    vec![Bar::of(rows::fit(&[question], columns, viewer.marks.ellipsis)), buttons]
}

fn request(viewer: &Viewer, columns: usize) -> Option<Bar> {
    let request = viewer.header().request.as_ref()?;
    let mut bar = Bar::of(piece("? ", ATTENTION));
    let note = match &request.answer {
        Offer::Unavailable(reason) => reason,
        Offer::Hidden => &request.text,
        Offer::Available => {
            bar.button(" a Answer ", BUTTON, Command::Answer, columns);
            &request.text
        }
    };
    bar.row.spans.push(piece(one_line(note), PLAIN));
    bar.row.spans = rows::fit(&bar.row.spans, columns, viewer.marks.ellipsis);
    Some(bar)
}

/// As many keys as fit, and the reader's position at the right.
fn hints(viewer: &Viewer, columns: usize) -> Bar {
    let header = viewer.header();
    let position = position(viewer);
    let room = columns.saturating_sub(position.len() + 3);

    let mut bar = Bar::default();
    if viewer.reader.needle().is_some() {
        bar.hint("n next", Command::FindNext(Direction::Forwards), room);
    } else {
        bar.hint("Esc back", Command::Back, room);
    }
    bar.hint("? help", Command::Help, room);
    if header.steer == Offer::Available {
        bar.hint("s steer", Command::Steer, room);
    }
    if header.cancel == Offer::Available {
        bar.hint("x cancel", Command::Cancel, room);
    }
    if header.review == Offer::Available {
        bar.hint("c review", Command::Review, room);
    }
    bar.hint("/ search", Command::Search, room);
    bar.hint("o open all", Command::ToggleAll, room);
    bar.hint("Home prompt", Command::Start, room);

    bar.targets.push((room..columns, Command::Follow));
    bar.row = rows::spread(&bar.row.spans, &[piece(position, FAINT)], columns, "");
    bar
}

fn position(viewer: &Viewer) -> String {
    let reader = &viewer.reader;
    match &reader.scan {
        Some(scan) => format!("searching {}%", scan.percent(reader.document.window.size)),
        None if !reader.is_following() => format!("{}%  End follows", reader.percent()),
        None if viewer.is_live() => "following".into(),
        None => "end".into(),
    }
}
