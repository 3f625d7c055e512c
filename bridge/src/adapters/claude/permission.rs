//! A request for permission, and how long our hook may hold it for a person.

use std::time::Duration;

use serde_json::value::RawValue;
use subagents_core::event::Question;
use subagents_core::text;

use super::tools::{self, Input};
use crate::adapters::{Hold, Opening};
use crate::config::Config;
use crate::{clock, origin, payload, process};

pub fn request(
    tool: &str,
    arguments: Option<&RawValue>,
    cwd: Option<&str>,
    maybe_background: bool,
) -> Opening {
    let (input, tool) = (Input::of(arguments), text::label(tool));
    let summary = input.summary(cwd);
    let asking = match summary.as_str() {
        "" => format!("Allow {tool}"),
        summary => format!("Allow {tool}: {summary}"),
    };
    let arguments = arguments.map(payload::fields).unwrap_or_default();
    Opening::Request {
        in_full: format!("Allow {tool}?\n{arguments}"),
        hold: if tools::needs_its_own_dialog(&tool) { Hold::No } else { hold(maybe_background) },
        question: Question {
            key: format!("{}-{}", clock::now().0, std::process::id()),
            text: text::label(&input.question().unwrap_or(asking)),
            concurrent: tools::runs_concurrently(&tool),
            tool: Some((tool, summary)),
            answerable: false,
        },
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
