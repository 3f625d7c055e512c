//! Where our files live. Agents need to write under `journal` and nowhere else.

use std::env;
use std::path::PathBuf;

const NAME: &str = "zellij-subagents";

pub fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(env::temp_dir)
}

/// A folder named by an environment variable; an empty one counts as unset.
pub fn from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn xdg(variable: &str, linux: &str, macos: &str) -> PathBuf {
    let fallback = || home().join(if cfg!(target_os = "macos") { macos } else { linux });
    from_env(variable).filter(|path| path.is_absolute()).unwrap_or_else(fallback)
}

pub fn state() -> PathBuf {
    from_env("ZELLIJ_SUBAGENTS_STATE_DIR").unwrap_or_else(|| {
        xdg("XDG_STATE_HOME", ".local/state", "Library/Application Support").join(NAME)
    })
}

/// The plugin and the layout that `start` uses.
pub fn data() -> PathBuf {
    xdg("XDG_DATA_HOME", ".local/share", "Library/Application Support").join(NAME)
}

pub fn config_home() -> PathBuf {
    xdg("XDG_CONFIG_HOME", ".config", ".config")
}

pub fn cache_home() -> PathBuf {
    xdg("XDG_CACHE_HOME", ".cache", "Library/Caches")
}

pub fn config() -> PathBuf {
    config_home().join(NAME).join("config.toml")
}

pub fn journal() -> PathBuf {
    state().join("journal")
}

/// Keys, and people's orders on their way to an agent.
pub fn door() -> PathBuf {
    state().join("door")
}

/// Locks and sockets of running processes.
pub fn runtime() -> PathBuf {
    state().join("run")
}
