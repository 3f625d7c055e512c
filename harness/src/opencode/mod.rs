//! OpenCode 1 and 2: our plugin sends snapshots, and carries out a person's orders through its API.

mod past;
mod storage;
mod stream;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::signal::Signal;
use serde_json::Value;
use subagents_core::event::View;
use subagents_files::{Edit, NAME, Part};

use crate::Support::Yes;
use crate::edits::{self, Claim, patches};
use crate::facts;
use crate::settings::json::{self, Listed};
use crate::settings::{Installed, Integration};
use crate::snapshots::{self, Snapshots};
use crate::values::str_of;
use crate::{Abilities, Adapter};

const V1_PLUGIN: &str = "./zellij-subagents/index.tsx";
const V1_ENTRY: Listed = Listed { list: "plugin", item: V1_PLUGIN };

pub const ADAPTER: Adapter = Adapter {
    name: "opencode",
    title: "OpenCode",
    tested: &["1.19.5", "2.2.5"],
    // The plugin runs in the screen's own process, even where the server is shared.
    programs: &["opencode", "opencode2"],
    variables: &["OPENCODE"],
    abilities: Abilities::all(Yes),
    write_nothing: &[
        "read",
        "glob",
        "grep",
        "list",
        "webfetch",
        "websearch",
        "task",
        "subagent",
        "question",
        "skill",
        "todowrite",
    ],
    own_controls: "OpenCode's own dialog, or Esc in its pane",
    resume: &["opencode", "--session", "ID"],
    hook: Some(|_, json| edits::before_call(json, claims)),
    listener: Some(|_| Snapshots::boxed(View::Native, claims)),
    stream: Some(facts::boxed::<stream::Stream>),
    // After any other signal, version 2's server goes on with the turn.
    cancel_signal: Signal::SIGINT,
    stop_command: Some(stop_command),
    integration: Some(Integration {
        adds: "a plugin, to show, open and control its subagents",
        home: |env| {
            env.path("OPENCODE_CONFIG_DIR").unwrap_or_else(|| env.config_home.join("opencode"))
        },
        parts,
        obstacle: |_, _, _| Ok(None),
    }),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

/// On `SIGINT`, version 2's `run` tells its background server to stop, but may exit before the
/// server has heard. Version 1 has no such server, and refuses this command.
fn stop_command(words: &[OsString], conversation: &str) -> Option<Vec<OsString>> {
    let names_another_server = |word: &OsString| {
        let word = word.to_string_lossy();
        word == "--standalone" || word.starts_with("--server")
    };
    if words.iter().any(names_another_server) {
        return None;
    }

    // A script that wraps OpenCode could take our arguments for anything.
    let program = &words[..words.iter().position(|word| word == "run")?];
    let name = Path::new(program.last()?).file_stem()?.to_str()?;
    if !ADAPTER.programs.contains(&name) {
        return None;
    }

    let session = format!("sessionID={conversation}");
    let arguments = ["api", "session.interrupt", "--param", &session].map(OsString::from);
    Some([program, &arguments].concat())
}

/// Each version passes over the other's plugin, so both are installed and an upgrade needs nothing.
fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let shared = [
        snapshots::SENDER,
        ("header.tsx", include_str!("extension/header.tsx")),
        ("orders.ts", include_str!("extension/orders.ts")),
        ("reporter.ts", include_str!("extension/reporter.ts")),
        // Not `server.ts`, which version 2 would load into its server.
        ("client.ts", include_str!("extension/client.ts")),
        ("sessions.ts", include_str!("extension/sessions.ts")),
    ];
    let v1 = [
        ("index.tsx", include_str!("extension/index.tsx")),
        ("v1.ts", include_str!("extension/v1.ts")),
    ];
    let v2 = [
        ("tui.tsx", include_str!("extension/tui.tsx")),
        ("v2.ts", include_str!("extension/v2.ts")),
    ];
    let mut parts = Part::extension(home, bridge, &[&shared[..], &v1].concat());
    parts.extend(Part::extension(&home.join("plugins"), bridge, &[&shared[..], &v2].concat()));
    // Both versions' servers load a file that lies directly in this folder.
    let server = home.join("plugins").join(NAME).with_extension("ts");
    parts.push(Part::source(server, bridge, include_str!("extension/before-edit.ts")));

    let settings = existing(home, "tui.jsonc").unwrap_or(home.join("tui.json"));
    let general = existing(home, "opencode.jsonc").unwrap_or(home.join("opencode.json"));
    parts.push(Part::entry(settings, ScreenSettings { general }));
    if let Some(path) = existing(home, "cli.json") {
        parts.push(Part::entry(path, Migrated));
    }
    parts
}

fn existing(home: &Path, name: &str) -> Option<PathBuf> {
    let path = home.join(name);
    path.exists().then_some(path)
}

/// The tools that write files. Undo, the viewer and the preview of a request all read this.
fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = input.get("filePath").unwrap_or(&input["path"]);
    Vec::from_iter(match tool {
        "write" => Claim::write(path, &input["content"]),
        "edit" => {
            Claim::replace(path, &input["oldString"], &input["newString"], &input["replaceAll"])
        }
        "patch" | "apply_patch" => return patches::enveloped(str_of(&input["patchText"])),
        _ => None,
    })
}

/// `tui.json`. OpenCode moves a user's theme and keys there from its general settings, but only
/// while there is no such file, so a `tui.json` that we make must begin with them.
struct ScreenSettings {
    general: PathBuf,
}

impl Edit for ScreenSettings {
    fn add(&self, text: &str) -> Result<String> {
        if !text.is_empty() {
            return V1_ENTRY.add(text);
        }
        let general = subagents_files::text::read(&self.general, json::value)?;
        let mut moved = general["tui"].as_object().cloned().unwrap_or_default();
        for name in ["theme", "keybinds"] {
            if let Some(setting) = general.get(name) {
                moved.insert(name.to_owned(), setting.clone());
            }
        }
        if moved.is_empty() {
            return V1_ENTRY.add("");
        }
        V1_ENTRY.add(&format!("{:#}\n", Value::from(moved)))
    }

    fn remove(&self, text: &str) -> Result<String> {
        V1_ENTRY.remove(text)
    }
}

/// The copy of version 1's entry that version 2 makes at its first start. It loads nothing.
struct Migrated;

impl Edit for Migrated {
    fn add(&self, text: &str) -> Result<String> {
        Ok(text.to_owned())
    }

    fn remove(&self, text: &str) -> Result<String> {
        Listed { list: "plugins", item: V1_PLUGIN }.remove(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opencode_itself_is_asked_to_stop_its_background_server() {
        let stop = "api session.interrupt --param sessionID=s";
        for (command, expected) in [
            ("/bin/opencode run Go", Some(format!("/bin/opencode {stop}"))),
            ("npx opencode run --format json Go", Some(format!("npx opencode {stop}"))),
            ("opencode run --standalone Go", None),
            ("opencode run --server=URL Go", None),
            ("./job.sh run", None),
            ("opencode", None),
        ] {
            let words: Vec<_> = command.split(' ').map(OsString::from).collect();
            let made = stop_command(&words, "s").map(|words| words.join(" ".as_ref()));
            assert_eq!(made, expected.map(OsString::from), "{command}");
        }
    }
}
