//! OpenCode: our plugin sends snapshots, and carries out a person's orders through its API.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Tokens, View};

use super::Support::Yes;
use super::facts::{self, Facts, Translator};
use super::snapshots::{self, Snapshots};
use super::values::{self, label, word};
use super::{Abilities, Adapter};
use crate::paths;
use crate::setup::edits::json::Listed;
use crate::setup::{Integration, Part};

pub const ADAPTER: Adapter = Adapter {
    name: "opencode",
    title: "OpenCode",
    tested: &["1.19.5"],
    // The plugin runs in the screen's own process, even where the server is shared.
    programs: &["opencode"],
    abilities: Abilities::all(Yes),
    own_controls: "OpenCode's own dialog, or Esc in its pane",
    listener: Some(|| Snapshots::boxed("opencode", View::Native)),
    stream: Some(facts::boxed::<Stream>),
    integration: Some(Integration {
        home: || {
            paths::from_env("OPENCODE_CONFIG_DIR")
                .unwrap_or_else(|| paths::config_home().join("opencode"))
        },
        parts,
        obstacle: |_| Ok(None),
    }),
    ..Adapter::PLAIN
};

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    let files = [
        snapshots::SENDER,
        ("index.tsx", include_str!("../../extensions/opencode/index.tsx")),
        ("orders.ts", include_str!("../../extensions/opencode/orders.ts")),
        ("sessions.ts", include_str!("../../extensions/opencode/sessions.ts")),
    ];
    let settings =
        Some(home.join("tui.jsonc")).filter(|path| path.exists()).unwrap_or(home.join("tui.json"));
    let mut parts = Part::extension(home, bridge, &files);
    parts.push(Part::entry(
        settings,
        Listed { list: "plugin", item: "./zellij-subagents/index.tsx" },
    ));
    parts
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
            "step_start" | "reasoning" => facts.tell(None, Fact::Alive),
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
                facts.failure =
                    label(&line["error"]["data"]["message"]).or(label(&line["error"]["name"]));
            }
            other => facts.ignore(other, ""),
        }
    }
}

fn tool(part: &Value, facts: &mut Facts) {
    let (id, name, state) = (word(&part["callID"]), word(&part["tool"]), &part["state"]);
    let (input, failed) = (&state["input"], state["status"] == "error");
    facts.tool_start(None, id, name, input);
    facts.tool_end(None, id, failed, &state[if failed { "error" } else { "output" }]);
    facts.changed(&["edit", "write"], name, input);
    if let ("task", child @ Some(_)) = (name, state["metadata"]["sessionId"].as_str()) {
        let about = About {
            name: label(&input["description"]),
            spawned_by: label(&part["callID"]),
            ..About::default()
        };
        facts.tell(child, Fact::Start(about));
        facts.prompt(child, &input["prompt"]);
        facts.reply(child, &state["output"]);
        if state["metadata"]["background"] != true {
            facts.end(child, if failed { Ending::Failed } else { Ending::Done }, &state["error"]);
        }
    }
}
