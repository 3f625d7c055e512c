//! What an agent's row says: its mark, name and status, and under them what it is doing.

use std::time::Duration;

use subagents_core::alike;
use subagents_core::event::Lines;
use subagents_core::text;
use subagents_core::time;
use subagents_core::tree::{Missed, State, Unseen};
use subagents_core::wire::{Note, Row};

use super::glyphs::Glyphs;
use super::rows::Part;
use super::{Ink, Line, Painter, rows};
use crate::outline::Target;

/// A name keeps at least this much, at the cost of connector lines and then of its age.
pub(super) const NAME_COLUMNS: usize = 8;
const DELIVERED_SHOWN: Duration = Duration::from_secs(10);
pub(super) const IN_REVIEW: &str = "in review";
const SILENT: &str = "silent";

/// The arrow after a name. A main agent has none, because its arrow has a line of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fold {
    None,
    Open,
    Closed,
}

impl Painter<'_> {
    pub(super) fn first_line(&self, line: Line, row: &Row, fold: Fold) -> Line {
        let silence = self.silence(row);
        let (ink, mark) = if silence.is_some() && !row.turn_failed {
            self.glyphs.doubtful_mark()
        } else {
            self.mark(row)
        };
        let line = line.put(ink, mark).put(Ink::Plain, " ");

        let own = if row.parent.is_some() { Target::Child(row.id) } else { Target::Main(row.id) };
        // A terminal reports no hover, so there the cursor's row has the menu.
        let has_cursor = self.app.is_standalone && self.app.cursor_target() == Some(own);
        let shows_menu = self.pointed_item() == Some(own) || has_cursor;
        let menu = if shows_menu { format!(" {}", self.glyphs.ellipsis) } else { String::new() };
        let (arrow_ink, arrow) = self.fold_arrow(row, fold);
        let fixed = text::width(&arrow) + text::width(&menu);

        let likeness = self.app.tree.likeness(row);
        let name = self.name(row);
        let number = likeness.number.map(|number| format!(" #{number}")).unwrap_or_default();
        let sure_number = if likeness.has_namesake { number.len() } else { 0 };

        // The name, the status and then a figure share what the arrow and the menu leave.
        let room = line.room().saturating_sub(fixed);
        let whole_name = text::width(&name) + sure_number;
        let (status_ink, mut status) = self.status(row, silence);
        let is_age =
            row.parent.is_some() && status_ink == Ink::Faint && row.state.ending().is_none();
        shorten_status(&mut status, is_age, whole_name, room);
        let figure = self.figure_within(row, room.saturating_sub(whole_name + status.len()));
        let right = text::width(&figure) + status.len();

        let name_room = room.saturating_sub(right + usize::from(right > 0));
        let is_whole = whole_name <= name_room;
        let (stem, suffix) = match split_off_number(&name) {
            (stem, "") if likeness.has_namesake || !is_whole => (stem, number.as_str()),
            parts => parts,
        };
        let shared = if stem.len() == name.len() { likeness.name_shared } else { 0 };
        let stem_room = name_room.saturating_sub(suffix.len());

        let name_ink = self.name_ink(row);
        line.put(name_ink, &alike::fit(stem, shared, stem_room, self.glyphs.ellipsis))
            .put(name_ink, suffix)
            .on_click(Target::Fold(row.id))
            .put(arrow_ink, &arrow)
            .on_click(own)
            .pad_leaving(right + text::width(&menu))
            .put(Ink::Plain, &figure)
            .put(status_ink, &status)
            .put(Ink::Accent, &menu)
            // Zellij ends the hover just before a click, so the spot must work without the symbol.
            .on_click_in_last(2, Target::Menu(row.id))
    }

    pub(super) fn mark(&self, row: &Row) -> (Ink, &'static str) {
        if row.note == Some(Note::Offline) {
            return self.glyphs.doubtful_mark();
        }
        if row.turn_failed {
            return self.glyphs.mark(State::Failed);
        }
        let is_at_rest = !matches!(row.state, State::Running | State::Waiting);
        match row.unseen() {
            Some((Unseen::Failed, _)) if is_at_rest => self.glyphs.mark(State::Failed),
            Some((Unseen::Done, _)) if is_at_rest => self.glyphs.unseen_done_mark(),
            _ => self.glyphs.mark(row.state),
        }
    }

    /// A script has no name of its own, so its pane's title is used.
    pub(super) fn name(&self, row: &Row) -> String {
        let is_script =
            row.place.as_ref().is_some_and(|place| place.is_stand_in && place.harness == "script");
        if is_script && let Some(pane) = self.app.pane_of(row.id) {
            return self.pane_title(pane);
        }
        row.name.clone()
    }

    fn name_ink(&self, row: &Row) -> Ink {
        if row.state.ending().is_some() && row.unseen().is_none() {
            Ink::Faint
        } else if row.parent.is_none() || self.app.has_open_view(row.id) {
            Ink::Strong
        } else {
            Ink::Plain
        }
    }

    /// The arrow after a name, with a `?` if a waiting descendant is out of sight.
    fn fold_arrow(&self, row: &Row, fold: Fold) -> (Ink, String) {
        let Glyphs { open, closed, .. } = self.glyphs;
        let below = self.app.tree.counts_below(Some(row.id));
        match fold {
            Fold::None
                if row.parent.is_none() && below.waiting > 0 && self.is_over_waiting(row) =>
            {
                (Ink::Waiting, " ?".to_owned())
            }
            Fold::None => (Ink::Faint, String::new()),
            Fold::Open if self.is_over_waiting(row) => (Ink::Waiting, format!(" {open} ?")),
            Fold::Open => (Ink::Faint, format!(" {open}")),
            Fold::Closed if below.waiting > 0 => {
                (Ink::Waiting, format!(" {closed}{} ?", below.live))
            }
            Fold::Closed => (Ink::Faint, format!(" {closed}{}", below.live)),
        }
    }

    /// How long a running child has said nothing, once that is worth saying.
    fn silence(&self, row: &Row) -> Option<String> {
        let should_be_heard = row.state == State::Running
            && row.parent.is_some()
            && !row.is_group
            && row.tool.is_none()
            && self.app.tree.counts_below(Some(row.id)).live == 0
            && row.note != Some(Note::Offline);
        if !should_be_heard {
            return None;
        }
        let silent_from = row.updated_at + Duration::from_secs(self.app.settings.silent_after_secs);
        if self.now < silent_from {
            self.repaint_at(silent_from);
            return None;
        }
        Some(format!("{SILENT} {}", self.age(row.updated_at)))
    }

    /// The most telling figure that takes fewer than `room` columns, to stand before the status.
    fn figure_within(&self, row: &Row, room: usize) -> String {
        let figures = [self.unseen_counts(row), self.plan(row), self.changed_lines(row)];
        let mut padded = figures.into_iter().flatten().map(|figure| figure + "  ");
        padded.find(|figure| text::width(figure) < room).unwrap_or_default()
    }

    /// `2 ✓ 1 ✗`, for the endings under a main agent that nobody has seen, until the turn's outcome
    /// takes their place.
    fn unseen_counts(&self, row: &Row) -> Option<String> {
        if row.unseen().is_none() || row.outcome().is_some() {
            return None;
        }
        let Missed { done, failed, .. } = row.turn.as_ref()?.missed;
        let Glyphs { done: done_mark, failed: failed_mark, .. } = self.glyphs;
        match (done, failed) {
            (0, 0) => None,
            (_, 0) => Some(format!("{done} {done_mark}")),
            (0, _) => Some(format!("{failed} {failed_mark}")),
            _ => Some(format!("{done} {done_mark} {failed} {failed_mark}")),
        }
    }

    fn plan(&self, row: &Row) -> Option<String> {
        let plan = row.plan?;
        let is_on_arrow_line =
            row.parent.is_none() && self.app.tree.counts_below(Some(row.id)).live > 0;
        let is_over = plan.done >= plan.total && row.state != State::Running;
        if is_on_arrow_line || is_over { None } else { Some(plan.to_string()) }
    }

    /// `+12 −3`, once the agent has changed a line.
    pub(super) fn changed_lines(&self, row: &Row) -> Option<String> {
        let lines = row.lines.filter(|lines| *lines != Lines::ZERO)?;
        Some(lines.text(self.app.settings.ascii))
    }

    /// The right end of a row: the most pressing thing to say, or else the agent's age.
    fn status(&self, row: &Row, silence: Option<String>) -> (Ink, String) {
        if let Some((ink, note)) = self.note(row) {
            return (ink, note.to_owned());
        }
        if let Some(until) = self.blocked(row) {
            return (Ink::Bad, until);
        }
        if row.turn_failed {
            return (Ink::Bad, "turn failed".to_owned());
        }
        if let Some(silence) = silence {
            return (Ink::Waiting, silence);
        }
        if self.is_over_budget(row) {
            return (Ink::Bad, format!("! over {}", self.age(row.started_at)));
        }
        if self.app.has_open_view(row.id) {
            return (Ink::Accent, "on view".to_owned());
        }
        if self.app.shared.reviews.values().any(|agent| *agent == Some(row.id)) {
            return (Ink::Accent, IN_REVIEW.to_owned());
        }

        let unseen_turn = row.unseen().and(rows::last_turn(row));
        let words = match (row.state, unseen_turn) {
            (State::Running | State::Waiting, _) => self.age(rows::timer_start(row)),
            (State::Idle | State::Done, Some(took)) => time::brief(took),
            (state, _) => state.as_str().to_owned(),
        };
        (Ink::Faint, words)
    }

    fn note(&self, row: &Row) -> Option<(Ink, &'static str)> {
        match row.note? {
            Note::Offline => Some((Ink::Bad, "offline")),
            Note::Cancelling => Some((Ink::Bad, "cancelling")),
            Note::SteerPending => Some((Ink::Accent, "steer pending")),
            Note::SteerDelivered(at) if self.now < at + DELIVERED_SHOWN => {
                self.repaint_at(at + DELIVERED_SHOWN);
                Some((Ink::Accent, "delivered"))
            }
            Note::SteerDelivered(_) => None,
        }
    }

    fn is_over_budget(&self, row: &Row) -> bool {
        let Some(budget) = self.app.settings.budget_secs else { return false };
        let is_running_child = row.state == State::Running && row.parent.is_some();
        is_running_child && self.now.since(row.started_at) > Duration::from_secs(budget)
    }

    /// The lines under an agent's name, each of which begins as `indent`.
    pub(super) fn lines_below(&self, indent: &Line, row: &Row) -> Vec<Line> {
        let line =
            |part| self.line_below(indent.clone(), row, part).unwrap_or_else(|| indent.clone());
        rows::parts_below(self.app, row).map(line).collect()
    }

    fn line_below(&self, line: Line, row: &Row, part: Part) -> Option<Line> {
        Some(match part {
            Part::Question => {
                let question = &row.question.as_ref()?.text;
                line.on_click(Target::Question(row.id)).put(Ink::Waiting, question)
            }
            Part::Failure if row.turn_failed => {
                line.put(Ink::Bad, row.activity.as_deref().unwrap_or("No reason given"))
            }
            Part::Failure => line.put(Ink::Bad, &rows::unseen_failure(row)?),
            Part::Warning => {
                let line = line.put(Ink::Bad, "! ");
                let whole = row.warning.as_ref()?;
                let brief =
                    row.brief_warning.as_ref().filter(|_brief| text::width(whole) > line.room());
                line.put(Ink::Bad, brief.unwrap_or(whole))
            }
            Part::Identity => self.task_and_checkout(line, row),
            Part::Tool => {
                let (tool, started_at) = row.tool.as_ref()?;
                let age = format!(" {}", self.age(*started_at));
                let line = line.put(Ink::Faint, self.glyphs.tool);
                line.put_leaving(Ink::Faint, tool, age.len()).put(Ink::Faint, &age)
            }
            Part::Activity => line.put(Ink::Faint, row.activity.as_ref()?),
        })
    }

    /// What sets a child apart from its siblings and its main agent.
    fn task_and_checkout(&self, mut line: Line, child: &Row) -> Line {
        let mut separator = "";
        if let Some(task) = rows::distinguishing_task(self.app, child) {
            let shared = self.app.tree.likeness(child).task_shared;
            let task = alike::fit(task, shared, line.room(), self.glyphs.ellipsis);
            line = line.put(Ink::Faint, &task);
            separator = self.glyphs.separator;
        }
        match &child.checkout {
            Some(checkout) if line.room() > text::width(separator) => line
                .put(Ink::Faint, separator)
                .put(Ink::Faint, &self.checkout_text(child, checkout)),
            _ => line,
        }
    }

    /// Where a child works, without the repository if that is its main agent's.
    fn checkout_text(&self, child: &Row, checkout: &str) -> String {
        let separator = self.glyphs.separator;
        let main_checkout = self.app.tree.main_of(child.id).and_then(|main| main.checkout.as_ref());
        let main_repo = main_checkout.and_then(|checkout| checkout.split(separator).next());
        match checkout.split_once(separator) {
            Some((repo, branch)) if main_repo == Some(repo) => format!("on {branch}"),
            _ => format!("in {checkout}"),
        }
    }
}

/// Before a name is cut, a silence loses its length, and a child's age goes if that saves the name.
/// Any status goes before the name is cut to almost nothing.
fn shorten_status(status: &mut String, is_age: bool, name_columns: usize, room: usize) {
    if name_columns + status.len() < room {
        return;
    }
    if status.starts_with(SILENT) {
        status.truncate(SILENT.len());
    }
    if (is_age && name_columns <= room) || room < NAME_COLUMNS / 2 + status.len() {
        status.clear();
    }
}

/// Splits `Subagent 2` before the space. The number is all that tells one nameless child from the
/// next, so it is never cut.
fn split_off_number(name: &str) -> (&str, &str) {
    match name.strip_prefix("Subagent ") {
        Some(number) if number.parse::<u32>().is_ok() => name.split_at("Subagent".len()),
        _ => (name, ""),
    }
}
