//! Filtering and sorting. Whatever a person or an agent wrote is bound as a value, never as SQL.

use rusqlite::params_from_iter;
use rusqlite::types::Value;
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::State;

use crate::error::Result;
use crate::prices::Prices;
use crate::query::parse_id;
use crate::search;
use crate::store::{History, integer};

/// An agent must pass every test that is given.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The agent was at work at or after this.
    pub since: Option<Time>,
    /// The agent started before this.
    pub until: Option<Time>,
    /// An absolute folder that holds the agent's working folder or its repository, or the name of
    /// any folder on that path. If there are several, one must match.
    pub projects: Vec<String>,
    /// The agent changed this absolute path, or a path below it. A relative path is matched by its
    /// end.
    pub file: Option<String>,
    pub harnesses: Vec<String>,
    pub states: Vec<State>,
    /// Each phrase must occur somewhere in what the agent was told, said or did.
    pub phrases: Vec<String>,
    /// Also list the main agents of which only the children are known.
    pub includes_stand_ins: bool,
}

impl Filter {
    /// Whether a folder is in one of `projects`, by the same rule as an agent's.
    pub(crate) fn has_project_with(&self, folder: &str) -> bool {
        let folder = format!("{folder}/");
        self.projects.iter().any(|project| match folder.find(&between_slashes(project)) {
            Some(position) => position == 0 || !project.starts_with('/'),
            None => false,
        })
    }
}

fn between_slashes(project: &str) -> String {
    format!("/{}/", project.trim_matches('/')).replace("//", "/")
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
        let Conditions { sql, mut values } = Conditions::of(filter);
        let order = match order {
            Order::Start => "started_at".to_owned(),
            Order::Duration => "coalesce(ended_at, last_at) - started_at".to_owned(),
            Order::Cost => self.cost_in_sql(prices.clone())?,
        };
        values.push(integer(limit).into());
        let query = format!(
            "SELECT id FROM agents WHERE NOT pruned AND {sql}
             ORDER BY {order} DESC, key DESC LIMIT ?"
        );
        let mut statement = self.db.prepare(&query)?;
        let ids = statement.query_map(params_from_iter(values), |row| row.get::<_, String>(0))?;
        ids.map(|id| parse_id(&id?)).collect()
    }
}

/// A `WHERE` clause for the table of agents, and the values of its parameters.
pub(crate) struct Conditions {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Conditions {
    pub fn of(filter: &Filter) -> Self {
        let mut conditions = Self { sql: "status NOT NULL".to_owned(), values: Vec::new() };
        if !filter.includes_stand_ins {
            conditions.require("stand_in = ?", false);
        }
        if let Some(since) = filter.since {
            conditions.require("(last_at >= ? OR ended_at IS NULL)", since.0);
        }
        if let Some(until) = filter.until {
            conditions.require("started_at < ?", until.0);
        }
        if !filter.projects.is_empty() {
            conditions.require_project(&filter.projects);
        }
        if let Some(file) = &filter.file {
            conditions.require_edit_of(file);
        }
        if !filter.harnesses.is_empty() {
            conditions.require_one_of("harness", filter.harnesses.iter().map(String::as_str));
        }
        if !filter.states.is_empty() {
            conditions.require_one_of("status", filter.states.iter().map(|state| state.as_str()));
        }
        for phrase in &filter.phrases {
            conditions.require_phrase(phrase);
        }
        conditions
    }

    /// `test` has one parameter, which gets `value`.
    fn require(&mut self, test: &str, value: impl Into<Value>) {
        self.sql.extend([" AND ", test]);
        self.values.push(value.into());
    }

    fn require_project(&mut self, projects: &[String]) {
        let mut tests = Vec::new();
        for project in projects {
            let position = if project.starts_with('/') { "= 1" } else { "> 0" };
            tests.push(format!("instr(path || '/', ?) {position}"));
            self.values.push(between_slashes(project).into());
        }
        let paths = "SELECT project AS path UNION ALL SELECT repository
             UNION ALL SELECT checkouts.repository
             FROM spending JOIN checkouts ON checkouts.id = checkout WHERE spending.key = agents.key";
        self.sql += &format!(" AND EXISTS (SELECT 1 FROM ({paths}) WHERE {})", tests.join(" OR "));
    }

    fn require_edit_of(&mut self, file: &str) {
        let matches = if file.starts_with('/') {
            "instr(path || '/', rtrim(?, '/') || '/') = 1"
        } else {
            "instr(path || '/', '/' || rtrim(?, '/') || '/') > 0"
        };
        let test = format!("key IN (SELECT key FROM edits WHERE NOT is_undo AND {matches})");
        self.require(&test, file.to_owned());
    }

    fn require_one_of<'a>(&mut self, column: &str, wanted: impl Iterator<Item = &'a str>) {
        let list: serde_json::Value = wanted.collect();
        self.require(&format!("{column} IN (SELECT value FROM json_each(?))"), list.to_string());
    }

    fn require_phrase(&mut self, phrase: &str) {
        let bits = search::PASSAGE_BITS;
        let test = format!("key IN (SELECT rowid >> {bits} FROM passages WHERE passages MATCH ?)");
        self.require(&test, search::phrase(phrase));
    }
}
