use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use testkit::sandbox::require;

use crate::changes::checkout::Checkout;
use crate::rig::{HOSTILE, Rig};

#[test]
fn the_page_is_private_and_has_only_what_was_asked_for() {
    let rig = Rig::with_run();
    rig.run("replay explore -o page.html");
    let page = rig.sandbox.read("project/page.html");
    assert!(page.contains("middleware") && !page.contains("<img") && !page.contains("hunter2"));
    assert!(!page.contains("Why does login fail"), "the parent's prompt is on its child's page");
    let mode = rig.sandbox.path("project/page.html").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    let bare = rig.run("replay main -o - --no-content");
    assert!(bare.contains("Explore") && bare.contains("Grep"), "the page has no agents");
    for text in ["middleware", "refresh_token", "cargo test", "1 test failed", "/src/api", "login"]
    {
        assert!(!bare.contains(text), "{text}");
    }
}

/// Five delegations and four parallel calls in ten seconds, whose usage is read much later.
fn busy_run() -> Rig {
    let rig = Rig::starting(100);
    let mut facts = vec![(0.0, String::new(), json!({"start": {}}))];
    for nth in 0..5 {
        let at = f64::from(nth) / 5.0;
        let id = format!("spawn-{nth}");
        let call = json!({"id": id, "name": "Agent", "description": format!("Task {nth}")});
        facts.push((at, String::new(), json!({"tool_start": call})));
        facts.push((at + 0.1, String::new(), json!({"tool_end": {"id": id}})));
        facts.push((at, id.clone(), json!({"start": {"spawned_by": id}})));
        let reason = "the registry did not answer within the time that it was given";
        facts.push((1.5, id, json!({"end": {"status": "failed", "reason": reason}})));
    }
    for nth in 0..4 {
        let id = nth.to_string();
        let result = "x\n".repeat(2000);
        let call = json!({"id": id, "name": "Bash", "summary": format!("job {nth}")});
        facts.push((3.0 + f64::from(nth) / 100.0, String::new(), json!({"tool_start": call})));
        facts.push((
            7.0,
            String::new(),
            json!({"tool_end": {"id": id, "failed": nth == 1, "result": result}}),
        ));
    }
    facts.push((10.0, String::new(), json!({"end": {"status": "done", "reason": "other"}})));
    facts.push((85.0, String::new(), json!({"usage": {"cost_usd": 0.5}})));
    rig.log(facts);
    rig
}

/// Set `REPLAY_SCREENSHOTS` to a folder to keep pictures of the pages.
#[test]
#[ignore = "needs Chromium, Node and puppeteer-core"]
fn the_page_works_in_chromium() {
    let run = Rig::with_run();
    let crowd = Rig::starting(7200);
    run.log([(2.2, "review", json!({"describe": {"activity": HOSTILE}}))]);
    crowd.log([(0.0, "", json!({"start": {}}))]);
    crowd.log_crowd(500, 49);
    let mut node = Command::new(require("node"));
    node.arg("--test").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../replay/tests/page.test.cjs"));
    let busy = busy_run();
    let edited = Checkout::new();
    edited.put("src/a.rs", "one\ntwo\n");
    edited.edit("Lint", "src/a.rs", "two", "<b>2</b>");
    let pages = [("RUN", &run), ("CROWD", &crowd), ("BUSY", &busy), ("EDIT", &edited.rig)];
    for (name, rig) in pages {
        rig.run("replay main -o page.html");
        node.env(format!("{name}_PAGE"), rig.sandbox.path("project/page.html"));
    }
    let output = node.env("CHROMIUM", require("chromium")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    println!("{report}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
