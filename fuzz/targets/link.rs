//! What a node and its host say to each other, and what the host lets through.
#![no_main]

use subagents_core::event::Event;
use subagents_core::registry::Registry;
use zellij_subagents::nodes::admit::EventFilter;
use zellij_subagents::nodes::protocol::{self, Ask, Batch, Hello};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let mut registry = Registry::default();
    let mut filter = EventFilter::new("remote", &registry);
    while let Ok(Some(line)) = protocol::read_line(&mut input) {
        let _ = serde_json::from_slice::<Hello>(&line);
        let _ = serde_json::from_slice::<Ask>(&line);
        let Ok(batch) = serde_json::from_slice::<Batch>(&line) else { continue };
        filter.begin_batch(batch.now, batch.events.len());
        for carried in batch.events {
            let Ok(event) = serde_json::from_str::<Event>(carried.event.get()) else { continue };
            let _ = filter.admit(event).map(|event| registry.apply(&event));
        }
    }
    for agent in registry.tree() {
        assert_eq!((agent.origin.node.as_deref(), agent.transcript), (Some("remote"), None));
    }
});
