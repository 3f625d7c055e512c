//! Hermes: our plugin forwards its hooks. Each names a session, and children have their own.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Question, Status, Tokens, View};

use super::facts::{self, Facts, Translator};
use super::values::{self, label, word};
use super::{Abilities, Adapter};
use crate::paths;
use crate::setup::edits::{self, yaml};
use crate::setup::{Integration, NAME, Obstacle, Part};

pub const ADAPTER: Adapter = Adapter {
    name: "hermes",
    title: "Hermes",
    tested: &["0.19.0"],
    programs: &["hermes"],
    daemon_words: &["gateway"],
    abilities: Abilities::WATCH_ONLY,
    own_controls: "Hermes's own dialog, or /stop in its pane",
    listener: Some(facts::boxed::<Hooks>),
    integration: Some(Integration {
        home: || paths::from_env("HERMES_HOME").unwrap_or_else(|| paths::home().join(".hermes")),
        parts,
        obstacle,
    }),
    ..Adapter::PLAIN
};

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    let files = [
        ("__init__.py", include_str!("../../extensions/hermes/__init__.py")),
        ("plugin.yaml", include_str!("../../extensions/hermes/plugin.yaml")),
    ];
    let mut parts = Part::extension(&home.join("plugins"), bridge, &files);
    parts.push(Part::entry(
        home.join("config.yaml"),
        yaml::Listed { section: "plugins", list: "enabled", item: NAME },
    ));
    parts
}

fn obstacle(home: &Path) -> Result<Option<Obstacle>> {
    let settings = edits::inspect(&home.join("config.yaml"), yaml::value)?;
    let disabled = settings["plugins"]["disabled"]
        .as_sequence()
        .is_some_and(|names| names.iter().any(|name| name == NAME));
    Ok(disabled.then(|| Obstacle {
        what: "the plugin is listed under `plugins.disabled`".into(),
        fix: format!("Run `hermes plugins enable {NAME}`."),
    }))
}

#[derive(Default)]
struct Hooks {
    /// By session; the main agent is the empty one.
    agents: BTreeMap<String, Session>,
    /// Approval hooks name a call and no session.
    callers: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
struct Session {
    tokens: Tokens,
    /// The error of its latest request. Hermes calls a child that died of one "completed".
    error: Value,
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
        let child = Some(word(&hook["child_session_id"]));
        let about = About {
            activity: label(&hook["child_goal"]),
            parent: Some(
                self.child(&hook["parent_session_id"]).map_or(Parent::Main, Parent::Child),
            ),
            background: Some(true),
            view: Some(View::Viewer),
            ..About::default()
        };
        self.session(child);
        facts.tell(child, Fact::Start(about));
    }

    fn stop(&mut self, hook: &Value, facts: &mut Facts) {
        let (child, status) = (Some(word(&hook["child_session_id"])), &hook["child_status"]);
        match (word(status), &self.session(child).error) {
            ("interrupted", _) => facts.end(child, Ending::Cancelled, &Value::Null),
            ("completed", Value::Null) => facts.end(child, Ending::Done, &Value::Null),
            (_, Value::Null) => facts.end(child, Ending::Failed, status),
            (_, error) => facts.end(child, Ending::Failed, error),
        }
    }
}

impl Translator for Hooks {
    fn line(&mut self, hook: &Value, facts: &mut Facts) {
        let call = word(&hook["tool_call_id"]);
        let agent = match word(&hook["session_id"]) {
            "" => self.callers.get(call).cloned().flatten(),
            _ => self.child(&hook["session_id"]),
        };
        let agent = agent.as_deref();
        match word(&hook["hook"]) {
            "subagent_start" => self.start(hook, facts),
            "subagent_stop" => self.stop(hook, facts),
            "pre_llm_call" => {
                let about = About { model: label(&hook["model"]), ..About::default() };
                facts.describe(agent, about);
                facts.tell(agent, Fact::Status(Status::Running));
                facts.prompt(agent, &hook["user_message"]);
            }
            "post_llm_call" => facts.reply(agent, &hook["assistant_response"]),
            // The end of a turn. A batch's `subagent_stop`s all wait for its slowest child.
            "on_session_end" if agent.is_none() => facts.tell(None, Fact::Status(Status::Idle)),
            "on_session_end" if hook["completed"] == true => {
                facts.end(agent, Ending::Done, &Value::Null);
            }
            "post_api_request" => {
                let (session, used) = (self.session(agent), &hook["usage"]);
                let [input, output, read, written] =
                    ["input", "output", "cache_read", "cache_write"]
                        .map(|kind| &used[format!("{kind}_tokens")]);
                session.tokens = session.tokens + values::exclusive(input, output, read, written);
                session.error = Value::Null;
                facts.tokens(agent, session.tokens, None);
            }
            "api_request_error" => {
                self.session(agent).error = hook["error"]["message"].clone();
                // No hook tells of a turn that an error ended.
                if agent.is_none() && hook["retryable"] == false {
                    facts.tell(None, Fact::Status(Status::Idle));
                }
            }
            "pre_tool_call" => {
                self.callers.insert(call.to_owned(), agent.map(str::to_owned));
                facts.tool_start(agent, call, word(&hook["tool_name"]), &hook["args"]);
            }
            "post_tool_call" => {
                self.callers.remove(call);
                facts.tool_end(agent, call, hook["status"] != "ok", &hook["result"]);
            }
            // On the surface "smart" a model decides, and nobody is asked.
            "pre_approval_request" if hook["surface"] != "smart" => {
                let text = format!("Allow: {}", label(&hook["command"]).unwrap_or_default());
                facts.tell(
                    agent,
                    Fact::Question(Question {
                        key: format!("for {call}"),
                        text,
                        ..Question::default()
                    }),
                );
            }
            "post_approval_response" => {
                facts.tell(agent, Fact::Settled { key: format!("for {call}") });
            }
            other => facts.ignore(other, "on_session_end pre_approval_request"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_childs_call_without_an_id_does_not_take_the_main_agents_hooks() {
        let (mut hooks, mut facts) = (Hooks::default(), Facts::default());
        for hook in [
            json!({"hook": "subagent_start", "child_session_id": "child"}),
            json!({"hook": "pre_tool_call", "session_id": "child", "tool_call_id": ""}),
            json!({"hook": "on_session_end", "session_id": "main", "completed": true}),
        ] {
            hooks.line(&hook, &mut facts);
        }
        assert_eq!(facts.told.last(), Some(&(None, Fact::Status(Status::Idle))));
    }
}
