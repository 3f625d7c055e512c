//! Access keys. Only their hashes are stored.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subagents_core::Time;

use super::access::Access;
use crate::store::Versioned;
use crate::system::{System, files, random};

const FILE: Versioned = Versioned { name: "keys.json", version: 1 };
const PASS_LASTS: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub access: Access,
    pub created_at: Time,
    /// The key has 160 random bits, so a fast hash is enough.
    sha256: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Keys {
    keys: Vec<Key>,
}

pub fn list(system: System) -> Result<Vec<Key>> {
    Ok(FILE.read::<Keys>(system)?.keys)
}

pub fn find(system: System, secret: &str) -> Result<Option<Key>> {
    let sha256 = hash(secret.trim());
    Ok(list(system)?.into_iter().find(|key| key.sha256 == sha256))
}

pub struct NewKey {
    pub name: String,
    /// It is not stored, so it cannot be shown again.
    pub secret: String,
}

pub fn add(system: System, name: Option<String>, access: Access) -> Result<NewKey> {
    let secret = format!("zsk_{}", random::text()? + &random::text()?);
    let sha256 = hash(&secret);
    let name = name.unwrap_or_else(|| format!("{}-{}", access.as_str(), &sha256[..6]));
    FILE.change(system, |Keys { keys }| {
        ensure!(keys.iter().all(|key| key.name != name), "there is a key called `{name}` already");
        keys.push(Key { name: name.clone(), access, created_at: system.now(), sha256 });
        Ok(NewKey { name, secret })
    })
}

/// Takes the key's name, or the key itself.
pub fn revoke(system: System, name: &str) -> Result<Key> {
    FILE.change(system, |Keys { keys }| {
        let at = keys.iter().position(|key| key.name == name || key.sha256 == hash(name));
        Ok(keys.remove(at.context("no key has that name; `zellij-subagents key list` shows them")?))
    })
}

/// A secret that is good for one request to the relay, for a person who has no key.
pub fn issue_pass(system: System) -> Result<String> {
    let secret = random::text()? + &random::text()?;
    files::remove_older(&passes(system), PASS_LASTS);
    files::replace(&passes(system).join(hash(&secret)), b"")?;
    Ok(secret)
}

/// Uses up a secret from `issue_pass`. Returns whether it was valid.
pub fn use_pass(system: System, secret: &str) -> bool {
    files::remove_older(&passes(system), PASS_LASTS);
    fs::remove_file(passes(system).join(hash(secret))).is_ok()
}

fn passes(system: System) -> PathBuf {
    system.paths.control().join("passes")
}

fn hash(secret: &str) -> String {
    faster_hex::hex_string(&Sha256::digest(secret))
}
