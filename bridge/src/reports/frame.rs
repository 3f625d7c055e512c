//! `watch --once`: the agents as plain text. Questions come first, and then each pane's family.

use subagents_core::tree::{self, Agent, State};
use subagents_core::{Time, text, time};

use crate::config::Config;

/// Past this, the figures would be too far from the names.
const WIDEST: usize = 110;
/// Narrower than this, the counts are left out.
const COUNTS_NEED: usize = 64;
const ID_COLUMNS: usize = 8;
const HEADS: [&str; 5] = ["status", "time", "events", "files", "tokens"];

struct Frame<'a> {
    columns: usize,
    now: Time,
    config: &'a Config,
}

pub fn lines(agents: &[Agent], config: &Config, columns: usize, now: Time) -> Vec<String> {
    let frame = Frame { columns: columns.min(WIDEST), now, config };
    let mut lines = vec![frame.title(agents)];
    if agents.is_empty() {
        lines.extend([String::new(), "No agents are running.".to_owned()]);
    }

    let mut waiting: Vec<_> = agents.iter().filter(|agent| agent.state == State::Waiting).collect();
    waiting.sort_by_key(|agent| agent.waiting_since);
    if !waiting.is_empty() {
        lines.extend([String::new(), "Waiting for you".to_owned()]);
    }
    for agent in waiting {
        let lead = format!("{:ID_COLUMNS$}{}  ", agent.id.short(), agent.label());
        lines.push(frame.activity(&lead, agent).unwrap_or(lead));
    }
    lines.extend(frame.families(agents));
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}

impl Frame<'_> {
    fn choose<T>(&self, unicode: T, ascii: T) -> T {
        if self.config.sidebar.ascii { ascii } else { unicode }
    }

    fn fit(&self, line: &str, columns: usize) -> String {
        text::fit(line, columns, self.choose("…", "..."))
    }

    fn title(&self, agents: &[Agent]) -> String {
        let counted_as =
            |agent: &Agent| if agent.is_live() { agent.state.as_str() } else { "ended" };
        let mut counts = Vec::new();
        for label in ["waiting", "running", "idle", "ended"] {
            let real = agents.iter().filter(|agent| !agent.is_stand_in);
            let count = real.filter(|agent| counted_as(agent) == label).count();
            counts.extend((count > 0).then(|| format!("{count} {label}")));
        }
        self.fit(&format!("Agents  {}", counts.join(self.choose(" · ", " - "))), self.columns)
    }

    fn families(&self, agents: &[Agent]) -> Vec<String> {
        let mut lines = Vec::new();
        let mut last_heading = None;
        let mut main_checkout = None;
        let joints = self.choose(["├ ", "└ ", "│ "], ["+ ", "` ", "| "]);
        for (agent, (before_name, below_name)) in
            agents.iter().zip(tree::connectors(agents, joints))
        {
            let checkout = agent.checkout.as_ref().map(|at| at.line(self.choose(" · ", " - ")));
            // The heading names the main agent's checkout, or the first row's if that is a child.
            if agent.depth == 0 || last_heading.is_none() {
                main_checkout.clone_from(&checkout);
            }
            let heading = place_of(agent, main_checkout.as_deref());
            if last_heading.as_ref() != Some(&heading) {
                lines.extend([String::new(), self.with_figures(&heading, HEADS.map(String::from))]);
                last_heading = Some(heading);
            }

            let name = format!("{:ID_COLUMNS$}{before_name}{}", agent.id.short(), agent.label());
            lines.push(self.with_figures(&name, self.figures(agent)));
            let margin = format!("{:ID_COLUMNS$}{below_name}", "");
            let elsewhere = checkout.filter(|checkout| Some(checkout) != main_checkout.as_ref());
            let elsewhere = elsewhere.map(|at| self.fit(&format!("{margin}in {at}"), self.columns));
            lines.extend(self.activity(&margin, agent).or(elsewhere));
        }
        lines
    }

    fn figures(&self, agent: &Agent) -> [String; 5] {
        let mark = match agent.state {
            State::Running => self.choose("●", "*"),
            State::Waiting => "?",
            State::Idle => self.choose("○", "o"),
            State::Done => self.choose("✓", "+"),
            State::Failed => self.choose("✗", "x"),
            State::Cancelled => self.choose("−", "-"),
            State::Lost => "!",
        };
        let status = match agent.silence(self.now, self.config.silent_after()) {
            _ if agent.offline => "! offline".to_owned(),
            Some(quiet) => format!("~ silent {}", time::brief(quiet)),
            None => format!("{mark} {}", agent.state.as_str()),
        };
        [
            status,
            time::brief(agent.duration(self.now)),
            text::count(agent.events),
            agent.files_changed.to_string(),
            agent.usage.tokens.map_or("-".to_owned(), |tokens| text::count(tokens.total())),
        ]
    }

    fn with_figures(
        &self,
        left: &str,
        [status, age, events, files, tokens]: [String; 5],
    ) -> String {
        let mut right = format!("{status:13}{age:>4}");
        if self.columns >= COUNTS_NEED {
            right += &format!("{events:>8}{files:>7}{tokens:>8}");
        }
        let room = self.columns.saturating_sub(text::width(&right));
        let left = self.fit(left, room.saturating_sub(1));
        format!("{left}{}{right}", " ".repeat(room.saturating_sub(text::width(&left))))
    }

    /// What an agent is doing, behind a lead. How long it has done so is never cut.
    fn activity(&self, lead: &str, agent: &Agent) -> Option<String> {
        let asked = agent.question.as_ref().map(|question| &question.text);
        let asked =
            asked.or(agent.activity.as_ref().filter(|_activity| agent.state == State::Waiting));
        let (words, since) = match (asked, &agent.tool) {
            _ if !agent.is_live() => (agent.reason.clone()?, None),
            (Some(question), _) => (format!("? {question}"), agent.waiting_since),
            (None, Some(tool)) => {
                (format!("{} {}", self.choose("▸", ">"), tool.line()), Some(tool.started_at))
            }
            (None, None) => (agent.activity.clone()?, None),
        };
        let age = since
            .map(|since| format!(" {}", time::brief(self.now.since(since))))
            .unwrap_or_default();
        Some(self.fit(&format!("{lead}{words}"), self.columns.saturating_sub(age.len())) + &age)
    }
}

/// `node: session, pane 3: api · main`, without the parts that are not known.
fn place_of(agent: &Agent, checkout: Option<&str>) -> String {
    let node = agent.origin.node.as_ref().map(|node| format!("{node}: ")).unwrap_or_default();
    let session = agent.session.as_deref().unwrap_or("outside Zellij");
    let pane = agent.pane.map(|pane| format!(", pane {pane}")).unwrap_or_default();
    let place = text::label(&format!("{node}{session}{pane}"));
    match checkout {
        Some(checkout) => format!("{place}: {checkout}"),
        None => place,
    }
}
