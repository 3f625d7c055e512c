//! `blame`: which agent wrote each line of a file.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::{fs, iter};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use subagents_core::event::Missing;
use subagents_core::{limits, text};
use subagents_harness::edits::File;

use crate::changes::{self, blame, coverage, diff};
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

impl Blame {
    pub fn run(self, system: System) -> Result<()> {
        let (path, text) =
            self.read().with_context(|| format!("cannot blame {}", self.file.display()))?;
        let history = super::history(system)?.history;
        let authors = blame::of_file(&history, &path, &text)?;
        if let Some(gap) = coverage::gap_in_file(&history, &path)? {
            terminal::complain(&anyhow!(gap));
        }
        let mut names = BTreeMap::new();
        for (id, _) in authors.iter().flatten() {
            if !names.contains_key(id) {
                names.insert(*id, history.agent(*id)?.map(|agent| agent.name).unwrap_or_default());
            }
        }
        let texts = diff::lines(&text).into_iter().map(String::from_utf8_lossy);
        let lines = iter::zip(1_usize.., texts).zip(authors);
        if self.json {
            let lines = lines.map(|((line, text), author)| {
                let (agent, at) = author.unzip();
                let (name, text) = (agent.map(|id| &names[&id]), text.trim_end_matches(['\r', '\n']));
                json!({"line": line, "agent": agent, "name": name, "at": at.map(clock::rfc3339), "text": text})
            });
            let document = json!({"path": path, "lines": Vec::from_iter(lines)});
            return Ok(files::write_json_line(io::stdout(), &document)?);
        }
        let rows = lines.map(|((line, text), author)| {
            let who = author.map(|(id, _)| (id.short(), text::fit(&names[&id], NAME_COLUMNS, "…")));
            let (id, name) = who.unwrap_or(("-".into(), String::new()));
            vec![id, name, line.to_string(), text::printable(&text).replace('\n', "")]
        });
        let page = table::lay_out(&Vec::from_iter(rows), &[2]).into_iter().map(|line| line + "\n");
        let page: String = page.collect();
        if io::stdout().is_terminal() { Ok(pager::show(&page)?) } else { table::print(&page) }
    }

    fn read(&self) -> Result<(String, Vec<u8>)> {
        let path = self.file.canonicalize()?;
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a plain file");
        ensure!(metadata.len() <= limits::FILE_BYTES, changes::in_words(Missing::TooLarge));
        let File::Text(text) = File::of(fs::read(&path)?) else {
            bail!(changes::in_words(Missing::Binary))
        };
        Ok((path.to_string_lossy().into_owned(), text))
    }
}
