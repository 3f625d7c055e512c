//! One line of a Claude Code transcript. Its JSON stream has lines of the same shape.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use subagents_core::Time;
use subagents_core::event::Tokens;
use subagents_core::transcript::{Body, Edit, Entry};

use super::frames;
use super::tools::Input;
use crate::payload;

const INTERRUPTED: &str = "[Request interrupted by user";
/// What a child is told when its stop is refused.
const SENT_BACK: [&str; 2] = ["[handback-send-enforce]", "Stop hook feedback"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    cwd: Option<String>,
    is_meta: bool,
    pub is_api_error_message: bool,
    pub message: Message<'a>,
    /// Who sent it. A hidden line that has none is the harness's own.
    origin: Option<IgnoredAny>,
    turn_position: Option<IgnoredAny>,
    attachment: Attachment<'a>,
    subtype: String,
    content: Option<&'a RawValue>,
}

/// A message that arrives while the agent works is filed as one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: String,
    prompt: Option<&'a RawValue>,
    /// It is a copy of what the person told the main agent.
    forwarded_intent: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub id: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Billed>,
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Billed {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    file_path: String,
    old_string: String,
    #[serde(alias = "content")]
    new_string: Option<String>,
    edits: Vec<Change>,
}

#[derive(Deserialize)]
struct Handback {
    message: String,
}

impl Billed {
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_input_tokens,
            cache_write: self.cache_creation_input_tokens,
        }
    }
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        serde_json::from_str(str::from_utf8(line).ok()?.trim_start_matches('\u{feff}')).ok()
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

    pub fn refuses_stop(&self) -> bool {
        self.is_meta && SENT_BACK.iter().any(|start| self.text().starts_with(start))
    }

    /// No hook fires for a turn that a teammate's message begins.
    pub fn begins_teammates_turn(&self) -> bool {
        self.turn_position.is_some() && frames::is_from_teammate(&self.text())
    }

    fn bodies(&self) -> Vec<Body> {
        let Attachment { kind, prompt, forwarded_intent } = &self.attachment;
        match self.kind.as_str() {
            "attachment" if kind == "queued_command" && forwarded_intent.is_none() => {
                frames::unwrap(&text_of(*prompt))
            }
            "system" if matches!(self.subtype.as_str(), "informational" | "compact_boundary") => {
                vec![Body::Notice { text: text_of(self.content) }]
            }
            // Its other block answers a call of the parent's.
            _ if self.begins_fork() => frames::unwrap(&self.text()),
            _ if self.is_message() => {
                blocks(self.message.content).into_iter().flat_map(|it| self.block(it)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn block(&self, block: Block) -> Vec<Body> {
        let Block { id, name, text, .. } = block;
        vec![match block.kind.as_str() {
            "tool_use" if name == "SubagentHandback" => {
                let report = block.input.and_then(|it| serde_json::from_str(it.get()).ok());
                let (summary, input, edits) = Default::default();
                let reply = report.map(|Handback { message }| Body::Reply { text: message });
                let call = Body::ToolCall { id, name, summary, input, edits };
                return reply.into_iter().chain([call]).collect();
            }
            "tool_use" => Body::ToolCall {
                summary: Input::of(block.input).summary(self.cwd.as_deref()),
                input: block.input.map(payload::fields).unwrap_or_default(),
                edits: block
                    .input
                    .filter(|_| super::tools::changes_a_file(&name))
                    .map_or(vec![], edits),
                id,
                name,
            },
            "tool_result" => Body::ToolResult {
                id,
                text: text_of(block.content),
                failed: block.is_error == Some(true),
            },
            _ if text.trim().is_empty() || self.is_meta && self.origin.is_none() => {
                return Vec::new();
            }
            "thinking" => Body::Thinking { text },
            _ if self.is_api_error_message || text.starts_with(INTERRUPTED) => {
                Body::Notice { text }
            }
            _ if self.kind == "user" => return frames::unwrap(&text),
            _ => Body::Reply { text },
        }]
    }
}

pub fn entries(line: &[u8]) -> Vec<Entry> {
    let Some(line) = Line::parse(line) else { return Vec::new() };
    line.bodies().into_iter().map(|body| Entry { at: line.at(), body }).collect()
}

/// Content is either a list of blocks or one text.
fn blocks(content: Option<&RawValue>) -> Vec<Block<'_>> {
    let json = content.map_or("[]", RawValue::get);
    let one_text = |text| vec![Block { kind: "text".into(), text, ..Block::default() }];
    serde_json::from_str(json)
        .or_else(|_| serde_json::from_str(json).map(one_text))
        .unwrap_or_default()
}

fn text_of(content: Option<&RawValue>) -> String {
    let texts = blocks(content).into_iter().filter_map(|block| match block.kind.as_str() {
        "text" => Some(block.text),
        "image" => Some("[an image]".to_owned()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

fn edits(input: &RawValue) -> Vec<Edit> {
    let mut whole: Change = serde_json::from_str(input.get()).unwrap_or_default();
    let (path, parts) = (whole.file_path.clone(), std::mem::take(&mut whole.edits));
    let edit = |part: Change| {
        Some(Edit { path: path.clone(), before: part.old_string, after: part.new_string? })
    };
    std::iter::once(whole).chain(parts).filter_map(edit).collect()
}
