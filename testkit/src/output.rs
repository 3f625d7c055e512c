//! What a finished command printed.

use std::process::Output;

use serde_json::Value;

/// The stdout of a command that must have succeeded.
#[track_caller]
pub fn succeeded(output: &Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The stderr of a command that must have failed.
#[track_caller]
pub fn failed(output: &Output) -> String {
    assert!(!output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The list in one field of what `--json` printed.
#[track_caller]
pub fn listed(output: &Output, field: &str) -> Vec<Value> {
    let document: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    document[field].as_array().cloned().unwrap_or_else(|| panic!("no `{field}` in {output:?}"))
}

/// One JSON value a line.
pub fn ndjson(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}
