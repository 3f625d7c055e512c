//! An adapter to copy, for a harness `acme` whose hooks send
//! `{"event": "start", "session": "s1", "agent": "a1", "role": "Reviewer"}`.

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact};

use crate::facts::Facts;
use crate::values::{label, str_of};
use crate::{Abilities, Adapter, Environment, HookReport, Support};

pub const ADAPTER: Adapter = Adapter {
    name: "acme",
    title: "Acme",
    programs: &["acme"],
    abilities: Abilities { children: Support::Unverified, ..Abilities::NONE },
    own_controls: "Esc in its pane",
    hook: Some(translate),
    ..Adapter::DEFAULT
};

fn translate(_: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let session = hook["session"].as_str().context("`session` is missing")?;
    let child = hook["agent"].as_str();
    let event = str_of(&hook["event"]);

    let mut facts = Facts::default();
    match event {
        "start" => {
            let about = About { name: label(&hook["role"]), ..About::default() };
            facts.push(child, Fact::Start(about));
        }
        "stop" => facts.end(child, Ending::Done, &Value::Null),
        other => facts.ignore(other, &[]),
    }
    facts.check_fields(&hook, &["event", "session", "agent", "role"]);
    Ok(HookReport { locate: event == "start", ..HookReport::new(session, facts) })
}

#[test]
fn a_start_names_its_child() {
    let json = r#"{"event": "start", "session": "s1", "agent": "a1", "role": "Reviewer"}"#;
    let report = ADAPTER.hook.unwrap()(&Environment::empty(), json).unwrap();
    let start = Fact::Start(About { name: Some("Reviewer".into()), ..About::default() });
    assert_eq!(report.root, "s1");
    assert_eq!(report.facts.items, [(Some("a1".into()), start)]);
}
