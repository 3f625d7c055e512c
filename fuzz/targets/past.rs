//! Every importer, and the making of edits from what it finds.
#![no_main]

use subagents_core::Time;
use subagents_harness::ALL;
use subagents_harness::edits::File;
use subagents_harness::past::{Past, Session};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let path = zellij_subagents::system::Paths::from_env().state.join("agent-a.jsonl");
    std::fs::write(&path, input).expect("a state folder");
    let session = Session::in_files("s", path.clone(), vec![path]);
    for importer in ALL.iter().filter_map(|adapter| adapter.importer) {
        let mut past = Past::default();
        let _ = (importer.read)(&session, &mut past);
        for (agent, past_agent) in past.agents {
            for claim in past_agent.file_calls.iter().flat_map(|(_, call)| &call.claims) {
                claim.resolve(File::of(input.to_vec()), File::UNSEEN);
            }
            let span = past_agent.span().unwrap_or((Time(0), Time(0)));
            past_agent.finish(agent.is_none(), span);
        }
    }
});
