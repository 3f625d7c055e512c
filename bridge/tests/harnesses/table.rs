//! What the docs and the pins say of each harness is what its adapter declares.

use std::fs::{read_dir, read_to_string};

use serde_json::Value;
use subagents_harness::{Adapter, Support};

use crate::captures::Replay;
use crate::kit::repository;

fn row(adapter: &Adapter) -> String {
    let abilities = adapter
        .abilities
        .by_name()
        .map(|(_, support)| format!("{support:?}").to_lowercase().replace("nextcall", "next call"));
    format!(
        "| {} | {} | {} |",
        adapter.title,
        Some(adapter.tested.join(", ")).filter(|all| !all.is_empty()).unwrap_or("none".into()),
        abilities.join(" | ")
    )
}

#[test]
fn the_table_agrees_with_the_adapters() {
    let page = read_to_string(repository("docs/harnesses.md")).unwrap();
    let mut table = page
        .lines()
        .skip_while(|line| !line.starts_with("| Harness"))
        .take_while(|line| line.starts_with('|'));
    let columns = subagents_harness::ALL[0].abilities.by_name().map(|(name, _)| name).join(" | ");
    assert_eq!(
        table.next().unwrap().to_lowercase(),
        format!("| harness | version tested | {columns} |")
    );
    assert_eq!(
        table.skip(1).collect::<Vec<_>>(),
        subagents_harness::ALL.iter().map(|adapter| row(adapter)).collect::<Vec<_>>()
    );
}

#[test]
fn every_tested_version_is_pinned() {
    let pins = ["package.json", "opencode2/package.json", "requirements.txt"]
        .map(|file| read_to_string(repository("scripts/pins").join(file)).unwrap())
        .concat();
    for adapter in subagents_harness::ALL {
        for version in adapter.tested {
            let is_pin = |line: &str| {
                line.contains(adapter.name) && line.split(['"', '=']).any(|word| word == *version)
            };
            assert!(pins.lines().any(is_pin), "{} {version}", adapter.name);
        }
    }
}

/// Every agent that a harness's captures of hooks and extensions give.
fn captured_agents(harness: &'static str) -> Vec<Value> {
    let captures = read_dir(testkit::harness::recorded(harness, "captures")).into_iter().flatten();
    let hooked = captures.flatten().filter(|it| it.path().join("hooks.jsonl").exists());
    let replay = |it: std::fs::DirEntry| Replay::of(harness, it.file_name().to_str().unwrap());
    let replayed = hooked.map(|it| replay(it).with_meta_files().until(None).with_records());
    let exported = replayed.flat_map(|it| testkit::output::ndjson(&it.user.ok(&["export"])));
    exported.filter(|line| line["type"] == "agent").collect()
}

#[test]
fn the_table_says_yes_exactly_where_a_capture_shows_it() {
    type Shows = fn(&Value) -> bool;
    for adapter in subagents_harness::ALL {
        let (agents, can) = (captured_agents(adapter.name), adapter.abilities);
        let claims: [(&str, Support, Shows); 5] = [
            ("children", can.children, |_| true),
            ("nesting", can.nesting, |child| child["depth"] != 1),
            ("tools", can.tools, |child| child["tools"].as_u64() > Some(0)),
            ("tokens", can.tokens, |child| child["tokens"]["output"].as_u64() > Some(0)),
            ("view", can.view, |child| child["view"].is_string()),
        ];
        for (name, claim, shows) in claims {
            let is_seen = agents.iter().filter(|agent| agent["depth"] != 0).any(shows);
            assert_eq!(is_seen, claim == Support::Yes, "{name} of {}", adapter.name);
        }
    }
}
