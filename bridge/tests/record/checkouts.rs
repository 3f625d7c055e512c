//! Finding a folder's checkout, in repositories that git itself made.

use std::fs;

use testkit::{Sandbox, bridge, process};
use zellij_subagents::monitor;
use zellij_subagents::system::{Paths, System, git};

use crate::rig::BINARY;

/// The checkout's folder below the sandbox, its branch and its worktree.
fn checkout_of(sandbox: &Sandbox, folder: &str) -> Option<String> {
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    let found = git::checkout(&sandbox.path(folder))?;
    let root = sandbox.path("").canonicalize().unwrap();
    let folder = found.folder.strip_prefix(root.to_str().unwrap()).unwrap();
    let branch = found.branch.as_deref().unwrap_or("-");
    Some(format!("{folder} {branch} {}", found.worktree.as_deref().unwrap_or("-")))
}

#[test]
fn each_kind_of_checkout_is_found_from_any_folder_in_it() {
    let sandbox = Sandbox::new();
    sandbox.repository("api", "main");
    sandbox.repository("api/nested", "inner");
    sandbox.git("api", "worktree add -b fix ../linked");
    sandbox.git("api", "worktree add --detach ../detached");
    sandbox.git("api", "-c protocol.file.allow=always submodule add ./nested module");
    sandbox.git("web", "clone --bare ../api .bare");
    sandbox.git("web/.bare", "worktree add -b next ../next");
    sandbox.git("", "clone --bare api api.git");
    sandbox.git("apart", "init --initial-branch side --separate-git-dir ../store");
    std::os::unix::fs::symlink(sandbox.path("api/nested"), sandbox.path("link")).unwrap();

    for (folder, expected) in [
        ("api/src/deep", "/api main -"),
        ("api/.git/refs", "/api main -"),
        ("api/empty/.git", "/api main -"),
        ("api/nested/src", "/api/nested inner -"),
        ("link", "/api/nested inner -"),
        ("api/module", "/api/module inner -"),
        ("linked/src", "/api fix linked"),
        ("detached", "/api - detached"),
        ("web/next", "/web next next"),
        ("api.git/refs", "/api.git main -"),
        ("apart", "/apart side -"),
    ] {
        assert_eq!(checkout_of(&sandbox, folder).as_deref(), Some(expected), "{folder}");
    }
}

#[test]
#[ignore = "needs git 2.45"]
fn a_repository_that_keeps_its_refs_in_tables_has_its_branch() {
    let sandbox = Sandbox::new();
    sandbox.git("api", "init --initial-branch main --ref-format reftable");
    sandbox.git("api", "commit --allow-empty --message first");
    sandbox.git("api", "worktree add -b fix ../linked");
    sandbox.git("api", "worktree add --detach ../detached");
    assert_eq!(checkout_of(&sandbox, "detached").as_deref(), Some("/api - detached"));

    for (folder, before, after) in [
        ("api", "/api main -", "/api api-next -"),
        ("linked", "/api fix linked", "/api linked-next linked"),
    ] {
        assert_eq!(checkout_of(&sandbox, folder).as_deref(), Some(before));
        let watched = git::checkout(&sandbox.path(folder)).unwrap().head.unwrap();
        let text_before = fs::read(&watched).unwrap();
        sandbox.git(folder, &format!("switch --create {folder}-next"));
        assert_eq!(checkout_of(&sandbox, folder).as_deref(), Some(after));
        assert_ne!(fs::read(&watched).unwrap(), text_before);
    }
}

#[test]
fn a_folder_outside_git_has_no_checkout() {
    let sandbox = Sandbox::new();
    sandbox.write("moved/.git", "gitdir: /nowhere\n");
    sandbox.write("notes/HEAD", "ref: refs/heads/main\n");
    for folder in ["plain", "moved", "notes"] {
        assert_eq!(checkout_of(&sandbox, folder), None, "{folder}");
    }
    assert_eq!(git::checkout(&sandbox.path("missing")), None);
}

#[test]
fn the_rows_of_task_and_report_are_in_their_callers_checkout() {
    let sandbox = Sandbox::new();
    sandbox.repository("api", "main");
    let command = || {
        let mut command = sandbox.command(BINARY);
        command.current_dir(sandbox.path("api"));
        command.envs([("ZELLIJ", "0"), ("ZELLIJ_SESSION_NAME", "work"), ("ZELLIJ_PANE_ID", "1")]);
        command
    };
    assert!(command().args(["task", "Build", "running"]).output().unwrap().status.success());
    process::feed(command().arg("report"), bridge::snapshot([bridge::running("Lint")]));

    let paths = Paths { state: sandbox.state(), home: sandbox.home(), ..Paths::default() };
    let agents = monitor::agents(System::at(paths)).unwrap();
    let lines: Vec<_> =
        agents.iter().map(|agent| Some(agent.checkout.as_ref()?.line(" "))).collect();
    assert_eq!(lines, vec![Some("api main".to_owned()); 3]);
}
