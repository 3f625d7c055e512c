//! `blame`: which agent wrote each line of a file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::{fs, iter};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use subagents_core::event::Missing;
use subagents_core::{AgentId, limits, text};
use subagents_harness::edits::File;
use subagents_history::History;

use crate::changes::blame::{self, Author};
use crate::changes::{self, coverage, diff};
use crate::reports::table;
use crate::system::{System, clock, files, pager, terminal};

const NAME_COLUMNS: usize = 20;

/// Show which agent wrote each line that a file has now.
///
/// A line with no agent is older than the record, or was written by a person or by a command.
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
    author: Option<Author>,
}

type Names = HashMap<AgentId, String>;

impl Blame {
    pub fn run(self, system: System) -> Result<()> {
        let (path, text) =
            self.read().with_context(|| format!("cannot blame {}", self.file.display()))?;
        let history = super::history(system)?.history;
        let authors = blame::of_file(&history, &path, &text)?;
        if let Some(gap) = coverage::gap_in_file(&history, &path)? {
            terminal::complain(&anyhow!(gap));
        }

        let names = names_of(&history, &authors)?;
        let texts = diff::lines(&text).into_iter().map(String::from_utf8_lossy);
        let lines = iter::zip(1.., texts).zip(authors).map(|((number, text), author)| Line {
            number,
            text,
            author,
        });
        if self.json {
            let lines: Vec<_> = lines.map(|line| line.to_json(&names)).collect();
            let document = json!({"path": path, "lines": lines});
            return Ok(files::write_json_line(io::stdout(), &document)?);
        }

        let rows: Vec<_> = lines.map(|line| line.to_row(&names)).collect();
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

fn names_of(history: &History, authors: &[Option<Author>]) -> Result<Names> {
    let mut names = Names::new();
    for author in authors.iter().flatten() {
        if let Entry::Vacant(entry) = names.entry(author.agent) {
            entry.insert(history.agent(author.agent)?.map(|agent| agent.name).unwrap_or_default());
        }
    }
    Ok(names)
}

impl Line<'_> {
    fn to_json(&self, names: &Names) -> Value {
        json!({
            "line": self.number,
            "agent": self.author.map(|author| author.agent),
            "name": self.author.map(|author| &names[&author.agent]),
            "at": self.author.map(|author| clock::rfc3339(author.at)),
            "text": self.text.trim_end_matches(['\r', '\n']),
        })
    }

    fn to_row(&self, names: &Names) -> Vec<String> {
        let (id, name) = match self.author {
            Some(Author { agent, .. }) => {
                (agent.short(), text::fit(&names[&agent], NAME_COLUMNS, "…"))
            }
            None => ("-".into(), String::new()),
        };
        vec![id, name, self.number.to_string(), text::printable(&self.text).replace('\n', "")]
    }
}
