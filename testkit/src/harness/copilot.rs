//! Copilot CLI.

use serde_json::json;

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("copilot");
    sandbox.set("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url()));
    sandbox.set("COPILOT_PROVIDER_API_KEY", DUMMY_KEY).set("COPILOT_MODEL", "mock");
    sandbox.set("COPILOT_OFFLINE", "true").set("COPILOT_AUTO_UPDATE", "false");
    let config = json!({"trustedFolders": [sandbox.project()]});
    sandbox.write("home/.copilot/config.json", config.to_string());
}
