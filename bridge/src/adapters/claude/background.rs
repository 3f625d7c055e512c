//! What the main agent's hooks say of its background children.

use serde::Deserialize;
use serde_json::value::RawValue;
use subagents_core::event::{Ending, Fact};
use subagents_core::text;

use crate::origin::Told;

/// How a prompt begins that is no person's, but the notice of a task's end.
pub const NOTICE: &str = "<task-notification>";

#[derive(Deserialize)]
struct Task {
    id: String,
    status: Option<String>,
}

/// From the `background_tasks` of a turn's end.
pub fn roster(tasks: &RawValue) -> Option<Fact> {
    let tasks: Vec<Task> = serde_json::from_str(tasks.get()).ok()?;
    let at_work =
        tasks.into_iter().filter(|task| task.status.as_deref().and_then(ending).is_none());
    Some(Fact::Roster { alive: at_work.map(|task| task.id).collect() })
}

fn ending(status: &str) -> Option<Ending> {
    match status {
        "completed" => Some(Ending::Done),
        "failed" => Some(Ending::Failed),
        "killed" | "stopped" => Some(Ending::Cancelled),
        _ => None,
    }
}

/// The notice of a background child that ended badly. A good ending has its own hook, and by
/// the time of its notice the child may have been resumed.
pub fn bad_end(notice: &str) -> Option<Told> {
    let tag = |name| Some(notice.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let status = ending(tag("status")?).filter(|status| *status != Ending::Done)?;
    let reason = tag("summary").map(text::label);
    Some((Some(tag("task-id")?.to_owned()), Fact::End { status, reason }))
}
