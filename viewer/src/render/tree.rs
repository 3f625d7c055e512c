//! The tree of agents as rows: questions first, then each pane's family.

use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::time::{self, Time};
use subagents_core::tree::{self, Agent, State};

use super::rows::{self, Piece, Row, one_line, piece};
use crate::theme::{ACCENT, ATTENTION, FAINT, Marks, PLAIN, STRONG};

/// Narrower than this, the counts are left out.
const COUNTS_NEED: usize = 64;
const ID_COLUMNS: usize = 8;

pub struct Layout {
    pub columns: usize,
    pub now: Time,
    pub silent_after: Duration,
    pub marks: &'static Marks,
}

pub struct TreeRow {
    /// The agent that the row is about. None for a heading or a gap.
    pub agent: Option<AgentId>,
    pub row: Row,
}

impl TreeRow {
    fn about(agent: &Agent, row: Row) -> Self {
        Self { agent: Some(agent.id), row }
    }

    /// A heading, with a blank row above it.
    fn heading(row: impl Into<Row>) -> [Self; 2] {
        [Self { agent: None, row: Row::default() }, Self { agent: None, row: row.into() }]
    }
}

/// What an agent is doing, and since when.
#[derive(Default)]
struct Activity {
    text: Piece,
    since: Option<Time>,
}

impl Activity {
    fn untimed(text: Piece) -> Self {
        Self { text, since: None }
    }
}

/// The columns at the right of a row.
struct Figures<'a> {
    status: Piece,
    age: &'a str,
    events: &'a str,
    files: &'a str,
    tokens: &'a str,
}

impl Layout {
    /// How many agents are in each state.
    pub fn title(&self, agents: &[Agent]) -> Row {
        let mut counts = Vec::new();
        for label in ["waiting", "running", "idle", "ended"] {
            let real = agents.iter().filter(|agent| !agent.is_stand_in);
            let count = real.filter(|agent| counted_as(agent) == label).count();
            if count > 0 {
                counts.push(format!("{count} {label}"));
            }
        }
        let title = [piece("Agents  ", STRONG), piece(counts.join(self.marks.dot), PLAIN)];
        rows::fit(&title, self.columns, self.marks.ellipsis).into()
    }

    pub fn rows(&self, agents: &[Agent]) -> Vec<TreeRow> {
        if agents.is_empty() {
            return TreeRow::heading(piece("No agents are running.", FAINT)).into();
        }
        let mut rows = self.questions(agents);
        let mut last_heading = None;
        let mut main_checkout = None;
        let connectors = tree::connectors(agents, self.marks.joints);
        for (agent, (before_name, before_activity)) in agents.iter().zip(connectors) {
            let checkout = agent.checkout.as_ref().map(|checkout| checkout.line(self.marks.dot));
            // The heading names the main agent's checkout, or the first row's if that is a child.
            if agent.depth == 0 || last_heading.is_none() {
                main_checkout.clone_from(&checkout);
            }
            let heading = place_of(agent, main_checkout.as_deref());
            if last_heading.as_ref() != Some(&heading) {
                rows.extend(TreeRow::heading(self.column_heads(&heading)));
                last_heading = Some(heading);
            }

            rows.push(TreeRow::about(agent, self.first_row(agent, before_name)));
            let mut activity = self.activity(agent);
            if activity.is_none()
                && checkout != main_checkout
                && let Some(checkout) = checkout
            {
                activity = Some(Activity::untimed(piece(format!("in {checkout}"), FAINT)));
            }
            if let Some(activity) = activity {
                let margin = piece(format!("{:ID_COLUMNS$}{before_activity}", ""), FAINT);
                rows.push(TreeRow::about(agent, self.activity_row(&[margin], activity)));
            }
        }
        rows
    }

    /// The agents that wait, the longest first.
    fn questions(&self, agents: &[Agent]) -> Vec<TreeRow> {
        let mut waiting: Vec<_> =
            agents.iter().filter(|agent| agent.state == State::Waiting).collect();
        if waiting.is_empty() {
            return Vec::new();
        }
        waiting.sort_by_key(|agent| agent.waiting_since);

        let mut rows = Vec::from(TreeRow::heading(piece("Waiting for you", ATTENTION)));
        for agent in waiting {
            let lead = [self.id(agent), piece(format!("{}  ", agent.label()), STRONG)];
            let activity = self.activity(agent).unwrap_or_default();
            rows.push(TreeRow::about(agent, self.activity_row(&lead, activity)));
        }
        rows
    }

    fn column_heads(&self, place: &str) -> Row {
        let heads = Figures {
            status: piece("status", FAINT),
            age: "time",
            events: "events",
            files: "files",
            tokens: "tokens",
        };
        self.with_figures(&[piece(place, ACCENT.bold())], heads)
    }

    fn first_row(&self, agent: &Agent, before_name: String) -> Row {
        let status = if agent.offline {
            piece("! offline", ATTENTION)
        } else if let Some(quiet) = agent.silence(self.now, self.silent_after) {
            piece(format!("~ silent {}", time::brief(quiet)), ATTENTION)
        } else {
            self.marks.state(agent.state)
        };
        let tokens = agent.usage.tokens.map(|tokens| text::count(tokens.total()));
        let figures = Figures {
            status,
            age: &time::brief(agent.duration(self.now)),
            events: &text::count(agent.events),
            files: &agent.files_changed.to_string(),
            tokens: tokens.as_deref().unwrap_or("-"),
        };
        let name = piece(agent.label(), if agent.is_live() { STRONG } else { PLAIN });
        self.with_figures(&[self.id(agent), piece(before_name, FAINT), name], figures)
    }

    fn activity(&self, agent: &Agent) -> Option<Activity> {
        if !agent.is_live() {
            return Some(Activity::untimed(piece(agent.reason.as_ref()?, PLAIN)));
        }
        let question = match &agent.question {
            Some(question) => Some(&question.text),
            None if agent.state == State::Waiting => agent.activity.as_ref(),
            None => None,
        };
        if let Some(question) = question {
            let text = piece(format!("? {question}"), ATTENTION);
            return Some(Activity { text, since: agent.waiting_since });
        }
        if let Some(tool) = &agent.tool {
            let call = format!("{}{} {}", self.marks.folded, tool.name, tool.summary);
            let text = piece(call.trim_end(), PLAIN);
            return Some(Activity { text, since: Some(tool.started_at) });
        }
        Some(Activity::untimed(piece(agent.activity.as_ref()?, PLAIN)))
    }

    fn with_figures(&self, left: &[Piece], figures: Figures) -> Row {
        let Figures { status, age, events, files, tokens } = figures;
        let mut counts = format!("{age:>4}");
        if self.columns >= COUNTS_NEED {
            counts += &format!("{events:>8}{files:>7}{tokens:>8}");
        }
        let right = [piece(format!("{:13}", status.content), status.style), piece(counts, FAINT)];
        rows::spread(left, &right, self.columns, self.marks.ellipsis)
    }

    fn id(&self, agent: &Agent) -> Piece {
        piece(format!("{:ID_COLUMNS$}", agent.id.short()), FAINT)
    }

    /// The age stays in view however long the text is.
    fn activity_row(&self, lead: &[Piece], activity: Activity) -> Row {
        let age = match activity.since {
            Some(since) => format!(" {}", time::brief(self.now.since(since))),
            None => String::new(),
        };
        let room = self.columns.saturating_sub(text::width(&age));
        let mut pieces = rows::fit(&[lead, &[activity.text]].concat(), room, self.marks.ellipsis);
        pieces.push(piece(age, FAINT));
        pieces.into()
    }
}

fn counted_as(agent: &Agent) -> &'static str {
    if agent.is_live() { agent.state.as_str() } else { "ended" }
}

/// `node: session, pane 3: api · main`, without the parts that are not known.
fn place_of(agent: &Agent, checkout: Option<&str>) -> String {
    let node = agent.origin.node.as_ref().map(|node| format!("{node}: ")).unwrap_or_default();
    let session = agent.session.as_deref().unwrap_or("outside Zellij");
    let pane = agent.pane.map(|pane| format!(", pane {pane}")).unwrap_or_default();
    let place = one_line(&format!("{node}{session}{pane}"));
    match checkout {
        Some(checkout) => format!("{place}: {checkout}"),
        None => place,
    }
}
