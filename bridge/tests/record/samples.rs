//! Files of each stored format's first version, which every later program must still read.

use std::fs;
use std::path::Path;

use testkit::output::ndjson;
use testkit::sandbox::files_below;
use zellij_subagents::store::panes;
use zellij_subagents::system::{Paths, System};

use crate::rig::Rig;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(SAMPLES).join(name)).unwrap()
}

fn assert_exports_the_sample(rig: &Rig) {
    rig.sandbox.configure("prices.toml", str::from_utf8(&sample("prices-v1.toml")).unwrap());
    assert_exports(rig, "export-v1.ndjson");
}

/// Fields may have been added since, but each one of the sample must still have its value.
fn assert_exports(rig: &Rig, name: &str) {
    let expected = ndjson(str::from_utf8(&sample(name)).unwrap());
    let exported = ndjson(&rig.run("export"));
    assert_eq!(exported.len(), expected.len());
    for (exported, expected) in exported.iter().zip(&expected) {
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(exported.get(field), Some(value), "{field} of {exported}");
        }
    }
}

#[test]
fn a_version_1_journal_is_read() {
    let rig = Rig::starting(0);
    rig.sandbox.write("state/journal/current.ndjson", sample("journal-v1.ndjson"));
    assert_exports_the_sample(&rig);
}

#[test]
fn a_version_1_history_is_read_searched_and_added_to() {
    let rig = Rig::starting(0);
    rig.sandbox.write("state/history.db", sample("history-v1.db"));
    assert_exports_the_sample(&rig);
    assert_eq!(rig.names("history middleware walrus"), ["Explore"]);
    rig.log([(0.0, "new", serde_json::json!({"start": {"name": "New"}}))]);
    assert_eq!(rig.names("history new"), ["New"]);
}

/// Of its two runs, one is in the history and the checkpoint, and the other in the journal alone.
fn with_state_folder_of(release: &str) -> Rig {
    let rig = Rig::starting(0);
    let folder = Path::new(SAMPLES).join(release);
    for file in files_below(&folder.join("state")) {
        rig.sandbox.write(file.strip_prefix(&folder).unwrap(), fs::read(&file).unwrap());
    }
    rig
}

#[test]
fn a_whole_state_folder_of_073d005_opens() {
    let rig = with_state_folder_of("073d005");
    assert!(rig.run("key list").contains("sam"));
    assert_exports(&rig, "073d005/export.ndjson");
    assert_eq!(rig.names("history greeted"), ["Review", "Explore"]);
    assert!(rig.run("diff 8wmtmvvxp93d").ends_with("-print(\"hello\")\n+print(\"walrus\")\n"));
    assert!(rig.run("diff sasv58v72e3g").ends_with("-print(\"walrus\")\n+print(\"narwhal\")\n"));

    let system = System::at(Paths { state: rig.sandbox.state(), ..Paths::default() });
    let sessions = panes::sessions(system);
    assert_eq!(sessions[0].name, "work");
    assert_eq!(sessions[0].panes[0].agent.to_string(), "7hfyssxyb7ej");
}

#[test]
fn a_whole_state_folder_of_ec1ec09_opens() {
    let rig = with_state_folder_of("ec1ec09");
    assert!(rig.run("key list").contains("sam"));
    assert!(rig.run("node list").starts_with("box"));
    assert_exports(&rig, "ec1ec09/export.ndjson");
    assert_eq!(rig.names("history middleware"), ["Review", "Explore"]);
    let doctor = rig.command("doctor --all").output().unwrap();
    assert!(String::from_utf8_lossy(&doctor.stdout).contains("Unheard"));
}

#[test]
fn a_history_of_073d005_opens_whole_and_keeps_its_spending_through_a_prune() {
    let mut rig = Rig::starting(0);
    rig.sandbox.set("TZ", "UTC").write("state/history.db", sample("073d005-history/history.db"));
    assert_exports(&rig, "073d005-history/export.ndjson");

    let usage = |by: &str| ndjson(&rig.run(&format!("usage --since 2026-01-01 --json --by {by}")));
    let by_name = usage("name");
    assert_eq!(by_name[0]["rows"][1]["key"]["name"], "Subagent");
    rig.run("prune --max-age-days 0");
    assert!(!rig.holds("walrus"));
    assert_eq!(usage("name"), by_name);
    assert_eq!(
        usage("day,model"),
        ndjson(str::from_utf8(&sample("073d005-history/usage.json")).unwrap())
    );
}
