//! What Zellij needs: the plugin, its grant, and layouts that show it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, ensure};
use subagents_files::{Edit, NAME, Part};

use super::layout::{self, Sidebar, SwapFile};
use crate::config::Config;
use crate::system::System;
use crate::system::paths;
use crate::zellij::{self, grant, launch, sidebar};

/// One of Zellij's own settings.
fn setting(system: System, name: &str) -> Option<String> {
    let path = paths::in_variable("ZELLIJ_CONFIG_FILE")
        .unwrap_or_else(|| zellij::config_dir(system).join("config.kdl"));
    let settings = layout::parse(&fs::read_to_string(path).ok()?).ok()?;
    settings.get_arg(name)?.as_string().map(str::to_owned)
}

fn layout_path(system: System, name: &str) -> PathBuf {
    let folder = setting(system, "layout_dir").map(PathBuf::from);
    folder.unwrap_or_else(|| zellij::config_dir(system).join("layouts")).join(format!("{name}.kdl"))
}

/// Where our layout goes if Zellij's folder is that of all users. A folder of the user's own would
/// hide that one, with its configuration.
fn layout_outside_zellij(system: System) -> PathBuf {
    system.paths.data.join("layouts/subagents.kdl")
}

fn our_layout(system: System) -> PathBuf {
    let usual = layout_path(system, "subagents");
    let is_shared = zellij::config_dir(system) == system.paths.zellij_for_all_users
        && !usual.starts_with(&system.paths.home);
    // Once our layout is outside it stays there, as people start Zellij by that path.
    let outside = layout_outside_zellij(system);
    if is_shared || outside.exists() { outside } else { usual }
}

/// The command that starts Zellij with our layout, unless that is `zellij --layout subagents`.
pub fn unusual_start_command(system: System) -> Option<String> {
    let path = Some(our_layout(system)).filter(|path| *path == layout_outside_zellij(system))?;
    Some(format!("zellij --layout {}", shlex::try_quote(&path.to_string_lossy()).ok()?))
}

/// Whether Zellij gets the sidebar from `start` alone, which writes what it needs at each run.
pub fn is_left_to_start(system: System) -> bool {
    launch::layout_path(system).exists() && !our_layout(system).exists()
}

/// A layout of the user's, given as Zellij's own `--layout` takes it.
pub fn own_layout(system: System, name_or_path: &str) -> Result<PathBuf> {
    let is_path = name_or_path.contains('/') || name_or_path.ends_with(".kdl");
    let path = if is_path { absolute(name_or_path)? } else { layout_path(system, name_or_path) };
    let is_ours = path == our_layout(system);
    ensure!(!is_ours, "the layout `subagents` has the sidebar already");
    let how = "`zellij setup --dump-layout default` prints one to start from";
    ensure!(path.is_file(), "there is no layout at {}; {how}", path.display());
    Ok(path)
}

/// The name and path of the layout that a plain `zellij` opens, if it is a file of the user's.
pub fn default_layout(system: System) -> Option<(String, PathBuf)> {
    let name = setting(system, "default_layout").unwrap_or("default".into());
    own_layout(system, &name).ok().map(|path| (name, path))
}

pub fn parts(system: System, bridge: &Path, config: &Config) -> Vec<Part> {
    let plugin = sidebar::plugin_path(system);
    vec![
        Part::whole(plugin.clone(), sidebar::PLUGIN),
        Part::whole(our_layout(system), sidebar::layout(&plugin, bridge, config, None)),
        Part::entry(grant::path(system), Grant { system }),
    ]
}

pub fn own_layouts(
    system: System,
    bridge: &Path,
    config: &Config,
    layouts: &BTreeSet<PathBuf>,
) -> Vec<Part> {
    let plugin = sidebar::plugin_path(system);
    let mut parts = Vec::new();
    for path in layouts.iter().filter(|path| path.is_file()) {
        parts.push(Part::entry(path.clone(), Sidebar::new(&plugin, bridge, config)));

        let swap_path = path.with_extension("swap.kdl");
        if swap_path.is_file() {
            let sidebar = Sidebar::new(&plugin, bridge, config);
            let layout = fs::read_to_string(path).unwrap_or_default();
            parts.push(Part::entry(swap_path, SwapFile { sidebar, layout }));
        }
    }
    parts
}

/// The plugins of earlier versions. Running sessions may need them, so only `uninstall` removes them.
pub fn earlier_plugins(system: System) -> Vec<PathBuf> {
    let files = fs::read_dir(&system.paths.data).into_iter().flatten().flatten();
    let ours = files.filter(|file| file.file_name().to_string_lossy().starts_with(NAME));
    let current = sidebar::plugin_path(system);
    ours.map(|file| file.path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "wasm") && *path != current)
        .collect()
}

struct Grant {
    system: System,
}

impl Edit for Grant {
    fn add(&self, text: &str) -> Result<String> {
        layout::parse(text)?;
        let plugin = sidebar::plugin_path(self.system);
        let is_granted = grant::is_granted(text, &plugin);
        Ok(if is_granted { text.to_owned() } else { grant::with_grant(text, &plugin) })
    }

    fn remove(&self, text: &str) -> Result<String> {
        let mut text = text.to_owned();
        for plugin in earlier_plugins(self.system) {
            text = grant::without_grant(&text, &plugin);
        }
        Ok(grant::without_grant(&text, &sidebar::plugin_path(self.system)))
    }
}
