//! One line of a Claude Code transcript. Its JSON stream has lines of the same shape.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use subagents_core::Time;
use subagents_core::event::ModelRequest;
use subagents_core::transcript::{Body, Edit, Entry};

use super::billing::{Billed, Source};
use super::tools::Input;
use super::{edits, frames};
use crate::edits::preview;
use crate::payload;

const INTERRUPTED: &str = "[Request interrupted by user";
/// What a child is told when its stop is refused.
const SENT_BACK: [&str; 2] = ["[handback-send-enforce]", "Stop hook feedback"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    timestamp: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub session_id: Option<String>,
    pub forked_from: Option<ForkedFrom>,
    /// Releases differ in which of these two they write.
    request_id: Option<String>,
    request_ref: Option<String>,
    request_session_id: Option<String>,
    advisor_model: Option<String>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    pub is_sidechain: bool,
    pub tool_use_result: Option<&'a RawValue>,
    pub tool_ends_turn: bool,
    is_meta: bool,
    is_compact_summary: bool,
    pub is_api_error_message: bool,
    pub message: Message<'a>,
    /// Who sent the line. A hidden line without an origin is the harness's own.
    origin: Option<IgnoredAny>,
    turn_position: Option<IgnoredAny>,
    attachment: Attachment<'a>,
    subtype: String,
    /// The title that a person gave the session.
    pub custom_title: Option<String>,
    /// The title that a model gave the session.
    pub ai_title: Option<String>,
    content: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    #[serde(rename = "parentToolUseID")]
    parent_tool_use_id: Option<String>,
}

/// Some releases mark each line that a fork has copied.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ForkedFrom {
    pub session_id: Option<String>,
}

/// A line of a child's, as its parent's transcript repeats it.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Progress<'a> {
    #[serde(rename = "agentId")]
    pub child: String,
    /// The call that started the child.
    #[serde(skip)]
    pub call: String,
    #[serde(rename = "message")]
    pub line: Line<'a>,
}

/// A message that arrives while the agent works is filed as an attachment.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: String,
    prompt: Option<&'a RawValue>,
    /// Present on a copy of what the person told the main agent.
    forwarded_intent: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub id: Option<String>,
    model: Option<String>,
    pub stop_reason: Option<String>,
    usage: Option<Billed>,
    content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "thinking")]
    text: String,
    #[serde(alias = "tool_use_id")]
    id: String,
    name: String,
    input: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct Handback {
    message: String,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        // Copies of what was sent to the model are most of a file, and tell us nothing.
        if line.starts_with(r#"{"type":"api-request"#) {
            return Some(Self::default());
        }
        serde_json::from_str(line).ok()
    }

    pub fn progress(&self) -> Option<Progress<'a>> {
        if self.kind != "progress" {
            return None;
        }
        let mut progress: Progress = serde_json::from_str(self.data?.get()).ok()?;
        progress.call = self.parent_tool_use_id.clone()?;
        progress.line.session_id.clone_from(&self.session_id);
        progress.line.cwd.clone_from(&self.cwd);
        progress.line.git_branch.clone_from(&self.git_branch);
        Some(progress)
    }

    /// The model that answered. Claude Code writes some replies itself.
    pub fn model(&self) -> Option<&str> {
        if self.is_api_error_message {
            return None;
        }
        self.message.model.as_deref().filter(|model| *model != "<synthetic>")
    }

    /// The session and the request that a forked session's line is a copy of.
    pub fn copied_from(&self) -> Option<Source> {
        if self.is_sidechain || self.request_session_id == self.session_id {
            return None;
        }
        let session = self.request_session_id.clone()?;
        Some(Source { session, message: self.message.id.clone()? })
    }

    /// A reply's usage is on each of its lines, and the last one counts.
    pub fn request(&self) -> Option<ModelRequest> {
        let is_billed = !self.is_api_error_message && self.model() == self.message.model.as_deref();
        let usage = self.message.usage.as_ref()?;
        if !is_billed || self.copied_from().is_some() {
            return None;
        }
        let charge = usage.charge(self.model());
        let request = self.request_id.as_ref().or(self.request_ref.as_ref());
        let parts = self.message.id.iter().chain(request).map(String::as_str);
        Some(ModelRequest {
            id: parts.collect::<Vec<_>>().join(" "),
            billed_to: self.session_id.clone(),
            charge,
        })
    }

    /// The requests that were billed beside this line's own, such as an advisor's.
    pub fn side_requests(&self) -> Vec<ModelRequest> {
        match (&self.message.usage, self.request()) {
            (Some(usage), Some(own)) => usage.side_requests(&own, self.advisor_model.as_deref()),
            _ => Vec::new(),
        }
    }

    /// The text of a person's turn, or of a message that came while the agent worked.
    pub fn received(&self) -> String {
        if self.kind == "user" { self.text() } else { text_of(self.attachment.prompt) }
    }

    /// The id, tool and input of each call that it makes.
    pub fn calls(&self) -> impl Iterator<Item = (String, String, &'a RawValue)> {
        let blocks = blocks(self.message.content).into_iter();
        let calls = blocks.filter(|block| block.kind == "tool_use");
        calls.filter_map(|call| Some((call.id, call.name, call.input?)))
    }

    /// The ids of the calls whose result here is an error.
    pub fn failed_calls(&self) -> Vec<String> {
        if self.kind != "user" {
            return Vec::new();
        }
        let results = blocks(self.message.content).into_iter();
        results.filter(|result| result.is_error == Some(true)).map(|result| result.id).collect()
    }

    pub fn is_message(&self) -> bool {
        matches!(self.kind.as_str(), "user" | "assistant")
    }

    pub fn at(&self) -> Option<Time> {
        crate::parse_rfc3339(self.timestamp.as_deref()?)
    }

    pub fn text(&self) -> String {
        text_of(self.message.content)
    }

    pub fn is_interrupt(&self) -> bool {
        self.kind == "user" && self.text().starts_with(INTERRUPTED)
    }

    pub fn begins_fork(&self) -> bool {
        self.kind == "user" && self.text().starts_with(frames::FORK)
    }

    pub fn says_stop_was_refused(&self) -> bool {
        self.is_meta && SENT_BACK.iter().any(|start| self.text().starts_with(start))
    }

    /// No hook fires for a turn that a teammate's message begins.
    pub fn begins_teammates_turn(&self) -> bool {
        self.turn_position.is_some() && frames::is_from_teammate(&self.text())
    }

    pub fn bodies(&self) -> Vec<Body> {
        let Attachment { kind, prompt, forwarded_intent } = &self.attachment;
        match self.kind.as_str() {
            "attachment" if kind == "queued_command" && forwarded_intent.is_none() => {
                frames::unwrap(&text_of(*prompt))
            }
            "system" if matches!(self.subtype.as_str(), "informational" | "compact_boundary") => {
                vec![Body::Notice { text: text_of(self.content) }]
            }
            // The line's other block answers a call of the parent's.
            _ if self.begins_fork() => frames::unwrap(&self.text()),
            _ if self.is_message() => {
                let blocks = blocks(self.message.content).into_iter();
                blocks.flat_map(|block| self.block(block)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn block(&self, block: Block) -> Vec<Body> {
        let Block { id, name, text, .. } = block;
        match block.kind.as_str() {
            "tool_use" if name == "SubagentHandback" => handback(id, name, block.input),
            "tool_use" => vec![Body::ToolCall {
                summary: Input::of(block.input).summary(self.cwd.as_deref()),
                input: block.input.map(payload::fields).unwrap_or_default(),
                edits: edits_of(&name, block.input),
                id,
                name,
            }],
            "tool_result" => vec![Body::ToolResult {
                id,
                text: text_of(block.content),
                failed: block.is_error == Some(true),
            }],
            kind => self.text_block(kind, text),
        }
    }

    fn text_block(&self, kind: &str, text: String) -> Vec<Body> {
        let is_hidden = self.is_meta && self.origin.is_none();
        if is_hidden || text.trim().is_empty() {
            Vec::new()
        } else if kind == "thinking" {
            vec![Body::Thinking { text }]
        } else if self.is_api_error_message
            || self.is_compact_summary
            || text.starts_with(INTERRUPTED)
        {
            vec![Body::Notice { text }]
        } else if self.kind == "user" {
            frames::unwrap(&text)
        } else {
            vec![Body::Reply { text }]
        }
    }
}

/// The call by which a child reports. The report shows as a reply, and not as an argument.
fn handback(id: String, name: String, input: Option<&RawValue>) -> Vec<Body> {
    let mut bodies = Vec::new();
    if let Some(Handback { message }) = payload::parse(input) {
        bodies.push(Body::Reply { text: message });
    }
    bodies.push(Body::ToolCall {
        id,
        name,
        summary: String::new(),
        input: String::new(),
        edits: Vec::new(),
    });
    bodies
}

pub fn entries(line: &[u8]) -> Vec<Entry> {
    let line = payload::well_formed(line);
    let Some(line) = Line::parse(&line) else { return Vec::new() };
    line.bodies().into_iter().map(|body| Entry { at: line.at(), body }).collect()
}

/// Content is either a list of blocks or one text.
fn blocks(content: Option<&RawValue>) -> Vec<Block<'_>> {
    let json = content.map_or("[]", RawValue::get);
    if let Ok(blocks) = serde_json::from_str(json) {
        return blocks;
    }
    match serde_json::from_str(json) {
        Ok(text) => vec![Block { kind: "text".into(), text, ..Block::default() }],
        Err(_) => Vec::new(),
    }
}

fn text_of(content: Option<&RawValue>) -> String {
    let texts = blocks(content).into_iter().filter_map(|block| match block.kind.as_str() {
        "text" => Some(block.text),
        "image" => Some("[an image]".to_owned()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

fn edits_of(tool: &str, input: Option<&RawValue>) -> Vec<Edit> {
    // The input of any other tool is not worth parsing.
    if !edits::is_edit_tool(tool) {
        return Vec::new();
    }
    let input = serde_json::from_str(input.map_or("", RawValue::get)).unwrap_or_default();
    preview::in_transcript(Vec::from_iter(edits::claim(tool, &input)))
}
