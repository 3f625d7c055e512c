//! The command's row: its output as facts.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use subagents_core::event::{About, Ending, Fact, Origin, Parent, Status, View};
use subagents_core::{AgentId, limits, text};
use subagents_harness::facts::{Facts, Translator};
use subagents_harness::{Adapter, past};

use crate::adapters;
use crate::changes::spool;
use crate::control::connection;
use crate::ingest::tasks::caller;
use crate::ingest::{self, locate};
use crate::store::problems;
use crate::system::{System, process};
use crate::zellij::pane;

/// However fast a command writes, its row costs the journal one write in this long.
const FLUSH_EVERY: Duration = Duration::from_millis(100);
/// How much plain text is kept of each such period: its end.
const TEXT_BYTES: usize = 8 << 10;

pub struct Row {
    system: System,
    from: Origin,
    translator: Option<Box<dyn Translator>>,
    /// The line that has not ended yet, where it may turn out to be JSON.
    line: Vec<u8>,
    text: Vec<u8>,
    facts: Facts,
    flushed: Option<Instant>,
    /// The harness's id for the conversation, once the output has said it. `import` then leaves
    /// that conversation out.
    pub conversation: Option<String>,
}

impl Row {
    pub fn start(system: System, harness: &str, name: &str, adapter: Option<&Adapter>) -> Self {
        let caller = caller::find(system);
        let root = format!("{}{}-{}", connection::RUN_PREFIX, std::process::id(), system.now().0);
        let own = pane::origin(&text::label(harness), &root);
        let mut row = Self {
            system,
            from: caller::move_beside(caller.as_ref(), own),
            translator: adapter
                .and_then(|adapter| adapter.stream)
                .map(|stream| stream(&adapters::environment(system))),
            line: Vec::new(),
            text: Vec::new(),
            facts: Facts::default(),
            flushed: None,
            conversation: None,
        };

        let about = About {
            name: Some(text::label(name)),
            parent: caller.map(|caller| Parent::Agent(caller.id)),
            cwd: locate::cwd(),
            view: Some(View::Viewer),
            process: process::myself(),
            ..About::default()
        };
        row.facts.push(None, Fact::Start(about));
        row.facts.push(None, Fact::Status(Status::Running));
        row.facts.push(None, Fact::Located(locate::own_location()));
        row.facts.push(None, Fact::Connected(connection::OF_RUN));
        ingest::record(system, &mut row.facts, &row.from);
        row
    }

    pub fn id(&self) -> AgentId {
        self.from.id(None)
    }

    /// Makes what changes in this checkout `maybe` the command's, unless a call accounts for it.
    pub fn watch_files(&self) {
        if let Ok(folder) = std::env::current_dir() {
            spool::calls::start_unannounced(self.system, &self.from, folder);
        }
    }

    pub fn read(&mut self, bytes: &[u8]) {
        if self.translator.is_none() {
            self.text.extend(bytes);
            return;
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() <= limits::PAYLOAD_BYTES {
                self.line.extend(piece);
            }
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.len() > limits::PAYLOAD_BYTES {
            let problem = "refused a line of output that is too long";
            problems::count(self.system, &self.from.harness, problem);
            return;
        }
        match (&mut self.translator, subagents_harness::transcripts::parse(&line)) {
            (Some(translator), json) if json.is_object() => {
                translator.line(&json, &mut self.facts);
                if self.conversation.is_none()
                    && let Some(id) = past::conversation(&json)
                {
                    self.conversation = Some(id.clone());
                    self.facts.describe(None, About { conversation: Some(id), ..About::default() });
                }
            }
            _ => self.text.extend(line),
        }
    }

    /// None while there is nothing to record.
    pub fn due_in(&self) -> Option<Duration> {
        if self.text.is_empty() && self.facts.items.is_empty() {
            return None;
        }
        Some(self.flushed.map_or(Duration::ZERO, |at| FLUSH_EVERY.saturating_sub(at.elapsed())))
    }

    pub fn flush_if_due(&mut self) {
        if self.text.len() > 2 * TEXT_BYTES {
            self.text.drain(..self.text.len() - TEXT_BYTES);
        }
        if self.due_in().is_some_and(|wait| wait < Duration::from_millis(1)) {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let text = text::printable(&String::from_utf8_lossy(&std::mem::take(&mut self.text)));
        if let Some(last) = text.lines().rfind(|line| !line.trim().is_empty()) {
            self.facts
                .describe(None, About { activity: Some(text::label(last)), ..About::default() });
            self.facts.reply(None, &text.trim_end().into());
        }
        for call in &mut self.facts.file_calls {
            call.cwd = call.cwd.take().or_else(locate::cwd);
        }
        ingest::record(self.system, &mut self.facts, &self.from);
        self.flushed = Some(Instant::now());
    }

    pub fn fail_to_start(mut self, reason: &str) {
        self.facts.end(None, Ending::Failed, &reason.into());
        self.flush();
    }

    pub fn finish(mut self, status: ExitStatus, cancelled: bool) {
        self.end_line();
        self.flush();
        let signal = status.signal().and_then(|signal| Signal::try_from(signal).ok());
        let (status, reason) = match (signal, self.facts.failure.take()) {
            _ if cancelled => (Ending::Cancelled, Some("cancelled by a person".to_owned())),
            (Some(asked @ (Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP)), _) => {
                (Ending::Cancelled, Some(format!("ended by {asked}")))
            }
            (Some(signal), _) => (Ending::Failed, Some(format!("killed by {signal}"))),
            (None, None) if status.success() => (Ending::Done, None),
            (None, said) => {
                (Ending::Failed, said.or(status.code().map(|code| format!("exit status {code}"))))
            }
        };
        self.facts.push(None, Fact::End { status, reason });
        self.flush();
    }
}
