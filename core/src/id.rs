//! Our name for an agent.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const DIGITS: usize = 12;

/// A hash of where an agent reported from and what its harness calls it, so every reader
/// derives the same id without asking anyone. Stored records depend on the derivation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(u64);

impl AgentId {
    pub(crate) fn derive(parts: &[&[u8]]) -> Self {
        Self(fingerprint(parts) >> (64 - 5 * DIGITS))
    }

    /// The prefix that lists show. Commands accept any unique prefix.
    pub fn short(self) -> String {
        self.to_string()[..6].to_owned()
    }
}

/// FNV-1a with a final mix. Unlike the standard hasher, it is the same in every release.
pub fn fingerprint(parts: &[&[u8]]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    // 0xff is not valid UTF-8, so it keeps ("ab", "c") apart from ("a", "bc").
    for &byte in parts.iter().flat_map(|part| part.iter().chain(&[0xff])) {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits: [u8; DIGITS] =
            std::array::from_fn(|i| ALPHABET[(self.0 >> (5 * (DIGITS - 1 - i))) as usize & 31]);
        f.pad(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct NotAnId;

impl fmt::Display for NotAnId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an agent id is {DIGITS} letters and digits")
    }
}

impl std::error::Error for NotAnId {}

impl FromStr for AgentId {
    type Err = NotAnId;

    fn from_str(text: &str) -> Result<Self, NotAnId> {
        if text.len() != DIGITS {
            return Err(NotAnId);
        }
        text.bytes().try_fold(Self(0), |id, byte| {
            let digit = ALPHABET.binary_search(&byte).map_err(|_| NotAnId)?;
            Ok(Self(id.0 << 5 | digit as u64))
        })
    }
}

impl Serialize for AgentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for AgentId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_survives_being_written_and_read() {
        let id = AgentId::derive(&[b"work", b"claude"]);
        assert_eq!(id.to_string().parse(), Ok(id));
        assert_eq!("not-an-id!!!".parse::<AgentId>(), Err(NotAnId));
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(AgentId::derive(&[b"ab", b"c"]), AgentId::derive(&[b"a", b"bc"]));
    }
}
