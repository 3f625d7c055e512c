//! An agent as every reader shows it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Collision, Missed, Unseen};
use crate::event::{
    Checkout, Connection, Discarder, Ending, Event, Fact, Lines, Origin, Plan, Process, RateLimit,
    Status, Usage, View,
};
use crate::id::AgentId;
use crate::time::Time;

/// The name, title, task, activity, tool, question and reason are labels: one line, safe to print.
///
/// A reader may hold thousands. So what most agents lack is boxed, and what they have in common is shared.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub id: AgentId,
    /// The harness's own id; none for the main agent of `origin`.
    pub source_id: Option<String>,
    /// The harness's id for the conversation of a command under `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    pub origin: Arc<Origin>,
    pub parent: Option<AgentId>,
    pub depth: usize,
    /// The session's present name.
    pub session: Option<String>,
    pub server: Option<Process>,
    /// None outside Zellij, and where the reported pane cannot be trusted.
    pub pane: Option<u32>,
    pub name: String,
    /// The title of a main agent's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What the agent was asked to do: the harness's description, or else its prompt's first line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub number: Option<u32>,
    /// A main agent of which nothing is known but that children were reported under it.
    #[serde(rename = "stand_in")]
    pub is_stand_in: bool,
    /// The agent only gathers other children, as a workflow or a phase does.
    #[serde(rename = "group")]
    pub is_group: bool,
    pub state: State,
    /// A main agent's last turn ended in an error.
    pub turn_failed: bool,
    /// Why the agent ended, or why its turn failed.
    pub reason: Option<String>,
    pub activity: Option<String>,
    pub tool: Option<Box<Tool>>,
    pub question: Option<Box<Asked>>,
    pub waiting_since: Option<Time>,
    pub started_at: Time,
    pub first_output_at: Option<Time>,
    pub updated_at: Time,
    pub ended_at: Option<Time>,
    /// When a main agent's latest turn began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_started_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_ended_at: Option<Time>,
    /// When a person last gave a main agent a prompt. The harness may have begun turns of its own
    /// since, as when a child reports back. The history does not keep this.
    #[serde(skip)]
    pub prompted_at: Option<Time>,
    /// Since when a main agent and all its descendants have been at rest. The history does not keep
    /// this.
    #[serde(skip)]
    pub rested_at: Option<Time>,
    /// The agent, or a main agent's turn, has ended since anybody looked at its pane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub missed: Missed,
    /// An agent with live children may have nothing to do but wait.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub has_live_children: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rate_limits: Vec<RateLimit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limits_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Arc<Checkout>>,
    pub spawned_by: Option<String>,
    pub background: Option<bool>,
    pub model: Option<String>,
    pub cwd: Option<String>,
    #[serde(rename = "record")]
    pub transcript: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "earlier_records")]
    pub earlier_transcripts: Vec<String>,
    #[serde(skip_serializing_if = "crate::is_default")]
    #[serde(rename = "record_start")]
    pub transcript_start: u64,
    pub view: View,
    /// The child that a main agent's own screen shows.
    pub showing: Option<AgentId>,
    pub process: Option<Process>,
    /// The terminal program that has the agent open, where the agent's process is a daemon.
    pub client: Option<Process>,
    pub usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_at: Option<Time>,
    pub tools: u64,
    pub events: u64,
    pub files_changed: usize,
    /// The sum of the agent's edits. None until it has made an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// The paths that the agent has changed, while it is live.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// The paths in which its work is thrown away, by who did it. The history does not keep this.
    #[serde(skip)]
    pub discarded: BTreeMap<Option<Discarder>, Vec<String>>,
    /// From `tree::collisions`, which takes the agents of every pane.
    #[serde(skip)]
    pub collisions: Vec<Collision>,
    /// How many times in a row the agent has made its latest tool call.
    pub repeats: usize,
    /// None where the agent's reporter has not said.
    pub connection: Option<Connection>,
    pub steering: Option<Steering>,
    pub cancelling: bool,
    /// One of the user's limits has cancelled the agent in this run.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub passed_limit: bool,
    /// The link to the agent's node is down, so all of this is as it last stood.
    pub offline: bool,
    /// How many of a main agent's children are not shown because they are past a limit.
    pub refused: usize,
}

impl Agent {
    pub fn is_live(&self) -> bool {
        self.state.ending().is_none()
    }

    pub fn is_at_work(&self) -> bool {
        matches!(self.state, State::Running | State::Waiting)
    }

    /// When the agent stopped working. None while it is at work.
    pub(crate) fn last_worked_at(&self) -> Option<Time> {
        match self.state {
            State::Running | State::Waiting => None,
            // A loss may be noticed long after the work stopped.
            State::Idle | State::Lost => Some(self.updated_at),
            State::Done | State::Failed | State::Cancelled => self.ended_at,
        }
    }

    /// Whether the agent is the main agent of its own harness, and not one of that harness's
    /// children. It may still have a parent: a main agent under `run` is shown below its caller.
    pub fn is_harness_main(&self) -> bool {
        self.source_id.is_none()
    }

    /// Whether the agent is at the top of its tree, with no parent. Unlike `is_harness_main`, this
    /// is false for a main agent that is shown below another agent.
    pub fn is_top_level(&self) -> bool {
        self.parent.is_none()
    }

    /// What people know the agent by.
    pub fn label(&self) -> &str {
        self.title.as_ref().unwrap_or(&self.name)
    }

    /// The files of the transcript in order, each with the offset at which its own part begins.
    pub fn transcript_parts(&self) -> Vec<(String, u64)> {
        let starts = [self.transcript_start].into_iter().chain(std::iter::repeat(0));
        self.earlier_transcripts.iter().chain(&self.transcript).cloned().zip(starts).collect()
    }

    /// A node's paths and pids mean nothing here, and must not make us read a file.
    pub fn is_local(&self) -> bool {
        self.origin.node.is_none()
    }

    /// A process in the terminal that has the agent open.
    pub fn terminal(&self) -> Option<u32> {
        self.client.or(self.process).map(|process| process.pid)
    }

    /// Our process that waits for an answer to the agent's question.
    pub fn holder(&self) -> Option<Process> {
        self.question.as_ref()?.held_by
    }

    /// An event about this agent.
    pub fn event(&self, at: Time, fact: Fact) -> Event {
        Event::new(at, Origin::clone(&self.origin), self.source_id.clone(), fact)
    }

    /// The agent's ending as an event, whether that was reported or concluded.
    pub fn ending(&self) -> Option<Event> {
        let end = Fact::End { status: self.state.ending()?, reason: self.reason.clone() };
        Some(self.event(self.ended_at?, end))
    }

    /// How long the agent has run, or ran.
    pub fn duration(&self, now: Time) -> Duration {
        self.ended_at.unwrap_or(now).since(self.started_at)
    }

    /// How long a running child has said nothing, once that passes `threshold`.
    pub fn silence(&self, now: Time, threshold: Duration) -> Option<Duration> {
        let is_running_child = self.state == State::Running && !self.is_top_level();
        let has_reason_to_be_quiet =
            self.offline || self.is_group || self.has_live_children || self.tool.is_some();
        if !is_running_child || has_reason_to_be_quiet {
            return None;
        }
        let quiet = now.since(self.updated_at);
        (quiet >= threshold).then_some(quiet)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Running,
    Waiting,
    Idle,
    Done,
    Failed,
    Cancelled,
    Lost,
}

impl State {
    pub fn ending(self) -> Option<Ending> {
        match self {
            Self::Running | Self::Waiting | Self::Idle => None,
            Self::Done => Some(Ending::Done),
            Self::Failed => Some(Ending::Failed),
            Self::Cancelled => Some(Ending::Cancelled),
            Self::Lost => Some(Ending::Lost),
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Idle => "idle",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Lost => "lost",
        }
    }
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Running,
            Status::Waiting => Self::Waiting,
            Status::Idle => Self::Idle,
        }
    }
}

impl From<Ending> for State {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Done => Self::Done,
            Ending::Failed => Self::Failed,
            Ending::Cancelled => Self::Cancelled,
            Ending::Lost => Self::Lost,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub id: String,
    pub name: String,
    pub summary: String,
    pub description: Option<String>,
    pub started_at: Time,
}

impl Tool {
    /// `Grep refresh_token`, or with what the model said that the call is for.
    pub fn line(&self) -> String {
        let detail = self.description.as_ref().unwrap_or(&self.summary);
        format!("{} {detail}", self.name).trim_end().to_owned()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Asked {
    pub key: String,
    pub text: String,
    pub answerable: bool,
    pub at: Time,
    #[serde(skip)]
    pub held_by: Option<Process>,
    /// The id of the call in question, where that is known.
    #[serde(skip)]
    pub call: Option<String>,
}

impl Asked {
    /// Begins the key of a question from our own `ask`, which no harness knows of.
    pub const OWN_PREFIX: &str = "ask-";

    pub fn is_own(&self) -> bool {
        self.key.starts_with(Self::OWN_PREFIX)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steering {
    Pending,
    Delivered(Time),
    /// The agent ended before the message reached it.
    Undelivered,
}
