//! Agents and tool calls as OTLP/JSON spans, under the OpenTelemetry GenAI conventions.

use serde_json::{Value, json};
use subagents_core::id::{AgentId, fingerprint};
use subagents_core::time::Time;
use subagents_core::tree::{Agent, State};

use crate::cost::Cost;
use crate::query::Recorded;
use crate::transcript::{self, Call};

const KIND_INTERNAL: u8 = 1;
const STATUS_ERROR: u8 = 2;

/// An agent with what its spans need.
pub struct Subject<'a> {
    pub agent: &'a Agent,
    pub recorded: &'a Recorded,
    pub cost: Cost,
    /// The main agent above the agent. All its descendants share one trace.
    pub main: AgentId,
    /// Whether the call that started the agent is among its parent's recorded calls.
    pub spawning_call_known: bool,
    /// Whether to include prompts, replies, arguments and results.
    pub includes_content: bool,
}

impl Subject<'_> {
    /// An attribute's value that is left out unless content is wanted.
    fn content_value(&self, content: Option<&str>) -> Option<Value> {
        if self.includes_content { text(content?) } else { None }
    }

    /// A prompt or a reply, as a list of one message.
    fn messages(&self, role: &str, content: Option<&str>) -> Option<Value> {
        if !self.includes_content {
            return None;
        }
        let mut message = json!({"role": role, "parts": [{"type": "text", "content": content?}]});
        if role == "assistant" {
            let state = self.agent.state;
            let reason = if state == State::Done { "stop" } else { state.as_str() };
            message["finish_reason"] = reason.into();
        }
        text(json!([message]).to_string())
    }
}

/// An `ExportTraceServiceRequest`.
pub fn request(spans: &[Value]) -> Value {
    let name = "zellij-subagents";
    let version = env!("CARGO_PKG_VERSION");
    json!({"resourceSpans": [{
        "resource": {"attributes": attributes([("service.name", text(name))])},
        "scopeSpans": [{"scope": {"name": name, "version": version}, "spans": spans}],
    }]})
}

/// The agent's `invoke_agent` span, then an `execute_tool` span for each call.
pub fn spans(subject: &Subject) -> Vec<Value> {
    let calls = transcript::calls(&subject.recorded.events, &subject.recorded.entries);
    let tools = calls.iter().map(|call| tool_span(subject, call));
    [agent_span(subject)].into_iter().chain(tools).collect()
}

fn agent_span(subject: &Subject) -> Value {
    let Subject { agent, cost, recorded, .. } = subject;
    let tokens = agent.usage.tokens.unwrap_or_default();
    // The conventions count cached tokens as input too.
    let cached = [tokens.cache_read, tokens.cache_write].into_iter().flatten();
    let input = tokens.input.map(|input| cached.fold(input, u64::saturating_add));
    let failure = matches!(agent.state, State::Failed | State::Lost).then(|| agent.state.as_str());
    let attributes = attributes([
        ("gen_ai.operation.name", text("invoke_agent")),
        ("gen_ai.provider.name", text(provider(agent))),
        ("gen_ai.agent.id", text(agent.id.to_string())),
        ("gen_ai.agent.name", text(&agent.name)),
        ("gen_ai.agent.description", subject.content_value(agent.activity.as_deref())),
        ("gen_ai.conversation.id", text(&agent.origin.root)),
        ("gen_ai.request.model", agent.model.as_ref().and_then(text)),
        ("gen_ai.usage.input_tokens", input.map(integer)),
        ("gen_ai.usage.output_tokens", tokens.output.map(integer)),
        ("gen_ai.usage.cache_read.input_tokens", tokens.cache_read.map(integer)),
        ("gen_ai.usage.cache_creation.input_tokens", tokens.cache_write.map(integer)),
        ("gen_ai.input.messages", subject.messages("user", transcript::prompt(&recorded.entries))),
        (
            "gen_ai.output.messages",
            subject.messages("assistant", transcript::reply(&recorded.entries)),
        ),
        ("error.type", failure.and_then(text)),
        ("zellij_subagents.harness", text(&agent.origin.harness)),
        ("zellij_subagents.status", text(agent.state.as_str())),
        ("zellij_subagents.reason", agent.reason.as_ref().and_then(text)),
        ("zellij_subagents.cost.usd", cost.usd.map(|usd| json!({"doubleValue": usd}))),
        ("zellij_subagents.cost.estimated", cost.usd.map(|_| json!({"boolValue": cost.estimated}))),
    ]);

    let call = if subject.spawning_call_known { agent.spawned_by.as_deref() } else { None };
    let span = Span {
        id: span_id(agent.id, None),
        parent: agent.parent.map(|parent| span_id(parent, call)),
        name: format!("invoke_agent {}", agent.name),
        start: agent.started_at,
        end: agent.ended_at.unwrap_or(agent.updated_at),
        error: failure.map(|status| agent.reason.as_deref().unwrap_or(status)),
    };
    span.write(subject.main, &attributes)
}

fn tool_span(subject: &Subject, call: &Call) -> Value {
    let attributes = attributes([
        ("gen_ai.operation.name", text("execute_tool")),
        ("gen_ai.tool.name", text(&call.name)),
        ("gen_ai.tool.call.id", text(&call.id)),
        ("gen_ai.tool.call.arguments", subject.content_value(call.input.as_deref())),
        ("gen_ai.tool.call.result", subject.content_value(call.result.as_deref())),
        ("error.type", if call.failed { text("tool_error") } else { None }),
        (
            "zellij_subagents.unfinished",
            call.ended_at.is_none().then(|| json!({"boolValue": true})),
        ),
    ]);
    let span = Span {
        id: span_id(subject.agent.id, Some(&call.id)),
        parent: Some(span_id(subject.agent.id, None)),
        name: format!("execute_tool {}", call.name),
        start: call.started_at,
        end: call.ended_at.unwrap_or(call.started_at),
        error: call.failed.then_some("the tool failed"),
    };
    span.write(subject.main, &attributes)
}

struct Span<'a> {
    id: String,
    parent: Option<String>,
    name: String,
    start: Time,
    end: Time,
    error: Option<&'a str>,
}

impl Span<'_> {
    fn write(self, main: AgentId, attributes: &[Value]) -> Value {
        let mut span = json!({
            "traceId": span_id(main, Some("trace")) + &span_id(main, None),
            "spanId": self.id,
            "name": self.name,
            "kind": KIND_INTERNAL,
            "startTimeUnixNano": nanos(self.start),
            "endTimeUnixNano": nanos(self.end.max(self.start)),
            "attributes": attributes,
        });
        if let Some(parent) = self.parent {
            span["parentSpanId"] = parent.into();
        }
        if let Some(message) = self.error {
            span["status"] = json!({"code": STATUS_ERROR, "message": message});
        }
        span
    }
}

fn nanos(at: Time) -> String {
    at.0.max(0).unsigned_abs().saturating_mul(1000).to_string()
}

/// Derived, so that exporting an agent again gives the same ids.
fn span_id(agent: AgentId, call: Option<&str>) -> String {
    let call = call.map_or(&[0xfe][..], str::as_bytes);
    format!("{:016x}", fingerprint(&[agent.to_string().as_bytes(), call]).max(1))
}

/// The conventions require a provider. Where the model does not tell, the harness stands in.
fn provider(agent: &Agent) -> &str {
    let makers = [("claude", "anthropic"), ("gpt", "openai"), ("gemini", "gcp.gemini")];
    let model = agent.model.as_deref().unwrap_or_default();
    let maker = makers.into_iter().find(|(prefix, _)| model.starts_with(prefix));
    maker.map_or(&agent.origin.harness, |(_, maker)| maker)
}

/// Unknown values are left out.
fn attributes<const N: usize>(pairs: [(&str, Option<Value>); N]) -> Vec<Value> {
    pairs
        .into_iter()
        .filter_map(|(key, value)| Some(json!({"key": key, "value": value?})))
        .collect()
}

fn text(value: impl AsRef<str>) -> Option<Value> {
    let text = value.as_ref();
    if text.is_empty() { None } else { Some(json!({"stringValue": text})) }
}

fn integer(value: u64) -> Value {
    json!({"intValue": crate::store::integer(value).to_string()})
}
