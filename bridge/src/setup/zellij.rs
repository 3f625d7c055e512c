//! What Zellij needs: the plugin, its grant, and layouts that show it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::edits::Edit;
use super::edits::layout::{self, Sidebar};
use super::{NAME, Part, Receipts};
use crate::config::Config;
use crate::paths;
use crate::zellij::{self, grant, sidebar};

fn layout_path(name: &str) -> PathBuf {
    zellij::config_dir().join(format!("layouts/{name}.kdl"))
}

/// A layout of the user's, given as Zellij's own `--layout` takes it.
pub fn own_layout(name_or_path: &str) -> Result<PathBuf> {
    let is_path = name_or_path.contains('/') || name_or_path.ends_with(".kdl");
    let path = if is_path { std::path::absolute(name_or_path)? } else { layout_path(name_or_path) };
    ensure!(path != layout_path("subagents"), "the layout `subagents` has the sidebar already");
    ensure!(
        path.is_file(),
        "there is no layout at {}; `zellij setup --dump-layout default` prints one to start from",
        path.display()
    );
    Ok(path)
}

/// The name and path of the layout that a plain `zellij` opens, if it is a file of the user's.
pub fn default_layout() -> Option<(String, PathBuf)> {
    let config = fs::read_to_string(zellij::config_dir().join("config.kdl")).unwrap_or_default();
    let config = layout::parse(&config).ok()?;
    let name = config.get_arg("default_layout").and_then(|name| name.as_string());
    let name = name.unwrap_or("default");
    Some((name.to_owned(), own_layout(name).ok()?))
}

pub fn parts(bridge: &Path, config: &Config) -> Vec<Part> {
    let plugin = sidebar::plugin_path();
    vec![
        Part::whole(plugin.clone(), sidebar::PLUGIN),
        Part::whole(layout_path("subagents"), sidebar::layout(&plugin, bridge, config)),
        Part::entry(grant::path(), Grant),
    ]
}

pub fn own_layouts(bridge: &Path, config: &Config, receipts: &Receipts) -> Vec<Part> {
    let part = |path: &PathBuf| {
        Part::entry(path.clone(), Sidebar::new(&sidebar::plugin_path(), bridge, config))
    };
    receipts.layouts.iter().filter(|path| path.is_file()).map(part).collect()
}

/// The plugins of earlier versions. Running sessions may need them, so only `uninstall` asks.
pub fn earlier_plugins() -> Vec<PathBuf> {
    let files = fs::read_dir(paths::data()).into_iter().flatten().flatten();
    let ours = files.filter(|file| file.file_name().to_string_lossy().starts_with(NAME));
    let is_earlier = |path: &PathBuf| {
        path.extension().is_some_and(|kind| kind == "wasm") && *path != sidebar::plugin_path()
    };
    ours.map(|file| file.path()).filter(is_earlier).collect()
}

struct Grant;

impl Edit for Grant {
    fn add(&self, text: &str) -> Result<String> {
        layout::parse(text)?;
        let plugin = sidebar::plugin_path();
        Ok(if grant::is_granted(text, &plugin) {
            text.to_owned()
        } else {
            grant::with_grant(text, &plugin)
        })
    }

    fn remove(&self, text: &str) -> Result<String> {
        let plugins = earlier_plugins().into_iter().chain([sidebar::plugin_path()]);
        Ok(plugins.fold(text.to_owned(), |text, plugin| grant::without_grant(&text, &plugin)))
    }
}
