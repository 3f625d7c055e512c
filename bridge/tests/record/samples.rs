//! Files of each stored format's first version, which every later program must still read.

use std::fs;
use std::path::Path;

use testkit::output::ndjson;

use crate::rig::Rig;

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)).unwrap()
}

/// Fields may have been added since, but each one of the sample must still have its value.
fn assert_exports_the_sample(rig: &Rig) {
    rig.sandbox.configure("prices.toml", str::from_utf8(&sample("prices-v1.toml")).unwrap());
    let expected = ndjson(str::from_utf8(&sample("export-v1.ndjson")).unwrap());
    let exported = ndjson(&rig.run("export"));
    assert_eq!(exported.len(), expected.len());
    for (exported, expected) in exported.iter().zip(&expected) {
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(exported.get(field), Some(value), "{field} of {exported}");
        }
    }
}

#[test]
fn a_version_1_journal_is_read() {
    let rig = Rig::starting(0);
    rig.sandbox.write("state/journal/current.ndjson", sample("journal-v1.ndjson"));
    assert_exports_the_sample(&rig);
}

#[test]
fn a_version_1_history_is_read_searched_and_added_to() {
    let rig = Rig::starting(0);
    rig.sandbox.write("state/history.db", sample("history-v1.db"));
    assert_exports_the_sample(&rig);
    assert_eq!(rig.names("history middleware walrus"), ["Explore"]);
    rig.log([(0.0, "new", serde_json::json!({"start": {"name": "New"}}))]);
    assert_eq!(rig.names("history new"), ["New"]);
}
