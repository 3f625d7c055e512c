//! Takes the recording machine, and the harness's own prompts, out of a capture.

use serde_json::Value;
use testkit::{Model, Sandbox};

/// Nothing that a scenario says is this long, so a longer text is the harness's own.
const LONGEST_TEXT: usize = 700;
/// Fields that hold a harness's prompts, or its lists of tools and commands.
const DROPPED: [&str; 3] = ["slash_commands", "skills", "tools"];

pub struct Scrubber {
    replacements: Vec<(String, &'static str)>,
}

impl Scrubber {
    pub fn new(sandbox: &Sandbox, model: &Model) -> Self {
        let root = sandbox.root().display().to_string();
        let recorder = std::env::current_exe().unwrap_or_default().display().to_string();
        let replacements = vec![
            (recorder, "record"),
            // Harnesses name a project's folder after its path.
            (root[1..].replace('/', "-"), "sandbox"),
            (root.replace('/', "%2F"), "sandbox"),
            (root, "/sandbox"),
            (model.url(), "http://127.0.0.1"),
        ];
        Self { replacements }
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (from, to) in &self.replacements {
            text = text.replace(from, to);
        }
        text
    }

    pub fn file(&self, text: &str) -> String {
        self.text(text).lines().map(scrub_line).collect()
    }
}

fn scrub_line(line: &str) -> String {
    let Ok(mut record) = serde_json::from_str(line) else { return format!("{line}\n") };
    if is_harness_prompt(&record) {
        record = serde_json::json!({"type": record["type"]});
    } else {
        shorten(&mut record);
    }
    format!("{record}\n")
}

fn is_harness_prompt(record: &Value) -> bool {
    let kind = record["type"].as_str().unwrap_or_default();
    let is_prompt_kind = ["api-request", "attachment", "hook.", "world_state"]
        .iter()
        .any(|prefix| kind.starts_with(prefix));
    let is_pi_prompt = record["message"]["sections"].is_object();
    is_pi_prompt || (is_prompt_kind && record["attachment"]["type"] != "queued_command")
}

fn shorten(value: &mut Value) {
    match value {
        // The tags of a notice are data. Only its long lines are prose.
        Value::String(text)
            if text.len() > LONGEST_TEXT && text.contains("<task-notification>") =>
        {
            *text = text.lines().filter(|line| line.len() < 200).collect::<Vec<_>>().join("\n");
        }
        // What an agent said may follow the harness's words.
        Value::String(text) if text.len() > LONGEST_TEXT => {
            let tail = text.ceil_char_boundary(text.len() - 80);
            *text = format!("{}…{}", &text[..text.floor_char_boundary(60)], &text[tail..]);
        }
        Value::Array(items) => {
            for item in items {
                shorten(item);
            }
        }
        Value::Object(fields) => {
            // A row in one of our own snapshots has a status, and its tools are what it did.
            if !fields.contains_key("status") {
                fields.retain(|name, _| !DROPPED.contains(&name.as_str()));
            }
            for field in fields.values_mut() {
                shorten(field);
            }
        }
        _ => {}
    }
}
