//! Past sessions. Each names its children in its folder `subagents`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::{About, Parent};

use super::sessions::{self, UPDATES};
use super::{updates, usage};
use crate::edits::{FileCall, Stage};
use crate::facts::{self, Facts};
use crate::past::{self, Importer, Past, Session, inside, stem};
use crate::values::{label, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let session = |folder: PathBuf| {
        let transcript = Some(folder.join(UPDATES)).filter(|transcript| transcript.exists())?;
        let summary = match past::document(&folder.join("summary.json")) {
            Ok(summary) => summary,
            Err(error) => return Some(Err(error)),
        };
        let is_main = !str_of(&summary["session_kind"]).starts_with("subagent");
        let id = stem(&folder, "").filter(|_| is_main)?;
        Some(Ok(Session::in_files(id, transcript.clone(), descendants(&transcript))))
    };
    sessions::all(env).filter_map(session).collect()
}

/// Their transcripts.
fn descendants(main: &Path) -> Vec<PathBuf> {
    let (mut all, mut next) = (vec![main.to_owned()], 0);
    while let Some(parents) = all.get(next).cloned() {
        for child in inside(parents.with_file_name("subagents")) {
            let transcript =
                stem(&child, "").and_then(|id| sessions::record_of_child(&parents, id));
            all.extend(transcript.filter(|it| it.exists() && !all.contains(it)));
        }
        next += 1;
    }
    all.split_off(1)
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    agent(past, &session.path, None)?;
    session
        .others
        .iter()
        .try_for_each(|it| agent(past, it, it.parent().and_then(|it| stem(it, ""))))
}

fn agent(past: &mut Past, transcript: &Path, own: Option<&str>) -> Result<()> {
    let summary = past::document(&transcript.with_file_name("summary.json")).unwrap_or_default();
    let past_agent = past.agent(own);
    past_agent.cwd = summary["info"]["cwd"].as_str().map(str::to_owned);
    past_agent.branch = label(&summary["head_branch"]);
    let (forked_at, mut claims) = (sessions::forked_at(transcript), HashMap::new());
    past.raw_lines(transcript, |past, line| {
        let line = transcripts::parse(line);
        let at = updates::time(&line).filter(|_| !updates::is_copy(&line, forked_at));
        let Some(at) = at else { return line.is_object() };
        let ((kind, update), mut facts) = (updates::update(&line), Facts::default());
        let call = str_of(&update["toolCallId"]);
        past.agent(own).say(at, updates::bodies(&line));
        match (kind, updates::has_failed(update)) {
            ("subagent_spawned", _) => {
                let parent = own.map(|id| Parent::Child(id.to_owned()));
                let named = facts::naming(&update["subagent_type"], &update["description"]);
                facts
                    .describe(Some(str_of(&update["child_session_id"])), About { parent, ..named });
            }
            ("tool_call", _) => {
                claims.insert(
                    call.to_owned(),
                    super::claims(str_of(&update["title"]), &update["rawInput"]),
                );
            }
            ("tool_call_update", Some(failed)) => {
                let claims = claims.remove(call).unwrap_or_default();
                facts.file_calls.extend(FileCall::new(None, call, Stage::after(failed), claims));
            }
            ("turn_completed", _) => {
                usage::own(transcript, update)
                    .for_each(|(id, charge)| facts.model_request(None, &id, charge));
                facts.items.extend(updates::ending(update).map(|end| (None, end)));
            }
            _ => {}
        }
        past.take(own, at, facts);
        true
    })?;
    past.agent(own).forget_context();
    Ok(())
}
