//! A request for permission, and how long our hook may hold it for a person.

use serde_json::Value;
use serde_json::value::RawValue;
use subagents_core::event::Question;
use subagents_core::text;
use subagents_core::wire::{Choices, MultipleChoice};

use super::edits;
use super::tools::{self, Input};
use crate::edits::preview;
use crate::values::{items, str_of};
use crate::{Environment, Hold, OrderPoint, payload, values};

pub fn request(
    env: &Environment,
    tool: &str,
    arguments: Option<&RawValue>,
    suggestions: Option<&RawValue>,
    cwd: Option<&str>,
    maybe_background: bool,
) -> OrderPoint {
    let input: Value = payload::parse(arguments).unwrap_or_default();
    let suggestions: Value = payload::parse(suggestions).unwrap_or_default();
    let questions = if tool == "AskUserQuestion" { questions(&input) } else { Vec::new() };
    let is_answerable = !tools::needs_its_own_dialog(tool) || !questions.is_empty();
    let in_full = if questions.is_empty() {
        let diff = preview::before_call(edits::claim(tool, &input).as_slice());
        let body = diff.or_else(|| arguments.map(payload::fields));
        format!("Allow {}?\n{}", text::label(tool), body.unwrap_or_default())
    } else {
        items(&input["questions"]).iter().map(explain).collect::<Vec<_>>().join("\n\n")
    };
    let always = if questions.is_empty() { always(&suggestions) } else { None };

    OrderPoint::Request {
        question: question(env, tool, arguments, cwd),
        in_full,
        hold: if is_answerable { hold(env, maybe_background) } else { Hold::No },
        choices: Choices { always, questions },
    }
}

/// Empty unless every question has options.
fn questions(input: &Value) -> Vec<MultipleChoice> {
    let all: Option<_> = items(&input["questions"]).iter().map(multiple_choice).collect();
    all.unwrap_or_default()
}

fn multiple_choice(asked: &Value) -> Option<MultipleChoice> {
    let mut options = Vec::new();
    for option in items(&asked["options"]) {
        options.push(option["label"].as_str()?.to_owned());
    }
    if options.is_empty() {
        return None;
    }
    Some(MultipleChoice { question: asked["question"].as_str()?.to_owned(), options })
}

fn explain(asked: &Value) -> String {
    let mut text = str_of(&asked["question"]).to_owned();
    for option in items(&asked["options"]) {
        text += &format!("\n{}: {}", str_of(&option["label"]), str_of(&option["description"]));
    }
    text
}

/// What "don't ask again" in Claude Code's dialog would change. None if we cannot say all of it.
fn always(suggestions: &Value) -> Option<String> {
    let changes: Vec<_> = items(suggestions).iter().map(describe_change).collect::<Option<_>>()?;
    if changes.is_empty() { None } else { Some(changes.join("; ")) }
}

fn describe_change(change: &Value) -> Option<String> {
    let what = match str_of(&change["type"]) {
        "addRules" if change["behavior"] == "allow" => {
            let rules: Vec<_> = items(&change["rules"]).iter().map(describe_rule).collect();
            format!("allow {}", rules.join(", "))
        }
        "addDirectories" => {
            let folders: Vec<_> =
                items(&change["directories"]).iter().map(values::to_text).collect();
            format!("allow access to {}", folders.join(", "))
        }
        "setMode" if change["mode"] == "acceptEdits" => "accept all edits".to_owned(),
        _ => return None,
    };
    let scope = match str_of(&change["destination"]) {
        "session" => "in this session",
        "localSettings" | "projectSettings" => "in this project",
        "userSettings" => "in all projects",
        _ => return None,
    };
    Some(format!("{what} {scope}"))
}

fn describe_rule(rule: &Value) -> String {
    let tool = str_of(&rule["toolName"]);
    match rule["ruleContent"].as_str() {
        Some(content) => format!("{tool}({content})"),
        None => tool.to_owned(),
    }
}

pub fn question(
    env: &Environment,
    tool: &str,
    arguments: Option<&RawValue>,
    cwd: Option<&str>,
) -> Question {
    let input = Input::of(arguments);
    let tool = text::label(tool);
    let summary = input.summary(cwd);
    let key = if tools::needs_its_own_dialog(&tool) {
        // Both the call's start and its request tell of this question, so they must share a key.
        values::id_of(&[&tool, arguments.map_or("", RawValue::get)])
    } else {
        env.unique_key()
    };
    Question {
        key,
        text: text::label(&input.question().unwrap_or_else(|| wording(&tool, &summary))),
        concurrent: tools::runs_concurrently(&tool),
        tool: Some((tool, summary)),
        ..Question::default()
    }
}

pub fn wording(tool: &str, summary: &str) -> String {
    match (tool, summary) {
        ("ExitPlanMode", _) => "Approve the plan".to_owned(),
        (_, "") => format!("Allow {tool}"),
        _ => format!("Allow {tool}: {summary}"),
    }
}

/// A waiting hook holds back a background child's dialog, and a headless run's denial.
fn hold(env: &Environment, maybe_background: bool) -> Hold {
    let attended = (env.variable)("CLAUDE_CODE_SESSION_ATTENDED");
    // A background session counts as unattended, but has its dialogs ready for a terminal.
    if attended.is_none_or(|value| value != "1") && !super::daemon::is_in_background(env) {
        Hold::Configured
    } else if maybe_background {
        Hold::WhileUnfocused
    } else {
        Hold::UntilSettled
    }
}
