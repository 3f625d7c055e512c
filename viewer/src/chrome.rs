//! The rows above and below the transcript. Their click targets are built with them.

use std::ops::Range;

use ratatui::style::Style;
use subagents_core::text;
use subagents_core::time::{self, Time};

use crate::host::{Intent, Offer};
use crate::input::Command;
use crate::render::rows::{self, Piece, Row, one_line, piece};
use crate::theme::{ACCENT, ATTENTION, BUTTON, FAINT, PLAIN, STRONG};
use crate::viewer::{Mode, Viewer};

const DRAFT_ROWS: usize = 4;
const MESSAGE_LINES: usize = 4;

#[derive(Default)]
pub struct Bar {
    pub row: Row,
    pub targets: Vec<(Range<usize>, Command)>,
}

impl Bar {
    pub fn of(row: impl Into<Row>) -> Self {
        Self { row: row.into(), targets: Vec::new() }
    }

    /// Adds a button, if there is room for it.
    fn button(&mut self, label: &str, style: Style, command: Command, columns: usize) {
        let start = rows::width(&self.row.spans);
        let end = start + text::width(label);
        if end <= columns {
            self.row.spans.extend([piece(label, style), piece("  ", PLAIN)]);
            self.targets.push((start..end, command));
        }
    }
}

pub fn head(viewer: &Viewer, columns: usize, now: Time) -> Vec<Bar> {
    let (header, marks) = (viewer.header(), viewer.marks);
    let line = |pieces: &[Piece]| Bar::of(rows::fit(pieces, columns, marks.ellipsis));
    let mut bars = title(viewer, columns);

    let state = match &header.ended {
        Some(ended) => Some(marks.ending(ended.status)),
        None => header.status.map(|status| marks.status(status)),
    };
    let until = header.ended.as_ref().map_or(now, |ended| ended.at);
    let age = header.started.map(|started| time::precise(until.since(started)));
    let mut facts: Vec<Piece> = state.map(|(word, style)| piece(word, style)).into_iter().collect();
    for fact in age.iter().chain(&header.facts) {
        let dot = if facts.is_empty() { "" } else { marks.dot };
        facts.push(piece(format!("{dot}{}", one_line(fact)), FAINT));
    }
    bars.push(line(&facts));

    if let Some(question) = &header.parent_question {
        let text = format!("? The main agent is asking: {}", one_line(question));
        bars.push(Bar {
            targets: vec![(0..columns, Command::Back)],
            ..line(&[piece(text, ATTENTION)])
        });
    }
    for warning in header.warnings.iter().chain(&viewer.reader.document.window.error) {
        bars.push(line(&[piece("! ", ATTENTION), piece(one_line(warning), PLAIN)]));
    }
    bars.push(rule(viewer, columns));
    bars
}

/// The path and the way back: on one row if they fit, else the way back comes first.
fn title(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let marks = viewer.marks;
    let back = [piece(format!(" {} {} ", marks.back, viewer.options.back_label), BUTTON)];
    let mut names: Vec<String> = viewer.header().path.iter().map(|name| one_line(name)).collect();
    let own = names.pop().unwrap_or_default();
    let path = |ancestors: &[String]| {
        let ancestors: String = ancestors.iter().flat_map(|name| [name, marks.path]).collect();
        [
            piece(format!("{} ", marks.branch), ACCENT.bold()),
            piece(ancestors, PLAIN),
            piece(&own, STRONG),
        ]
    };
    if let Some(start) = columns.checked_sub(rows::width(&back))
        && rows::width(&path(&names)) < start
    {
        let row = rows::spread(&path(&names), &back, columns, marks.ellipsis);
        return vec![Bar { row, targets: vec![(start..columns, Command::Back)] }];
    }
    // The agent's own name matters most, so its ancestors give way.
    while rows::width(&path(&names)) > columns && names.iter().any(|name| name != marks.ellipsis) {
        names.retain(|name| name != marks.ellipsis);
        names[0] = marks.ellipsis.to_owned();
    }
    let targets = vec![(0..rows::width(&back), Command::Back)];
    let path = rows::fit(&path(&names), columns, marks.ellipsis);
    vec![Bar { row: back.to_vec().into(), targets }, Bar::of(path)]
}

fn rule(viewer: &Viewer, columns: usize) -> Bar {
    Bar::of(piece(viewer.marks.rule.repeat(columns), FAINT))
}

pub fn foot(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let mut bars = vec![rule(viewer, columns)];
    let wrapped = |label: &str, pieces: &[Piece]| {
        let margin = [piece(" ".repeat(label.len()), PLAIN)];
        let rows = rows::wrap(pieces, &[piece(label, ACCENT.bold())], &margin, columns);
        let hidden = rows.len().saturating_sub(DRAFT_ROWS);
        rows.into_iter().skip(hidden).map(Bar::of)
    };
    let field = |label, text: &str| {
        wrapped(label, &[piece(text.replace('\n', " "), PLAIN), piece("_", STRONG)])
    };
    if let Some(message) = &viewer.message {
        for line in message.lines().take(MESSAGE_LINES) {
            bars.extend(wrapped("", &[piece(one_line(line), STRONG)]));
        }
    }
    match &viewer.mode {
        Mode::Searching(query) => bars.extend(field("/", query)),
        Mode::Steering { .. } => {
            bars.extend(field("Steer: ", &viewer.draft));
            bars.push(Bar::of(piece("Enter sends  Esc keeps the draft", FAINT)));
        }
        Mode::Confirming { intent, .. } => {
            let question = match intent {
                Intent::Answer { allow: true, .. } => "Allow this request?  ",
                Intent::Answer { allow: false, .. } => "Deny this request?  ",
                Intent::Choose { always: true, .. } => "Always allow this?  ",
                Intent::Choose { .. } => "Send this answer?  ",
                Intent::Undo(_) => "Undo these edits?  ",
                Intent::Redo(_) => "Put its edits back?  ",
                _ => "Cancel this agent?  ",
            };
            if let Intent::Choose { always, chosen, .. } = intent {
                let rule = viewer.header().choices.always.clone().filter(|_| *always);
                bars.extend(wrapped(
                    "",
                    &[piece(one_line(&rule.unwrap_or(chosen.join("; "))), PLAIN)],
                ));
            }
            let mut bar = Bar::of(piece(question, ATTENTION));
            if question.len() + " Enter Yes   Esc No".len() > columns {
                bars.push(std::mem::take(&mut bar));
            }
            bar.button(" Enter Yes ", BUTTON, Command::Confirm, columns);
            bar.button("Esc No", PLAIN, Command::Dismiss, columns);
            bars.push(bar);
        }
        Mode::Help => bars.push(Bar::of(piece("Any key closes this help", FAINT))),
        Mode::Reading => {
            bars.extend(request(viewer, columns));
            bars.extend(options(viewer, columns));
            bars.push(hints(viewer, columns));
        }
    }
    bars
}

fn request(viewer: &Viewer, columns: usize) -> Option<Bar> {
    let request = viewer.header().request.as_ref()?;
    let mut bar = Bar::of(piece("? ", ATTENTION));
    let note = match &request.answer {
        Offer::Unavailable(reason) => reason,
        Offer::Hidden => &request.text,
        Offer::Available => {
            let question = viewer.header().choices.questions.get(viewer.chosen.len());
            if question.is_none() {
                bar.button(" a Allow ", BUTTON, Command::Answer { allow: true }, columns);
            }
            if viewer.header().choices.always.is_some() {
                bar.button(" A Always ", BUTTON, Command::AllowAlways, columns);
            }
            bar.button(" d Deny ", BUTTON, Command::Answer { allow: false }, columns);
            question.map_or(&request.text, |it| &it.question)
        }
    };
    bar.row.spans.push(piece(one_line(note), PLAIN));
    bar.row.spans = rows::fit(&bar.row.spans, columns, viewer.marks.ellipsis);
    Some(bar)
}

/// A row for each option of the question that is to be answered next.
fn options(viewer: &Viewer, columns: usize) -> impl Iterator<Item = Bar> {
    let header = viewer.header();
    let is_offered = header.request.as_ref().is_some_and(|it| it.answer == Offer::Available);
    let question = header.choices.questions.get(viewer.chosen.len()).filter(|_| is_offered);
    question.into_iter().flat_map(|it| &it.options).take(9).enumerate().map(
        move |(index, option)| {
            let pieces = [
                piece(format!(" {} ", index + 1), BUTTON),
                piece(format!(" {}", one_line(option)), PLAIN),
            ];
            let row = rows::fit(&pieces, columns, viewer.marks.ellipsis).into();
            Bar { row, targets: vec![(0..columns, Command::Choose(index))] }
        },
    )
}

fn hints(viewer: &Viewer, columns: usize) -> Bar {
    if let Some(changes) = &viewer.changes {
        let mut bar = Bar::default();
        for (label, command, _) in changes.hints().into_iter().filter(|hint| hint.2) {
            bar.button(label, FAINT, command, columns);
        }
        return bar;
    }
    let (reader, header) = (&viewer.reader, viewer.header());
    let position = match &reader.scan {
        Some(scan) => format!("searching {}%", scan.percent(reader.document.window.size)),
        None if !reader.is_following() => format!("{}%  End follows", reader.percent()),
        None if viewer.is_live() => "following".into(),
        None => "end".into(),
    };
    let room = columns.saturating_sub(position.len() + 3);
    let mut bar = Bar::default();
    for (label, command, offered) in [
        ("Esc back", Command::Back, reader.needle().is_none()),
        ("n next", Command::FindNext { forwards: true }, reader.needle().is_some()),
        ("? help", Command::Help, true),
        ("s steer", Command::Steer, header.steer == Offer::Available),
        ("x cancel", Command::Cancel, header.cancel == Offer::Available),
        ("c changes", Command::Changes, header.changes == Offer::Available),
        ("/ search", Command::Search, true),
        ("o open all", Command::ToggleAll, true),
        ("Home prompt", Command::Start, true),
    ] {
        if offered {
            bar.button(label, FAINT, command, room);
        }
    }
    bar.targets.push((room..columns, Command::Follow));
    bar.row = rows::spread(&bar.row.spans, &[piece(position, FAINT)], columns, "");
    bar
}

/// The files that an undo or a redo is about to write, each path whole.
pub fn paths(paths: &[String], columns: usize, height: usize) -> Vec<Bar> {
    let margins = [[piece("  ", PLAIN)], [piece("    ", PLAIN)]];
    let path =
        |it: &String| rows::wrap(&[piece(one_line(it), PLAIN)], &margins[0], &margins[1], columns);
    let rows: Vec<Row> = paths.iter().flat_map(path).collect();
    let scrolls = if rows.len() >= height { " (Down scrolls)" } else { "" };
    let title = format!("This writes or deletes {}{scrolls}:", text::plural(paths.len(), "file"));
    let title = rows::wrap(&[piece(title, STRONG)], &[], &[], columns);
    title.into_iter().chain(rows).map(Bar::of).collect()
}

const CHANGES_KEYS: [(&str, &str); 6] = [
    ("Esc", "Back to the transcript"),
    ("Tab  Shift-Tab", "Next file, previous file"),
    ("Up Down  k j", "Scroll, as the wheel does"),
    ("PgUp PgDn  Space", "Scroll by a page"),
    ("u  U", "Undo this file or all, then Enter"),
    ("r", "Redo what was last undone"),
];

pub fn help(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let header = viewer.header();
    let mut keys = vec![
        ("Esc  q  b", viewer.options.back_label.as_str()),
        ("Up Down  k j", "Scroll, as the wheel does"),
        ("PgUp PgDn  Space", "Scroll by a page"),
        ("Home  g", "Go to the prompt"),
        ("End  G", "Go to the end and follow"),
        ("Tab  Shift-Tab", "Select a tool call"),
        ("Enter  click", "Open or fold it"),
        ("o", "Open or fold them all"),
        ("/  n  N", "Search, next match, previous match"),
        ("a  d", "Allow or deny a request, then Enter"),
        ("A  1-9", "Always allow, or choose an option, where offered"),
    ];
    if viewer.changes.is_some() {
        keys = CHANGES_KEYS.into();
    }
    for (key, offer, effect) in [
        ("c", &header.changes, "Show or hide the files that it changed"),
        ("s", &header.steer, "Steer: send this agent a message"),
        ("x", &header.cancel, "Cancel this agent, then Enter"),
    ] {
        match offer {
            Offer::Available => keys.push((key, effect)),
            Offer::Unavailable(reason) => keys.push((key, reason)),
            Offer::Hidden => {}
        }
    }
    let row = |(key, effect)| {
        let margins = [key, ""].map(|key| [piece(format!("{key:18}"), STRONG)]);
        rows::wrap(&[piece(one_line(effect), PLAIN)], &margins[0], &margins[1], columns)
    };
    keys.into_iter().flat_map(row).map(Bar::of).collect()
}
