//! The hooks before and after a tool call: whose call it is, and what it does.

use serde_json::{Value, json};
use subagents_core::event::{About, Ending, Fact, Question, View};

use super::chats::{self, Call};
use super::children::{self, Child};
use super::{END_TOOL, SPAWN_TOOL, WRITERS};
use crate::edits::{Claim, FileCall, Original, Stage};
use crate::facts::Facts;
use crate::payload::CUT;
use crate::values::{self, label, str_of, to_text};
use crate::{Environment, OrderPoint};

/// The call that a `BeforeTool` or an `AfterTool` tells of.
struct ToolCall<'a> {
    hook: &'a Value,
    /// A hook gives a call no id, so this is made from the tool and its input.
    id: String,
    name: &'a str,
    input: &'a Value,
    stage: Stage,
}

/// Where an order can be delivered, and to which child; none for the main agent.
type AgentPoint = (Option<String>, OrderPoint);

/// A hook does not say whose call it is, so the call is looked for among the pending calls in the
/// children's transcripts. Several children may have the same call pending.
pub fn translate(
    env: &Environment,
    hook: &Value,
    stage: Stage,
    facts: &mut Facts,
) -> Option<AgentPoint> {
    let call = ToolCall::new(hook, stage);
    let children = children::latest(hook);
    if call.name == SPAWN_TOOL {
        return spawn(env, call, &children, facts);
    }

    let mut callers = Vec::new();
    for child in &children {
        if call.is_among(&child.pending) {
            facts.describe(Some(&child.id), child.about());
            callers.push(child.id.as_str());
        }
    }

    let point = call.order_point(&callers);
    // A change is credited only to an agent whose call it surely is. With no children, the call is
    // the main agent's.
    let is_agent_unsure = point.is_none() && !children.is_empty();
    let mut agents: Vec<_> = callers.into_iter().map(Some).collect();
    if agents.is_empty() {
        agents.push(None);
    }
    for agent in agents {
        call.add_facts(agent, facts);
        facts.file_calls.push(FileCall { is_agent_unsure, ..call.as_file_call(agent) });
    }
    point
}

impl<'a> ToolCall<'a> {
    fn new(hook: &'a Value, stage: Stage) -> Self {
        let name = str_of(&hook["tool_name"]);
        let input = &hook["tool_input"];
        Self { hook, id: values::id_of(&[name, &input.to_string()]), name, input, stage }
    }

    fn has_ended(&self) -> bool {
        self.stage != Stage::Before
    }

    fn response(&self) -> &'a Value {
        &self.hook["tool_response"]
    }

    fn is_among(&self, calls: &[Call]) -> bool {
        calls.iter().any(|call| call.name == self.name && call.input == *self.input)
    }

    fn is_pending_for_main(&self) -> bool {
        self.is_among(&chats::pending(str_of(&self.hook["transcript_path"]).as_ref()))
    }

    /// An order must reach its own agent alone, so it waits for a call that is surely that agent's.
    /// `callers` are the children that have such a call pending.
    fn order_point(&self, callers: &[&str]) -> Option<AgentPoint> {
        if self.name == END_TOOL {
            return None;
        }
        match *callers {
            // The main agent can only be steered, and a steer goes with a call's result.
            [] if self.has_ended() && self.is_pending_for_main() => Some((None, OrderPoint::Steer)),
            [child] if !self.is_pending_for_main() => {
                let point = if self.has_ended() { OrderPoint::Steer } else { OrderPoint::Deny };
                Some((Some(child.to_owned()), point))
            }
            _ => None,
        }
    }

    fn as_file_call(&self, agent: Option<&str>) -> FileCall {
        let claims =
            Vec::from_iter(claim(self.name, self.input, &self.response()["returnDisplay"]));
        let call = FileCall::start(agent, &self.id, self.name, self.input, claims);
        FileCall { stage: self.stage, ..call.within(&self.hook["cwd"]) }
    }

    fn add_facts(&self, agent: Option<&str>, facts: &mut Facts) {
        if !self.has_ended() {
            facts.tool_start(agent, &self.id, self.name, self.input);
            if let Some(question) = dialog_question(&self.id, self.name, self.input) {
                facts.push(agent, Fact::Question(question));
            }
            return;
        }

        let failed = self.stage == Stage::Failed;
        facts.tool_end(agent, &self.id, failed, &self.response()["llmContent"]);
        if WRITERS.contains(&self.name) {
            facts.changed_file(self.input);
        }
        if self.name == "write_todos" && !failed {
            facts.plan(agent, &self.input["todos"]);
        }
    }
}

/// A child starts and ends with the main agent's call to `SPAWN_TOOL`, and has that call's id.
fn spawn(
    env: &Environment,
    mut call: ToolCall,
    children: &[Child],
    facts: &mut Facts,
) -> Option<AgentPoint> {
    call.id = if call.has_ended() {
        children::ending(env, call.hook, children)
    } else {
        children::starting(env, call.hook)
    };
    call.add_facts(None, facts);
    facts.file_calls.push(call.as_file_call(None));

    let id = call.id.as_str();
    let about = super::about_child(id.to_owned(), call.input);
    if !call.has_ended() {
        facts.push(Some(id), Fact::Start(About { view: Some(View::Viewer), ..about }));
        facts.prompt(Some(id), &call.input["prompt"]);
        return None;
    }

    // Only now is it sure which of two children with one prompt has which name.
    let child = children.iter().find(|child| child.id == id);
    let found = child.map(Child::about).unwrap_or_default();
    facts.describe(Some(id), About { name: about.name, ..found });
    child_end(id, call.response(), facts);
    Some((Some(call.id), OrderPoint::End { replaces_result: true }))
}

/// `shown` is the call's result. It has the whole texts before and after, which hold even where
/// Gemini corrected the model's arguments.
pub fn claim(tool: &str, input: &Value, shown: &Value) -> Option<Claim> {
    let path = &input["file_path"];
    let written = &shown["newContent"];
    let claim = match tool {
        // A text that ends in `CUT` was too long to keep whole, so the arguments are used instead.
        "replace" | "write_file" if written.as_str().is_some_and(|text| !text.ends_with(CUT)) => {
            Claim::write(path, written)?
        }
        "write_file" => Claim::write(path, &input["content"])?,
        "replace" => Claim::replace(
            path,
            &input["old_string"],
            &input["new_string"],
            &input["allow_multiple"],
        )?,
        _ => return None,
    };
    let original = match shown["originalContent"].as_str() {
        _ if shown["isNewFile"] == true => Original::Absent,
        told => told.map_or(Original::Untold, |text| Original::Text(text.to_owned())),
    };
    Some(Claim { original, ..claim })
}

/// The question that a tool asks in a dialog of its own. It is made from the call's input, since
/// Gemini's notification of the dialog does not say what it asks.
fn dialog_question(call: &str, tool: &str, input: &Value) -> Option<Question> {
    let text = match tool {
        "ask_user" => label(&input["questions"][0]["question"])?,
        "exit_plan_mode" => "Approve the plan".to_owned(),
        _ => return None,
    };
    let tool = Some((tool.to_owned(), values::summary(input)));
    Some(Question { key: call.to_owned(), text, tool, ..Question::default() })
}

/// Ends a child by its call in the main agent's transcript. Returns false if the call is not over.
pub fn child_end_on_record(child: &str, call: &Value, facts: &mut Facts) -> bool {
    let response = &call["result"][0]["functionResponse"]["response"];
    let said = response.get("error").unwrap_or(&response["output"]);
    match str_of(&call["status"]) {
        "cancelled" => facts.end(Some(child), Ending::Cancelled, &Value::Null),
        "success" | "error" => {
            let shown = &call["resultDisplay"];
            let told =
                json!({"llmContent": said, "error": response["error"], "returnDisplay": shown});
            child_end(child, &told, facts);
        }
        _ => return false,
    }
    true
}

fn child_end(child: &str, response: &Value, facts: &mut Facts) {
    let said = Value::from(to_text(&response["llmContent"]));
    match str_of(&response["returnDisplay"]["state"]) {
        "cancelled" => facts.end(Some(child), Ending::Cancelled, &Value::Null),
        state if state == "error" || !response["error"].is_null() => {
            facts.end(Some(child), Ending::Failed, &said);
        }
        _ => facts.end(Some(child), Ending::Done, &Value::Null),
    }
}
