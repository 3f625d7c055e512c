//! The text under the list: about the row that is pointed at, or else what the keys are.

use subagents_core::event::View;
use subagents_core::text;
use subagents_core::time;
use subagents_core::tree::State;
use subagents_core::wire::{Place, Row, Site};

use super::{Ink, Line, Painter, rows};
use crate::App;
use crate::outline::Target;

const TASK_LINES: usize = 2;
/// The status moves to a line of its own, rather than cut the name to less than this.
const NAME_BESIDE_STATUS: usize = 7;
/// Commands, and what their keys do.
const HINTS: [(&str, &str); 3] =
    [("focus", "use the keyboard"), ("next-waiting", "who needs me"), ("toggle", "more room")];

/// Whether a child's view can be opened, and if not, why and where to go instead.
pub(crate) fn view_text(app: &App, row: &Row) -> String {
    let Some(place) = app.tree.place_of(row.id) else { return String::new() };
    let select = how_to_select(app);
    match (&place.site, row.view) {
        (Site::Section(..), _) => format!("{select} opens its view"),
        (Site::Session(name), _) => format!("{select} goes to session {name}"),
        (_, View::None) if place.is_stand_in => "No view: it leaves no record.".to_owned(),
        (_, View::None) => {
            format!("No view: it leaves no record. Use {}'s own controls.", place.harness)
        }
        _ if app.has_open_view(row.id) => "On view. Select its main agent to go back.".to_owned(),
        _ => format!("{select} opens its view"),
    }
}

pub(super) fn how_to_select(app: &App) -> &'static str {
    if app.own_pane.focused && !app.has_lent_keyboard { "Enter" } else { "A click" }
}

impl Painter<'_> {
    /// The row that the details are about.
    pub(super) fn subject(&self) -> Option<&Row> {
        let target = self.pointed_item().or(self.app.cursor_target())?;
        self.app.tree.get(target.agent()?)
    }

    pub(super) fn details(&self) -> Vec<Line> {
        if let Some(notice) = &self.app.notice {
            return self.paragraph(Ink::Plain, &notice.text);
        }
        if let Some(row) = self.subject() {
            if self.pointed_item().or(self.app.cursor_target()) == Some(Target::Review(row.id)) {
                return self.paragraph(Ink::Plain, &self.outcome_in_words(row));
            }
            return self.about(row);
        }
        if let Some(trouble) = self.trouble() {
            return self.paragraph(Ink::Bad, trouble);
        }
        if self.app.is_standalone {
            return Vec::new();
        }
        if self.app.own_pane.focused {
            let is_on_pane = matches!(self.app.cursor_target(), Some(Target::Pane(_)));
            let review = if is_on_pane { "\nc reviews its checkout" } else { "" };
            return self.paragraph(Ink::Faint, &format!("Enter selects, Esc leaves{review}"));
        }
        let mut hints = Vec::new();
        for (command, what) in HINTS {
            if let Some(key) = self.key_for(command) {
                hints.push(format!("{key}  {what}"));
            }
        }
        self.paragraph(Ink::Faint, &hints.join("\n"))
    }

    pub(super) fn trouble(&self) -> Option<&String> {
        self.app.link.trouble.as_ref().or(self.app.settings.problem.as_ref())
    }

    /// A keybind as people write it, unless the user's own bindings have that key.
    pub(super) fn key_for(&self, command: &str) -> Option<String> {
        let key = self.app.settings.keys.get(command)?;
        if self.app.taken_keys.contains(key) {
            return None;
        }
        Some(key.replace(' ', "+"))
    }

    fn about(&self, row: &Row) -> Vec<Line> {
        let mut lines = self.name_and_status(row);

        let mut task = row.task.as_ref().or(row.activity.as_ref());
        // Without a task, there is room for the whole of a name that was cut.
        if task.is_none() && !lines[0].text().contains(&row.name) {
            task = Some(&row.name);
        }
        if let Some(task) = task {
            lines.extend(self.paragraph(Ink::Plain, task).into_iter().take(TASK_LINES));
        }
        // A main agent's checkout is in the list's heading, unless it is too long for that.
        if row.parent.is_none()
            && let Some(checkout) = &row.checkout
            && text::width(checkout) >= self.columns
        {
            lines.extend(self.paragraph(Ink::Faint, checkout));
        }
        lines.extend(self.pack(self.figures(row)));
        if let Some(warning) = &row.warning {
            lines.extend(self.paragraph(Ink::Bad, warning));
        }

        if row.parent.is_some() {
            lines.extend(self.paragraph(Ink::Accent, &view_text(self.app, row)));
        } else if let Some(place) = &row.place {
            lines.extend(self.pack(self.harness_and_pane(row, place)));
            lines.extend(self.rate_limits(Some(&place.harness)));
        }
        if self.app.is_standalone && row.parent.is_none() {
            let select = how_to_select(self.app);
            let effect =
                if self.app.has_pane(row.id) { "goes to its pane" } else { "opens its view" };
            lines.push(self.indented().put(Ink::Accent, &format!("{select} {effect}")));
        }
        if self.app.own_pane.focused && !self.app.has_lent_keyboard {
            lines.extend(self.pack(key_hints(self.app, row)));
        }
        lines
    }

    /// On one line where both fit, and else on two.
    fn name_and_status(&self, row: &Row) -> Vec<Line> {
        let name = self.name(row);
        let status = self.long_status(row);
        let tail = format!("{}{status}", self.glyphs.separator);
        let tail_width = text::width(&tail);
        let line = self.indented();
        if line.room() >= tail_width + NAME_BESIDE_STATUS {
            vec![line.put_leaving(Ink::Strong, &name, tail_width).put(Ink::Plain, &tail)]
        } else {
            vec![line.put(Ink::Strong, &name), self.indented().put(Ink::Plain, &status)]
        }
    }

    fn long_status(&self, row: &Row) -> String {
        match row.state {
            State::Running | State::Waiting => {
                self.repaint_next_second();
                let ran = time::precise(self.now.since(rows::timer_start(row)));
                if row.state == State::Running {
                    format!("running for {ran}")
                } else {
                    format!("waiting, {ran} in")
                }
            }
            State::Idle => match rows::last_turn(row) {
                Some(took) => format!("its turn took {}", time::precise(took)),
                None => "idle".to_owned(),
            },
            ended => {
                let ran = time::precise(row.updated_at.since(row.started_at));
                format!("{} after {ran}", ended.as_str())
            }
        }
    }

    fn figures(&self, row: &Row) -> impl Iterator<Item = String> {
        let checkout = if row.parent.is_some() { row.checkout.clone() } else { None };
        let tools = usize::try_from(row.tools).unwrap_or(usize::MAX);
        let figures = [
            checkout,
            row.model.clone(),
            row.cost.clone(),
            (tools > 0).then(|| text::plural(tools, "tool")),
            self.changed_lines(row),
            row.plan.map(|plan| format!("plan {plan}")),
            row.tokens.map(|tokens| format!("{} tokens", text::count(tokens))),
            row.context.map(|(used, limit)| context_text(used, limit)),
        ];
        figures.into_iter().flatten()
    }

    fn harness_and_pane(&self, main: &Row, place: &Place) -> impl Iterator<Item = String> {
        let harness_is_news = place.harness != main.name && !place.is_stand_in;
        let harness = harness_is_news.then(|| place.harness.clone());
        let title = self.app.pane_of(main.id).map(|pane| self.pane_title(pane));
        [harness, title].into_iter().flatten()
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

fn context_text(used: u64, limit: Option<u64>) -> String {
    match limit {
        Some(limit) if limit > 0 => {
            let percent = used.saturating_mul(100) / limit;
            format!("context {percent}% of {}", text::count(limit))
        }
        _ => format!("context {}", text::count(used)),
    }
}

fn key_hints(app: &App, row: &Row) -> impl Iterator<Item = String> + use<> {
    let answer = if row.is_answerable() { "a answer" } else { "a read" };
    let is_live = row.state.ending().is_none();
    let hints = [
        (is_live && row.question.is_some()).then_some(answer),
        (is_live && row.steerable).then_some("s steer"),
        (is_live && row.cancellable).then_some("x cancel"),
        app.can_review(row.id).then_some("c review"),
    ];
    hints.into_iter().flatten().map(str::to_owned)
}
