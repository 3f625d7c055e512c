//! What the docs and the pins say of each harness is what its adapter declares.

use std::fs::read_to_string;

use zellij_subagents::adapters::{self, Adapter};

use crate::kit::repository;

fn row(adapter: &Adapter) -> String {
    let abilities =
        adapter.abilities.by_name().map(|(_, support)| format!("{support:?}").to_lowercase());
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
    let columns = adapters::ALL[0].abilities.by_name().map(|(name, _)| name).join(" | ");
    assert_eq!(
        table.next().unwrap().to_lowercase(),
        format!("| harness | version tested | {columns} |")
    );
    assert_eq!(
        table.skip(1).collect::<Vec<_>>(),
        adapters::ALL.iter().map(|adapter| row(adapter)).collect::<Vec<_>>()
    );
}

#[test]
fn every_tested_version_is_pinned_and_has_captures() {
    let pins = ["package.json", "opencode2/package.json", "requirements.txt"]
        .map(|file| read_to_string(repository("scripts/pins").join(file)).unwrap())
        .concat();
    let tested = adapters::ALL.iter().flat_map(|it| it.tested.iter().map(move |one| (it, one)));
    for (adapter, version) in tested {
        assert!(
            pins.lines().any(|line| line.contains(adapter.name) && line.contains(version)),
            "{}",
            adapter.name
        );
        assert!(
            repository("bridge/tests/captures").join(adapter.name).is_dir(),
            "{}",
            adapter.name
        );
    }
}
