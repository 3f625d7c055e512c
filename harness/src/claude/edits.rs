//! What Claude Code's tools say that they do to files.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::EditKind;

use crate::edits::{Change, Claim, FileCall, Original, Replacement, Stage};
use crate::values::items;

/// The tools that write no file of the user's.
pub const WRITE_NOTHING: &[&str] = &[
    "Read",
    "Grep",
    "Glob",
    "LSP",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Task",
    "Workflow",
    "Skill",
    "ToolSearch",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "TodoWrite",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TaskOutput",
    "TaskStop",
    "SendMessage",
    "ListAgents",
    "SubagentHandback",
    "StructuredOutput",
    "ReportFindings",
    "ScheduleWakeup",
];

/// The part of a call's result that is about files.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Response {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "originalFileContents")]
    original_file: Option<String>,
    /// A person changed the edit before allowing it.
    user_modified: bool,
    bash_edit_diff: Option<ShellDiff>,
}

/// A diff of the whole tree across a shell command. It also has what people and other agents wrote
/// meanwhile, with no mark, so it shows which files changed and never who changed them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShellDiff {
    files: Vec<ShellFile>,
    changed_files: Vec<String>,
    created_files: Vec<String>,
    deleted_files: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShellFile {
    file_path: String,
    created: bool,
    deleted: bool,
}

/// The tools for which `claim` gives something.
pub fn is_edit_tool(tool: &str) -> bool {
    matches!(tool, "Write" | "Edit" | "MultiEdit" | "NotebookEdit")
}

/// What an edit tool does to its file. Undo, the viewer and the preview of a request all read this.
pub fn claim(tool: &str, input: &Value) -> Option<Claim> {
    let path = &input["file_path"];
    match tool {
        "Write" => Claim::write(path, &input["content"]),
        "Edit" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])
        }
        "MultiEdit" => {
            let replacements = items(&input["edits"]).iter().map(|edit| {
                Replacement::of(&edit["old_string"], &edit["new_string"], &edit["replace_all"])
            });
            Some(Claim::new(path.as_str()?, Change::Replace(replacements.collect())))
        }
        "NotebookEdit" => Some(Claim::new(input["notebook_path"].as_str()?, Change::Unstated)),
        _ => None,
    }
}

/// Whether a call is worth parsing for `file_call`. `response` is its result's JSON.
pub fn tells_of_files(tool: &str, response: &str) -> bool {
    is_edit_tool(tool) || tool == "Bash" && response.contains("bashEditDiff")
}

pub fn file_call(
    agent: Option<&str>,
    id: &str,
    stage: Stage,
    tool: &str,
    input: &Value,
    mut response: Response,
) -> Option<FileCall> {
    let Some(diff) = response.bash_edit_diff.take() else {
        let claim = response.correct(claim(tool, input)?);
        return FileCall::new(agent, id, stage, vec![claim]);
    };
    let unattributed = diff.changed_paths();
    if unattributed.is_empty() {
        return None;
    }
    Some(FileCall {
        agent: agent.map(str::to_owned),
        id: id.to_owned(),
        stage,
        unattributed,
        partial: true,
        ..FileCall::default()
    })
}

impl Response {
    /// Adds what the result knows better than the call's arguments.
    fn correct(self, mut claim: Claim) -> Claim {
        if self.user_modified {
            claim.change = Change::Unstated;
        }
        claim.original = match self.original_file {
            _ if self.kind == "create" => Original::Absent,
            Some(text) if !text.is_empty() => Original::Text(text),
            _ => Original::Untold,
        };
        claim
    }
}

impl ShellDiff {
    fn changed_paths(self) -> BTreeMap<String, EditKind> {
        let mut paths = BTreeMap::new();
        for file in self.files {
            paths.insert(file.file_path, EditKind::of(!file.created, !file.deleted, false));
        }
        // The lists also name the files that it has no hunks for.
        let lists = [
            (self.created_files, EditKind::Created),
            (self.deleted_files, EditKind::Deleted),
            (self.changed_files, EditKind::Modified),
        ];
        for (list, kind) in lists {
            for path in list {
                paths.entry(path).or_insert(kind);
            }
        }
        paths
    }
}
