//! The inputs of Claude Code's tools, in a line.

use serde::Deserialize;
use serde_json::value::RawValue;
use subagents_core::text;

use crate::payload;

/// Linux allows no longer path.
const PATH_BYTES: usize = 4096;

/// Values stay unparsed: an input can be megabytes, and an MCP tool's can have any type.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Input<'a> {
    command: Option<&'a RawValue>,
    file_path: Option<&'a RawValue>,
    notebook_path: Option<&'a RawValue>,
    pattern: Option<&'a RawValue>,
    url: Option<&'a RawValue>,
    query: Option<&'a RawValue>,
    skill: Option<&'a RawValue>,
    path: Option<&'a RawValue>,
    questions: Option<&'a RawValue>,
    pub description: Option<&'a RawValue>,
    pub prompt: Option<&'a RawValue>,
    pub subagent_type: Option<&'a RawValue>,
    pub task_id: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Asking {
    question: String,
}

impl<'a> Input<'a> {
    pub fn of(raw: Option<&'a RawValue>) -> Self {
        raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    /// The call's main argument. That is never the description, which is hidden by default.
    pub fn summary(&self, cwd: Option<&str>) -> String {
        if let Some(path) = self.file_path.or(self.notebook_path) {
            let path = payload::excerpt(path, PATH_BYTES);
            let inside = cwd.and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix('/'));
            return text::label(inside.unwrap_or(&path));
        }
        let main = [self.command, self.pattern, self.url, self.query, self.skill, self.path];
        main.into_iter().flatten().next().map(payload::label).unwrap_or_default()
    }

    pub fn file(&self) -> Option<String> {
        self.file_path.or(self.notebook_path).map(payload::label)
    }

    /// What `AskUserQuestion` asks first.
    pub fn question(&self) -> Option<String> {
        let questions: Vec<Asking> = serde_json::from_str(self.questions?.get()).ok()?;
        questions.into_iter().next().map(|asking| asking.question)
    }
}

pub fn spawns(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task")
}

/// Claude Code runs these side by side, so more can start while one waits for permission.
pub fn runs_concurrently(tool: &str) -> bool {
    matches!(tool, "Read" | "Grep" | "Glob" | "WebFetch" | "WebSearch") || tool.starts_with("mcp__")
}

/// The dialogs of these tools ask for more than yes or no.
pub fn needs_its_own_dialog(tool: &str) -> bool {
    matches!(tool, "AskUserQuestion" | "ExitPlanMode")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_below_a_long_working_folder_keeps_its_name() {
        let cwd = "/deep".repeat(40);
        let raw = RawValue::from_string(format!(r#"{{"file_path":"{cwd}/src/main.rs"}}"#)).unwrap();
        assert_eq!(Input::of(Some(&raw)).summary(Some(&cwd)), "src/main.rs");
    }
}
