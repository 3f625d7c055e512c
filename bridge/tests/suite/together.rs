//! Three harnesses at work in one session.

use testkit::harness::claude::Claude;
use testkit::harness::codex::Codex;
use testkit::harness::opencode::OpenCode;
use testkit::harness::{Harness, Task};
use testkit::zellij::Session;
use testkit::{Model, Sandbox, Script};

use crate::run::{BINARY, connect};
use crate::scenarios::{delegating, held};

const BACK: &str = "Back to main agent";

/// A harness, the task of a child that stays at work, and the task of a child that ends first.
type Pane = (&'static dyn Harness, [Task; 2]);

const fn task(conversation: &'static str, title: &'static str) -> Task {
    Task { conversation, title }
}

const PANES: [Pane; 3] = [
    (&Claude, [task("a", "Map the routes"), task("b", "Lint the API")]),
    (&Codex, [task("c", "Check the tests"), task("d", "Read the logs")]),
    (&OpenCode::V2, [task("e", "Review the docs"), task("f", "Sort the issues")]),
];

/// The sidebar's lines from a harness's row, which shows its session's title, to its tab's end.
fn block(session: &Session, harness: &str) -> String {
    let nth = PANES.iter().position(|(other, _)| other.name() == harness).unwrap();
    let lines = session.client.sidebar();
    let mut mains = lines.iter().enumerate().filter(|(_, line)| line.chars().nth(1) == Some('●'));
    let first = mains.nth(nth).map_or(lines.len(), |(at, _)| at);
    let own = lines.into_iter().skip(first);
    own.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[test]
#[ignore = "needs Claude Code, Codex, OpenCode 2 and Zellij"]
fn each_child_is_under_its_own_pane_with_its_true_status_and_opens_its_own_view() {
    let mut script = Script::default();
    for (harness, tasks) in PANES {
        script = script.with(harness.name(), delegating(harness, &tasks));
        for task in tasks {
            script = held(script, harness, task);
        }
    }
    let mut sandbox = Sandbox::new();
    let model = Model::start(script);
    for (harness, _) in PANES {
        connect(harness, &mut sandbox, &model);
    }
    let session = Session::start(sandbox, BINARY);
    let client = &session.client;
    for (nth, (harness, tasks)) in PANES.into_iter().enumerate() {
        if nth > 0 {
            session.action("new-tab");
            client.wait_rows(&["▌·"]);
            client.wait_pane(testkit::zellij::PROMPT);
        }
        client.submit(harness.name());
        harness.wait_ready(client, true);
        client.submit(&format!("[[{}]] Go", harness.name()));
        client.wait_until("both children to begin", || {
            tasks.iter().all(|task| model.requests(task.conversation).len() == 2)
        });
    }

    let shows = |harness: &dyn Harness, tasks: &[Task]| {
        client.wait_until(&format!("{tasks:?} at work under {}", harness.name()), || {
            let block = block(&session, harness.name());
            let at_work = block.lines().skip(1).filter(|line| line.contains(['●', '◌']));
            at_work.count() == tasks.len() && tasks.iter().all(|task| block.contains(task.title))
        });
    };
    for (harness, tasks) in PANES {
        shows(harness, &tasks);
    }
    for (harness, [stays, ends]) in PANES {
        model.release(ends.conversation);
        shows(harness, &[stays]);
        assert!(!client.sidebar().concat().contains(ends.title));
    }
    for (harness, [stays, _]) in PANES {
        client.click(stays.title);
        client.wait_pane(BACK);
        client.wait_pane(&stays.prompt());
        client.wait_until("its tab's row to be the active one", || {
            block(&session, harness.name()).starts_with('▌')
        });
        client.click_in_panes(BACK);
        client.wait_until("its main agent", || {
            let pane = client.panes();
            !pane.contains(BACK) && pane.contains(&format!("[[{}]] Go", harness.name()))
        });
    }
}
