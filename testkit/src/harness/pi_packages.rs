//! pi with each of the two npm packages that give it subagents, and their bundled agents.

use serde_json::{Value, json};

use super::pi::Pi;
use super::settings::{Purpose, Setting};
use super::{Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox, wait};

#[derive(Clone, Copy)]
pub enum PiWith {
    /// `pi-subagents`.
    Subagents,
    /// `@tintinweb/pi-subagents`.
    Tintinweb,
}

impl PiWith {
    /// The package's folder, which is installed beside pi.
    fn folder(self) -> std::path::PathBuf {
        let name = match self {
            Self::Subagents => "pi-subagents",
            Self::Tintinweb => "@tintinweb/pi-subagents",
        };
        let program = sandbox::require("pi").canonicalize().expect("pi's real path");
        program
            .ancestors()
            .map(|folder| folder.join(name))
            .find(|package| package.join("package.json").is_file())
            .unwrap_or_else(|| panic!("`{name}` is not beside pi; scripts/test installs it"))
    }

    /// Links both packages into the sandbox, since a recorded scenario's settings name a package
    /// as `../../../PACKAGE`.
    pub fn link_packages(sandbox: &Sandbox) {
        for (package, name) in [(Self::Subagents, "pi-subagents"), (Self::Tintinweb, "tintinweb")] {
            std::os::unix::fs::symlink(package.folder(), sandbox.path(name)).expect("a link");
        }
    }

    /// The tool that starts a child for this task, and its input.
    fn call(self, task: Task) -> (&'static str, Value) {
        let prompt = task.prompt();
        let title = task.title;
        match self {
            Self::Subagents => ("subagent", json!({"agent": "delegate", "task": prompt})),
            Self::Tintinweb => (
                "Agent",
                json!({"subagent_type": "general-purpose", "description": title, "prompt": prompt}),
            ),
        }
    }
}

impl Harness for PiWith {
    fn name(&self) -> &'static str {
        Pi.name()
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        Pi::configure(sandbox, model, "packages", &self.folder());
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("PI_OFFLINE", Purpose::Updates),
            ("PI_TELEMETRY", Purpose::Telemetry),
            (".pi/agent/models.json:providers.mock.*", Purpose::Endpoint),
            (".pi/agent/settings.json:defaultProvider", Purpose::Endpoint),
            (".pi/agent/settings.json:defaultModel", Purpose::Endpoint),
            (".pi/agent/settings.json:packages", Purpose::SubagentExtension),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        // In a resumed conversation, a warning about the package pushes the list off the screen.
        let signs = ["[Extensions]", "Warning: Extension package"];
        wait::until(|| {
            let text = screen.text();
            if signs.iter().any(|sign| text.contains(sign)) { Ok(()) } else { Err(text) }
        });
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let mut step = Step::default();
        for task in tasks {
            let (tool, input) = self.call(*task);
            step = step.and_call(tool, input);
        }
        vec![step]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        self.delegate(&[task])
    }

    fn follow_up(&self, _ended: Task, more: Task) -> Vec<Step> {
        let (tool, mut input) = self.call(more);
        match self {
            Self::Subagents => {
                let id = r"$found:Async: delegate \[([\w-]+)\]";
                input = json!({"action": "resume", "id": id, "message": more.prompt()});
            }
            Self::Tintinweb => input["resume"] = r"$found:Agent ID: ([\w-]+)".into(),
        }
        vec![Step::call(tool, input)]
    }

    fn work(&self) -> Step {
        Pi.work()
    }

    fn dialog(&self) -> Dialog {
        assert!(matches!(self, Self::Subagents), "its tools open no dialog");
        let input = json!({"action": "worktree.discard", "options": {"handoffPath": "none.json"}});
        Dialog {
            step: Step::call("subagent", input),
            from_child: false,
            question: "Discard preserved subagent worktrees?",
            shown: "This permanently removes",
            keys: "\x1b",
        }
    }

    fn children_outlive_interrupt(&self) -> bool {
        true
    }

    fn clear(&self, screen: &Pty) {
        Pi.clear(screen);
    }

    fn quit(&self, screen: &Pty) {
        Pi.quit(screen);
    }
}
