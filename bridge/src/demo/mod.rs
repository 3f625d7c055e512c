//! The demo: a throwaway Zellij session whose agents follow `examples/demo.json`.

mod player;

use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub use self::player::play;
use crate::config::Config;
use crate::zellij::sidebar::{self, quote};
use crate::zellij::{self, grant};
use crate::{files, paths};

const ONE_TAB: &str = "    tab {\n        pane focus=true\n    }\n";
const OPTIONS: &str = "show_startup_tips false\nshow_release_notes false\nsession_serialization false\non_force_close \"quit\"\n";

pub fn run() -> Result<()> {
    zellij::check_version()?;
    zellij::check_terminal()?;
    let (config, bridge) = (Config::load()?, env::current_exe()?);
    let folder = tempfile::Builder::new().prefix("zellij-subagents-demo").tempdir()?;
    let (home, session) = (folder.path(), format!("demo-{}", std::process::id()));

    let plugin = home.join("sidebar.wasm");
    fs::write(&plugin, sidebar::PLUGIN)?;
    // The grant goes into a cache of the demo's own, so there is nothing to ask or to undo.
    let cache = home.join(if cfg!(target_os = "macos") { "Library/Caches" } else { "cache" });
    files::replace(&grant::path_in(cache.clone()), grant::with_grant("", &plugin).as_bytes())?;

    let tab = |(nth, name): (usize, &String)| {
        let (name, bridge) = (quote(name), quote(&bridge.to_string_lossy()));
        let agent = format!(
            "pane name=\"scripted agent\" command={bridge} focus=true {{ args \"demo\" \"--play\" {name}; }}"
        );
        format!("    tab name={name} focus={} {{\n        {agent}\n    }}\n", nth == 0)
    };
    let tabs: String = player::script()?.keys().enumerate().map(tab).collect();
    let layout = home.join("demo.kdl");
    fs::write(
        &layout,
        sidebar::layout(&plugin, &bridge, &config).replace(ONE_TAB, &tabs) + OPTIONS,
    )?;
    // With no configuration at all, Zellij would write one and open its set-up wizard.
    fs::write(home.join("config.kdl"), "")?;
    let config_dir = Some(zellij::config_dir()).filter(|folder| folder.join("config.kdl").exists());

    let zellij = || {
        let mut command = Command::new("zellij");
        command.env("ZELLIJ_CONFIG_DIR", config_dir.as_deref().unwrap_or(home));
        command
            .env("XDG_CACHE_HOME", &cache)
            .envs(cfg!(target_os = "macos").then_some(("HOME", home)));
        let state =
            paths::from_env("ZELLIJ_SUBAGENTS_STATE_DIR").unwrap_or_else(|| home.join("state"));
        command.env("ZELLIJ_SUBAGENTS_STATE_DIR", state);
        command
    };
    let status =
        zellij().args(["--session", &session, "--new-session-with-layout"]).arg(&layout).status();
    // A demo that was detached from would otherwise play on with its files gone.
    let _ = zellij()
        .args(["kill-session", &session])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    ensure!(status.context("cannot run zellij")?.success(), "Zellij ended with an error");
    println!("That was scripted. `zellij-subagents setup` connects your own agents.");
    Ok(())
}
