//! Every transcript parser, and what is done to its text before it is drawn.
#![no_main]

use subagents_core::{limits, text};
use subagents_harness::ALL;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    for parse in ALL.iter().filter_map(|adapter| adapter.transcript) {
        parse(line);
    }

    let raw = String::from_utf8_lossy(line);
    let label = text::label(&raw);
    assert!(label.chars().count() <= limits::LABEL_CHARS && !label.contains(char::is_control));
    assert!(text::width(&text::fit(&label, 20, "…")) <= 20);
    text::excerpt(&raw, 500);
});
