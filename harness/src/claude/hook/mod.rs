//! Claude Code's hook payloads, as facts.

mod calls;
mod payload;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::de::IgnoredAny;
use subagents_core::Agent;
use subagents_core::event::{About, Connection, Fact, Status};
use subagents_core::limits::MESSAGE_BYTES;

use self::payload::{FIELDS, Payload};
use super::{background, daemon, dialogs, files, frames, rate_limits};
use crate::hooks::lifecycle::{Cancel, Dialect, Lifecycle};
use crate::payload::{excerpt, label};
use crate::{AgentFact, Environment, Follows, HookReport};

const DIALECT: Dialect = Dialect {
    events: super::EVENTS,
    // A child's end wakes its parent with a prompt, before any call.
    steers_at_prompt: true,
    steers_at_turn_end: false,
    cancel: Cancel::EndsChild,
};
/// Cursor, which has no adapter, runs the hooks in Claude Code's settings with this set.
const CURSORS_VARIABLE: &str = "CURSOR_VERSION";

/// The sources of a session that may take another's place in one process: `/clear`, `/branch` and `/resume`.
const SWITCHES: [&str; 3] = ["clear", "fork", "resume"];

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    if (env.variable)(CURSORS_VARIABLE).is_some() {
        return Ok(HookReport::default());
    }
    let payload: Payload = serde_json::from_str(json)?;
    if payload.is_from_another_harness() || payload.is_from_our_mods_call() {
        return Ok(HookReport::default());
    }
    let event = payload.hook_event_name.as_deref().context("`hook_event_name` is missing")?;
    let root = payload.session_id.as_deref().context("`session_id` is missing")?;

    if matches!(event, "SessionStart" | "Notification") && daemon::is_spare(env) {
        return Ok(HookReport::default());
    }

    let lifecycle = Lifecycle::new(&DIALECT, payload.child());
    let mut hook = Hook { env, payload: &payload, root, lifecycle, others: Vec::new() };
    hook.read(event);
    let mut report = hook.lifecycle.into_report(root);
    report.facts.items.extend(hook.others);

    if event == "SessionStart" {
        report.follows = SWITCHES.contains(&payload.source().as_str()).then_some(Follows::Ended);
        report.moved_from = daemon::moved_from(env, root);
    }
    report.locate = matches!(event, "SessionStart" | "UserPromptSubmit" | "SubagentStart");
    if report.locate {
        report.connection = Some(connection(env));
        // This parses the payload a second time, which the hooks of every tool call cannot afford.
        let fields: BTreeMap<String, IgnoredAny> = serde_json::from_str(json)?;
        report.facts.check_field_names(fields.keys(), FIELDS);
    }
    Ok(report)
}

/// Our mod names the process that it runs in. Without the mod, a cancel waits for the next call.
fn connection(env: &Environment) -> Connection {
    let process_with_mod = (env.variable)("ZELLIJ_SUBAGENTS_MOD");
    let has_mod = process_with_mod.is_some() && process_with_mod == (env.variable)("CLAUDE_PID");
    Connection {
        can_steer: true,
        can_cancel: true,
        cancel_waits: !has_mod,
        long_steers: has_mod,
        ..Connection::default()
    }
}

/// One payload while it is being read.
struct Hook<'a> {
    env: &'a Environment<'a>,
    payload: &'a Payload<'a>,
    root: &'a str,
    lifecycle: Lifecycle<'a>,
    /// Facts about other agents than the payload's own. They are recorded after its own.
    others: Vec<AgentFact>,
}

impl Hook<'_> {
    fn read(&mut self, event: &str) {
        match (event, self.payload.child()) {
            ("SessionStart", _) => self.session_started(),
            ("SessionEnd", _) => self.session_ended(),
            ("UserPromptSubmit", _) => self.prompt_submitted(),
            ("PreToolUse", _) => self.call_starting(),
            ("PostToolUse", _) => self.call_succeeded(),
            ("PostToolUseFailure", _) => self.call_failed(),
            ("PermissionRequest", _) => self.permission_requested(),
            ("SubagentStart", Some(_)) => self.child_started(),
            ("SubagentStop", Some(_)) => self.child_stopped(),
            ("TeammateIdle", Some(_)) => self.teammate_went_idle(),
            ("StopFailure", Some(_)) => {
                self.describe_agent();
                self.lifecycle.failed(self.payload.failure());
            }
            ("Stop", None) => {
                self.take_stock();
                self.lifecycle.turn_ended(self.payload.last_message());
            }
            ("StopFailure", None) => {
                self.take_stock();
                self.lifecycle.failed(self.payload.failure());
            }
            ("Interrupt", None) => self.lifecycle.push(Fact::Interrupted),
            ("Notification", _) => self.notified(),
            ("Elicitation", _) => {
                let server = &self.payload.mcp_server_name;
                let message = self.payload.message.map(label);
                self.others.push(dialogs::elicited(server, message, &self.known_agents()));
            }
            ("ElicitationResult", _) => {
                self.others.extend(dialogs::elicitation_answered(&self.known_agents()));
            }
            ("RateLimits", None) => {
                if let Some(fact) = self.payload.rate_limits.and_then(rate_limits::fact) {
                    self.lifecycle.push(fact);
                }
            }
            // `setup` does not subscribe to these, but the captures have them.
            ("MessageDisplay" | "PostToolBatch", _) => {}
            _ => self.lifecycle.ignore(event),
        }
    }

    fn session_started(&mut self) {
        let source = self.payload.source();
        if SWITCHES.contains(&source.as_str()) {
            self.follow_transcripts(&self.known_agents());
        }
        let about = self.read_agent().about;
        self.lifecycle.session_started(&source, about);
    }

    fn session_ended(&mut self) {
        match self.payload.reason().as_str() {
            "clear" => return self.lifecycle.push(Fact::Cleared),
            "resume" => return self.lifecycle.push(Fact::Left),
            _ => {}
        }
        let known = self.known_agents();
        self.others.extend(background::end_idle_teammates(&known));
        // Leaving a worktree at the exit moves the transcripts back.
        self.follow_transcripts(&known);
        self.lifecycle.push(Fact::Describe(self.payload.about_main_transcript()));
        self.lifecycle.session_ended();
    }

    /// A task's end and a child's report also arrive as prompts, which no person wrote.
    fn prompt_submitted(&mut self) {
        self.describe_agent();
        let prompt = match self.payload.prompt.map(|prompt| excerpt(prompt, MESSAGE_BYTES)) {
            Some(notice) if notice.starts_with(frames::NOTICE) => {
                let endings = background::noticed_end(&notice, &self.known_agents());
                self.others.extend(endings.unwrap_or_default());
                None
            }
            Some(report) if report.starts_with(frames::REPORT) => None,
            prompt => prompt,
        };
        self.lifecycle.turn_started(prompt);
    }

    fn child_started(&mut self) {
        self.others.push((None, Fact::Describe(self.payload.about_main_transcript())));
        let about = About { cwd: self.payload.cwd.clone(), ..self.read_agent().about };
        self.lifecycle.push(Fact::Start(about));
    }

    /// This hook also fires for a child that has only paused.
    fn child_stopped(&mut self) {
        let child = self.read_agent();
        self.lifecycle.push(Fact::Describe(child.about));
        let last_message = self.payload.last_message();
        // A teammate that is shut down stops without a last message.
        if child.is_teammate && last_message.is_some() {
            self.lifecycle.replied(last_message);
            self.lifecycle.push(Fact::Status(Status::Idle));
        } else if self.waits_for_its_children() {
            self.lifecycle.replied(last_message);
            self.lifecycle.push(Fact::Status(Status::Running));
        } else {
            self.lifecycle.child_finished(last_message);
        }
    }

    fn waits_for_its_children(&self) -> bool {
        let tasks = self.payload.background_tasks.and_then(background::at_work).unwrap_or_default();
        if tasks.is_empty() {
            return false;
        }
        let known = self.known_agents();
        let child = known.iter().find(|agent| agent.source_id.as_deref() == self.payload.child());
        child.is_some_and(|child| background::has_listed_descendant(child, &tasks, &known))
    }

    /// A teammate with no meta file was ended by its `SubagentStop`, so it is started again.
    fn teammate_went_idle(&mut self) {
        let about = self.read_agent().about;
        self.lifecycle.push(Fact::Start(about));
        self.lifecycle.push(Fact::Status(Status::Idle));
    }

    /// At the end of the main agent's turn: where it is, and which children are still at work.
    fn take_stock(&mut self) {
        let known = self.known_agents();
        self.follow_transcripts(&known);
        if let Some(tasks) = self.payload.background_tasks.and_then(background::at_work) {
            self.others.extend(background::roster(&tasks, &known));
        }
        self.lifecycle.push(Fact::Describe(self.payload.about_main()));
    }

    fn notified(&mut self) {
        let kind = self.payload.notification_type.as_deref().unwrap_or_default();
        if kind == "idle_prompt" && self.payload.child().is_none() {
            self.lifecycle.went_idle();
        } else if dialogs::BLOCKING.contains(&kind) {
            let message = self.payload.message.map(label);
            self.others.extend(dialogs::notified(kind, message, &self.known_agents()));
        }
    }

    fn known_agents(&self) -> Vec<Agent> {
        (self.env.known_agents)(self.root)
    }

    fn follow_transcripts(&mut self, known: &[Agent]) {
        let main_transcript = self.payload.transcript_path.as_deref().unwrap_or_default();
        self.others.extend(files::follow_main(main_transcript, known));
    }

    fn describe_agent(&mut self) {
        let about = self.read_agent().about;
        self.lifecycle.push(Fact::Describe(about));
    }

    /// What the payload and Claude Code's files say of the payload's own agent. If that is a
    /// workflow's agent, this also describes the rows above it.
    fn read_agent(&mut self) -> files::Child {
        let payload = self.payload;
        let mut agent = match payload.child() {
            Some(id) => {
                let transcript = payload
                    .agent_transcript_path
                    .clone()
                    .or_else(|| files::child_transcript(payload.transcript_path.as_deref()?, id));
                files::Child::read(payload.agent_type.as_deref(), transcript)
            }
            None => files::Child { about: payload.about_main(), ..files::Child::default() },
        };
        agent.about.context_limit = payload.context_limit();
        agent.about.model = payload.model.map(label).or(agent.about.model);
        for (id, about) in agent.groups.drain(..) {
            self.others.push((Some(id), Fact::Describe(about)));
        }
        agent
    }
}
