//! What an adapter provides.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use nix::sys::signal::Signal;
use subagents_core::event::{About, Fact};
use subagents_core::transcript::LineParser;
use subagents_core::wire::Order;
use subagents_core::{Agent, Time, limits};

use crate::dialogs::LookAtDialog;
use crate::facts::Translator;
use crate::past::Importer;
use crate::settings::Integration;
use crate::{Environment, HookReport};

/// A fact, and the harness's id for the child that it is about; none for the main agent.
pub type AgentFact = (Option<String>, Fact);
pub type Hook = fn(&Environment, payload: &str) -> Result<HookReport>;
pub type Reply = fn(payload: &str, &[Order]) -> String;
/// Returns whether the main agent's model was given the notice.
pub type Interrupt = fn(child: &Agent, notice_for_main: Option<&str>) -> Result<bool>;
/// From the words of a headless command, makes those of a command that stops its conversation.
pub type StopCommand = fn(words: &[OsString], conversation: &str) -> Option<Vec<OsString>>;
pub type NewTranslator = fn(&Environment) -> Box<dyn Translator>;

pub struct Adapter {
    pub name: &'static str,
    pub title: &'static str,
    /// The versions that the suite runs, oldest first.
    pub tested: &'static [&'static str],
    /// What the harness's process, or the script that an interpreter runs, is called. A script
    /// with a common name is given with its folder.
    pub programs: &'static [&'static str],
    /// Leading arguments that make that process a daemon shared by many panes.
    pub daemon_arguments: &'static [&'static str],
    /// Finds the pane of a conversation that such a daemon runs.
    pub daemon_client: Option<ClientLookup>,
    /// For a daemon that keeps an idle conversation open after its terminal has gone.
    pub attachments: Option<Attachments>,
    /// Variables that the harness sets for the commands which its agents run.
    pub variables: &'static [&'static str],
    /// If the harness also runs other harnesses' hooks, a variable that it sets for every hook.
    pub hook_variable: Option<&'static str>,
    /// Whether the harness has a table in our configuration.
    pub has_settings: bool,
    /// Whether its agents' descriptions are hidden, unless that table says otherwise.
    pub hides_descriptions: bool,
    pub abilities: Abilities,
    /// What else the adapter reads in shapes that were never seen from the real program.
    pub unverified: &'static [&'static str],
    /// The tools that change no file. Any other call must have its edits recorded
    /// for an agent's changes to count as complete.
    pub write_nothing: &'static [&'static str],
    /// Where to go for what we cannot do. In a message, this text follows the word "Use".
    pub own_controls: &'static str,
    /// The words of its command that resumes a conversation. The id replaces `ID`.
    pub resume: &'static [&'static str],
    pub hook: Option<Hook>,
    /// Turns a person's orders into the hook's reply to this payload.
    pub reply: Option<Reply>,
    /// The longest message in a hook's reply that reaches its model whole.
    pub steer_bytes: usize,
    /// Stops a child through the harness's server. If that fails, the cancel is left to its hooks.
    pub interrupt: Option<Interrupt>,
    pub transcript: Option<LineParser>,
    pub observer: Option<Observer>,
    /// For a harness that does not tell when a person approves a request in its own dialog.
    pub dialog: Option<LookAtDialog>,
    /// The groups above a child, by the harness's ids, where only its files tell of them.
    pub groups: Option<fn(&Agent) -> Groups>,
    /// Reads what our extension inside the harness sends to `listen`. Without a listener, `listen`
    /// takes each line for a hook's payload.
    pub listener: Option<NewTranslator>,
    /// Reads its headless JSON output, for `run`.
    pub stream: Option<NewTranslator>,
    /// What `cancel` sends to its headless command.
    pub cancel_signal: Signal,
    /// For a harness whose server may go on with the turn after that signal.
    pub stop_command: Option<StopCommand>,
    pub integration: Option<Integration>,
    pub importer: Option<Importer>,
}

impl Adapter {
    pub const DEFAULT: Self = Self {
        name: "",
        title: "",
        tested: &[],
        programs: &[],
        daemon_arguments: &[],
        daemon_client: None,
        attachments: None,
        variables: &[],
        hook_variable: None,
        has_settings: false,
        hides_descriptions: false,
        abilities: Abilities::NONE,
        unverified: &[],
        write_nothing: &[],
        own_controls: "",
        resume: &[],
        hook: None,
        reply: None,
        steer_bytes: limits::MESSAGE_BYTES,
        interrupt: None,
        transcript: None,
        observer: None,
        dialog: None,
        groups: None,
        listener: None,
        stream: None,
        cancel_signal: Signal::SIGTERM,
        stop_command: None,
        integration: None,
        importer: None,
    };
}

/// Returns the pid of the terminal program that has a daemon's conversation open.
pub type ClientLookup = fn(&Environment, Served) -> Result<u32>;

/// A conversation that a daemon runs.
#[derive(Clone, Copy)]
pub struct Served<'a> {
    pub conversation: &'a str,
    /// The pid of the process that runs it.
    pub process: u32,
}

/// How terminals attach to a daemon's conversations, each of which has its own process.
#[derive(Clone, Copy)]
pub struct Attachments {
    /// The files and folders that change when a terminal attaches to this process, or leaves it.
    pub files: fn(&Environment, process: u32) -> Vec<PathBuf>,
    pub conversation: fn(&Environment, process: u32) -> Option<String>,
    pub is_attached: fn(&Environment, process: u32) -> bool,
}

type Groups = Vec<(String, About)>;
type DatedFacts = Vec<(Time, Fact)>;

/// Reads what the harness writes to disk but does not report.
#[derive(Clone, Copy)]
pub struct Observer {
    /// Returns what is new about one agent. The slice has all the agents of its pane.
    pub read: fn(&Environment, &Agent, &[Agent]) -> DatedFacts,
    /// The files whose change calls for another `read`.
    pub files: fn(&Agent) -> Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Yes,
    No,
    /// A cancel that can only deny the child's next call.
    NextCall,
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
    /// A harness that reports everything, and takes no orders.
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
