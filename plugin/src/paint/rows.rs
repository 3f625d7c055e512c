//! One item of the list, as one or two lines.

use std::time::Duration;

use subagents_core::event::Lines;
use subagents_core::text;
use subagents_core::time::{self, Time};
use subagents_core::tree::{State, Unseen};
use subagents_core::wire::{Note, Row};

use super::{Ink, Line, Painter};
use crate::App;
use crate::outline::{Branch, Item, Target};
use crate::roster::safe_title;

const DELIVERED_SHOWN: Duration = Duration::from_secs(10);
/// A name keeps at least this much, at the cost of connector lines and then of its age.
const NAME_COLUMNS: usize = 8;
/// The counts of changed lines are left out, rather than cut a name to less than this.
const NAME_BESIDE_LINES: usize = 8;

pub(super) fn height(app: &App, item: &Item) -> usize {
    let row = |id| app.roster.get(id);
    1 + usize::from(match *item {
        Item::Main(id) => row(id).is_some_and(main_has_second_line),
        Item::Child { id, .. } => row(id).is_some_and(|row| {
            row.question.is_some()
                || row.warning.is_some()
                || row.tool.is_some()
                || row.activity.is_some()
                || row.checkout.is_some()
                || telling_task(app, row).is_some()
        }),
        _ => false,
    })
}

fn main_has_second_line(row: &Row) -> bool {
    row.question.is_some() || row.warning.is_some() || row.turn_failed || failure(row).is_some()
}

/// The latest failure under a main agent that nobody has seen, or its own end.
pub(crate) fn failure(main: &Row) -> Option<String> {
    let turn = main.turn.as_ref()?;
    match &turn.missed.failure {
        Some((_, name, reason)) => {
            Some(format!("{name}: {}", reason.as_deref().unwrap_or("failed")))
        }
        None => main.activity.clone().filter(|_| turn.unseen == Some(Unseen::Failed)),
    }
}

/// A child's task, where nothing else tells it from a live sibling of the same name.
fn telling_task<'a>(app: &App, row: &'a Row) -> Option<&'a String> {
    let task = row.task.as_ref().or(row.activity.as_ref())?;
    app.roster.has_namesake(row).then_some(task)
}

/// A main agent's timer is its turn's.
pub(super) fn timed_from(row: &Row) -> Time {
    row.turn.as_ref().and_then(|turn| turn.started_at).unwrap_or(row.started_at)
}

pub(super) fn last_turn(main: &Row) -> Option<Duration> {
    let turn = main.turn.as_ref()?;
    Some(turn.ended_at?.since(turn.started_at?))
}

impl Painter<'_> {
    pub(super) fn item(&self, item: &Item) -> Vec<Line> {
        let (app, target) = (self.app, item.target());
        let row = target.and_then(Target::agent).and_then(|id| app.roster.get(id));
        let mut lines = match (item, row) {
            (Item::Tab { position, name, checkout }, _) => {
                vec![self.tab(*position, name, checkout)]
            }
            (Item::Checkout(checkout), _) => vec![self.indented().put(Ink::Faint, checkout)],
            (Item::Resume(pane), _) => {
                let name = app.shared.resumable.get(pane).map_or("", |offer| &offer.name);
                let line = self
                    .gutter(target, false)
                    .put(Ink::Plain, "  ")
                    .put(Ink::Accent, self.glyphs.resume);
                vec![line.put(Ink::Accent, &format!(" Resume {name}"))]
            }
            (Item::Heading(name), _) => vec![self.indented().put(Ink::Strong, name)],
            (Item::Pane(pane), _) => {
                let line = self.gutter(target, app.workspace.active == Some(*pane));
                vec![
                    line.put(Ink::Faint, self.glyphs.pane)
                        .put(Ink::Plain, " ")
                        .put(Ink::Plain, &self.title(*pane)),
                ]
            }
            (Item::Main(_), Some(row)) => self.main(row),
            (Item::Arrow(_), Some(row)) => vec![self.arrow(row)],
            (Item::Child { branch, .. }, Some(row)) => self.child(row, *branch),
            _ => vec![self.line()],
        };
        if target.is_some() && (self.cursor() == target || self.pointed_item() == target) {
            lines = lines.into_iter().map(|line| line.pad_leaving(0)).collect();
            lines.iter_mut().for_each(|line| line.highlighted = true);
        }
        lines
    }

    fn cursor(&self) -> Option<Target> {
        self.app.cursor.map(|(_, target)| target)
    }

    /// The item under the pointer, whichever part of it that is.
    pub(super) fn pointed_item(&self) -> Option<Target> {
        let is_child = |id| self.app.roster.get(id).is_some_and(|row| row.parent.is_some());
        match self.hovered? {
            Target::Question(id) | Target::Menu(id) | Target::Fold(id) if is_child(id) => {
                Some(Target::Child(id))
            }
            Target::Question(id) | Target::Menu(id) => Some(Target::Main(id)),
            other => Some(other),
        }
    }

    pub(super) fn gutter(&self, target: Option<Target>, marked: bool) -> Line {
        let mark = if self.cursor() == target {
            self.glyphs.cursor
        } else if marked {
            self.glyphs.active
        } else {
            " "
        };
        self.line().aim(target).put(Ink::Accent, mark)
    }

    pub(super) fn title(&self, pane: u32) -> String {
        // Some harnesses leave an empty title behind them.
        let title = self.app.workspace.terminal(pane).map(|pane| safe_title(&pane.title));
        title.filter(|title| !title.is_empty()).unwrap_or_else(|| "Pane".into())
    }

    pub(super) fn tab_ink(&self, position: usize) -> Ink {
        let is_active = self.app.workspace.active_tab().is_some_and(|tab| tab.position == position);
        if is_active { Ink::Accent } else { Ink::Strong }
    }

    fn tab(&self, position: usize, name: &str, checkout: &str) -> Line {
        let (line, ink) = (self.indented().aim(Target::Tab(position)), self.tab_ink(position));
        match name {
            "" => line.put(ink, checkout),
            _ => line.put(ink, name).put_right(Ink::Faint, checkout),
        }
    }

    /// A script has no name of its own, so its pane's title stands for it.
    pub(super) fn name(&self, row: &Row) -> String {
        let nameless =
            row.place.as_ref().is_some_and(|place| place.stand_in && place.harness == "script");
        let title = self.app.pane_of(row.id).filter(|_| nameless).map(|pane| self.title(pane));
        title.filter(|title| !title.is_empty()).unwrap_or_else(|| row.name.clone())
    }

    fn main(&self, row: &Row) -> Vec<Line> {
        let (target, pane) = (Some(Target::Main(row.id)), self.app.pane_of(row.id));
        let line = self.gutter(target, pane.is_some() && pane == self.app.workspace.active);
        let second = self.second_line(self.line().aim(target).put(Ink::Plain, "   "), row);
        let second = second.filter(|_| main_has_second_line(row));
        [self.first_line(line, row, None)].into_iter().chain(second).collect()
    }

    fn arrow(&self, main: &Row) -> Line {
        let collapsed = self.app.shared.collapsed.contains(&main.id);
        let below = self.app.roster.below(Some(main.id));
        let line = self.gutter(Some(Target::Fold(main.id)), false);
        let line =
            line.put(Ink::Accent, if collapsed { self.glyphs.closed } else { self.glyphs.open });
        let count = if below.live == 0 {
            " ended".to_owned()
        } else {
            format!(" {}", text::plural(below.live, "subagent"))
        };
        let (ink, right) = match below.waiting {
            waiting if waiting == 0 || !collapsed && !self.is_over_waiting(main) => {
                (Ink::Plain, main.plan.map(|plan| format!(" {plan}")).unwrap_or_default())
            }
            waiting if line.room() < count.len() + 13 => (Ink::Waiting, format!(" ? {waiting}")),
            waiting => (Ink::Waiting, format!(" ? {waiting} waiting")),
        };
        line.put_leaving(Ink::Faint, &count, right.len()).put_right(ink, &right)
    }

    fn child(&self, row: &Row, branch: Branch) -> Vec<Line> {
        let (glyphs, target) = (self.glyphs, Some(Target::Child(row.id)));
        let goes_on = |level: usize| branch.continues >> level & 1 == 1;
        let trunk = |level| if goes_on(level) { glyphs.trunk } else { "  " };
        let first_level =
            branch.depth.saturating_sub(self.columns.saturating_sub(NAME_COLUMNS + 9) / 2);
        let mut above: String = (first_level..branch.depth).map(trunk).collect();
        if first_level > 0 {
            above = text::prefix(glyphs.ellipsis, 1).to_owned() + &above;
        }
        let collapsed = self.app.shared.collapsed.contains(&row.id);
        let fork = if goes_on(branch.depth) { glyphs.fork } else { glyphs.last_fork };
        let first =
            self.gutter(target, self.is_on_view(row)).put(Ink::Faint, &[&above, fork].concat());
        let own_trunk = if branch.has_children && !collapsed { glyphs.trunk } else { "  " };
        let second = self
            .indented()
            .aim(target)
            .put(Ink::Faint, &[&above, trunk(branch.depth), own_trunk].concat());
        let first = self.first_line(first, row, branch.has_children.then_some(collapsed));
        [first].into_iter().chain(self.second_line(second, row)).collect()
    }

    fn is_over_waiting(&self, row: &Row) -> bool {
        self.over_waiting.get().is_some_and(|above| above.contains(&row.id))
    }

    pub(super) fn mark(&self, row: &Row, silent: bool) -> (Ink, &'static str) {
        let at_rest = !matches!(row.state, State::Running | State::Waiting);
        match row.unseen().filter(|_| at_rest) {
            _ if row.note == Some(Note::Offline) => self.glyphs.mark(row.state, true),
            _ if row.turn_failed => self.glyphs.mark(State::Failed, false),
            Some((Unseen::Failed, _)) => self.glyphs.mark(State::Failed, false),
            Some((Unseen::Done, _)) => (Ink::Busy, self.glyphs.done()),
            None => self.glyphs.mark(row.state, silent),
        }
    }

    pub(super) fn is_on_view(&self, row: &Row) -> bool {
        self.app.shared.views.values().any(|id| *id == row.id)
    }

    /// How long a running child has said nothing, once that is worth saying.
    pub(super) fn silence(&self, row: &Row) -> Option<String> {
        let watched = row.state == State::Running
            && row.parent.is_some()
            && !row.group
            && self.app.roster.below(Some(row.id)).live == 0
            && row.note != Some(Note::Offline);
        let silent_from = row.updated_at + Duration::from_secs(self.app.settings.silent_after_secs);
        if watched && self.now < silent_from {
            self.repaint_at(silent_from);
        }
        (watched && self.now >= silent_from).then(|| format!("silent {}", self.age(row.updated_at)))
    }

    fn first_line(&self, line: Line, row: &Row, collapsed: Option<bool>) -> Line {
        let silence = self.silence(row);
        let (ink, mark) = self.mark(row, silence.is_some());
        let line = line.put(ink, mark).put(Ink::Plain, " ");
        let below = self.app.roster.below(Some(row.id));
        let (fold_ink, fold) = match collapsed {
            None if row.parent.is_none() && below.waiting > 0 && self.is_over_waiting(row) => {
                (Ink::Waiting, " ?".to_owned())
            }
            None => (Ink::Faint, String::new()),
            Some(false) if self.is_over_waiting(row) => {
                (Ink::Waiting, format!(" {} ?", self.glyphs.open))
            }
            Some(false) => (Ink::Faint, format!(" {}", self.glyphs.open)),
            Some(true) if below.waiting > 0 => {
                (Ink::Waiting, format!(" {}{} ?", self.glyphs.closed, below.live))
            }
            Some(true) => (Ink::Faint, format!(" {}{}", self.glyphs.closed, below.live)),
        };
        let (status_ink, mut status) = self.status(row, silence);
        let own = if row.parent.is_some() { Target::Child(row.id) } else { Target::Main(row.id) };
        let has_menu = row.parent.is_some() || row.cancellable;
        let pointed = has_menu && self.pointed_item() == Some(own);
        let menu = if pointed { format!(" {}", self.glyphs.ellipsis) } else { String::new() };
        let fixed = text::width(&fold) + text::width(&menu);
        if line.room() < NAME_COLUMNS + fixed + status.len() {
            status.truncate(
                status.find(' ').filter(|_| status.starts_with("silent")).unwrap_or(status.len()),
            );
        }
        if line.room() < NAME_COLUMNS / 2 + fixed + status.len() {
            status.clear();
        }
        let name_ink = if row.state.ending().is_some() && row.unseen().is_none() {
            Ink::Faint
        } else if row.parent.is_none() || self.is_on_view(row) {
            Ink::Strong
        } else {
            Ink::Plain
        };
        // A number is all that tells one nameless child from the next, so it is never cut.
        let name = self.name(row);
        let (stem, number) = name.split_at(
            name.strip_prefix("Subagent ")
                .filter(|n| n.parse::<u32>().is_ok())
                .map_or(name.len(), |n| name.len() - n.len() - 1),
        );
        let needed = text::width(&name).min(NAME_BESIDE_LINES) + fixed + status.len();
        let mut figures = self.figures(row).into_iter().flatten().map(|figure| figure + "  ");
        let lines = figures.find(|it| line.room() > needed + text::width(it)).unwrap_or_default();
        let right = text::width(&lines) + status.len();
        line.put_leaving(name_ink, stem, number.len() + fixed + right + 1)
            .put(name_ink, number)
            .aim(Target::Fold(row.id))
            .put(fold_ink, &fold)
            .aim(own)
            .pad_leaving(right + text::width(&menu))
            .put(Ink::Plain, &lines)
            .put(status_ink, &status)
            .put(Ink::Accent, &menu)
            // Zellij ends the hover just before a click, so the spot must work without the symbol.
            .aim_last(2, if has_menu { Target::Menu(row.id) } else { own })
    }

    /// What may stand before a row's status, the most telling first.
    fn figures(&self, row: &Row) -> [Option<String>; 3] {
        let missed = row.turn.as_ref().map(|turn| &turn.missed).filter(|_| row.unseen().is_some());
        let counts =
            missed.map(|it| [(it.done, self.glyphs.done()), (it.failed, self.glyphs.failed())]);
        let counts = counts.into_iter().flatten().filter(|(count, _)| *count > 0);
        let counts =
            counts.map(|(count, mark)| format!("{count} {mark}")).reduce(|all, it| all + " " + &it);
        // A main agent's arrow has its plan.
        let has_arrow = row.parent.is_none() && self.app.roster.below(Some(row.id)).live > 0;
        let plan = row
            .plan
            .filter(|plan| !has_arrow && (plan.done < plan.total || row.state == State::Running));
        [counts, plan.map(|plan| plan.to_string()), self.lines(row)]
    }

    /// `+12 −3`, once it has changed a line.
    pub(super) fn lines(&self, row: &Row) -> Option<String> {
        Some(row.lines.filter(|lines| *lines != Lines::ZERO)?.text(self.app.settings.ascii))
    }

    /// The right end of a row: the most pressing thing to say, else its age.
    fn status(&self, row: &Row, silence: Option<String>) -> (Ink, String) {
        let word = |ink, word: &str| (ink, word.to_owned());
        match row.note {
            Some(Note::Offline) => return word(Ink::Bad, "offline"),
            Some(Note::Cancelling) => return word(Ink::Bad, "cancelling"),
            Some(Note::SteerPending) => return word(Ink::Accent, "steer pending"),
            Some(Note::SteerDelivered(at)) if self.now < at + DELIVERED_SHOWN => {
                self.repaint_at(at + DELIVERED_SHOWN);
                return word(Ink::Accent, "delivered");
            }
            _ => {}
        }
        let budget =
            self.app.settings.budget_secs.map(Duration::from_secs).filter(|_| row.parent.is_some());
        match (row.state, silence) {
            _ if let Some(until) = self.blocked(row) => (Ink::Bad, until),
            _ if row.turn_failed => word(Ink::Bad, "turn failed"),
            (_, Some(silence)) => (Ink::Waiting, silence),
            (State::Running, _)
                if budget.is_some_and(|most| self.now.since(row.started_at) > most) =>
            {
                (Ink::Bad, format!("! over {}", self.age(row.started_at)))
            }
            _ if self.is_on_view(row) => word(Ink::Accent, "on view"),
            (State::Running | State::Waiting, _) => (Ink::Faint, self.age(timed_from(row))),
            (State::Idle | State::Done, _) if let Some(took) = row.unseen().and(last_turn(row)) => {
                (Ink::Faint, time::brief(took))
            }
            (state, _) => word(Ink::Faint, state.word()),
        }
    }

    /// Where a child works, without the repository if that is its main agent's.
    fn apart(&self, child: &Row, checkout: &str) -> String {
        let main =
            self.app.roster.lineage(child.id).last().and_then(|main| main.checkout.as_deref());
        let separator = self.glyphs.separator;
        match checkout.split_once(separator) {
            Some((repo, branch))
                if main.and_then(|it| it.split(separator).next()) == Some(repo) =>
            {
                format!("on {branch}")
            }
            _ => format!("in {checkout}"),
        }
    }

    fn second_line(&self, line: Line, row: &Row) -> Option<Line> {
        if let Some(question) = &row.question {
            return Some(line.aim(Target::Question(row.id)).put(Ink::Waiting, &question.text));
        }
        if row.turn_failed {
            return Some(line.put(Ink::Bad, row.activity.as_deref().unwrap_or("No reason given")));
        }
        if let Some(failure) = failure(row) {
            return Some(line.put(Ink::Bad, &failure));
        }
        if let Some(warning) = &row.warning {
            return Some(line.put(Ink::Bad, &format!("! {warning}")));
        }
        row.parent?;
        let place = row.checkout.as_ref().map(|checkout| self.apart(row, checkout));
        let task = telling_task(self.app, row).cloned();
        if let Some(words) =
            [task, place].into_iter().flatten().reduce(|all, it| all + self.glyphs.separator + &it)
        {
            let line = line.put(Ink::Faint, &words);
            let tool = row.tool.as_ref().filter(|_| line.room() > NAME_COLUMNS);
            return Some(tool.into_iter().fold(line, |line, (tool, _)| {
                line.put(Ink::Faint, &format!(" {}{tool}", self.glyphs.tool))
            }));
        }
        if let Some((tool, since)) = &row.tool {
            let age = format!(" {}", self.age(*since));
            return Some(
                line.put(Ink::Faint, self.glyphs.tool)
                    .put_leaving(Ink::Faint, tool, age.len())
                    .put(Ink::Faint, &age),
            );
        }
        Some(line.put(Ink::Faint, row.activity.as_ref()?))
    }
}
