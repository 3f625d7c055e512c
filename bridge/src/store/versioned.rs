//! A versioned JSON file in the control folder, to which agents need no write access. A file that a
//! newer release wrote is never overwritten.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::system::{System, files};

pub struct Versioned {
    pub name: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Contents<T> {
    v: u32,
    #[serde(flatten)]
    contents: T,
}

impl Versioned {
    fn path(&self, system: System) -> PathBuf {
        system.paths.control().join(self.name)
    }

    pub fn unreadable(&self, system: System) -> String {
        format!("cannot read {}", self.path(system).display())
    }

    /// A missing file reads as the default.
    pub fn read<T: DeserializeOwned + Default>(&self, system: System) -> Result<T> {
        self.parse(system).with_context(|| self.unreadable(system))
    }

    fn parse<T: DeserializeOwned + Default>(&self, system: System) -> Result<T> {
        let Some(json) = files::if_present(fs::read_to_string(self.path(system)))? else {
            return Ok(T::default());
        };
        let file: Contents<T> = serde_json::from_str(&json)?;
        ensure!(file.v <= self.version, "it was written by a newer zellij-subagents");
        Ok(file.contents)
    }

    /// Edits the file under a lock. An edit that fails writes nothing.
    pub fn change<T: Serialize + DeserializeOwned + Default, R>(
        &self,
        system: System,
        edit: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let path = self.path(system);
        let cannot_write = || format!("cannot write {}", path.display());
        let lock = files::open_append(&path.with_extension("lock")).with_context(cannot_write)?;
        lock.lock()?;

        let mut contents = self.read(system)?;
        let outcome = edit(&mut contents)?;
        let json = serde_json::to_vec_pretty(&Contents { v: self.version, contents })?;
        files::replace(&path, &json).with_context(cannot_write)?;
        Ok(outcome)
    }
}
