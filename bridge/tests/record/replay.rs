use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};
use testkit::sandbox::require;

use crate::changes::checkout::Checkout;
use crate::cost::{input, write};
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

const AREAS: [&str; 12] = [
    "login", "billing", "search", "uploads", "email", "admin", "reports", "exports", "webhooks",
    "teams", "audit", "themes",
];
const LONG_REASON: &str = "API error: the server closed the stream before the reply was complete";

/// Twelve children of one type that cost $0.0150 with their parent, and a child with a long name
/// that failed. The parent changes many files with long paths, and has no diff for any.
fn survey() -> Rig {
    let rig = Rig::starting(100);
    rig.log([(0.0, "", json!({"start": {}})), (1.0, "", json!({"usage": {"cost_usd": 0.003}}))]);
    for (area, nth) in AREAS.into_iter().zip(1..) {
        let start = json!({"name": "Explore", "activity": format!("Map the {area} code")});
        rig.log([
            (f64::from(nth), area, json!({"start": start})),
            (20.0, area, json!({"usage": {"cost_usd": 0.001}})),
            (20.0 + f64::from(nth), area, json!({"end": {"status": "done"}})),
        ]);
    }

    let folder = "packages/server/src/modules/accounts/".repeat(5);
    let files = (0..20).map(
        |nth| json!({"path": format!("/src/api/{folder}handler_{nth}.rs"), "kind": "modified", "missing": "unseen"}),
    );
    let summary =
        "packages/server/src/modules/accounts/sessions/tokens/refresh/rotation/handler_0.rs";
    let call =
        json!({"id": "edit", "name": "Edit", "summary": summary, "input": "rename the walrus"});
    let edited =
        json!({"id": "e", "call": "edit", "root": "/src/api", "files": Value::from_iter(files)});
    let name = "reviewer-of-the-database-migrations-and-of-everything-that-depends-on-them";
    rig.log([
        (13.0, "long", json!({"start": {"name": name}})),
        (14.0, "long", json!({"end": {"status": "failed", "reason": LONG_REASON}})),
        (35.0, "", json!({"tool_start": call})),
        (37.0, "", json!({"edited": edited})),
        (37.0, "", json!({"tool_end": {"id": "edit", "result": "the narwhal was updated"}})),
        (40.0, "", json!({"end": {"status": "done"}})),
    ]);
    rig
}

/// An imported session of 20 minutes with a compaction. It is idle from minute 1 to minute 18.
fn imported_session() -> Rig {
    let rig = Rig::starting(3600);
    let at_minute = |minute: i64, mut line: Value| {
        let at = jiff::Timestamp::from_microsecond(rig.start.0 + minute * 60_000_000).unwrap();
        line["timestamp"] = at.to_string().into();
        line
    };
    let prompt = json!({"type": "user", "message": {"content": "Go on"}});
    let reply = |id| input(id, "claude-opus-4-8", 1000);
    let stated = crate::cost::total("claude-opus-4-8", 5000, 0.025);
    let main = [(0, prompt.clone()), (1, reply("1")), (18, prompt), (20, reply("2")), (20, stated)];
    write(&rig, "main.jsonl", &main.map(|(minute, line)| at_minute(minute, line)));
    write(&rig, "main/subagents/agent-acompact-1f2e3d.jsonl", &[at_minute(19, reply("3"))]);
    rig.run("import");
    rig
}

#[test]
fn trace_gives_each_childs_task_and_costs_that_add_up() {
    let trace = survey().run("trace main");
    let rows: Vec<_> = trace.lines().skip(1).collect();
    assert!(rows[0].contains(" $0.0030  $0.0150+ "), "{trace}");
    for (row, area) in rows[1..].iter().zip(AREAS) {
        assert!(row.contains(&format!("Explore: Map the {area} code ")), "{trace}");
        assert!(row.contains(" $0.0010 "), "{trace}");
    }
    assert!(trace.contains(LONG_REASON), "{trace}");
    assert!(imported_session().run("trace main").contains("└ Compaction "));
}

#[test]
fn a_page_without_content_has_no_task() {
    let rig = survey();
    assert!(rig.run("replay main -o -").contains("Map the billing code"));
    let bare = rig.run("replay main -o - --no-content");
    for text in ["Map the", "walrus", "narwhal", "handler_"] {
        assert!(!bare.contains(text), "{text}");
    }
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
    let survey = survey();
    survey.run("replay main -o bare.html --no-content");
    node.env("BARE_PAGE", survey.sandbox.path("project/bare.html"));
    let imported = imported_session();
    let pages = [
        ("RUN", &run),
        ("CROWD", &crowd),
        ("BUSY", &busy),
        ("EDIT", &edited.rig),
        ("SURVEY", &survey),
        ("IMPORTED", &imported),
    ];
    for (name, rig) in pages {
        rig.run("replay main -o page.html");
        node.env(format!("{name}_PAGE"), rig.sandbox.path("project/page.html"));
    }
    let output = node.env("CHROMIUM", require("chromium")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    println!("{report}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
