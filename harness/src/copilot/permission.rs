//! Copilot runs this hook before its own rules, so also for calls that it would allow or deny
//! unasked. We hold only a request that it would put to a person, and in doubt leave it alone.

use std::path::Path;

use serde_json::{Value, json};

use crate::settings::{self, json};
use crate::values::{items, str_of};
use crate::{Environment, Hold, OrderPoint, facts, transcripts};

/// How the options begin that give it rules of its own, or nobody to ask.
const RULE_OPTIONS: &str = "--allow --deny --yolo --assisted --autopilot --plan= --mode= -p= --prompt= \
    --acp --server --headless";
const RULE_VARIABLES: [&str; 2] = ["COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL"];
/// Programs that it takes to only read, always or with some arguments.
const MAY_ONLY_READ: &str = "awk basename cal cat cd cut date df diff dirname du echo export expr \
    false file find free gh git grep groups head hostname id ls nl printenv printf ps pwd readlink \
    realpath rg sed set sleep sort stat tail test top tr true type uname uniq unset uptime wc \
    whereis which whoami";
const GIT_WRITES: &str = "add checkout clone commit merge pull push rebase reset restore switch";
const SHELL_WORDS: &str = "case do done elif else fi for function if select then time until while";

pub fn is_request(hook: &Value) -> bool {
    hook["hookName"] == "permissionRequest"
}

pub fn request(env: &Environment, hook: &Value, log: &Path) -> Option<OrderPoint> {
    let (tool, input) = (str_of(&hook["toolName"]), &hook["toolInput"]);
    let (programs, body) = match tool {
        "bash" => (unsafe_programs(str_of(&input["command"])), input["command"].as_str()?),
        "edit" => (Vec::new(), input["diff"].as_str()?.trim_start()),
        _ => return None,
    };
    // Only its own dialog can let a call out of its sandbox.
    if tool == "bash" && programs.is_empty() || input["requestSandboxBypass"] == true {
        return None;
    }
    let approvals = approvals(env, Path::new(str_of(&hook["cwd"])), log)?;
    let names = approvals.iter().flat_map(|it| items(&it["commandIdentifiers"]));
    let is_approved = |program: &&str| {
        names.clone().any(|it| str_of(it).split([' ', ':']).next() == Some(program))
    };
    let would_ask = match tool {
        "bash" => !programs.iter().all(is_approved),
        _ => !approvals.iter().any(|it| it["kind"] == "write"),
    };
    let subject = json!({"command": input["command"], "path": input["file_path"]});
    would_ask.then(|| OrderPoint::Request {
        question: facts::permission(&env.unique_key(), tool, &subject),
        in_full: format!("Allow {tool}?\n{body}"),
        choices: Default::default(),
        hold: Hold::Foreseen,
    })
}

/// The programs for which it asks, as far as the command can be read without a shell's grammar.
fn unsafe_programs(command: &str) -> Vec<&str> {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    let plain = command.split(['\'', '"', '`', '$', '\\', '(', '{', '[', '<', '#']).next();
    let programs = plain.unwrap_or_default().split(['&', '|', ';', '\n']).filter_map(|part| {
        let mut words = part.split_whitespace();
        let program = words.next()?;
        let is_name = program.starts_with(|c: char| c.is_ascii_lowercase() || c == '.')
            && !program.contains(['=', '>'])
            && !is_in(SHELL_WORDS, program);
        let writes = program == "git" && words.next().is_some_and(|verb| is_in(GIT_WRITES, verb));
        (is_name && (writes || !is_in(MAY_ONLY_READ, program))).then_some(program)
    });
    programs.collect()
}

/// What a person has allowed for good. None unless the session asks for everything else.
fn approvals(env: &Environment, cwd: &Path, log: &Path) -> Option<Vec<Value>> {
    let read = |name| settings::inspect(&super::home(env).join(name), json::value).ok();
    let (settings, saved) = (read("settings.json")?, read("permissions-config.json")?);
    let is_rule =
        |word: &String| RULE_OPTIONS.split(' ').any(|it| format!("{word}=").starts_with(it));
    let has_rules = (env.arguments)().iter().any(is_rule)
        || RULE_VARIABLES.iter().any(|name| env.path(name).is_some())
        || !settings["permissions"].is_null()
        || !items(&settings["deniedUrls"]).is_empty();
    if has_rules {
        return None;
    }
    let places = saved["locations"].as_object().into_iter().flatten();
    let here = places.filter(|(folder, _)| cwd.starts_with(folder));
    let mut approvals: Vec<_> =
        here.flat_map(|(_, it)| items(&it["tool_approvals"])).cloned().collect();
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
    (is_manual && is_interactive).then_some(approvals)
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
