//! Leaves out the arguments and results of the calls that touch a file with secrets. They quote
//! pieces of the file in each harness's own form, and no pattern can tell which piece is a value.

use std::collections::BTreeSet;

use subagents_core::event::{Fact, Verb};
use subagents_core::transcript::Body;
use subagents_history::Recorded;

use super::{Secrets, Shared};

const LEFT_OUT: &str = "(left out: it may quote a file that holds secrets)";

pub fn withhold_secret_files(Shared { agent, recorded }: &mut Shared, secrets: &Secrets) {
    let withheld = calls_to_withhold(recorded, secrets);
    for event in &mut recorded.events {
        match &mut event.fact {
            Fact::ToolStart(call) if withheld.contains(&call.id) => {
                shorten(&mut call.summary, secrets);
                call.input = call.input.as_ref().map(|_| LEFT_OUT.to_owned());
            }
            Fact::ToolEnd(end) => {
                if let Some(result) = &mut end.result {
                    withhold_result(&end.id, result, &withheld, secrets);
                }
            }
            Fact::Question(question) => {
                shorten(&mut question.text, secrets);
                if let Some((_, summary)) = &mut question.tool {
                    shorten(summary, secrets);
                }
            }
            // The event for an answer repeats the request.
            Fact::Action(action) if matches!(action.verb, Verb::Allow | Verb::Deny) => {
                if let Some(text) = &mut action.text {
                    shorten(text, secrets);
                }
            }
            _ => {}
        }
    }

    for entry in &mut recorded.entries {
        match &mut entry.body {
            Body::ToolCall { id, summary, input, edits, .. } if withheld.contains(id) => {
                shorten(summary, secrets);
                *input = LEFT_OUT.to_owned();
                edits.clear();
            }
            Body::ToolResult { id, text, .. } => withhold_result(id, text, &withheld, secrets),
            Body::Notice { text } => shorten(text, secrets),
            _ => {}
        }
    }

    if let Some(tool) = &mut agent.tool {
        shorten(&mut tool.summary, secrets);
    }
    if let Some(question) = &mut agent.question {
        shorten(&mut question.text, secrets);
    }
}

fn withhold_result(id: &str, result: &mut String, withheld: &BTreeSet<String>, secrets: &Secrets) {
    if withheld.contains(id) || quotes_secret_file(result, secrets) {
        *result = LEFT_OUT.to_owned();
    }
}

/// The ids of the calls that name a file with secrets. A transcript may have ids of its own.
fn calls_to_withhold(recorded: &Recorded, secrets: &Secrets) -> BTreeSet<String> {
    let mut withheld = BTreeSet::new();
    let mut with_known_files = BTreeSet::new();
    for event in &recorded.events {
        if let Fact::Edited(edited) = &event.fact {
            if edited.files.iter().any(|file| secrets.is_unsafe_to_quote(&file.path)) {
                withheld.insert(edited.call.clone());
            } else if !edited.files.is_empty() {
                with_known_files.insert(&edited.call);
            }
        }
    }

    let in_events = recorded.events.iter().filter_map(|event| match &event.fact {
        Fact::ToolStart(call) => {
            Some((&call.id, &call.summary, call.input.as_deref().unwrap_or_default()))
        }
        _ => None,
    });
    let in_transcript = recorded.entries.iter().filter_map(|entry| match &entry.body {
        Body::ToolCall { id, summary, input, .. } => Some((id, summary, input.as_str())),
        _ => None,
    });
    for (id, summary, input) in in_events.chain(in_transcript) {
        let in_summary = paths_in(summary).any(|path| secrets.is_unsafe_to_quote(path));
        // Arguments have prose and code too, in which a bare word is no file.
        let in_input = !with_known_files.contains(id)
            && paths_in(&input.replace("\\n", "\n"))
                .any(|path| path.contains(['.', '/']) && secrets.is_unsafe_to_quote(path));
        if in_summary || in_input {
            withheld.insert(id.clone());
        }
    }
    withheld
}

/// Whether a result has lines of a file with secrets, as `grep`, `head` and `git diff` print them.
pub fn quotes_secret_file(result: &str, secrets: &Secrets) -> bool {
    result.replace("\\n", "\n").split(['\n', '"']).any(|line| {
        let heading = ["--- ", "+++ ", "==> "].iter().find_map(|mark| line.strip_prefix(mark));
        let before_match = line.split_once(':').map(|(path, _)| path);
        let first_path = heading.or(before_match).and_then(|text| paths_in(text).next());
        first_path.is_some_and(|path| path.contains(['.', '/']) && secrets.is_secret_file(path))
    })
}

/// The words of a command or of a call's arguments, any of which may be a path.
pub fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`\\<>|;&()[]{},=:*".contains(c));
    words.filter(|word| !word.is_empty())
}

/// A command that names a file with secrets may have the file's values too. So only the command's
/// first word and the file stay.
fn shorten(label: &mut String, secrets: &Secrets) {
    let words: Vec<_> = paths_in(label).collect();
    let files: Vec<_> = words.iter().copied().filter(|word| secrets.is_secret_file(word)).collect();
    if files.is_empty() {
        return;
    }

    let first_word = label.split_whitespace().next();
    let program = first_word.filter(|word| word.chars().all(char::is_alphabetic));
    let mut kept = Vec::from_iter(program);
    kept.extend(files.into_iter().filter(|file| Some(*file) != program));
    if kept != words {
        *label = kept.join(" … ");
    }
}
