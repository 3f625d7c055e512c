//! Past sessions. Each names its children in its folder `subagents`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::{About, Parent};

use super::sessions::{self, UPDATES};
use super::{updates, usage};
use crate::edits::{FileCall, Stage};
use crate::facts::{self, Facts};
use crate::past::{self, Importer, Past, Session, Walk, file_name, list_folder};
use crate::values::{label, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read, transcripts };

fn transcripts(env: &Environment) -> Walk {
    Walk::below([super::home(env).join("sessions")]).keeping(|path| path.ends_with(UPDATES))
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    sessions::all(env).filter_map(|folder| main_session(&folder).transpose()).collect()
}

/// None for a child's session, and for a session that never had a prompt.
fn main_session(folder: &Path) -> Result<Option<Session>> {
    let transcript = folder.join(UPDATES);
    if !transcript.exists() {
        return Ok(None);
    }
    let summary = past::document(&folder.join("summary.json"))?;
    if str_of(&summary["session_kind"]).starts_with("subagent") {
        return Ok(None);
    }
    let Some(id) = file_name(folder) else { return Ok(None) };
    let others = descendants(&transcript);
    Ok(Some(Session::in_files(id, transcript, others)))
}

/// The transcripts of all the agents below the one that has this transcript.
fn descendants(main: &Path) -> Vec<PathBuf> {
    let mut all = vec![main.to_owned()];
    let mut next = 0;
    while let Some(parent) = all.get(next).cloned() {
        for child in list_folder(parent.with_file_name("subagents")) {
            if let Some(id) = file_name(&child)
                && let Some(transcript) = sessions::transcript_of_child(&parent, id)
                && transcript.exists()
                && !all.contains(&transcript)
            {
                all.push(transcript);
            }
        }
        next += 1;
    }
    all.split_off(1)
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    read_agent(past, &session.path, None)?;
    for transcript in &session.others {
        read_agent(past, transcript, transcript.parent().and_then(file_name))?;
    }
    Ok(())
}

fn read_agent(past: &mut Past, transcript: &Path, own: Option<&str>) -> Result<()> {
    let summary = past::document(&transcript.with_file_name("summary.json")).unwrap_or_default();
    let past_agent = past.agent(own);
    past_agent.cwd = summary["info"]["cwd"].as_str().map(str::to_owned);
    past_agent.branch = label(&summary["head_branch"]);

    let forked_at = sessions::forked_at(transcript);
    let mut claims = HashMap::new();
    past.raw_lines(transcript, |past, line| {
        let line = transcripts::parse(line);
        let Some(at) = updates::time(&line) else { return line.is_object() };
        if updates::is_copy(&line, forked_at) {
            return true;
        }
        past.agent(own).add_entries(at, updates::bodies(&line));

        let update = updates::update(&line);
        let call = str_of(&update["toolCallId"]);
        let mut facts = Facts::default();
        match updates::kind(&line) {
            "subagent_spawned" => {
                let child = str_of(&update["child_session_id"]);
                let parent = own.map(|id| Parent::Child(id.to_owned()));
                let named = facts::naming(&update["subagent_type"], &update["description"]);
                facts.describe(Some(child), About { parent, ..named });
            }
            "tool_call" => {
                let claimed = super::claims(str_of(&update["title"]), &update["rawInput"]);
                claims.insert(call.to_owned(), claimed);
            }
            "tool_call_update" => {
                let stage = updates::stage(update);
                if stage != Stage::Before {
                    let claimed = claims.remove(call).unwrap_or_default();
                    facts.file_calls.extend(FileCall::new(None, call, stage, claimed));
                }
            }
            "turn_completed" => {
                for (id, charge) in usage::own(transcript, update) {
                    facts.model_request(None, &id, charge);
                }
                if let Some(end) = updates::ending(update) {
                    facts.push(None, end);
                }
            }
            _ => {}
        }
        past.add_facts(own, at, facts);
        true
    })?;
    past.agent(own).forget_context();
    Ok(())
}
