//! One recorded run: what the model says, and what the person does.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use serde::Deserialize;
use testkit::harness::claude;
use testkit::sandbox::files_below;
use testkit::{Model, Pty, Sandbox, Script, wait};

use crate::scrub::Scrubber;
use crate::subjects::Subject;

pub const HOOKS: &str = "hooks.jsonl";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    command: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    script: Script,
    /// Written below the sandbox's root before the start.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// What the person does. With no moves, the command is headless and its output is kept.
    #[serde(default)]
    person: Vec<Move>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Move {
    See(String),
    Submit(String),
    Press(String),
    /// A dialog's text, and the keys that answer it.
    Answer(String, String),
    /// From here on, says yes whenever Claude Code asks to start or message a child.
    ApproveDelegation,
    Reach(String),
    Release(String),
    /// Waits until this many payloads contain the text.
    Hooks(String, usize),
}

impl Scenario {
    pub fn record(self, subject: &Subject, folder: &Path) -> Result<()> {
        let model = Model::start(self.script.clone());
        let mut sandbox = Sandbox::new();
        let hooks = sandbox.write(HOOKS, "");
        let tap = format!("{} tap {}", std::env::current_exe()?.display(), hooks.display());
        (subject.prepare)(&mut sandbox, &model, &tap);
        for (path, text) in &self.files {
            sandbox.write(path, text);
        }

        let mut command = sandbox.command(&self.command[0]);
        command.args(&self.command[1..]).envs(&self.env);
        let mut kept = BTreeMap::new();
        if self.person.is_empty() {
            let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
            kept.insert("stdout.jsonl".into(), String::from_utf8(output.stdout)?);
        } else {
            self.perform(Pty::spawn(&command, 120, 50), &model, &sandbox);
        }
        sandbox.stop_servers();

        kept.insert(HOOKS.into(), sandbox.read(HOOKS));
        for path in files_below(&sandbox.home()) {
            let relative = path.strip_prefix(sandbox.root())?.display().to_string();
            if (subject.keeps)(&relative) {
                kept.insert(relative, fs::read_to_string(&path)?);
            }
        }
        if let Some(file) = std::env::var_os("RECORD_REQUESTS") {
            let bodies =
                model.all_requests().into_iter().map(|request| format!("{}\n", request.body));
            fs::write(file, bodies.collect::<String>())?;
        }
        let billed: BTreeMap<_, _> = model
            .all_requests()
            .into_iter()
            .map(|request| (request.conversation.clone(), model.billed(&request.conversation)))
            .collect();
        kept.insert("billed.json".into(), serde_json::to_string(&billed)?);
        save(&kept, &Scrubber::new(&sandbox, &model), folder)
    }

    fn perform(&self, mut pty: Pty, model: &Model, sandbox: &Sandbox) {
        for step in &self.person {
            match step {
                Move::See(text) => pty.wait_for(text),
                Move::Submit(line) => pty.submit(line),
                Move::Press(keys) => pty.send(keys),
                Move::Answer(dialog, keys) => pty.answer(dialog, keys),
                Move::ApproveDelegation => pty.attend(claude::approve_delegation),
                Move::Reach(gate) => model.reach(gate),
                Move::Release(gate) => model.release(gate),
                Move::Hooks(text, count) => wait::until(|| {
                    let seen =
                        sandbox.read(HOOKS).lines().filter(|line| line.contains(text)).count();
                    if seen >= *count {
                        Ok(())
                    } else {
                        Err(format!("{seen} of {count} {text:?}:\n{}", pty.text()))
                    }
                }),
            }
        }
        pty.wait_exit();
    }
}

fn save(files: &BTreeMap<String, String>, scrubber: &Scrubber, folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    for (name, text) in files.iter().filter(|(_, text)| !text.is_empty()) {
        let path = folder.join(scrubber.text(name));
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, scrubber.file(text))?;
    }
    Ok(())
}
