//! What set-up wrote and what was there before, so that `uninstall` can give the same bytes back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use subagents_core::Time;
use subagents_core::id::fingerprint;

use crate::system::{System, files};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipts {
    files: BTreeMap<PathBuf, Receipt>,
    /// The folders that set-up made.
    folders: BTreeSet<PathBuf>,
    /// The user's own layouts that were given the sidebar.
    pub layouts: BTreeSet<PathBuf>,
    /// By a harness's name, the version that it was set up for, where that makes a difference.
    pub versions: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub at: Time,
    /// The fingerprint of what set-up wrote.
    written: u64,
    /// None if there was no file.
    original: Option<String>,
}

impl Receipt {
    /// Whether these are the bytes that set-up wrote.
    pub fn describes(&self, bytes: &[u8]) -> bool {
        fingerprint(&[bytes]) == self.written
    }

    pub fn original(&self) -> Option<Vec<u8>> {
        self.original.clone().map(String::into_bytes)
    }
}

fn path(system: System) -> PathBuf {
    system.paths.data.join("setup.json")
}

impl Receipts {
    /// Without receipts, `uninstall` still takes our entries out; only the spacing may differ.
    pub fn load(system: System) -> Self {
        files::read_json(&path(system)).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn get(&self, file: &Path) -> Option<&Receipt> {
        self.files.get(file)
    }

    /// Notes the folders that writing this file will make.
    pub(super) fn note_folders(&mut self, file: &Path) {
        let missing = file.ancestors().skip(1).take_while(|folder| !folder.exists());
        self.folders.extend(missing.map(Path::to_owned));
    }

    pub(super) fn note(
        &mut self,
        system: System,
        file: &Path,
        original: Option<&[u8]>,
        written: Option<&[u8]>,
    ) -> Result<()> {
        self.files.remove(file);
        if let Some(written) = written.filter(|written| Some(*written) != original) {
            let original = original.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
            let receipt = Receipt { at: system.now(), written: fingerprint(&[written]), original };
            self.files.insert(file.to_owned(), receipt);
        }
        self.save(system)
    }

    pub fn save(&self, system: System) -> Result<()> {
        let path = path(system);
        files::write_json(&path, self).with_context(|| format!("cannot write {}", path.display()))
    }

    /// After `uninstall`: removes the folders that set-up made and that are empty again.
    pub fn tidy(mut self, system: System) -> Result<()> {
        self.layouts.retain(|layout| self.files.contains_key(layout));
        if self.files.is_empty() {
            let _ = fs::remove_file(path(system));
        } else {
            self.save(system)?;
        }

        for folder in self.folders.iter().rev() {
            // Python leaves this beside a plugin that it has loaded.
            if folder.ends_with(subagents_files::NAME) {
                let _ = fs::remove_dir_all(folder.join("__pycache__"));
            }
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}
