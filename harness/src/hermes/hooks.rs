//! The hooks of one conversation. Each names a session, and children have their own.

use std::collections::HashMap;

use serde_json::Value;
use subagents_core::event::{
    About, Charge, Connection, CostTotal, Ending, Fact, ModelRequest, Parent, Question, Status,
    Usage, View,
};
use subagents_core::text;

use super::billing;
use crate::edits::{FileCall, Stage};
use crate::facts::{Facts, Translator};
use crate::values::{self, label, str_of};

/// The key of a question that our Hermes plugin found on Hermes's screen.
const DIALOG: &str = "dialog";

#[derive(Default)]
pub struct Hooks {
    /// By the session's id. The main agent is under the empty id.
    agents: HashMap<String, Session>,
    /// The agent of each open call, by the call's id, since approval hooks name no session.
    callers: HashMap<String, Option<String>>,
    /// Whether an approval is open. Our plugin reports its dialog too, which must not become a
    /// second question.
    approving: bool,
}

#[derive(Default)]
struct Session {
    usage: Usage,
    model: Option<String>,
    /// The error of its latest request. Hermes calls a child that died of one "completed".
    error: Value,
    /// Whether `error` has been reported as the end of the session's work.
    failed: bool,
}

impl Hooks {
    fn child(&self, session: &Value) -> Option<String> {
        session
            .as_str()
            .filter(|id| !id.is_empty() && self.agents.contains_key(*id))
            .map(str::to_owned)
    }

    fn session(&mut self, agent: Option<&str>) -> &mut Session {
        self.agents.entry(agent.unwrap_or_default().to_owned()).or_default()
    }

    fn start(&mut self, hook: &Value, facts: &mut Facts) {
        let child = Some(str_of(&hook["child_session_id"]));
        let about = About {
            name: label(&hook["child_name"]),
            activity: label(&hook["child_goal"]),
            parent: Some(
                self.child(&hook["parent_session_id"]).map_or(Parent::Main, Parent::Child),
            ),
            background: Some(true),
            view: Some(View::Viewer),
            ..About::default()
        };
        // From now on, `Self::child` knows this id.
        self.session(child);
        facts.push(child, Fact::Start(about));
        // Our plugin names only the children that Hermes does not count among its subagents. They
        // take no orders, so they get a connection that can neither steer nor cancel.
        if hook["child_name"].is_string() {
            facts.push(child, Fact::Connected(Connection::default()));
        }
    }

    fn stop(&mut self, hook: &Value, facts: &mut Facts) {
        let child = Some(str_of(&hook["child_session_id"]));
        let status = &hook["child_status"];
        match (str_of(status), &self.session(child).error) {
            ("interrupted", _) => facts.end(child, Ending::Cancelled, &Value::Null),
            ("completed", Value::Null) => facts.end(child, Ending::Done, &Value::Null),
            (_, Value::Null) => facts.end(child, Ending::Failed, status),
            (_, error) => facts.end(child, Ending::Failed, error),
        }
    }

    /// A child ends with its turn. `subagent_stop` can come much later: when children start
    /// together, Hermes sends it only once the slowest has ended.
    fn end_turn(&mut self, agent: Option<&str>, hook: &Value, facts: &mut Facts) {
        let interrupted = hook["interrupted"] == true;
        if !interrupted && !self.session(agent).error.is_null() {
            self.fail(agent, facts);
        } else if agent.is_none() {
            facts.push(None, Fact::Status(Status::Idle));
        } else if interrupted {
            facts.end(agent, Ending::Cancelled, &Value::Null);
        } else if hook["completed"] == true {
            facts.end(agent, Ending::Done, &Value::Null);
        }
    }

    fn fail(&mut self, agent: Option<&str>, facts: &mut Facts) {
        let session = self.session(agent);
        session.failed = true;
        match agent {
            None => facts.turn_failed(&session.error),
            _ => facts.end(agent, Ending::Failed, &session.error),
        }
    }

    /// A model request after a failure means that Hermes went on, such as with a fallback model.
    fn revive_if_failed(&mut self, agent: Option<&str>, facts: &mut Facts) {
        if std::mem::take(&mut self.session(agent).failed) {
            facts.push(agent, Fact::Start(About::default()));
            facts.push(agent, Fact::Status(Status::Running));
        }
    }

    fn request_failed(&mut self, agent: Option<&str>, hook: &Value, facts: &mut Facts) {
        self.session(agent).error = hook["error"]["message"].clone();
        let tries = hook["retry_count"].as_u64().zip(hook["max_retries"].as_u64());
        // No hook tells of a turn that an error ended.
        if hook["retryable"] == false || tries.is_some_and(|(before, most)| before + 1 >= most) {
            self.fail(agent, facts);
        }
    }

    fn add_usage(&mut self, agent: Option<&str>, hook: &Value, facts: &mut Facts) {
        let Some(used) = hook.get("usage").filter(|used| used.is_object()) else { return };
        let tokens = billing::tokens(used);
        let Session { usage, model, .. } = self.session(agent);
        usage.tokens = Some(usage.tokens.unwrap_or_default() + tokens);
        usage.context = used["total_tokens"].as_u64();
        // `opened` has no `session_id`. Its usage is what a resumed session used before, perhaps on
        // other days, so it must not be recorded as a model request made now.
        if let Some(billed_to) = label(&hook["session_id"]) {
            let charge = Charge::of(label(&hook["model"]).or(model.clone()), tokens);
            charge.clone().add_to(&mut usage.charges);
            let request = ModelRequest { id: String::new(), billed_to: Some(billed_to), charge };
            facts.push(agent, Fact::ModelRequest(Box::new(request)));
        }
        facts.push(agent, Fact::Usage(usage.clone()));
    }

    fn open(&mut self, hook: &Value, facts: &mut Facts) {
        let cwd = hook["cwd"].as_str().map(str::to_owned);
        facts.push(None, Fact::Start(About { concurrent: Some(true), cwd, ..About::default() }));
        facts.push(None, Fact::Status(Status::Idle));
        self.add_usage(None, hook, facts);
    }

    fn begin_turn(&mut self, agent: Option<&str>, hook: &Value, facts: &mut Facts) {
        let about = About {
            model: label(&hook["model"]),
            context_limit: hook["context_limit"].as_u64(),
            title: label(&hook["title"]),
            ..About::default()
        };
        let session = self.session(agent);
        session.error = Value::Null;
        session.model.clone_from(&about.model);

        facts.describe(agent, about);
        facts.push(agent, Fact::Status(Status::Running));
        facts.prompt(agent, &hook["user_message"]);
    }

    fn begin_call(&mut self, agent: Option<&str>, hook: &Value, facts: &mut Facts) {
        let call = str_of(&hook["tool_call_id"]);
        let tool = str_of(&hook["tool_name"]);
        self.callers.insert(call.to_owned(), agent.map(str::to_owned));
        facts.tool_start(agent, call, tool, &hook["args"]);
        if tool == "clarify" {
            ask(agent, &question_key(call), str_of(&hook["args"]["question"]), facts);
        }
    }

    fn end_call(&mut self, agent: Option<&str>, hook: &Value, facts: &mut Facts) {
        let call = str_of(&hook["tool_call_id"]);
        let tool = str_of(&hook["tool_name"]);
        let failed = hook["status"] != "ok";
        self.callers.remove(call);
        facts.tool_end(agent, call, failed, &hook["result"]);

        let claims = super::claims(tool, &hook["args"]);
        facts.file_calls.extend(FileCall::new(agent, call, Stage::after(failed), claims));
        match tool {
            // The call's arguments may hold only the steps that changed.
            "todo" => facts.plan(agent, &values::unpacked(&hook["result"])["todos"]),
            "clarify" => settle(agent, &question_key(call), facts),
            _ => {}
        }
    }
}

/// Our plugin adds a session's own totals to the end of each turn, and sends them as it closes.
fn add_cost_total(agent: Option<&str>, hook: &Value, facts: &mut Facts) {
    let charges: Vec<_> = values::items(&hook["totals"]).iter().map(billing::total).collect();
    if !charges.is_empty()
        && let Some(conversation) = label(&hook["session_id"])
    {
        facts.push(agent, Fact::CostTotal(CostTotal { conversation, counted_from: 0, charges }));
    }
}

fn question_key(call: &str) -> String {
    format!("for {call}")
}

fn ask(agent: Option<&str>, key: &str, question: &str, facts: &mut Facts) {
    let key = text::label(key);
    let text = text::label(question);
    facts.push(agent, Fact::Question(Question { key, text, ..Question::default() }));
}

fn settle(agent: Option<&str>, key: &str, facts: &mut Facts) {
    facts.push(agent, Fact::Settled { key: text::label(key) });
}

impl Translator for Hooks {
    fn line(&mut self, hook: &Value, facts: &mut Facts) {
        let call = str_of(&hook["tool_call_id"]);
        let agent = match str_of(&hook["session_id"]) {
            "" if !call.is_empty() => self.callers.get(call).cloned().flatten(),
            _ => self.child(&hook["session_id"]),
        };
        let agent = agent.as_deref();
        match str_of(&hook["hook"]) {
            "opened" => self.open(hook, facts),
            "subagent_start" => self.start(hook, facts),
            "subagent_stop" => self.stop(hook, facts),
            "pre_llm_call" => self.begin_turn(agent, hook, facts),
            "post_llm_call" => facts.reply(agent, &hook["assistant_response"]),
            "on_session_end" => {
                add_cost_total(agent, hook, facts);
                self.end_turn(agent, hook, facts);
            }
            "closing" => add_cost_total(None, hook, facts),
            "pre_api_request" => self.revive_if_failed(agent, facts),
            "api_request_error" => self.request_failed(agent, hook, facts),
            "post_api_request" => {
                self.session(agent).error = Value::Null;
                self.add_usage(agent, hook, facts);
                facts.reply(agent, &hook["text"]);
            }
            "pre_tool_call" => self.begin_call(agent, hook, facts),
            "post_tool_call" => self.end_call(agent, hook, facts),
            // On the surface "smart" a model decides, and nobody is asked. Nor is anybody for a
            // child, whose requests Hermes answers itself.
            "pre_approval_request" if hook["surface"] != "smart" && agent.is_none() => {
                self.approving = true;
                let question = format!("Allow: {}", str_of(&hook["command"]));
                ask(None, &question_key(call), &question, facts);
            }
            "post_approval_response" if agent.is_none() => {
                self.approving = false;
                settle(None, &question_key(call), facts);
            }
            "dialog" => {
                settle(None, DIALOG, facts);
                if !self.approving
                    && let Some(question) = hook["text"].as_str()
                {
                    ask(None, DIALOG, question, facts);
                }
            }
            other => facts.ignore(other, &["pre_approval_request", "post_approval_response"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_childs_call_without_an_id_does_not_take_the_main_agents_hooks() {
        let mut hooks = Hooks::default();
        let mut facts = Facts::default();
        for hook in [
            json!({"hook": "subagent_start", "child_session_id": "child"}),
            json!({"hook": "pre_tool_call", "session_id": "child", "tool_call_id": ""}),
            json!({"hook": "on_session_end", "session_id": "main", "completed": true}),
        ] {
            hooks.line(&hook, &mut facts);
        }
        assert_eq!(facts.items.last(), Some(&(None, Fact::Status(Status::Idle))));
    }
}
