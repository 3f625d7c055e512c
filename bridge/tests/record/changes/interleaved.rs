//! What holds for any edits of several agents to one file.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_core::Agent;
use subagents_core::event::{About, Fact, Origin};
use subagents_harness::edits::{Change, Claim, FileCall, Stage};
use zellij_subagents::changes::spool;
use zellij_subagents::changes::undo::{Plan, UndoLock};
use zellij_subagents::store::{HistoryStore, Journal};
use zellij_subagents::system::{Paths, System};

const AGENTS: [&str; 3] = ["a", "b", "c"];

#[derive(Debug, Clone)]
struct Edit {
    /// An index into `AGENTS`.
    agent: usize,
    place: prop::sample::Index,
    lines_removed: usize,
    lines_added: usize,
}

struct World {
    system: System,
    stored: HistoryStore,
    file: std::path::PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    /// Records the edits. Every line is unlike any other, and begins with its author.
    fn after(original: &str, edits: &[Edit]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let system = System::at(Paths {
            state: root.join("state"),
            config_home: root.clone(),
            ..Paths::default()
        });
        let file = root.join("file");
        let cwd = Some(root.to_string_lossy().into_owned());
        fs::write(&file, original).unwrap();
        for agent in AGENTS {
            let start = Fact::Start(About { cwd: cwd.clone(), ..About::default() });
            Journal::new(system).note(&Origin::default(), Some(agent.into()), start).unwrap();
        }
        for (nth, edit) in edits.iter().enumerate() {
            let agent = AGENTS[edit.agent];
            let text = fs::read_to_string(&file).unwrap();
            let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
            let start = edit.place.index(lines.len() + 1);
            let new = (0..edit.lines_added).map(|line| format!("{agent} {nth} {line}\n"));
            lines.splice(start..lines.len().min(start + edit.lines_removed), new);
            let claims = vec![Claim::new("file", Change::Write(lines.concat()))];
            let call = FileCall::new(Some(agent), &nth.to_string(), Stage::Succeeded, claims);
            let call = FileCall { cwd: cwd.clone(), ..call.unwrap() };
            spool::begin(system, "", &call);
            fs::write(&file, lines.concat()).unwrap();
            spool::end(system, system.now(), &Origin::default(), call).unwrap();
        }
        let mut stored = HistoryStore::open(system).unwrap();
        spool::drain(system, &mut stored).unwrap();
        stored.flush().unwrap();
        Self { system, stored, file, _folder: folder }
    }

    fn agents(&self, names: &[&str]) -> Vec<Agent> {
        let ids = names.iter().map(|name| Origin::default().id(Some(name)));
        ids.map(|id| self.stored.history.agent(id).unwrap().unwrap()).collect()
    }

    /// Returns whether the undo was possible.
    fn undo(&mut self, names: &[&str]) -> bool {
        let Ok(plan) = Plan::undo(&self.stored.history, &self.agents(names), &[], &[]) else {
            return false;
        };
        self.write(&plan);
        true
    }

    fn write(&mut self, plan: &Plan) {
        UndoLock::acquire(self.system, &mut self.stored)
            .unwrap()
            .write(plan, "a test", &Default::default())
            .unwrap();
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.file).unwrap()
    }
}

fn original() -> String {
    (0..30).map(|line| format!("original {line}\n")).collect()
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let parts = (0..AGENTS.len(), any::<prop::sample::Index>(), 0..3_usize, 1..3_usize);
    let edit = parts.prop_map(|(agent, place, lines_removed, lines_added)| Edit {
        agent,
        place,
        lines_removed,
        lines_added,
    });
    prop::collection::vec(edit, 1..9)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn undoing_one_keeps_every_other_line_or_changes_nothing(edits in edits()) {
        let mut world = World::after(&original(), &edits);
        let agent = AGENTS[edits[0].agent];
        let before = world.text();
        let own = format!("{agent} ");
        if world.undo(&[agent]) {
            let after = world.text();
            let others: Vec<_> = before.lines().filter(|line| !line.starts_with(&own)).collect();
            let kept: Vec<_> = after.lines().filter(|line| others.contains(line)).collect();
            prop_assert_eq!(kept, others);
            prop_assert!(!after.lines().any(|line| line.starts_with(&own)));
            prop_assert_eq!(BTreeSet::from_iter(after.lines()).len(), after.lines().count());
            let redo = Plan::redo(&world.stored.history, &world.agents(&[agent])[0], &[]).unwrap();
            world.write(&redo);
        }
        prop_assert_eq!(world.text(), before);
        prop_assert!(world.undo(&AGENTS));
        prop_assert_eq!(world.text(), original());
    }

    #[test]
    #[ignore = "slow"]
    fn undoing_each_in_reverse_gives_the_original(mut edits in edits()) {
        edits.sort_by_key(|edit| edit.agent);
        let mut world = World::after(&original(), &edits);
        let agents: BTreeSet<_> = edits.iter().map(|edit| AGENTS[edit.agent]).collect();
        for agent in agents.into_iter().rev() {
            prop_assert!(world.undo(&[agent]));
        }
        prop_assert_eq!(world.text(), original());
    }
}
