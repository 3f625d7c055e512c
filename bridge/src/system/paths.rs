//! Where our files live. Agents need to write under `journal` and nowhere else.

use std::env;
use std::path::PathBuf;

use subagents_files::NAME;

pub const STATE_VARIABLE: &str = "ZELLIJ_SUBAGENTS_STATE_DIR";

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
        let stand_in = || env::temp_dir().join(format!("{NAME}-{}", nix::unistd::getuid()));
        let home = env::home_dir().unwrap_or_else(stand_in);
        let xdg = |name, linux, macos| {
            let usual = || home.join(if cfg!(target_os = "macos") { macos } else { linux });
            in_variable(name).filter(|path| path.is_absolute()).unwrap_or_else(usual)
        };
        let own = |name, linux| xdg(name, linux, "Library/Application Support").join(NAME);
        Self {
            state: in_variable(STATE_VARIABLE)
                .unwrap_or_else(|| own("XDG_STATE_HOME", ".local/state")),
            data: own("XDG_DATA_HOME", ".local/share"),
            config_home: xdg("XDG_CONFIG_HOME", ".config", ".config"),
            cache_home: xdg("XDG_CACHE_HOME", ".cache", "Library/Caches"),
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

/// The path in an environment variable. An empty variable counts as unset.
pub fn in_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
