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
    let body = match &questions[..] {
        [] => {
            let diff = preview::before_call(edits::claim(tool, &input).as_slice());
            let body = diff.or_else(|| arguments.map(payload::fields));
            format!("Allow {}?\n{}", text::label(tool), body.unwrap_or_default())
        }
        _ => items(&input["questions"]).iter().map(explain).collect::<Vec<_>>().join("\n\n"),
    };
    OrderPoint::Request {
        question: question(env, tool, arguments, cwd),
        in_full: body,
        hold: if is_answerable { hold(env, maybe_background) } else { Hold::No },
        choices: Choices {
            always: always(&suggestions).filter(|_| questions.is_empty()),
            questions,
        },
    }
}

/// None at all unless each has options.
fn questions(input: &Value) -> Vec<MultipleChoice> {
    let choice = |asked: &Value| {
        let labels =
            items(&asked["options"]).iter().map(|it| Some(it["label"].as_str()?.to_owned()));
        let options = labels.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
        Some(MultipleChoice { question: asked["question"].as_str()?.to_owned(), options })
    };
    items(&input["questions"]).iter().map(choice).collect::<Option<_>>().unwrap_or_default()
}

fn explain(asked: &Value) -> String {
    let option = |it: &Value| format!("\n{}: {}", str_of(&it["label"]), str_of(&it["description"]));
    str_of(&asked["question"]).to_owned()
        + &items(&asked["options"]).iter().map(option).collect::<String>()
}

/// What its dialog's "don't ask again" would change. None if we cannot say all of it.
fn always(suggestions: &Value) -> Option<String> {
    let rule = |rule: &Value| match rule["ruleContent"].as_str() {
        Some(content) => format!("{}({content})", str_of(&rule["toolName"])),
        None => str_of(&rule["toolName"]).to_owned(),
    };
    let describe = |change: &Value| {
        let list = |field, each: &dyn Fn(&Value) -> String| {
            items(&change[field]).iter().map(each).collect::<Vec<_>>().join(", ")
        };
        let what = match (str_of(&change["type"]), str_of(&change["mode"])) {
            ("addRules", _) if change["behavior"] == "allow" => {
                format!("allow {}", list("rules", &rule))
            }
            ("addDirectories", _) => {
                format!("allow access to {}", list("directories", &values::plain))
            }
            ("setMode", "acceptEdits") => "accept all edits".to_owned(),
            _ => return None,
        };
        let scope = match str_of(&change["destination"]) {
            "session" => "in this session",
            "localSettings" | "projectSettings" => "in this project",
            "userSettings" => "in all projects",
            _ => return None,
        };
        Some(format!("{what} {scope}"))
    };
    let changes: Vec<_> = items(suggestions).iter().map(describe).collect::<Option<_>>()?;
    (!changes.is_empty()).then(|| changes.join("; "))
}

pub fn question(
    env: &Environment,
    tool: &str,
    arguments: Option<&RawValue>,
    cwd: Option<&str>,
) -> Question {
    let (input, tool) = (Input::of(arguments), text::label(tool));
    let summary = input.summary(cwd);
    let key = match tools::needs_its_own_dialog(&tool) {
        // Both the call's start and its request tell of it, and they are one question.
        true => values::id_of(&[&tool, arguments.map_or("", RawValue::get)]),
        false => env.unique_key(),
    };
    Question {
        key,
        text: text::label(&input.question().unwrap_or_else(|| wording(&tool, &summary))),
        concurrent: tools::runs_concurrently(&tool),
        tool: Some((tool, summary)),
        answerable: false,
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
    let is_attended = (env.variable)("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|it| it == "1");
    match (is_attended, maybe_background) {
        (true, false) => Hold::UntilSettled,
        (true, true) => Hold::WhileUnfocused,
        (false, _) => Hold::Configured,
    }
}
