//! The snapshots that our pi and OpenCode extensions send (`bridge.ts`), as facts.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{About, Action, Ending, Fact, Parent, Question, Usage, Verb, View};

use crate::facts::Life::{Ended, Live};
use crate::facts::{Facts, Life, Translator};
use crate::values::{self, items, label, word};

/// The sending end, which both extensions have among their files.
pub const SENDER: (&str, &str) = ("bridge.ts", include_str!("bridge.ts"));

pub struct Snapshots {
    harness: &'static str,
    /// The view of a child that has no transcript.
    view: View,
    last: Value,
}

impl Snapshots {
    pub fn boxed(harness: &'static str, view: View) -> Box<dyn Translator> {
        Box::new(Self { harness, view, last: Value::Null })
    }

    fn about(&self, row: &Value, is_child: bool) -> About {
        let record = row["record"].as_str().map(str::to_owned);
        let parent = row["parent"].as_str().map_or(Parent::Main, |id| Parent::Child(id.to_owned()));
        About {
            name: label(&row["name"]),
            activity: Some(label(&row["activity"]).unwrap_or_default()),
            parent: is_child.then_some(parent),
            concurrent: (!is_child).then_some(true),
            cwd: row["cwd"].as_str().map(str::to_owned),
            model: label(&row["model"]),
            view: is_child.then_some(if record.is_some() { View::Viewer } else { self.view }),
            record,
            ..About::default()
        }
    }

    fn row(&self, agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
        let Some(now) = life(new) else {
            return facts.unknown.push(format!("status `{}`", word(&new["status"])));
        };
        let about = self.about(new, agent.is_some());
        let (before, count) = (life(old), facts.items.len());
        match (before, now) {
            (None | Some(Ended(_)), Live(_)) => facts.push(agent, Fact::Start(about)),
            // Not `Start`: after a restart of ours, its ending may be on record already.
            (None, Ended(_)) => facts.describe(agent, about),
            _ if about != self.about(old, agent.is_some()) => facts.describe(agent, about),
            _ => {}
        }
        // A status settles what came before it, so it goes first and what is open is reported again.
        let restated = before != Some(now) && now.is_live();
        if let (true, Live(status)) = (restated, now) {
            facts.push(agent, Fact::Status(status));
        }
        tools(agent, old, new, facts);
        questions(agent, if restated { &Value::Null } else { old }, new, facts);
        if facts.items.len() > count && (now.is_live() || before.is_none()) {
            facts.push(agent, Fact::Alive);
        }
        if usage(old) != usage(new) {
            facts.push(agent, Fact::Usage(usage(new)));
        }
        if new["steered"].as_u64().unwrap_or(0) > old["steered"].as_u64().unwrap_or(0) {
            facts.push(
                agent,
                Fact::Action(Action { verb: Verb::Delivered, by: self.harness.into(), text: None }),
            );
        }
        if agent.is_none() && new["reason"].is_string() && new["reason"] != old["reason"] {
            facts.turn_failed(&new["reason"]);
        }
        if let (Ended(ending), None | Some(Live(_))) = (now, before) {
            facts.end(agent, ending, &new["reason"]);
        }
    }
}

impl Translator for Snapshots {
    fn line(&mut self, snapshot: &Value, facts: &mut Facts) {
        if let Some(messages) = snapshot["messages"].as_array() {
            for message in messages {
                facts.prompt(message["agent"].as_str(), &message["prompt"]);
                facts.reply(message["agent"].as_str(), &message["reply"]);
            }
            return;
        }
        if !snapshot["agents"].is_array() {
            return facts.ignore("without `agents`", "");
        }
        self.row(None, &self.last["main"], &snapshot["main"], facts);
        let mut before: BTreeMap<_, _> =
            items(&self.last["agents"]).iter().map(|row| (word(&row["id"]), row)).collect();
        let mut alive = Vec::new();
        for row in items(&snapshot["agents"]) {
            let id = word(&row["id"]);
            let old = before.remove(id).unwrap_or(&Value::Null);
            if old != row {
                self.row(Some(id), old, row, facts);
            }
            alive.push(id.to_owned());
        }
        for (id, _) in before.iter().filter(|(_, row)| life(row).is_some_and(Life::is_live)) {
            facts.end(Some(id), Ending::Done, &Value::Null);
        }
        if self.last.is_null() {
            // Ends the children that went while no listener ran.
            facts.push(None, Fact::Roster { alive });
        }
        if self.last["viewing"] != snapshot["viewing"] {
            facts.push(
                None,
                Fact::Showing { child: snapshot["viewing"].as_str().map(str::to_owned) },
            );
        }
        self.last = snapshot.clone();
    }
}

fn life(row: &Value) -> Option<Life> {
    Life::deserialize(&row["status"]).ok()
}

fn find<'a>(list: &'a Value, field: &str, wanted: &Value) -> &'a Value {
    items(list).iter().find(|item| item[field] == *wanted).unwrap_or(&Value::Null)
}

fn tools(agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
    for tool in items(&new["tools"]) {
        let (id, name, was) =
            (word(&tool["id"]), word(&tool["name"]), find(&old["tools"], "id", &tool["id"]));
        if was.is_null() {
            facts.tool_start(agent, id, name, &tool["input"]);
        }
        if tool["state"] != "running" && tool["state"] != was["state"] {
            facts.tool_end(agent, id, tool["state"] == "failed", &Value::Null);
            facts.changed(&["edit", "write"], name, &tool["input"]);
        }
    }
}

fn questions(agent: Option<&str>, old: &Value, new: &Value, facts: &mut Facts) {
    let only_in = |one: &Value, other: &Value| -> Vec<Value> {
        let listed = items(&one["questions"]).iter();
        listed
            .filter(|question| find(&other["questions"], "key", &question["key"]).is_null())
            .cloned()
            .collect()
    };
    for settled in only_in(old, new) {
        facts.push(agent, Fact::Settled { key: word(&settled["key"]).to_owned() });
    }
    for asked in only_in(new, old) {
        let (key, answerable) = (word(&asked["key"]).to_owned(), asked["answerable"] == true);
        if answerable {
            let in_full =
                format!("{}\n{}", word(&asked["text"]), values::arguments(&asked["input"]));
            facts.requests.push((agent.map(str::to_owned), key.clone(), in_full));
        }
        let text = label(&asked["text"]).unwrap_or_default();
        facts
            .push(agent, Fact::Question(Question { key, text, answerable, ..Question::default() }));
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
