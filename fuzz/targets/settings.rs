//! Our edits of other programs' settings, and our own configuration.
#![no_main]

use std::path::Path;

use subagents_files::Edit;
use subagents_harness::settings::{hooks, yaml};
use zellij_subagents::config::Config;
use zellij_subagents::zellij::layout;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Config::parse(text);
    let bridge = Path::new("/bin/zellij-subagents");
    let edits: [&dyn Edit; 3] = [
        &hooks::Hooks::new(bridge, "claude", &["Stop"], |_| 5),
        &yaml::Listed { section: "plugins", list: "enabled", item: "zellij-subagents" },
        &layout::Sidebar::new(
            Path::new("/data/zellij-subagents-0.wasm"),
            bridge,
            &Config::default(),
        ),
    ];
    for edit in edits {
        let _ = edit.remove(text);
        if let Ok(added) = edit.add(text) {
            assert_eq!(edit.add(&added).expect("what we wrote to be understood"), added);
            edit.remove(&added).expect("what we wrote to be removable");
        }
    }
});
