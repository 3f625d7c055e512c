//! `blame`: which agent wrote each line of a file.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::{fs, iter};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use subagents_core::event::Missing;
use subagents_core::{AgentId, Time, alike, limits, text};
use subagents_harness::edits::File;
use subagents_history::History;

use crate::changes::blame::{self, Writer};
use crate::changes::{self, coverage, diff, renames};
use crate::reports::table;
use crate::system::{System, clock, files, pager, terminal};

const NAME_COLUMNS: usize = 20;

/// Show which agent wrote each line that a file has now.
///
/// `?` marks a line that appeared while that agent's call ran, and that anybody may have written. A
/// line with no agent is older than the record, or someone else wrote it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents blame src/routes.rs")]
pub struct Blame {
    file: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

struct Line<'a> {
    /// Counted from 1.
    number: usize,
    text: Cow<'a, str>,
    /// The agent that wrote it, and when.
    author: Option<(AgentId, Time)>,
    maybe_by: BTreeSet<AgentId>,
}

type Names = HashMap<AgentId, String>;

impl Blame {
    pub fn run(self, system: System) -> Result<()> {
        let (path, text) =
            self.read().with_context(|| format!("cannot blame {}", self.file.display()))?;
        let mut history = super::history(system)?.history;
        renames::follow_in(&mut history, system.now(), &changes::root_of(path.as_ref()))?;
        let writers = blame::of_file(&history, &path, &text)?;
        if let Some(gap) = coverage::gap_in_file(&history, &path)? {
            terminal::complain(&anyhow!(gap));
        }

        let texts = diff::lines(&text).into_iter().map(String::from_utf8_lossy);
        let numbered = iter::zip(1.., texts).zip(writers);
        let lines: Vec<_> =
            numbered.map(|((number, text), writer)| Line::new(number, text, writer)).collect();
        let names = names_of(&history, &lines)?;
        if self.json {
            let lines: Vec<_> = lines.iter().map(|line| line.to_json(&names)).collect();
            let document = json!({"path": path, "lines": lines});
            return Ok(files::write_json_line(io::stdout(), &document)?);
        }

        let rows: Vec<_> = lines.iter().map(|line| line.to_row(&names)).collect();
        let page: String =
            table::lay_out(&rows, &[2]).into_iter().map(|line| line + "\n").collect();
        if io::stdout().is_terminal() { Ok(pager::show(&page)?) } else { table::print(&page) }
    }

    /// The file's real path, and its text.
    fn read(&self) -> Result<(String, Vec<u8>)> {
        let path = self.file.canonicalize()?;
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a plain file");
        ensure!(metadata.len() <= limits::FILE_BYTES, changes::why_missing(Missing::TooLarge));
        let File::Text(text) = File::of(fs::read(&path)?) else {
            bail!(changes::why_missing(Missing::Binary))
        };
        Ok((path.to_string_lossy().into_owned(), text))
    }
}

fn names_of(history: &History, lines: &[Line]) -> Result<Names> {
    let mut names = Names::new();
    for line in lines {
        for id in line.author.map(|(id, _)| id).into_iter().chain(line.maybe_by.iter().copied()) {
            if let Entry::Vacant(entry) = names.entry(id) {
                entry.insert(history.agent(id)?.map(|agent| agent.name).unwrap_or_default());
            }
        }
    }
    Ok(names)
}

impl<'a> Line<'a> {
    fn new(number: usize, text: Cow<'a, str>, writer: Option<Writer>) -> Self {
        let calls = writer.iter().flat_map(|writer| writer.by.calls());
        let maybe_by = calls.map(|call| call.agent).collect();
        let author = writer.and_then(|writer| Some((writer.by.agent()?, writer.at)));
        Self { number, text, author, maybe_by }
    }

    fn to_json(&self, names: &Names) -> Value {
        json!({
            "line": self.number,
            "agent": self.author.map(|(id, _)| id),
            "name": self.author.map(|(id, _)| &names[&id]),
            "at": self.author.map(|(_, at)| clock::rfc3339(at)),
            "maybe_by": self.maybe_by,
            "text": self.text.trim_end_matches(['\r', '\n']),
        })
    }

    fn to_row(&self, names: &Names) -> Vec<String> {
        let (id, name) = match self.author {
            Some((id, _)) => (id.short(), names[&id].clone()),
            None if self.maybe_by.is_empty() => ("-".into(), String::new()),
            None => {
                let names: Vec<_> = self.maybe_by.iter().map(|id| names[id].as_str()).collect();
                ("?".into(), format!("maybe {}", names.join(", ")))
            }
        };
        let name = alike::fit_among(&name, names.values().map(String::as_str), NAME_COLUMNS, "…");
        vec![id, name, self.number.to_string(), text::printable(&self.text).replace('\n', "")]
    }
}
