//! The text under the list: about the row that is pointed at, or else what the keys are.

use std::time::Duration;

use subagents_core::event::View;
use subagents_core::text;
use subagents_core::time;
use subagents_core::tree::State;
use subagents_core::wire::{Row, Site};

use super::{Ink, Line, Painter, rows};
use crate::App;
use crate::outline::Target;

const TASK_LINES: usize = 2;

/// Whether a child's view can be opened, and if not, why and where to go instead.
pub(crate) fn view_text(app: &App, row: &Row) -> String {
    let Some(place) = app.roster.place_of(row.id) else { return String::new() };
    let select = if app.own_pane.focused { "Enter" } else { "A click" };
    let harness = if place.stand_in { "its reporter" } else { &place.harness };
    match (&place.site, row.view) {
        (Site::Session(name), _) => format!("{select} goes to session {name}"),
        (_, View::None) => format!("No view: it leaves no record. Use {harness}'s own controls."),
        _ if app.shared.views.values().any(|id| *id == row.id) => {
            "On view. Select its main agent to go back.".to_owned()
        }
        _ => format!("{select} opens its view"),
    }
}

impl Painter<'_> {
    pub(super) fn subject(&self) -> Option<&Row> {
        let target = self.pointed_item().or(self.app.cursor.map(|(_, target)| target));
        self.app.roster.get(target.and_then(Target::agent)?)
    }

    pub(super) fn details(&self) -> Vec<Line> {
        let app = self.app;
        if let Some((notice, _)) = &app.notice {
            return self.paragraph(Ink::Plain, notice);
        }
        if let Some(row) = self.subject() {
            return self.about(row);
        }
        if let Some(trouble) = self.trouble() {
            return self.paragraph(Ink::Bad, trouble);
        }
        let hints = [
            ("focus", "use the keyboard"),
            ("next-waiting", "who needs me"),
            ("toggle", "hide or show"),
        ];
        let hint = |(command, what)| Some(format!("{}  {what}", self.key_for(command)?));
        let hints: Vec<_> = match app.own_pane.focused {
            true => vec!["Enter selects, Esc leaves".to_owned()],
            false => hints.into_iter().filter_map(hint).collect(),
        };
        self.paragraph(Ink::Faint, &hints.join("\n"))
    }

    pub(super) fn trouble(&self) -> Option<&String> {
        self.app.link.trouble.as_ref().or(self.app.settings.problem.as_ref())
    }

    /// A keybind as people write it, unless the user's own bindings have that key.
    pub(super) fn key_for(&self, command: &str) -> Option<String> {
        let key = self
            .app
            .settings
            .keys
            .get(command)
            .filter(|key| !self.app.taken_keys.contains(*key))?;
        Some(key.replace(' ', "+"))
    }

    fn about(&self, row: &Row) -> Vec<Line> {
        let separator = self.glyphs.separator;
        let live = row.state.ending().is_none();
        if live && row.state != State::Idle {
            self.repaint_at(self.now + Duration::from_micros(1));
        }
        let ran = match live {
            true => self.now.since(rows::timed_from(row)),
            false => row.updated_at.since(row.started_at),
        };
        let ran = time::precise(ran);
        let status = match row.state {
            State::Running => format!("running for {ran}"),
            State::Idle => match rows::last_turn(row) {
                Some(took) => format!("its turn took {}", time::precise(took)),
                None => "idle".to_owned(),
            },
            state if live => format!("{}, {ran} in", state.word()),
            state => format!("{} after {ran}", state.word()),
        };
        let tail = format!("{separator}{status}");
        let mut lines = match self.indented() {
            line if line.room() >= text::width(&tail) + 7 => {
                vec![
                    line.put_leaving(Ink::Strong, &self.name(row), text::width(&tail))
                        .put(Ink::Plain, &tail),
                ]
            }
            line => vec![
                line.put(Ink::Strong, &self.name(row)),
                self.indented().put(Ink::Plain, &status),
            ],
        };
        let task = row.task.as_ref().or(row.activity.as_ref());
        let task = task.or(Some(&row.name).filter(|name| !lines[0].text().contains(*name)));
        lines.extend(
            task.into_iter().flat_map(|task| self.paragraph(Ink::Plain, task)).take(TASK_LINES),
        );
        let figures = [
            row.checkout.clone().filter(|_| row.parent.is_some()),
            row.model.clone(),
            row.cost.clone(),
            (row.tools > 0)
                .then(|| text::plural(usize::try_from(row.tools).unwrap_or(usize::MAX), "tool")),
            self.lines(row),
            row.plan.map(|plan| format!("plan {plan}")),
            row.tokens.map(|tokens| format!("{} tokens", text::count(tokens))),
            row.context.map(|(used, limit)| match limit.filter(|limit| *limit > 0) {
                Some(limit) => format!(
                    "context {}% of {}",
                    used.saturating_mul(100) / limit,
                    text::count(limit)
                ),
                None => format!("context {}", text::count(used)),
            }),
        ];
        // Its heading has no room for all of it.
        let is_cut = |it: &&String| row.parent.is_none() && text::width(it) >= self.columns;
        lines.extend(
            row.checkout.iter().filter(is_cut).flat_map(|it| self.paragraph(Ink::Faint, it)),
        );
        lines.extend(self.pack(figures.into_iter().flatten()));
        lines.extend(row.warning.iter().flat_map(|warning| self.paragraph(Ink::Bad, warning)));
        if row.parent.is_some() {
            lines.extend(self.paragraph(Ink::Accent, &view_text(self.app, row)));
        } else if let Some(place) = &row.place {
            let title = self.app.pane_of(row.id).map(|pane| self.title(pane));
            let harness =
                Some(place.harness.clone()).filter(|name| *name != row.name && !place.stand_in);
            lines.extend(self.pack(harness.into_iter().chain(title)));
            lines.extend(self.rate_limits(Some(&place.harness)));
        }
        if live && self.app.own_pane.focused {
            let keys = [
                row.question
                    .as_ref()
                    .map(|_| if row.is_answerable() { "a answer" } else { "a read" }),
                row.steerable.then_some("s steer"),
                row.cancellable.then_some("x cancel"),
            ];
            lines.extend(self.pack(keys.into_iter().flatten().map(str::to_owned)));
        }
        lines
    }

    /// As many parts on each line as fit whole.
    fn pack(&self, parts: impl Iterator<Item = String>) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        for part in parts {
            let joined = [self.glyphs.separator, &part].concat();
            let line = match lines.pop_if(|line| line.room() >= text::width(&joined)) {
                Some(line) => line.put(Ink::Faint, &joined),
                None => self.indented().put(Ink::Faint, &part),
            };
            lines.push(line);
        }
        lines
    }
}
