//! Four agents and a person at work in one repository, checked against a model of who wrote each line.
//! `CROWD_SEEDS=0..1000` runs those seeds, and `--no-capture` shows the figures.

mod deeds;
mod model;
mod run;
mod staging;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use self::deeds::Deed;
use self::model::{AGENTS, formatted};
use self::run::Run;

#[derive(Debug, Default)]
struct Figures {
    runs: usize,
    lines: usize,
    lines_of_agents: usize,
    lines_credited: usize,
    /// Changes by a command that names its file, which nobody else wrote meanwhile.
    named: usize,
    named_credited: usize,
    undos: usize,
    undos_refused: usize,
    /// Of one author each, in either direction.
    stagings: usize,
    stagings_together: usize,
    /// The first of each run.
    faults: Vec<String>,
}

#[test]
#[ignore = "needs Linux, for GNU sed"]
fn no_line_is_credited_to_the_wrong_author_and_no_undo_or_stage_takes_anothers() {
    let seeds = std::env::var("CROWD_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut figures = Figures::default();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let run = Run::play(seed);
        let faults = [
            check_lines,
            check_calls,
            check_listing,
            staging::check_each_alone,
            staging::check_any_order,
            check_undos,
        ]
        .map(|check| check(&run, &mut figures));
        let faults = faults.concat();
        if !faults.is_empty() {
            println!("Seed {seed}:\n{}\n{}\n", run.story.join("\n"), faults.join("\n"));
        }
        figures.faults.extend(faults.first().map(|fault| format!("seed {seed}: {fault}")));
        figures.runs += 1;
    }
    println!("{figures:#?}");
    assert!(figures.faults.is_empty());
    assert!(figures.named > 0 && figures.named_credited * 100 >= figures.named * 95);
    assert!(figures.undos > figures.undos_refused);
    assert!(figures.stagings > figures.stagings_together);
}

fn check_lines(run: &Run, figures: &mut Figures) -> Vec<String> {
    let mut faults = Vec::new();
    for (file, lines) in &run.model.files {
        let blamed = run.work.blame(file);
        assert_eq!(blamed.len(), lines.len());
        for (line, told) in lines.iter().zip(blamed) {
            figures.lines += 1;
            figures.lines_of_agents += usize::from(line.agent.is_some());
            figures.lines_credited += usize::from(told["name"].is_string());
            if told["name"].is_string() && told["name"].as_str() != line.agent {
                faults.push(format!("{file}: {told} was written by {:?}", line.agent));
            }
        }
    }
    faults
}

/// A call is credited only with files that it wrote, and with no more lines than it changed.
fn check_calls(run: &Run, figures: &mut Figures) -> Vec<String> {
    let mut credited: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for line in run.work.rig.run("export").lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        if event["type"] == "edited" {
            let files = credited.entry(event["data"]["call"].as_str().unwrap().into()).or_default();
            files.extend(event["data"]["files"].as_array().unwrap().iter().cloned());
        }
    }

    let mut faults = Vec::new();
    for call in &run.ended {
        let files = credited.remove(&call.id).unwrap_or_default();
        let is_change = matches!(call.deed, Deed::Change { .. });
        for file in &files {
            let counts =
                ["added", "removed"].map(|count| file[count].as_u64().unwrap_or(0) as usize);
            let is_miscounted = is_change && Some(counts.into()) != call.counts;
            let path = file["path"].as_str().unwrap();
            // Nobody can tell which of two formatters came first, and neither is a line's author.
            let is_formatted =
                matches!(&call.deed, Deed::FormatFile { file } if call.disturbed.contains(file));
            if !call.wrote.contains(path) && !is_formatted || is_miscounted {
                faults.push(format!("{} of {} is credited with {file}", call.id, call.agent));
            }
        }
        if let Some(file) = call.deed.named_file()
            && call.wrote.contains(file)
            && (!is_change || call.counts.is_some())
            && call.wrote.is_disjoint(&call.disturbed)
        {
            figures.named += 1;
            figures.named_credited += usize::from(!files.is_empty());
        }
    }
    faults
}

fn check_listing(run: &Run, _: &mut Figures) -> Vec<String> {
    let status = run.work.git("status --porcelain -uall");
    let by_git: BTreeSet<_> = status.lines().map(|line| line.rsplit(' ').next().unwrap()).collect();
    let listing = run.work.listing();
    let listed: BTreeSet<_> = listing.iter().map(|file| file["path"].as_str().unwrap()).collect();
    Vec::from_iter(
        (listed != by_git).then(|| format!("{listed:?} are listed, and git has {by_git:?}")),
    )
}

/// Each agent is undone alone, and redone.
fn check_undos(run: &Run, figures: &mut Figures) -> Vec<String> {
    let read_all = || -> BTreeMap<_, _> {
        let paths = fs::read_dir(run.work.path("src")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
    };
    let before = read_all();
    let mut faults = Vec::new();
    for agent in AGENTS {
        figures.undos += 1;
        if run.work.act(&format!("undo {agent} --yes")).is_err() {
            figures.undos_refused += 1;
            faults
                .extend((read_all() != before).then(|| format!("a refused undo of {agent} wrote")));
            continue;
        }
        let after: Vec<_> = read_all().into_values().collect();
        faults.extend(check_undone(run, agent, &after));
        let redo = run.work.act(&format!("redo {agent} --yes"));
        if read_all() != before {
            faults.push(format!("the redo of {agent} did not give the files back: {redo:?}"));
            break;
        }
    }
    faults
}

/// Others' lines are all there, in order, and whatever is new is a line that the agent removed. Which
/// file has them is left open, since an undo may take a rename back.
fn check_undone(run: &Run, agent: &str, after: &[String]) -> Vec<String> {
    let mut faults = Vec::new();
    let mut allowed = run.model.removed.get(agent).cloned().unwrap_or_default();
    for (file, lines) in &run.model.files {
        allowed.extend(lines.iter().map(|line| formatted(&line.text)));
        let has_others_lines = |text: &String| {
            let mut left = text.lines().map(formatted);
            let mut others = lines.iter().filter(|line| line.agent != Some(agent));
            others.all(|line| left.any(|text| text == formatted(&line.text)))
        };
        if !after.iter().any(has_others_lines) {
            faults.push(format!("the undo of {agent} took another's line out of {file}"));
        }
    }
    for line in after.iter().flat_map(|text| text.lines()).map(formatted) {
        match allowed.iter().position(|text| *text == line) {
            Some(index) => _ = allowed.swap_remove(index),
            None => faults.push(format!("the undo of {agent} added {line:?}")),
        }
    }
    faults
}
