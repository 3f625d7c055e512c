//! Shows one agent's work, or the [`review`] of a checkout, in a terminal. It knows nothing of
//! Zellij or of the command line.
//!
//! A host opens a [`Screen`], pushes [`Update`]s to it from any thread, and is handed the
//! person's [`Intent`]s. [`Pages`] is the same without a terminal, for tests. A screen can also
//! have the [`Sidebar`] beside its page.

mod answering;
mod bar;
mod chrome;
mod document;
mod guard;
mod host;
mod input;
mod keys;
mod pages;
mod reader;
mod render;
pub mod review;
mod screen;
mod search;
mod sidebar;
mod source;
mod split;
mod theme;
mod viewer;
mod window;

pub use host::{
    Ended, Header, Intent, News, Offer, OpenRequest, Options, Page, Program, RunningTool, Subject,
    Update,
};
pub use pages::Pages;
pub use screen::{Screen, Updates, terminal_columns};
pub use source::{Source, TranscriptBytes};
pub use split::{Side, Sidebar, Sight, Split};
