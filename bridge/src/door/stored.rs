//! A versioned JSON file behind the door. A newer release's is refused, and so never overwritten.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{files, paths};

pub struct Stored {
    pub name: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u32,
    #[serde(flatten)]
    contents: T,
}

impl Stored {
    fn path(&self) -> PathBuf {
        paths::door().join(self.name)
    }

    pub fn unreadable(&self) -> String {
        format!("cannot read {}", self.path().display())
    }

    /// A missing file reads as the default.
    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let read = || {
            let Some(json) = files::if_present(fs::read(self.path()))? else {
                return Ok(T::default());
            };
            let file: Versioned<T> = serde_json::from_slice(&json)?;
            ensure!(file.v <= self.version, "it was written by a newer zellij-subagents");
            Ok(file.contents)
        };
        read().with_context(|| self.unreadable())
    }

    /// Writers take turns, and an edit that fails writes nothing.
    pub fn change<T: Serialize + DeserializeOwned + Default, R>(
        &self,
        edit: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let path = self.path();
        let cannot_write = || format!("cannot write {}", path.display());
        let turn = files::open_append(&path.with_extension("lock")).with_context(cannot_write)?;
        turn.lock()?;
        let mut contents = self.read()?;
        let outcome = edit(&mut contents)?;
        let json = serde_json::to_vec_pretty(&Versioned { v: self.version, contents })?;
        files::replace(&path, &json).with_context(cannot_write)?;
        Ok(outcome)
    }
}
