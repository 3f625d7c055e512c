//! A child's files: `subagents/SESSION/agent-ID.jsonl`, and its meta file beside that.

use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, View};
use subagents_core::{Agent, Time};

use crate::values::{label, str_of};
use crate::{Environment, facts, past, transcripts};

/// Given the main agent's transcript, `chats/SESSION.jsonl`.
pub fn folder(main: &Path) -> Option<PathBuf> {
    Some(main.parent()?.with_file_name("subagents").join(main.file_stem()?))
}

pub fn transcript(main: &Path, id: &str) -> Option<PathBuf> {
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    Some(folder(main)?.join(format!("agent-{name}.jsonl")))
}

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let mut files = transcripts::own_file(agent);
    if !agent.is_harness_main()
        && let Some(transcript) = files.first()
    {
        files.push(meta_path(transcript));
    }
    files
}

fn meta_path(transcript: &Path) -> PathBuf {
    transcript.with_extension("meta.json")
}

/// Null until the meta file is written, just after the child has started.
pub fn meta(transcript: &Path) -> Value {
    past::document(&meta_path(transcript)).unwrap_or_default()
}

pub fn about(meta: &Value) -> About {
    let parent = meta["parentAgentId"].as_str().map(|id| Parent::Child(id.to_owned()));
    About {
        parent,
        spawned_by: label(&meta["toolUseId"]),
        background: meta["isBackgrounded"].as_bool(),
        model: model(meta),
        view: Some(View::Viewer),
        ..facts::naming(&meta["agentType"], &meta["description"])
    }
}

pub fn model(meta: &Value) -> Option<String> {
    label(&meta["model"]).or_else(|| label(&meta["persistedCliFlags"]["model"]))
}

/// A foreground child that was interrupted reads `failed` here. Its parent's call says better.
pub fn ending(meta: &Value) -> Option<Fact> {
    let (status, reason) = match str_of(&meta["status"]) {
        "completed" => (Ending::Done, None),
        "cancelled" => (Ending::Cancelled, None),
        "failed" => (Ending::Failed, label(&server_error(str_of(&meta["lastError"])).into())),
        _ => return None,
    };
    Some(Fact::End { status, reason })
}

pub fn written_at(meta: &Value) -> Option<Time> {
    transcripts::moment(&meta["lastUpdatedAt"])
}

/// Qwen prints the whole object that has the error.
fn server_error(printed: &str) -> &str {
    let field = printed.lines().find_map(|line| line.trim().strip_prefix("error: "));
    field.map_or(printed, |text| text.trim_matches(['\'', '"', ',']))
}

/// What a child's meta file has that is not known of the child yet.
pub fn news(env: &Environment, child: &Agent, meta: &Value) -> Vec<(Time, Fact)> {
    let mut news = Vec::new();
    if child.background.is_none() && !meta["isBackgrounded"].is_null() {
        news.push((env.now(), Fact::Describe(about(meta))));
    }
    if let Some(at) = time_of_ending(env, child, meta)
        && let Some(end) = ending(meta)
    {
        news.push((at, end));
    }
    news
}

/// The time to give the meta file's ending. None if that ending does not count.
fn time_of_ending(env: &Environment, child: &Agent, meta: &Value) -> Option<Time> {
    let written_at = written_at(meta).unwrap_or_else(env.clock);
    // The file may be left from before the child was given more work.
    if written_at < child.updated_at && child.is_live() {
        return None;
    }
    let Some(ended_at) = child.ended_at else {
        return (meta["isBackgrounded"] == true).then_some(written_at);
    };

    // The stop hook fires as well for a child that ran out of turns or time.
    let is_wrongly_done = child.state.ending() == Some(Ending::Done) && meta["status"] == "failed";
    (is_wrongly_done && written_at >= ended_at).then_some(ended_at.just_before())
}

/// A child's ending, from the result of the call that started it. None for a child that works on in
/// the background.
pub fn ending_by_call(shown: &Value, was_interrupted: bool) -> Option<Fact> {
    let (status, reason) = match str_of(&shown["status"]) {
        "background" => return None,
        _ if was_interrupted => (Ending::Cancelled, None),
        "cancelled" => (Ending::Cancelled, None),
        "completed" => (Ending::Done, None),
        "failed" => (Ending::Failed, label(&shown["terminateReason"])),
        _ => return None,
    };
    Some(Fact::End { status, reason })
}

/// A child's id is its type and then the id of the call that started it.
pub fn is_started_by(child: &str, call: &str) -> bool {
    child.strip_suffix(call).is_some_and(|kind| kind.ends_with('-'))
}
