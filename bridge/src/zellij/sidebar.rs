//! The plugin and the layout, which are both inside this binary.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::{Config, Side};
use crate::system::{System, files};

pub static PLUGIN: &[u8] = include_bytes!(env!("SIDEBAR_WASM"));
const LAYOUT: &str = include_str!("../../assets/zellij.kdl");
const LAYOUT_PLUGIN: &str = r#""file:~/.config/zellij/plugins/zellij-subagents.wasm""#;
const LAYOUT_BRIDGE: &str = r#"bridge "zellij-subagents""#;
const LAYOUT_WIDTH: &str = "size=34";

/// Zellij caches a plugin by its file's name, so each build has its own.
pub fn plugin_path(system: System) -> PathBuf {
    system.paths.data.join(concat!("zellij-subagents-", env!("SIDEBAR_HASH"), ".wasm"))
}

/// Writes the plugin into our own data folder, unless it is there already.
pub fn install_plugin(system: System) -> Result<PathBuf> {
    let path = plugin_path(system);
    if fs::read(&path).ok().as_deref() != Some(PLUGIN) {
        files::replace(&path, PLUGIN)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

/// `zellij.kdl`, with this machine's paths and the user's side and width.
pub fn layout(plugin: &Path, bridge: &Path, config: &Config) -> String {
    let layout = LAYOUT
        .replace(LAYOUT_WIDTH, &format!("size={}", config.sidebar.width))
        .replace(LAYOUT_BRIDGE, &format!("bridge {}", quote(&bridge.to_string_lossy())))
        .replace(LAYOUT_PLUGIN, &quote(&format!("file:{}", plugin.display())));
    let mut lines: Vec<_> = layout.lines().collect();
    for at in (1..lines.len()).rev() {
        if config.sidebar.side == Side::Right && lines[at - 1].trim().starts_with("sidebar ") {
            lines.swap(at - 1, at);
        }
    }
    lines.join("\n") + "\n"
}

/// A KDL string.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
