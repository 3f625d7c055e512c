//! Hermes.

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("hermes");
    sandbox.set("HERMES_DISABLE_LAZY_INSTALLS", "1");
    let url = model.url();
    let config = format!(
        "model:
  provider: custom
  default: mock
  base_url: {url}/v1
  api_key: {DUMMY_KEY}
  context_length: 200000
model_catalog:
  enabled: false
security:
  tirith_enabled: false
  allow_lazy_installs: false
approvals:
  mode: manual
delegation:
  max_spawn_depth: 3
"
    );
    sandbox.write("home/.hermes/config.yaml", config);
}
