//! Content is what people and agents wrote, as opposed to what happened and when.

use crate::event::Fact;
use crate::tree::{Agent, Tool};

impl Agent {
    pub fn without_content(self) -> Self {
        let tool = self.tool.map(|tool| Tool { summary: String::new(), description: None, ..tool });
        Self { activity: None, tool, question: None, ..self }
    }
}

impl Fact {
    /// Every text that a person or an agent wrote. Names and end reasons are not among them.
    pub fn content(&mut self) -> Vec<&mut String> {
        match self {
            Self::Start(about) | Self::Describe(about) => about.activity.iter_mut().collect(),
            Self::Prompt { text } | Self::Reply { text } => vec![text],
            Self::ToolStart(tool) => {
                let optional = tool.description.iter_mut().chain(&mut tool.input);
                [&mut tool.summary].into_iter().chain(optional).collect()
            }
            Self::ToolEnd(tool) => tool.result.iter_mut().chain(&mut tool.changed).collect(),
            Self::Question(question) => {
                let summary = question.tool.iter_mut().map(|(_, summary)| summary);
                [&mut question.text].into_iter().chain(summary).collect()
            }
            Self::Action(action) => action.text.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    pub fn without_content(mut self) -> Self {
        // A stand-in for the path keeps the count of files changed.
        let changed = match &mut self {
            Self::ToolEnd(tool) => tool.changed.take(),
            _ => None,
        };
        self.content().into_iter().for_each(String::clear);
        match &mut self {
            Self::ToolStart(tool) => (tool.description, tool.input) = (None, None),
            Self::ToolEnd(tool) => (tool.result, tool.changed) = (None, changed.map(unnamed_file)),
            _ => {}
        }
        self
    }
}

fn unnamed_file(path: String) -> String {
    const PREFIX: &str = "file #";
    if path.starts_with(PREFIX) {
        return path;
    }
    format!("{PREFIX}{:06x}", crate::id::fingerprint(&[path.as_bytes()]) >> 40)
}
