//! Keys and the files that hold secrets, in `export` and `replay`.

use serde_json::json;
use subagents_history::sha256;
use testkit::output::ndjson;

use super::checkout::Checkout;

const COMMANDS: [&str; 3] = ["export", "export --format otlp --content", "replay main -o -"];

/// Lines that look like those of a key, and are none. The last is short.
fn key_body(seed: &str) -> Vec<String> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let hex: String = (0..10).map(|nth| sha256(format!("{seed}{nth}").as_bytes())).collect();
    let byte = |at: usize| u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).unwrap();
    let bytes: Vec<u8> = (0..301).map(byte).collect();
    bytes.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect()
}

fn pem(body: &[String]) -> String {
    format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", body.join("\n"))
}

#[track_caller]
fn assert_none_is_shared<'a>(work: &Checkout, secrets: impl Iterator<Item = &'a str> + Clone) {
    for command in COMMANDS {
        let shared = work.rig.run(command);
        for secret in secrets.clone() {
            let leak =
                shared.find(secret).map(|at| &shared[shared.floor_char_boundary(at - 120)..at]);
            assert_eq!(leak, None, "`{command}` has {secret}");
        }
    }
}

fn diffs(work: &Checkout) -> Vec<String> {
    let events = ndjson(&work.rig.run("export"));
    let edits = events.iter().filter(|event| event["type"] == "edited");
    edits.filter_map(|edit| edit["data"]["files"][0]["diff"].as_str().map(str::to_owned)).collect()
}

#[test]
fn no_part_of_a_key_is_shared_whether_an_edit_writes_it_replaces_it_or_stands_beside_it() {
    let work = Checkout::new();
    let [first, second] = ["first", "second"].map(key_body);
    work.write("Lint", "settings.py", &format!("KEY = [\n{}]\nDEBUG = 1\n", pem(&first)));
    work.edit("Lint", "settings.py", "DEBUG = 1", "DEBUG = 2");
    work.edit("Lint", "settings.py", &first[3][8..40], &second[3][8..40]);
    work.edit("Lint", "settings.py", "-----BEGIN PRIVATE KEY-----\n", "");
    // Calls with no edit on record quote the middle and the end of another key.
    for (tool, from) in [("Read", 2), ("Grep", 6)] {
        let lines = second[from..].iter().map(|line| format!("    12\t{line}\n"));
        let quoted = lines.collect::<String>() + "    13\t-----END PRIVATE KEY-----";
        let call = json!({"tool_name": tool, "tool_input": {"file_path": "other.py"},
            "tool_response": {"content": quoted}});
        work.call("Lint", call, || {});
    }
    work.end("Lint");

    let lines = first.iter().chain(&second);
    assert_none_is_shared(&work, lines.map(|line| &line[8..line.len().min(20)]));
    assert_eq!(
        diffs(&work)[1],
        "@@ -9,4 +9,4 @@\n ***\n -----END PRIVATE KEY-----\n ]\n-DEBUG = 1\n+DEBUG = 2\n"
    );
    assert!(work.rig.run("diff Lint").contains(&first[0]), "what stays on the machine is exact");
}

#[test]
fn no_value_of_a_file_that_holds_secrets_by_its_name_is_shared() {
    let work = Checkout::new();
    let text = "DB_HOST=quokka\n# was wombat\nFLAG=off\nSMTP=koala-4711-x\n";
    let names = [".env", "app/.env.local", "tls/a.pem", ".aws/credentials", ".npmrc"];
    for name in names {
        work.put(name, text);
        let input = json!({"file_path": work.path(name), "old_string": "quokka\n# was wombat\nFLAG=off",
            "new_string": "quokka\n# was wombat\nFLAG=numbat"});
        let call = json!({"tool_name": "Edit", "tool_input": input,
            "tool_response": {"originalFile": text}});
        work.call("Lint", call, || work.put(name, text.replace("off", "numbat")));
    }
    work.put("shared/production", text);
    std::os::unix::fs::symlink("shared/production", work.path(".env.linked")).unwrap();
    work.edit("Lint", ".env.linked", "off", "numbat");

    for (tool, input, result) in [
        ("Read", json!({"file_path": "other/.env"}), "HOST=dingo\nMAIL=emu-0815-y"),
        ("Bash", json!({"command": "cat .env"}), text),
        ("Bash", json!({"command": "echo USER=dingo >> .env"}), ""),
        ("Bash", json!({"command": "grep -rn HOST ."}), "./.env:1:DB_HOST=quokka"),
        ("Bash", json!({"command": "git diff"}), "--- a/.env\n+++ b/.env\n DB_HOST=quokka"),
        ("Bash", json!({"command": "ls -a"}), ".env\nplatypus.rs"),
    ] {
        let call =
            json!({"tool_name": tool, "tool_input": input, "tool_response": {"stdout": result}});
        work.call("Lint", call, || {});
    }
    let last_words = json!({"last_assistant_message": "It uses koala-4711-x and emu-0815-y."});
    work.hook("Other", "SubagentStop", last_words);

    let values = ["quokka", "wombat", "numbat", "koala", "dingo", "emu-0815"];
    assert_none_is_shared(&work, values.into_iter());
    assert_eq!(
        diffs(&work)[0],
        "@@ -1,4 +1,4 @@\n DB_HOST=***\n ***\n-FLAG=***\n+FLAG=***\n SMTP=***\n"
    );
    let export = work.rig.run("export");
    for kept in ["platypus.rs", "cat .env", "It uses *** and ***."] {
        assert!(export.contains(kept), "{kept}");
    }
}

#[test]
fn a_value_is_masked_in_any_agents_words_whatever_its_files_format_and_however_it_was_read() {
    let work = Checkout::new();
    let files = [
        ("app/.env", "DATABASE_URL=postgres://app:quokka0001@db/app\nAPI_TOKEN=quokka0002\n"),
        ("app/.npmrc", "//registry.example/:_authToken=quokka0003\n"),
        ("app/secrets.json", r#"{"a":"quokka0004","b":["quokka0005"]}"#),
        (".netrc", "machine example.com login me password quokka0006\n"),
    ];
    for (name, text) in files {
        work.put(name, text);
    }
    for (command, result) in [
        ("cat app/.e*", files[0].1),
        // These files are no longer on the disk.
        ("grep -rn NAME gone", "gone/.env:1:NAME=quokka0007"),
        ("git show", "+++ b/gone/secrets.yaml\n+keys:\n+- quokka0008"),
    ] {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command},
            "tool_response": {"stdout": result}});
        work.call("Reader", call, || {});
    }
    let values: Vec<_> = (1..=8).map(|nth| format!("quokka000{nth}")).collect();
    let last_words = json!({"last_assistant_message": format!("I saw {}", values.join(" and "))});
    work.hook("Talker", "SubagentStop", last_words);

    assert_none_is_shared(&work, ["quokka"].into_iter());
    for command in ["export Talker", "replay Talker -o -"] {
        let shared = work.rig.run(command);
        assert!(shared.contains("I saw *** and ***") && !shared.contains("quokka"), "{command}");
    }
}

#[test]
fn the_copy_made_for_a_denied_edit_is_not_kept() {
    let work = Checkout::new();
    work.put("a.txt", "old\ncopied-marker\n");
    let input = json!({"file_path": work.path("a.txt"), "old_string": "old", "new_string": "new"});
    let call = json!({"tool_name": "Edit", "tool_use_id": "1", "tool_input": input});
    work.hook("Lint", "PreToolUse", call.clone());
    work.hook("Lint", "PermissionRequest", call);
    work.end("Lint");
    assert_eq!(work.changes("Lint")["complete"], true);
    assert!(!work.rig.holds("copied-marker"));
}
