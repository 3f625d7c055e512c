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

/// A row, and the agent that it is about.
pub type Placed = (Option<AgentId>, Row);

impl Layout {
    /// How many agents are in each state.
    pub fn title(&self, agents: &[Agent]) -> Row {
        let count = |wanted: fn(State) -> bool| {
            agents.iter().filter(|agent| !agent.stand_in && wanted(agent.state)).count()
        };
        let counts = [
            (count(|state| state == State::Waiting), "waiting"),
            (count(|state| state == State::Running), "running"),
            (count(|state| state == State::Idle), "idle"),
            (count(|state| state.ending().is_some()), "ended"),
        ];
        let tally: Vec<_> =
            counts.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
        let title = [piece("Agents  ", STRONG), piece(tally.join(self.marks.dot), PLAIN)];
        rows::fit(&title, self.columns, self.marks.ellipsis).into()
    }

    pub fn rows(&self, agents: &[Agent]) -> Vec<Placed> {
        if agents.is_empty() {
            return vec![
                (None, Row::default()),
                (None, piece("No agents are running.", FAINT).into()),
            ];
        }
        let mut placed = self.questions(agents);
        let (mut place, mut main_checkout) = (None, None);
        for (agent, (joint, below)) in
            agents.iter().zip(tree::connectors(agents, self.marks.joints))
        {
            let checkout = agent.checkout.as_ref().map(|it| it.line(self.marks.dot));
            if agent.depth == 0 || place.is_none() {
                main_checkout.clone_from(&checkout);
            }
            let here =
                main_checkout.iter().fold(place_of(agent), |place, it| format!("{place}: {it}"));
            if place.replace(here.clone()) != Some(here.clone()) {
                let figures =
                    self.figures(piece("status", FAINT), ["time", "events", "files", "tokens"]);
                let heading = self.spread(&[piece(here, ACCENT.bold())], &figures);
                placed.extend([(None, Row::default()), (None, heading)]);
            }
            placed.push((Some(agent.id), self.first_row(agent, joint)));
            let apart = checkout.as_ref().filter(|_| checkout != main_checkout);
            let apart = apart.map(|it| [piece(format!("in {it}"), FAINT), piece("", FAINT)]);
            if let Some(doing) = self.doing(agent).or(apart) {
                let margin = piece(format!("{:ID_COLUMNS$}{below}", ""), FAINT);
                placed.push((Some(agent.id), self.line(&[margin], doing)));
            }
        }
        placed
    }

    fn questions(&self, agents: &[Agent]) -> Vec<Placed> {
        let mut waiting: Vec<_> =
            agents.iter().filter(|agent| agent.state == State::Waiting).collect();
        waiting.sort_by_key(|agent| agent.waiting_since);
        let row = |agent: &&Agent| {
            let lead = [self.id(agent), piece(format!("{}  ", agent.label()), STRONG)];
            (Some(agent.id), self.line(&lead, self.doing(agent).unwrap_or_default()))
        };
        let heading = [Row::default(), piece("Waiting for you", ATTENTION).into()];
        let heading = heading.into_iter().filter(|_| !waiting.is_empty()).map(|row| (None, row));
        heading.chain(waiting.iter().map(row)).collect()
    }

    fn first_row(&self, agent: &Agent, joint: String) -> Row {
        let (status, style) = match agent.silence(self.now, self.silent_after) {
            _ if agent.offline => ("! offline".into(), ATTENTION),
            Some(quiet) => (format!("~ silent {}", time::brief(quiet)), ATTENTION),
            None => self.marks.state(agent.state),
        };
        let tokens = agent.usage.tokens.map_or("-".into(), |tokens| text::count(tokens.total()));
        let (age, events) = (time::brief(agent.duration(self.now)), text::count(agent.events));
        let files = agent.files_changed.to_string();
        let figures = self.figures(piece(status, style), [&age, &events, &files, &tokens]);
        let name = piece(agent.label(), if agent.is_live() { STRONG } else { PLAIN });
        self.spread(&[self.id(agent), piece(joint, FAINT), name], &figures)
    }

    /// What it is doing, and for how long.
    fn doing(&self, agent: &Agent) -> Option<[Piece; 2]> {
        let age = |since: Option<Time>| {
            piece(
                since.map_or(String::new(), |at| format!(" {}", time::brief(self.now.since(at)))),
                FAINT,
            )
        };
        if !agent.is_live() {
            return Some([piece(agent.reason.as_ref()?, PLAIN), age(None)]);
        }
        let asking = agent.question.as_ref().map(|question| &question.text);
        if let Some(text) =
            asking.or(agent.activity.as_ref().filter(|_| agent.state == State::Waiting))
        {
            return Some([piece(format!("? {text}"), ATTENTION), age(agent.waiting_since)]);
        }
        let Some(tool) = &agent.tool else {
            return Some([piece(agent.activity.as_ref()?, PLAIN), age(None)]);
        };
        let call = format!("{}{} {}", self.marks.folded, tool.name, tool.summary);
        Some([piece(call.trim_end(), PLAIN), age(Some(tool.started_at))])
    }

    fn figures(&self, status: Piece, [age, events, files, tokens]: [&str; 4]) -> [Piece; 2] {
        let mut counts = format!("{age:>4}");
        if self.columns >= COUNTS_NEED {
            counts += &format!("{events:>8}{files:>7}{tokens:>8}");
        }
        [piece(format!("{:13}", status.content), status.style), piece(counts, FAINT)]
    }

    fn id(&self, agent: &Agent) -> Piece {
        piece(format!("{:ID_COLUMNS$}", agent.id.short()), FAINT)
    }

    /// The age stays in view however long the text is.
    fn line(&self, lead: &[Piece], [text, age]: [Piece; 2]) -> Row {
        let room = self.columns.saturating_sub(text::width(&age.content));
        [rows::fit(&[lead, &[text]].concat(), room, self.marks.ellipsis), vec![age]].concat().into()
    }

    fn spread(&self, left: &[Piece], right: &[Piece]) -> Row {
        rows::spread(left, right, self.columns, self.marks.ellipsis)
    }
}

fn place_of(agent: &Agent) -> String {
    let session = agent.session.as_deref().unwrap_or("outside Zellij");
    let node = agent.origin.node.as_ref().map_or(String::new(), |node| format!("{node}: "));
    let pane = agent.pane.map_or(String::new(), |pane| format!(", pane {pane}"));
    one_line(&format!("{node}{session}{pane}"))
}
