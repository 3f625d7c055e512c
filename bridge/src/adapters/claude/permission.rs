//! A request for permission, and how long our hook may hold it for a person.

use std::time::Duration;

use serde_json::value::RawValue;
use subagents_core::event::Question;
use subagents_core::text;

use super::tools::{self, Input};
use crate::adapters::{Hold, Opening, values};
use crate::config::Config;
use crate::{clock, origin, payload, process};

pub fn request(
    tool: &str,
    arguments: Option<&RawValue>,
    cwd: Option<&str>,
    maybe_background: bool,
) -> Opening {
    let question = question(tool, arguments, cwd);
    let (tool, arguments) = (text::label(tool), arguments.map(payload::fields).unwrap_or_default());
    Opening::Request {
        in_full: format!("Allow {tool}?\n{arguments}"),
        hold: if tools::needs_its_own_dialog(&tool) { Hold::No } else { hold(maybe_background) },
        question,
    }
}

pub fn question(tool: &str, arguments: Option<&RawValue>, cwd: Option<&str>) -> Question {
    let (input, tool) = (Input::of(arguments), text::label(tool));
    let summary = input.summary(cwd);
    let key = match tools::needs_its_own_dialog(&tool) {
        // Both the call's start and its request tell of it, and they are one question.
        true => values::id_of(&[&tool, arguments.map_or("", RawValue::get)]),
        false => format!("{}-{}", clock::now().0, std::process::id()),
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
fn hold(maybe_background: bool) -> Hold {
    let mut above = process::ancestors().take(2);
    if !above.any(|info| origin::is_harness(&info, &super::ADAPTER)) {
        return Hold::No;
    }
    if !maybe_background && std::env::var("CLAUDE_CODE_SESSION_ATTENDED").is_ok_and(|v| v == "1") {
        return Hold::UntilSettled;
    }
    match Config::load().map_or(0, |config| config.claude.hold_seconds) {
        0 => Hold::No,
        seconds => Hold::For(Duration::from_secs(seconds)),
    }
}
