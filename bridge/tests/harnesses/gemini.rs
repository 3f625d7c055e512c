//! Gemini CLI's own settings.

use serde_json::{Value, json};

use crate::kit::User;

#[test]
fn doctor_names_an_untrusted_folder() {
    let user = User::new();
    user.ok(&["setup", "--yes", "gemini"]);
    let is_named = |rules: Value| {
        user.sandbox.write("home/.gemini/trustedFolders.json", rules.to_string());
        json!(user.doctor()).to_string().contains("untrusted folder")
    };
    let root = user.sandbox.root().display().to_string();
    let project = user.sandbox.project().display().to_string();
    assert!(is_named(json!({&root: "DO_NOT_TRUST"})));
    assert!(!is_named(json!({&root: "DO_NOT_TRUST", &project: "TRUST_FOLDER"})));
    assert!(is_named(json!({&root: "TRUST_FOLDER", &project: "DO_NOT_TRUST"})));
}
