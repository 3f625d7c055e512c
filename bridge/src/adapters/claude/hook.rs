//! Claude Code's hook payloads, as facts.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use subagents_core::event::{About, Ending, Fact, Parent, Status, ToolEnd, ToolStart};
use subagents_core::limits::{MESSAGE_BYTES, TOOL_TEXT_BYTES};
use subagents_core::text;

use super::tools::{self, Input};
use super::{background, permission, records};
use crate::adapters::{Hooked, Opening, facts};
use crate::origin::Told;
use crate::payload;

/// The known fields of the events that start a session, a turn or a child.
const FIELDS: &str = "hook_event_name session_id transcript_path cwd source model permission_mode \
    prompt prompt_id agent_id agent_type context_window effort";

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
    model: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    reason: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    last_assistant_message: Option<&'a RawValue>,
    background_tasks: Option<&'a RawValue>,
    notification_type: Option<String>,
    context_window: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ContextWindow {
    context_window_size: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: String,
    status: Option<String>,
}

pub fn translate(json: &str) -> Result<Hooked> {
    let payload: Payload = serde_json::from_str(json)?;
    let event = payload.hook_event_name.as_deref().context("`hook_event_name` is missing")?;
    let root = payload.session_id.clone().context("`session_id` is missing")?;
    let agent = payload.agent_id.clone().filter(|id| !id.is_empty());
    let mut hooked = Hooked { root, ..Hooked::default() };
    let mut opening = None;
    let facts = match (event, agent.is_some()) {
        ("SessionStart", _) => payload.session_start(),
        ("SessionEnd", _) => vec![end(Ending::Done, payload.reason)],
        ("UserPromptSubmit", _) => payload.prompt_submitted(&mut hooked.facts),
        ("SubagentStart", true) => vec![Fact::Start(payload.about())],
        ("PreToolUse", is_child) => {
            opening = is_child.then_some(Opening::Cancel);
            let about = is_child.then(|| Fact::Describe(payload.about()));
            about.into_iter().chain([payload.tool_start()]).collect()
        }
        ("PostToolUse", _) => {
            opening = Some(Opening::Steer);
            hooked.facts.extend(payload.spawned().unwrap_or_default());
            vec![payload.tool_end(false, payload.tool_response)]
        }
        ("PostToolUseFailure", _) => vec![payload.tool_end(true, payload.error)],
        // It is the only hook that follows a denial.
        ("PostToolBatch", _) => vec![Fact::Settled { key: String::new() }],
        ("PermissionRequest", _) => {
            let about = payload.about();
            let maybe_background = agent.is_some() && about.background != Some(false);
            let (tool, cwd) = (&payload.tool_name, payload.cwd.as_deref());
            opening = Some(permission::request(tool, payload.tool_input, cwd, maybe_background));
            vec![Fact::Describe(about)]
        }
        ("SubagentStop" | "StopFailure", true) => {
            opening = Some(Opening::Closed);
            payload.child_stop(event == "StopFailure")
        }
        ("Stop" | "StopFailure", false) => payload.turn_end(),
        ("Interrupt", false) => vec![Fact::Interrupted],
        ("Notification", false) if payload.notification_type.as_deref() == Some("idle_prompt") => {
            vec![Fact::Status(Status::Idle)]
        }
        _ => {
            let known = super::EVENTS.contains(&event) || event == "MessageDisplay";
            hooked.unknown.extend((!known).then(|| format!("event {event}")));
            Vec::new()
        }
    };
    hooked.locate = matches!(event, "SessionStart" | "UserPromptSubmit" | "SubagentStart");
    if hooked.locate {
        // It takes a second reading of the payload, which a tool's hooks cannot afford.
        let fields: BTreeMap<String, IgnoredAny> = serde_json::from_str(json)?;
        hooked.unknown.extend(facts::unknown_fields(fields.keys(), FIELDS));
    }
    if hooked.locate && agent.is_some() {
        hooked.facts.push((None, Fact::Describe(payload.about_main())));
    }
    hooked.facts.splice(0..0, facts.into_iter().map(|fact| (agent.clone(), fact)));
    hooked.opening = opening.map(|opening| (agent, opening));
    Ok(hooked)
}

impl Payload<'_> {
    fn about(&self) -> About {
        let window = self.context_window.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let context_limit = window.map(|window: ContextWindow| window.context_window_size);
        let Some(agent) = self.agent_id.as_deref().filter(|id| !id.is_empty()) else {
            return About {
                model: self.model.map(payload::label),
                context_limit,
                ..self.about_main()
            };
        };
        let derived = || records::child_transcript(self.transcript_path.as_deref()?, agent);
        let transcript = self.agent_transcript_path.clone().or_else(derived);
        About { context_limit, ..records::about_child(self.agent_type.as_deref(), transcript) }
    }

    fn about_main(&self) -> About {
        About { cwd: self.cwd.clone(), record: self.transcript_path.clone(), ..About::default() }
    }

    fn session_start(&self) -> Vec<Fact> {
        // Compaction restarts the session in the middle of a turn.
        if self.source.map(payload::label).as_deref() == Some("compact") {
            return vec![Fact::Describe(self.about())];
        }
        vec![Fact::Start(self.about()), Fact::Status(Status::Idle)]
    }

    fn prompt_submitted(&self, others: &mut Vec<Told>) -> Vec<Fact> {
        let mut facts = vec![Fact::Describe(self.about()), Fact::Status(Status::Running)];
        let text = self.prompt.map(|prompt| payload::excerpt(prompt, MESSAGE_BYTES));
        match text {
            Some(text) if text.starts_with(background::NOTICE) => {
                others.extend(background::bad_end(&text));
            }
            Some(text) => facts.push(Fact::Prompt { text }),
            None => {}
        }
        facts
    }

    fn tool_start(&self) -> Fact {
        let input = Input::of(self.tool_input);
        Fact::ToolStart(ToolStart {
            id: text::label(&self.tool_use_id),
            name: text::label(&self.tool_name),
            summary: input.summary(self.cwd.as_deref()),
            description: input.description.map(payload::label),
            input: self.tool_input.map(|input| payload::excerpt(input, TOOL_TEXT_BYTES)),
        })
    }

    fn tool_end(&self, failed: bool, result: Option<&RawValue>) -> Fact {
        let changed = !failed && tools::changes_a_file(&self.tool_name);
        Fact::ToolEnd(ToolEnd {
            id: text::label(&self.tool_use_id),
            failed,
            changed: changed.then(|| Input::of(self.tool_input).file()).flatten(),
            result: result.map(|result| payload::excerpt(result, TOOL_TEXT_BYTES)),
        })
    }

    /// The spawn call's result ties the child to its label: at launch for a background child,
    /// after its end for any other.
    fn spawned(&self) -> Option<Vec<Told>> {
        let response = self.tool_response.filter(|_| tools::spawns(&self.tool_name))?;
        let Spawned { agent_id, status } = serde_json::from_str(response.get()).ok()?;
        let background = status.as_deref() == Some("async_launched");
        let input = Input::of(self.tool_input);
        let [kind, label] = [input.subagent_type, input.description].map(|v| v.map(payload::label));
        let named = records::naming(kind.as_deref(), label.as_deref());
        let transcript =
            records::child_transcript(self.transcript_path.as_deref().unwrap_or(""), &agent_id);
        let mut facts = vec![Fact::Describe(About {
            name: named.name,
            activity: named.activity,
            parent: Some(self.agent_id.clone().map_or(Parent::Main, Parent::Child)),
            spawned_by: Some(text::label(&self.tool_use_id)),
            background: Some(background),
            ..records::about_child(kind.as_deref(), transcript)
        })];
        let prompt = input.prompt.map(|prompt| payload::excerpt(prompt, MESSAGE_BYTES));
        facts.extend(prompt.map(|text| Fact::Prompt { text }));
        // Not `Start`: this races with the child's own hooks, and must not undo its stop.
        facts.extend(background.then_some(Fact::Alive));
        facts.extend((status.as_deref() == Some("completed")).then(|| end(Ending::Done, None)));
        Some(facts.into_iter().map(|fact| (Some(agent_id.clone()), fact)).collect())
    }

    fn child_stop(&self, failed: bool) -> Vec<Fact> {
        let ending = match failed {
            true => vec![end(Ending::Failed, self.last_assistant_message.or(self.error))],
            false => self.reply().into_iter().chain([end(Ending::Done, None)]).collect(),
        };
        [vec![Fact::Describe(self.about())], ending].concat()
    }

    fn turn_end(&self) -> Vec<Fact> {
        let roster = self.background_tasks.and_then(background::roster);
        self.reply().into_iter().chain([Fact::Status(Status::Idle)]).chain(roster).collect()
    }

    fn reply(&self) -> Option<Fact> {
        Some(Fact::Reply { text: payload::excerpt(self.last_assistant_message?, MESSAGE_BYTES) })
    }
}

fn end(status: Ending, reason: Option<&RawValue>) -> Fact {
    Fact::End { status, reason: reason.map(payload::label) }
}
