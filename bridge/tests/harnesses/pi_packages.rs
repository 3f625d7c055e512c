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

/// Each child as its conversation, which begins its task or names it, and its row.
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

/// Every agent but the one main agent is a row, with the output tokens that it was billed.
#[track_caller]
fn assert_children(agents: &[Value], rows: Rows, billed: impl Fn(&str) -> u64) {
    let line = |child: &Value| {
        let parent = agents.iter().find(|it| it["id"] == child["parent"])?;
        let task = text(&child["activity"]).rsplit("]] ").next()?;
        let [parent, name, status] = [&parent["name"], &child["name"], &child["status"]].map(text);
        Some((format!("{parent} > {name} {status}: {task}"), child["tokens"]["output"].as_u64()))
    };
    let mut found: Vec<_> = agents.iter().filter_map(line).collect();
    let wanted = |&(name, row): &(_, &str)| (row.to_owned(), Some(billed(name)).filter(|n| *n > 0));
    let mut wanted: Vec<_> = rows.iter().map(wanted).collect();
    found.sort();
    wanted.sort();
    assert_eq!((found, agents.len()), (wanted, rows.len() + 1));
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
        let (id, recorded_live) = (replay.user.id("Review the API", "done"), history(&replay.user));
        assert_eq!(recorded_live.iter().find(|it| it["id"] == id).unwrap()["tools"], 2);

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
    // The first of these does not load our extension, so nobody read its file before it wrote.
    let unseen = ("Review the API", json!([["notes.md", "unseen"]]));
    for (task, wanted) in [unseen, ("Plan the work", json!([["plan.md", null]]))] {
        let id = user.id(task, "done");
        wait::until(|| {
            let files = listed(&user.output(&["changes", &id, "--json"]), "files");
            let found: Value = files.iter().map(|it| json!([it["path"], it["missing"]])).collect();
            (found == wanted).then_some(()).ok_or(format!("{wanted}, not {files:?}"))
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
