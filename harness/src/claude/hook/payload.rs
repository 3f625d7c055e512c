//! The fields of Claude Code's hook payloads.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use subagents_core::event::About;
use subagents_core::limits::MESSAGE_BYTES;
use subagents_core::text;

use crate::payload;

/// The known fields of the events that start a session, a turn or a child.
pub const FIELDS: &[&str] = &[
    "hook_event_name",
    "session_id",
    "transcript_path",
    "cwd",
    "source",
    "model",
    "permission_mode",
    "prompt",
    "prompt_id",
    "agent_id",
    "agent_type",
    "context_window",
    "effort",
    "scratchpad_dir",
    "session_title",
    "seconds_since_last_response",
    "context_tokens",
    "prompt_cache_likely_expired",
    "estimated_cache_write_usd",
];

/// A field that can be large, or of any type, stays unparsed until it is needed.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Payload<'a> {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub transcript_path: Option<String>,
    pub cwd: Option<String>,
    agent_id: Option<String>,
    pub agent_type: Option<String>,
    pub agent_transcript_path: Option<String>,
    pub tool_name: String,
    pub tool_use_id: String,
    pub tool_input: Option<&'a RawValue>,
    pub tool_response: Option<&'a RawValue>,
    pub permission_suggestions: Option<&'a RawValue>,
    pub model: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    reason: Option<&'a RawValue>,
    pub prompt: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    last_assistant_message: Option<&'a RawValue>,
    pub background_tasks: Option<&'a RawValue>,
    pub notification_type: Option<String>,
    pub message: Option<&'a RawValue>,
    pub mcp_server_name: String,
    context_window: Option<&'a RawValue>,
    session_title: Option<&'a RawValue>,
    /// Our mod sends this.
    pub rate_limits: Option<&'a RawValue>,
    #[serde(rename = "hookEventName")]
    foreign_event: Option<IgnoredAny>,
    cursor_version: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ContextWindow {
    context_window_size: u64,
}

impl Payload<'_> {
    /// Some other harnesses also run the hooks in Claude Code's settings.
    pub fn is_from_another_harness(&self) -> bool {
        self.foreign_event.is_some() || self.cursor_version.is_some()
    }

    /// Our mod stops a child with a call, which fires the hooks as if the main agent had made it.
    pub fn is_from_our_mods_call(&self) -> bool {
        self.tool_name == "TaskStop" && self.tool_use_id.starts_with("toolu_plugin_")
    }

    pub fn child(&self) -> Option<&str> {
        self.agent_id.as_deref().filter(|id| !id.is_empty())
    }

    /// Why a session started.
    pub fn source(&self) -> String {
        self.source.map(payload::label).unwrap_or_default()
    }

    /// Why a session ended.
    pub fn reason(&self) -> String {
        self.reason.map(payload::label).unwrap_or_default()
    }

    pub fn last_message(&self) -> Option<String> {
        Some(payload::excerpt(self.last_assistant_message?, MESSAGE_BYTES))
    }

    /// The kind of error, and the words that Claude Code showed for it.
    pub fn failure(&self) -> Option<String> {
        let kind = self.error.map(payload::label);
        let shown = self.last_assistant_message.map(payload::label);
        match (kind, shown) {
            (Some(kind), Some(shown)) if kind != "unknown" => {
                Some(text::label(&format!("{kind}: {shown}")))
            }
            (kind, shown) => shown.or(kind),
        }
    }

    pub fn context_limit(&self) -> Option<u64> {
        let window: ContextWindow = serde_json::from_str(self.context_window?.get()).ok()?;
        Some(window.context_window_size)
    }

    pub fn about_main(&self) -> About {
        About {
            cwd: self.cwd.clone(),
            title: self.session_title.map(payload::label),
            context_limit: self.context_limit(),
            ..self.about_main_transcript()
        }
    }

    /// Every payload names the main agent's transcript, a child's payload too.
    pub fn about_main_transcript(&self) -> About {
        About { transcript: self.transcript_path.clone(), ..About::default() }
    }
}
