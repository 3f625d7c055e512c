//! Notes of what an undo or a redo is about to write. A note that stays shows that its writer was
//! killed.
//! Nothing is written because of a note until a person runs `undo` or `redo` for that agent.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subagents_core::event::{Fact, Version};
use subagents_core::{AgentId, Time};
use subagents_history::History;

use super::Direction;
use super::root::Root;
use crate::store::Versioned;
use crate::system::System;

const FILE: Versioned = Versioned { name: "undo.json", version: 2 };

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// Oldest first.
    #[serde(default)]
    notes: Vec<Note>,
    /// Version 1 of the file had room for only this note.
    #[serde(default, skip_serializing)]
    unfinished: Option<Note>,
}

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub agent: AgentId,
    /// The time of the events that record the undo or redo. They are written last.
    pub(super) at: Time,
    #[serde(default)]
    pub direction: Direction,
    /// How many files those events list.
    #[serde(default)]
    pub(super) recorded_files: usize,
    pub(super) files: Vec<NotedFile>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct NotedFile {
    pub root: Root,
    pub path: String,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl Note {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.iter().map(|file| &file.path)
    }

    fn is_on_record(&self, history: &History) -> Result<bool> {
        // A large undo or redo is stored as several events with one time.
        let mut recorded_files = None;
        for event in history.events(self.agent)?.iter().filter(|event| event.at == self.at) {
            if let Fact::Undone(part) = &event.fact {
                *recorded_files.get_or_insert(0) += part.files.len();
            }
        }
        Ok(recorded_files >= Some(self.recorded_files))
    }
}

/// The notes of every undo and redo that was cut short, oldest first.
pub fn all(system: System, history: &History) -> Result<Vec<Note>> {
    let stored: Stored = FILE.read(system)?;
    let mut open: Vec<Note> = Vec::new();
    for note in stored.unfinished.into_iter().chain(stored.notes) {
        if note.is_on_record(history)? {
            // The writer was killed after its last step, which settled the agent's earlier notes.
            open.retain(|earlier| earlier.agent != note.agent);
        } else if history.agent(note.agent)?.is_some() {
            open.push(note);
        }
    }
    Ok(open)
}

pub fn of_agent(system: System, history: &History, agent: AgentId) -> Result<Vec<Note>> {
    let mut notes = all(system, history)?;
    notes.retain(|note| note.agent == agent);
    Ok(notes)
}

/// Only the holder of the undo lock may call this.
pub(super) fn save(system: System, notes: Vec<Note>) -> Result<()> {
    FILE.change(system, |stored: &mut Stored| {
        stored.notes = notes;
        Ok(())
    })
}
