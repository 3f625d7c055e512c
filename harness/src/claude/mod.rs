//! Claude Code: hooks say what happens, and its files on disk say what it cost.

mod approval;
mod background;
mod billing;
mod daemon;
mod dialogs;
mod edits;
mod files;
mod follow;
mod frames;
mod hook;
mod observe;
mod past;
mod permission;
mod policy;
mod rate_limits;
mod reader;
mod reply;
mod session;
mod setup;
mod stream;
mod tools;
pub mod transcript;
mod workflow;

use std::path::PathBuf;

use crate::Support::Yes;
use crate::{Abilities, Adapter, Environment, Observer};

pub const ADAPTER: Adapter = Adapter {
    name: "claude",
    title: "Claude Code",
    tested: &["2.1.358"],
    programs: &["claude"],
    daemon_arguments: &["daemon", "--bg-pty-host"],
    daemon_client: Some(daemon::client_of),
    attachments: Some(daemon::ATTACHMENTS),
    // Not `CLAUDECODE`, which its IDE extensions also set in a person's own terminal. Older versions
    // set only the second.
    variables: &["CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"],
    has_settings: true,
    // Its descriptions do not match the summaries in its own task picker.
    hides_descriptions: true,
    abilities: Abilities {
        children: Yes,
        nesting: Yes,
        tools: Yes,
        questions: Yes,
        tokens: Yes,
        view: Yes,
        answer: Yes,
        steer: Yes,
        cancel: Yes,
    },
    unverified: &["rate limits", "plans", "titles that it makes itself"],
    write_nothing: edits::WRITE_NOTHING,
    own_controls: "Claude Code's own dialog, Esc or /tasks in its pane",
    resume: &["claude", "--resume", "ID"],
    hook: Some(hook::translate),
    reply: Some(reply::to),
    // Of over 10,000 characters from a hook, its model gets only a preview and the path of a file.
    steer_bytes: 8 << 10,
    transcript: Some(transcript::entries),
    observer: Some(Observer { read: observe::read, files: observe::files }),
    dialog: Some(approval::look),
    groups: Some(observe::groups),
    listener: None,
    stream: Some(crate::facts::boxed::<stream::Stream>),
    integration: Some(setup::INTEGRATION),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

fn home(env: &Environment) -> PathBuf {
    env.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| env.home.join(".claude"))
}

/// The hook events that `setup` subscribes to, as far as the installed version has them.
pub const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "Interrupt",
    "TeammateIdle",
    "Elicitation",
    "ElicitationResult",
];
