//! Every author is staged, in an order that the seed chooses.

use std::collections::BTreeSet;

use fastrand::Rng;
use zellij_subagents::changes::review::{Direction, Owner, Staging, Status};
use zellij_subagents::store::HistoryStore;
use zellij_subagents::system::{Paths, System};

use super::Figures;
use super::model::{AGENTS, formatted};
use super::run::Run;

/// `stage` of one agent adds no line that the model gives to another.
pub fn check_each_alone(run: &Run, _: &mut Figures) -> Vec<String> {
    let mut faults = Vec::new();
    let lines: Vec<_> = run.model.files.values().flatten().collect();
    for agent in AGENTS {
        run.work.git("reset -q");
        let _ = run.work.act(&format!("stage {agent}"));
        let patch = run.work.git("diff --cached --find-renames=1% --unified=0");
        let removed: BTreeSet<_> =
            patch.lines().filter_map(|line| line.strip_prefix('-')).collect();
        let added = patch.lines().filter_map(|line| line.strip_prefix('+'));
        for text in added.filter(|text| !removed.contains(text)) {
            let same = lines.iter().filter(|line| formatted(&line.text) == formatted(text));
            let authors: BTreeSet<_> = same.map(|line| line.agent).collect();
            if authors.len() == 1 && text.contains("page") && !authors.contains(&Some(agent)) {
                faults.push(format!("`stage {agent}` staged {text:?} of {authors:?}"));
            }
        }
    }
    run.work.git("reset -q");
    faults
}

pub fn check_any_order(run: &Run, figures: &mut Figures) -> Vec<String> {
    let work = &run.work;
    work.git("add -A");
    let everything = work.git("write-tree");
    work.git("reset -q");
    let committed = work.git("write-tree");

    let system = System::at(Paths { state: work.rig.sandbox.state(), ..Paths::default() });
    let history = HistoryStore::open(system).unwrap().history;
    let root = work.path("").canonicalize().unwrap();
    let apply = |owners: &[Owner], direction| {
        let status = Status::of(&root).unwrap();
        let files = status.files(&history).unwrap();
        let picks = files.iter().map(|file| (file, file.pick(|edit| owners.contains(&edit.owner))));
        let picks: Vec<_> = picks.filter(|(_, picked)| !picked.is_empty()).collect();
        Staging::plan(&history, &status, &picks, direction)
            .map(|plan| plan.write().unwrap())
            .is_ok()
    };

    let mut faults = Vec::new();
    let mut rng = Rng::with_seed(run.story.len() as u64);
    for (direction, goal) in [(Direction::Stage, everything), (Direction::Unstage, committed)] {
        let files = Status::of(&root).unwrap().files(&history).unwrap();
        let owners = files.iter().flat_map(|file| &file.edits).map(|edit| edit.owner.clone());
        let mut waiting = Vec::from_iter(BTreeSet::from_iter(owners));
        figures.stagings += waiting.len();
        rng.shuffle(&mut waiting);
        // One that is refused waits for the others. Those that took turns at a line go together.
        while let Some(done) =
            waiting.iter().position(|owner| apply(std::slice::from_ref(owner), direction))
        {
            waiting.remove(done);
        }
        figures.stagings_together += waiting.len();
        if !apply(&waiting, direction) || work.git("write-tree") != goal {
            let difference = work.git(&format!("diff --cached {}", goal.trim()));
            faults.push(format!("{direction:?} of every author left this:\n{difference}"));
        }
    }
    faults
}
