//! What an adapter provides.

use std::path::PathBuf;

use anyhow::Result;
use nix::sys::signal::Signal;
use subagents_core::event::{About, Fact, Question};
use subagents_core::transcript::LineParser;
use subagents_core::wire::Order;
use subagents_core::{Agent, Time};

use crate::Environment;
use crate::facts::Translator;
use crate::settings::Integration;

/// A fact, and the harness's id for the child that it is about; none for the main agent.
pub type AgentFact = (Option<String>, Fact);
pub type Hook = fn(&Environment, payload: &str) -> Result<HookReport>;
pub type NewTranslator = fn(&Environment) -> Box<dyn Translator>;

pub struct Adapter {
    pub name: &'static str,
    pub title: &'static str,
    /// The versions that the suite runs, oldest first.
    pub tested: &'static [&'static str],
    /// What its process, or the script that an interpreter runs, is called.
    pub programs: &'static [&'static str],
    /// Leading arguments that make that process a daemon shared by many panes.
    pub daemon_arguments: &'static [&'static str],
    /// Variables that it sets for the commands which its agents run.
    pub variables: &'static [&'static str],
    /// It has a table in our configuration, and its descriptions are hidden unless that says not.
    pub has_settings: bool,
    pub abilities: Abilities,
    /// Where to go for what we cannot do. It follows "Use".
    pub own_controls: &'static str,
    pub hook: Option<Hook>,
    /// Turns a person's orders into the hook's reply to its harness.
    pub reply: Option<fn(&[Order]) -> String>,
    pub transcript: Option<LineParser>,
    pub observer: Option<Observer>,
    /// The groups above a child, by the harness's ids, where only its files tell of them.
    pub groups: Option<fn(&Agent) -> Groups>,
    /// Reads what our extension inside the harness sends to `listen`.
    pub listener: Option<NewTranslator>,
    /// Reads its headless JSON output, for `run`.
    pub stream: Option<NewTranslator>,
    /// What `cancel` sends to its headless command.
    pub cancel_signal: Signal,
    pub integration: Option<Integration>,
}

impl Adapter {
    pub const DEFAULT: Self = Self {
        name: "",
        title: "",
        tested: &[],
        programs: &[],
        daemon_arguments: &[],
        variables: &[],
        has_settings: false,
        abilities: Abilities::NONE,
        own_controls: "",
        hook: None,
        reply: None,
        transcript: None,
        observer: None,
        groups: None,
        listener: None,
        stream: None,
        cancel_signal: Signal::SIGTERM,
        integration: None,
    };
}

type Groups = Vec<(String, About)>;
type Dated = Vec<(Time, Fact)>;

/// Reads what the harness writes to disk but does not report.
#[derive(Clone, Copy)]
pub struct Observer {
    /// What is new about the first agent, given the agents of its pane.
    pub read: fn(&Environment, &Agent, &[Agent]) -> Dated,
    /// The files whose change calls for another `read`.
    pub files: fn(&Agent) -> Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Yes,
    No,
    /// Written from the harness's documentation, and never seen to work.
    Unverified,
}

#[derive(Debug, Clone, Copy)]
pub struct Abilities {
    pub children: Support,
    pub nesting: Support,
    pub tools: Support,
    pub questions: Support,
    pub tokens: Support,
    pub view: Support,
    pub answer: Support,
    pub steer: Support,
    pub cancel: Support,
}

impl Abilities {
    pub const NONE: Self = Self::all(Support::No);
    /// It tells everything, and takes no orders.
    pub const WATCH_ONLY: Self = Self {
        answer: Support::No,
        steer: Support::No,
        cancel: Support::No,
        ..Self::all(Support::Yes)
    };

    pub const fn all(each: Support) -> Self {
        Self {
            children: each,
            nesting: each,
            tools: each,
            questions: each,
            tokens: each,
            view: each,
            answer: each,
            steer: each,
            cancel: each,
        }
    }

    pub fn by_name(self) -> [(&'static str, Support); 9] {
        let Self { children, nesting, tools, questions, tokens, view, answer, steer, cancel } =
            self;
        [
            ("children", children),
            ("nesting", nesting),
            ("tools", tools),
            ("questions", questions),
            ("tokens", tokens),
            ("view", view),
            ("answer", answer),
            ("steer", steer),
            ("cancel", cancel),
        ]
    }
}

/// Asks a harness's daemon for the pid of the terminal program that has a conversation open.
pub type ClientLookup = fn(&Environment, &str) -> Result<u32>;

/// What one hook payload says.
#[derive(Debug, Default)]
pub struct HookReport {
    /// The harness's id for the main agent's conversation.
    pub root: String,
    pub facts: Vec<AgentFact>,
    /// A rare event, on which it is worth finding the harness's process.
    pub locate: bool,
    pub daemon_client: Option<ClientLookup>,
    /// It begins the conversation that follows a `Fact::Cleared` in the same process.
    pub follows_clear: bool,
    /// With the child that it concerns.
    pub order_point: Option<(Option<String>, OrderPoint)>,
    /// Events and fields that the adapter does not know.
    pub unknown: Vec<String>,
}

/// A moment at which a hook's reply can carry an order.
#[derive(Debug)]
pub enum OrderPoint {
    Steer,
    Cancel,
    /// The agent has ended, so orders still waiting for it have expired.
    Closed,
    /// `question` is not among the facts: the hook records it once it knows whether it waits.
    Request {
        question: Question,
        in_full: String,
        hold: Hold,
    },
}

/// How long a hook may wait for a person's answer.
#[derive(Debug, PartialEq, Eq)]
pub enum Hold {
    No,
    /// For `hold_seconds`, since the harness shows no dialog meanwhile.
    Configured,
    /// The harness shows its own dialog meanwhile, so waiting costs nobody anything.
    UntilSettled,
}
