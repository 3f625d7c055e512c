//! The reducer of `core`, for the replay page: the tree as it stood at any moment.

use serde::Serialize;
use subagents_core::event::Event;
use subagents_core::id::AgentId;
use subagents_core::registry::Registry;
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::tree::{Agent, State};
use wasm_bindgen::prelude::wasm_bindgen;

/// A registry is kept at this many points, so that going back does not start from nothing.
const CHECKPOINTS: usize = 64;

#[wasm_bindgen]
pub struct Player {
    events: Vec<Event>,
    /// One after each multiple of `stride` events, as far as the events have been played.
    checkpoints: Vec<Checkpoint>,
    stride: usize,
    registry: Registry,
    /// How many of the events `registry` has had.
    applied: usize,
}

#[derive(Default)]
struct Checkpoint {
    registry: Registry,
    /// The agents that the registry forgot here. Forgetting keeps it small, and so quick to copy.
    forgotten: Vec<TreeRow>,
}

/// `TreeRow` in `page/types.d.ts`.
#[derive(Serialize)]
struct TreeRow {
    id: AgentId,
    status: State,
    tool: Option<String>,
    doing: Option<String>,
    tokens: Option<String>,
}

impl From<Agent> for TreeRow {
    fn from(agent: Agent) -> Self {
        let (tool, doing) = match (agent.question, agent.tool) {
            (Some(question), _) => (None, Some(question.text)),
            (None, Some(tool)) => (Some(tool.name), Some(tool.summary)),
            (None, None) => (None, agent.reason),
        };
        Self {
            id: agent.id,
            status: agent.state,
            tool,
            doing,
            tokens: agent.usage.tokens.map(|tokens| text::count(tokens.total())),
        }
    }
}

#[wasm_bindgen]
impl Player {
    /// Takes journal lines in any order.
    #[wasm_bindgen(constructor)]
    pub fn new(journal: &str) -> Result<Player, String> {
        let events = serde_json::Deserializer::from_str(journal).into_iter();
        let mut events =
            events.collect::<Result<Vec<Event>, _>>().map_err(|error| error.to_string())?;
        events.sort_by_key(|event| event.at);
        let stride = events.len().div_ceil(CHECKPOINTS).max(1);
        let registry = Registry::default();
        Ok(Self { events, checkpoints: vec![Checkpoint::default()], stride, registry, applied: 0 })
    }

    /// The agents at a time in microseconds, as JSON. Of two rows for one agent, the later holds.
    pub fn tree_at(&mut self, time: f64) -> String {
        self.seek(self.events.partition_point(|event| event.at <= Time(time as i64)));
        let present: Vec<TreeRow> = self.registry.tree().into_iter().map(TreeRow::from).collect();
        let passed = &self.checkpoints[..=self.applied / self.stride];
        let forgotten = passed.iter().flat_map(|checkpoint| &checkpoint.forgotten);
        let agents: Vec<_> = forgotten.chain(&present).collect();
        serde_json::to_string(&agents).unwrap_or_default()
    }

    /// Brings the registry to where it has had the first `wanted` events.
    fn seek(&mut self, wanted: usize) {
        let nearest = (wanted / self.stride).min(self.checkpoints.len() - 1);
        let can_play_on = (nearest * self.stride..=wanted).contains(&self.applied);
        if !can_play_on {
            self.registry = self.checkpoints[nearest].registry.clone();
            self.applied = nearest * self.stride;
        }
        for event in &self.events[self.applied..wanted] {
            self.registry.apply(event);
            self.applied += 1;
            if self.applied == self.checkpoints.len() * self.stride {
                let forgotten = self.registry.forget(event.at);
                self.checkpoints.push(Checkpoint {
                    registry: self.registry.clone(),
                    forgotten: forgotten.into_iter().map(TreeRow::from).collect(),
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use subagents_core::event::{About, Ending, Fact, Origin};

    use super::*;

    const MINUTE: i64 = 60_000_000;

    fn line(minute: i64, child: i64, fact: Fact) -> String {
        let event =
            Event::new(Time(minute * MINUTE), Origin::default(), Some(child.to_string()), fact);
        serde_json::to_string(&event).unwrap() + "\n"
    }

    #[test]
    fn the_tree_at_a_moment_does_not_depend_on_the_way_there() {
        let mut journal = String::new();
        for child in 0..60 {
            journal += &line(child, child, Fact::Start(About::default()));
            journal += &line(child + 7, child, Fact::End { status: Ending::Done, reason: None });
        }
        let mut player = Player::new(&journal).unwrap();
        for moment in [66, 3, 40, 41, 39, -1, 20] {
            let time = (moment * MINUTE) as f64;
            let tree = player.tree_at(time);
            assert_eq!(tree, Player::new(&journal).unwrap().tree_at(time));
            assert_eq!(tree.matches("done").count(), (moment - 6).max(0) as usize);
        }
    }
}
