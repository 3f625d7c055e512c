//! Past children that have session files of their own. Those of `pi-subagents` are below the folder
//! that has their parent's name. So are our copies of those that `@tintinweb/pi-subagents` keeps in
//! memory; its others are beside their parent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::{Time, text};

use super::past::{Reader, own_lines};
use crate::past::{self, Past, inside, stem};
use crate::transcripts;
use crate::values::{items, label, plain, str_of};

/// `@tintinweb/pi-subagents` names a session within this many lines.
const OPENING_LINES: usize = 6;
const UUID_LENGTH: usize = 36;
/// Of folders below a session's, which also ends a loop of links.
const DEEPEST: usize = 24;

/// The main sessions among these, each with the files of all the agents below it.
pub fn families(files: Vec<PathBuf>) -> BTreeMap<PathBuf, Vec<PathBuf>> {
    let by_name: BTreeMap<_, _> = files.iter().map(|file| (file.file_name(), file)).collect();
    let parent = |file: &Path| by_name.get(&parent_beside(file)?.file_name()).copied();
    let parents: BTreeMap<_, _> = files.iter().filter_map(|it| Some((it, parent(it)?))).collect();
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for file in &files {
        let line = std::iter::successors(Some(file), |it| parents.get(it).copied());
        let main = line.take(DEEPEST).last().unwrap_or(file);
        let family = families.entry(main.clone()).or_default();
        family.extend((main != file).then(|| file.clone()));
        sessions_below(&file.with_extension(""), DEEPEST, family);
    }
    families
}

/// A fork names a parent too, but has no name like a child's from its start.
fn parent_beside(file: &Path) -> Option<PathBuf> {
    let lines = transcripts::raw_lines(crate::open_regular(file).ok()?, 0).take(OPENING_LINES);
    let mut lines = lines.map(|(_, line)| transcripts::parse(&line));
    let header = lines.next()?;
    let parent = PathBuf::from(header["parentSession"].as_str()?);
    let named = lines.find(|line| line["type"] == "session_info")?;
    let is_own = transcripts::time(&named) >= transcripts::time(&header);
    (is_own && numbered(str_of(&named["name"])).is_some()).then_some(parent)
}

fn sessions_below(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for path in inside(folder) {
        if stem(&path, ".jsonl").is_some() {
            let is_session = past::first_line(&path).is_ok_and(|it| it["type"] == "session");
            found.extend(is_session.then_some(path));
        } else if depth > 0 {
            sessions_below(&path, depth - 1, found);
        }
    }
}

/// The type and the start of the id, from `@tintinweb/pi-subagents`' `TYPE#ID`.
fn numbered(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once('#')
        .filter(|(_, id)| id.len() == 8 && id.chars().all(|c| c.is_ascii_hexdigit()))
}

/// The agent and the run, from `pi-subagents`' `subagent-AGENT-RUN-N`.
fn routed(name: &str) -> Option<(&str, &str)> {
    let (rest, _) = name.strip_prefix("subagent-")?.rsplit_once('-')?;
    let (agent, run) = rest.split_at_checked(rest.len().checked_sub(UUID_LENGTH)?)?;
    Some((agent.strip_suffix('-')?, run))
}

/// `pi-subagents` puts words of its own before a fork's task, and before a list of files to read.
fn task(prompt: &str) -> String {
    let task = prompt.strip_prefix("Task: ").unwrap_or(prompt);
    let forked = task.split_once("\n\nTask:\n").filter(|_| task.starts_with("You are a delegated"));
    let mut lines = forked.map_or(task, |(_, task)| task).lines();
    let is_own = |line: &str| line.is_empty() || line.starts_with("[Read from: ");
    text::headline(lines.find(|line| !is_own(line)).unwrap_or_default())
}

/// What parents were told of their children's ends, by the run or the start of the id. It counts
/// for more than a child's last message, which does not show that it was stopped or rejected.
#[derive(Default)]
pub struct Endings {
    told: Vec<(String, Time, Ending, Option<String>)>,
    descriptions: BTreeMap<String, Option<String>>,
}

impl Endings {
    pub fn note(&mut self, at: Time, line: &Value) {
        let mut tell = |key: &str, status: &str, error: &Value| {
            let ending = match status {
                "failed" | "error" | "aborted" => Ending::Failed,
                "stopped" | "paused" => Ending::Cancelled,
                _ => return,
            };
            self.told.push((key.to_owned(), at, ending, label(error)));
        };
        let (transcript, result) = (&line["data"], &line["message"]["details"]);
        if let ("subagents:record", Some(id)) =
            (str_of(&line["customType"]), str_of(&transcript["id"]).get(..8))
        {
            tell(id, str_of(&transcript["status"]), &transcript["error"]);
            self.descriptions.insert(id.to_owned(), label(&transcript["description"]));
        }
        for run in items(&line["details"]["runs"]) {
            for run in items(&run["childRuns"]).iter().chain([run]) {
                tell(str_of(&run["runId"]), str_of(&run["status"]), &Value::Null);
            }
        }
        for child in items(&result["results"]).iter().filter(|it| it["timedOut"] == true) {
            tell(
                child["runId"].as_str().unwrap_or(str_of(&result["runId"])),
                "failed",
                &child["error"],
            );
        }
    }
}

/// One file, which holds a second child if the first was called back under a new id.
#[derive(Default)]
struct Child {
    id: Option<String>,
    reader: Reader,
    cwd: Option<String>,
    has_task: bool,
}

pub fn read(files: &[PathBuf], mut endings: Endings, past: &mut Past) -> Result<()> {
    // The child that each run was of, and why each child's last request failed.
    let (mut runs, mut errors) = (BTreeMap::new(), BTreeMap::new());
    let mut ids = BTreeMap::new();
    for (place, file) in files.iter().enumerate() {
        let mut child = Child::default();
        own_lines(past, file, |past, at, line| {
            endings.note(at, line);
            if let Some(run) = child.identify(past, place, line) {
                runs.insert(run, child.id.clone());
            }
            if let Some(error) = child.entry(past, at, line) {
                errors.insert(child.id.clone(), error);
            }
        })?;
        ids.extend(child.id.map(|id| (file.with_extension(""), id)));
    }
    for (folder, id) in &ids {
        if let Some(parent) = folder.ancestors().skip(1).find_map(|above| ids.get(above)) {
            let parent = Some(Parent::Child(parent.clone()));
            past.agent(Some(id)).describe(About { parent, ..About::default() });
        }
    }
    for (id, activity) in endings.descriptions.into_iter().filter(|(id, _)| runs.contains_key(id)) {
        past.agent(Some(&id)).describe(About { activity, ..About::default() });
    }
    for (run, at, ending, reason) in endings.told {
        let Some(id) = runs.get(&run) else { continue };
        let reason = reason.or(errors.get(id).cloned()).filter(|_| ending == Ending::Failed);
        past.agent(id.as_deref()).end(at, ending, reason);
    }
    Ok(())
}

impl Child {
    /// Takes the name that a package gives the session at each run, and gives that run's id.
    fn identify(&mut self, past: &mut Past, place: usize, line: &Value) -> Option<String> {
        if line["type"] == "session" {
            self.cwd = line["cwd"].as_str().map(str::to_owned);
        }
        let name = line["name"].as_str().filter(|_| line["type"] == "session_info")?;
        if let Some((_, id)) = numbered(name) {
            (self.id, self.has_task) = (Some(id.to_owned()), false);
        }
        let (agent, run) = numbered(name).or(routed(name)).unzip();
        let id = self.id.get_or_insert_with(|| format!("{}:{place}", run.unwrap_or("session")));
        // Beside `pi-intercom` the name is `AGENT: TASK`.
        let name = agent.or(name.split(':').next()).map(text::label);
        past.agent(Some(id)).describe(About { name, ..About::default() });
        run.map(str::to_owned)
    }

    /// Gives the error, if the entry is a failed reply.
    fn entry(&mut self, past: &mut Past, at: Time, line: &Value) -> Option<String> {
        let (id, message) = (self.id.as_deref()?, &line["message"]);
        if message["role"] == "user" && !std::mem::replace(&mut self.has_task, true) {
            let activity = Some(task(&plain(&message["content"])));
            let about = About { activity, parent: Some(Parent::Main), ..About::default() };
            past.agent(Some(id)).take(at, Fact::Start(about));
            past.agent(Some(id)).cwd.clone_from(&self.cwd);
        }
        self.reader.entry(past, Some(id), at, line);
        let (ending, reason) = match str_of(&message["stopReason"]) {
            "stop" | "length" => (Ending::Done, None),
            "error" => (Ending::Failed, label(&message["errorMessage"])),
            "aborted" => (Ending::Cancelled, None),
            _ => return None,
        };
        past.agent(Some(id)).end(at, ending, reason.clone());
        reason
    }
}
