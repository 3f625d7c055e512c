//! Codex.

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("codex");
    sandbox.set("MOCK_KEY", DUMMY_KEY);
    let (url, project) = (model.url(), sandbox.project().display().to_string());
    let config = format!(
        r#"model = "mock"
model_provider = "mock"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
agents.max_depth = 3
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"

[projects."{project}"]
trust_level = "trusted"
"#
    );
    sandbox.write("home/.codex/config.toml", config);
    let no_updater = r#"{"updater": {"autoUpdateEnabled": false}}"#;
    sandbox.write("home/.codex/app-server-daemon/settings.json", no_updater);
}
