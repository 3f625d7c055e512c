//! A host and a node, each in a sandbox, joined by a prefix that a test can cut.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use testkit::output::{listed, ndjson, succeeded};
use testkit::{Sandbox, bridge, process, wait};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zellij-subagents");

/// What a test does on a host or on a node.
pub trait Machine {
    /// The bridge's command. The words are split as a shell would.
    fn bridge(&self, words: &str) -> Command;

    /// Runs the bridge as a person, even if an agent runs the tests.
    fn run(&self, words: &str) -> Result<String, String> {
        process::as_person(&self.bridge(words), "/dev/null")
    }

    fn with_edit_key(&self, words: &str) -> Result<String, String> {
        bridge::with_key(&mut self.bridge(words), &bridge::key(self.bridge(""), "edit"))
    }

    fn nodes(&self) -> Vec<Value> {
        let output = self.bridge("node list --json").output().unwrap();
        succeeded(&output);
        listed(&output, "nodes")
    }

    fn ps(&self) -> Vec<Value> {
        bridge::ps(self.bridge(""))
    }

    #[track_caller]
    fn wait_agent(&self, name: &str, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        wait::until(|| {
            let agents = self.ps();
            let found = agents.iter().find(|agent| agent["name"] == name && agent[field] == value);
            found.cloned().ok_or_else(|| {
                format!("{name} has no {field} {value}: {agents:#?}\n{:?}", self.run("node list"))
            })
        })
    }

    #[track_caller]
    fn wait_listed(&self, text: &str) {
        wait::until(|| {
            let list = self.run("node list")?;
            if list.contains(text) { Ok(()) } else { Err(list) }
        });
    }

    /// The tree without what differs between a node and its host.
    fn outline(&self) -> Vec<Value> {
        let fields = [
            "source_id",
            "depth",
            "name",
            "status",
            "reason",
            "tool",
            "tokens",
            "started_at",
            "ended_at",
        ];
        self.ps()
            .iter()
            .map(|agent| fields.iter().map(|field| agent[field].clone()).collect())
            .collect()
    }

    /// One agent's facts on record, in order.
    fn facts(&self, id: &str) -> Vec<Value> {
        let lines = self.run(&format!("logs {id} --raw")).unwrap();
        let facts = ndjson(&lines).into_iter().map(|mut line| line["fact"].take());
        facts.filter(|fact| fact.get("usage").is_none()).collect()
    }

    /// Reports these names as running.
    fn running(&self, names: &[&str]) {
        let snapshot = bridge::snapshot(names.iter().map(bridge::running));
        succeeded(&process::feed(&mut self.bridge("report"), snapshot));
    }

    fn hook(&self, event: &str, fields: Value) -> String {
        bridge::hook(self.bridge(""), "conversation", event, fields)
    }

    /// Keeps the links up, as a session would.
    fn keep_watching(&self) -> Running {
        Running(self.bridge("watch --json").stdout(Stdio::null()).spawn().unwrap())
    }
}

impl Machine for Sandbox {
    fn bridge(&self, words: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(shlex::split(words).unwrap());
        command
    }
}

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A sandbox's environment, as `NAME=value`.
pub fn variables(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .env()
        .iter()
        .map(|(name, value)| format!("{}={}", name.display(), value.display()))
        .collect()
}

/// A node on this machine, with a sandbox of its own.
pub struct Remote(pub Sandbox);

impl Remote {
    /// A node with the bridge on its `PATH`, enrolled as `far`.
    pub fn enrolled_by(host: &Sandbox) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.prefer(BINARY);
        let far = Self(sandbox);
        host.run(&format!("node add far -- {}", far.prefix())).unwrap();
        far
    }

    /// The command that stands in for `ssh far`. It fails from `cut` until `mend`.
    pub fn prefix(&self) -> String {
        let root = self.0.root().display();
        let variables = variables(&self.0);
        let variables = shlex::try_join(variables.iter().map(String::as_str)).unwrap();
        let script = format!(
            "cd {root}/project; [ -e ../down ] && echo 'no route to far' >&2 && exit 255\n\
             [ \"$1\" = sh ] && echo $$ >../link.pid; echo 'Welcome to far!'; exec env -i {variables} \"$@\""
        );
        format!("sh {}", self.0.write("prefix", script).display())
    }

    pub fn link_pid(&self) -> u32 {
        self.0.read("link.pid").trim().parse().unwrap()
    }

    pub fn cut(&self) {
        self.0.write("down", "");
        process::signal(self.link_pid(), "KILL");
    }

    pub fn mend(&self) {
        std::fs::remove_file(self.0.path("down")).unwrap();
    }
}

impl std::ops::Deref for Remote {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

/// The prefix of a node that greets with this protocol and then runs `script`.
pub fn scripted(host: &Sandbox, name: &str, link: u32, script: &str) -> String {
    let hello = json!({"link": link, "version": "9.9.9", "program": "-oops"});
    let script = format!(
        "read line; echo 'zellij-subagents platform: Plan9 mips'; echo '{hello}'; read line && {script}"
    );
    format!("sh {}", host.write(name, script).display())
}

/// Enrols a node that answers the first pull with these events, and then says nothing.
pub fn enrol_teller(host: &Sandbox, name: &str, now: i64, events: &[Value]) {
    let events: Vec<_> = events.iter().map(|event| json!({"event": event})).collect();
    let batch =
        json!({"now": now, "events": events, "cursor": {"segment": 0, "offset": 1, "mark": 0}});
    let batch = host.write(format!("{name}.batch"), format!("{batch}\n"));
    let script = format!("read line && cat {} && cat >/dev/null", batch.display());
    host.run(&format!("node add {name} -- {}", scripted(host, name, 1, &script))).unwrap();
}

/// In microseconds since the Unix epoch.
pub fn now() -> i64 {
    zellij_subagents::system::clock::now().0
}
