//! The page of keys, which takes the transcript's place for a moment.

use super::Bar;
use crate::host::Offer;
use crate::viewer::Viewer;

/// Keys, and what they do.
const TRANSCRIPT_KEYS: [(&str, &str); 9] = [
    ("Up Down  k j", "Scroll, as the wheel does"),
    ("PgUp PgDn  Space", "Scroll by a page"),
    ("Home  g", "Go to the prompt"),
    ("End  G", "Go to the end and follow"),
    ("Tab  Shift-Tab", "Select a tool call"),
    ("Enter  click", "Open or fold it"),
    ("o", "Open or fold them all"),
    ("/  n  N", "Search, next match, previous match"),
    ("a", "Answer its request"),
];

pub fn help(viewer: &Viewer, columns: usize) -> Vec<Bar> {
    let header = viewer.header();
    let mut keys = vec![("Esc  q  b", viewer.options.back_label.as_str())];
    keys.extend(TRANSCRIPT_KEYS);
    for (key, offer, effect) in [
        ("c", &header.review, "Review its changes"),
        ("s", &header.steer, "Steer: send this agent a message"),
        ("x", &header.cancel, "Cancel this agent, then Enter"),
    ] {
        match offer {
            Offer::Available => keys.push((key, effect)),
            Offer::Unavailable(reason) => keys.push((key, reason)),
            Offer::Hidden => {}
        }
    }
    Bar::keys(&keys, columns)
}
