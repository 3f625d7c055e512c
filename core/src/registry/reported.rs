//! Everything reported about one agent, merged. It draws no conclusions; `tree` does.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::edits::Edits;
use super::merge::{Latest, Tally, insert_bounded, insert_sorted, keep_earliest, keep_latest};
use super::turns::Turns;
use super::work::Work;
use super::working_time::{ForgottenChild, Stopwatch};
use crate::event::{
    About, Action, Checkout, Connection, Ending, Fact, Location, Origin, Parent, Plan, Process,
    RateLimit, Status, Usage, Verb, View,
};
use crate::id::AgentId;
use crate::time::Time;
use crate::tree::Missed;
use crate::{content, is_default, names, text};

const ENDS_KEPT: usize = 8;
/// An ended child keeps the checkout of its time, so this many since the oldest ending are kept.
const CHECKOUTS_KEPT: usize = 256;

/// Declares the fields once, each left out of a checkpoint while it is empty.
macro_rules! sparse {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$why:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub(crate) struct $name {
            $($(#[$why])* #[serde(skip_serializing_if = "is_default")] pub $field: $kind,)*
        }
    };
}

sparse! {
    struct Reported {
        /// One value is shared by all of a reporter's agents.
        from: Arc<Origin>,
        source_id: Option<String>,
        /// A step is something that only a live agent does. Without a step there is no row.
        first_step: Option<Time>,
        last_step: Option<Time>,
        /// For a main agent, the first and last step of any of its children, forgotten ones too.
        span: Option<(Time, Time)>,
        last_start: Option<Time>,
        last_heard: Option<Time>,
        last_mentioned: Time,
        first_output: Option<Time>,
        ends: Vec<ReportedEnd>,
        status: Latest<Status>,
        last_running: Option<Time>,
        turn_failure: Latest<Option<String>>,
        cleared: Option<Time>,
        /// A conversation that is resumed can be cleared again.
        cleared_earlier: Vec<Time>,
        successor: Latest<AgentId>,
        name: Latest<String>,
        first_named: Option<Time>,
        first_unnamed: Option<Time>,
        activity: Latest<String>,
        task: Latest<String>,
        title: Latest<String>,
        conversation: Latest<String>,
        /// The first line of the agent's latest prompt.
        prompt: Latest<String>,
        turns: Turns,
        plan: Latest<Plan>,
        rate_limits: Latest<Vec<RateLimit>>,
        /// The time of each report of where the agent works, and the checkout that it named.
        checkouts: Vec<(Time, Option<Arc<Checkout>>)>,
        seen: Option<Time>,
        /// The unseen endings of a main agent's children that have been forgotten.
        missed: Missed,
        /// When the last of a main agent's forgotten children came to rest.
        children_rested: Option<Time>,
        parent: Latest<Parent>,
        spawned_by: Latest<String>,
        background: Latest<bool>,
        group: Latest<bool>,
        concurrent: Latest<bool>,
        model: Latest<String>,
        context_limit: Latest<u64>,
        cwd: Latest<String>,
        #[serde(rename = "record")]
        transcript: Latest<String>,
        #[serde(rename = "earlier_records")]
        earlier_transcripts: Latest<Vec<String>>,
        #[serde(rename = "record_start")]
        transcript_start: Latest<u64>,
        view: Latest<View>,
        process: Latest<Process>,
        location: Latest<Location>,
        connection: Latest<Connection>,
        showing: Latest<Option<String>>,
        usage: Latest<Usage>,
        work: Work,
        stopwatch: Stopwatch,
        forgotten_children: Vec<ForgottenChild>,
        /// Boxed, since many agents only read.
        edits: Option<Box<Edits>>,
        events: Tally,
        /// The time of each `Fact::Roster`, and the ids of the children that it listed.
        rosters: Vec<(Time, Vec<String>)>,
        interrupts: Vec<Time>,
        steered: Option<Time>,
        delivered: Option<Time>,
        cancelled: Option<Time>,
        orders_dropped: Option<Time>,
        limit_passed: Latest<String>,
        /// The parent and the number under it, saved before the earlier siblings are forgotten.
        number: Option<(AgentId, u32)>,
        /// The highest number saved among the agent's children.
        numbers_given: u32,
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct ReportedEnd {
    pub at: Time,
    pub status: Ending,
    pub reason: Option<String>,
}

/// A checkpoint holds the fields as an array, which the derived `Deserialize` reads too.
impl Serialize for ReportedEnd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.at, self.status, &self.reason).serialize(serializer)
    }
}

impl Reported {
    pub fn new(from: Arc<Origin>, source_id: Option<&str>) -> Self {
        Self { from, source_id: source_id.map(str::to_owned), ..Self::default() }
    }

    #[expect(clippy::too_many_lines, reason = "a flat table with one arm for each fact")]
    pub fn absorb(&mut self, at: Time, fact: &Fact) {
        self.last_mentioned = self.last_mentioned.max(at);
        match fact {
            Fact::Start(about) => {
                keep_latest(&mut self.last_start, at);
                self.describe(at, about);
                self.note_step(at);
            }
            Fact::Describe(about) => self.describe(at, about),
            Fact::Status(status) => {
                self.set_status(at, *status);
                self.note_step(at);
            }
            Fact::Alive => self.note_step(at),
            Fact::Prompt { text } => {
                self.prompt.offer(at, &text::headline(text));
                self.note_heard(at);
            }
            Fact::Reply { .. } => self.note_output(at),
            Fact::ToolStart(tool) => {
                self.work.start_tool(at, tool);
                self.note_output(at);
                self.note_step(at);
            }
            Fact::ToolEnd(tool) => {
                self.work.end_tool(at, tool);
                self.note_heard(at);
            }
            Fact::ToolsOver { ids, keys } => {
                for key in keys {
                    self.work.settle(at, key);
                }
                for id in ids {
                    self.work.close_call(at, id);
                }
                self.note_heard(at);
            }
            Fact::Edited(edited) => self.edits.get_or_insert_default().add(at, edited),
            Fact::Undone(undone) => self.edits.get_or_insert_default().undo(at, undone),
            Fact::Discarded(discarded) => self.edits.get_or_insert_default().discard(at, discarded),
            Fact::Question(question) => {
                self.work.ask(at, question);
                self.note_step(at);
            }
            Fact::Settled { key } => {
                self.work.settle(at, key);
                self.note_heard(at);
            }
            Fact::Usage(usage) => self.usage.offer(at, usage),
            Fact::Plan(plan) => self.plan.offer(at, plan),
            Fact::RateLimits(windows) => self.rate_limits.offer(at, windows),
            Fact::Checkout(checkout) => {
                let checkout = checkout.clone().map(Arc::new);
                insert_bounded(&mut self.checkouts, (at, checkout), CHECKOUTS_KEPT);
            }
            Fact::Seen => keep_latest(&mut self.seen, at),
            Fact::End { status, reason } => self.end(at, *status, reason.clone()),
            Fact::TurnFailed { reason } => {
                self.turn_failure.offer(at, reason);
                self.set_status(at, Status::Idle);
                self.note_step(at);
            }
            Fact::Cleared => self.make_way(at, "it was cleared"),
            Fact::Backgrounded => self.make_way(at, "it moved to the background"),
            Fact::Left => self.make_way(at, "another conversation took its place"),
            Fact::Succeeded { by } => self.successor.offer(at, by),
            Fact::Roster { alive } => insert_sorted(&mut self.rosters, (at, alive.clone())),
            Fact::Interrupted => {
                insert_sorted(&mut self.interrupts, at);
                self.set_status(at, Status::Idle);
                self.note_heard(at);
            }
            Fact::Showing { child } => self.showing.offer(at, child),
            Fact::Located(location) => self.location.offer(at, location),
            Fact::Connected(connection) => self.connection.offer(at, connection),
            Fact::Action(action) => self.note_action(at, action),
            Fact::Moved
            | Fact::ModelRequest(_)
            | Fact::CostTotal(_)
            | Fact::Session { .. }
            | Fact::SessionEnd { .. }
            | Fact::PaneClosed { .. }
            | Fact::ClockSetBack
            | Fact::Link { .. }
            | Fact::NodeShell(_) => {}
        }
        self.read_stopwatch(at, fact);
    }

    /// See `Registry::is_restatement`.
    pub fn knows(&self, fact: &Fact) -> bool {
        match fact {
            Fact::Located(location) => self.location.get() == Some(location),
            Fact::Connected(connection) => self.connection.get() == Some(connection),
            Fact::Describe(about) => {
                let mut news = about.clone();
                news.model.take_if(|model| self.model.get() == Some(model));
                news.context_limit.take_if(|limit| self.context_limit.get() == Some(limit));
                news.cwd.take_if(|cwd| self.cwd.get() == Some(cwd));
                news.transcript.take_if(|path| self.transcript.get() == Some(path));
                news.title.take_if(|title| self.title.get() == Some(title));
                news.process.take_if(|process| self.process.get() == Some(process));
                news == About::default()
            }
            _ => false,
        }
    }

    /// Starting, or calling a tool, shows that the agent runs, whatever it said before.
    pub fn reported_status(&self) -> Status {
        let still_holds = self.status.at() >= self.last_start.max(self.work.last_call_at());
        match self.status.get() {
            Some(status) if still_holds => *status,
            _ => Status::Running,
        }
    }

    /// The first ending reported since the agent last started. Any other overrides `lost`.
    pub fn reported_end(&self, last_step: Time) -> Option<&ReportedEnd> {
        let current = self.ends.iter().filter(|end| match end.status {
            Ending::Lost => end.at >= last_step,
            _ => Some(end.at) >= self.last_start,
        });
        current.min_by_key(|end| (end.status == Ending::Lost, end.at))
    }

    pub fn was_cleared_at(&self, at: Time) -> bool {
        self.cleared == Some(at) || self.cleared_earlier.contains(&at)
    }

    /// The main agent for which this one's children work, until this one is resumed.
    pub fn current_successor(&self) -> Option<&AgentId> {
        if self.last_start > self.successor.at() { None } else { self.successor.get() }
    }

    /// Whether this is a main agent that is known only from the children reported under it.
    pub fn is_stand_in(&self) -> bool {
        self.source_id.is_none() && self.from.reports_children_only && self.first_step.is_none()
    }

    /// Whether this is a group that has no life but its children's.
    pub fn is_derived(&self) -> bool {
        self.group.get() == Some(&true) && self.first_step.is_none()
    }

    /// The agent's checkout as it was at `end`, or as first known if that was later.
    pub fn checkout(&self, end: Option<Time>) -> Option<&Arc<Checkout>> {
        let by_then = self.checkouts.iter().rfind(|(at, _)| end.is_none_or(|end| *at <= end));
        let (_, checkout) = by_then.or(self.checkouts.first())?;
        checkout.as_ref()
    }

    pub fn is_in_daemon(&self) -> bool {
        self.location.get().is_some_and(|location| location.shared || location.client.is_some())
    }

    pub fn erase_content(&mut self) {
        if content::is_named_by_task(self.name.get(), self.task.get(), self.activity.get()) {
            self.name = Latest::default();
            // The agent then gets a number, like any agent that was never named.
            self.first_named = None;
        }
        for end in &mut self.ends {
            if end.status != Ending::Lost {
                end.reason = None;
            }
        }
        if let Some(reason) = self.turn_failure.get_mut() {
            *reason = None;
        }
        let texts = [&mut self.activity, &mut self.task, &mut self.title, &mut self.prompt];
        for text in texts.into_iter().filter_map(Latest::get_mut) {
            text.clear();
        }
        self.work.erase_content();
        self.missed.erase_content();
    }

    fn end(&mut self, at: Time, status: Ending, reason: Option<String>) {
        insert_bounded(&mut self.ends, ReportedEnd { at, status, reason }, ENDS_KEPT);
        self.work.settle_all(at);
        self.events.add(at);
    }

    /// Ends a main agent whose background children go on, under a new conversation.
    fn make_way(&mut self, at: Time, reason: &str) {
        if let Some(other) = self.cleared
            && other != at
        {
            insert_bounded(&mut self.cleared_earlier, other.min(at), ENDS_KEPT);
        }
        keep_latest(&mut self.cleared, at);
        self.end(at, Ending::Done, Some(reason.to_owned()));
    }

    fn describe(&mut self, at: Time, about: &About) {
        if let Some(name) = &about.name {
            self.name.offer(at, name);
            if names::is_generic(name) {
                keep_earliest(&mut self.first_unnamed, at);
            } else {
                keep_earliest(&mut self.first_named, at);
            }
        }
        self.activity.offer_some(at, about.activity.as_ref());
        self.task.offer_some(at, about.task.as_ref());
        self.conversation.offer_some(at, about.conversation.as_ref());
        self.title.offer_some(at, about.title.as_ref());
        self.parent.offer_some(at, about.parent.as_ref());
        self.spawned_by.offer_some(at, about.spawned_by.as_ref());
        self.background.offer_some(at, about.background.as_ref());
        self.group.offer_some(at, about.is_group.as_ref());
        self.concurrent.offer_some(at, about.concurrent.as_ref());
        self.model.offer_some(at, about.model.as_ref());
        self.context_limit.offer_some(at, about.context_limit.as_ref());
        self.cwd.offer_some(at, about.cwd.as_ref());
        self.transcript.offer_some(at, about.transcript.as_ref());
        self.earlier_transcripts.offer_some(at, about.earlier_transcripts.as_ref());
        self.transcript_start.offer_some(at, about.transcript_start.as_ref());
        self.view.offer_some(at, about.view.as_ref());
        self.process.offer_some(at, about.process.as_ref());
    }

    fn set_status(&mut self, at: Time, status: Status) {
        self.status.offer(at, &status);
        if self.source_id.is_none() {
            self.turns.note(at, status != Status::Idle);
        }
        if status == Status::Running {
            keep_latest(&mut self.last_running, at);
        }
        if status != Status::Waiting {
            self.work.settle_all(at);
        }
    }

    fn note_action(&mut self, at: Time, action: &Action) {
        match action.verb {
            Verb::Steer if action.by == Action::BY_NOTICE => {}
            Verb::Steer => keep_latest(&mut self.steered, at),
            Verb::Delivered => keep_latest(&mut self.delivered, at),
            Verb::Cancel => {
                keep_latest(&mut self.cancelled, at);
                if action.by.starts_with(Action::BY_LIMIT) {
                    self.limit_passed.offer(at, &action.by);
                }
            }
            Verb::Refused | Verb::Expired => keep_latest(&mut self.orders_dropped, at),
            Verb::Allow | Verb::Deny => {}
        }
    }

    fn note_step(&mut self, at: Time) {
        keep_earliest(&mut self.first_step, at);
        keep_latest(&mut self.last_step, at);
        self.note_heard(at);
    }

    fn note_output(&mut self, at: Time) {
        keep_earliest(&mut self.first_output, at);
        self.note_heard(at);
    }

    fn note_heard(&mut self, at: Time) {
        keep_latest(&mut self.last_heard, at);
        self.events.add(at);
    }
}
