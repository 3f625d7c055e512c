//! Builds the WASM parts, so that one `cargo build` gives a binary with everything inside it.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// A crate of the workspace that is built for WASM.
struct Wasm {
    folder: &'static str,
    target: &'static str,
    release_profile: &'static str,
    file: &'static str,
}

const PLUGIN: Wasm = Wasm {
    folder: "plugin",
    target: "wasm32-wasip1",
    release_profile: "wasm",
    file: "zellij-subagents-plugin.wasm",
};

const REDUCER: Wasm = Wasm {
    folder: "replay",
    target: "wasm32-unknown-unknown",
    release_profile: "wasm-page",
    file: "subagents_replay.wasm",
};

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error:#}");
    }
}

fn build() -> Result<()> {
    let plugin = build_wasm(PLUGIN)?;
    let mut hash = DefaultHasher::new();
    hash.write(&fs::read(&plugin).with_context(|| plugin.display().to_string())?);
    println!("cargo::rustc-env=SIDEBAR_WASM={}", plugin.display());
    println!("cargo::rustc-env=SIDEBAR_HASH={:08x}", hash.finish() >> 32);

    let reducer = build_wasm(REDUCER)?;
    gather_page(&reducer).context("the replay page did not build")?;

    // Relocating this binary at each start would add a third to the time of a hook.
    if variable("TARGET")?.ends_with("linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    Ok(())
}

/// Gathers the replay page's files in `OUT_DIR/page`. The reducer becomes the module `core`, and
/// `modules.rs` lists every module's name and source.
fn gather_page(reducer: &Path) -> Result<()> {
    let out = PathBuf::from(variable("OUT_DIR")?).join("page");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(reducer)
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
        if let Some(name) = file.file_name().to_string_lossy().strip_suffix(".js") {
            modules.push(name.to_owned());
        }
    }
    modules.sort();

    let entries: Vec<_> =
        modules.iter().map(|name| format!("({name:?}, include_str!(\"{name}.js\"))")).collect();
    fs::write(out.join("modules.rs"), format!("[{}]", entries.join(",")))?;
    Ok(())
}

/// Returns the path of the built file.
fn build_wasm(Wasm { folder, target, release_profile, file }: Wasm) -> Result<PathBuf> {
    let here = PathBuf::from(variable("CARGO_MANIFEST_DIR")?);
    let workspace = here.join("..");
    // A packaged crate has no workspace around it, and carries the built file instead.
    if !workspace.join(folder).join("Cargo.toml").exists() {
        println!("cargo::rerun-if-changed=assets/{file}");
        return Ok(here.join("assets").join(file));
    }
    for source in [&format!("{folder}/src"), &format!("{folder}/Cargo.toml"), "core/src"] {
        println!("cargo::rerun-if-changed=../{source}");
    }
    require_target(target)?;

    let profile = if variable("PROFILE")? == "debug" { "wasm-debug" } else { release_profile };
    let target_dir = embedded_target_dir()?;
    let mut cargo = Command::new(variable("CARGO")?);
    cargo.args(["build", "--profile", profile, "--target", target]);
    cargo.arg("--package").arg(format!("zellij-subagents-{folder}"));
    cargo.arg("--target-dir").arg(&target_dir).current_dir(workspace);
    // The outer build's flags and wrappers are meant for another target, or for clippy.
    for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(name);
    }
    ensure!(cargo.status()?.success(), "{folder} did not build for {target}");
    Ok(target_dir.join(target).join(profile).join(file))
}

/// At the top of the target folder, so that the builds for every platform share it.
fn embedded_target_dir() -> Result<PathBuf> {
    let out = PathBuf::from(variable("OUT_DIR")?);
    let platform = variable("TARGET")?;
    // `OUT_DIR` is `TOP/[PLATFORM/]PROFILE/build/PACKAGE/out`.
    let top = out.ancestors().skip(4).find(|folder| !folder.ends_with(&platform));
    Ok(top.unwrap_or(&out).join("embedded"))
}

fn require_target(target: &str) -> Result<()> {
    let mut rustc = Command::new(variable("RUSTC")?);
    let printed = rustc.args(["--print", "target-libdir", "--target", target]).output()?.stdout;
    ensure!(
        Path::new(String::from_utf8_lossy(&printed).trim()).is_dir(),
        "a WASM target is missing. Run: rustup target add wasm32-wasip1 wasm32-unknown-unknown"
    );
    Ok(())
}

fn variable(name: &str) -> Result<String> {
    env::var(name).with_context(|| format!("cargo did not set {name}"))
}
