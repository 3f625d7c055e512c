//! The screen: a heading, a screenful of the list, details, and the bar.

mod details;
mod dialogs;
mod glyphs;
mod line;
mod rows;
pub mod theme;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::time::{self, Time};
use subagents_core::wire::List;

pub(crate) use self::details::view_text;
use self::glyphs::Glyphs;
pub use self::line::{Ink, Line};
use crate::App;
use crate::host::Key;
use crate::outline::Target;

/// Below this many rows, the details take no room until there are some to show.
const ROOM_FOR_DETAILS: usize = 18;

#[derive(Debug, Default)]
pub struct Frame {
    pub lines: Vec<Line>,
    pub(crate) columns: usize,
    pub(crate) top: usize,
    pub(crate) dialog_top: usize,
    pub(crate) items_shown: usize,
    pub(crate) list_height: usize,
    /// The agents on the screen.
    pub(crate) agents: BTreeSet<AgentId>,
    /// Their main agents, if the list is longer than the screen.
    pub(crate) mains: Option<BTreeSet<AgentId>>,
    /// When something on the screen will have aged.
    pub(crate) stale_at: Option<Time>,
}

impl Frame {
    pub(crate) fn target_at(&self, line: usize, column: usize) -> Option<Target> {
        self.lines.get(line)?.target_at(column)
    }
}

struct Painter<'a> {
    app: &'a App,
    glyphs: &'static Glyphs,
    columns: usize,
    now: Time,
    hovered: Option<Target>,
    stale_at: Cell<Option<Time>>,
}

pub(crate) fn frame(app: &App, rows: usize, columns: usize, now: Time) -> Frame {
    let painter = Painter {
        app,
        glyphs: if app.settings.ascii { &glyphs::ASCII } else { &glyphs::UNICODE },
        // The last column stays empty, to set the sidebar off from its neighbour.
        columns: columns.saturating_sub(1),
        now,
        hovered: app.hover.and_then(|(line, column)| app.frame.target_at(line, column)),
        stale_at: Cell::new(app.notice.as_ref().map(|(_, until)| *until)),
    };
    let mut frame = Frame { columns, top: app.top, ..Frame::default() };
    match (&app.unusable, &app.dialog) {
        (Some(reason), _) => frame.lines = painter.paragraph(Ink::Plain, reason),
        (None, Some(dialog)) => painter.dialog(dialog, rows, &mut frame),
        (None, None) => painter.list_screen(rows, &mut frame),
    }
    frame.lines.truncate(rows);
    frame.stale_at = painter.stale_at.get();
    frame
}

/// The first item to show so that item `last` is the last one on a screen of `height` lines.
pub(crate) fn lowest_top(app: &App, last: usize, height: usize) -> usize {
    let mut used = 0;
    let fits = |index: &usize| {
        used += app.items.get(*index).map_or(0, |item| rows::height(app, item));
        used <= height
    };
    (0..=last).rev().take_while(fits).last().unwrap_or(last)
}

impl Painter<'_> {
    fn line(&self) -> Line {
        Line::new(self.columns, self.glyphs.ellipsis)
    }

    fn indented(&self) -> Line {
        self.line().put(Ink::Plain, " ")
    }

    fn paragraph(&self, ink: Ink, words: &str) -> Vec<Line> {
        let columns = self.columns.saturating_sub(1);
        let lines = words
            .lines()
            .flat_map(|line| if line.is_empty() { vec![""] } else { text::wrap(line, columns) });
        lines.map(|line| self.indented().put(ink, line)).collect()
    }

    /// A rule, with a note at its right end.
    fn rule(&self, note: &str) -> Line {
        let line = self.indented();
        let length = line.room().saturating_sub(text::width(note));
        line.put(Ink::Faint, &self.glyphs.rule.repeat(length)).put(Ink::Faint, note)
    }

    fn repaint_at(&self, at: Time) {
        // Ages turn over on the same beat, so that a screen of them costs one paint a second.
        let beat = Time::from_secs(at.0.saturating_add(999_999).div_euclid(1_000_000));
        self.stale_at.set(Some(self.stale_at.get().map_or(beat, |set| set.min(beat))));
    }

    fn age(&self, since: Time) -> String {
        let age = self.now.since(since);
        let seconds = age.as_secs();
        let next = if seconds < 60 {
            Duration::from_micros(1)
        } else {
            Duration::from_secs(60 - seconds % 60)
        };
        self.repaint_at(self.now + next);
        time::brief(age)
    }

    fn list_screen(&self, rows: usize, frame: &mut Frame) {
        let app = self.app;
        let mut details = self.details();
        let usual = if self.columns < 28 { 7 } else { 5 };
        if rows >= ROOM_FOR_DETAILS {
            // A fixed height keeps rows from moving under the pointer; only a message may grow.
            let height = if app.notice.is_some() { details.len().max(usual) } else { usual };
            details.resize(height.min(rows / 2), self.line());
        } else {
            let wanted = app.notice.is_some() || self.subject().is_some();
            details.truncate(if wanted { rows.saturating_sub(4) / 2 } else { 0 });
        }
        frame.list_height = rows.saturating_sub(4 + details.len());
        frame.top =
            app.top.min(lowest_top(app, app.items.len().saturating_sub(1), frame.list_height));

        let mut list = Vec::new();
        for item in &app.items[frame.top..] {
            let lines = self.item(item);
            if list.len() + lines.len() > frame.list_height && !list.is_empty() {
                break;
            }
            list.extend(lines);
            frame.items_shown += 1;
            frame.agents.extend(item.target().and_then(Target::agent));
        }
        let below = app.items.len() - frame.top - frame.items_shown;
        if frame.top > 0 || below > 0 {
            let main = |id: &AgentId| app.roster.lineage(*id).last().map(|row| row.id);
            frame.mains = Some(frame.agents.iter().filter_map(main).collect());
        } else if frame.agents.is_empty() {
            list.extend(self.empty_state());
        }
        list.resize(frame.list_height, self.line());

        let more =
            |arrow, count| if count > 0 { format!(" {arrow} {count} more") } else { String::new() };
        let above = self.line().put_right(Ink::Faint, &more(self.glyphs.up, frame.top));
        frame.lines = vec![self.heading(), above];
        frame.lines.extend(list);
        frame.lines.push(self.rule(&more(self.glyphs.down, below)));
        frame.lines.extend(details);
        frame.lines.push(self.bar());
    }

    fn heading(&self) -> Line {
        let counts = self.app.roster.below(None);
        let line = self
            .indented()
            .put(if self.app.own_pane.focused { Ink::Accent } else { Ink::Strong }, "Agents");
        let said = |count, word| if count > 0 { format!("{count} {word}") } else { String::new() };
        let (waiting, mut busy) = (said(counts.waiting, "waiting"), said(counts.busy, "busy"));
        if !waiting.is_empty() && !busy.is_empty() {
            busy.insert_str(0, self.glyphs.separator);
        }
        if waiting.len() + text::width(&busy) >= line.room() {
            busy.clear();
        }
        let line = line.pad_leaving(waiting.len() + text::width(&busy));
        line.aim(Target::Key(Key::Char('w')))
            .put(Ink::Waiting, &waiting)
            .aim(None)
            .put(Ink::Faint, &busy)
    }

    fn empty_state(&self) -> Vec<Line> {
        if self.app.roster.mains().any(|(main, _)| self.app.roster.is_active(main)) {
            let words = "\nNo agents in this session.\n\nThe Agents list has those elsewhere.";
            return self.paragraph(Ink::Faint, words);
        }
        let words = "\nNo agents yet.\n\nPrompt one in any pane, and its subagents appear here.\n\n\
            If they do not, run\nzellij-subagents doctor";
        self.paragraph(Ink::Faint, words)
    }

    fn bar(&self) -> Line {
        let shared = &self.app.shared;
        let switch = |line: Line, target, name: &str, on: bool| match on {
            true => line.aim(target).put(Ink::Accent, &format!("[{name}]")),
            false => line.aim(target).put(Ink::Faint, &format!(" {name} ")),
        };
        let mut line = self.indented();
        for (list, name) in [(List::Tabs, "Tabs"), (List::Agents, "Agents")] {
            line = switch(line, Target::List(list), name, shared.list == list);
        }
        if line.room() >= 10 {
            line = switch(
                line.aim(None).put(Ink::Plain, " "),
                Target::Key(Key::Char('e')),
                "Ended",
                shared.show_ended,
            );
        }
        let help = if line.room() >= 7 { "? help" } else { "?" };
        line.aim(None)
            .pad_leaving(help.len())
            .aim(Target::Key(Key::Char('?')))
            .put(Ink::Faint, help)
    }
}
