//! Journal lines, through the reducer and a checkpoint.
#![no_main]

use subagents_core::registry::Registry;
use zellij_subagents::store::journal::parse_line;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut registry = Registry::default();
    let events = input.split(|byte| *byte == b'\n').filter_map(|line| parse_line(line).0);
    for (nth, event) in events.enumerate() {
        registry.apply(&event);
        if nth % 8 == 7 {
            registry.forget(event.at);
        }
    }
    let checkpoint = serde_json::to_string(&registry).expect("a checkpoint");
    let restored: Registry = serde_json::from_str(&checkpoint).expect("it to open again");
    assert_eq!(restored.tree().len(), registry.tree().len());
});
