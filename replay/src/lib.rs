//! The reducer of `core`, for the replay page: the tree as it stood at any moment.

use serde::Serialize;
use subagents_core::event::{Event, Tokens};
use subagents_core::id::AgentId;
use subagents_core::registry::Registry;
use subagents_core::time::Time;
use subagents_core::tree::{Agent, State};
use wasm_bindgen::prelude::wasm_bindgen;

/// A registry is kept at this many points, so that going back does not start from nothing.
const CHECKPOINTS: usize = 64;

#[wasm_bindgen]
pub struct Player {
    events: Vec<Event>,
    /// The registry after each multiple of `stride` events, as far as has been played, and the
    /// agents that it forgot there. Forgetting keeps it small, and so quick to copy.
    checkpoints: Vec<(Registry, Vec<TreeRow>)>,
    stride: usize,
    registry: Registry,
    applied: usize,
}

/// `TreeRow` in `page/types.d.ts`.
#[derive(Serialize)]
struct TreeRow {
    id: AgentId,
    status: State,
    doing: Option<String>,
    tokens: Option<u64>,
}

impl From<Agent> for TreeRow {
    fn from(agent: Agent) -> Self {
        let tool = agent.tool.map(|tool| format!("{} {}", tool.name, tool.summary));
        Self {
            id: agent.id,
            status: agent.state,
            doing: agent.question.map(|question| question.text).or(tool).or(agent.reason),
            tokens: agent.usage.tokens.map(Tokens::total),
        }
    }
}

#[wasm_bindgen]
impl Player {
    /// Takes journal lines in any order.
    #[wasm_bindgen(constructor)]
    pub fn new(journal: &str) -> Result<Player, String> {
        let events = serde_json::Deserializer::from_str(journal).into_iter();
        let mut events: Vec<Event> = events.collect::<Result<_, _>>().map_err(|e| e.to_string())?;
        events.sort_by_key(|event| event.at);
        let stride = events.len().div_ceil(CHECKPOINTS).max(1);
        let registry = Registry::default();
        Ok(Self { events, checkpoints: vec![Default::default()], stride, registry, applied: 0 })
    }

    /// The agents at a time in microseconds, as JSON. If one is there twice, the later holds.
    pub fn tree_at(&mut self, time: f64) -> String {
        self.seek(self.events.partition_point(|event| event.at <= Time(time as i64)));
        let present: Vec<TreeRow> = self.registry.tree().into_iter().map(TreeRow::from).collect();
        let passed = &self.checkpoints[..=self.applied / self.stride];
        let agents: Vec<_> = passed.iter().flat_map(|(_, gone)| gone).chain(&present).collect();
        serde_json::to_string(&agents).unwrap_or_default()
    }

    fn seek(&mut self, wanted: usize) {
        let nearest = (wanted / self.stride).min(self.checkpoints.len() - 1);
        if !(nearest * self.stride..=wanted).contains(&self.applied) {
            self.registry = self.checkpoints[nearest].0.clone();
            self.applied = nearest * self.stride;
        }
        for event in &self.events[self.applied..wanted] {
            self.registry.apply(event);
            self.applied += 1;
            if self.applied == self.checkpoints.len() * self.stride {
                let forgotten = self.registry.forget(event.at).into_iter().map(TreeRow::from);
                self.checkpoints.push((self.registry.clone(), forgotten.collect()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use subagents_core::event::{About, Ending, Fact, Origin};

    use super::*;

    const MINUTE: i64 = 60_000_000;

    #[test]
    fn the_tree_at_a_moment_does_not_depend_on_the_way_there() {
        let life = |n: i64| {
            let end = Fact::End { status: Ending::Done, reason: None };
            [(n, Fact::Start(About::default())), (n + 7, end)].map(|(at, fact)| {
                let event =
                    Event::new(Time(at * MINUTE), Origin::default(), Some(n.to_string()), fact);
                serde_json::to_string(&event).unwrap() + "\n"
            })
        };
        let journal: String = (0..60).flat_map(life).collect();
        let mut player = Player::new(&journal).unwrap();
        for moment in [66, 3, 40, 41, 39, -1, 20] {
            let time = (moment * MINUTE) as f64;
            let tree = player.tree_at(time);
            assert_eq!(tree, Player::new(&journal).unwrap().tree_at(time));
            assert_eq!(tree.matches("done").count(), (moment - 6).max(0) as usize);
        }
    }
}
