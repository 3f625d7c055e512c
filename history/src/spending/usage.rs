//! Reading what was spent.

use std::ops::Range;

use rusqlite::functions::FunctionFlags;
use rusqlite::{Row, params_from_iter};
use subagents_core::event::Charge;
use subagents_core::{AgentId, Time};

use super::PERIOD;
use super::columns::{CHARGE, CHARGE_COUNT, read_charge};
use super::moves::{self, Place};
use crate::error::Result;
use crate::list::{Conditions, Filter};
use crate::prices::Prices;
use crate::store::History;

/// What an agent's spending can be grouped by.
pub struct Spender {
    pub is_child: bool,
    pub harness: String,
    /// The agent's latest checkout.
    place: Place,
    cwd: Option<String>,
    /// Never the agent's task, which is content.
    pub name: Option<String>,
    /// The harness's id for the agent's conversation, if that was asked for.
    pub session: Option<String>,
}

/// What one agent used at one price within a quarter of an hour.
pub struct Spent {
    pub at: Time,
    pub charge: Charge,
}

impl Spender {
    /// From the columns that follow the agent's key.
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            is_child: row.get(1)?,
            harness: row.get(2)?,
            place: Place { repository: row.get(3)?, branch: row.get(4)? },
            name: row.get(5)?,
            session: row.get(6)?,
            cwd: row.get(7)?,
        })
    }

    /// Whether what the agent spent in this place counts for the filter's projects.
    fn is_in_projects(&self, place: &Place, filter: &Filter) -> bool {
        if filter.projects.is_empty() {
            return true;
        }
        // Only the latest folder is known, and it says nothing of another repository.
        let cwd = if place.repository == self.place.repository { self.cwd.as_ref() } else { None };
        place.repository.iter().chain(cwd).any(|folder| filter.has_project_with(folder))
    }
}

impl Spent {
    /// From a time at the index `first`, and the columns of `CHARGE` after it.
    fn read(row: &Row, first: usize) -> rusqlite::Result<Self> {
        Ok(Self { at: Time(row.get(first)?), charge: read_charge(row, first + 1)? })
    }
}

impl History {
    /// Calls `each` once for every agent that spent anything in the filter's time and projects.
    pub fn spending(
        &self,
        filter: &Filter,
        with_sessions: bool,
        mut each: impl FnMut(&Spender, &[(&Place, Spent)]),
    ) -> Result<()> {
        // Each page is read once, so a large cache would only take time to fill.
        self.db.pragma_update(None, "cache_size", -500)?;
        let Conditions { sql, values } = spender_conditions(filter);
        let Range { start: since, end: until } = periods(filter);
        let root = if with_sessions {
            "(SELECT origin ->> 'root' FROM details WHERE details.key = agents.key)"
        } else {
            "NULL"
        };
        let mut agents = self.db.prepare(&format!(
            "SELECT key, parent NOT NULL, harness, repository, branch, name, {root}, project
             FROM agents WHERE {sql} ORDER BY key"
        ))?;
        let mut spending = self.db.prepare(&format!(
            "SELECT key, checkout, at, {CHARGE} FROM spending WHERE at >= ? AND at < ? ORDER BY key"
        ))?;
        let places = moves::places(&self.db)?;

        // Both are in the order of their keys. Joining them here reads each agent's columns once.
        let mut agents = agents.query(params_from_iter(values))?;
        let mut spending = spending.query([since, until])?;
        let mut next_spent = spending.next()?;
        while let Some(agent) = agents.next()? {
            let key: i64 = agent.get(0)?;
            let agent = Spender::read(agent)?;
            let mut own = Vec::new();
            while let Some(row) = next_spent {
                let spender: i64 = row.get(0)?;
                if spender > key {
                    break;
                }
                if spender == key {
                    let checkout: Option<i64> = row.get(1)?;
                    let place = checkout.and_then(|id| places.get(&id)).unwrap_or(&agent.place);
                    if agent.is_in_projects(place, filter) {
                        own.push((place, Spent::read(row, 2)?));
                    }
                }
                next_spent = spending.next()?;
            }
            if !own.is_empty() {
                each(&agent, &own);
            }
        }
        Ok(())
    }

    /// All that one agent has spent.
    pub(crate) fn spent_by(&self, id: AgentId) -> Result<Vec<Spent>> {
        let query = format!(
            "SELECT at, {CHARGE} FROM spending WHERE key = (SELECT key FROM agents WHERE id = ?)"
        );
        let mut statement = self.db.prepare_cached(&query)?;
        let rows = statement.query_map([id.to_string()], |row| Spent::read(row, 0))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// How many pruned agents spent something that passes the filter, but for its phrases. They
    /// have no text left in which to look for a phrase.
    pub fn unsearchable_spenders(&self, filter: &Filter) -> Result<usize> {
        let Conditions { sql, values } =
            spender_conditions(&Filter { phrases: Vec::new(), ..filter.clone() });
        let Range { start, end } = periods(filter);
        let query = format!(
            "SELECT count(*) FROM agents WHERE pruned AND {sql} AND EXISTS (
                 SELECT 1 FROM spending
                 WHERE spending.key = agents.key AND at >= {start} AND at < {end}
             )"
        );
        let count: u32 = self.db.query_row(&query, params_from_iter(values), |row| row.get(0))?;
        Ok(count as usize)
    }

    /// One charge for each model and tier whose cost no harness has stated.
    pub fn unstated(&self) -> Result<Vec<Spent>> {
        let query = format!(
            "SELECT max(at), {CHARGE} FROM spending
             WHERE cost IS NULL AND model NOT NULL GROUP BY model, tier"
        );
        let mut statement = self.db.prepare(&query)?;
        let rows = statement.query_map([], |row| Spent::read(row, 0))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// An SQL expression for an agent's cost.
    pub(crate) fn cost_in_sql(&self, prices: Prices) -> Result<String> {
        let flags = FunctionFlags::SQLITE_UTF8;
        self.db.create_scalar_function("price", 1 + CHARGE_COUNT, flags, move |arguments| {
            let at = Time(arguments.get(0)?);
            Ok(prices.price(&read_charge(arguments, 1)?, at))
        })?;
        Ok(format!(
            "(SELECT sum(coalesce(cost, price(at, {CHARGE})))
              FROM spending WHERE spending.key = agents.key)"
        ))
    }
}

fn spender_conditions(filter: &Filter) -> Conditions {
    Conditions::of(&Filter { until: None, includes_stand_ins: true, ..filter.clone() })
}

/// The filter's time, from the start of its first quarter of an hour.
fn periods(filter: &Filter) -> Range<i64> {
    let start = filter.since.map_or(i64::MIN, |since| since.0 - since.0.rem_euclid(PERIOD));
    start..filter.until.map_or(i64::MAX, |until| until.0)
}
