//! The table of scenarios in the docs is what the suite runs.

use crate::{claude, codex, copilot, gemini, grok, hermes, opencode1, opencode2, pi, qwen};
use crate::{pi_subagents, pi_tintinweb};

/// Each scenario, with the reason if the harness cannot run it.
type Coverage = &'static [(&'static str, Option<&'static str>)];

const SCENARIOS: &[&str] = &[
    "parallel",
    "nested",
    "background",
    "follow_up",
    "failure",
    "failed_turn",
    "question",
    "interrupt",
    "clear",
    "resume",
];
const HARNESSES: &[(&str, Coverage)] = &[
    ("Claude Code", claude::COVERAGE),
    ("Codex", codex::COVERAGE),
    ("OpenCode 1", opencode1::COVERAGE),
    ("OpenCode 2", opencode2::COVERAGE),
    ("pi", pi::COVERAGE),
    ("pi with `pi-subagents`", pi_subagents::COVERAGE),
    ("pi with `@tintinweb/pi-subagents`", pi_tintinweb::COVERAGE),
    ("Hermes", hermes::COVERAGE),
    ("Gemini CLI", gemini::COVERAGE),
    ("Copilot CLI", copilot::COVERAGE),
    ("Qwen Code", qwen::COVERAGE),
    ("Grok CLI", grok::COVERAGE),
];

#[test]
fn every_harness_runs_each_scenario_or_the_docs_say_why_not() {
    let mut table = String::new();
    for (title, coverage) in HARNESSES {
        let mut lacks = Vec::new();
        for scenario in SCENARIOS {
            let found = coverage.iter().find(|(name, _)| name == scenario);
            let (_, reason) = found.unwrap_or_else(|| panic!("{title} leaves out {scenario}"));
            if let Some(reason) = reason {
                lacks.push(format!("`{scenario}`: {reason}"));
            }
        }
        let passed = coverage.len() - lacks.len();
        let lacks = lacks.join("; ");
        table += &format!("| {title} | {passed} | {lacks} |\n").replace("|  |", "| |");
    }
    let page = include_str!("../../../docs/harnesses.md");
    assert!(page.contains(&table), "docs/harnesses.md should have:\n{table}");
}
