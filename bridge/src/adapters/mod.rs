//! One adapter per harness: it turns that harness's shapes into facts, and states what the
//! harness can do.

mod antigravity;
pub mod claude;
mod codex;
mod copilot;
pub mod facts;
mod gemini;
mod hermes;
mod known;
mod opencode;
mod pi;
pub mod records;
mod snapshots;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;
use subagents_core::event::{About, Fact, Question};
use subagents_core::time::Time;
use subagents_core::transcript::LineParser;
use subagents_core::tree::Agent;

use self::facts::Translator;
use crate::door::mailbox::Order;
use crate::origin::Told;
use crate::setup::Integration;

pub const ALL: &[&Adapter] = &[
    &claude::ADAPTER,
    &codex::ADAPTER,
    &opencode::ADAPTER,
    &pi::ADAPTER,
    &hermes::ADAPTER,
    &gemini::ADAPTER,
    &copilot::ADAPTER,
    &antigravity::ADAPTER,
];

pub fn find(name: &str) -> Option<&'static Adapter> {
    ALL.iter().copied().find(|adapter| adapter.name.eq_ignore_ascii_case(name))
}

pub struct Adapter {
    pub name: &'static str,
    pub title: &'static str,
    /// The versions that the suite runs, oldest first.
    pub tested: &'static [&'static str],
    /// What its process, or the script that an interpreter runs, is called.
    pub programs: &'static [&'static str],
    /// Leading arguments that make that process a daemon shared by many panes.
    pub daemon_words: &'static [&'static str],
    pub abilities: Abilities,
    /// Where to go for what we cannot do. It follows "Use".
    pub own_controls: &'static str,
    pub hook: Option<fn(&str) -> Result<Hooked>>,
    /// Words a person's orders as the hook's reply to its harness.
    pub reply: Option<fn(&[Order]) -> String>,
    pub transcript: Option<LineParser>,
    pub observer: Option<Observer>,
    /// The groups above a child, by the harness's ids, where only its files tell of them.
    pub groups: Option<fn(&Agent) -> Groups>,
    /// Reads what our extension inside the harness sends to `listen`.
    pub listener: Option<fn() -> Box<dyn Translator>>,
    /// Reads its headless JSON output, for `run`.
    pub stream: Option<fn() -> Box<dyn Translator>>,
    /// What `cancel` sends to its headless command.
    pub cancel_signal: Signal,
    pub integration: Option<Integration>,
}

impl Adapter {
    /// What an adapter leaves unsaid.
    const PLAIN: Self = Self {
        name: "",
        title: "",
        tested: &[],
        programs: &[],
        daemon_words: &[],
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
    pub read: fn(&Agent, &[Agent]) -> Dated,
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
    const NONE: Self = Self::all(Support::No);
    /// It tells everything, and takes no orders.
    const WATCH_ONLY: Self = Self {
        answer: Support::No,
        steer: Support::No,
        cancel: Support::No,
        ..Self::all(Support::Yes)
    };

    const fn all(each: Support) -> Self {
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
pub type ClientLookup = fn(&str) -> Result<u32>;

/// What one hook payload says.
#[derive(Debug, Default)]
pub struct Hooked {
    /// The harness's id for the main agent's conversation.
    pub root: String,
    pub facts: Vec<Told>,
    /// A rare event, on which it is worth finding the harness's process.
    pub locate: bool,
    pub daemon_client: Option<ClientLookup>,
    /// It begins the conversation that follows a `Fact::Cleared` in the same process.
    pub follows_clear: bool,
    /// A moment at which the hook's reply can carry an order, and to which child.
    pub opening: Option<(Option<String>, Opening)>,
    /// Events and fields that the adapter does not know.
    pub unknown: Vec<String>,
}

#[derive(Debug)]
pub enum Opening {
    Steer,
    Cancel,
    /// The agent has ended, so orders still waiting for it are void.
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
    For(Duration),
    /// The harness shows its own dialog meanwhile, so waiting costs nobody anything.
    UntilSettled,
}
