//! OpenCode 1 and 2: our plugin sends snapshots, and carries out a person's orders through its API.

use std::path::Path;

use anyhow::Result;
use nix::sys::signal::Signal;
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Tokens, View};
use subagents_core::text;

use crate::Support::Yes;
use crate::facts::{self, Facts, Translator};
use crate::settings::Edit;
use crate::settings::json::Listed;
use crate::settings::{Integration, Part};
use crate::snapshots::{self, Snapshots};
use crate::values::{self, label, word};
use crate::{Abilities, Adapter};

const V1_PLUGIN: &str = "./zellij-subagents/index.tsx";

pub const ADAPTER: Adapter = Adapter {
    name: "opencode",
    title: "OpenCode",
    tested: &["1.19.5", "2.2.5"],
    // The plugin runs in the screen's own process, even where the server is shared.
    programs: &["opencode", "opencode2"],
    variables: &["OPENCODE"],
    abilities: Abilities::all(Yes),
    own_controls: "OpenCode's own dialog, or Esc in its pane",
    listener: Some(|_| Snapshots::boxed("opencode", View::Native)),
    stream: Some(facts::boxed::<Stream>),
    // After any other, version 2's server goes on with the turn.
    cancel_signal: Signal::SIGINT,
    integration: Some(Integration {
        home: |env| {
            env.path("OPENCODE_CONFIG_DIR").unwrap_or_else(|| env.config_home.join("opencode"))
        },
        parts,
        obstacle: |_, _, _| Ok(None),
    }),
    ..Adapter::DEFAULT
};

/// Each version passes over the other's plugin, so both are installed and an upgrade needs nothing.
fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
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
    let existing = |name| Some(home.join(name)).filter(|path| path.exists());
    let settings = existing("tui.jsonc").unwrap_or(home.join("tui.json"));
    parts.push(Part::entry(settings, Listed { list: "plugin", item: V1_PLUGIN }));
    parts.extend(existing("cli.json").map(|path| Part::entry(path, Migrated)));
    parts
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

/// `opencode run --format json`. It tells of a tool, and so of a child, only once that has ended.
#[derive(Default)]
struct Stream {
    tokens: Tokens,
    cost_usd: f64,
}

impl Translator for Stream {
    fn line(&mut self, line: &Value, facts: &mut Facts) {
        let part = &line["part"];
        match word(&line["type"]) {
            "step_start" | "reasoning" => facts.push(None, Fact::Alive),
            "text" => facts.reply(None, &part["text"]),
            "tool_use" => tool(part, facts),
            "step_finish" => {
                let (used, cache) = (&part["tokens"], &part["tokens"]["cache"]);
                let reasoning = Tokens { output: used["reasoning"].as_u64(), ..Tokens::default() };
                self.tokens = self.tokens
                    + reasoning
                    + values::exclusive(
                        &used["input"],
                        &used["output"],
                        &cache["read"],
                        &cache["write"],
                    );
                self.cost_usd += part["cost"].as_f64().unwrap_or(0.0);
                // It writes 0 for a model whose price it does not know.
                facts.tokens(None, self.tokens, Some(self.cost_usd).filter(|cost| *cost > 0.0));
            }
            "error" => {
                let error = &line["error"];
                let messages = [&error["message"], &error["data"]["message"], &error["name"]];
                facts.failure = messages.into_iter().find_map(label);
            }
            other => facts.ignore(other, ""),
        }
    }
}

fn tool(part: &Value, facts: &mut Facts) {
    let id = part["callID"].as_str().unwrap_or(word(&part["id"]));
    let (name, state) = (word(&part["tool"]), &part["state"]);
    let (input, failed) = (&state["input"], state["status"] == "error");
    facts.tool_start(None, id, name, input);
    facts.tool_end(None, id, failed, &state[if failed { "error" } else { "output" }]);
    facts.changed(&["edit", "write"], name, input);
    let (child, background) = match name {
        "task" => {
            (state["metadata"]["sessionId"].as_str(), state["metadata"]["background"] == true)
        }
        "subagent" => {
            let result = &state["metadata"]["metadata"];
            let child = result["sessionID"].as_str().or_else(|| session_in(word(&state["error"])));
            (child, result["status"] == "running")
        }
        _ => (None, false),
    };
    if child.is_none() {
        return;
    }
    let about = About {
        name: label(&input["description"]),
        spawned_by: Some(text::label(id)),
        ..About::default()
    };
    facts.push(child, Fact::Start(about));
    facts.prompt(child, &input["prompt"]);
    if !background {
        facts.reply(child, &state["output"]);
        let ending = match word(&state["error"]) {
            _ if !failed => Ending::Done,
            error if error.starts_with("Subagent cancelled") => Ending::Cancelled,
            _ => Ending::Failed,
        };
        facts.end(child, ending, &state["error"]);
    }
}

/// Version 2 names a child that failed only in the text of the error.
fn session_in(error: &str) -> Option<&str> {
    Some(error.split_once("(sessionID: ")?.1.split_once(')')?.0)
}
