//! Builds the WASM parts, so that one `cargo build` gives a binary with everything inside it.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

fn main() {
    let plugin = wasm("plugin", "wasm32-wasip1", "zellij-subagents-plugin.wasm");
    let mut hash = DefaultHasher::new();
    hash.write(
        &fs::read(&plugin).unwrap_or_else(|error| fail(&format!("{}: {error}", plugin.display()))),
    );
    println!("cargo::rustc-env=SIDEBAR_WASM={}", plugin.display());
    println!("cargo::rustc-env=SIDEBAR_HASH={:08x}", hash.finish() >> 32);
    page().unwrap_or_else(|error| fail(&format!("the replay page did not build: {error}")));
    // Relocating this binary at each start would add a third to the time of a hook.
    if variable("TARGET").ends_with("linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

/// Gathers the replay page's files in `OUT_DIR/page`, with the reducer as `core`.
fn page() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(variable("OUT_DIR")).join("page");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(wasm("replay", "wasm32-unknown-unknown", "subagents_replay.wasm"))
        .web(true)?
        .omit_default_module_path(true)
        .remove_name_section(true)
        .out_name("core")
        .generate(&out)?;
    let source =
        if Path::new("../replay/page").exists() { "../replay/page" } else { "assets/page" };
    println!("cargo::rerun-if-changed={source}");
    let mut modules = vec!["core".to_owned()];
    for file in fs::read_dir(source)? {
        let file = file?;
        fs::copy(file.path(), out.join(file.file_name()))?;
        modules.extend(file.file_name().to_string_lossy().strip_suffix(".js").map(str::to_owned));
    }
    modules.sort();
    let entry = |name: &String| format!("({name:?}, include_str!(\"{name}.js\")),");
    Ok(fs::write(
        out.join("modules.rs"),
        format!("[{}]", modules.iter().map(entry).collect::<String>()),
    )?)
}

/// A packaged crate has no workspace around it, and carries the built file instead.
fn wasm(folder: &str, target: &str, file: &str) -> PathBuf {
    let here = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let workspace = here.join("..");
    if !workspace.join(folder).join("Cargo.toml").exists() {
        println!("cargo::rerun-if-changed=assets/{file}");
        return here.join("assets").join(file);
    }
    for source in [&format!("{folder}/src"), &format!("{folder}/Cargo.toml"), "core/src"] {
        println!("cargo::rerun-if-changed=../{source}");
    }
    require_target(target);
    // At the top of the target folder, so that every profile and platform shares one copy.
    let out = PathBuf::from(variable("OUT_DIR"));
    let shared = out.ancestors().skip(4).find(|folder| !folder.ends_with(variable("TARGET")));
    let target_dir = shared.unwrap_or(&out).join("embedded");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["build", "--profile", "wasm", "--target", target, "--package"]);
    cargo.arg(format!("zellij-subagents-{folder}")).arg("--target-dir").arg(&target_dir);
    // The outer build's flags and wrappers are meant for another target, or for clippy.
    for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(name);
    }
    if !cargo.current_dir(workspace).status().is_ok_and(|status| status.success()) {
        fail(&format!("{folder} did not build for {target}"));
    }
    target_dir.join(target).join("wasm").join(file)
}

fn require_target(target: &str) {
    let query = Command::new(variable("RUSTC"))
        .args(["--print", "target-libdir", "--target", target])
        .output();
    let folder = query.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    if !folder.is_ok_and(|folder| Path::new(&folder).is_dir()) {
        fail(
            "a WASM target is missing. Run: rustup target add wasm32-wasip1 wasm32-unknown-unknown",
        );
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| fail(&format!("cargo did not set {name}")))
}

fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    exit(0)
}
