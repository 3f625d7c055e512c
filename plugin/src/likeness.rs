//! What tells siblings apart where their names or their tasks are alike.

use std::collections::BTreeMap;

use subagents_core::alike::{self, HEAD_COLUMNS};
use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::wire::Row;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Likeness {
    /// How many bytes at the name's start it shares with a sibling's different name.
    pub name_shared: usize,
    pub has_namesake: bool,
    /// The same for the task, among namesakes.
    pub task_shared: usize,
    /// Set where the parts that differ are not enough, as for namesakes with the same task.
    pub number: Option<u32>,
}

pub fn task(row: &Row) -> Option<&str> {
    row.task.as_deref().or(row.activity.as_deref())
}

/// Takes siblings in display order. A sibling keeps the number that it had `before`.
pub fn among(
    siblings: &[&Row],
    before: &BTreeMap<AgentId, Likeness>,
) -> BTreeMap<AgentId, Likeness> {
    let mut sorted = siblings.to_vec();
    sorted.sort_by(|a, b| (&a.name, task(a)).cmp(&(&b.name, task(b))));
    let names: Vec<_> = sorted.chunk_by(|a, b| a.name == b.name).collect();
    let shared_of_names = shared_starts(&names, |row| &row.name);

    let mut found = BTreeMap::new();
    let mut by_look: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
    for (namesakes, name_shared) in names.iter().zip(shared_of_names) {
        let has_namesake = namesakes.len() > 1;
        let shown_task = |row| if has_namesake { task(row).unwrap_or_default() } else { "" };
        let tasks: Vec<_> = namesakes.chunk_by(|a, b| task(a) == task(b)).collect();
        for (twins, task_shared) in tasks.iter().zip(shared_starts(&tasks, shown_task)) {
            for &row in *twins {
                found.insert(
                    row.id,
                    Likeness { name_shared, has_namesake, task_shared, number: None },
                );
                let looks = (look(&row.name, name_shared), look(shown_task(row), task_shared));
                by_look.entry(looks).or_default().push(row);
            }
        }
    }

    for mut alike in by_look.into_values().filter(|alike| alike.len() > 1) {
        alike.sort_by_key(|row| (row.started_at, row.id));
        let kept = |row: &Row| before.get(&row.id)?.number;
        let mut last = 0;
        for row in alike {
            last = kept(row).filter(|number| *number > last).unwrap_or(last + 1);
            found.entry(row.id).and_modify(|likeness| likeness.number = Some(last));
        }
    }
    found
}

/// For each run of equal texts, which are sorted, the longest start that it shares with another.
fn shared_starts<'a>(runs: &[&[&'a Row]], text: impl Fn(&'a Row) -> &'a str) -> Vec<usize> {
    let mut shared = vec![0; runs.len()];
    for next in 1..runs.len() {
        let [a, b] = [next - 1, next].map(|index| text(runs[index][0]));
        shared[next] = alike::shared_start(a, b);
        shared[next - 1] = shared[next - 1].max(shared[next]);
    }
    shared
}

/// The least that `alike::fit` shows of a text: its start, and the first character that differs.
fn look(whole: &str, shared: usize) -> (&str, &str) {
    let differing = &whole[shared..whole.ceil_char_boundary(shared + 1)];
    (text::prefix(whole, HEAD_COLUMNS), differing)
}
