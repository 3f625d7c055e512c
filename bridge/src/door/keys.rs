//! Access keys. Only their hashes are stored.

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subagents_core::time::Time;

use super::access::Access;
use super::stored::Stored;
use crate::clock;

const FILE: Stored = Stored { name: "keys.json", version: 1 };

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

pub fn list() -> Result<Vec<Key>> {
    Ok(FILE.read::<Keys>()?.keys)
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
    FILE.change(|Keys { keys }| {
        ensure!(keys.iter().all(|key| key.name != name), "there is a key called `{name}` already");
        keys.push(Key { name: name.clone(), access, created_at: clock::now(), sha256 });
        Ok((name, secret))
    })
}

/// Takes the key's name, or the key itself.
pub fn revoke(name: &str) -> Result<Key> {
    FILE.change(|Keys { keys }| {
        let at = keys.iter().position(|key| key.name == name || key.sha256 == hash(name));
        Ok(keys.remove(at.context("no key has that name; `zellij-subagents key list` shows them")?))
    })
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
