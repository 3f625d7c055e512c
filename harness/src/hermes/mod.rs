//! Hermes: our plugin forwards its hooks, and takes orders.

mod billing;
mod hooks;
mod past;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use subagents_files::{NAME, Part};

use self::hooks::Hooks;
use crate::edits::{self, Claim, patches};
use crate::past::list_folder;
use crate::settings::{self, Installed, Integration, Obstacle, yaml};
use crate::values::str_of;
use crate::{Abilities, Adapter, Environment, Support, facts};

pub const ADAPTER: Adapter = Adapter {
    name: "hermes",
    title: "Hermes",
    tested: &["0.19.0"],
    programs: &["hermes"],
    daemon_arguments: &["gateway"],
    // Its `execute_code` tool removes the first two, and sets the last.
    variables: &["HERMES_SESSION_ID", "HERMES_INTERACTIVE", "HERMES_RPC_SOCKET"],
    abilities: Abilities { answer: Support::No, ..Abilities::all(Support::Yes) },
    write_nothing: &[
        "read_file",
        "search_files",
        "web_search",
        "web_extract",
        "vision_analyze",
        "delegate_task",
        "clarify",
        "todo",
        "session_search",
        "skills_list",
        "skill_view",
    ],
    own_controls: "Hermes's own dialog, or /stop in its pane",
    resume: &["hermes", "--resume", "ID"],
    hook: Some(|_, json| edits::before_call(json, claims)),
    listener: Some(facts::boxed::<Hooks>),
    integration: Some(Integration {
        adds: "a plugin, to show and control its subagents",
        home,
        parts,
        obstacle,
    }),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

fn home(env: &Environment) -> PathBuf {
    env.path("HERMES_HOME").unwrap_or_else(|| env.home.join(".hermes"))
}

/// The tools that write files. Undo, the viewer and the preview of a request all read this.
fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = &input["path"];
    Vec::from_iter(match tool {
        "write_file" => Claim::write(path, &input["content"]),
        "patch" if input["mode"] == "patch" => return patches::enveloped(str_of(&input["patch"])),
        "patch" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])
        }
        _ => None,
    })
}

/// Each profile is a home of its own, and `hermes profile use` or `-p` may choose any.
fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let files = [
        ("__init__.py", include_str!("extension/__init__.py")),
        ("bridge.py", include_str!("extension/bridge.py")),
        ("conversations.py", include_str!("extension/conversations.py")),
        ("dialogs.py", include_str!("extension/dialogs.py")),
        ("edits.py", include_str!("extension/edits.py")),
        ("orders.py", include_str!("extension/orders.py")),
        ("plugin.yaml", include_str!("extension/plugin.yaml")),
    ];
    let mut parts = Vec::new();
    for home in [home.to_owned()].into_iter().chain(profiles(home)) {
        let enabled = yaml::Listed { section: "plugins", list: "enabled", item: NAME };
        parts.extend(Part::extension(&home.join("plugins"), bridge, &files));
        parts.push(Part::entry(home.join("config.yaml"), enabled));
    }
    parts
}

fn profiles(home: &Path) -> Vec<PathBuf> {
    let mut folders = list_folder(home.join("profiles"));
    folders.retain(|folder| folder.is_dir());
    folders
}

/// The home whose settings a plain `hermes` reads.
fn active(home: &Path) -> PathBuf {
    let active = fs::read_to_string(home.join("active_profile")).unwrap_or_default();
    profiles(home)
        .into_iter()
        .find(|profile| profile.file_name().is_some_and(|name| name == active.trim()))
        .unwrap_or(home.to_owned())
}

fn obstacle(_: &Environment, home: &Path, _: settings::WrittenAt) -> Result<Option<Obstacle>> {
    let settings = subagents_files::text::read(&active(home).join("config.yaml"), yaml::value)?;
    let disabled = settings["plugins"]["disabled"]
        .as_sequence()
        .is_some_and(|names| names.iter().any(|name| name == NAME));
    Ok(disabled.then(|| Obstacle {
        what: "the plugin is listed under `plugins.disabled`".into(),
        fix: format!("Run `hermes plugins enable {NAME}`."),
    }))
}
