//! OpenCode.

use serde_json::json;

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

/// On the screen once it takes a prompt.
pub const READY: &str = "Ask anything";

/// Children may have children, and `touch` needs a person's permission.
pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("opencode");
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"] {
        sandbox.set(&format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    // It would otherwise install its plugin types from npm at every first start.
    sandbox.set("npm_config_offline", "true");
    let config = json!({
        "model": "mock/mock",
        "enabled_providers": ["mock"],
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{}/v1", model.url()), "apiKey": DUMMY_KEY},
            "models": {"mock": {"limit": {"context": 200_000, "output": 8000}}},
        }},
        "subagent_depth": 3,
        "permission": {"bash": {"*": "allow", "touch *": "ask"}},
        "agent": {"general": {"permission": {"task": "allow"}}},
    });
    sandbox.write("home/.config/opencode/opencode.json", config.to_string());
}
