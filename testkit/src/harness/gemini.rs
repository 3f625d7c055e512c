//! Gemini CLI.

use serde_json::json;

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("gemini");
    sandbox.set("GOOGLE_GEMINI_BASE_URL", model.url()).set("GEMINI_API_KEY", DUMMY_KEY);
    sandbox.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let settings = json!({
        "model": {"name": "gemini-2.5-flash"},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    sandbox.write("home/.gemini/settings.json", settings.to_string());
}
