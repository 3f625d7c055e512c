//! The plugin and the layout, which are both inside this binary.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use subagents_core::wire;

use crate::config::{Config, Side, Width};
use crate::system::{System, files};

pub static PLUGIN: &[u8] = include_bytes!(env!("SIDEBAR_WASM"));
const LAYOUT: &str = include_str!("../../assets/zellij.kdl");
const LAYOUT_PLUGIN: &str = r#""file:~/.config/zellij/plugins/zellij-subagents.wasm""#;
const LAYOUT_BRIDGE: &str = r#"bridge "zellij-subagents""#;
const LAYOUT_WIDTH: &str = r#"size="26%""#;
/// Stands in for the terminal's width in a layout that any terminal may open.
const USUAL_TERMINAL: usize = 130;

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

/// The sidebar's share of the terminal, unless its width is in columns.
pub fn percent(config: &Config, terminal_columns: Option<usize>) -> Option<u16> {
    match config.sidebar.width {
        Width::Auto => Some(wire::fitting_percent(terminal_columns.unwrap_or(USUAL_TERMINAL))),
        Width::Percent(share) => Some(share),
        Width::Columns(_) => None,
    }
}

/// The sidebar's `size` in a layout. With a size in percent, the sidebar narrows itself to the rail.
pub fn size(config: &Config, terminal_columns: Option<usize>) -> String {
    let is_narrow = terminal_columns.is_some_and(|columns| columns < wire::WIDE_TERMINAL);
    let is_rail = config.sidebar.compact.unwrap_or(is_narrow);
    match (percent(config, terminal_columns), config.sidebar.width) {
        (Some(share), _) => format!("size=\"{share}%\""),
        (None, Width::Columns(columns)) if !is_rail => format!("size={columns}"),
        (None, _) => format!("size={}", wire::RAIL_COLUMNS),
    }
}

/// `zellij.kdl`, with this machine's paths and the user's side and width.
pub fn layout(
    plugin: &Path,
    bridge: &Path,
    config: &Config,
    terminal_columns: Option<usize>,
) -> String {
    let layout = LAYOUT
        .replace(LAYOUT_WIDTH, &size(config, terminal_columns))
        .replace(LAYOUT_BRIDGE, &format!("bridge {}", quote(&bridge.to_string_lossy())))
        .replace(LAYOUT_PLUGIN, &location(plugin));
    let mut lines: Vec<_> = layout.lines().collect();
    if config.sidebar.side == Side::Right {
        // Each line of the sidebar changes places with the line after it.
        for at in (1..lines.len()).rev() {
            if lines[at - 1].trim().starts_with("sidebar ") {
                lines.swap(at - 1, at);
            }
        }
    }
    lines.join("\n") + "\n"
}

/// The plugin's `location` in a layout, which Zellij reads as a URL.
pub fn location(plugin: &Path) -> String {
    const SPECIAL: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?').add(b'\\');
    quote(&format!("file:{}", utf8_percent_encode(&plugin.to_string_lossy(), SPECIAL)))
}

/// A KDL string.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
