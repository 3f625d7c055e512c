//! The rows below the transcript: messages, what is being typed or confirmed, and the keys.

use subagents_core::wire::MultipleChoice;

use super::Bar;
use crate::host::{Intent, Offer};
use crate::input::{Answer, Command};
use crate::render::rows::{self, one_line, piece};
use crate::search::Direction;
use crate::theme::{ATTENTION, BUTTON, FAINT, PLAIN};
use crate::viewer::{Mode, Viewer};

/// Each option has a digit for its key.
const MOST_OPTIONS: usize = 9;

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
        Mode::Confirming { intent, .. } => bars.extend(confirmation(viewer, intent, columns)),
        Mode::Help => bars.push(Bar::of(piece("Any key closes this help", FAINT))),
        Mode::Reading => {
            bars.extend(request(viewer, columns));
            bars.extend(options(viewer, columns));
            bars.push(hints(viewer, columns));
        }
    }
    bars
}

fn confirmation(viewer: &Viewer, intent: &Intent, columns: usize) -> Vec<Bar> {
    let mut bars = Vec::new();
    if let Intent::Choose { always, chosen, .. } = intent {
        let answer = match &viewer.header().choices.always {
            Some(rule) if *always => one_line(rule),
            _ => one_line(&chosen.join("; ")),
        };
        bars.extend(Bar::wrapped("", &[piece(answer, PLAIN)], columns));
    }

    let question = match intent {
        Intent::Answer { allow: true, .. } => "Allow this request?  ",
        Intent::Answer { allow: false, .. } => "Deny this request?  ",
        Intent::Choose { always: true, .. } => "Always allow this?  ",
        Intent::Choose { .. } => "Send this answer?  ",
        _ => "Cancel this agent?  ",
    };
    let mut bar = Bar::of(piece(question, ATTENTION));
    let buttons_need_own_row = question.len() + " Enter Yes   Esc No".len() > columns;
    if buttons_need_own_row {
        bars.push(bar);
        bar = Bar::default();
    }
    bar.button(" Enter Yes ", BUTTON, Command::Confirm, columns);
    bar.button("Esc No", PLAIN, Command::Dismiss, columns);
    bars.push(bar);
    bars
}

/// The question of the request that is to be answered next, if it has any.
fn next_question(viewer: &Viewer) -> Option<&MultipleChoice> {
    viewer.header().choices.questions.get(viewer.chosen.len())
}

fn request(viewer: &Viewer, columns: usize) -> Option<Bar> {
    let request = viewer.header().request.as_ref()?;
    let mut bar = Bar::of(piece("? ", ATTENTION));
    let note = match &request.answer {
        Offer::Unavailable(reason) => reason,
        Offer::Hidden => &request.text,
        Offer::Available => {
            let question = next_question(viewer);
            if question.is_none() {
                bar.button(" a Allow ", BUTTON, Command::Answer(Answer::Allow), columns);
            }
            if viewer.header().choices.always.is_some() {
                bar.button(" A Always ", BUTTON, Command::Answer(Answer::AllowAlways), columns);
            }
            bar.button(" d Deny ", BUTTON, Command::Answer(Answer::Deny), columns);
            question.map_or(&request.text, |asked| &asked.question)
        }
    };
    bar.row.spans.push(piece(one_line(note), PLAIN));
    bar.row.spans = rows::fit(&bar.row.spans, columns, viewer.marks.ellipsis);
    Some(bar)
}

/// A row for each option of the next question.
fn options(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let mut bars = Vec::new();
    if let Some(request) = &viewer.header().request
        && request.answer == Offer::Available
        && let Some(question) = next_question(viewer)
    {
        for (index, option) in question.options.iter().take(MOST_OPTIONS).enumerate() {
            let digit = piece(format!(" {} ", index + 1), BUTTON);
            let label = piece(format!(" {}", one_line(option)), PLAIN);
            let row = rows::fit(&[digit, label], columns, viewer.marks.ellipsis);
            bars.push(Bar::clickable(row, 0..columns, Command::Answer(Answer::Choose(index))));
        }
    }
    bars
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
