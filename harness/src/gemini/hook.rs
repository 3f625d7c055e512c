//! Gemini CLI's hook payloads, as facts.

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Question, Status, View};

use super::chats::{self, Call};
use super::{END_TOOL, SPAWN_TOOL, WRITERS};
use crate::edits::{Claim, FileCall, Original, Stage};
use crate::facts::Facts;
use crate::payload::CUT;
use crate::values::{self, label, plain, str_of};
use crate::{Environment, HookReport, OrderPoint};

const FIELDS: &[&str] = &[
    "hook_event_name",
    "session_id",
    "transcript_path",
    "cwd",
    "timestamp",
    "source",
    "reason",
    "prompt",
    "prompt_response",
    "stop_hook_active",
    "tool_name",
    "tool_input",
    "tool_response",
    "mcp_context",
    "original_request_name",
    "notification_type",
    "message",
    "details",
];

pub fn translate(_: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let [cwd, transcript] =
        ["cwd", "transcript_path"].map(|field| hook[field].as_str().map(str::to_owned));
    let about = About { cwd, transcript, ..About::default() };
    let mut facts = Facts::default();
    let mut order_point = None;
    match event {
        "SessionStart" => {
            // A resumed session names a new transcript here, and then goes on in its old one.
            let transcript = about.transcript.filter(|_| hook["source"] != "resume");
            facts.push(None, Fact::Start(About { transcript, ..about }));
            facts.push(None, Fact::Status(Status::Idle));
        }
        "BeforeAgent" => {
            facts.describe(None, about);
            facts.push(None, Fact::Status(Status::Running));
            facts.prompt(None, &hook["prompt"]);
            order_point = Some((None, OrderPoint::Steer));
        }
        "AfterAgent" => {
            if hook["prompt_response"] != "[no response text]" {
                facts.reply(None, &hook["prompt_response"]);
            }
            facts.push(None, Fact::Status(Status::Idle));
            // No child outlives the turn.
            facts.push(None, Fact::Roster { alive: Vec::new() });
        }
        "BeforeTool" | "AfterTool" => order_point = tool(&hook, event == "AfterTool", &mut facts),
        "Notification"
            if matches!(str_of(&hook["details"]["type"]), "ask_user" | "exit_plan_mode") => {}
        "Notification" if hook["notification_type"] == "ToolPermission" => {
            permission(&hook, &mut facts);
        }
        "SessionEnd" => facts.end(None, Ending::Done, &Value::Null),
        other => facts.ignore(other, &["Notification"]),
    }
    let locate = matches!(event, "SessionStart" | "BeforeAgent");
    facts.check_fields(&hook, FIELDS);
    Ok(HookReport { locate, order_point, ..HookReport::new(root, facts) })
}

fn tool(hook: &Value, ended: bool, facts: &mut Facts) -> Option<(Option<String>, OrderPoint)> {
    let (name, input, response) =
        (str_of(&hook["tool_name"]), &hook["tool_input"], &hook["tool_response"]);
    let children = chats::children(hook);
    let is_this = |call: &Call| call.name == name && call.input == *input;
    let mut owners = Vec::new();
    for child in &children {
        if child.pending.iter().any(is_this) {
            facts.describe(Some(&child.id), child.about());
            owners.push(Some(child.id.as_str()));
        }
    }
    // An order must reach its own agent alone, so it waits for a call that is surely that one's.
    let is_mains = || chats::pending(str_of(&hook["transcript_path"]).as_ref()).iter().any(is_this);
    let point = match (&owners[..], ended) {
        _ if name == END_TOOL => None,
        ([], true) if is_mains() => Some((None, OrderPoint::Steer)),
        ([child], _) if !is_mains() => {
            let point = if ended { OrderPoint::Steer } else { OrderPoint::Deny };
            Some((child.map(str::to_owned), point))
        }
        _ => None,
    };
    let id = values::id_of(&[name, &input.to_string()]);
    if let Some(claim) = claim(name, input, &response["returnDisplay"]) {
        // An edit is credited only to an agent whose call it surely is.
        let owner = match &point {
            Some((owner, _)) => Some(owner.as_deref()),
            None => (!ended || children.is_empty()).then_some(None),
        };
        let stage = if ended { Stage::after(!response["error"].is_null()) } else { Stage::Before };
        let call = owner.and_then(|owner| FileCall::new(owner, &id, stage, vec![claim]));
        let scope = str_of(&hook["session_id"]).to_owned();
        facts.file_calls.extend(call.map(|call| FileCall { scope, ..call.within(&hook["cwd"]) }));
    }
    if owners.is_empty() {
        owners.push(None);
    }
    for owner in owners {
        if ended {
            facts.tool_end(owner, &id, !response["error"].is_null(), &response["llmContent"]);
            if WRITERS.contains(&name) {
                facts.changed_file(input);
            }
            if name == "write_todos" && response["error"].is_null() {
                facts.plan(owner, &input["todos"]);
            }
        } else {
            facts.tool_start(owner, &id, name, input);
            if let Some(question) = own_dialog(&id, name, input) {
                facts.push(owner, Fact::Question(question));
            }
        }
    }
    if name != SPAWN_TOOL {
        return point;
    }
    let child = chats::child_id(str_of(&input["prompt"]));
    if !ended {
        child_start(&child, id, input, facts);
        return None;
    }
    if let Some(transcript) = children.iter().find(|transcript| transcript.id == child) {
        facts.describe(Some(&child), transcript.about());
    }
    child_end(&child, response, facts);
    Some((Some(child), OrderPoint::End { replaces_result: true }))
}

/// Its result has both whole texts, which hold even where it corrected the model's arguments.
pub fn claim(tool: &str, input: &Value, shown: &Value) -> Option<Claim> {
    let (path, written) = (&input["file_path"], &shown["newContent"]);
    let claim = match tool {
        "replace" | "write_file" if written.as_str().is_some_and(|it| !it.ends_with(CUT)) => {
            Claim::write(path, written)?
        }
        "write_file" => Claim::write(path, &input["content"])?,
        "replace" => Claim::replace(
            path,
            &input["old_string"],
            &input["new_string"],
            &input["allow_multiple"],
        )?,
        _ => return None,
    };
    let original = match shown["originalContent"].as_str() {
        _ if shown["isNewFile"] == true => Original::Absent,
        told => told.map_or(Original::Untold, |text| Original::Text(text.to_owned())),
    };
    Some(Claim { original, ..claim })
}

/// The notification of these tools' dialogs does not say what they ask.
fn own_dialog(call: &str, tool: &str, input: &Value) -> Option<Question> {
    let text = match tool {
        "ask_user" => label(&input["questions"][0]["question"])?,
        "exit_plan_mode" => "Approve the plan".to_owned(),
        _ => return None,
    };
    let tool = Some((tool.to_owned(), values::summary(input)));
    Some(Question { key: call.to_owned(), text, tool, ..Question::default() })
}

fn child_start(child: &str, call: String, input: &Value, facts: &mut Facts) {
    let about = About { view: Some(View::Viewer), ..super::about_child(call, input) };
    facts.push(Some(child), Fact::Start(about));
    facts.prompt(Some(child), &input["prompt"]);
}

pub fn child_end(child: &str, response: &Value, facts: &mut Facts) {
    let said = Value::from(plain(&response["llmContent"]));
    match str_of(&response["returnDisplay"]["state"]) {
        "cancelled" => facts.end(Some(child), Ending::Cancelled, &Value::Null),
        state if state == "error" || !response["error"].is_null() => {
            facts.end(Some(child), Ending::Failed, &said);
        }
        _ => facts.end(Some(child), Ending::Done, &Value::Null),
    }
}

/// The asker is the one child with such a call pending. If none or several fit, the question
/// stands on the main agent, whose pane has the dialog.
fn permission(hook: &Value, facts: &mut Facts) {
    let (children, details) = (chats::children(hook), &hook["details"]);
    let subject = values::summary(details);
    let pending =
        children.iter().flat_map(|child| child.pending.iter().map(move |call| (child, call)));
    let fits = |call: &Call| match values::summary(&call.input) {
        summary if summary.is_empty() || subject.is_empty() => {
            details["toolName"].as_str().is_some_and(|tool| call.name.ends_with(tool))
        }
        summary => subject.ends_with(&summary),
    };
    let key = values::id_of(&[&details.to_string()]);
    let own = chats::pending(str_of(&hook["transcript_path"]).as_ref());
    match (
        &pending.filter(|(_, call)| fits(call)).collect::<Vec<_>>()[..],
        own.iter().find(|call| fits(call)),
    ) {
        ([(child, call)], None) => facts.permission(Some(&child.id), &key, &call.name, &call.input),
        ([], Some(call)) => facts.permission(None, &key, &call.name, &call.input),
        _ => {
            let text = label(&hook["message"]).unwrap_or_default();
            // Naming a tool, even none in particular, lets the agent's next call settle it.
            facts.push(
                None,
                Fact::Question(Question {
                    key,
                    text,
                    tool: Some(Default::default()),
                    ..Question::default()
                }),
            );
        }
    }
}
