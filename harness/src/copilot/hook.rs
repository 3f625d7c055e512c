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
/// The key of the one form that can be open.
const FORM: &str = "form";

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let agent = hook["agentId"].as_str().filter(|id| !id.is_empty());
    let root = root(env, &hook, agent).context("`sessionId` is missing")?;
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
    } else if has(&hook, "toolName") {
        tool(env, &hook, &root, agent, &mut facts);
        if has(&hook, "toolResult") || has(&hook, "error") {
            point = Some(OrderPoint::Steer);
        } else if agent.is_some() {
            point = Some(OrderPoint::Deny);
        }
    } else if has(&hook, "notification_type") {
        notification(env, &hook, &root, &mut facts);
    } else if has(&hook, "stopReason") {
        facts.reply(agent, &hook["response"]);
        if agent.is_none() {
            facts.push(None, Fact::Status(Status::Idle));
        } else if has(&hook, "agentName") {
            facts.end(agent, Ending::Done, &Value::Null);
            point = Some(OrderPoint::End { replaces_result: true });
        }
    } else if has(&hook, "agentName")
        && let Some(child) = agent
    {
        env.notes.leave(&[child], &root);
        let about = About { transcript: main.transcript.clone(), ..about_child(&hook, &root) };
        facts.push(agent, Fact::Start(about));
        facts.describe(None, main);
    } else if has(&hook, "source") {
        env.notes.remove_old();
        facts.push(None, Fact::Start(main));
    } else if has(&hook, "prompt") {
        let about = agent.map_or(main, |child| prompted(env, &root, child, &hook["prompt"]));
        facts.push(agent, Fact::Start(about));
        facts.push(agent, Fact::Status(Status::Running));
        facts.prompt(agent, &hook["prompt"]);
    } else if has(&hook, "reason") {
        let ending = if hook["reason"] == "error" { Ending::Failed } else { Ending::Done };
        facts.end(agent, ending, &Value::Null);
    } else {
        facts.ignore("of no known shape", &[]);
    }

    let locate = agent.is_none() && (has(&hook, "source") || has(&hook, "prompt"));
    let order_point = point.map(|point| (agent.map(str::to_owned), point));
    facts.check_fields(&hook, FIELDS);
    Ok(HookReport { locate, order_point, ..HookReport::new(&root, facts) })
}

fn has(hook: &Value, field: &str) -> bool {
    !hook[field].is_null()
}

/// A child's first prompt is all that joins it to the `task` call that has its label.
fn prompted(env: &Environment, root: &str, child: &str, prompt: &Value) -> About {
    env.notes.leave(&[root, str_of(prompt), "child"], child);
    let note = env.notes.read(&[root, str_of(prompt), "call"]).unwrap_or_default();
    let labels = transcripts::parse(note.as_bytes());
    facts::naming(&labels[0], &labels[1])
}

/// A child's own hooks give its id as the session; only its start shows the real one.
fn root(env: &Environment, hook: &Value, agent: Option<&str>) -> Option<String> {
    let Some(child) = agent else { return hook["sessionId"].as_str().map(str::to_owned) };
    let log = Path::new(str_of(&hook["transcriptPath"]));
    if log.ends_with("events.jsonl")
        && let Some(session) = log.parent().and_then(crate::past::file_name)
    {
        return Some(session.to_owned());
    }
    if let Some(session) = env.notes.read(&[child]) {
        return Some(session);
    }
    hook["parentAgentId"].as_str().or(hook["sessionId"].as_str()).map(str::to_owned)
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
    let name = str_of(&hook["toolName"]);
    let input = values::unpacked(&hook["toolArgs"]);
    let result = &hook["toolResult"];
    let id = values::id_of(&[name, &input.to_string()]);

    let stage = if result.is_object() || has(hook, "error") {
        Stage::after(result["resultType"] != "success")
    } else {
        Stage::Before
    };
    let call = FileCall::at_stage(stage, agent, &id, name, &input, claims);
    facts.file_calls.extend(call.map(|call| call.within(&hook["cwd"])));

    if result.is_object() {
        facts.tool_end(agent, &id, result["resultType"] != "success", &result["textResultForLlm"]);
        facts.changed_files(claims(name, &input).iter().map(|claim| claim.path.as_str()));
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
            let question = Question { key: id, text, tool, ..Question::default() };
            facts.push(agent, Fact::Question(question));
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

/// An MCP server's form does not say who asks, so it goes on the main agent, whose pane has the
/// dialog. Requests for permission are read from the log, which names their agents.
fn notification(env: &Environment, hook: &Value, root: &str, facts: &mut Facts) {
    if hook["notification_type"] != "elicitation_dialog"
        || (env.known_agents)(root).iter().any(is_asking)
    {
        return;
    }
    let text = label(&hook["message"]).unwrap_or_default();
    let tool = Some(Default::default());
    let question = Question { key: FORM.into(), text, tool, ..Question::default() };
    facts.push(None, Fact::Question(question));
}

/// Whether the agent's own call has already shown its question.
fn is_asking(agent: &Agent) -> bool {
    agent.tool.as_ref().is_some_and(|call| call.name == "ask_user")
}
