//! The record is not trusted.

use std::fs;
use std::os::unix::fs::symlink;

use super::checkout::Checkout;

#[test]
fn nothing_is_written_outside_the_folder_under_git_or_through_a_link() {
    let work = Checkout::new();
    work.put("src/a.txt", "old\n");
    work.put("b.txt", "old\n");
    work.commit();
    for (child, name) in
        [("Out", "../out.txt"), ("Git", ".git/hooks/x"), ("Folder", "src/a.txt"), ("File", "b.txt")]
    {
        work.write(child, name, "new\n");
        work.end(child);
    }
    work.rig.run("history");
    for (name, outside) in [("src", "../moved"), ("b.txt", "../b.txt")] {
        fs::rename(work.path(name), work.path(outside)).unwrap();
        symlink(outside, work.path(name)).unwrap();
    }
    for (child, why) in
        [("Out", "outside"), ("Git", "under .git"), ("Folder", "a link"), ("File", "a link")]
    {
        let refusal = work.act(&format!("undo {child} --yes")).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    for name in ["../out.txt", ".git/hooks/x", "../moved/a.txt", "../b.txt"] {
        assert_eq!(work.read(name), "new\n");
    }
}

#[test]
fn a_hook_does_not_wait_on_a_pipe() {
    let work = Checkout::new();
    assert!(work.rig.sandbox.command("mkfifo").arg("pipe").status().unwrap().success());
    let input = serde_json::json!({"file_path": "pipe", "content": "text"});
    work.call("Lint", serde_json::json!({"tool_name": "Write", "tool_input": input}), || {});
    assert_eq!(work.changes("Lint")["files"][0]["undoable"], false);
}
