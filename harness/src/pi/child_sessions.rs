//! Past children that have session files of their own. Those of `pi-subagents` are below the folder
//! that has their parent's name. So are our copies of those that `@tintinweb/pi-subagents` keeps in
//! memory; its others are beside their parent.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::{Time, text};
use subagents_files::open_regular;

use super::past::{Reader, own_lines};
use crate::past::{self, Past, list_folder, name_without};
use crate::transcripts;
use crate::values::{items, label, str_of, to_text};

/// `@tintinweb/pi-subagents` names a session within this many lines.
const OPENING_LINES: usize = 6;
const UUID_LENGTH: usize = 36;
/// How many levels of folders or parents are followed. The limit also ends a loop of links.
const DEEPEST: usize = 24;

/// The main sessions among these, each with the files of all the agents below it.
pub fn families(files: Vec<PathBuf>) -> BTreeMap<PathBuf, Vec<PathBuf>> {
    let by_name: HashMap<_, _> = files.iter().map(|file| (file.file_name(), file)).collect();
    let mut parents = HashMap::new();
    for file in &files {
        if let Some(named) = parent_beside(file)
            && let Some(&parent) = by_name.get(&named.file_name())
        {
            parents.insert(file, parent);
        }
    }

    let mut families = BTreeMap::<_, Vec<_>>::new();
    for file in &files {
        let lineage = std::iter::successors(Some(file), |child| parents.get(child).copied());
        let main = lineage.take(DEEPEST).last().unwrap_or(file);
        let family = families.entry(main.clone()).or_default();
        if main != file {
            family.push(file.clone());
        }
        sessions_below(&file.with_extension(""), DEEPEST, family);
    }
    families
}

/// A fork names a parent too, but has no name like a child's from its start.
fn parent_beside(file: &Path) -> Option<PathBuf> {
    let lines = transcripts::raw_lines(open_regular(file).ok()?, 0).take(OPENING_LINES);
    let mut lines = lines.map(|(_, line)| transcripts::parse(&line));
    let header = lines.next()?;
    let parent = PathBuf::from(header["parentSession"].as_str()?);
    let named = lines.find(|line| line["type"] == "session_info")?;
    let is_own = transcripts::time(&named) >= transcripts::time(&header);
    if is_own && numbered(str_of(&named["name"])).is_some() { Some(parent) } else { None }
}

fn sessions_below(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for path in list_folder(folder) {
        if name_without(&path, ".jsonl").is_some() {
            if past::first_line(&path).is_ok_and(|header| header["type"] == "session") {
                found.push(path);
            }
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
    let mut task = prompt.strip_prefix("Task: ").unwrap_or(prompt);
    if task.starts_with("You are a delegated")
        && let Some((_, rest)) = task.split_once("\n\nTask:\n")
    {
        task = rest;
    }
    let first = task.lines().find(|line| !line.is_empty() && !line.starts_with("[Read from: "));
    text::headline(first.unwrap_or_default())
}

/// What parents were told of their children's ends. That counts for more than a child's last
/// message, which does not show that the child was stopped or rejected.
#[derive(Default)]
pub struct Endings {
    reported: Vec<ReportedEnd>,
    descriptions: BTreeMap<String, Option<String>>,
}

struct ReportedEnd {
    /// The run's id, or the start of the child's id.
    run: String,
    at: Time,
    ending: Ending,
    error: Option<String>,
}

impl Endings {
    pub fn read_line(&mut self, at: Time, line: &Value) {
        let data = &line["data"];
        if line["customType"] == "subagents:record"
            && let Some(id) = str_of(&data["id"]).get(..8)
        {
            self.add(id, at, str_of(&data["status"]), &data["error"]);
            self.descriptions.insert(id.to_owned(), label(&data["description"]));
        }

        for run in items(&line["details"]["runs"]) {
            for run in items(&run["childRuns"]).iter().chain([run]) {
                self.add(str_of(&run["runId"]), at, str_of(&run["status"]), &Value::Null);
            }
        }

        let result = &line["message"]["details"];
        for child in items(&result["results"]).iter().filter(|child| child["timedOut"] == true) {
            let run = child["runId"].as_str().unwrap_or(str_of(&result["runId"]));
            self.add(run, at, "failed", &child["error"]);
        }
    }

    fn add(&mut self, run: &str, at: Time, status: &str, error: &Value) {
        let ending = match status {
            "failed" | "error" | "aborted" => Ending::Failed,
            "stopped" | "paused" => Ending::Cancelled,
            _ => return,
        };
        self.reported.push(ReportedEnd { run: run.to_owned(), at, ending, error: label(error) });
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
    let mut child_by_run = HashMap::new();
    let mut last_error_by_child = HashMap::new();
    let mut child_by_folder = BTreeMap::new();
    for (place, file) in files.iter().enumerate() {
        let mut child = Child::default();
        own_lines(past, file, |past, at, line| {
            endings.read_line(at, line);
            if let Some(run) = child.identify(past, place, line) {
                child_by_run.insert(run, child.id.clone());
            }
            if let Some(error) = child.entry(past, at, line) {
                last_error_by_child.insert(child.id.clone(), error);
            }
        })?;
        if let Some(id) = child.id {
            child_by_folder.insert(file.with_extension(""), id);
        }
    }

    for (folder, id) in &child_by_folder {
        if let Some(parent) =
            folder.ancestors().skip(1).find_map(|above| child_by_folder.get(above))
        {
            let parent = Some(Parent::Child(parent.clone()));
            past.agent(Some(id)).describe(About { parent, ..About::default() });
        }
    }
    for (id, activity) in endings.descriptions {
        if child_by_run.contains_key(&id) {
            past.agent(Some(&id)).describe(About { activity, ..About::default() });
        }
    }
    for ReportedEnd { run, at, ending, error } in endings.reported {
        let Some(id) = child_by_run.get(&run) else { continue };
        let reason = match ending {
            Ending::Failed => error.or_else(|| last_error_by_child.get(id).cloned()),
            _ => None,
        };
        past.agent(id.as_deref()).end(at, ending, reason);
    }
    Ok(())
}

impl Child {
    /// Reads the name that a package gives the session at each run. Returns that run's id.
    fn identify(&mut self, past: &mut Past, place: usize, line: &Value) -> Option<String> {
        if line["type"] == "session" {
            self.cwd = line["cwd"].as_str().map(str::to_owned);
        }
        if line["type"] != "session_info" {
            return None;
        }
        let name = line["name"].as_str()?;
        if let Some((_, id)) = numbered(name) {
            self.id = Some(id.to_owned());
            self.has_task = false;
        }

        let (agent, run) = numbered(name).or(routed(name)).unzip();
        let id = self.id.get_or_insert_with(|| format!("{}:{place}", run.unwrap_or("session")));
        // Beside `pi-intercom` the name is `AGENT: TASK`.
        let name = agent.or(name.split(':').next()).map(text::label);
        past.agent(Some(id)).describe(About { name, ..About::default() });
        run.map(str::to_owned)
    }

    /// Returns the error, if the entry is a failed reply.
    fn entry(&mut self, past: &mut Past, at: Time, line: &Value) -> Option<String> {
        let id = self.id.as_deref()?;
        let message = &line["message"];
        if message["role"] == "user" && !self.has_task {
            self.has_task = true;
            let activity = Some(task(&to_text(&message["content"])));
            let about = About { activity, parent: Some(Parent::Main), ..About::default() };
            past.agent(Some(id)).add_fact(at, Fact::Start(about));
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
