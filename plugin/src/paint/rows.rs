//! One item of the list, as one line or a few. `agent_row` writes what an agent's lines say.

use std::time::Duration;

use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::tree::Unseen;
use subagents_core::wire::Row;

use super::agent_row::{Fold, IN_REVIEW, NAME_COLUMNS};
use super::{Ink, Line, Painter};
use crate::outline::{Branch, Item, Target};
use crate::tree::safe_title;
use crate::{App, likeness};

/// The columns that a child's row needs for its gutter, fork, mark and age.
const BESIDE_NAME: usize = 9;

/// This must agree with `Painter::lines_below`, which is too slow to run for every item.
pub(super) fn height(app: &App, item: &Item) -> usize {
    match *item {
        Item::Main(id) | Item::Child { id, .. } => {
            1 + app.tree.get(id).map_or(0, |row| parts_below(app, row).count())
        }
        _ => 1,
    }
}

/// What a line under an agent's name says.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Question,
    Failure,
    Warning,
    /// What sets a child apart: its task among namesakes, and its own checkout.
    Identity,
    Tool,
    Activity,
}

pub(super) fn parts_below(app: &App, row: &Row) -> impl Iterator<Item = Part> + use<> {
    let alarm = if row.question.is_some() {
        Some(Part::Question)
    } else if row.turn_failed || unseen_failure(row).is_some() {
        Some(Part::Failure)
    } else {
        row.warning.is_some().then_some(Part::Warning)
    };
    let is_child = row.parent.is_some();
    let has_identity =
        is_child && (row.checkout.is_some() || distinguishing_task(app, row).is_some());
    let work = if !is_child || row.question.is_some() {
        None
    } else if row.tool.is_some() {
        Some(Part::Tool)
    } else {
        (row.activity.is_some() && alarm.is_none() && !has_identity).then_some(Part::Activity)
    };
    let identity = has_identity.then_some(Part::Identity);
    let parts =
        if row.question.is_some() { [alarm, identity, work] } else { [identity, alarm, work] };
    parts.into_iter().flatten()
}

/// The latest failure that nobody has seen among a main agent's descendants, or else its own.
pub(crate) fn unseen_failure(main: &Row) -> Option<String> {
    let turn = main.turn.as_ref()?;
    match turn.missed.failure.as_deref() {
        Some((_, name, reason)) => {
            Some(format!("{name}: {}", reason.as_deref().unwrap_or("failed")))
        }
        None if turn.unseen == Some(Unseen::Failed) => main.activity.clone(),
        None => None,
    }
}

/// A child's task, where nothing else tells the child from a sibling of the same name.
pub(super) fn distinguishing_task<'a>(app: &App, row: &'a Row) -> Option<&'a str> {
    let task = likeness::task(row)?;
    app.tree.likeness(row).has_namesake.then_some(task)
}

/// A main agent's timer runs from the person's prompt, and a child's from the child's start.
pub(super) fn timer_start(row: &Row) -> Time {
    row.turn.as_ref().and_then(|turn| turn.started_at).unwrap_or(row.started_at)
}

/// How long a main agent and its children worked on the latest prompt, once they are at rest.
pub(super) fn last_turn(main: &Row) -> Option<Duration> {
    let turn = main.turn.as_ref()?;
    Some(turn.ended_at?.since(turn.started_at?))
}

impl Painter<'_> {
    pub(super) fn item(&self, item: &Item) -> Vec<Line> {
        let row = item.agent().and_then(|id| self.app.tree.get(id));
        let lines = match (item, row) {
            (Item::Tab { position, name, checkout }, _) => {
                vec![self.tab(*position, name, checkout)]
            }
            (Item::Heading(name), _) => vec![self.indented().put(Ink::Strong, name)],
            (Item::Checkout(checkout), _) => vec![self.indented().put(Ink::Faint, checkout)],
            (Item::Pane(pane), _) => vec![self.pane(*pane)],
            (Item::Resume(pane), _) => vec![self.resume_offer(*pane)],
            (Item::Main(_), Some(row)) => self.main(row),
            (Item::Outcome(_), Some(row)) => vec![self.outcome(row)],
            (Item::Arrow(_), Some(row)) => vec![self.arrow(row)],
            (Item::Child { branch, .. }, Some(row)) => self.child(row, *branch),
            _ => vec![self.line()],
        };

        let target = item.target();
        if target.is_some() && (self.app.cursor_target() == target || self.pointed_item() == target)
        {
            return lines.into_iter().map(Line::highlight).collect();
        }
        lines
    }

    /// The item under the pointer, whichever part of the item the pointer is on.
    pub(super) fn pointed_item(&self) -> Option<Target> {
        match self.hovered? {
            Target::Question(id) | Target::Menu(id) | Target::Fold(id)
                if self.app.tree.is_child(id) =>
            {
                Some(Target::Child(id))
            }
            Target::Question(id) | Target::Menu(id) => Some(Target::Main(id)),
            other => Some(other),
        }
    }

    /// Begins a line with the column that shows the cursor, the active pane or the child on view.
    pub(super) fn gutter(&self, target: Target) -> Line {
        let mark = if self.app.cursor_target() == Some(target) {
            self.glyphs.cursor
        } else if self.is_active(target) {
            self.glyphs.active
        } else {
            " "
        };
        self.line().on_click(target).put(Ink::Accent, mark)
    }

    fn is_active(&self, target: Target) -> bool {
        let active = self.app.workspace.active;
        match target {
            Target::Pane(pane) => active == Some(pane),
            Target::Main(id) => active.is_some() && active == self.app.pane_of(id),
            Target::Child(id) => self.app.has_open_view(id),
            _ => false,
        }
    }

    pub(super) fn pane_title(&self, pane: u32) -> String {
        // Some harnesses leave an empty title behind them.
        let title = self.app.workspace.terminal(pane).map(|pane| safe_title(&pane.title));
        title.filter(|title| !title.is_empty()).unwrap_or_else(|| "Pane".into())
    }

    pub(super) fn tab_ink(&self, position: usize) -> Ink {
        let is_active = self.app.workspace.active_tab().is_some_and(|tab| tab.position == position);
        if is_active { Ink::Accent } else { Ink::Strong }
    }

    fn tab(&self, position: usize, name: &str, checkout: &str) -> Line {
        let line = self.indented().on_click(Target::Tab(position));
        let ink = self.tab_ink(position);
        if name.is_empty() {
            line.put(ink, checkout)
        } else {
            line.put(ink, name).put_right(Ink::Faint, checkout)
        }
    }

    fn pane(&self, pane: u32) -> Line {
        let is_in_review = self.app.shared.reviews.get(&pane) == Some(&None);
        let status = if is_in_review { format!(" {IN_REVIEW}") } else { String::new() };
        self.gutter(Target::Pane(pane))
            .put(Ink::Faint, self.glyphs.pane)
            .put(Ink::Plain, " ")
            .put_leaving(Ink::Plain, &self.pane_title(pane), status.len())
            .put_right(Ink::Accent, &status)
    }

    fn resume_offer(&self, pane: u32) -> Line {
        let name = self.app.shared.resumable.get(&pane).map_or("", |offer| &offer.name);
        self.gutter(Target::Resume(pane))
            .put(Ink::Plain, "  ")
            .put(Ink::Accent, self.glyphs.resume)
            .put(Ink::Accent, &format!(" Resume {name}"))
    }

    fn main(&self, row: &Row) -> Vec<Line> {
        let target = Target::Main(row.id);
        let first = self.first_line(self.gutter(target), row, Fold::None);
        let indent = self.line().on_click(target).put(Ink::Plain, "   ");
        [first].into_iter().chain(self.lines_below(&indent, row)).collect()
    }

    fn arrow(&self, main: &Row) -> Line {
        let is_collapsed = self.app.shared.collapsed.contains(&main.id);
        let below = self.app.tree.counts_below(Some(main.id));
        let arrow = if is_collapsed { self.glyphs.closed } else { self.glyphs.open };
        let line = self.gutter(Target::Fold(main.id)).put(Ink::Accent, arrow);
        let live = text::plural(below.live, "subagent");
        // Only `watch` has a row for each child that has just ended.
        let counts_ended = self.app.is_standalone && self.app.shared.shows_ended();
        let count = match (below.live, if counts_ended { below.ended } else { 0 }) {
            (0, 0) => " ended".to_owned(),
            (0, ended) => format!(" {ended} ended"),
            (_, 0) => format!(" {live}"),
            (_, ended) => format!(" {live}, {ended} ended"),
        };

        let waiting = below.waiting;
        let hides_waiting = waiting > 0 && (is_collapsed || self.is_over_waiting(main));
        let ink = if hides_waiting { Ink::Waiting } else { Ink::Plain };
        let right = if !hides_waiting {
            main.plan.map(|plan| format!(" {plan}")).unwrap_or_default()
        } else if line.room() < count.len() + " ? 99 waiting".len() {
            format!(" ? {waiting}")
        } else {
            format!(" ? {waiting} waiting")
        };
        line.put_leaving(Ink::Faint, &count, right.len()).put_right(ink, &right)
    }

    fn child(&self, row: &Row, branch: Branch) -> Vec<Line> {
        let glyphs = self.glyphs;
        let target = Target::Child(row.id);
        let fold = if !branch.has_children {
            Fold::None
        } else if self.app.shared.collapsed.contains(&row.id) {
            Fold::Closed
        } else {
            Fold::Open
        };
        let outer = self.outer_trunks(branch);

        let fork = if branch.continues_at(branch.depth) { glyphs.fork } else { glyphs.last_fork };
        let first = self.gutter(target).put(Ink::Faint, &[&outer, fork].concat());
        let first = self.first_line(first, row, fold);

        let own_trunk = if fold == Fold::Open { glyphs.trunk } else { "  " };
        let trunks = [&outer, self.trunk(branch, branch.depth), own_trunk].concat();
        let indent = self.indented().on_click(target).put(Ink::Faint, &trunks);
        [first].into_iter().chain(self.lines_below(&indent, row)).collect()
    }

    /// The lines of the levels above a child. The outermost are dropped to keep room for its name.
    fn outer_trunks(&self, branch: Branch) -> String {
        let levels_that_fit = self.columns.saturating_sub(NAME_COLUMNS + BESIDE_NAME) / 2;
        let first_level = branch.depth.saturating_sub(levels_that_fit);
        let mut trunks = String::new();
        if first_level > 0 {
            trunks.push_str(text::prefix(self.glyphs.ellipsis, 1));
        }
        for level in first_level..branch.depth {
            trunks.push_str(self.trunk(branch, level));
        }
        trunks
    }

    fn trunk(&self, branch: Branch, level: usize) -> &'static str {
        if branch.continues_at(level) { self.glyphs.trunk } else { "  " }
    }

    /// Whether the agent has a descendant that waits below the screen.
    pub(super) fn is_over_waiting(&self, row: &Row) -> bool {
        self.over_waiting.get().is_some_and(|above| above.contains(&row.id))
    }
}
