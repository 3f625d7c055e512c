//! Every adapter's hooks, listener and stream, a line at a time.
#![no_main]

use subagents_harness::facts::Facts;
use subagents_harness::{ALL, Environment, payload};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(bytes) = payload::read_all(input) else { return };
    let Ok(text) = payload::text(&bytes) else { return };
    let values: Vec<_> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let env = Environment::empty();
    for adapter in ALL {
        if let Some(hook) = adapter.hook {
            for line in text.lines() {
                let _ = hook(&env, line);
            }
        }
        for new_translator in [adapter.listener, adapter.stream].into_iter().flatten() {
            let mut translator = new_translator(&env);
            for value in &values {
                translator.line(value, &mut Facts::default());
            }
        }
    }
});
