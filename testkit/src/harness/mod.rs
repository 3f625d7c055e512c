//! Real harnesses, pointed at the mock model inside a sandbox and otherwise as they ship.

pub mod claude;
pub mod codex;
pub mod copilot;
pub mod gemini;
pub mod grok;
pub mod hermes;
pub mod opencode;
pub mod pi;
pub mod pi_packages;
pub mod qwen;
pub mod settings;

use self::settings::Setting;
use crate::{Model, Pty, Sandbox, Step};

/// Accepted by the mock model and by nothing else.
const DUMMY_KEY: &str = "dummy-key-for-the-mock-model";

/// What a child is asked to do. The child then follows the script's `conversation`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Task {
    pub conversation: &'static str,
    pub title: &'static str,
}

impl Task {
    pub fn prompt(self) -> String {
        format!("[[{}]] {}", self.conversation, self.title)
    }
}

/// Something that blocks an agent until a person answers in the harness's own dialog.
pub struct Dialog {
    pub step: Step,
    /// False where only a main agent can ask.
    pub from_child: bool,
    /// Part of the question on the agent's row.
    pub question: &'static str,
    /// Part of the dialog, which the sidebar does not show.
    pub shown: &'static str,
    /// The keys that let the agent go on.
    pub keys: &'static str,
}

/// How the suite's scenarios are said in one harness's tools and keys.
pub trait Harness {
    /// The harness's name in `setup` and `ps`.
    fn name(&self) -> &'static str;
    /// Writes the harness's settings, all of which `settings` must list.
    fn prepare(&self, sandbox: &mut Sandbox, model: &Model);
    fn settings(&self) -> &'static [Setting];
    /// Returns once the harness takes a prompt. `first` is true at its first start in this home.
    fn wait_ready(&self, screen: &Pty, first: bool);

    /// Replies that start these children together, in the harness's usual way. Where the model
    /// has to ask to wait for them, the replies do that too.
    fn delegate(&self, tasks: &[Task]) -> Vec<Step>;
    /// Replies that start a child and do not wait for it.
    fn delegate_in_background(&self, _task: Task) -> Vec<Step> {
        unimplemented!("{} has no background children", self.name())
    }
    /// Replies that start a child which can be given more work later.
    fn delegate_for_follow_up(&self, task: Task) -> Vec<Step> {
        self.delegate(&[task])
    }
    /// Replies that give more work to the child that did `ended`.
    fn follow_up(&self, _ended: Task, _more: Task) -> Vec<Step> {
        unimplemented!("{} cannot give a child more work", self.name())
    }
    /// A reply that runs a harmless command, for which nobody is asked.
    fn work(&self) -> Step;
    /// A child's last reply.
    fn finish(&self, text: &str) -> Step {
        Step::text(text)
    }
    fn dialog(&self) -> Dialog;
    /// Part of the name or the task on the row of the child that has this task.
    fn label(&self, task: Task) -> String {
        task.title.to_owned()
    }
    /// Whether a main agent's tokens include the request that gave its conversation a title.
    fn counts_title(&self) -> bool {
        false
    }

    /// Whether a main agent's side requests, such as for a title, are reported only at the end of
    /// a later turn.
    fn tells_totals_late(&self) -> bool {
        false
    }

    /// Interrupts the turn as a person does.
    fn interrupt(&self, screen: &Pty) {
        screen.send("\x1b");
    }
    /// If the end of a parent's turn closes its child's dialog: what the screen shows at that end.
    fn turn_end_that_closes_dialogs(&self) -> Option<&'static str> {
        None
    }
    /// Whether the children of `delegate` go on after `interrupt`. The mock's requests must agree.
    fn children_outlive_interrupt(&self) -> bool {
        false
    }
    /// Begins a new conversation, and returns once the harness takes a prompt.
    fn clear(&self, screen: &Pty);
    /// Whether the earlier conversation stays open after `clear`, beside the new one.
    fn keeps_cleared(&self) -> bool {
        false
    }
    fn quit(&self, screen: &Pty);
}

/// The path of a harness's `captures` or `scenarios`. A version moves to the end of the path:
/// the captures of `opencode2` are in `opencode/captures2`.
pub fn recorded(harness: &str, what: &str) -> std::path::PathBuf {
    let name = harness.trim_end_matches(char::is_numeric);
    let workspace = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let version = &harness[name.len()..];
    format!("{workspace}/harness/src/{name}/{what}{version}").into()
}
