//! pi, with its bundled `subagent` example and one agent for it, `worker`.

use serde_json::json;

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    let program = sandbox::require("pi").canonicalize().expect("pi's real path");
    let example = (program.ancestors().map(|folder| folder.join("examples/extensions/subagent")))
        .find(|example| example.is_dir())
        .expect("pi's bundled subagent example");
    sandbox.set("PI_OFFLINE", "1").set("PI_TELEMETRY", "0");
    let provider = json!({
        "baseUrl": format!("{}/v1", model.url()), "api": "openai-completions",
        "apiKey": DUMMY_KEY, "models": [{"id": "mock"}],
    });
    let settings = json!({
        "defaultProvider": "mock", "defaultModel": "mock", "extensions": [example.join("index.ts")],
    });
    sandbox
        .write("home/.pi/agent/models.json", json!({"providers": {"mock": provider}}).to_string());
    sandbox.write("home/.pi/agent/settings.json", settings.to_string());
    sandbox
        .write("home/.pi/agent/agents/worker.md", "---\nname: worker\ndescription: Works\n---\n");
}
