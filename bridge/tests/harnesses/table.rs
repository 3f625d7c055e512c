//! What the docs and the pins say of each harness is what its adapter declares.

use std::fs::read_to_string;

use subagents_harness::Adapter;

use crate::kit::repository;

fn row(adapter: &Adapter) -> String {
    let abilities = adapter
        .abilities
        .by_name()
        .map(|(_, support)| format!("{support:?}").to_lowercase().replace("nextcall", "next call"));
    let tested = if adapter.tested.is_empty() { "none".into() } else { adapter.tested.join(", ") };
    format!("| {} | {tested} | {} |", adapter.title, abilities.join(" | "))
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
