//! What the mock model says.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// Steps by conversation. A prompt that contains `[[name]]` begins the conversation `name`, and
/// each reply after that prompt is its next step. Past the last step the model says "Done."
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Script(BTreeMap<String, Vec<Step>>);

impl Script {
    pub fn with(mut self, conversation: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        self.0.insert(conversation.to_owned(), steps.into_iter().collect());
        self
    }

    pub(super) fn is_last(&self, conversation: &str, turn: usize) -> bool {
        self.0.get(conversation).is_none_or(|steps| turn + 1 >= steps.len())
    }

    pub(super) fn step(&self, conversation: &str, turn: usize) -> Step {
        let scripted = self.0.get(conversation).and_then(|steps| steps.get(turn));
        scripted.cloned().unwrap_or_else(|| Step::text("Done."))
    }
}

/// One reply.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub(super) text: Option<String>,
    /// Each tool's name and input. A string `$found:PATTERN` is taken from the request.
    pub(super) calls: Vec<(String, Value)>,
    pub(super) error: Option<String>,
    pub(super) gate: Option<String>,
    pub(super) headers: Vec<(String, String)>,
}

impl Step {
    pub fn text(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }

    pub fn call(tool: &str, input: Value) -> Self {
        Self::default().and_call(tool, input)
    }

    /// An HTTP 400, which no harness retries.
    pub fn error(message: &str) -> Self {
        Self { error: Some(message.to_owned()), ..Self::default() }
    }

    /// Another call in the same reply.
    pub fn and_call(mut self, tool: &str, input: Value) -> Self {
        self.calls.push((tool.to_owned(), input));
        self
    }

    /// One reply that calls a tool once for each input.
    pub fn calls(tool: &str, inputs: impl IntoIterator<Item = Value>) -> Self {
        let calls = inputs.into_iter().map(|input| (tool.to_owned(), input)).collect();
        Self { calls, ..Self::default() }
    }

    pub fn with_header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// Holds this reply back until `Model::release` opens the gate.
    pub fn after(self, gate: &str) -> Self {
        Self { gate: Some(gate.to_owned()), ..self }
    }
}
