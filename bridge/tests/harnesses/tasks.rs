//! `task` and `ask`.

use std::process::Stdio;

use testkit::process;
use testkit::sandbox::files_below;
use testkit::wait;

use crate::kit::{User, succeeded};

#[test]
fn a_task_starts_changes_ends_and_can_start_again() {
    let user = User::new();
    user.ok(&["task", "lint", "running", "Reading routes.rs", "--name", "Lint the API"]);
    user.ok(&["task", "part", "In Progress", "--parent", "lint"]);
    succeeded(&user.feed(&["report"], r#"{"agents": []}"#));
    user.ok(&["task", "lint", "WAITING"]);
    assert_eq!(user.tree()[1..], ["  Lint the API: waiting", "    part: running"]);
    assert_eq!(user.agent("Lint the API")["activity"], "Reading routes.rs");
    user.ok(&["task", "part", "failed", "3 errors"]);
    assert_eq!(user.wait_for("part", "failed")["reason"], "3 errors");
    user.ok(&["task", "part", "running"]);
    assert_eq!(user.tree()[2], "    part: running");
}

#[test]
fn a_bad_update_is_refused_and_changes_nothing() {
    let mut user = User::new();
    user.ok(&["task", "a", "running"]);
    user.ok(&["task", "b", "running", "--parent", "a"]);
    let before = user.tree();
    assert!(user.fails(&["task", "a", "dancing"]).contains("running, waiting, idle, done"));
    assert!(user.fails(&["task", "", "running"]).contains("empty"));
    assert!(user.fails(&["task", &"x".repeat(257), "running"]).contains("256"));
    assert!(user.fails(&["task", "a", "running", "--parent", "b"]).contains("cycle"));
    let elsewhere = user.agent("a")["id"].as_str().unwrap().to_owned();
    user.sandbox.set("ZELLIJ_PANE_ID", "4");
    assert!(
        user.fails(&["task", "c", "running", "--parent", &elsewhere]).contains("not in this pane")
    );
    assert_eq!(user.tree(), before);
}

#[test]
fn the_depth_limit_is_refused() {
    let user = User::new();
    user.ok(&["task", "t1", "running"]);
    for depth in 2..=32 {
        user.ok(&["task", &format!("t{depth}"), "running", "--parent", &format!("t{}", depth - 1)]);
    }
    assert!(
        user.fails(&["task", "t33", "running", "--parent", "t32"]).contains("depth limit of 32")
    );
}

#[test]
fn a_task_that_is_never_ended_ends_with_its_caller() {
    let user = User::new();
    user.ok(&["run", "--name", "caller", "--", "zellij-subagents", "task", "left", "running"]);
    assert_eq!(user.tree(), ["caller: done", "  left: lost"]);
}

#[test]
fn an_unanswered_question_is_never_a_yes_and_is_taken_down() {
    let user = User::new();
    user.ok(&["task", "deploy", "running"]);
    assert_eq!(
        user.output(&["ask", "Go?", "--id", "deploy", "--timeout", "0.1"]).status.code(),
        Some(124)
    );
    assert_eq!(user.agent("deploy")["status"], "running");
    let mut asking = user.command(&["ask", "Really?", "--id", "deploy"]).spawn().unwrap();
    assert_eq!(user.wait_for("deploy", "waiting")["question"], "Really?");
    process::signal(asking.id(), "TERM");
    assert!(!asking.wait().unwrap().success());
    assert_eq!(user.agent("deploy")["status"], "running");
    assert!(user.fails(&["ask", "Go?", "--timeout", "soon"]).contains("number of seconds"));
    assert!(user.fails(&["ask", " "]).contains("empty"));
}

#[test]
fn ask_exits_with_a_persons_answer() {
    let user = User::new();
    for (answer, code) in [("yes", 0), ("no", 1)] {
        let asking = user
            .command(&["ask", "Deploy?", "--id", "deploy"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        user.act(&["answer", &user.id("deploy", "waiting"), answer, "to staging"]);
        let output = asking.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert_eq!(output.stdout, b"to staging\n");
    }
}

#[test]
#[ignore = "slow"]
fn of_two_answers_at_once_one_wins_and_the_other_is_told_so() {
    let user = User::new();
    let key = user.key("edit");
    let in_folder = |name: &str| files_below(&user.sandbox.state().join("door").join(name)).len();
    for round in 0..5 {
        let mut asking = user.command(&["ask", "Deploy?", "--id", "deploy"]).spawn().unwrap();
        let id = user.id("deploy", "waiting");
        // While `ask` is stopped, both answers find the request open.
        process::signal(asking.id(), "STOP");
        let [yes, no] = std::thread::scope(|scope| {
            let answer = |word| user.with_key(&key, &["answer", &id, word]);
            let answers = ["yes", "no"].map(|word| scope.spawn(move || answer(word)));
            wait::that("an answer", || in_folder("orders") > 0);
            std::thread::sleep(std::time::Duration::from_millis(300));
            process::signal(asking.id(), "CONT");
            answers.map(|answer| answer.join().unwrap())
        });
        let is_allowed = asking.wait().unwrap().success();
        assert_eq!([yes.is_ok(), no.is_ok()], [is_allowed, !is_allowed], "round {round}");
        let told = yes.and(no).unwrap_err();
        let has_lost =
            ["came first", "not asking", "settled"].iter().any(|words| told.contains(words));
        assert!(has_lost, "{told}");
    }
}
