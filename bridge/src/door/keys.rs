//! Access keys. Only their hashes are stored.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subagents_core::time::Time;

use super::access::Access;
use crate::{clock, files, paths};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub access: Access,
    pub created_at: Time,
    /// The key has 160 random bits, so a fast hash is enough.
    sha256: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    #[serde(default)]
    keys: Vec<Key>,
}

fn path() -> PathBuf {
    paths::door().join("keys.json")
}

pub fn list() -> Result<Vec<Key>> {
    let read = || {
        let Some(json) = files::if_present(fs::read(path()))? else { return Ok(Vec::new()) };
        let stored: Stored = serde_json::from_slice(&json)?;
        ensure!(stored.v <= VERSION, "it was written by a newer zellij-subagents");
        Ok(stored.keys)
    };
    read().with_context(|| format!("cannot read {}", path().display()))
}

pub fn find(secret: &str) -> Result<Option<Key>> {
    let sha256 = hash(secret.trim());
    Ok(list()?.into_iter().find(|key| key.sha256 == sha256))
}

/// Returns the new key's name and its secret, which is never seen again.
pub fn add(name: Option<String>, access: Access) -> Result<(String, String)> {
    let secret = format!("zsk_{}", random_text()? + &random_text()?);
    let sha256 = hash(&secret);
    let name = name.unwrap_or_else(|| format!("{}-{}", access.word(), &sha256[..6]));
    change(|keys| {
        ensure!(keys.iter().all(|key| key.name != name), "there is a key called `{name}` already");
        keys.push(Key { name: name.clone(), access, created_at: clock::now(), sha256 });
        Ok((name, secret))
    })
}

/// Takes the key's name, or the key itself.
pub fn revoke(name: &str) -> Result<Key> {
    change(|keys| {
        let at = keys.iter().position(|key| key.name == name || key.sha256 == hash(name));
        Ok(keys.remove(at.context("no key has that name; `zellij-subagents key list` shows them")?))
    })
}

fn change<T>(edit: impl FnOnce(&mut Vec<Key>) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path().display());
    let turn = files::open_append(&path().with_extension("lock")).with_context(cannot_write)?;
    turn.lock()?;
    let mut keys = list()?;
    let outcome = edit(&mut keys)?;
    let json = serde_json::to_vec_pretty(&Stored { v: VERSION, keys })?;
    files::replace(&path(), &json).with_context(cannot_write)?;
    Ok(outcome)
}

/// 80 random bits.
pub fn random_text() -> Result<String> {
    let mut bytes = [0; 10];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gave no random bytes: {error}"))?;
    Ok(hex(&bytes))
}

fn hash(secret: &str) -> String {
    hex(&Sha256::digest(secret))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
