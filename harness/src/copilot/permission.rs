//! Copilot runs this hook before its own rules, so also for calls that it would allow or deny
//! unasked. We hold only a request that it would put to a person, and in doubt leave it alone.

use std::path::Path;

use serde_json::{Value, json};

use crate::settings::json;
use crate::values::{items, str_of};
use crate::{Environment, Hold, OrderPoint, facts, transcripts};

/// How the options begin that give Copilot rules of its own, or nobody to ask.
const RULE_OPTIONS: &[&str] = &[
    "--allow",
    "--deny",
    "--yolo",
    "--assisted",
    "--autopilot",
    "--plan=",
    "--mode=",
    "-p=",
    "--prompt=",
    "--acp",
    "--server",
    "--headless",
];
const RULE_VARIABLES: [&str; 2] = ["COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL"];
/// Programs that Copilot takes to only read, always or with some arguments.
const MAY_ONLY_READ: &[&str] = &[
    "awk", "basename", "cal", "cat", "cd", "cut", "date", "df", "diff", "dirname", "du", "echo",
    "export", "expr", "false", "file", "find", "free", "gh", "git", "grep", "groups", "head",
    "hostname", "id", "ls", "nl", "printenv", "printf", "ps", "pwd", "readlink", "realpath", "rg",
    "sed", "set", "sleep", "sort", "stat", "tail", "test", "top", "tr", "true", "type", "uname",
    "uniq", "unset", "uptime", "wc", "whereis", "which", "whoami",
];
const GIT_WRITES: &[&str] = &[
    "add", "checkout", "clone", "commit", "merge", "pull", "push", "rebase", "reset", "restore",
    "switch",
];
const SHELL_WORDS: &[&str] = &[
    "case", "do", "done", "elif", "else", "fi", "for", "function", "if", "select", "then", "time",
    "until", "while",
];

pub fn is_request(hook: &Value) -> bool {
    hook["hookName"] == "permissionRequest"
}

pub fn request(env: &Environment, hook: &Value, log: &Path) -> Option<OrderPoint> {
    let tool = str_of(&hook["toolName"]);
    let input = &hook["toolInput"];
    let (programs, body) = match tool {
        "bash" => (unsafe_programs(str_of(&input["command"])), input["command"].as_str()?),
        "edit" => (Vec::new(), input["diff"].as_str()?.trim_start()),
        _ => return None,
    };
    if tool == "bash" && programs.is_empty() {
        return None;
    }
    // Only Copilot's own dialog can let a call out of its sandbox.
    if input["requestSandboxBypass"] == true {
        return None;
    }

    let approvals = approvals(env, Path::new(str_of(&hook["cwd"])), log)?;
    let is_approved = match tool {
        "bash" => programs.iter().all(|program| approves_program(&approvals, program)),
        _ => approvals.iter().any(|approval| approval["kind"] == "write"),
    };
    if is_approved {
        return None;
    }

    let subject = json!({"command": input["command"], "path": input["file_path"]});
    Some(OrderPoint::Request {
        question: facts::permission(&env.unique_key(), tool, &subject),
        in_full: format!("Allow {tool}?\n{body}"),
        choices: Default::default(),
        hold: Hold::Foreseen,
    })
}

fn approves_program(approvals: &[Value], program: &str) -> bool {
    let mut commands = approvals.iter().flat_map(|approval| items(&approval["commandIdentifiers"]));
    commands.any(|command| str_of(command).split([' ', ':']).next() == Some(program))
}

/// The programs that Copilot asks about, as far as a command can be read without a shell's grammar.
fn unsafe_programs(command: &str) -> Vec<&str> {
    let simple_start = command.split(['\'', '"', '`', '$', '\\', '(', '{', '[', '<', '#']).next();
    let mut programs = Vec::new();
    for part in simple_start.unwrap_or_default().split(['&', '|', ';', '\n']) {
        let mut words = part.split_whitespace();
        let Some(program) = words.next() else { continue };
        let is_name = program.starts_with(|c: char| c.is_ascii_lowercase() || c == '.')
            && !program.contains(['=', '>'])
            && !SHELL_WORDS.contains(&program);
        let writes =
            program == "git" && words.next().is_some_and(|verb| GIT_WRITES.contains(&verb));
        if is_name && (writes || !MAY_ONLY_READ.contains(&program)) {
            programs.push(program);
        }
    }
    programs
}

/// What a person has allowed for good. None unless the session asks for everything else.
fn approvals(env: &Environment, cwd: &Path, log: &Path) -> Option<Vec<Value>> {
    let home = super::home(env);
    let settings = subagents_files::text::read(&home.join("settings.json"), json::value).ok()?;
    let saved =
        subagents_files::text::read(&home.join("permissions-config.json"), json::value).ok()?;
    if has_own_rules(env, &settings) {
        return None;
    }

    let mut approvals = Vec::new();
    for (folder, location) in saved["locations"].as_object().into_iter().flatten() {
        if cwd.starts_with(folder) {
            approvals.extend_from_slice(items(&location["tool_approvals"]));
        }
    }

    let mut is_manual = matches!(str_of(&settings["defaultPermissionMode"]), "" | "manual");
    let mut is_interactive = matches!(str_of(&settings["defaultMode"]), "" | "interactive");
    let changes = ["session.permissions_changed", "session.mode_changed", "permission.completed"];
    for event in transcripts::lines_with(log, &changes) {
        let data = &event["data"];
        match str_of(&event["type"]) {
            "session.permissions_changed" => is_manual = data["allowAllPermissionMode"] == "off",
            "session.mode_changed" => is_interactive = data["newMode"] == "interactive",
            "permission.completed" => approvals.extend(data["result"].get("approval").cloned()),
            _ => {}
        }
    }
    if is_manual && is_interactive { Some(approvals) } else { None }
}

fn has_own_rules(env: &Environment, settings: &Value) -> bool {
    (env.arguments)().iter().any(|word| is_rule_option(word))
        || RULE_VARIABLES.iter().any(|name| env.path(name).is_some())
        || !settings["permissions"].is_null()
        || !items(&settings["deniedUrls"]).is_empty()
}

/// An option that is listed with `=` matches only as a whole, with or without a value.
fn is_rule_option(word: &str) -> bool {
    let word = format!("{word}=");
    RULE_OPTIONS.iter().any(|option| word.starts_with(option))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_program_that_surely_asks_is_named() {
        let cases: [(&str, &[&str]); 7] = [
            ("cd app && cargo test 2>&1 | tail -5", &["cargo"]),
            ("git add . ; git status\n./build.sh", &["git", "./build.sh"]),
            ("git log | head", &[]),
            ("grep 'a|rm b' notes", &[]),
            ("name=1 ls", &[]),
            ("for it in a b; do ls; done", &[]),
            ("cat <<END\nrm all\nEND", &[]),
        ];
        for (command, programs) in cases {
            assert_eq!(super::unsafe_programs(command), programs, "{command}");
        }
    }
}
