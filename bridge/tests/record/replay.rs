use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use testkit::sandbox::require;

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

/// Set `REPLAY_SCREENSHOTS` to a folder to keep pictures of the pages.
#[test]
#[ignore = "needs Chromium, Node and puppeteer-core"]
fn the_page_works_in_chromium() {
    let (run, crowd) = (Rig::with_run(), Rig::starting(7200));
    run.log([(2.2, "review", json!({"describe": {"activity": HOSTILE}}))]);
    crowd.log([(0.0, "", json!({"start": {}}))]);
    crowd.log_crowd(500, 49);
    let mut node = Command::new(require("node"));
    node.arg("--test").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../replay/tests/page.test.cjs"));
    for (variable, rig) in [("RUN_PAGE", &run), ("CROWD_PAGE", &crowd)] {
        rig.run("replay main -o page.html");
        node.env(variable, rig.sandbox.path("project/page.html"));
    }
    let output = node.env("CHROMIUM", require("chromium")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    println!("{report}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
