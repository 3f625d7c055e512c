//! Reading what was spent.

use std::ops::Range;

use rusqlite::params_from_iter;
use rusqlite::types::Value;
use subagents_core::Time;
use subagents_core::event::Charge;

use super::{CHARGE, PERIOD, read_charge};
use crate::error::Result;
use crate::list::{Filter, conditions};
use crate::store::History;

/// An agent, by what its spending can be grouped.
pub struct Spender {
    pub is_child: bool,
    pub harness: String,
    /// Its repository's folder.
    pub repository: Option<String>,
    pub branch: Option<String>,
    /// Never its task, which is content.
    pub name: Option<String>,
    /// The harness's id for its conversation, if that was asked for.
    pub session: Option<String>,
}

/// What one agent used at one price within a quarter of an hour.
pub struct Spent {
    pub at: Time,
    pub charge: Charge,
}

impl History {
    /// Calls `each` once for every agent that spent anything in the filter's time.
    pub fn spending(
        &self,
        filter: &Filter,
        with_sessions: bool,
        mut each: impl FnMut(&Spender, &[Spent]),
    ) -> Result<()> {
        // Each page is read once, so a large cache would only take time to fill.
        self.db.pragma_update(None, "cache_size", -500)?;
        let (tests, values) = spender_conditions(filter);
        let Range { start: since, end: until } = periods(filter);
        let root = if with_sessions {
            "(SELECT origin ->> 'root' FROM details WHERE details.key = agents.key)"
        } else {
            "NULL"
        };
        let query = format!(
            "SELECT key, parent NOT NULL, harness, repository, branch, name, {root} FROM agents WHERE {tests} ORDER BY key"
        );
        let (mut agents, mut spending) = (
            self.db.prepare(&query)?,
            self.db.prepare(&format!(
                "SELECT key, at, {CHARGE} FROM spending WHERE at >= ? AND at < ? ORDER BY key"
            ))?,
        );
        // Both are in the order of their keys. Joining them here reads each agent's columns once.
        let mut agents = agents.query(params_from_iter(values))?;
        let read = |row: &rusqlite::Row| {
            Ok((
                row.get::<_, i64>(0)?,
                Spent { at: Time(row.get(1)?), charge: read_charge(row, 2)? },
            ))
        };
        let (mut spending, mut own) =
            (spending.query_map([since, until], read)?.peekable(), Vec::new());
        while let Some(row) = agents.next()? {
            let key: i64 = row.get(0)?;
            own.clear();
            while let Some(next) =
                spending.next_if(|next| next.as_ref().ok().is_none_or(|it| it.0 <= key))
            {
                own.extend(Some(next?).filter(|it| it.0 == key).map(|it| it.1));
            }
            if !own.is_empty() {
                let (_, is_child, harness, repository, branch, name, session): (
                    i64,
                    _,
                    _,
                    _,
                    _,
                    _,
                    _,
                ) = row.try_into()?;
                each(&Spender { is_child, harness, repository, branch, name, session }, &own);
            }
        }
        Ok(())
    }

    /// How many pruned agents spent something that passes the filter, but for its phrases. They
    /// have no text left in which to look for those.
    pub fn unsearchable_spenders(&self, filter: &Filter) -> Result<usize> {
        let (tests, values) = spender_conditions(&Filter { phrases: Vec::new(), ..filter.clone() });
        let Range { start, end } = periods(filter);
        let query = format!(
            "SELECT count(*) FROM agents WHERE pruned AND {tests} AND EXISTS (
                 SELECT 1 FROM spending WHERE spending.key = agents.key AND at >= {start} AND at < {end}
             )"
        );
        let count: u32 = self.db.query_row(&query, params_from_iter(values), |row| row.get(0))?;
        Ok(count as usize)
    }

    /// One charge for each model and tier whose cost no harness has stated.
    pub fn unstated(&self) -> Result<Vec<Spent>> {
        let query = format!(
            "SELECT max(at), {CHARGE} FROM spending WHERE cost IS NULL AND model NOT NULL GROUP BY model, tier"
        );
        let mut statement = self.db.prepare(&query)?;
        let rows = statement.query_map([], |row| {
            Ok(Spent { at: Time(row.get(0)?), charge: read_charge(row, 1)? })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// An SQL expression for an agent's cost.
    pub(crate) fn cost_in_sql(&self, prices: crate::Prices) -> Result<String> {
        let flags = rusqlite::functions::FunctionFlags::SQLITE_UTF8;
        self.db.create_scalar_function("price", 10, flags, move |row| {
            let count = |at| row.get::<Option<i64>>(at).map(|it| it.map(i64::unsigned_abs));
            let charge = Charge {
                model: row.get(1)?,
                tier: row.get(2)?,
                prompt_over: count(3)?.unwrap_or(0),
                tokens: subagents_core::event::Tokens {
                    input: count(4)?,
                    output: count(5)?,
                    cache_read: count(6)?,
                    cache_write: count(7)?,
                },
                cache_write_1h: count(8)?.unwrap_or(0),
                web_searches: count(9)?.unwrap_or(0),
                ..Charge::default()
            };
            Ok(prices.price(&charge, Time(row.get(0)?)))
        })?;
        let used = CHARGE.trim_end_matches(", cost, is_share");
        Ok(format!(
            "(SELECT sum(coalesce(cost, price(at, {used}))) FROM spending WHERE spending.key = agents.key)"
        ))
    }
}

fn spender_conditions(filter: &Filter) -> (String, Vec<Value>) {
    conditions(&Filter { until: None, stand_ins: true, ..filter.clone() })
}

/// The filter's time, from the start of its first quarter of an hour.
fn periods(filter: &Filter) -> Range<i64> {
    let start = filter.since.map_or(i64::MIN, |since| since.0 - since.0.rem_euclid(PERIOD));
    start..filter.until.map_or(i64::MAX, |until| until.0)
}
