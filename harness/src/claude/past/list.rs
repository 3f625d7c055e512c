//! Which files belong to which session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;

use crate::past::{Session, Walk, file_name, gaps, has_json_lines, list_folder, name_without};
use crate::{Environment, transcripts};

/// One transcript of a child.
struct ChildFile {
    /// Where the transcript of the session that it lies in is, or was.
    main: PathBuf,
    path: PathBuf,
}

#[derive(Default)]
struct Files {
    mains: Vec<PathBuf>,
    children: Vec<ChildFile>,
}

fn projects(env: &Environment) -> PathBuf {
    crate::claude::home(env).join("projects")
}

pub fn transcripts(env: &Environment) -> Walk {
    Walk::below([projects(env)]).keeping(|path| {
        let is_workflows_log = file_name(path) == Some("journal.jsonl");
        let is_output = path.parent().is_some_and(|folder| folder.ends_with("tool-results"));
        has_json_lines(path) && !is_workflows_log && !is_output && !links_to_earlier_session(path)
    })
}

/// A session that moves to the background links to the files of its running children, which stay
/// with the session that started them.
fn links_to_earlier_session(path: &Path) -> bool {
    let is_namesake = |target: PathBuf| target.file_name() == path.file_name();
    child_id(path).is_some() && path.read_link().is_ok_and(is_namesake) && path.exists()
}

pub fn sessions(env: &Environment) -> Vec<Result<Session>> {
    let projects = projects(env);
    let mut by_session = BTreeMap::<String, Files>::new();
    let mut by_child = BTreeMap::<_, Vec<ChildFile>>::new();
    for path in transcripts(env).files {
        let mut folders = path.strip_prefix(&projects).unwrap_or(&path).iter();
        let project = projects.join(folders.next().unwrap_or_default());
        if let Some(child) = child_id(&path) {
            let Some(main) = main_of(&path, &project) else { continue };
            by_child.entry((project, child.to_owned())).or_default().push(ChildFile { main, path });
        } else if path.parent() == Some(&project)
            && let Some(id) = name_without(&path, ".jsonl")
        {
            by_session.entry(id.to_owned()).or_default().mains.push(path);
        }
    }

    for mut files in by_child.into_values() {
        if files.len() > 1 {
            files.sort_by_cached_key(|file| first_time(&file.path));
        }
        if let Some(id) = latest_session(&files) {
            by_session.entry(id).or_default().children.extend(files);
        }
    }
    by_session.into_iter().filter_map(|(id, files)| session(&id, files)).map(Ok).collect()
}

fn session(id: &str, Files { mains, children }: Files) -> Option<Session> {
    let gap = mains.is_empty().then_some(gaps::MAIN_GONE);
    let mut mains = mains.into_iter();
    let main = mains.next().or_else(|| Some(children.last()?.main.clone()))?;
    let others = mains.chain(children.into_iter().map(|file| file.path)).collect();
    Some(Session { gap, ..Session::in_files(id, main, others) })
}

/// A child's file is below a folder that has its session's id, or else its lines name the session.
fn main_of(child: &Path, project: &Path) -> Option<PathBuf> {
    let session = match child.ancestors().skip(1).find(|above| above.parent() == Some(project)) {
        Some(folder) => file_name(folder)?.to_owned(),
        None => transcripts::lines(child, 0)
            .find_map(|(_, line)| line["sessionId"].as_str().map(str::to_owned))?,
    };
    let main = project.join(format!("{session}.jsonl"));
    if main.parent() == Some(project) && child.exists() { Some(main) } else { None }
}

/// The session in which a child worked last, for which all its files count. A child that outlives
/// `/clear` goes on in a new file, and `/branch` copies every child's file, at work or not.
fn latest_session(files: &[ChildFile]) -> Option<String> {
    let session_of = |file: &ChildFile| name_without(&file.main, ".jsonl").map(str::to_owned);
    if let [only] = files {
        return session_of(only);
    }
    let latest = files.iter().max_by_key(|file| {
        let lines = transcripts::lines(&file.path, 0).map(|(_, line)| line);
        let last = lines.filter(|line| line["timestamp"].is_string()).last()?;
        let is_original = last["sessionId"].as_str() == session_of(file).as_deref();
        Some((transcripts::time(&last), is_original))
    });
    session_of(latest?)
}

/// Whether a child has a file in any session of the project that has this main transcript.
pub fn has_file(child: &str, main: &Path) -> bool {
    let name = format!("agent-{child}.jsonl");
    let mut sessions = main.parent().into_iter().flat_map(list_folder);
    has_text(&main.with_file_name(&name))
        || sessions.any(|session| has_text(&session.join("subagents").join(&name)))
}

/// A file that was emptied is as good as gone.
pub fn has_text(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.len() > 0)
}

pub fn child_id(path: &Path) -> Option<&str> {
    name_without(path, ".jsonl")?.strip_prefix("agent-")
}

fn first_time(path: &Path) -> Option<Time> {
    transcripts::lines(path, 0).find_map(|(_, line)| transcripts::time(&line))
}
