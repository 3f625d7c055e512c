//! The lines of a session's files that are copies: of an earlier session's, in a fork or a session
//! that was resumed or moved to the background, and of the main agent's, in a child's file. A fork
//! also copies its children's files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use subagents_core::Time;
use subagents_core::event::Fact;
use subagents_core::transcript::Body;

use crate::claude::transcript::Line;
use crate::past::{Past, Session, gaps, list_folder};

#[derive(Default)]
pub struct Copies {
    session: String,
    main_transcript: PathBuf,
    /// The ids of the main transcript's lines, and of the model's messages in them.
    main_lines: HashSet<String>,
    main_messages: HashSet<String>,
    /// The ids of the lines in the children's files that have been read, and in the one being read.
    earlier_child_lines: HashSet<(String, String)>,
    child_lines: Vec<(String, String)>,
    /// The ids of the calls in the lines that were set aside, and whose file each was in.
    calls: HashSet<(Option<String>, String)>,
    has_own_reply: bool,
    /// By the id of each session that lines were copied from, whether its transcript is gone.
    sources: HashMap<String, bool>,
}

impl Copies {
    pub fn of(session: &Session) -> Self {
        let main_transcript = session.path.clone();
        Self { session: session.id.clone(), main_transcript, ..Self::default() }
    }

    /// Returns whether the line is a copy. `owner` is the child whose file it is in.
    pub fn set_aside(
        &mut self,
        past: &mut Past,
        owner: Option<&str>,
        at: Time,
        line: &Line,
    ) -> bool {
        if self.is_in_earlier_file(owner, line) {
            return true;
        }
        let is_copy = match owner {
            Some(_) => self.is_main_agents(line),
            None => self.is_written_again(line) || self.is_other_sessions(past, at, line),
        };
        if is_copy {
            self.calls.extend(line.calls().map(|(id, ..)| (owner.map(str::to_owned), id)));
        }
        is_copy
    }

    pub fn end_childs_file(&mut self) {
        self.earlier_child_lines.extend(self.child_lines.drain(..));
    }

    fn is_in_earlier_file(&mut self, owner: Option<&str>, line: &Line) -> bool {
        let Some(id) = owner.map(str::to_owned).zip(line.uuid.clone()) else { return false };
        let is_known = self.earlier_child_lines.contains(&id);
        self.child_lines.push(id);
        is_known
    }

    /// A copied result may have no mark of its own.
    pub fn is_result_of_copy(&mut self, agent: Option<&str>, body: &Body) -> bool {
        let Body::ToolResult { id, .. } = body else { return false };
        !self.calls.is_empty() && self.calls.remove(&(agent.map(str::to_owned), id.clone()))
    }

    fn is_main_agents(&self, line: &Line) -> bool {
        line.uuid.as_ref().is_some_and(|id| self.main_lines.contains(id))
            || line.message.id.as_ref().is_some_and(|id| self.main_messages.contains(id))
    }

    fn is_written_again(&mut self, line: &Line) -> bool {
        if !line.is_message() {
            return false;
        }
        self.main_messages.extend(line.message.id.clone());
        let is_new = line.uuid.clone().is_none_or(|id| self.main_lines.insert(id));
        // A reply that is written again may have a later count of its tokens.
        !is_new && line.kind == "user"
    }

    fn is_other_sessions(&mut self, past: &mut Past, at: Time, line: &Line) -> bool {
        let forked_from = line.forked_from.as_ref().and_then(|fork| fork.session_id.as_ref());
        let named = forked_from.or(line.session_id.as_ref()).filter(|id| **id != self.session);
        if let Some(source) = named {
            if self.is_gone(source) {
                past.gaps.insert(gaps::SOURCE_GONE_BUT_BILLED);
                // The history knows a request by its id, should it have the original.
                if let Some(request) = line.request() {
                    past.agent(None).add_fact(at, Fact::ModelRequest(Box::new(request)));
                }
            }
            return true;
        }

        let Some(source) = line.copied_from() else {
            self.has_own_reply |= line.request().is_some();
            return false;
        };
        if self.is_gone(&source.session) {
            past.gaps.insert(gaps::SOURCE_GONE);
        }
        // Only the model's replies have this mark, and all before one is a copy too.
        if !self.has_own_reply {
            past.agent(None).begin_anew();
        }
        true
    }

    fn is_gone(&mut self, source: &str) -> bool {
        let main_transcript = &self.main_transcript;
        *self.sources.entry(source.to_owned()).or_insert_with(|| !exists(source, main_transcript))
    }
}

/// Whether a session has a transcript, beside this one or in another project.
fn exists(session: &str, beside: &Path) -> bool {
    let name = format!("{session}.jsonl");
    let mut projects = beside.ancestors().nth(2).into_iter().flat_map(list_folder);
    beside.with_file_name(&name).exists() || projects.any(|project| project.join(&name).exists())
}
