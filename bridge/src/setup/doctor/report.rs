//! The checks as text.

use subagents_core::text;

use super::{Check, Verdict};

/// What to do, with the faults first and each fix once. Then what is connected.
pub fn short(checks: &[Check]) -> String {
    let mut to_fix: Vec<_> = checks.iter().filter(|check| check.fix.is_some()).collect();
    to_fix.sort_by_key(|check| check.status != Verdict::Fault);
    let mut fixes = Vec::new();
    for fix in to_fix.iter().filter_map(|check| check.fix.as_ref()) {
        if !fixes.contains(&fix) {
            fixes.push(fix);
        }
    }

    let mut lines = vec![if fixes.is_empty() { "Nothing to do." } else { "To do:" }.to_owned()];
    for (number, fix) in (1..).zip(fixes) {
        lines.push(format!("{number}. {fix}"));
        let reasons = to_fix.iter().filter(|check| check.fix.as_ref() == Some(fix));
        lines.extend(reasons.map(|check| format!("   {}", line(check))));
    }

    lines.push(String::new());
    for check in checks {
        lines.extend(check.brief.as_ref().map(|brief| format!("{}: {brief}", check.name)));
    }
    lines.push("`zellij-subagents doctor --all` lists every check and note.".to_owned());
    joined(&lines)
}

/// Every check, in the order in which they were made.
pub fn full(checks: &[Check]) -> String {
    let mut lines = Vec::new();
    for check in checks {
        lines.push(line(check));
        lines.extend(check.fix.as_ref().map(|fix| format!("       Fix: {fix}")));
    }
    joined(&lines)
}

fn line(check: &Check) -> String {
    let verdict = format!("{:?}", check.status).to_lowercase();
    format!("{verdict:6} {}: {}", check.name, check.detail)
}

fn joined(lines: &[String]) -> String {
    lines.iter().map(|line| text::printable(line) + "\n").collect()
}
