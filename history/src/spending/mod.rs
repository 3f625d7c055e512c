//! What was spent: each request once, and their sums.

mod columns;
mod cost_totals;
mod moves;
mod sums;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, params};
use subagents_core::Time;
use subagents_core::event::{Charge, Checkout, Event, Fact, ModelRequest, Origin};
use subagents_core::id::fingerprint;

use self::columns::{CHARGE, insert_charge, read_charge};
use self::moves::Moves;
pub use self::moves::Place;
pub(crate) use self::sums::sum_requests;
use self::sums::{SummedBy, summed_by};
pub use self::usage::{Spender, Spent};
use crate::error::Result;

/// Every time zone's days begin on a quarter of an hour.
pub const PERIOD: i64 = 900_000_000;

// The values of `requests.kind`.
/// An agent's own request.
const OWN: i64 = 0;
/// An agent's copy of another agent's request, which costs nothing more.
const COPY: i64 = 1;
/// What a cost total has and no request explains.
const UNEXPLAINED: i64 = 2;

/// Less than this is only rounding.
const LEAST_USD: f64 = 1e-9;

/// A row of `requests`, without its charge.
struct RequestRow {
    /// The agent's key.
    key: i64,
    id: i64,
    at: Time,
    kind: i64,
    billed_to: Option<i64>,
}

/// An agent's charges within one quarter of an hour, and in one checkout.
struct Period {
    first_at: i64,
    checkout: Option<i64>,
    charges: Vec<Charge>,
}

/// What has to be summed up again before a transaction ends.
#[derive(Default)]
pub(crate) struct Changes {
    pub agents: BTreeSet<i64>,
    cost_totals: BTreeSet<i64>,
    /// By an agent's key, the time of the earliest of its new moves.
    moved: BTreeMap<i64, Time>,
}

impl Changes {
    /// Stores a request or a cost total. Returns whether the event was either.
    pub fn store_if_spending(&mut self, db: &Connection, key: i64, event: &Event) -> Result<bool> {
        match &event.fact {
            Fact::ModelRequest(request) => self.add_request(db, key, event, request)?,
            Fact::CostTotal(cost_total) => {
                let billed_to = hash(&event.from, &cost_total.conversation);
                cost_totals::add(db, key, billed_to, event.at, cost_total)?;
                self.cost_totals.insert(billed_to);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn store_move(
        &mut self,
        db: &Connection,
        key: i64,
        at: Time,
        checkout: Option<&Checkout>,
    ) -> Result<()> {
        moves::add(db, key, at, checkout)?;
        let earliest = self.moved.entry(key).or_insert(at);
        *earliest = at.min(*earliest);
        Ok(())
    }

    fn add_request(
        &mut self,
        db: &Connection,
        key: i64,
        event: &Event,
        request: &ModelRequest,
    ) -> Result<()> {
        let id = match request.id.as_str() {
            "" => hash(&event.from, &format!("{} {}", event.id(), event.at.0)),
            id => hash(&event.from, id),
        };
        let kind = match summed_by(db, id, key)? {
            SummedBy::ThisAgent => return Ok(()),
            SummedBy::AnotherAgent => COPY,
            SummedBy::Nobody => self.claim(db, key, id, event.at)?,
        };
        let billed_to =
            request.billed_to.as_ref().map(|conversation| hash(&event.from, conversation));
        let row = RequestRow { key, id, at: event.at, kind, billed_to };
        insert_request(db, &row, &request.charge)?;
        self.agents.insert(key);
        self.cost_totals.extend(billed_to);
        Ok(())
    }

    /// Returns the kind of an agent's request. The earliest request with an id is the original, in
    /// whatever order they are read, so another agent's later request becomes a copy.
    fn claim(&mut self, db: &Connection, key: i64, id: i64, at: Time) -> Result<i64> {
        let mut later = db.prepare_cached(
            "UPDATE requests SET kind = ?4 WHERE id = ?1 AND key != ?2 AND at > ?3 AND kind = ?5
                 AND NOT EXISTS (SELECT 1 FROM requests WHERE key = ?2 AND id = ?1)
             RETURNING key",
        )?;
        for copy in later.query_map([id, key, at.0, COPY, OWN], |row| row.get(0))? {
            self.agents.insert(copy?);
        }
        let mut others =
            db.prepare_cached("SELECT 1 FROM requests WHERE id = ? AND key != ? AND kind = ?")?;
        Ok(if others.exists([id, key, OWN])? { COPY } else { OWN })
    }

    /// The agents' own rows must be up to date.
    pub fn sum_up(mut self, db: &Connection) -> Result<()> {
        for billed_to in self.cost_totals {
            self.agents.extend(cost_totals::settle(db, billed_to)?);
        }
        for (key, at) in self.moved {
            moves::add_time_with_main(db, key)?;
            self.agents.extend(moves::affected(db, key, at)?);
        }
        for key in self.agents {
            sum_up_agent(db, key)?;
        }
        Ok(())
    }
}

/// Sums up anew the agents that an earlier release counted under their last checkout alone.
pub(crate) fn divide_among_checkouts(db: &Connection) -> Result<()> {
    let mut query = db.prepare(
        "SELECT key, min(at) FROM moves GROUP BY key HAVING count(DISTINCT checkout) > 1",
    )?;
    let moved = query.query_map([], |row| Ok((row.get(0)?, Time(row.get(1)?))))?;
    Changes { moved: moved.collect::<rusqlite::Result<_>>()?, ..Changes::default() }.sum_up(db)
}

/// The hash includes the node, so that a node cannot name a request of this machine's.
fn hash(from: &Origin, id: &str) -> i64 {
    let node = from.node.as_deref().unwrap_or_default();
    fingerprint(&[node, &from.harness, id].map(str::as_bytes)).cast_signed()
}

/// A harness may write a request again as its reply grows, and the latest counts.
fn insert_request(db: &Connection, row: &RequestRow, charge: &Charge) -> Result<()> {
    let query = format!(
        "INSERT INTO requests (key, id, at, kind, billed_to, {CHARGE})
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET ({CHARGE}) = (?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
         WHERE ?10 >= output OR kind = {UNEXPLAINED}"
    );
    insert_charge(db, &query, params![row.key, row.id, row.at.0, row.kind, row.billed_to], charge)
}

/// Whether a charge that is left over from a subtraction is more than rounding.
fn is_significant(rest: &Charge) -> bool {
    rest.tokens.total() > 0 || rest.cost_usd > Some(LEAST_USD)
}

/// What an agent reported beyond its requests, dated when the agent was last heard of.
fn unitemised(db: &Connection, key: i64) -> Result<Option<(i64, Charge)>> {
    let tokens = ["input", "output", "cache_read", "cache_write"]
        .map(|kind| format!("CAST(max(0, agents.{kind} - total(requests.{kind})) AS INTEGER)"))
        .join(", ");
    let query = format!(
        "SELECT last_at, agents.model, '', 0, {tokens}, 0, 0, reported_cost - total(cost), 0
         FROM agents LEFT JOIN requests ON requests.key = agents.key AND kind != {UNEXPLAINED}
         WHERE agents.key = ?"
    );
    let (last_at, mut rest): (Option<i64>, Charge) = db
        .prepare_cached(&query)?
        .query_row([key], |row| Ok((row.get(0)?, read_charge(row, 1)?)))?;
    rest.cost_usd = rest.cost_usd.map(|usd| usd.max(0.0));
    if !is_significant(&rest) {
        return Ok(None);
    }
    Ok(Some((last_at.unwrap_or(0), rest)))
}

/// Writes an agent's rows of `spending` anew, from its requests.
fn sum_up_agent(db: &Connection, key: i64) -> Result<()> {
    let query = format!(
        "SELECT at, kind, billed_to NOT NULL, {CHARGE} FROM requests WHERE key = ? ORDER BY at"
    );
    let moves = Moves::of(db, key)?;
    let mut requests = db.prepare_cached(&query)?;
    let mut rows = requests.query([key])?;
    let mut periods = Vec::new();
    let mut differs_from_reported = false;
    while let Some(row) = rows.next()? {
        let at: i64 = row.get(0)?;
        let kind: i64 = row.get(1)?;
        let is_billed: bool = row.get(2)?;
        let charge = read_charge(row, 3)?;
        differs_from_reported |= kind != OWN || (is_billed && charge.cost_usd.is_some());
        if kind != COPY {
            add_to_periods(&mut periods, at, moves.checkout_at(at), charge);
        }
    }
    if let Some((at, rest)) = unitemised(db, key)? {
        periods.push(Period { first_at: at, checkout: moves.checkout_at(at), charges: vec![rest] });
    }

    let totals = replace_spending(db, key, periods)?;
    let settled = if differs_from_reported { Some(serde_json::to_string(&totals)?) } else { None };
    db.prepare_cached("UPDATE agents SET settled = ? WHERE key = ?")?
        .execute(params![settled, key])?;
    Ok(())
}

/// The charges must come in time order.
fn add_to_periods(periods: &mut Vec<Period>, at: i64, checkout: Option<i64>, charge: Charge) {
    match periods.last_mut() {
        Some(last)
            if last.first_at.div_euclid(PERIOD) == at.div_euclid(PERIOD)
                && last.checkout == checkout =>
        {
            charge.add_to(&mut last.charges);
        }
        _ => periods.push(Period { first_at: at, checkout, charges: vec![charge] }),
    }
}

/// Returns the agent's total at each price.
fn replace_spending(db: &Connection, key: i64, periods: Vec<Period>) -> Result<Vec<Charge>> {
    db.prepare_cached("DELETE FROM spending WHERE key = ?")?.execute([key])?;
    let query = format!(
        "INSERT INTO spending (key, nth, at, checkout, {CHARGE})
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    );
    let mut totals = Vec::new();
    let mut nth = 0_i64;
    for Period { first_at, checkout, charges } in periods {
        for charge in charges {
            insert_charge(db, &query, params![key, nth, first_at, checkout], &charge)?;
            charge.add_to(&mut totals);
            nth += 1;
        }
    }
    Ok(totals)
}
