//! A session that is on record already is counted once, whichever release put it there.

use std::fs;

use serde_json::json;

use super::claude::{call, edit_of_large_file, file, result, said};
use super::{agent, changes, import, outline, timeless, total, work};
use crate::rig::Rig;

fn change_history(rig: &Rig, statements: &str) {
    let history = rusqlite::Connection::open(rig.sandbox.state().join("history.db")).unwrap();
    history.execute_batch(statements).unwrap();
}

#[test]
fn what_an_earlier_release_read_differently_is_replaced() {
    let rig = timeless();
    let lines = edit_of_large_file("1", "b", "B", [" a", "-b", "+B", " c"]);
    file(&rig, "s.jsonl", 0, &lines);
    import(&rig);
    change_history(
        &rig,
        r#"UPDATE events SET digest = 1, fact = json_remove(fact, '$.edited.files[0].hunks')
               WHERE fact LIKE '{"edited"%';
           UPDATE requests SET output = 2 * output"#,
    );
    change_history(&rig, include_str!("../../../../history/src/migrations/9-import-again.sql"));

    assert!(rig.run("import").contains("imported 1 session"));
    assert_eq!(changes(&rig, "s"), ["big.go modified 1 1 false"]);
    assert!(rig.run("diff s").contains("\n+B\n"));
    assert_eq!(total(&rig)["tokens"]["output"], 1);
}

#[test]
fn an_agent_keeps_its_record_once_its_transcript_is_gone() {
    let rig = timeless();
    let main = file(&rig, "s.jsonl", 0, &[call("1", "Bash", json!({})), result("1", "")]);
    file(&rig, "s/subagents/agent-a.jsonl", 1, &[said("2", 10)]);
    import(&rig);

    fs::remove_file(main).unwrap();
    file(&rig, "s/subagents/agent-a.jsonl", 1, &[said("2", 10), said("3", 100)]);
    import(&rig);
    assert_eq!(outline(&rig), ["Subagent 1 done 110", "claude done 1"]);
    assert_eq!(work(&rig, "s"), json!([1, 1]));
    assert_eq!(total(&rig)["cost"]["partial"], false);
    assert!(rig.run("import").starts_with("There is nothing new"));
}

#[test]
fn a_child_that_went_on_in_another_session_has_one_row() {
    let rig = timeless();
    file(&rig, "s.jsonl", 0, &[said("1", 1)]);
    file(&rig, "s/subagents/agent-a.jsonl", 1, &[call("2", "Bash", json!({})), result("2", "")]);
    import(&rig);

    file(&rig, "cleared.jsonl", 5, &[said("3", 10)]);
    file(&rig, "cleared/subagents/agent-a.jsonl", 6, &[said("4", 100)]);
    import(&rig);
    assert_eq!(work(&rig, "a"), json!([1, 101]));
    assert_eq!(agent(&rig, "a")["parent"], agent(&rig, "cleared")["id"]);
    assert_eq!(total(&rig)["tokens"]["output"], 112);
}
