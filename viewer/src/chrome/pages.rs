//! Pages that take the transcript's place for a moment.

use subagents_core::text;

use super::Bar;
use crate::host::Offer;
use crate::render::rows::{self, one_line, piece};
use crate::theme::{ATTENTION, PLAIN, STRONG};
use crate::viewer::Viewer;

/// Keys, and what they do.
const TRANSCRIPT_KEYS: [(&str, &str); 10] = [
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
const CHANGES_KEYS: [(&str, &str); 6] = [
    ("Esc", "Back to the transcript"),
    ("Tab  Shift-Tab", "Next file, previous file"),
    ("Up Down  k j", "Scroll, as the wheel does"),
    ("PgUp PgDn  Space", "Scroll by a page"),
    ("u  U", "Undo this file or all, then Enter"),
    ("r", "Redo what was last undone"),
];
const KEY_COLUMNS: usize = 18;

pub fn help(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let header = viewer.header();
    let mut keys = Vec::new();
    if viewer.changes.is_some() {
        keys.extend(CHANGES_KEYS);
    } else {
        keys.push(("Esc  q  b", viewer.options.back_label.as_str()));
        keys.extend(TRANSCRIPT_KEYS);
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

    let margin = [piece(" ".repeat(KEY_COLUMNS), STRONG)];
    let mut bars = Vec::new();
    for (key, effect) in keys {
        let label = [piece(format!("{key:KEY_COLUMNS$}"), STRONG)];
        let rows = rows::wrap(&[piece(one_line(effect), PLAIN)], &label, &margin, columns);
        bars.extend(rows.into_iter().map(Bar::of));
    }
    bars
}

/// The files that an undo or a redo is about to write, each path whole.
pub fn paths(paths: &[String], cautions: &[String], columns: usize, height: usize) -> Vec<Bar> {
    let mut above = Vec::new();
    for caution in cautions {
        above.extend(rows::wrap(&[piece(one_line(caution), ATTENTION)], &[], &[], columns));
    }

    let first_margin = [piece("  ", PLAIN)];
    let later_margin = [piece("    ", PLAIN)];
    let mut rows = Vec::new();
    for path in paths {
        let path = [piece(one_line(path), PLAIN)];
        rows.extend(rows::wrap(&path, &first_margin, &later_margin, columns));
    }

    let scrolls = if above.len() + rows.len() >= height { " (Down scrolls)" } else { "" };
    let title = format!("This writes or deletes {}{scrolls}:", text::plural(paths.len(), "file"));
    let title = rows::wrap(&[piece(title, STRONG)], &[], &[], columns);
    above.into_iter().chain(title).chain(rows).map(Bar::of).collect()
}
