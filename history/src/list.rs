//! Filtering and sorting. Whatever a person or an agent wrote is bound as a value, never as SQL.

use rusqlite::params_from_iter;
use rusqlite::types::Value;
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::State;

use crate::error::Result;
use crate::prices::Prices;
use crate::search;
use crate::store::{History, integer};

/// An agent must pass every test that is given.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// It was at work at or after this.
    pub since: Option<Time>,
    /// It started before this.
    pub until: Option<Time>,
    /// An absolute folder that holds its working folder or its repository, or the name of any folder on that path.
    pub project: Option<String>,
    /// It changed this absolute path, or one below it. Any other is matched by its end.
    pub file: Option<String>,
    pub harnesses: Vec<String>,
    pub states: Vec<State>,
    /// Each must occur somewhere in what it was told, said or did.
    pub phrases: Vec<String>,
    /// Also list the main agents of which only the children are known.
    pub stand_ins: bool,
}

/// Greatest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Start,
    Cost,
    Duration,
}

impl History {
    pub fn list(
        &self,
        filter: &Filter,
        order: Order,
        limit: usize,
        prices: &Prices,
    ) -> Result<Vec<AgentId>> {
        let (tests, mut values) = conditions(filter);
        let order = match order {
            Order::Start => "started_at".to_owned(),
            Order::Duration => "coalesce(ended_at, last_at) - started_at".to_owned(),
            Order::Cost => self.cost_in_sql(prices.clone())?,
        };
        values.push(integer(limit).into());
        let query = format!(
            "SELECT id FROM agents WHERE NOT pruned AND {tests} ORDER BY {order} DESC, key DESC LIMIT ?"
        );
        let mut statement = self.db.prepare(&query)?;
        let ids = statement.query_map(params_from_iter(values), |row| row.get::<_, String>(0))?;
        ids.map(|id| id?.parse().map_err(|_| crate::Error::Damaged("an id is not one".into())))
            .collect()
    }
}

pub(crate) fn conditions(filter: &Filter) -> (String, Vec<Value>) {
    let (mut tests, mut values) = (String::from("status NOT NULL"), Vec::new());
    let mut require = |test: &str, value: Value| {
        tests.extend([" AND ", test]);
        values.push(value);
    };
    if !filter.stand_ins {
        require("stand_in = ?", false.into());
    }
    if let Some(since) = filter.since {
        require("(last_at >= ? OR ended_at IS NULL)", since.0.into());
    }
    if let Some(until) = filter.until {
        require("started_at < ?", until.0.into());
    }
    if let Some(project) = &filter.project {
        let place = if project.starts_with('/') { "= 1" } else { "> 0" };
        let folder = format!("/{}/", project.trim_matches('/')).replace("//", "/");
        let paths = "SELECT project AS path UNION ALL SELECT repository";
        let test = format!("EXISTS (SELECT 1 FROM ({paths}) WHERE instr(path || '/', ?) {place})");
        require(&test, folder.into());
    }
    if let Some(file) = &filter.file {
        let test = match file.starts_with('/') {
            true => "instr(path || '/', rtrim(?, '/') || '/') = 1",
            false => "instr(path || char(10), '/' || ? || char(10)) > 0",
        };
        let test = format!("key IN (SELECT key FROM edits WHERE NOT is_undo AND {test})");
        require(&test, file.clone().into());
    }
    let states = filter.states.iter().map(|state| state.word().to_owned()).collect();
    for (column, wanted) in [("harness", &filter.harnesses), ("status", &states)] {
        if !wanted.is_empty() {
            let list = serde_json::Value::from(wanted.as_slice()).to_string();
            require(&format!("{column} IN (SELECT value FROM json_each(?))"), list.into());
        }
    }
    for phrase in &filter.phrases {
        let bits = search::PASSAGE_BITS;
        let test = format!("key IN (SELECT rowid >> {bits} FROM passages WHERE passages MATCH ?)");
        require(&test, search::phrase(phrase).into());
    }
    (tests, values)
}
