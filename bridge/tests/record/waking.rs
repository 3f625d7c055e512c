//! Readers are woken under the rules of macOS, where an append raises no event on its folder.
//!
//! Linux tells only the folder through which a file was opened. So these tests append through a
//! second hard link in another folder, and the reader's folder hears nothing on either system.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};
use subagents_core::Agent;
use testkit::{Sandbox, bridge, wait};
use zellij_subagents::monitor::{Change, Mode, Monitor};
use zellij_subagents::store::{Journal, LiveRegistry};
use zellij_subagents::system::{Paths, System};

use crate::rig::{BINARY, Rig};

/// A monitor that looks only when it has been woken, as the relay's does.
struct Reader {
    monitor: Monitor,
    woken: Receiver<()>,
}

impl Reader {
    fn start(sandbox: &Sandbox) -> Self {
        let paths = Paths { state: sandbox.state(), home: sandbox.home(), ..Paths::default() };
        let mut monitor = Monitor::new(System::at(paths), Mode::Read).unwrap();
        let (wake, woken) = mpsc::channel();
        monitor.watch(move || _ = wake.send(()));
        monitor.refresh(|_| {}).unwrap();
        Self { monitor, woken }
    }

    #[track_caller]
    fn wait_for(&mut self, what: &str, is_wanted: impl Fn(&Agent) -> bool) {
        wait::that(what, || {
            while self.woken.try_recv().is_ok() {
                self.monitor.refresh(|_| {}).unwrap();
            }
            self.monitor.agents().iter().any(&is_wanted)
        });
    }
}

/// Makes a second state folder, whose journal is a hard link to the sandbox's.
fn state_elsewhere(sandbox: &Sandbox, name: &str) -> PathBuf {
    let elsewhere = sandbox.path(name);
    fs::create_dir_all(elsewhere.join("journal")).unwrap();
    let current = "journal/current.ndjson";
    fs::hard_link(sandbox.state().join(current), elsewhere.join(current)).unwrap();
    elsewhere
}

fn child(name: &str) -> Value {
    json!({"agent_id": name, "agent_type": name})
}

#[test]
fn a_childs_start_or_end_changes_only_it_and_its_main_agent() {
    let sandbox = Sandbox::new();
    let hook = |event, name: &str| {
        let mut fields = child(name);
        fields["transcript_path"] = json!(sandbox.path("main.jsonl"));
        bridge::hook(sandbox.command(BINARY), "main", event, fields);
    };
    for number in 0..5 {
        hook("SubagentStart", &format!("Sibling {number}"));
    }
    let mut monitor = Reader::start(&sandbox).monitor;

    for event in ["SubagentStart", "SubagentStop"] {
        hook(event, "Visitor");
        let mut changed = BTreeSet::new();
        let note = |change: Change| {
            changed.extend(change.changed_agents().map(|agent| agent.name.clone()));
        };
        monitor.refresh(note).unwrap();
        assert_eq!(Vec::from_iter(changed), ["Visitor", "claude"]);
        assert_eq!(monitor.agents(), monitor.live.registry.tree());
    }
}

#[test]
fn new_children_show_before_and_after_the_journal_is_sealed_or_deleted() {
    let sandbox = Sandbox::new();
    let mut reader = Reader::start(&sandbox);

    for stage in ["Fresh", "Sealed", "Deleted"] {
        match stage {
            "Sealed" => Journal::in_state(sandbox.state()).rotate_past(0).unwrap(),
            "Deleted" => fs::remove_dir_all(sandbox.state()).unwrap(),
            _ => {}
        }
        bridge::hook(sandbox.command(BINARY), "main", "SubagentStart", child(stage));
        reader.wait_for(stage, |agent| agent.name == stage);

        let elsewhere = state_elsewhere(&sandbox, stage);
        for number in 1..=3 {
            let name = format!("{stage} {number}");
            let mut hook = sandbox.command(BINARY);
            hook.env("ZELLIJ_SUBAGENTS_STATE_DIR", &elsewhere);
            bridge::hook(hook, "main", "SubagentStart", child(&name));
            reader.wait_for(&name, |agent| agent.name == name);
        }
    }
}

#[test]
fn tokens_show_as_a_harness_appends_to_a_transcript_that_it_keeps_open() {
    let sandbox = Sandbox::new();
    let transcript = sandbox.write("home/projects/main.jsonl", "");
    fs::hard_link(&transcript, sandbox.path("tmp/link")).unwrap();
    let mut writer = fs::File::options().append(true).open(sandbox.path("tmp/link")).unwrap();
    let prompt = json!({"prompt": "Go", "transcript_path": transcript});
    bridge::hook(sandbox.command(BINARY), "main", "UserPromptSubmit", prompt);
    let mut reader = Reader::start(&sandbox);

    for replies in 1..=3 {
        let usage = json!({"input_tokens": 1, "output_tokens": 100});
        let message = json!({"id": replies.to_string(), "content": [], "usage": usage});
        let line = json!({"type": "assistant", "message": message});
        writer.write_all(format!("{line}\n").as_bytes()).unwrap();
        reader.wait_for("the reply's tokens", |agent| {
            agent.usage.tokens.is_some_and(|tokens| tokens.output == Some(100 * replies))
        });
    }
}

#[test]
fn a_change_of_branch_shows_each_time() {
    let sandbox = Sandbox::new();
    sandbox.repository("project", "main");
    let start = json!({"cwd": sandbox.project()});
    bridge::hook(sandbox.command(BINARY), "main", "SessionStart", start);
    let mut reader = Reader::start(&sandbox);

    for branch in ["one", "two", "three"] {
        sandbox.git("project", &format!("switch --create {branch}"));
        reader.wait_for(branch, |agent| {
            agent
                .checkout
                .as_ref()
                .is_some_and(|checkout| checkout.branch.as_deref() == Some(branch))
        });
    }
}

#[test]
fn a_checkpoint_that_is_deleted_with_the_journal_is_written_again() {
    let rig = Rig::starting(0);
    let state = rig.sandbox.state();
    let system = System::at(Paths { config_home: state.clone(), state, ..Paths::default() });
    rig.log([(0.0, "before", json!({"start": {"name": "Before"}}))]);
    let mut reader = LiveRegistry::load(system).unwrap();
    let mut wake = || {
        reader.catch_up(|_, _| {}).unwrap();
        reader.save_if_due();
    };

    // The reader wakes half way through the deletion.
    std::fs::remove_file(rig.sandbox.path("state/journal/current.ndjson")).unwrap();
    wake();
    std::fs::remove_dir_all(rig.sandbox.state()).unwrap();
    rig.log([(1.0, "after", json!({"start": {"name": "After"}}))]);
    wake();
    assert_eq!(rig.names("ps"), ["pi", "Before", "After"]);
}
