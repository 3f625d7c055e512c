//! Shows one agent's work in a terminal. It knows nothing of Zellij or of the command line.
//!
//! A host opens a [`Screen`], pushes [`Update`]s to it from any thread, and is handed the
//! person's [`Intent`]s. [`Viewer`] is the same without a terminal, for tests. A screen can also
//! show a [`Board`]: the tree from which to pick an agent.

mod board;
mod changes;
mod chrome;
mod document;
mod guard;
mod host;
mod input;
mod reader;
mod render;
mod screen;
mod search;
mod source;
mod theme;
mod viewer;
mod window;

pub use board::Board;
pub use host::{
    ChangedFile, Changes, Ended, Header, Intent, Offer, OpenRequest, Options, RunningTool, Subject,
    Update,
};
pub use screen::{Screen, Updates, terminal_columns};
pub use source::{Source, TranscriptBytes};
pub use viewer::Viewer;
