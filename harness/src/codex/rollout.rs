//! A rollout, Codex's transcript of one agent: who the agent is, what it cost, and the starts and
//! endings for which no hook fires.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, RateLimit, Status, View};
use subagents_core::{Agent, Time, names, text, time};

use super::billing::Reader;
use super::transcript::{self, error};
use super::{files, moves, rewind};
use crate::Environment;
use crate::facts::Facts;
use crate::past::list_folder;
use crate::transcripts;
use crate::values::{self, label, str_of};

/// How many of the latest day folders are searched for a new thread.
const DAYS_SEARCHED: usize = 2;
/// Each name that a thread is given adds a line to this file, beside the `sessions` folder.
const INDEX: &str = "session_index.jsonl";

/// All that the first line of a child's rollout says of it.
pub fn about_child(path: &Path, id: &str, root: &str) -> About {
    let first = transcripts::lines(path, 0).next().map(|(_, mut line)| line["payload"].take());
    let meta = first.filter(|meta| meta["id"] == id).unwrap_or_default();
    let transcript = path.to_str().filter(|path| !path.is_empty()).map(str::to_owned);
    About { transcript, ..about_thread(&meta, root) }
}

/// `meta` is the payload of that line.
pub fn about_thread(meta: &Value, root: &str) -> About {
    let role = label(&meta["agent_role"]).filter(|role| !names::is_generic(role));
    let task = meta["agent_path"].as_str().and_then(|path| path.rsplit('/').next());
    About {
        name: task
            .map(text::label)
            .or(role)
            .or(label(&meta["agent_nickname"]))
            .or(label(&meta["source"]["subagent"])),
        parent: parent_of(meta)
            .map(|id| if id == root { Parent::Main } else { Parent::Child(id.to_owned()) }),
        // Children run on after their parent's turn, even an interrupted one.
        background: Some(true),
        view: Some(View::Viewer),
        ..About::default()
    }
}

pub fn parent_of(meta: &Value) -> Option<&str> {
    let spawn = &meta["source"]["subagent"]["thread_spawn"];
    meta["parent_thread_id"].as_str().or(spawn["parent_thread_id"].as_str())
}

/// Rollouts are filed by day, as `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`.
pub fn find(sessions: &Path, id: &str, days: Option<usize>) -> Option<PathBuf> {
    let mut files = day_folders(sessions).take(days.unwrap_or(usize::MAX)).flat_map(latest_first);
    files.find(|file| files::is_of_thread(file, id))
}

/// The latest first.
pub fn day_folders(sessions: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    latest_first(sessions.to_owned()).flat_map(latest_first).flat_map(latest_first)
}

fn latest_first(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    list_folder(folder).into_iter().rev()
}

pub fn find_new(home: &Path, id: &str) -> Option<PathBuf> {
    find(&home.join("sessions"), id, Some(DAYS_SEARCHED))
}

/// The ids of the agents that a rollout's own agent started or wrote to, with their task paths.
pub fn contacts(path: &Path) -> impl Iterator<Item = (String, String)> + use<> {
    transcripts::lines(path, 0).filter_map(|(_, line)| {
        let item = &line["payload"]["item"];
        if item["type"] != "SubAgentActivity" {
            return None;
        }
        Some((item["agent_thread_id"].as_str()?.to_owned(), str_of(&item["agent_path"]).to_owned()))
    })
}

/// Whether a rollout ends with the end of a turn, which was only this long ago.
pub fn ended_within(env: &Environment, path: &Path, age: Duration) -> bool {
    let last = transcripts::lines(path, 0).last().map(|(_, line)| line).unwrap_or_default();
    let at = crate::parse_rfc3339(str_of(&last["timestamp"]));
    last["payload"]["type"] == "task_complete" && at.is_some_and(|at| env.now().since(at) < age)
}

pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let mut seen = read_on_after_rewinds(env, agent);
    seen.extend(moves::facts(agent).into_iter().map(|fact| (env.now(), fact)));
    seen
}

fn read_on_after_rewinds(env: &Environment, agent: &Agent) -> Vec<(Time, Fact)> {
    let Some(mut seen) = rewind::count_earlier(agent, env.now()) else {
        return read_on(env, agent);
    };
    // The two usages become one, so that no reader sees the total fall.
    let Some((at, Fact::Usage(usage))) = seen.pop() else { return seen };
    seen.extend(read_on(env, &Agent { usage: usage.clone(), ..agent.clone() }));
    if !seen.iter().any(|(_, fact)| matches!(fact, Fact::Usage(_))) {
        seen.push((at, Fact::Usage(usage)));
    }
    seen
}

fn read_on(env: &Environment, agent: &Agent) -> Vec<(Time, Fact)> {
    let mut seen = transcripts::follow(env, agent, |line, count, facts| {
        let mut reader = Reader::of(count);
        let is_own = reader.read(agent, line, count, facts);
        if is_own {
            read(agent, &line["payload"], facts);
            reader.commands.read(agent, &line["payload"], facts);
        }
        count.reader_state = serde_json::to_string(&reader).unwrap_or_default();
    });

    if agent.is_harness_main()
        && let Some(title) = title(agent)
        && agent.title.as_ref() != Some(&title)
    {
        seen.push((env.now(), Fact::Describe(About { title: Some(title), ..About::default() })));
    }

    // One turn may end and the next begin in the same millisecond.
    for (at, fact) in &mut seen {
        if matches!(fact, Fact::End { .. }) {
            *at = at.just_before();
        }
    }
    seen
}

pub fn watched_files(agent: &Agent) -> Vec<PathBuf> {
    let mut files = transcripts::own_file(agent);
    if agent.is_harness_main() {
        files.extend(home_of(agent).map(|home| home.join(INDEX)));
    }
    files.extend(moves::folder_to_watch(agent));
    files
}

/// Our own environment may name another `CODEX_HOME` than the agent's.
pub fn home_of(agent: &Agent) -> Option<&Path> {
    files::home_of(Path::new(agent.transcript.as_ref()?))
}

fn title(main: &Agent) -> Option<String> {
    title_in(home_of(main)?, &main.origin.root)
}

pub fn title_in(home: &Path, thread: &str) -> Option<String> {
    let named = transcripts::lines_with(&home.join(INDEX), &[thread]).last()?;
    label(&named["thread_name"])
}

pub fn read(agent: &Agent, event: &Value, facts: &mut Facts) {
    let child = agent.source_id.as_deref();
    let windows = rate_limits(&event["rate_limits"]);
    if !windows.is_empty() && windows != agent.rate_limits {
        facts.push(child, Fact::RateLimits(windows));
    }
    match (str_of(&event["type"]), child) {
        ("task_started", Some(_)) => facts.push(child, Fact::Start(About::default())),
        ("item_completed", Some(_)) => facts.push(child, Fact::Alive),
        ("agent_message", Some(_)) => {
            if let Some(task) = transcript::task(event)
                && let Some(headline) = values::headline(&task.into())
            {
                facts.describe(None, About { activity: Some(headline), ..About::default() });
            }
        }
        // A question that Codex refuses to ask has no hook after it.
        ("function_call_output", _) if is_answer(agent, event) => {
            facts.push(child, Fact::Settled { key: str_of(&event["call_id"]).to_owned() });
        }
        ("task_complete", None) if event["error"].is_object() => facts.turn_failed(&error(event)),
        ("task_complete", _) if event["error"].is_object() => {
            facts.end(child, Ending::Failed, &error(event));
        }
        ("task_complete", Some(_)) => facts.end(child, Ending::Done, &Value::Null),
        ("turn_aborted", Some(_)) => facts.end(child, Ending::Cancelled, &event["reason"]),
        ("turn_aborted", None) => facts.push(None, Fact::Status(Status::Idle)),
        _ => {}
    }
}

fn rate_limits(limits: &Value) -> Vec<RateLimit> {
    ["primary", "secondary"]
        .into_iter()
        .filter_map(|name| rate_limit(name, &limits[name]))
        .collect()
}

fn rate_limit(name: &str, window: &Value) -> Option<RateLimit> {
    let minutes = window["window_minutes"].as_u64();
    let length = minutes.map(|minutes| Duration::from_secs(minutes.saturating_mul(60)));
    Some(RateLimit {
        window: length.map_or(name.to_owned(), time::brief),
        used_percent: window["used_percent"].as_f64()? as u8,
        resets_at: window["resets_at"].as_i64().map(Time::from_secs),
    })
}

fn is_answer(agent: &Agent, output: &Value) -> bool {
    agent.question.as_ref().is_some_and(|asked| output["call_id"] == *asked.key)
}
