//! A working folder in which children of Claude Code edit files, as its hooks report.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::{Value, json};
use testkit::bridge;
use testkit::output::succeeded;

use crate::rig::{BINARY, Rig};

pub struct Checkout {
    pub rig: Rig,
    started: Mutex<BTreeSet<String>>,
    calls: Mutex<usize>,
}

/// `1` to `count`, a line each.
pub fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

impl Checkout {
    pub fn new() -> Self {
        Self { rig: Rig::starting(0), started: Mutex::default(), calls: Mutex::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.rig.sandbox.project().join(name)
    }

    /// Writes a file as a person does, with no hook.
    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.rig.sandbox.write(self.path(name), bytes);
    }

    pub fn read(&self, name: &str) -> String {
        self.rig.sandbox.read(self.path(name))
    }

    /// Fires a child's hook, after its `SubagentStart` if this is the child's first.
    pub fn hook(&self, child: &str, event: &str, mut fields: Value) {
        fields["agent_id"] = child.into();
        fields["agent_type"] = child.into();
        if fields["cwd"].is_null() {
            fields["cwd"] = json!(self.rig.sandbox.project());
        }
        if event != "SubagentStart" && self.started.lock().unwrap().insert(child.into()) {
            self.hook(child, "SubagentStart", json!({"cwd": fields["cwd"]}));
        }
        bridge::hook(self.rig.sandbox.command(BINARY), "main", event, fields);
    }

    /// Fires a call's two hooks around `work`.
    pub fn call(&self, child: &str, mut call: Value, work: impl FnOnce()) {
        let mut calls = self.calls.lock().unwrap();
        *calls += 1;
        call["tool_use_id"] = format!("call-{calls}").into();
        drop(calls);
        self.hook(child, "PreToolUse", call.clone());
        work();
        self.hook(child, "PostToolUse", call);
    }

    pub fn edit(&self, child: &str, name: &str, old: &str, new: &str) {
        let input = json!({"file_path": self.path(name), "old_string": old, "new_string": new});
        self.call(child, json!({"tool_name": "Edit", "tool_input": input}), || {
            let bytes = fs::read(self.path(name)).unwrap();
            let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
            self.put(name, [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat());
        });
    }

    pub fn write(&self, child: &str, name: &str, text: &str) {
        let input = json!({"file_path": self.path(name), "content": text});
        self.call(child, json!({"tool_name": "Write", "tool_input": input}), || {
            self.put(name, text);
        });
    }

    pub fn end(&self, child: &str) {
        self.hook(child, "SubagentStop", json!({}));
    }

    /// Runs the bridge as a person at a terminal.
    pub fn act(&self, arguments: &str) -> Result<String, String> {
        bridge::at_terminal(&mut self.rig.command(arguments))
    }

    pub fn changes(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.rig.run(&format!("changes {arguments} --json"))).unwrap()
    }

    pub fn id(&self, child: &str) -> Value {
        self.rig.agents(&format!("trace {child}"))[0]["id"].clone()
    }

    pub fn git(&self, arguments: &str) -> String {
        let mut git = self.rig.sandbox.command("git");
        git.args(["-c", "user.name=T", "-c", "user.email=t@example.com"])
            .args(arguments.split(' '));
        succeeded(&git.output().unwrap())
    }

    pub fn commit(&self) {
        self.git("init -q");
        self.git("add -A");
        self.git("commit -qm first");
    }

    /// Goes back to the commit, and applies what `diff` printed before.
    pub fn apply_alone(&self, arguments: &str) {
        let diff = self.rig.command(&format!("diff {arguments}")).output().unwrap();
        self.rig.sandbox.write("own.patch", diff.stdout);
        self.git("reset -q --hard");
        self.git("clean -qfd");
        self.git("apply ../own.patch");
    }
}
