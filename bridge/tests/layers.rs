//! The rules of `docs/architecture.md`, checked on the source.

use std::fs;
use std::path::Path;

use testkit::sandbox::files_below;

/// From the bottom up.
const LAYERS: &[&str] = &[
    "system", "config", "adapters", "store", "changes", "zellij", "monitor", "control", "ingest",
    "nodes", "relay", "reports", "views", "setup", "demo", "cli",
];

/// The path and the code of each file of a crate, without its comments and its tests.
fn sources(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(folder).join("src");
    let mut found = Vec::new();
    for file in files_below(&root) {
        if file.extension().is_some_and(|ending| ending == "rs") {
            let path = file.strip_prefix(&root).unwrap().display().to_string();
            found.push((path, code_of(&file)));
        }
    }
    assert!(!found.is_empty());
    found
}

fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let before_tests = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let code: Vec<_> = before_tests.lines().filter(|line| !line.trim().starts_with("//")).collect();
    code.join("\n")
}

fn layer_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// The first names of the paths that leave this file's own layer, by `crate` or by `super`.
fn imports(file: &str, code: &str) -> Vec<String> {
    let depth = file.split('/').count() - usize::from(file.ends_with("/mod.rs"));
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => names.extend(list[..list.find(';').unwrap()].split(',').map(first_name)),
            None => names.push(first_name(rest)),
        }
    }
    names
}

fn first_name(path: &str) -> String {
    path.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap().to_owned()
}

#[test]
fn imports_are_found_however_they_are_written() {
    let code = "use crate::{relay::client, cli};\nuse super::super::setup;\nuse super::own;";
    assert_eq!(imports("store/present.rs", code), ["relay", "cli", "setup"]);
}

#[test]
fn a_layer_uses_only_those_beneath_it() {
    let height = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let mut upward = Vec::new();
    for (file, code) in sources("bridge") {
        if file != "lib.rs" && file != "main.rs" {
            let own = height(layer_of(&file)).unwrap_or_else(|| panic!("{file} is in no layer"));
            let above = imports(&file, &code).into_iter().filter(|name| height(name) > Some(own));
            upward.extend(above.map(|name| format!("{file} uses {name}")));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn the_architecture_page_lists_these_layers() {
    let page = include_str!("../../docs/architecture.md");
    let rows =
        page.lines().filter_map(|line| line.strip_prefix("| [`")?.split_once("`](../bridge/src/"));
    let listed: Vec<_> = rows.map(|(name, _)| name).rev().collect();
    assert_eq!(listed, LAYERS);
}

/// The lines for which `is_found` is true, each after its file's name.
fn mentions(file: &str, code: &str, is_found: impl Fn(&str) -> bool) -> Vec<String> {
    code.lines().filter(|line| is_found(line)).map(|line| format!("{file}: {line}")).collect()
}

#[test]
fn only_its_own_folder_names_a_harness() {
    let mut named = Vec::new();
    for folder in ["core", "files", "harness", "history", "viewer", "plugin", "replay", "bridge"] {
        for (file, code) in sources(folder) {
            let is_another = |word: &str| {
                subagents_harness::find(word).is_some_and(|adapter| {
                    folder != "harness" || ![adapter.name, "lib"].contains(&layer_of(&file))
                })
            };
            // A command's examples are for people, and `makers` and the prices list models.
            let names_one = |line: &str| {
                !line.contains("zellij-subagents ")
                    && !line.contains("let makers")
                    && !file.starts_with("prices/")
                    && line.split(|c: char| !c.is_alphanumeric()).any(is_another)
            };
            named.extend(mentions(&format!("{folder}/{file}"), &code, names_one));
        }
    }
    assert!(named.is_empty(), "{named:#?}");
}

#[test]
fn the_system_and_zellij_layers_know_no_harness() {
    let mut uses = Vec::new();
    for (file, code) in sources("bridge") {
        if matches!(layer_of(&file), "system" | "zellij") {
            uses.extend(mentions(&file, &code, |line| line.contains("subagents_harness")));
        }
    }
    assert!(uses.is_empty(), "{uses:#?}");
}

#[test]
fn only_the_zellij_layer_knows_zellijs_commands_and_files() {
    let texts = [
        "\"zellij\"",
        "\"action\"",
        ".kdl",
        "kdl::",
        "ZELLIJ_PANE",
        "ZELLIJ_SESSION",
        "ZELLIJ_CONFIG",
        "ZELLIJ_SOCKET",
    ];
    let knows = |line: &str| texts.iter().any(|text| line.contains(text));
    let outside = sources("bridge").into_iter().filter(|(file, _)| layer_of(file) != "zellij");
    let known: Vec<_> = outside.flat_map(|(file, code)| mentions(&file, &code, knows)).collect();
    assert!(known.is_empty(), "{known:#?}");
}
