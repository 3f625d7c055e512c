//! Which child is which. A child's id is that of the call that started it, but neither its hooks
//! nor its transcript name that call. They only have its prompt, which several children may share.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_core::Time;
use subagents_core::event::About;

use super::SPAWN_TOOL;
use super::chats::{self, Call};
use crate::values::{self, items, str_of};
use crate::{Environment, transcripts};

/// A hook reads the start and the end of this many transcripts, the most recently written.
const MOST_CHILDREN: usize = 64;

pub struct Child {
    pub id: String,
    transcript: PathBuf,
    pub pending: Vec<Call>,
}

impl Child {
    pub fn about(&self) -> About {
        About {
            transcript: Some(self.transcript.to_string_lossy().into_owned()),
            ..About::default()
        }
    }
}

/// How a child's transcript begins.
struct Opening {
    transcript: PathBuf,
    started_at: Option<Time>,
    first_message: String,
}

impl Opening {
    fn read(transcript: PathBuf) -> Option<Self> {
        let lines: Vec<_> = transcripts::lines(&transcript, 0).take(4).collect();
        let (_, head) = lines.first()?;
        let (_, first) = lines.iter().find(|(_, line)| line["type"] == "user")?;
        Some(Self {
            started_at: transcripts::moment(&head["startTime"]),
            first_message: chats::said(&first["content"]),
            transcript,
        })
    }
}

/// The id of a child whose call is not known.
pub fn id_from_prompt(prompt: &str) -> String {
    values::id_of(&[prompt.trim()])
}

pub fn prompt_of(input: &Value) -> &str {
    str_of(&input["prompt"]).trim()
}

fn main_transcript(hook: &Value) -> &Path {
    Path::new(str_of(&hook["transcript_path"]))
}

/// The children that the main agent's latest reply started, as far as they have a transcript.
/// Those with one prompt are matched to their calls in the order of their starts.
pub fn latest(hook: &Value) -> Vec<Child> {
    let files = transcripts_of_children(hook);
    if files.is_empty() {
        return Vec::new();
    }
    let reply = chats::latest_reply(main_transcript(hook));
    let replied_at = transcripts::time(&reply);
    let mut openings: Vec<_> = files
        .into_iter()
        .filter_map(Opening::read)
        .take_while(|opening| opening.started_at >= replied_at)
        .collect();
    openings.sort_by_cached_key(|opening| (opening.started_at, opening.transcript.clone()));

    let mut spawns = spawns_of(&reply);
    let mut children = Vec::new();
    for Opening { transcript, first_message, .. } in openings {
        let id = match take_quoted(&mut spawns, &first_message) {
            Some(spawn) => spawn.id,
            None => id_from_prompt(&first_message),
        };
        children.push(Child { id, pending: chats::pending(&transcript), transcript });
    }
    children
}

/// The most recently written first.
fn transcripts_of_children(hook: &Value) -> Vec<PathBuf> {
    let folder = main_transcript(hook).with_file_name(str_of(&hook["session_id"]));
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|file| file.modified()).ok()));
    files.iter().take(MOST_CHILDREN).map(fs::DirEntry::path).collect()
}

fn spawns_of(reply: &Value) -> Vec<Call> {
    let calls = items(&reply["toolCalls"]).iter().map(Call::of);
    calls.filter(|call| call.name == SPAWN_TOOL).collect()
}

/// Removes the first of the calls with the longest prompt that a message quotes. Some agents put
/// their prompt into a template of their own.
fn take_quoted(spawns: &mut Vec<Call>, message: &str) -> Option<Call> {
    let (index, _) = spawns
        .iter()
        .map(|spawn| prompt_of(&spawn.input))
        .enumerate()
        .filter(|(_, prompt)| message.contains(prompt))
        .min_by_key(|(_, prompt)| Reverse(prompt.len()))?;
    Some(spawns.remove(index))
}

/// The ids of the latest reply's children that have the prompt of this hook's call.
fn with_same_prompt(hook: &Value) -> Vec<String> {
    let prompt = prompt_of(&hook["tool_input"]);
    let spawns = spawns_of(&chats::latest_reply(main_transcript(hook)));
    let ids: Vec<_> = spawns
        .into_iter()
        .filter(|spawn| prompt_of(&spawn.input) == prompt)
        .map(|spawn| spawn.id)
        .collect();
    if ids.is_empty() { vec![id_from_prompt(prompt)] } else { ids }
}

/// The child that the hook's call is about to start.
pub fn starting(env: &Environment, hook: &Value) -> String {
    first_unclaimed(env, hook, "start", with_same_prompt(hook))
}

/// The child whose end the hook tells of. The result lists that child's latest calls.
pub fn ending(env: &Environment, hook: &Value, children: &[Child]) -> String {
    let activity = items(&hook["tool_response"]["returnDisplay"]["recentActivity"]);
    let last_call = activity.iter().rfind(|step| step["type"] == "tool_call");
    let has_made_that_call = |id: &String| {
        let Some(child) = children.iter().find(|child| child.id == *id) else {
            return last_call.is_none();
        };
        let mut lines = transcripts::lines_with(&child.transcript, &["\"toolCalls\""]);
        match last_call {
            Some(call) => lines.any(|line| has_call(&line, &call["id"])),
            None => lines.next().is_none(),
        }
    };

    let mut candidates = with_same_prompt(hook);
    if candidates.len() > 1 {
        candidates.sort_by_cached_key(|id| !has_made_that_call(id));
    }
    first_unclaimed(env, hook, "end", candidates)
}

fn has_call(reply: &Value, id: &Value) -> bool {
    items(&reply["toolCalls"]).iter().any(|call| call["id"] == *id)
}

/// The hooks of equal calls run at the same time, and each must take another child.
fn first_unclaimed(env: &Environment, hook: &Value, step: &str, mut ids: Vec<String>) -> String {
    if ids.len() == 1 {
        return ids.remove(0);
    }
    let session = str_of(&hook["session_id"]);
    let index = ids.iter().position(|id| env.notes.claim(&[session, id, step]));
    ids.remove(index.unwrap_or(0))
}
