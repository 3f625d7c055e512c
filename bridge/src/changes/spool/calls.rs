//! Tells the recorder when each call that may write files starts and ends, in any harness.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use subagents_core::event::{Event, Fact, Missing, Origin};
use subagents_core::id::fingerprint;
use subagents_core::{Time, limits, text};
use subagents_harness::edits::{FileCall, ShellCommand, Stage};

use super::note::{Action, CallEnd, CallKey, CallStart, Caller, Note};
use super::{count_lost, is_recording, path_of, post};
use crate::changes::commands::{Effects, How};
use crate::changes::disk::{self, Found, Stamp};
use crate::changes::paths::{real_path, to_text};
use crate::changes::reported::{self, Copies, EndedCall};
use crate::config;
use crate::store::Journal;
use crate::system::{System, files, git};

/// The recorder reads any further files of a command itself.
const FILES_COPIED: usize = 32;

/// What a call's start leaves for its end. The agent may have gone to another folder by then.
#[derive(Default, Serialize, Deserialize)]
struct OpenCall {
    folder: Option<PathBuf>,
    /// The files to copy again, each with whether it existed.
    files: Vec<(PathBuf, bool)>,
}

fn key_of(harness: &str, call: &str) -> CallKey {
    fingerprint(&[harness.as_bytes(), text::label(call).as_bytes()])
}

pub fn open_call_path(system: System, key: CallKey) -> PathBuf {
    path_of(system, "calls").join(format!("{key:016x}"))
}

fn may_write(harness: &str, tool: &str) -> bool {
    subagents_harness::find(harness).is_none_or(|adapter| !adapter.write_nothing.contains(&tool))
}

/// Takes the calls among some facts, which are in the journal by now. `calls` adds to those facts.
pub fn note_all(system: System, at: Time, events: &[Event], calls: Vec<(Origin, FileCall)>) {
    let mut moments = at.and_moments_after();
    let is_added_to = |id: &str| calls.iter().any(|(_, call)| text::label(&call.id) == id);
    for event in events {
        let caller = |id: &str| Caller {
            from: event.from.clone(),
            agent: event.agent.clone(),
            call: id.into(),
        };
        let harness = &event.from.harness;
        match &event.fact {
            Fact::ToolStart(tool)
                if !is_added_to(&tool.id)
                    && may_write(harness, &tool.name)
                    && is_recording(system) =>
            {
                let note =
                    Note::Caller { key: key_of(harness, &tool.id), caller: caller(&tool.id) };
                post(system, harness, &note, &[]);
            }
            Fact::ToolEnd(tool) if !is_added_to(&tool.id) => {
                let stage = Stage::after(tool.failed);
                let call = FileCall {
                    agent: event.agent.clone(),
                    id: tool.id.clone(),
                    stage,
                    ..FileCall::default()
                };
                end(system, moments.next().unwrap_or(at), &event.from, call);
            }
            _ => {}
        }
    }
    for (from, call) in calls {
        match call.stage {
            Stage::Before => start(system, &from.harness, Some(&from), &call),
            _ => end(system, moments.next().unwrap_or(at), &from, call),
        }
    }
}

/// `from` is None for a call that is announced apart from the agent's own reports.
pub fn start(system: System, harness: &str, from: Option<&Origin>, call: &FileCall) {
    // Without its working folder, the call's paths may not be this machine's.
    let Some(cwd) = call.cwd.as_deref().map(Path::new) else { return };
    if !may_write(harness, &call.tool) || !cwd.is_absolute() || !cwd.is_dir() {
        return;
    }

    let (action, copied) = match &call.command {
        _ if !call.claims.is_empty() => edit_action(system, call, cwd, from),
        Some(command) => command_action(system, command, cwd),
        None => (Action::Other, Vec::new()),
    };
    let key = key_of(harness, &call.id);
    let files = copied.iter().map(|path| (path.clone(), Stamp::at(path).is_some()));
    let open = OpenCall { folder: Some(cwd.to_owned()), files: files.collect() };
    let left = files::create(&open_call_path(system, key)).and_then(|mut file| {
        if copied.is_empty() { Ok(()) } else { file.write_all(&serde_json::to_vec(&open)?) }
    });
    if let Err(error) = left {
        return count_lost(system, harness, &error.into());
    }

    let caller = from.map(|from| Caller {
        from: from.clone(),
        agent: call.agent.clone(),
        call: text::label(&call.id),
    });
    post(
        system,
        harness,
        &Note::Start(CallStart { key, caller, folder: cwd.to_owned(), action }),
        &copied,
    );
}

/// Until this main agent ends, it may have made any change in its checkout.
pub fn start_unannounced(system: System, from: &Origin, folder: PathBuf) {
    let caller = Caller { from: from.clone(), agent: None, call: from.root.clone() };
    let key = key_of(&from.harness, &caller.call);
    let start = CallStart { key, caller: Some(caller), folder, action: Action::Unannounced };
    post(system, &from.harness, &Note::Start(start), &[]);
}

fn edit_action(
    system: System,
    call: &FileCall,
    cwd: &Path,
    from: Option<&Origin>,
) -> (Action, Vec<PathBuf>) {
    let mut claims = reported::with_real_paths(&call.claims, cwd, &system.paths.home);
    let paths: Vec<_> = reported::paths_of(&claims).collect();
    // An extension may tell that a call has ended before it sends the call's arguments again.
    if from.is_some() || !config::keeps_content(system) {
        claims.clear();
    }
    (Action::Edit { paths: paths.clone(), claims }, paths)
}

fn command_action(system: System, command: &ShellCommand, cwd: &Path) -> (Action, Vec<PathBuf>) {
    let folder = cwd.join(command.folder.as_deref().unwrap_or_default());
    let mut effects = Effects::of(&command.line, &folder, &system.paths.home);
    effects.is_background |= command.is_background;
    if command.folder.is_some() {
        effects.folders.push(real_path(&folder));
    }
    if effects.writes.is_empty() {
        return (Action::Command { effects, line: String::new() }, Vec::new());
    }

    // A log in a temporary folder is no change to the user's work.
    let cwd = real_path(cwd);
    let is_work = |path: &Path| {
        let is_in_git_dir = path.iter().any(|name| name == ".git");
        path.to_str().is_some()
            && !is_in_git_dir
            && (path.starts_with(&cwd) || git::work_tree(path).is_some())
    };
    effects.writes.retain(|write| is_work(&write.path));
    for write in &mut effects.writes {
        if matches!(&write.how, How::MoveFrom(from) if !is_work(from)) {
            write.how = How::Output { appends: false };
        }
    }

    let mut copied: Vec<_> = effects.writes.iter().map(|write| write.path.clone()).collect();
    copied.sort();
    copied.dedup();
    copied.truncate(FILES_COPIED);
    let line = if config::keeps_content(system) { command.line.clone() } else { String::new() };
    (Action::Command { effects, line }, copied)
}

pub fn end(system: System, at: Time, from: &Origin, call: FileCall) {
    let key = key_of(&from.harness, &call.id);
    let open: OpenCall = match fs::read_to_string(open_call_path(system, key)) {
        Ok(text) => serde_json::from_str(&text).unwrap_or_default(),
        Err(_) if call.claims.is_empty() => return,
        Err(_) => OpenCall::default(),
    };
    let folder = call.cwd.as_ref().map(PathBuf::from).or(open.folder.clone());
    let mut claims = match &folder {
        Some(folder) => reported::with_real_paths(&call.claims, folder, &system.paths.home),
        None if call.claims.is_empty() => Vec::new(),
        None => return,
    };
    let mut copied: Vec<_> = open.files.iter().map(|(path, _)| path.clone()).collect();
    if !claims.is_empty() {
        copied = reported::paths_of(&claims).collect();
    }

    let caller =
        Caller { from: from.clone(), agent: call.agent.clone(), call: text::label(&call.id) };
    let mut end = CallEnd {
        key,
        at,
        caller,
        is_agent_unsure: call.is_agent_unsure,
        has_failed: call.stage == Stage::Failed,
        folder,
        claims: Vec::new(),
        is_partial: call.claims.len() > limits::EDITED_FILES,
    };
    if claims.is_empty() || config::keeps_content(system) {
        end.claims.append(&mut claims);
    } else if !call.is_agent_unsure
        && let Some(folder) = &end.folder
    {
        let ended = EndedCall { at, from: from.clone(), cwd: to_text(folder), call };
        record_counts(system, &ended, &open, &copied);
    }
    post(system, &from.harness, &Note::End(end), &copied);
}

/// With `content = false` no text may touch the disk, so this process counts an edit's lines itself.
fn record_counts(system: System, ended: &EndedCall, open: &OpenCall, paths: &[PathBuf]) {
    let mut copies = Copies::default();
    for (path, existed) in &open.files {
        let found = if *existed { Found::Unread(Missing::NotKept) } else { Found::Absent };
        copies.before.insert(path.clone(), found);
    }
    copies.after = paths.iter().map(|path| (path.clone(), disk::read(path).found)).collect();
    let (event, _) = ended.to_event(&system.paths.home, &copies);
    if let Err(error) = Journal::new(system).append_and_compact(&[event]) {
        count_lost(system, &ended.from.harness, &error.into());
    }
}
