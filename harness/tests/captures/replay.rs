//! Plays a capture to its adapter, and reduces the facts as every reader of the journal does.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use serde_json::Value;
use subagents_core::Agent;
use subagents_core::event::{Ending, Event, Fact, Origin};
use subagents_core::registry::Registry;
use subagents_core::transcript::Body;
use subagents_core::tree::State;
use subagents_harness::facts::Facts;
use subagents_harness::{Adapter, Environment, Hold, OrderPoint};
use testkit::Sandbox;
use testkit::capture::Capture;

use crate::stand_ins::{self, NotesInMemory};

/// One observation can lead to another, as when a meta file names the transcript to read.
const ROUNDS: usize = 3;

pub struct Replay {
    adapter: &'static Adapter,
    pub capture: Capture,
    pub sandbox: Sandbox,
    notes: NotesInMemory,
    registry: Registry,
    pub events: Vec<Event>,
    /// The events and fields that the adapter did not know.
    unknown: Vec<String>,
}

impl Replay {
    pub fn of(harness: &str, scenario: &str) -> Self {
        let capture = Capture::of(harness, scenario);
        Self {
            adapter: subagents_harness::find(&capture.harness).unwrap(),
            capture,
            sandbox: Sandbox::new(),
            notes: NotesInMemory::default(),
            registry: Registry::default(),
            events: Vec::new(),
            unknown: Vec::new(),
        }
    }

    /// Plays all of it, and checks that the adapter knew everything in it.
    #[track_caller]
    pub fn whole(self) -> Self {
        let replay = self.play(None).with_final_files();
        assert_eq!(replay.unknown, [""; 0]);
        replay
    }

    /// Plays up to and with the first payload that contains `last`.
    pub fn until(self, last: &str) -> Self {
        self.play(Some(last))
    }

    pub fn play(mut self, last: Option<&str>) -> Self {
        let steps = self.capture.steps(&self.sandbox, last);
        if self.adapter.listener.is_some() {
            self.listen(steps.iter().map(|step| &step.payload));
            return self;
        }
        let mut written = BTreeMap::new();
        for step in steps {
            for (file, lines) in step.lines {
                if written.insert(file.clone(), lines) != Some(lines) {
                    self.write(&file, &self.capture.first_lines(&self.sandbox, &file, lines));
                }
            }
            // A relay reads the files as they grow.
            self.observe();
            self.hook(&step.payload);
        }
        self.observe();
        self
    }

    /// Adds the small files that a harness writes just after each child starts.
    pub fn with_meta_files(self) -> Self {
        self.capture.copy_meta_files(&self.sandbox);
        self
    }

    /// Adds the harness's own files, as they were at the end.
    pub fn with_final_files(mut self) -> Self {
        for file in self.capture.home_files() {
            self.write(&file, &self.capture.read(&self.sandbox, &file));
        }
        self.observe();
        self
    }

    /// Adds each of the harness's own files that has `last`, up to and with that line.
    pub fn with_files_until(mut self, last: &str) -> Self {
        for file in self.capture.home_files() {
            let text = self.capture.read(&self.sandbox, &file);
            if let Some(index) = text.lines().position(|line| line.contains(last)) {
                self.write(&file, &self.capture.first_lines(&self.sandbox, &file, index + 1));
            }
        }
        self.observe();
        self
    }

    /// Writes a file of the sandbox, dated by the test's clock.
    pub fn write(&self, file: &str, text: &str) {
        stand_ins::tick();
        let path = self.sandbox.write(file, text);
        File::open(path).unwrap().set_modified(stand_ins::system_time()).unwrap();
    }

    pub fn hook(&mut self, payload: &Value) {
        let home = self.sandbox.home();
        let environment = Environment {
            known_agents: &|root| self.conversation(root),
            ..self.environment(&home)
        };
        let mut report = self.adapter.hook.unwrap()(&environment, &payload.to_string()).unwrap();
        // Nobody waits for this hook, so its request is left to the harness's own dialog.
        if let Some((child, OrderPoint::Request { question, hold, .. })) = report.order_point
            && hold != Hold::Foreseen
        {
            report.facts.push(child.as_deref(), Fact::Question(question));
        }
        self.record(&report.root, report.facts);
    }

    fn listen<'a>(&mut self, lines: impl Iterator<Item = &'a Value>) {
        let mut translator = self.adapter.listener.unwrap()(&Environment::empty());
        for line in lines {
            let mut facts = Facts::default();
            if line["closing"] == true {
                facts.end(None, Ending::Done, &Value::Null);
            } else {
                translator.line(line, &mut facts);
            }
            self.record(line["root"].as_str().unwrap(), facts);
        }
    }

    /// Reads what the harness's files add about each agent.
    pub fn observe(&mut self) {
        let Some(observer) = self.adapter.observer else { return };
        let home = self.sandbox.home();
        for _ in 0..ROUNDS {
            stand_ins::tick();
            let agents = self.agents();
            let mut events = Vec::new();
            for agent in &agents {
                for (id, about) in self.adapter.groups.map(|read| read(agent)).unwrap_or_default() {
                    let fact = Fact::Describe(about);
                    events.push(Event::new(
                        stand_ins::now(),
                        Origin::clone(&agent.origin),
                        Some(id),
                        fact,
                    ));
                }
                for (at, fact) in (observer.read)(&self.environment(&home), agent, &agents) {
                    events.push(agent.event(at, fact));
                }
            }
            if events.is_empty() {
                return;
            }
            for event in events {
                self.apply(event);
            }
        }
    }

    fn environment<'a>(&'a self, home: &'a Path) -> Environment<'a> {
        Environment { clock: stand_ins::now, home, notes: &self.notes, ..Environment::empty() }
    }

    fn record(&mut self, root: &str, facts: Facts) {
        stand_ins::tick();
        let from = Origin {
            session: Some("work".to_owned()),
            pane: Some(3),
            harness: self.adapter.name.to_owned(),
            root: root.to_owned(),
            ..Origin::default()
        };
        for ((child, fact), at) in facts.items.into_iter().zip(stand_ins::now().and_moments_after())
        {
            self.apply(Event::new(at, from.clone(), child, fact));
        }
        self.unknown.extend(facts.unknown);
    }

    fn apply(&mut self, event: Event) {
        self.registry.apply(&event);
        self.events.push(event);
    }

    pub fn agents(&self) -> Vec<Agent> {
        self.registry.tree()
    }

    fn conversation(&self, root: &str) -> Vec<Agent> {
        self.agents().into_iter().filter(|agent| agent.origin.root == root).collect()
    }

    /// The agent that has this name, or whose activity ends with it.
    #[track_caller]
    pub fn agent(&self, name: &str) -> Agent {
        let found = self.agents().into_iter().find(|agent| {
            agent.name == name || agent.activity.as_ref().is_some_and(|text| text.ends_with(name))
        });
        found.unwrap_or_else(|| panic!("no {name} in {:#?}", self.rows()))
    }

    #[track_caller]
    pub fn question(&self, name: &str) -> Option<String> {
        self.agent(name).question.map(|question| question.text)
    }

    /// Each agent as `name: status`, indented by its depth.
    pub fn rows(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for Agent { depth, name, state, .. } in self.agents() {
            rows.push(format!("{}{name}: {}", "  ".repeat(depth), state.as_str()));
        }
        rows
    }

    /// How many times any agent was reported to say just this.
    pub fn times_said(&self, said: &str) -> usize {
        let reply = Fact::Reply { text: said.to_owned() };
        self.events.iter().filter(|event| event.fact == reply).count()
    }

    /// Siblings that start together come in either order.
    #[track_caller]
    pub fn assert_rows(&self, expected: &[&str]) {
        let mut rows = self.rows();
        let mut expected = expected.to_vec();
        rows.sort();
        expected.sort_unstable();
        assert_eq!(rows, expected);
    }

    /// An agent's tokens are what the mock model billed for its conversation.
    #[track_caller]
    pub fn assert_billed(&self, name: &str, conversation: &str) {
        let billed = self.capture.billed(conversation);
        let tokens = serde_json::to_value(self.agent(name).usage.tokens).unwrap();
        for kind in ["input", "output", "cache_read"] {
            assert_eq!(tokens[kind], billed[kind], "{name}'s {kind}");
        }
    }

    #[track_caller]
    pub fn assert_failed(&self, name: &str) {
        let Agent { state, reason, .. } = self.agent(name);
        assert_eq!(state, State::Failed);
        assert!(reason.as_ref().unwrap().contains("The mock model refuses"), "{reason:?}");
    }

    /// Only one agent waits. It is a child of the main agent, and asks this.
    #[track_caller]
    pub fn assert_child_asks(&self, question: &str) {
        let mut waiting = self.agents();
        waiting.retain(|agent| agent.state == State::Waiting);
        let [asker] = &waiting[..] else { panic!("not one agent waits: {:#?}", self.rows()) };
        assert_eq!(asker.depth, 1);
        assert_eq!(asker.question.as_ref().unwrap().text, question);
    }

    /// The viewer's entries, a line each, for the transcript whose first prompt ends with `prompt`.
    pub fn transcript(&self, prompt: &str) -> Vec<String> {
        let parse = self.adapter.transcript.unwrap();
        for file in self.capture.home_files() {
            let bytes = fs::read(self.capture.folder.join(file)).unwrap();
            let entries = bytes.split(|byte| *byte == b'\n').flat_map(parse);
            let lines: Vec<_> = entries.map(|entry| transcript_line(entry.body)).collect();
            if lines.first().is_some_and(|first| first.ends_with(prompt)) {
                return lines;
            }
        }
        panic!("no transcript begins with {prompt:?}")
    }
}

/// A call has a `+` for each edit that it shows.
fn transcript_line(body: Body) -> String {
    match body {
        Body::Prompt { text } => format!("> {text}"),
        Body::ToolCall { name, summary, edits, .. } => {
            format!("{name}({summary}){}", "+".repeat(edits.len()))
        }
        Body::ToolResult { failed: true, .. } => "failed".to_owned(),
        Body::ToolResult { failed: false, .. } => "ok".to_owned(),
        Body::Reply { text } | Body::Thinking { text } | Body::Notice { text } => text,
    }
}
