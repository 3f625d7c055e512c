//! Claude Code wraps what one agent says to another in words of its own. This takes them off.

use subagents_core::transcript::Body;

/// How the notice of a task's end begins.
pub const NOTICE: &str = "<task-notification>";
/// How a child's report begins.
pub const REPORT: &str = "<agent-message ";
/// How a fork's first prompt begins. All before it in the transcript is the parent's.
pub const FORK: &str = "<fork-boilerplate>";
const TEAMMATE: &str = "<teammate-message ";

/// What stands between `<name>` and `</name>`.
pub fn tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>")).map_or(rest, |(inside, _)| inside))
}

pub fn summary(notice: &str) -> Option<&str> {
    tag(notice, "summary")
}

/// A frame that is not as expected stays on, so that nothing said is lost.
pub fn unwrap(text: &str) -> Vec<Body> {
    if text.starts_with(FORK) {
        prompt(after(text, "Your directive:"))
    } else if text.starts_with("[Workflow harness") {
        let body = dedent(after(text, "\n"));
        if text.contains("— user request]") {
            vec![Body::Notice { text: format!("The request: {body}") }]
        } else {
            prompt(&body)
        }
    } else if opens_with(text, TEAMMATE) {
        text.split(TEAMMATE).skip(1).map(from_teammate).collect()
    } else if opens_with(text, REPORT) {
        let report = after(text, "The report follows:\n");
        let report = report.rsplit_once("</agent-message>").map_or(report, |(report, _)| report);
        vec![Body::Notice { text: format!("A subagent reports: {}", dedent(report)) }]
    } else if opens_with(text, NOTICE) || text.starts_with("[SYSTEM NOTIFICATION") {
        let parts = [summary(text).or(Some(text)), tag(text, "result")];
        vec![Body::Notice { text: parts.into_iter().flatten().collect::<Vec<_>>().join("\n") }]
    } else if text.starts_with("<command-name>") || text.starts_with("<local-command-") {
        let parts =
            ["command-name", "command-args", "local-command-stdout"].map(|name| tag(text, name));
        let text = parts.into_iter().flatten().collect::<Vec<_>>().join(" ").trim().to_owned();
        if text.is_empty() { Vec::new() } else { vec![Body::Notice { text }] }
    } else if let Some(rest) =
        text.strip_prefix("The coordinator sent a message while you were working:")
    {
        prompt(
            rest.trim_end().trim_end_matches("Address this before completing your current task."),
        )
    } else {
        vec![Body::Prompt { text: text.to_owned() }]
    }
}

fn prompt(text: &str) -> Vec<Body> {
    vec![Body::Prompt { text: text.trim().to_owned() }]
}

/// What follows the mark, or the whole text if it has no such mark.
fn after<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(_, rest)| rest)
}

/// Some frames have a line of their own above them.
fn opens_with(text: &str, mark: &str) -> bool {
    text.lines().take(2).any(|line| line.starts_with(mark))
}

pub fn is_from_teammate(text: &str) -> bool {
    text.contains(TEAMMATE)
}

/// From `teammate_id="NAME" …>TEXT</teammate-message>`.
fn from_teammate(message: &str) -> Body {
    let sender = message.split('"').nth(1).unwrap_or("A teammate");
    let said = after(message, ">\n");
    let said = said.split_once("</teammate-message>").map_or(said, |(said, _)| said);
    Body::Prompt { text: format!("{sender}: {}", said.trim()) }
}

fn dedent(text: &str) -> String {
    let lines = text.lines().map(|line| line.strip_prefix("  ").unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
