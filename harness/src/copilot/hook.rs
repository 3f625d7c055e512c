//! Copilot's hook payloads, as facts. They name neither their event nor, always, their session.
//! Its log has what they lack, but is written late, so the hooks leave notes for each other.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use subagents_core::Agent;
use subagents_core::event::{About, Ending, Fact, Parent, Question, Status, View};

use super::permission;
use crate::edits::{Claim, FileCall, Stage, patches};
use crate::facts::{self, Facts};
use crate::values::{self, label, str_of};
use crate::{Environment, HookReport, OrderPoint, transcripts};

const FIELDS: &[&str] = &[
    "sessionId",
    "timestamp",
    "cwd",
    "source",
    "reason",
    "initialPrompt",
    "prompt",
    "agentId",
    "agentName",
    "agentType",
    "agentDisplayName",
    "agentDescription",
    "parentAgentId",
    "transcriptPath",
    "toolName",
    "toolArgs",
    "toolResult",
    "error",
    "response",
    "stopReason",
    "stop_hook_active",
    "hook_event_name",
    "notification_type",
    "message",
    "title",
    "hookName",
    "toolInput",
    "permissionSuggestions",
];

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let agent = hook["agentId"].as_str().filter(|id| !id.is_empty());
    let root = root(env, &hook, agent).context("`sessionId` is missing")?;
    let has = |field: &str| !hook[field].is_null();
    let log = super::home(env).join("session-state").join(&root).join("events.jsonl");
    let main = About {
        cwd: hook["cwd"].as_str().map(str::to_owned),
        transcript: Some(log.to_string_lossy().into_owned()),
        ..About::default()
    };
    let mut facts = Facts::default();
    let mut point = None;
    if permission::is_request(&hook) {
        point = permission::request(env, &hook, &log);
    } else if has("toolName") {
        tool(env, &hook, &root, agent, &mut facts);
        let is_over = has("toolResult") || has("error");
        point = if is_over { Some(OrderPoint::Steer) } else { agent.map(|_| OrderPoint::Deny) };
    } else if has("notification_type") {
        notification(env, &hook, &root, &mut facts);
    } else if has("stopReason") {
        facts.reply(agent, &hook["response"]);
        match agent {
            None => facts.push(None, Fact::Status(Status::Idle)),
            Some(_) if has("agentName") => {
                facts.end(agent, Ending::Done, &Value::Null);
                point = Some(OrderPoint::End { replaces_result: true });
            }
            Some(_) => {}
        }
    } else if let (true, Some(child)) = (has("agentName"), agent) {
        env.notes.leave(&[child], &root);
        facts.push(
            agent,
            Fact::Start(About { transcript: main.transcript.clone(), ..about_child(&hook, &root) }),
        );
        facts.describe(None, main);
    } else if has("source") {
        env.notes.remove_old();
        facts.push(None, Fact::Start(main));
    } else if has("prompt") {
        facts.push(
            agent,
            Fact::Start(agent.map_or(main, |child| prompted(env, &root, child, &hook["prompt"]))),
        );
        facts.push(agent, Fact::Status(Status::Running));
        facts.prompt(agent, &hook["prompt"]);
    } else if has("reason") {
        facts.end(
            agent,
            if hook["reason"] == "error" { Ending::Failed } else { Ending::Done },
            &Value::Null,
        );
    } else {
        facts.ignore("of no known shape", &[]);
    }
    let locate = agent.is_none() && (has("source") || has("prompt"));
    let order_point = point.map(|point| (agent.map(str::to_owned), point));
    facts.check_fields(&hook, FIELDS);
    Ok(HookReport { locate, order_point, ..HookReport::new(&root, facts) })
}

/// A child's first prompt is all that joins it to the `task` call that has its label.
fn prompted(env: &Environment, root: &str, child: &str, prompt: &Value) -> About {
    env.notes.leave(&[root, str_of(prompt), "child"], child);
    let call = transcripts::parse(
        env.notes.read(&[root, str_of(prompt), "call"]).unwrap_or_default().as_bytes(),
    );
    facts::naming(&call[0], &call[1])
}

/// A child's own hooks give its id as the session; only its start shows the real one.
fn root(env: &Environment, hook: &Value, agent: Option<&str>) -> Option<String> {
    let Some(child) = agent else { return hook["sessionId"].as_str().map(str::to_owned) };
    let log = Path::new(str_of(&hook["transcriptPath"]));
    let by_log = log
        .parent()
        .filter(|_| log.ends_with("events.jsonl"))
        .and_then(|folder| folder.file_name()?.to_str());
    let named = || hook["parentAgentId"].as_str().or(hook["sessionId"].as_str()).map(str::to_owned);
    by_log.map(str::to_owned).or_else(|| env.notes.read(&[child])).or_else(named)
}

fn about_child(hook: &Value, root: &str) -> About {
    let parent = hook["parentAgentId"].as_str().filter(|parent| *parent != root);
    About {
        name: label(&hook["agentName"]).filter(|kind| kind != "general-purpose"),
        parent: Some(parent.map_or(Parent::Main, |id| Parent::Child(id.to_owned()))),
        view: Some(View::Viewer),
        ..About::default()
    }
}

fn tool(env: &Environment, hook: &Value, root: &str, agent: Option<&str>, facts: &mut Facts) {
    let (name, input, result) =
        (str_of(&hook["toolName"]), values::unpacked(&hook["toolArgs"]), &hook["toolResult"]);
    let id = values::id_of(&[name, &input.to_string()]);
    let stage = match result.is_object() || !hook["error"].is_null() {
        true => Stage::after(result["resultType"] != "success"),
        false => Stage::Before,
    };
    let call = FileCall::new(agent, &id, stage, claims(name, &input));
    let scope = str_of(&hook["sessionId"]).to_owned();
    facts.file_calls.extend(call.map(|call| FileCall { scope, ..call.within(&hook["cwd"]) }));
    if result.is_object() {
        facts.tool_end(agent, &id, result["resultType"] != "success", &result["textResultForLlm"]);
        if super::WRITERS.contains(&name) {
            facts.changed_file(&input);
        }
    } else if !hook["error"].is_null() {
        facts.tool_end(agent, &id, true, &hook["error"]);
        // A child that fails has no stop hook.
        if let Some(child) = env.notes.read(&[root, str_of(&input["prompt"]), "child"]) {
            facts.end(Some(&child), Ending::Failed, &hook["error"]);
        }
    } else if !input.is_null() {
        facts.tool_start(agent, &id, name, &input);
        if name == "ask_user" {
            let text = label(&input["message"]).or(label(&input["question"])).unwrap_or_default();
            let tool = Some((name.to_owned(), values::summary(&input)));
            facts.push(
                agent,
                Fact::Question(Question { key: id, text, tool, ..Question::default() }),
            );
        } else if name == "task" && env.notes.may_hold_content() {
            let labels = json!([input["agent_type"], input["description"]]).to_string();
            env.notes.leave(&[root, str_of(&input["prompt"]), "call"], &labels);
        }
    }
}

/// The tools that write files. Undo, the viewer and the preview of a request all read this.
pub fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = &input["path"];
    Vec::from_iter(match tool {
        "create" => Claim::write(path, &input["file_text"]),
        "edit" => Claim::replace(path, &input["old_str"], &input["new_str"], &Value::Null),
        "apply_patch" => return patches::enveloped(str_of(input)),
        _ => None,
    })
}

/// It does not say who asks, but ends with the subject of the call. If not exactly one open call
/// fits, the question stands on the main agent, whose pane has the dialog.
fn notification(env: &Environment, hook: &Value, root: &str, facts: &mut Facts) {
    if !["permission_prompt", "elicitation_dialog"].contains(&str_of(&hook["notification_type"])) {
        return;
    }
    let (text, known) = (label(&hook["message"]).unwrap_or_default(), (env.known_agents)(root));
    let is_asking = |agent: &Agent| agent.tool.as_ref().is_some_and(|call| call.name == "ask_user");
    if hook["notification_type"] == "elicitation_dialog" && known.iter().any(is_asking) {
        return;
    }
    let calls = known.into_iter().filter_map(|agent| Some((agent.source_id, agent.tool?)));
    let fitting =
        calls.filter(|(_, call)| !call.summary.is_empty() && text.ends_with(&call.summary));
    let (asker, tool) = match <[_; 1]>::try_from(fitting.collect::<Vec<_>>()) {
        Ok([(asker, call)]) => (asker, (call.name, call.summary)),
        Err(_) => Default::default(),
    };
    let question =
        Question { key: super::DIALOG.into(), text, tool: Some(tool), ..Question::default() };
    facts.push(asker.as_deref(), Fact::Question(question));
}
