//! Text that cannot be guessed.

use anyhow::{Result, anyhow};

/// 80 random bits.
pub fn text() -> Result<String> {
    let mut bytes = [0; 10];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gave no random bytes: {error}"))?;
    Ok(faster_hex::hex_string(&bytes))
}
