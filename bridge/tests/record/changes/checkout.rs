//! A working folder in which children of Claude Code edit files, as its hooks report.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::{Value, json};
use testkit::output::{listed, succeeded};
use testkit::{bridge, process, wait};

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

/// Each file of a list in the JSON, as `kind path`.
pub fn kinds_and_paths(files: &Value) -> Vec<String> {
    let words = |file: &Value| format!("{} {}", file["kind"], file["path"]).replace('"', "");
    files.as_array().unwrap().iter().map(words).collect()
}

impl Checkout {
    pub fn new() -> Self {
        let rig = Rig::starting(0);
        rig.sandbox.write("home/.gitconfig", "[user]\nname = T\nemail = t@example.com\n");
        Self { rig, started: Mutex::default(), calls: Mutex::default() }
    }

    /// A repository in which these files are committed.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let work = Self::new();
        for (name, text) in files {
            work.put(name, text);
        }
        work.commit();
        work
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

    pub fn main_hook(&self, event: &str, mut fields: Value) {
        fields["cwd"] = json!(self.rig.sandbox.project());
        bridge::hook(self.rig.sandbox.command(BINARY), "main", event, fields);
    }

    /// The process id of this sandbox's recorder.
    pub fn recorder(&self) -> Option<u32> {
        let lock = self.rig.sandbox.state().join("journal/edits/recorder.lock");
        fs::read_to_string(lock).ok()?.parse().ok().filter(|pid| process::is_alive(*pid))
    }

    /// Ends the recorder once it has recorded all so far.
    pub fn stop_recorder(&self) {
        self.rig.run("history");
        let recorder = self.recorder().unwrap();
        process::signal(recorder, "KILL");
        wait::that("the recorder's end", || !process::is_alive(recorder));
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

    /// Runs a command line with no hook, as a person does. Returns whether it succeeded.
    pub fn try_sh(&self, line: &str) -> bool {
        self.rig.sandbox.command("bash").args(["-c", line]).output().unwrap().status.success()
    }

    #[track_caller]
    pub fn sh(&self, line: &str) {
        succeeded(&self.rig.sandbox.command("bash").args(["-c", line]).output().unwrap());
    }

    #[track_caller]
    pub fn shell(&self, child: &str, line: &str) {
        self.during(child, line, || self.sh(line));
    }

    /// Fires the hooks of a shell call around `work`, which stands for the command.
    pub fn during(&self, child: &str, line: &str, work: impl FnOnce()) {
        self.call(child, json!({"tool_name": "Bash", "tool_input": {"command": line}}), work);
    }

    /// Starts the children, and waits until the recorder is watching.
    pub fn start(&self, children: &[&str]) {
        for child in children {
            self.started.lock().unwrap().insert((*child).into());
            self.hook(child, "SubagentStart", json!({}));
        }
        self.rig.run("history");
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

    /// `changes` with no id.
    pub fn listing(&self) -> Vec<Value> {
        listed(&self.rig.command("changes --json").output().unwrap(), "files")
    }

    pub fn blame(&self, file: &str) -> Vec<Value> {
        listed(&self.rig.command(&format!("blame {file} --json")).output().unwrap(), "lines")
    }

    /// The text of each line that is credited to this child.
    pub fn lines_of(&self, child: &str, file: &str) -> Vec<String> {
        let own = self.blame(file).into_iter().filter(|line| line["name"] == child);
        own.map(|line| line["text"].as_str().unwrap().to_owned()).collect()
    }

    /// The added and removed lines of a diff.
    pub fn diff(&self, arguments: &str) -> Vec<String> {
        let (patch, _) = self.printed_and_said(&format!("diff {arguments}"));
        let is_change = |line: &&str| {
            line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
        };
        patch.lines().filter(is_change).map(str::to_owned).collect()
    }

    /// A command's stdout and its stderr.
    pub fn printed_and_said(&self, arguments: &str) -> (String, String) {
        let output = self.rig.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// Ends the child, and undoes its edits.
    #[track_caller]
    pub fn undo(&self, child: &str) {
        self.end(child);
        self.act(&format!("undo {child} --yes")).unwrap();
    }

    pub fn id(&self, child: &str) -> Value {
        self.rig.agents(&format!("trace {child}"))[0]["id"].clone()
    }

    pub fn git(&self, arguments: &str) -> String {
        succeeded(&self.rig.sandbox.command("git").args(arguments.split(' ')).output().unwrap())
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
