//! The docs and the help say only what the program accepts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Command;
use subagents_history::Prices;
use testkit::sandbox::files_below;
use zellij_subagents::cli;
use zellij_subagents::config::Config;
use zellij_subagents::ingest::snapshot;
use zellij_subagents::store::journal;

struct Page {
    path: PathBuf,
    /// Everything outside the fences.
    prose: String,
    fences: Vec<Fence>,
}

struct Fence {
    language: String,
    text: String,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let mut prose = String::new();
        let mut fences = Vec::new();
        let mut is_in_fence = false;
        for line in fs::read_to_string(&path).unwrap().split_inclusive('\n') {
            if let Some(language) = line.trim().strip_prefix("```") {
                if !is_in_fence {
                    fences.push(Fence { language: language.to_owned(), text: String::new() });
                }
                is_in_fence = !is_in_fence;
            } else if is_in_fence {
                fences.last_mut().unwrap().text.push_str(line);
            } else {
                prose.push_str(line);
            }
        }
        Self { path, prose, fences }
    }

    fn links(&self) -> impl Iterator<Item = &str> {
        let links = self.prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        links.filter(|link| !link.contains("://"))
    }

    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose.lines().filter(|line| line.starts_with('#')).any(|heading| {
            let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
        })
    }
}

fn pages() -> impl Iterator<Item = Page> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let fixed = ["README.md", "CONTRIBUTING.md", "examples/README.md"].map(|name| root.join(name));
    let paths = fixed.into_iter().chain(files_below(&root.join("docs")));
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "md")).map(Page::read)
}

/// Parses a snippet as the program would. Returns whether the program reads its language.
fn parse(language: &str, text: &str) -> Result<bool> {
    match language {
        "toml" if text.contains("[models") => drop(Prices::new(text)?),
        "toml" => drop(Config::parse(text)?),
        "kdl" => drop(text.parse::<kdl::KdlDocument>()?),
        "json" => {
            for value in serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>() {
                let value = value?;
                if value.get("fact").is_some() {
                    let (event, _) = journal::parse_line(value.to_string().as_bytes());
                    event.context("not a journal line")?;
                } else if value.get("agents").is_some() {
                    snapshot::parse(&value)?;
                }
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

#[test]
fn every_snippet_parses() {
    let mut parsed = 0;
    for Page { path, fences, .. } in pages() {
        for Fence { language, text } in fences {
            let known = parse(&language, &text);
            let known = known.unwrap_or_else(|error| panic!("{path:?}: {error:#}\n{text}"));
            parsed += usize::from(known);
        }
    }
    assert!(parsed > 0);
}

#[test]
fn every_relative_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || Page::read(target).has_anchor(anchor)) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// Every visible command below this one, with the words that run it.
fn commands(command: &Command, words: &str) -> Vec<(String, Command)> {
    let visible = command.get_subcommands().filter(|command| !command.is_hide_set());
    let mut found = Vec::new();
    for subcommand in visible {
        let words = format!("{words} {}", subcommand.get_name());
        found.push((words.clone(), subcommand.clone()));
        found.extend(commands(subcommand, &words));
    }
    found
}

#[test]
fn every_help_has_an_example_of_its_command() {
    let mut lacking = Vec::new();
    for (words, mut command) in commands(&cli::public(), "zellij-subagents") {
        let help = command.render_long_help().to_string();
        if !help.split_once("Example").is_some_and(|(_, examples)| examples.contains(&words)) {
            lacking.push(words);
        }
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
}

fn print(arguments: &[&str]) -> Result<String> {
    let binary = env!("CARGO_BIN_EXE_zellij-subagents");
    let output = std::process::Command::new(binary).args(arguments).output()?;
    ensure!(output.status.success(), "{output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

#[test]
fn the_help_lists_every_command_once_in_small_groups() -> Result<()> {
    let help = print(&["--help"])?;
    let (before_options, _) = help.split_once("Options:").context("no options")?;
    let mut listed = Vec::new();
    for group in before_options.split("\n\n") {
        // A command is indented by two spaces, and the rest of a wrapped description by more.
        let names: Vec<_> = group
            .lines()
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !name.is_empty())
            .collect();
        assert!(names.len() < 10, "{group}");
        listed.extend(names);
    }
    listed.sort_unstable();

    let program = cli::public();
    let mut expected: Vec<_> = program.get_subcommands().map(Command::get_name).collect();
    expected.sort_unstable();
    assert_eq!(listed, expected);
    assert_eq!(print(&["help"])?, help);
    Ok(())
}

#[test]
fn the_manual_and_the_completions_have_every_command_and_no_internal_one() -> Result<()> {
    let manual = print(&["man"])?.replace("\\-", "-");
    let all = commands(&cli::public(), "");
    let headings: Vec<_> = manual.lines().filter_map(|line| line.strip_prefix(".SS")).collect();
    assert_eq!(headings, all.iter().map(|(words, _)| words).collect::<Vec<_>>());
    for shell in ["bash", "zsh", "fish"] {
        let script = print(&["completions", shell])?;
        assert!(all.iter().all(|(_, command)| script.contains(command.get_name())), "{shell}");
        assert!(!script.contains("relay"), "{shell}");
    }
    Ok(())
}
