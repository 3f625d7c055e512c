//! Who wrote each line, kept by the test as the writes happen. It shares no code with the product.

use std::collections::BTreeMap;

pub const AGENTS: [&str; 4] = ["Ada", "Ben", "Cy", "Di"];

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    /// None for a person's line, and for one of the first commit.
    pub agent: Option<&'static str>,
}

/// A change to the lines of one file. Functions are told apart by their first line alone.
#[derive(Clone, Debug)]
pub enum Change {
    AddFunctionAbove {
        head: String,
        new: String,
    },
    AddFunctionAtEnd {
        new: String,
    },
    DeleteFunction {
        head: String,
    },
    /// These three are about the line after the function's first.
    AddLine {
        head: String,
        text: String,
    },
    ReplaceLine {
        head: String,
        text: String,
    },
    DeleteLine {
        head: String,
    },
}

#[derive(Clone, Default)]
pub struct Model {
    pub files: BTreeMap<String, Vec<Line>>,
    pub committed: BTreeMap<String, Vec<Line>>,
    /// The texts that each agent has removed from any file.
    pub removed: BTreeMap<&'static str, Vec<String>>,
}

/// All functions have the same body.
pub fn function(head: &str) -> [String; 6] {
    [head, "    check('user')", "    load('page')", "    draw('page')", "    return done", ""]
        .map(str::to_owned)
}

pub fn text_of(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}\n", line.text)).collect()
}

/// What the formatter makes of a line.
pub fn formatted(text: &str) -> String {
    text.replace('\'', "\"")
}

impl Change {
    /// The lines that it replaces, and their replacement. None if its function is gone.
    pub fn splice(&self, lines: &[Line]) -> Option<(std::ops::Range<usize>, Vec<String>)> {
        let find = |head: &String| lines.iter().position(|line| line.text == *head);
        Some(match self {
            Self::AddFunctionAbove { head, new } => {
                (find(head)?..find(head)?, function(new).into())
            }
            Self::AddFunctionAtEnd { new } => (lines.len()..lines.len(), function(new).into()),
            Self::DeleteFunction { head } => {
                let start = find(head)?;
                let blank = lines[start..].iter().position(|line| line.text.is_empty())?;
                (start..start + blank + 1, Vec::new())
            }
            Self::AddLine { head, text } => (find(head)? + 1..find(head)? + 1, vec![text.clone()]),
            Self::ReplaceLine { head, text } => {
                (find(head)? + 1..find(head)? + 2, vec![text.clone()])
            }
            Self::DeleteLine { head } => (find(head)? + 1..find(head)? + 2, Vec::new()),
        })
    }
}

impl Model {
    /// Gives how many lines were added and removed. None if nothing changed.
    pub fn change(
        &mut self,
        file: &str,
        change: &Change,
        agent: Option<&'static str>,
    ) -> Option<(usize, usize)> {
        let lines = self.files.get_mut(file)?;
        let (range, new) = change.splice(lines)?;
        let counts = (new.len(), range.len());
        let old: Vec<_> =
            lines.splice(range, new.into_iter().map(|text| Line { text, agent })).collect();
        self.note_removed(agent, old);
        Some(counts)
    }

    pub fn note_removed(&mut self, agent: Option<&'static str>, lines: Vec<Line>) {
        if let Some(agent) = agent {
            self.removed
                .entry(agent)
                .or_default()
                .extend(lines.iter().map(|line| formatted(&line.text)));
        }
    }

    /// Returns whether the file changed. Formatting changes no line's author.
    pub fn format(&mut self, file: &str) -> bool {
        let lines = self.files.get_mut(file).into_iter().flatten();
        let mut has_changed = false;
        for line in lines.filter(|line| line.text.contains('\'')) {
            line.text = formatted(&line.text);
            has_changed = true;
        }
        has_changed
    }
}
