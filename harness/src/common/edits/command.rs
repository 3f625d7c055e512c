//! The command of a shell tool. The harnesses' shell tools take much the same arguments.

use serde_json::Value;

/// Another tool with a `command`, such as an MCP tool, may run it on another machine.
const SHELL_TOOLS: &[&str] =
    &["Bash", "bash", "shell", "terminal", "run_shell_command", "run_terminal_command"];
const FOLDER_FIELDS: &[&str] = &["workdir", "dir_path", "directory"];
const BACKGROUND_FIELDS: &[&str] = &["run_in_background", "is_background", "background", "detach"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ShellCommand {
    pub line: String,
    /// Where it starts, from the agent's working folder.
    pub folder: Option<String>,
    /// It runs on after its call has ended.
    pub is_background: bool,
}

impl ShellCommand {
    pub fn of(tool: &str, input: &Value) -> Option<Self> {
        if !SHELL_TOOLS.contains(&tool) {
            return None;
        }
        let folder = FOLDER_FIELDS.iter().find_map(|field| input[field].as_str());
        Some(Self {
            line: input["command"].as_str()?.to_owned(),
            folder: folder.map(str::to_owned),
            is_background: BACKGROUND_FIELDS.iter().any(|field| input[field] == true),
        })
    }
}
