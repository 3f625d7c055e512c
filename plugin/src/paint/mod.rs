//! The screen: the list, a dialog or the rail.

mod agent_row;
mod details;
mod dialogs;
mod glyphs;
mod line;
mod list;
mod outcome;
mod rail;
mod rate_limits;
mod rows;
pub mod theme;

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::time::{self, Time};

pub(crate) use self::details::view_text;
use self::glyphs::Glyphs;
pub use self::line::{Ink, Line};
pub(crate) use self::rows::unseen_failure;
use crate::App;
use crate::host::Point;
use crate::outline::Target;
use crate::own_pane::LIST_COLUMNS;
use crate::request::RequestDialog;

#[derive(Debug, Default)]
pub struct Frame {
    pub lines: Vec<Line>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) top: usize,
    pub dialog_top: usize,
    pub(crate) items_shown: usize,
    /// The agents on the screen.
    pub(crate) agents: BTreeSet<AgentId>,
    /// Their main agents, if the list is longer than the screen.
    pub(crate) mains: Option<BTreeSet<AgentId>>,
    /// When something on the screen will have aged.
    pub(crate) stale_at: Option<Time>,
}

impl Frame {
    pub(crate) fn target_at(&self, point: Point) -> Option<Target> {
        self.lines.get(point.line)?.target_at(point.column)
    }
}

struct Painter<'a> {
    app: &'a App,
    glyphs: &'static Glyphs,
    columns: usize,
    now: Time,
    hovered: Option<Target>,
    stale_at: Cell<Option<Time>>,
    /// The agents above any agent that waits below the screen.
    over_waiting: OnceCell<BTreeSet<AgentId>>,
}

/// A request's dialog by itself, for a child's view. `size` is in rows and columns.
pub fn request(
    request: &RequestDialog,
    name: &str,
    ascii: bool,
    top: usize,
    size: (usize, usize),
) -> Frame {
    let mut app = App::default();
    app.settings.ascii = ascii;
    let painter = Painter::new(&app, size.1, Time::default());
    let mut frame = Frame::default();
    painter.dialog_of(painter.answerable_request(request, name), top, size.0, &mut frame);
    frame.lines.truncate(size.0);
    frame
}

pub(crate) fn frame(app: &App, rows: usize, columns: usize, now: Time) -> Frame {
    let painter = Painter::new(app, columns, now);
    let mut frame = Frame { rows, columns, top: app.top, ..Frame::default() };
    match (&app.unusable, &app.dialog) {
        (Some(reason), _) => frame.lines = painter.paragraph(Ink::Plain, reason),
        (None, _) if columns < LIST_COLUMNS => painter.rail(rows, &mut frame),
        (None, Some(dialog)) => painter.dialog(dialog, rows, &mut frame),
        (None, None) => painter.list_screen(rows, &mut frame),
    }
    frame.lines.truncate(rows);
    frame.stale_at = painter.stale_at.get();
    frame
}

impl<'a> Painter<'a> {
    fn new(app: &'a App, columns: usize, now: Time) -> Self {
        Self {
            app,
            glyphs: if app.settings.ascii { &glyphs::ASCII } else { &glyphs::UNICODE },
            // The last column stays empty, to set the sidebar off from its neighbour.
            columns: columns.saturating_sub(1),
            now,
            hovered: app.hovered_target(),
            stale_at: Cell::new(app.notice.as_ref().map(|notice| notice.until)),
            over_waiting: OnceCell::new(),
        }
    }

    fn line(&self) -> Line {
        Line::new(self.columns, self.glyphs.ellipsis)
    }

    fn indented(&self) -> Line {
        self.line().put(Ink::Plain, " ")
    }

    fn paragraph(&self, ink: Ink, words: &str) -> Vec<Line> {
        let columns = self.columns.saturating_sub(1);
        let mut lines = Vec::new();
        for line in words.lines() {
            if line.is_empty() {
                lines.push(self.indented());
            }
            for part in text::wrap(line, columns) {
                lines.push(self.indented().put(ink, part));
            }
        }
        lines
    }

    /// A rule, with notes at its right end.
    fn rule(&self, note: &str, warning: &str) -> Line {
        let line = self.indented();
        let length = line.room().saturating_sub(text::width(note) + text::width(warning));
        line.put(Ink::Faint, &self.glyphs.rule.repeat(length))
            .put(Ink::Waiting, warning)
            .put(Ink::Faint, note)
    }

    fn repaint_at(&self, at: Time) {
        // Ages turn over on the same beat, so that a screen of them costs one paint a second.
        let beat = Time::from_secs(at.0.saturating_add(999_999).div_euclid(1_000_000));
        self.stale_at.set(Some(self.stale_at.get().map_or(beat, |set| set.min(beat))));
    }

    fn repaint_next_second(&self) {
        self.repaint_at(self.now.just_after());
    }

    /// How long ago `since` was. The screen is painted again when that text changes.
    fn age(&self, since: Time) -> String {
        let age = self.now.since(since);
        let seconds = age.as_secs();
        if seconds < 60 {
            self.repaint_next_second();
        } else {
            self.repaint_at(self.now + Duration::from_secs(60 - seconds % 60));
        }
        time::brief(age)
    }
}
