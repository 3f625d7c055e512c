//! Acting on one child of three. What the model was sent shows whom an order reached.

use testkit::harness::{Harness, Task};
use testkit::{Script, Step, bridge, wait};

use crate::run::{BINARY, Run};
use crate::scenarios::{ONE, TWO, delegating};

pub const THREE: Task = Task { conversation: "three", title: "Read the docs" };
/// Part of what a parent is told of a child that a person stopped.
pub const STOPPED: &str = "A person, the user, stopped";
const MESSAGE: &str = "mind the walrus";

/// Two calls and an end. The first call waits at a gate that is named after the conversation.
pub fn working(harness: &dyn Harness, task: Task) -> Vec<Step> {
    let last = harness.finish(&format!("Report {}.", task.conversation));
    vec![harness.work().after(task.conversation), harness.work(), last]
}

/// Children one and three are `working`, and child two takes these steps.
pub fn script(harness: &dyn Harness, two: Vec<Step>) -> Script {
    Script::default()
        .with("main", delegating(harness, &[ONE, TWO, THREE]))
        .with("one", working(harness, ONE))
        .with("two", two)
        .with("three", working(harness, THREE))
}

/// Returns once each child is at its gate. Child two's steps must have the gate `two`.
pub fn three(harness: &dyn Harness, two: Vec<Step>) -> Run<'_> {
    at_gates(Run::start(harness, script(harness, two), [ONE, TWO, THREE].map(Into::into).into()))
}

pub fn at_gates(run: Run) -> Run {
    for gate in ["one", "two", "three"] {
        run.model.reach(gate);
    }
    run.check();
    run
}

impl Run<'_> {
    /// Runs a command as a person at a terminal, who has no key.
    pub fn command(&self, words: &[&str]) -> Result<String, String> {
        bridge::at_terminal(self.session.sandbox.command(BINARY).args(words))
    }

    /// Runs `VERB ID REST…` for a child.
    #[track_caller]
    pub fn order(&self, verb: &str, task: Task, rest: &[&str]) -> String {
        let child = self.child(task);
        assert!(child["can"].as_array().unwrap().contains(&verb.into()), "{child:#}");
        self.command(&[&[verb, child["id"].as_str().unwrap()], rest].concat()).unwrap()
    }

    #[track_caller]
    pub fn wait_status(&self, task: Task, status: &str) {
        wait::until(|| {
            let child = self.child(task);
            if child["status"] == status { Ok(()) } else { Err(format!("{status}, not {child:#}")) }
        });
    }

    /// Lets child two through a gate, and waits until its request can be answered from here.
    #[track_caller]
    pub fn wait_held(&self, gate: &str) {
        self.model.reach(gate);
        self.model.release(gate);
        wait::until(|| {
            let child = self.child(TWO);
            if child["can"][0] == "answer" {
                Ok(())
            } else {
                Err(format!("a held request: {child:#}"))
            }
        });
    }

    /// Moves the focus to a new pane beside the harness's.
    pub fn look_away(&self) {
        self.session.action("new-pane --direction down");
        self.session.client.wait_rows(&["▌·"]);
        self.session.wait_told();
    }

    /// Lets children one and three run to their end, and checks that no order reached them.
    #[track_caller]
    pub fn finish_others(&self) {
        for gate in ["one", "three"] {
            self.model.release(gate);
        }
        for task in [ONE, THREE] {
            self.wait_status(task, "done");
            let name = task.conversation;
            assert!(self.model.requests(name).len() >= 3, "{name} was cut short");
            assert!(!self.model.heard(name, MESSAGE) && !self.model.heard(name, STOPPED), "{name}");
        }
    }

    #[track_caller]
    pub fn wait_heard(&self, conversation: &str, text: &str) {
        let what = format!("{conversation} to be sent {text:?}");
        wait::that(&what, || self.model.heard(conversation, text));
    }
}

pub fn steer(harness: &dyn Harness) {
    let run = three(harness, working(harness, TWO));
    run.order("steer", TWO, &[MESSAGE]);
    run.model.release("two");
    run.wait_status(TWO, "done");
    run.finish_others();
    assert!(run.model.heard("two", MESSAGE) && !run.model.heard("main", MESSAGE));
    run.wait_heard("main", "Report two.");
    assert!(!run.model.heard("main", STOPPED));
}

#[track_caller]
pub fn cancel_two(run: &Run) {
    run.order("cancel", TWO, &["--yes"]);
    run.model.release("two");
    run.wait_status(TWO, "cancelled");
    run.finish_others();
    run.wait_heard("main", STOPPED);
    assert_eq!(run.child(TWO)["status"], "cancelled");
    assert!(!run.model.heard("main", "Report two."));
}
