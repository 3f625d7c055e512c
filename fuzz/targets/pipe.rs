//! Pipe messages, even ones with the right token, and then keys and paints.
#![no_main]

#[expect(dead_code, reason = "the plugin's tests use the rest")]
#[path = "../../plugin/tests/sidebar/rig.rs"]
mod rig;

use subagents_core::text;
use subagents_core::wire::Update;
use subagents_plugin::Input;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut sidebar = rig::Sidebar::with(vec![rig::row(0, 0, "main")], false);
    sidebar.size = (input.len() % 40, input.len() % 61);
    sidebar.command("focus");
    let mut seq = 0;
    for line in input.lines() {
        if let Ok(update) = serde_json::from_str::<Update>(line) {
            seq += 1;
            sidebar.pipe(&Update { token: "secret".into(), seq, ..update });
        } else {
            sidebar.give(Input::Piped(Some(line.into())));
            sidebar.keys(text::prefix(line, 12));
        }
        assert!(sidebar.lines().len() <= sidebar.size.0);
    }
});
