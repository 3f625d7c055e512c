//! What `report` reads.
#![no_main]

use zellij_subagents::ingest::snapshot::{self, Documents};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let documents = Documents::new(input).filter_map(|(_, document)| document.ok());
    for parsed in documents.filter_map(|document| snapshot::parse(&document).ok()) {
        let parents =
            parsed.agents.iter().map(|child| (child.id.as_str(), child.parent.as_deref()));
        let _ = snapshot::check_limits(&parents.collect(), 0);
    }
});
