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
    let lists = |kind| tasks.iter().any(|task| task.kind == kind);
    let is_alive = |child: &&Agent| match child.group {
        true => tasks.iter().any(|task| task.kind == "workflow" && task.may_be(child)),
        // Only a child that the `Agent` tool started is listed under its own id.
        false if child.spawned_by.is_none() => lists("workflow") || lists("teammate"),
        false => has_listed_descendant(child, tasks, known),
    };
    let unlisted = live_children(known).filter(is_alive).filter_map(|it| it.source_id.clone());
    let alive = tasks.iter().map(|task| task.id.clone()).chain(unlisted).collect();
    let mut facts = gather_under_workflow(tasks, known);
    // Being listed shows it, where nothing else has.
    let is_news =
        |it: &&Agent| it.background.is_none() && tasks.iter().any(|task| is_called(it, &task.id));
    let background = Fact::Describe(About { background: Some(true), ..About::default() });
    facts.extend(
        live_children(known).filter(is_news).map(|it| (it.source_id.clone(), background.clone())),
    );
    if !lists("teammate") {
        facts.extend(end_idle_teammates(known));
    }
    facts.push((None, Fact::Roster { alive }));
    facts
}

/// A child that stops while its own children work is resumed when they report.
pub fn has_listed_descendant(child: &Agent, tasks: &[Task], known: &[Agent]) -> bool {
    let is_listed = |agent: &Agent| tasks.iter().any(|task| is_called(agent, &task.id));
    tree::subtree(known, child.id).iter().skip(1).any(|it| it.is_live() && is_listed(it))
}

/// They had done all that they were given, so they are not lost.
pub fn end_idle_teammates(known: &[Agent]) -> impl Iterator<Item = AgentFact> {
    let idle = live_children(known).filter(|child| child.state == State::Idle);
    idle.map(|child| (child.source_id.clone(), Fact::End { status: Ending::Done, reason: None }))
}

/// Without their files, a workflow's agents can be placed only while no other workflow runs.
fn gather_under_workflow(tasks: &[Task], known: &[Agent]) -> Vec<AgentFact> {
    let Some(task) = only(tasks.iter().filter(|task| task.kind == "workflow")) else {
        return Vec::new();
    };
    let is_unplaced = |child: &&Agent| {
        let is_nameless = child.number.is_some() && child.spawned_by.is_none();
        is_nameless && child.depth == 1 && child.background == Some(true)
    };
    let row = only(workflows(known));
    let id = row.and_then(|row| row.source_id.clone()).unwrap_or_else(|| task.id.clone());
    let placed =
        Fact::Describe(About { parent: Some(Parent::Child(id.clone())), ..About::default() });
    let mut facts: Vec<_> = (live_children(known).filter(is_unplaced))
        .map(|child| (child.source_id.clone(), placed.clone()))
        .collect();
    // Its launch was not reported, so nothing has named it.
    let about = super::workflow::about(task.name.as_deref(), task.description.as_deref());
    match row {
        None if !facts.is_empty() => facts.push((Some(id), Fact::Start(about))),
        Some(row) if row.number.is_some() => facts.push((Some(id), Fact::Describe(about))),
        _ => {}
    }
    facts
}

/// The end that a notice tells of. A child's good ending has its own hook, and by the time of
/// its notice the child may have been resumed.
pub fn noticed_end(notice: &str, known: &[Agent]) -> Option<Vec<AgentFact>> {
    let (task, status) = (tag(notice, "task-id")?, ending(tag(notice, "status")?)?);
    let reason = frames::summary(notice).filter(|_| status != Ending::Done).map(text::label);
    let call = tag(notice, "tool-use-id");
    let is_it =
        |row: &&Agent| is_called(row, task) || call.is_some() && row.spawned_by.as_deref() == call;
    match workflows(known).find(is_it) {
        Some(workflow) => Some(end_workflow(workflow, known, status, reason)),
        None if status == Ending::Done => None,
        None => Some(vec![(Some(task.to_owned()), Fact::End { status, reason })]),
    }
}

/// No other hook fires for a task that an agent stops. `asked` is how the call named it.
pub fn stopped(task: &Stopped, asked: Option<String>, known: &[Agent]) -> Vec<AgentFact> {
    let (status, reason) = (Ending::Cancelled, Some("an agent stopped it".to_owned()));
    if task.task_type == "local_workflow" {
        let ended = only(workflows(known)).map(|it| end_workflow(it, known, status, reason));
        return ended.unwrap_or_default();
    }
    let is_it = |child: &&Agent| {
        let is_named = |name: &String| child.name == *name || is_called(child, name);
        is_called(child, &task.task_id)
            || task.task_type == "in_process_teammate" && asked.iter().any(is_named)
    };
    let child = only(live_children(known).filter(is_it));
    child.map(|it| (it.source_id.clone(), Fact::End { status, reason })).into_iter().collect()
}

fn end_workflow(
    row: &Agent,
    known: &[Agent],
    status: Ending,
    reason: Option<String>,
) -> Vec<AgentFact> {
    let stopped_with_it = |it: &&Agent| status == Ending::Cancelled && it.is_live() && !it.group;
    let ended = tree::subtree(known, row.id).iter().filter(stopped_with_it).chain([row]);
    ended.map(|it| (it.source_id.clone(), Fact::End { status, reason: reason.clone() })).collect()
}

impl Task {
    fn may_be(&self, workflow: &Agent) -> bool {
        self.name.as_deref().is_none_or(|name| text::label(name) == workflow.name)
    }
}

fn live_children(known: &[Agent]) -> impl Iterator<Item = &Agent> {
    known.iter().filter(|agent| agent.source_id.is_some() && agent.is_live())
}

fn workflows(known: &[Agent]) -> impl Iterator<Item = &Agent> {
    let is_phase = |row: &Agent| known.iter().any(|it| it.group && Some(it.id) == row.parent);
    live_children(known).filter(move |row| row.group && !is_phase(row))
}

fn is_called(agent: &Agent, id: &str) -> bool {
    agent.source_id.as_deref() == Some(id)
}

pub fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn ending(status: &str) -> Option<Ending> {
    match status {
        "completed" => Some(Ending::Done),
        "failed" => Some(Ending::Failed),
        "killed" | "stopped" => Some(Ending::Cancelled),
        _ => None,
    }
}
