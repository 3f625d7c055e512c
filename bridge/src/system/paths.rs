//! Where our files live. Agents need to write under `journal` and nowhere else.

use std::env;
use std::path::{Path, PathBuf};

use subagents_files::NAME;

pub const STATE_VARIABLE: &str = "ZELLIJ_SUBAGENTS_STATE_DIR";

/// The usual folders, below the home folder.
const STATE_HOME: &str = if cfg!(target_os = "macos") { MACOS_DATA_HOME } else { ".local/state" };
const DATA_HOME: &str = if cfg!(target_os = "macos") { MACOS_DATA_HOME } else { ".local/share" };
const CACHE_HOME: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
const MACOS_DATA_HOME: &str = "Library/Application Support";

#[derive(Default)]
pub struct Paths {
    pub home: PathBuf,
    pub state: PathBuf,
    /// The plugin, and the layout that `start` uses.
    pub data: PathBuf,
    pub config_home: PathBuf,
    pub cache_home: PathBuf,
    /// The configuration that Zellij reads if the user has none.
    pub zellij_for_all_users: PathBuf,
}

impl Paths {
    pub fn from_env() -> Self {
        let home = env::home_dir()
            .unwrap_or_else(|| env::temp_dir().join(format!("{NAME}-{}", nix::unistd::getuid())));
        Self {
            state: in_variable(STATE_VARIABLE)
                .unwrap_or_else(|| xdg_folder("XDG_STATE_HOME", &home, STATE_HOME).join(NAME)),
            data: xdg_folder("XDG_DATA_HOME", &home, DATA_HOME).join(NAME),
            config_home: xdg_folder("XDG_CONFIG_HOME", &home, ".config"),
            cache_home: xdg_folder("XDG_CACHE_HOME", &home, CACHE_HOME),
            zellij_for_all_users: PathBuf::from("/etc/zellij"),
            home,
        }
    }

    pub fn config(&self) -> PathBuf {
        self.config_home.join(NAME).join("config.toml")
    }

    pub fn journal(&self) -> PathBuf {
        self.state.join("journal")
    }

    /// Keys, nodes, and people's orders on their way to an agent.
    pub fn control(&self) -> PathBuf {
        self.state.join("door")
    }

    /// Locks and sockets of running processes.
    pub fn runtime(&self) -> PathBuf {
        self.state.join("run")
    }
}

fn xdg_folder(variable: &str, home: &Path, usual: &str) -> PathBuf {
    in_variable(variable).filter(|path| path.is_absolute()).unwrap_or_else(|| home.join(usual))
}

/// The path in an environment variable. An empty variable counts as unset.
pub fn in_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
