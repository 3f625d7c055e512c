//! What the main agent's hooks say of its background children.

use serde::Deserialize;
use serde_json::value::RawValue;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::text;
use subagents_core::tree::{self, Agent, State};

use super::frames::{self, tag};
use crate::AgentFact;

/// An entry of `background_tasks`. A workflow's or a teammate's has an id that no agent has.
#[derive(Deserialize)]
pub struct Task {
    id: String,
    #[serde(default, rename = "type")]
    kind: String,
    status: Option<String>,
    name: Option<String>,
    description: Option<String>,
}

/// The result of `TaskStop`.
#[derive(Deserialize)]
pub struct Stopped {
    task_id: String,
    #[serde(default)]
    task_type: String,
}

pub fn at_work(tasks: &RawValue) -> Option<Vec<Task>> {
    let mut tasks: Vec<Task> = serde_json::from_str(tasks.get()).ok()?;
    tasks.retain(|task| task.status.as_deref().and_then(ending).is_none());
    Some(tasks)
}

/// Who is still at work when the main agent's turn ends.
pub fn roster(tasks: &[Task], known: &[Agent]) -> Vec<AgentFact> {
    let mut alive: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
    for child in live_children(known) {
        if is_alive_unlisted(child, tasks, known) {
            alive.extend(child.source_id.clone());
        }
    }

    let mut facts = gather_under_workflow(tasks, known);
    // A listed child runs in the background, even if nothing else has said so.
    for child in live_children(known) {
        if child.background.is_none() && is_listed(child, tasks) {
            let about = About { background: Some(true), ..About::default() };
            facts.push((child.source_id.clone(), Fact::Describe(about)));
        }
    }
    if !has_kind(tasks, "teammate") {
        facts.extend(end_idle_teammates(known));
    }
    facts.push((None, Fact::Roster { alive }));
    facts
}

/// Whether the tasks show a child to be at work, other than by listing its id.
fn is_alive_unlisted(child: &Agent, tasks: &[Task], known: &[Agent]) -> bool {
    if child.is_group {
        tasks.iter().any(|task| task.kind == "workflow" && task.may_be(child))
    } else if child.spawned_by.is_none() {
        // Only a child that the `Agent` tool started is listed under its own id.
        has_kind(tasks, "workflow") || has_kind(tasks, "teammate")
    } else {
        has_listed_descendant(child, tasks, known)
    }
}

fn has_kind(tasks: &[Task], kind: &str) -> bool {
    tasks.iter().any(|task| task.kind == kind)
}

fn is_listed(agent: &Agent, tasks: &[Task]) -> bool {
    tasks.iter().any(|task| is_called(agent, &task.id))
}

/// A child that stops while its own children work is resumed when they report.
pub fn has_listed_descendant(child: &Agent, tasks: &[Task], known: &[Agent]) -> bool {
    let mut descendants = tree::subtree(known, child.id).iter().skip(1);
    descendants.any(|agent| agent.is_live() && is_listed(agent, tasks))
}

/// An idle teammate has done all that it was given, so it ends as done and not as lost.
pub fn end_idle_teammates(known: &[Agent]) -> impl Iterator<Item = AgentFact> {
    let idle = live_children(known).filter(|child| child.state == State::Idle);
    idle.map(|child| (child.source_id.clone(), Fact::End { status: Ending::Done, reason: None }))
}

/// Without their files, a workflow's agents can be placed only while no other workflow runs.
fn gather_under_workflow(tasks: &[Task], known: &[Agent]) -> Vec<AgentFact> {
    let Some(task) = only(tasks.iter().filter(|task| task.kind == "workflow")) else {
        return Vec::new();
    };
    let row = only(workflows(known));
    let id = row.and_then(|row| row.source_id.clone()).unwrap_or_else(|| task.id.clone());

    let mut facts = Vec::new();
    for child in live_children(known).filter(|child| is_unplaced(child)) {
        let about = About { parent: Some(Parent::Child(id.clone())), ..About::default() };
        facts.push((child.source_id.clone(), Fact::Describe(about)));
    }

    // If the workflow's launch was not reported, nothing has named its row.
    let about = super::workflow::about(task.name.as_deref(), task.description.as_deref());
    match row {
        None if !facts.is_empty() => facts.push((Some(id), Fact::Start(about))),
        Some(row) if row.number.is_some() => facts.push((Some(id), Fact::Describe(about))),
        _ => {}
    }
    facts
}

fn is_unplaced(child: &Agent) -> bool {
    let is_nameless = child.number.is_some() && child.spawned_by.is_none();
    is_nameless && child.depth == 1 && child.background == Some(true)
}

/// The end that a notice tells of. A child's good ending has its own hook, and by the time of
/// its notice the child may have been resumed.
pub fn noticed_end(notice: &str, known: &[Agent]) -> Option<Vec<AgentFact>> {
    let task = tag(notice, "task-id")?;
    let status = ending(tag(notice, "status")?)?;
    let reason =
        if status == Ending::Done { None } else { frames::summary(notice).map(text::label) };

    let call = tag(notice, "tool-use-id");
    let workflow = workflows(known)
        .find(|row| is_called(row, task) || (call.is_some() && row.spawned_by.as_deref() == call));
    match workflow {
        Some(workflow) => Some(end_workflow(workflow, known, status, reason)),
        None if status == Ending::Done => None,
        None => Some(vec![(Some(task.to_owned()), Fact::End { status, reason })]),
    }
}

/// No other hook fires for a task that an agent stops. `asked` is how the call named it.
pub fn stopped(task: &Stopped, asked: Option<String>, known: &[Agent]) -> Vec<AgentFact> {
    let status = Ending::Cancelled;
    let reason = Some("an agent stopped it".to_owned());
    if task.task_type == "local_workflow" {
        let Some(workflow) = only(workflows(known)) else { return Vec::new() };
        return end_workflow(workflow, known, status, reason);
    }

    match only(live_children(known).filter(|child| task.is_of(child, asked.as_deref()))) {
        Some(child) => vec![(child.source_id.clone(), Fact::End { status, reason })],
        None => Vec::new(),
    }
}

fn end_workflow(
    row: &Agent,
    known: &[Agent],
    status: Ending,
    reason: Option<String>,
) -> Vec<AgentFact> {
    let mut facts = Vec::new();
    if status == Ending::Cancelled {
        for agent in tree::subtree(known, row.id) {
            if agent.is_live() && !agent.is_group {
                facts.push((agent.source_id.clone(), Fact::End { status, reason: reason.clone() }));
            }
        }
    }
    facts.push((row.source_id.clone(), Fact::End { status, reason }));
    facts
}

impl Stopped {
    fn is_of(&self, child: &Agent, asked: Option<&str>) -> bool {
        let is_named = asked.is_some_and(|name| child.name == name || is_called(child, name));
        is_called(child, &self.task_id) || (self.task_type == "in_process_teammate" && is_named)
    }
}

impl Task {
    fn may_be(&self, workflow: &Agent) -> bool {
        self.name.as_deref().is_none_or(|name| text::label(name) == workflow.name)
    }
}

fn live_children(known: &[Agent]) -> impl Iterator<Item = &Agent> {
    known.iter().filter(|agent| !agent.is_harness_main() && agent.is_live())
}

fn workflows(known: &[Agent]) -> impl Iterator<Item = &Agent> {
    live_children(known).filter(|row| row.is_group && !is_phase(row, known))
}

fn is_phase(group: &Agent, known: &[Agent]) -> bool {
    known.iter().any(|above| above.is_group && Some(above.id) == group.parent)
}

fn is_called(agent: &Agent, id: &str) -> bool {
    agent.source_id.as_deref() == Some(id)
}

/// The one item, or None if there are more or fewer.
pub fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    if items.next().is_some() { None } else { Some(first) }
}

fn ending(status: &str) -> Option<Ending> {
    match status {
        "completed" => Some(Ending::Done),
        "failed" => Some(Ending::Failed),
        "killed" | "stopped" => Some(Ending::Cancelled),
        _ => None,
    }
}
