//! When an imported main agent was idle. A harness's files state no status, but they show when
//! the agent stopped and when it was next spoken to.

use anyhow::Result;
use subagents_core::event::{Event, Fact, Status};
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time};
use subagents_history::{History, OnRecord, Recorded};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Prompt,
    Reply,
    Call,
    Result,
    /// From the harness, such as the news that a child has ended.
    Notice,
}

/// The changes of status that a live run would have reported. They hold no content.
pub fn of_imported(history: &History, agent: &Agent) -> Result<Vec<Event>> {
    let origin = &agent.origin;
    if !agent.is_harness_main()
        || !matches!(history.on_record(&origin.harness, &origin.root)?, OnRecord::Imported(_))
    {
        return Ok(Vec::new());
    }
    let recorded = history.recorded(agent.id)?;
    if recorded.events.iter().any(|event| matches!(event.fact, Fact::Status(_))) {
        return Ok(Vec::new());
    }

    let steps = steps(&recorded);
    let mut statuses = Vec::new();
    for (&(at, step), &(next_at, next)) in steps.iter().zip(steps.iter().skip(1)) {
        let has_stopped = match next {
            Step::Prompt => step != Step::Call,
            Step::Notice => step == Step::Reply,
            Step::Reply | Step::Call | Step::Result => false,
        };
        if has_stopped && at.just_after() < next_at {
            statuses.push(agent.event(at.just_after(), Fact::Status(Status::Idle)));
            statuses.push(agent.event(next_at, Fact::Status(Status::Running)));
        }
    }
    if let Some(&(at, Step::Reply)) = steps.last() {
        statuses.push(agent.event(at.just_after(), Fact::Status(Status::Idle)));
    }
    Ok(statuses)
}

/// In time order.
fn steps(recorded: &Recorded) -> Vec<(Time, Step)> {
    let mut steps = Vec::new();
    for event in &recorded.events {
        let step = match event.fact {
            Fact::Prompt { .. } => Step::Prompt,
            Fact::Reply { .. } => Step::Reply,
            Fact::ToolStart(_) => Step::Call,
            Fact::ToolEnd(_) => Step::Result,
            _ => continue,
        };
        steps.push((event.at, step));
    }
    for entry in &recorded.entries {
        if let (Some(at), Body::Notice { .. }) = (entry.at, &entry.body) {
            steps.push((at, Step::Notice));
        }
    }
    steps.sort_by_key(|(at, _)| *at);
    steps
}
