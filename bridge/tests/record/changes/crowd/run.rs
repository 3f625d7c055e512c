//! One run: four agents' calls overlap in a real repository, and a person works between their steps.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use super::deeds::{self, Chooser, Deed, Means};
use super::model::{AGENTS, Line, Model, function, text_of};
use crate::changes::checkout::Checkout;

const STEPS: usize = 90;

pub struct Call {
    pub id: String,
    pub agent: &'static str,
    pub deed: Deed,
    hook: Value,
    /// The deed's file when the call began.
    text_at_start: Option<String>,
    /// None until the deed is done. Then whether it succeeded.
    outcome: Option<bool>,
    /// The files that it wrote.
    pub wrote: BTreeSet<String>,
    /// For a change to lines, how many it added and removed.
    pub counts: Option<(usize, usize)>,
    /// The files that others wrote while it ran.
    pub disturbed: BTreeSet<String>,
}

pub struct Run {
    pub work: Checkout,
    pub model: Model,
    pub ended: Vec<Call>,
    /// What happened, in order, for the message of a failure.
    pub story: Vec<String>,
    chooser: Chooser,
    running: BTreeMap<&'static str, Call>,
}

/// What a deed did.
#[derive(Default)]
struct Effect {
    has_succeeded: bool,
    wrote: BTreeSet<String>,
    counts: Option<(usize, usize)>,
}

impl Run {
    pub fn play(seed: u64) -> Self {
        let mut run = Self::new(seed);
        for _ in 0..STEPS {
            match AGENTS.get(run.chooser.rng.usize(..14) / 3) {
                Some(agent) => run.advance(agent),
                None => run.persons_turn(),
            }
        }
        while let Some(agent) = run.running.keys().next() {
            run.advance(agent);
        }
        for agent in AGENTS {
            run.work.end(agent);
        }
        run
    }

    fn new(seed: u64) -> Self {
        let mut chooser = Chooser { rng: Rng::with_seed(seed), names: 0, changed: BTreeSet::new() };
        let mut model = Model::default();
        let work = Checkout::new();
        for name in ["a", "b", "c", "d", "e"] {
            let texts = (0..5).flat_map(|_| function(&chooser.head()));
            let lines: Vec<_> = texts.map(|text| Line { text, agent: None }).collect();
            work.put(&format!("src/{name}.py"), text_of(&lines));
            model.files.insert(format!("src/{name}.py"), lines);
        }
        work.put("src/.keep", "");
        work.commit();
        work.git("branch first");
        model.committed = model.files.clone();
        work.rig.sandbox.script("pyfmt", "grep -l \"'\" \"$@\" | xargs -r sed -i \"s/'/\\\"/g\"");
        work.rig.sandbox.script("tidy", "../pyfmt src/*.py");
        work.rig.sandbox.script("generate", "sh ../generated-command");
        work.start(&AGENTS);
        Self {
            work,
            model,
            ended: Vec::new(),
            story: Vec::new(),
            chooser,
            running: BTreeMap::new(),
        }
    }

    /// Takes an agent's call one step on: its first hook, its deed, or its last hook.
    fn advance(&mut self, agent: &'static str) {
        let Some(mut call) = self.running.remove(agent) else { return self.begin(agent) };
        let Some(has_succeeded) = call.outcome else {
            self.story.push(format!("{agent} does {}", call.id));
            let Effect { has_succeeded, wrote, counts } = self.carry_out(&call);
            self.disturb(&wrote);
            self.running
                .insert(agent, Call { outcome: Some(has_succeeded), wrote, counts, ..call });
            return;
        };
        self.story.push(format!("{agent} ends {}", call.id));
        let event = if has_succeeded { "PostToolUse" } else { "PostToolUseFailure" };
        self.work.hook(agent, event, call.hook.take());
        self.ended.push(call);
    }

    fn begin(&mut self, agent: &'static str) {
        let deed = self.chooser.deed(&self.model);
        let id = self.chooser.name("call");
        let mut hook = deed.call(&self.model);
        hook["tool_use_id"] = json!(id);
        self.story.push(format!("{agent} begins {id}: {} {deed:?}", hook["tool_name"]));
        self.work.hook(agent, "PreToolUse", hook.clone());

        let text_at_start = match &deed {
            Deed::Change { file, .. } => Some(self.work.read(file)),
            _ => None,
        };
        let [wrote, disturbed] = [BTreeSet::new(), BTreeSet::new()];
        self.running.insert(
            agent,
            Call {
                id,
                agent,
                deed,
                hook,
                text_at_start,
                outcome: None,
                wrote,
                counts: None,
                disturbed,
            },
        );
    }

    fn persons_turn(&mut self) {
        let deed = self.chooser.deed(&self.model);
        self.story.push(format!("The person does {deed:?}"));
        let effect = match &deed {
            Deed::Change { file, change, means } => {
                let counts = self.model.change(file, change, None);
                self.save(file, *means == Means::Shell);
                Effect { has_succeeded: true, wrote: [file.clone()].into(), counts }
            }
            _ => self.run_command(&deed, &deed.command(), None),
        };
        self.disturb(&effect.wrote);
    }

    /// Editors write a file in place, or rename a new file over it.
    fn save(&self, file: &str, by_rename: bool) {
        let target = if by_rename { format!("{file}~") } else { file.to_owned() };
        self.work.put(&target, text_of(&self.model.files[file]));
        if by_rename {
            fs::rename(self.work.path(&target), self.work.path(file)).unwrap();
        }
    }

    fn disturb(&mut self, files: &BTreeSet<String>) {
        for call in self.running.values_mut() {
            call.disturbed.extend(files.iter().cloned());
        }
        for (file, lines) in &self.model.files {
            assert_eq!(
                self.work.read(file),
                text_of(lines),
                "the model of {file}: {:#?}",
                self.story
            );
        }
    }

    fn carry_out(&mut self, call: &Call) -> Effect {
        let Deed::Change { file, change, means } = &call.deed else {
            return self.run_command(&call.deed, &call.deed.command(), Some(call.agent));
        };
        if call.hook["tool_name"] == "Bash" {
            self.work.rig.sandbox.write("generated-command", deeds::shell(file, change));
            let effect = self.run_command(&call.deed, &call.deed.command(), Some(call.agent));
            // `sed -i` writes its file even if it changes nothing.
            let has_written = effect.has_succeeded || *means != Means::Python;
            return Effect {
                wrote: BTreeSet::from_iter(has_written.then(|| file.clone())),
                ..effect
            };
        }

        // `Write` refuses a file that has changed since it was read, and `Edit` one that lacks its text.
        let Some(text) = self.model.files.get(file).map(|lines| text_of(lines)) else {
            return Effect::default();
        };
        let mut next = self.model.clone();
        let counts = next.change(file, change, Some(call.agent));
        let input = &call.hook["tool_input"];
        let fits = match (input["old_string"].as_str(), input["new_string"].as_str()) {
            (Some(old), Some(new)) => {
                counts.is_some() && text.replacen(old, new, 1) == text_of(&next.files[file])
            }
            _ => Some(text) == call.text_at_start,
        };
        if !fits {
            return Effect::default();
        }
        self.model = next;
        self.save(file, false);
        Effect { has_succeeded: true, wrote: [file.clone()].into(), counts }
    }

    /// Runs the real command, and does the same to the model.
    fn run_command(&mut self, deed: &Deed, line: &str, agent: Option<&'static str>) -> Effect {
        let mut effect = Effect { has_succeeded: self.work.try_sh(line), ..Effect::default() };
        let model = &mut self.model;
        let all: Vec<_> = model.files.keys().chain(model.committed.keys()).cloned().collect();
        match deed {
            Deed::Change { file, change, .. } => effect.counts = model.change(file, change, agent),
            Deed::Rename { file, to } => {
                if let Some(lines) = model.files.remove(file) {
                    model.files.insert(to.clone(), lines);
                    effect.wrote.extend([file.clone(), to.clone()]);
                }
            }
            Deed::Copy { file, head } => {
                model
                    .files
                    .insert(file.clone(), function(head).map(|text| Line { text, agent }).into());
                effect.wrote.insert(file.clone());
            }
            Deed::Delete { file } => {
                if let Some(lines) = model.files.remove(file) {
                    model.note_removed(agent, lines);
                    effect.wrote.insert(file.clone());
                }
            }
            Deed::FormatFile { file } => {
                effect.wrote.extend(model.format(file).then(|| file.clone()));
            }
            Deed::FormatTree => {
                effect.wrote.extend(all.into_iter().filter(|file| model.format(file)));
            }
            Deed::Test => {}
            Deed::StashAndPop => effect.wrote.extend(all),
            Deed::Commit => model.committed = model.files.clone(),
            Deed::VisitOtherBranch => {
                model.committed = model.files.clone();
                effect.wrote.extend(all);
            }
            Deed::Discard { file } => {
                if let Some(lines) = model.committed.get(file) {
                    model.files.insert(file.clone(), lines.clone());
                    effect.wrote.insert(file.clone());
                }
            }
        }
        effect
    }
}
