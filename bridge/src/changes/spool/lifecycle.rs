//! Tells the recorder when agents begin to work, and when they stop.

use std::path::PathBuf;

use subagents_core::event::{Event, Fact, Status};

use super::note::{Note, Over};
use super::{is_recording, post};
use crate::system::System;

/// Starts the watch of a checkout when a turn or a child starts, which is well before its first call.
pub fn note_work(system: System, events: &[Event]) {
    let is_start =
        |event: &&Event| matches!(event.fact, Fact::Start(_) | Fact::Status(Status::Running));
    let Some(start) = events.iter().find(is_start) else { return };
    let Some(adapter) = subagents_harness::find(&start.from.harness) else { return };

    let told = events.iter().find_map(|event| match &event.fact {
        Fact::Start(about) | Fact::Describe(about) => about.cwd.as_ref().map(PathBuf::from),
        _ => None,
    });
    // An extension tells its folder only once, and starts us in that folder.
    let own = adapter.listener.and_then(|_| std::env::current_dir().ok());
    if let Some(folder) = told.or(own).filter(|folder| folder.is_absolute() && folder.is_dir()) {
        let note = Note::Work { agent: start.id(), main: start.from.id(None), folder };
        post(system, adapter.name, &note, &[]);
    }
}

pub fn note_ends(system: System, events: &[Event]) {
    for event in events {
        if let Some(what) = what_is_over(event)
            && is_recording(system)
        {
            post(
                system,
                &event.from.harness,
                &Note::Over { at: event.at, agent: event.id(), what },
                &[],
            );
        }
    }
}

fn what_is_over(event: &Event) -> Option<Over> {
    let adapter = subagents_harness::find(&event.from.harness)?;
    let is_main = event.agent.is_none();
    match &event.fact {
        Fact::ToolsOver { ids, .. } => Some(Over::Calls(ids.clone())),
        // An interrupted turn has no end of its own. An extension may tell of a prompt late.
        Fact::Prompt { .. } if is_main && adapter.listener.is_none() => Some(Over::Turn),
        Fact::Roster { alive } if alive.is_empty() => Some(Over::Children),
        Fact::End { .. } if is_main => Some(Over::Family),
        Fact::End { .. }
        | Fact::Status(Status::Idle)
        | Fact::Interrupted
        | Fact::TurnFailed { .. }
        | Fact::Cleared
        | Fact::Backgrounded
        | Fact::Left => Some(Over::Work),
        _ => None,
    }
}
