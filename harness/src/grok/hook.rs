//! Grok's hook payloads, as facts. They repeat several fields under Claude Code's names.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Question, Status, View};

use super::{dialogs, sessions, updates};
use crate::edits::{Claim, FileCall, Stage};
use crate::facts::{self, Facts};
use crate::values::{self, label, word};
use crate::{Environment, HookReport, OrderPoint};

const FIELDS: &str = "hookEventName hook_event_name sessionId session_id transcriptPath transcript_path \
    cwd workspaceRoot timestamp permissionMode permission_mode promptId prompt source reason phase \
    toolName tool_name toolUseId tool_use_id toolInput tool_input toolResult tool_response \
    toolInputTruncated toolResultTruncated durationMs duration_ms isBackgrounded subagentId subagentType \
    description notificationType message level stopHookActive lastAssistantMessage backgroundTasks \
    sessionCrons error errorDetails isInterrupt is_interrupt cancelledBy cancelTrigger reasonDetails";
/// Begins the id of the prompt with which a child's end wakes its parent.
const WAKE: &str = "subagent-completed-";

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let session = hook["sessionId"].as_str().context("`sessionId` is missing")?;
    // At a child's start, the type is that child's and the session its parent's.
    let is_childs = !hook["subagentType"].is_null() && event != "SubagentStart";
    let above = sessions::root_of(env, session, is_childs);
    anyhow::ensure!(above.is_some() || !is_childs, "no session has this child");
    let (root, child) = (above.as_deref().unwrap_or(session), above.as_ref().map(|_| session));
    let (mut facts, mut point) = (Facts::default(), None);
    match (event, child) {
        ("SessionStart", None) => {
            sessions::notes(env).remove_old();
            facts.push(None, Fact::Start(about(env, &hook, true)));
            facts.push(None, Fact::Status(Status::Idle));
        }
        ("UserPromptSubmit", _) => {
            facts.push(child, Fact::Start(about(env, &hook, child.is_none())));
            facts.push(child, Fact::Status(Status::Running));
            if !word(&hook["promptId"]).starts_with(WAKE) {
                facts.prompt(child, &hook["prompt"]);
            }
        }
        ("SubagentStart", _) => {
            let id = hook["subagentId"].as_str().context("`subagentId` is missing")?;
            sessions::notes(env).leave(&[id], root);
            let parent = Some(child.map_or(Parent::Main, |it| Parent::Child(it.to_owned())));
            let named = facts::naming(&hook["subagentType"], &hook["description"]);
            // This hook can come after the child's end, so only the child's own hooks start it.
            facts.describe(Some(id), About { parent, view: Some(View::Viewer), ..named });
        }
        ("PreToolUse", _) => {
            tool(&hook, child, Stage::Before, &mut facts);
            point = child.map(|_| OrderPoint::Deny);
        }
        ("PostToolUse", _) => {
            tool(&hook, child, Stage::after(updates::is_failure(&hook["toolResult"])), &mut facts);
            point = Some(OrderPoint::Steer);
        }
        ("PostToolUseFailure" | "PermissionDenied", _) => {
            tool(&hook, child, Stage::Failed, &mut facts);
        }
        ("Notification", _) => match word(&hook["notificationType"]) {
            "permission_prompt" => facts.items.extend(dialogs::questions((env.known_agents)(root))),
            // Some turns end with no other hook.
            "idle_prompt" if child.is_none() => facts.push(None, Fact::Status(Status::Idle)),
            _ => {}
        },
        ("Stop", None) if hook["reason"] == "end_turn" => {
            facts.reply(None, &hook["lastAssistantMessage"]);
            facts.push(None, Fact::Status(Status::Idle));
            point = Some(OrderPoint::Continue);
        }
        ("SubagentStop", Some(_)) => {
            facts.reply(child, &hook["lastAssistantMessage"]);
            facts.end(child, Ending::Done, &Value::Null);
            point = Some(OrderPoint::End { replaces_result: false });
        }
        ("StopFailure", None) => {
            facts.turn_failed(hook.get("errorDetails").unwrap_or(&hook["error"]));
        }
        ("StopFailure", Some(_)) => facts.end(child, Ending::Failed, &hook["errorDetails"]),
        ("StopCancelled", None) => facts.push(None, Fact::Status(Status::Idle)),
        ("StopCancelled", Some(_)) => {
            let by_person = hook["cancelledBy"] == "user";
            facts.end(
                child,
                if by_person { Ending::Cancelled } else { Ending::Failed },
                &hook["reason"],
            );
        }
        ("SessionEnd", None) => facts.end(None, Ending::Done, &Value::Null),
        // A child's end without a stop hook is told by its transcript.
        (other, _) => facts.ignore(other, &super::EVENTS.join(" ")),
    }
    let locate = child.is_none() && matches!(event, "SessionStart" | "UserPromptSubmit");
    let order_point = point.map(|point| (child.map(str::to_owned), point));
    Ok(HookReport { order_point, ..facts.into_report(root, locate, &hook, FIELDS) })
}

fn about(env: &Environment, hook: &Value, is_main: bool) -> About {
    let found = || sessions::record(&super::home(env).join("sessions"), word(&hook["sessionId"]));
    let record = hook["transcriptPath"].as_str().map(PathBuf::from).or_else(found);
    About {
        cwd: hook["cwd"].as_str().map(str::to_owned),
        record: record.map(|path| path.to_string_lossy().into_owned()),
        // A conversation that a person has left stays open in its dashboard.
        concurrent: is_main.then_some(true),
        ..About::default()
    }
}

fn tool(hook: &Value, agent: Option<&str>, stage: Stage, facts: &mut Facts) {
    let (id, name, input) = (word(&hook["toolUseId"]), word(&hook["toolName"]), &hook["toolInput"]);
    let call = FileCall::new(agent, id, stage, claims(name, input));
    let scope = word(&hook["sessionId"]).to_owned();
    facts.file_calls.extend(call.map(|call| FileCall { scope, ..call.within(&hook["cwd"]) }));
    if stage == Stage::Before {
        facts.tool_start(agent, id, name, input);
        facts.items.extend(
            own_dialog(id, name, input).map(|it| (agent.map(str::to_owned), Fact::Question(it))),
        );
        return;
    }
    let result = &hook["toolResult"];
    let text = updates::output(result).or(hook["error"].as_str());
    facts.tool_end(agent, id, stage == Stage::Failed, &text.into());
    facts.changed(&["search_replace", "write"], name, input);
    facts.plan(agent, &result["TodosUpdated"]["todos"]);
}

pub fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = &input["file_path"];
    Vec::from_iter(match tool {
        "write" => Claim::write(path, &input["content"]),
        "search_replace" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])
        }
        _ => None,
    })
}

/// The notification of these tools' dialogs does not say what they ask.
fn own_dialog(call: &str, tool: &str, input: &Value) -> Option<Question> {
    let text = match tool {
        "ask_user_question" => label(&input["questions"][0]["question"])?,
        "exit_plan_mode" => "Approve the plan".to_owned(),
        _ => return None,
    };
    let tool = Some((tool.to_owned(), values::summary(input)));
    Some(Question { key: call.to_owned(), text, tool, ..Question::default() })
}
