//! What a node may state. Its events become its own rows, within the limits, and nothing more.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use subagents_core::event::{
    self, About, Charge, Checkout, Event, Fact, FileEdit, Parent, Process, Verb,
};
use subagents_core::registry::Registry;
use subagents_core::{Time, limits, text};
use subagents_harness::check_id;

/// How many agents and sessions are remembered for one node. Past this, new ones are refused.
const REMEMBERED: usize = 4096;
const PATH_BYTES: usize = 4096;
const ANCESTORS: usize = 64;
const FORGET_EVERY: Duration = Duration::from_secs(60);

pub struct EventFilter {
    node: String,
    /// This node's part of the registry, by which its size is known.
    known: Registry,
    forgot_at: Time,
    /// How many more may be admitted before `begin_batch` counts again.
    room: usize,
}

impl EventFilter {
    pub fn new(node: &str, registry: &Registry) -> Self {
        Self { node: node.to_owned(), known: registry.of_node(node), forgot_at: Time(0), room: 0 }
    }

    pub fn begin_batch(&mut self, now: Time, events: usize) {
        if self.room < 2 * events || now.since(self.forgot_at) > FORGET_EVERY {
            self.known.forget(now);
            let agents: usize = self.known.groups().map(|group| self.known.size_of(group)).sum();
            self.room = REMEMBERED.saturating_sub(agents + self.known.sessions().count());
            self.forgot_at = now;
        }
    }

    pub fn admit(&mut self, mut event: Event) -> Result<Event> {
        ensure!(event.v == event::VERSION, "its version is {}", event.v);
        event.from.node = Some(self.node.clone());
        let from = &event.from;
        check_ids([&from.harness, &from.root])?;
        check_ids(from.home.iter().flat_map(|home| &home.session))?;
        check_ids(from.session.iter().chain(&event.agent))?;
        confine(&mut event.fact, &self.node)?;

        if !self.known.knows_subject_of(&event) {
            ensure!(self.room > 0, "the node has more than {REMEMBERED} agents");
            self.room -= 1;
        }
        self.known.apply(&event);
        Ok(event)
    }
}

/// Refuses a fact that a node may not state, and cuts the rest down to the limits.
#[expect(clippy::too_many_lines, reason = "one arm for each kind of fact")]
fn confine(fact: &mut Fact, node: &str) -> Result<()> {
    match fact {
        Fact::Link { .. } | Fact::NodeShell(_) | Fact::ClockSetBack => {
            bail!("only the host may state that")
        }
        Fact::Start(about) | Fact::Describe(about) => confine_description(about)?,
        Fact::Prompt { text } | Fact::Reply { text } => cut([text], limits::MESSAGE_BYTES),
        Fact::ToolStart(tool) => {
            check_ids([&tool.id])?;
            label([&mut tool.name, &mut tool.summary].into_iter().chain(&mut tool.description));
            cut(&mut tool.input, limits::TOOL_TEXT_BYTES);
        }
        Fact::ToolEnd(tool) => {
            check_ids([&tool.id])?;
            cut(tool.result.iter_mut().chain(&mut tool.changed), limits::TOOL_TEXT_BYTES);
        }
        Fact::Edited(edited) => {
            check_ids([&edited.id, &edited.call])?;
            check_files([&edited.root], &edited.files)?;
            check_files([], &edited.unattributed)?;
        }
        Fact::Undone(undone) => {
            check_ids(undone.edits.values().flatten())?;
            check_files(undone.edits.keys(), &undone.files)?;
            undone.by = text::label(&format!("node {node}: {}", undone.by));
        }
        Fact::Discarded(discarded) => {
            ensure!(discarded.paths.len() <= limits::EDITED_FILES, "a list of files is too long");
            check_files(&discarded.paths, &[])?;
            label(discarded.by.iter_mut().map(|by| &mut by.name));
        }
        Fact::Question(question) => {
            check_ids([&question.key])?;
            label(question.tool.iter_mut().flat_map(|(name, summary)| [name, summary]));
            label([&mut question.text]);
            mark_remote(&mut question.held_by);
        }
        Fact::Settled { key } => check_ids([&*key])?,
        Fact::ToolsOver { ids, keys } => {
            ensure!(
                ids.len() + keys.len() <= limits::CHILDREN_PER_PANE,
                "a list of calls is too long"
            );
            check_ids(ids.iter().chain(&*keys))?;
        }
        Fact::Showing { child } => check_ids(&*child)?,
        Fact::Usage(usage) => {
            usage.bookmark = None;
            check_charges(&mut usage.charges)?;
        }
        Fact::ModelRequest(request) => {
            check_ids([&request.id].into_iter().chain(&request.billed_to))?;
            check_charges(std::slice::from_mut(&mut request.charge))?;
        }
        Fact::CostTotal(cost_total) => {
            check_ids([&cost_total.conversation])?;
            check_charges(&mut cost_total.charges)?;
        }
        Fact::RateLimits(windows) => {
            windows.truncate(limits::RATE_LIMITS);
            label(windows.iter_mut().map(|limit| &mut limit.window));
        }
        Fact::Checkout(checkout) => {
            if let Some(Checkout { folder, branch, worktree, head }) = checkout {
                ensure!(folder.len() <= PATH_BYTES, "a path is too long");
                label(branch.iter_mut().chain(worktree));
                *head = None;
            }
        }
        Fact::End { reason, .. } | Fact::TurnFailed { reason } => label(reason),
        Fact::Roster { alive } => {
            ensure!(alive.len() <= limits::CHILDREN_PER_PANE, "a roster is too long");
            check_ids(&*alive)?;
        }
        Fact::Connected(connection) => mark_remote(&mut connection.process),
        Fact::Located(location) => {
            location.ancestors.truncate(ANCESTORS);
            mark_remote(location.server.iter_mut().chain(&mut location.client));
        }
        Fact::Action(action) => {
            // The history must not say that a person here did what only the node claims.
            if !matches!(action.verb, Verb::Delivered | Verb::Expired) {
                action.by = format!("node {node}: {}", action.by);
            }
            label([&mut action.by]);
            cut(&mut action.text, limits::MESSAGE_BYTES);
        }
        Fact::Session { server } | Fact::SessionEnd { server } | Fact::PaneClosed { server } => {
            mark_remote([server]);
        }
        Fact::Status(_)
        | Fact::Alive
        | Fact::Plan(_)
        | Fact::Seen
        | Fact::Interrupted
        | Fact::Cleared
        | Fact::Backgrounded
        | Fact::Left
        | Fact::Succeeded { .. }
        | Fact::Moved => {}
    }
    Ok(())
}

fn confine_description(about: &mut About) -> Result<()> {
    if let Some(Parent::Child(parent)) = &about.parent {
        check_ids([parent])?;
    }
    check_ids(about.spawned_by.iter().chain(&about.conversation))?;
    let About { name, activity, task, title, model, .. } = about;
    label([name, activity, task, title, model].into_iter().flatten());
    about.cwd.take_if(|cwd| cwd.len() > PATH_BYTES);
    // A node must not name files for this machine to read.
    about.transcript = None;
    about.earlier_transcripts = None;
    mark_remote(&mut about.process);
    Ok(())
}

fn check_charges(charges: &mut [Charge]) -> Result<()> {
    ensure!(charges.len() <= limits::CHARGES, "a list of charges is too long");
    for charge in charges {
        label(&mut charge.model);
        label([&mut charge.tier]);
    }
    Ok(())
}

fn check_files<'a>(
    paths: impl IntoIterator<Item = &'a String>,
    files: &'a [FileEdit],
) -> Result<()> {
    // A move over another file is two changes.
    ensure!(files.len() <= 2 * limits::EDITED_FILES, "a list of files is too long");
    let mut paths = paths.into_iter().chain(files.iter().flat_map(FileEdit::paths));
    ensure!(paths.all(|path| path.len() <= PATH_BYTES), "a path is too long");
    check_ids(files.iter().filter_map(|file| file.hunks.as_ref()))?;
    check_ids(files.iter().flat_map(FileEdit::versions).map(|version| &version.sha256))
}

/// Puts processes in a realm that is no machine's, so that they are never taken for local ones.
fn mark_remote<'a>(processes: impl IntoIterator<Item = &'a mut Process>) {
    for process in processes {
        process.realm = 0;
    }
}

fn check_ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> Result<()> {
    for id in ids {
        if !id.is_empty() {
            check_id(id)?;
        }
    }
    Ok(())
}

fn label<'a>(texts: impl IntoIterator<Item = &'a mut String>) {
    for raw in texts {
        *raw = text::label(raw);
    }
}

fn cut<'a>(texts: impl IntoIterator<Item = &'a mut String>, bytes: usize) {
    for raw in texts {
        *raw = text::excerpt(raw, bytes);
    }
}
