//! The snapshots that our pi and OpenCode extensions send (`bridge.ts`), as facts.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{
    About, Charge, Connection, Ending, Fact, Parent, Question, ToolStart, Usage, View,
};
use subagents_core::text;
use subagents_core::wire::Choices;

use crate::edits::{Claims, FileCall, Stage};
use crate::facts::ReportedStatus::{Ended, Live};
use crate::facts::{AnswerableRequest, Facts, ReportedStatus, Translator};
use crate::values::{self, items, label, str_of};

/// The sending end, which both extensions have among their files.
pub const SENDER: (&str, &str) = ("bridge.ts", include_str!("bridge.ts"));

pub struct Snapshots {
    /// The view of a child that has no transcript.
    view: View,
    claims: Claims,
    last: Value,
    /// What each row has used since it was first seen.
    charges: HashMap<Option<String>, Vec<Charge>>,
}

impl Snapshots {
    pub fn boxed(view: View, claims: Claims) -> Box<dyn Translator> {
        Box::new(Self { view, claims, last: Value::Null, charges: HashMap::new() })
    }

    fn about(&self, row: &Value, is_child: bool) -> About {
        let transcript = row["record"].as_str().map(str::to_owned);
        let parent = row["parent"].as_str().map_or(Parent::Main, |id| Parent::Child(id.to_owned()));
        About {
            name: label(&row["name"]),
            activity: Some(label(&row["activity"]).unwrap_or_default()),
            task: label(&row["task"]),
            title: row["title"].as_str().map(text::label),
            context_limit: row["context_limit"].as_u64(),
            parent: is_child.then_some(parent),
            concurrent: (!is_child).then_some(true),
            cwd: row["cwd"].as_str().map(str::to_owned),
            model: label(&row["model"]),
            view: is_child.then_some(if transcript.is_some() { View::Viewer } else { self.view }),
            transcript,
            ..About::default()
        }
    }

    fn row(&mut self, agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
        let Some(now) = status_of(new) else {
            facts.unknown.push(format!("status `{}`", str_of(&new["status"])));
            return;
        };
        let about = self.about(new, agent.is_some());
        let before = status_of(old);
        let earlier_facts = facts.items.len();

        match (before, now) {
            (None | Some(Ended(_)), Live(_)) => facts.push(agent, Fact::Start(about)),
            // Not `Start`: after a restart of ours, the journal may have its ending already.
            (None, Ended(_)) => facts.describe(agent, about),
            _ if about != self.about(old, agent.is_some()) => facts.describe(agent, about),
            _ => {}
        }
        if new["watch_only"] == true && before.is_none() {
            facts.push(agent, Fact::Connected(Connection::default()));
        }
        let can_steer = new["cancel_only"] != true;
        if can_steer != (old["cancel_only"] != true) {
            let connection = Connection { can_steer, can_cancel: true, ..Connection::default() };
            facts.push(agent, Fact::Connected(connection));
        }

        // A status settles what came before it, so it goes first and what is open is reported again.
        let restated = before != Some(now) && now.is_live();
        if restated && let Live(status) = now {
            facts.push(agent, Fact::Status(status));
        }
        tools(agent, old, new, facts);
        questions(agent, if restated { &Value::Null } else { old }, new, facts);
        if facts.items.len() > earlier_facts && (now.is_live() || before.is_none()) {
            facts.push(agent, Fact::Alive);
        }

        self.count_usage(agent, old, new, facts);
        if old["plan"] != new["plan"] {
            facts.plan(agent, &new["plan"]);
        }
        if agent.is_none() && new["reason"].is_string() && new["reason"] != old["reason"] {
            facts.turn_failed(&new["reason"]);
        }
        if let (Ended(ending), None | Some(Live(_))) = (now, before) {
            facts.end(agent, ending, &new["reason"]);
        }
    }

    fn count_usage(&mut self, agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
        if usage(old) == usage(new) {
            return;
        }
        let charges = self.charges.entry(agent.map(str::to_owned)).or_default();
        if let Some(charge) = spent(old, new) {
            charge.clone().add_to(charges);
            facts.model_request(agent, "", charge);
        }
        facts.push(agent, Fact::Usage(Usage { charges: charges.clone(), ..usage(new) }));
    }

    fn message(&self, message: &Value, facts: &mut Facts) {
        let agent = message["agent"].as_str();
        facts.prompt(agent, &message["prompt"]);
        facts.reply(agent, &message["reply"]);

        // Neither fact is a step, so a child that was never reported gets no row.
        let ended = &message["ended"];
        if let Some(Ended(ending)) = status_of(ended) {
            facts.push(agent, Fact::Usage(usage(ended)));
            facts.end(agent, ending, &Value::Null);
        }

        let call = &message["wrote"];
        let claims = (self.claims)(str_of(&call["name"]), &call["input"]);
        let stage = Stage::after(call["state"] == "failed");
        if let Some(call) = FileCall::new(agent, str_of(&call["id"]), stage, claims) {
            facts.file_calls.push(call.within(&message["cwd"]));
        }
    }
}

impl Translator for Snapshots {
    fn line(&mut self, snapshot: &Value, facts: &mut Facts) {
        if let Some(messages) = snapshot["messages"].as_array() {
            for message in messages {
                self.message(message, facts);
            }
            return;
        }
        if !snapshot["agents"].is_array() {
            facts.ignore("without `agents`", &[]);
            return;
        }

        let last = self.last.take();
        self.row(None, &last["main"], &snapshot["main"], facts);
        let mut before: BTreeMap<_, _> =
            items(&last["agents"]).iter().map(|row| (str_of(&row["id"]), row)).collect();
        let mut alive = Vec::new();
        for row in items(&snapshot["agents"]) {
            let id = str_of(&row["id"]);
            let old = before.remove(id).unwrap_or(&Value::Null);
            if old != row {
                self.row(Some(id), old, row, facts);
            }
            alive.push(id.to_owned());
        }

        // What is left in `before` is no longer listed.
        for (id, row) in &before {
            if status_of(row).is_some_and(ReportedStatus::is_live) {
                facts.end(Some(id), Ending::Done, &Value::Null);
            }
        }
        self.charges.retain(|id, _| id.as_deref().is_none_or(|id| !before.contains_key(id)));
        if last.is_null() {
            // Ends the children that went while no listener ran.
            facts.push(None, Fact::Roster { alive });
        }
        if last["viewing"] != snapshot["viewing"] {
            let child = snapshot["viewing"].as_str().map(str::to_owned);
            facts.push(None, Fact::Showing { child });
        }
        self.last = snapshot.clone();
    }
}

fn status_of(row: &Value) -> Option<ReportedStatus> {
    ReportedStatus::deserialize(&row["status"]).ok()
}

fn find<'a>(list: &'a Value, field: &str, wanted: &Value) -> &'a Value {
    items(list).iter().find(|item| item[field] == *wanted).unwrap_or(&Value::Null)
}

fn tools(agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
    for tool in items(&new["tools"]) {
        let id = str_of(&tool["id"]);
        let name = str_of(&tool["name"]);
        let was = find(&old["tools"], "id", &tool["id"]);
        if was.is_null() {
            // An extension sends only part of the arguments, and a hash of the whole.
            let call = ToolStart {
                digest: tool["digest"].as_str().and_then(crate::payload::digest),
                ..crate::facts::tool_start(id, name, &tool["input"])
            };
            facts.push(agent, Fact::ToolStart(call));
        }
        if tool["state"] != "running" && tool["state"] != was["state"] {
            facts.tool_end(agent, id, tool["state"] == "failed", &Value::Null);
            if matches!(name, "edit" | "write") {
                facts.changed_file(&tool["input"]);
            }
        }
    }
}

fn questions(agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
    for settled in questions_only_in(old, new) {
        facts.push(agent, Fact::Settled { key: str_of(&settled["key"]).to_owned() });
    }
    for asked in questions_only_in(new, old) {
        let answerable = asked["answerable"] == true;
        if answerable {
            facts.requests.push(answerable_request(agent, asked));
        }
        let question = Question {
            key: str_of(&asked["key"]).to_owned(),
            text: label(&asked["text"]).unwrap_or_default(),
            answerable,
            ..Question::default()
        };
        facts.push(agent, Fact::Question(question));
    }
}

fn questions_only_in<'a>(row: &'a Value, other: &Value) -> impl Iterator<Item = &'a Value> {
    let listed = items(&row["questions"]).iter();
    listed.filter(|question| find(&other["questions"], "key", &question["key"]).is_null())
}

fn answerable_request(agent: Option<&str>, asked: &Value) -> AnswerableRequest {
    let body = match asked["diff"].as_str() {
        Some(diff) => diff.to_owned(),
        None => values::arguments(&asked["input"]),
    };
    AnswerableRequest {
        agent: agent.map(str::to_owned),
        key: str_of(&asked["key"]).to_owned(),
        in_full: format!("{}\n{body}", str_of(&asked["text"])),
        choices: Choices {
            always: asked["always"].as_str().map(str::to_owned),
            questions: serde_json::from_value(asked["choices"].clone()).unwrap_or_default(),
        },
    }
}

fn usage(row: &Value) -> Usage {
    Usage {
        tokens: serde_json::from_value(row["tokens"].clone()).unwrap_or_default(),
        context: row["context"].as_u64(),
        cost_usd: row["cost_usd"].as_f64(),
        ..Usage::default()
    }
}

/// What a row's totals have grown by. Its first totals may be from any day, so they are no request.
fn spent(old: &Value, new: &Value) -> Option<Charge> {
    let before = usage(old);
    let now = usage(new);
    let tokens = now.tokens?.less(before.tokens.unwrap_or_default());
    if old.is_null() || tokens.total() == 0 {
        return None;
    }
    let cost_usd =
        now.cost_usd.map(|usd| usd - before.cost_usd.unwrap_or(0.0)).filter(|usd| *usd > 0.0);
    Some(Charge { cost_usd, ..Charge::of(label(&new["model"]), tokens) })
}
