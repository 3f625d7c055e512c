//! Content is what people and agents wrote, as opposed to what happened and when.

use crate::event::{Ending, Fact, Missing};
use crate::tree::{Agent, Tool};

/// What a child is called where its own name would be content.
pub const UNNAMED: &str = "Subagent";

/// Whether an agent's name repeats its task or its activity. Such a name is content.
pub(crate) fn is_named_by_task(
    name: Option<&String>,
    task: Option<&String>,
    activity: Option<&String>,
) -> bool {
    name.is_some_and(|name| !name.is_empty()) && (name == task || name == activity)
}

impl Agent {
    /// Every text that can quote a person or an agent.
    pub fn content(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.name];
        texts.extend(&mut self.title);
        texts.extend(&mut self.task);
        texts.extend(&mut self.activity);
        texts.extend(&mut self.reason);
        if let Some(tool) = &mut self.tool {
            texts.push(&mut tool.summary);
            texts.extend(&mut tool.description);
        }
        if let Some(question) = &mut self.question {
            texts.push(&mut question.text);
        }
        texts
    }

    pub(crate) fn is_named_by_task(&self) -> bool {
        is_named_by_task(Some(&self.name), self.task.as_ref(), self.activity.as_ref())
    }

    pub fn name_without_content(&self) -> &str {
        if self.is_named_by_task() { UNNAMED } else { &self.name }
    }

    pub fn without_content(mut self) -> Self {
        self.missed.erase_content();
        let name = self.name_without_content().to_owned();
        let tool = self
            .tool
            .map(|tool| Box::new(Tool { summary: String::new(), description: None, ..*tool }));
        Self {
            name,
            activity: None,
            task: None,
            title: None,
            tool,
            question: None,
            changed: Vec::new(),
            ..self
        }
    }
}

impl Fact {
    /// Every text that a person or an agent wrote. Names, end reasons and the paths of edits are
    /// not among them.
    pub fn content(&mut self) -> Vec<&mut String> {
        match self {
            Self::Start(about) | Self::Describe(about) => {
                [&mut about.activity, &mut about.task, &mut about.title]
                    .into_iter()
                    .flatten()
                    .collect()
            }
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
            // The other agent may be named by its task.
            Self::Discarded(discarded) => discarded.by.iter_mut().map(|by| &mut by.name).collect(),
            Self::Action(action) => action.text.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// The fact's content, and any name or reason that can quote that content.
    pub fn content_and_labels(&mut self) -> Vec<&mut String> {
        match self {
            Self::Start(about) | Self::Describe(about) => {
                let texts =
                    [&mut about.name, &mut about.activity, &mut about.task, &mut about.title];
                texts.into_iter().flatten().collect()
            }
            Self::End { reason, .. } | Self::TurnFailed { reason } => reason.iter_mut().collect(),
            other => other.content(),
        }
    }

    pub fn without_content(mut self) -> Self {
        // A stand-in for each path keeps the count of files changed.
        let changed = match &mut self {
            Self::ToolEnd(tool) => tool.changed.take(),
            _ => None,
        };
        if let Self::Start(about) | Self::Describe(about) = &mut self
            && is_named_by_task(about.name.as_ref(), about.task.as_ref(), about.activity.as_ref())
        {
            about.name = None;
        }
        for text in self.content() {
            text.clear();
        }

        // Tidy up what an empty text does not cover.
        match &mut self {
            Self::Edited(edited) => {
                for file in edited.files.iter_mut().chain(&mut edited.unattributed) {
                    file.drop_texts(Missing::NotKept);
                }
            }
            Self::Undone(undone) => {
                for file in &mut undone.files {
                    file.drop_texts(Missing::NotKept);
                }
            }
            Self::ToolStart(tool) => {
                tool.description = None;
                tool.input = None;
            }
            Self::ToolEnd(tool) => {
                tool.result = None;
                tool.changed = changed.as_deref().map(unnamed_files);
            }
            Self::Question(question) => {
                question.text = match &question.tool {
                    Some((name, _)) if !name.is_empty() => format!("Allow {name}"),
                    _ => "It has a question".to_owned(),
                };
            }
            _ => {}
        }
        self
    }

    /// All that may be stored with content off. A harness's reason for an end can quote anything.
    pub fn to_store_without_content(&self) -> Self {
        match self.clone().without_content() {
            Self::End { status, .. } if status != Ending::Lost => {
                Self::End { status, reason: None }
            }
            Self::TurnFailed { .. } => Self::TurnFailed { reason: None },
            other => other,
        }
    }
}

fn unnamed_files(paths: &str) -> String {
    paths.lines().map(unnamed_file).collect::<Vec<_>>().join("\n")
}

fn unnamed_file(path: &str) -> String {
    const PREFIX: &str = "file #";
    if path.starts_with(PREFIX) {
        return path.to_owned();
    }
    format!("{PREFIX}{:06x}", crate::id::fingerprint(&[path.as_bytes()]) >> 40)
}
