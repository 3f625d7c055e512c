//! The files in which an agent's work was thrown away, and is not back.

use std::collections::BTreeMap;

use subagents_core::AgentId;
use subagents_core::event::Fact;

use crate::error::Result;
use crate::query::parse_id;
use crate::store::History;

pub struct OpenDiscard {
    pub agent: AgentId,
    pub path: String,
    pub by: Option<AgentId>,
    /// No step before this position threw the work away.
    pub since: i64,
}

impl History {
    pub fn discards_below(&self, folder: &str) -> Result<Vec<OpenDiscard>> {
        // `0` follows `/` in ASCII.
        self.open_discards("path > ?1 || '/' AND path < ?1 || '0'", folder.trim_end_matches('/'))
    }

    pub fn discards_of(&self, paths: &[&str]) -> Result<Vec<OpenDiscard>> {
        let test = "path IN (SELECT value FROM json_each(?1))";
        self.open_discards(test, &serde_json::to_string(paths)?)
    }

    fn open_discards(&self, test: &str, argument: &str) -> Result<Vec<OpenDiscard>> {
        let mut statement = self.db.prepare_cached(&format!(
            r#"SELECT agents.id, path, fact
               FROM edits JOIN agents USING (key) JOIN details USING (key) JOIN events USING (key, at)
               WHERE is_undo AND {test} AND origin ->> 'node' IS NULL AND fact LIKE '{{"discarded"%'
               ORDER BY at"#
        ))?;
        let mut rows = statement.query([argument])?;
        let mut latest = BTreeMap::new();
        while let Some(row) = rows.next()? {
            let (id, path, fact): (String, String, String) = row.try_into()?;
            if let Fact::Discarded(discarded) = serde_json::from_str(&fact)?
                && discarded.paths.contains(&path)
            {
                let open = (!discarded.is_back).then_some((discarded.by, discarded.since));
                latest.insert((parse_id(&id)?, path), open);
            }
        }
        let open = latest.into_iter().filter_map(|((agent, path), open)| {
            let (by, since) = open?;
            Some(OpenDiscard { agent, path, by: by.map(|by| by.id), since })
        });
        Ok(open.collect())
    }
}
