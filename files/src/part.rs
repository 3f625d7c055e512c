//! What `setup` writes, as data.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::NAME;

/// One file that `setup` touches.
pub struct Part {
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    /// The file is ours.
    Whole(Vec<u8>),
    /// The file is the user's, and has an entry of ours.
    Entry(Box<dyn Edit>),
    /// The file is ours, and the installed version of its harness cannot use it.
    Absent,
}

/// Adds our entry to a user's settings, or removes it. Every other setting and every comment stays
/// as it was. Text that cannot be understood gives an error that names the line.
pub trait Edit {
    /// Returns the text with one up-to-date entry of ours. A text that has it is not changed.
    fn add(&self, text: &str) -> Result<String>;
    fn remove(&self, text: &str) -> Result<String>;
}

impl Part {
    pub fn whole(path: PathBuf, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path, content: Content::Whole(bytes.into()) }
    }

    pub fn entry(path: PathBuf, edit: impl Edit + 'static) -> Self {
        Self { path, content: Content::Entry(Box::new(edit)) }
    }

    pub fn absent(self) -> Self {
        Self { content: Content::Absent, ..self }
    }

    /// A source file, with the bridge's path in place of the string `"@BRIDGE@"`.
    pub fn source(path: PathBuf, bridge: &Path, source: &str) -> Self {
        // A JSON string is also a string in TypeScript and in Python.
        let quoted = serde_json::Value::from(bridge.to_string_lossy()).to_string();
        Self::whole(path, source.replace("\"@BRIDGE@\"", &quoted))
    }

    /// The files of an extension, each given by its name and source, in a folder of our name.
    pub fn extension(parent: &Path, bridge: &Path, files: &[(&str, &str)]) -> Vec<Self> {
        let folder = parent.join(NAME);
        files.iter().map(|(name, source)| Self::source(folder.join(name), bridge, source)).collect()
    }
}
