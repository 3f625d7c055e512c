//! pi's two packages, in what their defaults leave out: foreground, workflow, forked and nested
//! children. One scenario of each is replayed from its capture, imported, and run for real.

use std::fs;

use serde_json::{Value, json};
use testkit::harness::pi_packages::PiWith;
use testkit::harness::recorded;
use testkit::output::listed;
use testkit::wait;

use crate::captures::Replay;
use crate::kit::{User, succeeded, text};
use crate::pi::connect;

/// For each child: its conversation in the script, and the row expected for it.
type Rows = &'static [(&'static str, &'static str)];

const SUBAGENTS: Rows = &[
    ("one", "pi > delegate done: Review the API"),
    ("fork", "pi > oracle done: Judge the plan"),
    ("broken", "pi > delegate failed: Find the tests"),
    ("outer", "pi > lead done: Plan the work"),
    ("inner", "lead > delegate done: Check the tests"),
];
const TINTINWEB: Rows = &[
    ("one", "pi > general-purpose done: Review the API"),
    ("broken", "pi > general-purpose failed: Find the tests"),
    ("outer", "pi > lead done: Plan the work"),
    ("inner", "lead > general-purpose done: Check the tests"),
];

/// Asserts that every agent but the main agent is one of `rows`, with its billed output tokens.
#[track_caller]
fn assert_children(agents: &[Value], rows: Rows, billed: impl Fn(&str) -> u64) {
    let mut found = Vec::new();
    for child in agents {
        let Some(parent) = agents.iter().find(|agent| agent["id"] == child["parent"]) else {
            continue;
        };
        let task = text(&child["activity"]).rsplit("]] ").next().unwrap();
        let [parent, name, status] = [&parent["name"], &child["name"], &child["status"]].map(text);
        found.push((
            format!("{parent} > {name} {status}: {task}"),
            child["tokens"]["output"].as_u64(),
        ));
    }
    let mut wanted = Vec::new();
    for &(conversation, row) in rows {
        let tokens = billed(conversation);
        wanted.push((row.to_owned(), (tokens > 0).then_some(tokens)));
    }
    found.sort();
    wanted.sort();
    assert_eq!(found, wanted);
    assert_eq!(agents.len(), rows.len() + 1);
}

fn history(user: &User) -> Vec<Value> {
    listed(&user.output(&["history", "--json"]), "agents")
}

#[test]
fn each_packages_capture_gives_its_children_live_and_imported() {
    for (scenario, rows) in [("pi-subagents", SUBAGENTS), ("tintinweb", TINTINWEB)] {
        let replay = Replay::of("pi", scenario).whole();
        let billed = |name: &str| replay.capture.billed(name)["output"].as_u64().unwrap();
        assert_children(&replay.user.agents(), rows, billed);
        replay.assert_failed("Find the tests");
        let id = replay.user.id("Review the API", "done");
        let recorded_live = history(&replay.user);
        assert_eq!(recorded_live.iter().find(|agent| agent["id"] == id).unwrap()["tools"], 2);

        let mut later = User::new();
        let home = recorded("pi", "captures").join(scenario).join("home/.pi/agent");
        later.sandbox.set("PI_CODING_AGENT_DIR", home);
        later.sandbox.configure("config.toml", "[history]\nmax_age_days = 100000\n");
        later.ok(&["import"]);
        assert_children(&history(&later), rows, billed);
    }
}

fn run(scenario: &str, rows: Rows) {
    let scenarios = fs::read(recorded("pi", "scenarios").with_extension("json")).unwrap();
    let scenario = &serde_json::from_slice::<Value>(&scenarios).unwrap()[scenario];
    let (user, model) = connect(serde_json::from_value(scenario["script"].clone()).unwrap());
    PiWith::link_packages(&user.sandbox);
    for (path, contents) in scenario["files"].as_object().unwrap() {
        user.sandbox.write(path, text(contents));
    }
    succeeded(&user.sandbox.command("pi").args(["-p", "[[main]] Go"]).output().unwrap());
    user.wait_for("pi", "done");
    assert_children(&user.agents(), rows, |name| model.billed(name).output);
    // The first child does not load our extension, so nobody read its file before it wrote.
    let unseen = ("Review the API", json!([["notes.md", "unseen"]]));
    for (task, wanted) in [unseen, ("Plan the work", json!([["plan.md", null]]))] {
        let id = user.id(task, "done");
        wait::until(|| {
            let files = listed(&user.output(&["changes", &id, "--json"]), "files");
            let found: Value =
                files.iter().map(|file| json!([file["path"], file["missing"]])).collect();
            if found == wanted { Ok(()) } else { Err(format!("{wanted}, not {files:?}")) }
        });
    }
}

#[test]
#[ignore = "needs pi"]
fn pi_subagents_runs_every_kind_of_child() {
    run("pi-subagents", SUBAGENTS);
}

#[test]
#[ignore = "needs pi"]
fn tintinweb_runs_every_kind_of_child() {
    run("tintinweb", TINTINWEB);
}
