//! What Claude Code's tools say that they do to files.

use serde::Deserialize;
use serde_json::Value;

use crate::edits::{Change, Claim, FileCall, Original, Replacement, Stage};
use crate::values::items;

/// The tools that write no file of the user's.
pub const WRITE_NOTHING: &str = "Read Grep Glob LSP WebFetch WebSearch Agent Task Workflow Skill \
    ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TaskCreate TaskGet TaskList \
    TaskUpdate TaskOutput TaskStop SendMessage ListAgents SubagentHandback StructuredOutput \
    ReportFindings ScheduleWakeup";

/// The part of a call's result that is about files.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Response {
    #[serde(rename = "type")]
    kind: String,
    original_file: Option<String>,
    /// A person changed the edit before allowing it.
    user_modified: bool,
    bash_edit_diff: Option<ShellDiff>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShellDiff {
    files: Vec<ShellFile>,
    changed_files: Vec<String>,
    created_files: Vec<String>,
    deleted_files: Vec<String>,
    more_files: u64,
    /// Other commands ran meanwhile, so the changes may be theirs.
    shared: bool,
    unavailable: bool,
    skipped: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShellFile {
    file_path: String,
    hunks: Vec<Hunk>,
    created: bool,
    deleted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hunk {
    lines: Vec<String>,
    old_lines: usize,
    new_lines: usize,
    new_start: usize,
}

pub fn file_call(
    agent: Option<&str>,
    id: &str,
    stage: Stage,
    (tool, input): (&str, &Value),
    mut response: Response,
) -> Option<FileCall> {
    let Some(diff) = response.bash_edit_diff.take().filter(|diff| !diff.shared) else {
        return FileCall::new(agent, id, stage, Vec::from_iter(claim(tool, input, response)));
    };
    let unlisted = diff.more_files > 0 && diff.changed_files.len() <= diff.files.len();
    let call = FileCall::new(agent, id, stage, diff.claims())?;
    Some(FileCall { partial: unlisted || diff.unavailable || diff.skipped, ..call })
}

fn claim(tool: &str, input: &Value, response: Response) -> Option<Claim> {
    let path = &input["file_path"];
    let mut claim = match tool {
        "Write" => Claim::write(path, &input["content"])?,
        "Edit" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])?
        }
        "MultiEdit" => {
            let each = |it: &Value| {
                Replacement::of(&it["old_string"], &it["new_string"], &it["replace_all"])
            };
            Claim::new(
                path.as_str()?,
                Change::Replace(items(&input["edits"]).iter().map(each).collect()),
            )
        }
        "NotebookEdit" => Claim::new(input["notebook_path"].as_str()?, Change::Unstated),
        _ => return None,
    };
    if response.user_modified {
        claim.change = Change::Unstated;
    }
    claim.original = match response.original_file.filter(|text| !text.is_empty()) {
        _ if response.kind == "create" => Original::Absent,
        told => told.map_or(Original::Untold, Original::Text),
    };
    Some(claim)
}

impl ShellDiff {
    fn claims(&self) -> Vec<Claim> {
        let mut claims: Vec<_> = self.files.iter().filter_map(ShellFile::claim).collect();
        for path in &self.changed_files {
            if claims.iter().all(|claim| claim.path != *path) {
                let is_in = |list: &[String]| list.contains(path);
                let change =
                    if is_in(&self.deleted_files) { Change::Delete } else { Change::Unstated };
                let original =
                    if is_in(&self.created_files) { Original::Absent } else { Original::Untold };
                claims.push(Claim { original, ..Claim::new(path, change) });
            }
        }
        join_moves(&mut claims);
        claims
    }
}

impl ShellFile {
    /// None if its hunks are missing or cut.
    fn claim(&self) -> Option<Claim> {
        let hunks: Vec<_> = self.hunks.iter().map(Hunk::replacement).collect::<Option<_>>()?;
        let (change, original) = match &hunks[..] {
            [] => return None,
            [whole] if self.created => (Change::Write(whole.new.clone()), Original::Absent),
            [whole] if self.deleted => (Change::Delete, Original::Text(whole.old.clone())),
            _ => (Change::Replace(hunks), Original::Untold),
        };
        Some(Claim { original, ..Claim::new(&self.file_path, change) })
    }
}

impl Hunk {
    fn replacement(&self) -> Option<Replacement> {
        let mut hunk = Replacement { line: Some(self.new_start), ..Replacement::default() };
        self.lines.iter().for_each(|line| hunk.add_line(line));
        let counts = [&hunk.old, &hunk.new].map(|text| text.matches('\n').count());
        (counts == [self.old_lines, self.new_lines]).then_some(hunk)
    }
}

/// It tells of `mv` as a deletion and a creation. As a move, the file's exact text is known.
fn join_moves(claims: &mut Vec<Claim>) {
    let is_move = |gone: &Claim, new: &Claim| matches!((&gone.original, &new.change), (Original::Text(old), Change::Write(new)) if old == new);
    for gone in claims.clone() {
        if let Some(new) = claims.iter_mut().find(|new| is_move(&gone, new)) {
            let moved = Claim::new(&gone.path, Change::Replace(Vec::new()));
            *new = Claim { moved_to: Some(new.path.clone()), ..moved };
            claims.retain(|claim| *claim != gone);
        }
    }
}
