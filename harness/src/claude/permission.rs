//! A request for permission, and how long our hook may hold it for a person.

use serde_json::value::RawValue;
use subagents_core::event::Question;
use subagents_core::text;

use super::tools::{self, Input};
use crate::{Environment, Hold, OrderPoint, payload, values};

pub fn request(
    env: &Environment,
    tool: &str,
    arguments: Option<&RawValue>,
    cwd: Option<&str>,
    maybe_background: bool,
) -> OrderPoint {
    let question = question(env, tool, arguments, cwd);
    let (tool, arguments) = (text::label(tool), arguments.map(payload::fields).unwrap_or_default());
    OrderPoint::Request {
        in_full: format!("Allow {tool}?\n{arguments}"),
        hold: if tools::needs_its_own_dialog(&tool) {
            Hold::No
        } else {
            hold(env, maybe_background)
        },
        question,
    }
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
        false => format!("{}-{}", env.now().0, std::process::id()),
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
    if is_attended && !maybe_background { Hold::UntilSettled } else { Hold::Configured }
}
