//! Claude Code's hook payloads, as facts.

mod calls;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use subagents_core::event::{About, Connection, Ending, Fact, Status};
use subagents_core::limits::MESSAGE_BYTES;
use subagents_core::{Agent, text};

use super::{background, dialogs, files, frames, permission, rate_limits};
use crate::{AgentFact, Environment, HookReport, OrderPoint, facts, payload};

/// The known fields of the events that start a session, a turn or a child.
const FIELDS: &str = "hook_event_name session_id transcript_path cwd source model permission_mode \
    prompt prompt_id agent_id agent_type context_window effort scratchpad_dir session_title \
    seconds_since_last_response context_tokens prompt_cache_likely_expired estimated_cache_write_usd";
/// Cursor, which has no adapter, runs the hooks in Claude Code's settings with this set.
const CURSORS_VARIABLE: &str = "CURSOR_VERSION";
const DONE: Fact = Fact::End { status: Ending::Done, reason: None };

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Payload<'a> {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    agent_transcript_path: Option<String>,
    tool_name: String,
    tool_use_id: String,
    tool_input: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
    tool_calls: Option<Vec<calls::Batched>>,
    permission_suggestions: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    reason: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    last_assistant_message: Option<&'a RawValue>,
    background_tasks: Option<&'a RawValue>,
    notification_type: Option<String>,
    message: Option<&'a RawValue>,
    mcp_server_name: String,
    context_window: Option<&'a RawValue>,
    session_title: Option<&'a RawValue>,
    /// From our mod.
    rate_limits: Option<&'a RawValue>,
    /// Only other harnesses send this and the next.
    #[serde(rename = "hookEventName")]
    foreign_event: Option<IgnoredAny>,
    cursor_version: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ContextWindow {
    context_window_size: u64,
}

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    if (env.variable)(CURSORS_VARIABLE).is_some() {
        return Ok(HookReport::default());
    }
    let payload: Payload = serde_json::from_str(json)?;
    if payload.foreign_event.or(payload.cursor_version).is_some() || payload.is_mods_stop() {
        return Ok(HookReport::default());
    }
    let event = payload.hook_event_name.as_deref().context("`hook_event_name` is missing")?;
    let root = payload.session_id.clone().context("`session_id` is missing")?;
    let agent = payload.child().map(str::to_owned);
    let mut report = HookReport { root, ..HookReport::default() };
    // Facts about anyone but the payload's own agent.
    let others = &mut report.facts;
    let mut order_point = None;
    let facts = match (event, agent.is_some()) {
        ("SessionStart", _) => {
            report.follows_clear = is(payload.source, "clear");
            payload.session_start(env, others)
        }
        ("SessionEnd", _) if is(payload.reason, "clear") => vec![Fact::Cleared],
        ("SessionEnd", _) => {
            let known = payload.known(env);
            others.extend(background::end_idle_teammates(&known));
            // Leaving a worktree at the exit moves the transcripts back.
            others.extend(payload.follow_transcripts(&known));
            vec![Fact::Describe(payload.about_record()), DONE]
        }
        ("UserPromptSubmit", _) => {
            // A child's end wakes its parent in this way, before any call.
            order_point = Some(OrderPoint::Steer);
            payload.prompt_submitted(env, others)
        }
        ("SubagentStart", true) => {
            others.push((None, Fact::Describe(payload.about_record())));
            vec![Fact::Start(About { cwd: payload.cwd.clone(), ..payload.about(others) })]
        }
        ("PreToolUse", is_child) => {
            order_point = is_child.then_some(OrderPoint::Cancel);
            let about = is_child.then(|| Fact::Describe(payload.about_caller(others)));
            about.into_iter().chain([payload.tool_start()]).chain(payload.own_dialog(env)).collect()
        }
        ("PostToolUse", is_child) => {
            order_point = Some(OrderPoint::Steer);
            others.extend(payload.effects(env).unwrap_or_default());
            // A `cd` should not wait for the turn's end.
            let may_move = !is_child && payload.tool_name == "Bash";
            let about = may_move.then(|| Fact::Describe(payload.about_main()));
            about.into_iter().chain([payload.tool_end(false, payload.tool_response)]).collect()
        }
        ("PostToolUseFailure", _) => vec![payload.tool_end(true, payload.error)],
        // Only an earlier release's `setup` subscribes to it.
        ("PostToolBatch", _) => payload.batch_end(),
        ("PermissionRequest", _) => {
            let about = payload.about_caller(others);
            let maybe_background = agent.is_some() && about.background != Some(false);
            let (tool, cwd) = (&payload.tool_name, payload.cwd.as_deref());
            order_point = Some(permission::request(
                env,
                tool,
                payload.tool_input,
                payload.permission_suggestions,
                cwd,
                maybe_background,
            ));
            vec![Fact::Describe(about)]
        }
        ("SubagentStop" | "StopFailure", true) => {
            payload.child_stop(env, event == "StopFailure", others)
        }
        // A teammate with no meta file was ended by its `SubagentStop`, so start it again.
        ("TeammateIdle", true) => {
            vec![Fact::Start(payload.about(others)), Fact::Status(Status::Idle)]
        }
        ("Stop" | "StopFailure", false) => payload.turn_end(env, event == "StopFailure", others),
        ("RateLimits", false) => Vec::from_iter(payload.rate_limits.and_then(rate_limits::fact)),
        ("Interrupt", false) => vec![Fact::Interrupted],
        ("Notification" | "Elicitation" | "ElicitationResult", _) => {
            others.extend(payload.dialog(env, event));
            Vec::new()
        }
        _ => {
            let known = super::EVENTS.contains(&event) || event == "MessageDisplay";
            report.unknown.extend((!known).then(|| format!("event {event}")));
            Vec::new()
        }
    };
    report.file_calls.extend(payload.file_call(event));
    report.locate = matches!(event, "SessionStart" | "UserPromptSubmit" | "SubagentStart");
    if report.locate {
        report.connection = Some(connection(env));
        // It takes a second reading of the payload, which a tool's hooks cannot afford.
        let fields: BTreeMap<String, IgnoredAny> = serde_json::from_str(json)?;
        report.unknown.extend(facts::unknown_fields(fields.keys(), FIELDS));
    }
    report.facts.splice(0..0, facts.into_iter().map(|fact| (agent.clone(), fact)));
    report.order_point = order_point.map(|point| (agent, point));
    Ok(report)
}

/// Our mod names the process that it runs in. Without it, a cancel can only deny the next call.
fn connection(env: &Environment) -> Connection {
    let with_mod = (env.variable)("ZELLIJ_SUBAGENTS_MOD");
    let cancel_waits = with_mod.is_none() || with_mod != (env.variable)("CLAUDE_PID");
    Connection { steer: true, cancel: true, cancel_waits, ..Connection::default() }
}

impl Payload<'_> {
    fn child(&self) -> Option<&str> {
        self.agent_id.as_deref().filter(|id| !id.is_empty())
    }

    /// A mod's call fires the hooks as if the main agent had made it.
    fn is_mods_stop(&self) -> bool {
        self.tool_name == "TaskStop" && self.tool_use_id.starts_with("toolu_plugin_")
    }

    fn known(&self, env: &Environment) -> Vec<Agent> {
        (env.known_agents)(self.session_id.as_deref().unwrap_or_default())
    }

    fn about(&self, others: &mut Vec<AgentFact>) -> About {
        self.read_agent(others).about
    }

    /// Without a meta file the transcript's path is a guess, which must not replace a known one.
    fn about_caller(&self, others: &mut Vec<AgentFact>) -> About {
        let files::Child { about, has_meta, .. } = self.read_agent(others);
        About { record: about.record.filter(|_| has_meta), ..about }
    }

    fn read_agent(&self, others: &mut Vec<AgentFact>) -> files::Child {
        let mut agent = match self.child() {
            Some(id) => {
                let derived = || files::child_transcript(self.transcript_path.as_deref()?, id);
                let transcript = self.agent_transcript_path.clone().or_else(derived);
                files::Child::read(self.agent_type.as_deref(), transcript)
            }
            None => files::Child { about: self.about_main(), ..files::Child::default() },
        };
        agent.about.context_limit = self.context_limit();
        agent.about.model = self.model.map(payload::label).or(agent.about.model);
        others.extend(agent.groups.drain(..).map(|(id, about)| (Some(id), Fact::Describe(about))));
        agent
    }

    fn context_limit(&self) -> Option<u64> {
        let window: ContextWindow = serde_json::from_str(self.context_window?.get()).ok()?;
        Some(window.context_window_size)
    }

    fn about_main(&self) -> About {
        let title = self.session_title.map(payload::label);
        About {
            cwd: self.cwd.clone(),
            title,
            context_limit: self.context_limit(),
            ..self.about_record()
        }
    }

    fn about_record(&self) -> About {
        About { record: self.transcript_path.clone(), ..About::default() }
    }

    fn follow_transcripts(&self, known: &[Agent]) -> Vec<AgentFact> {
        files::follow_main(self.transcript_path.as_deref().unwrap_or_default(), known)
    }

    fn session_start(&self, env: &Environment, others: &mut Vec<AgentFact>) -> Vec<Fact> {
        // Compaction restarts the session in the middle of a turn.
        if is(self.source, "compact") {
            return vec![Fact::Describe(self.about(others))];
        }
        if is(self.source, "clear") {
            others.extend(self.follow_transcripts(&self.known(env)));
        }
        vec![Fact::Start(self.about(others)), Fact::Status(Status::Idle)]
    }

    fn prompt_submitted(&self, env: &Environment, others: &mut Vec<AgentFact>) -> Vec<Fact> {
        let mut facts = vec![Fact::Describe(self.about(others)), Fact::Status(Status::Running)];
        match self.prompt.map(|prompt| payload::excerpt(prompt, MESSAGE_BYTES)) {
            Some(text) if text.starts_with(frames::NOTICE) => {
                others.extend(background::noticed_end(&text, &self.known(env)).unwrap_or_default());
            }
            Some(text) if !text.starts_with(frames::REPORT) => facts.push(Fact::Prompt { text }),
            _ => {}
        }
        facts
    }

    fn dialog(&self, env: &Environment, event: &str) -> Vec<AgentFact> {
        let message = self.message.map(payload::label);
        match (event, self.notification_type.as_deref().unwrap_or_default()) {
            ("Elicitation", _) => {
                vec![dialogs::elicited(&self.mcp_server_name, message, &self.known(env))]
            }
            ("ElicitationResult", _) => dialogs::elicitation_answered(&self.known(env)).collect(),
            (_, "idle_prompt") if self.child().is_none() => {
                vec![(None, Fact::Status(Status::Idle))]
            }
            (_, kind) if dialogs::BLOCKING.contains(&kind) => {
                Vec::from_iter(dialogs::notified(kind, message, &self.known(env)))
            }
            _ => Vec::new(),
        }
    }

    fn child_stop(
        &self,
        env: &Environment,
        failed: bool,
        others: &mut Vec<AgentFact>,
    ) -> Vec<Fact> {
        let child = self.read_agent(others);
        let next = if failed {
            Fact::End { status: Ending::Failed, reason: self.failure() }
        } else if child.is_teammate && self.last_assistant_message.is_some() {
            // One that is shut down stops without a last message.
            Fact::Status(Status::Idle)
        } else if self.waits_for_children(env) {
            Fact::Status(Status::Running)
        } else {
            DONE
        };
        let reply = self.reply().filter(|_| !failed);
        [Fact::Describe(child.about)].into_iter().chain(reply).chain([next]).collect()
    }

    fn waits_for_children(&self, env: &Environment) -> bool {
        let tasks = self.background_tasks.and_then(background::at_work).unwrap_or_default();
        let known = if tasks.is_empty() { Vec::new() } else { self.known(env) };
        let own = known.iter().find(|agent| agent.source_id.as_deref() == self.child());
        own.is_some_and(|own| background::has_listed_descendant(own, &tasks, &known))
    }

    fn turn_end(&self, env: &Environment, failed: bool, others: &mut Vec<AgentFact>) -> Vec<Fact> {
        let known = self.known(env);
        others.extend(self.follow_transcripts(&known));
        if let Some(tasks) = self.background_tasks.and_then(background::at_work) {
            others.extend(background::roster(&tasks, &known));
        }
        let ending = match failed {
            true => vec![Fact::TurnFailed { reason: self.failure() }],
            false => self.reply().into_iter().chain([Fact::Status(Status::Idle)]).collect(),
        };
        [vec![Fact::Describe(self.about_main())], ending].concat()
    }

    /// The kind of error, and the words that Claude Code showed for it.
    fn failure(&self) -> Option<String> {
        match [self.error, self.last_assistant_message].map(|it| it.map(payload::label)) {
            [Some(kind), Some(said)] if kind != "unknown" => {
                Some(text::label(&format!("{kind}: {said}")))
            }
            [kind, said] => said.or(kind),
        }
    }

    fn reply(&self) -> Option<Fact> {
        Some(Fact::Reply { text: payload::excerpt(self.last_assistant_message?, MESSAGE_BYTES) })
    }
}

fn is(value: Option<&RawValue>, word: &str) -> bool {
    value.is_some_and(|value| payload::label(value) == word)
}
