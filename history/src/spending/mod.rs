//! What was spent: each request once, and their sums.

mod statements;
mod sums;
mod usage;

use std::collections::BTreeSet;

use rusqlite::types::ToSql;
use rusqlite::{Connection, Row, params};
use subagents_core::Time;
use subagents_core::event::{Charge, Event, Fact, ModelRequest, Origin, Tokens};
use subagents_core::id::fingerprint;

pub(crate) use self::sums::sum_requests;
use self::sums::{SummedBy, summed_by};
pub use self::usage::{Spender, Spent};
use crate::error::Result;
use crate::store::integer;

/// Every time zone's days begin on a quarter of an hour.
pub const PERIOD: i64 = 900_000_000;
/// The columns of a `Charge`.
const CHARGE: &str = "model, tier, prompt_over, input, output, cache_read, cache_write, cache_write_1h, web_searches, cost, is_share";
const OWN: i64 = 0;
const COPY: i64 = 1;
const UNEXPLAINED: i64 = 2;
/// Less than this is only rounding.
const LEAST_USD: f64 = 1e-9;

/// What has to be summed up again before a transaction ends.
#[derive(Default)]
pub(crate) struct Changes {
    pub agents: BTreeSet<i64>,
    statements: BTreeSet<i64>,
}

impl Changes {
    /// Says whether the event was about spending.
    pub fn take(&mut self, db: &Connection, key: i64, event: &Event) -> Result<bool> {
        match &event.fact {
            Fact::Request(request) => self.add_request(db, key, event, request)?,
            Fact::Statement(statement) => {
                let billed_to = hash(&event.from, &statement.conversation);
                statements::add(db, key, billed_to, event.at, statement)?;
                self.statements.insert(billed_to);
            }
            _ => return Ok(false),
        }
        Ok(true)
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
        insert_request(db, (key, id), event.at, (kind, billed_to), &request.charge)?;
        self.agents.insert(key);
        self.statements.extend(billed_to);
        Ok(())
    }

    /// Gives the kind of an agent's request. The earliest is the original, in whatever order they
    /// are read, so a later one of another agent's becomes a copy.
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
        for billed_to in self.statements {
            self.agents.extend(statements::settle(db, billed_to)?);
        }
        self.agents.into_iter().try_for_each(|key| sum_up_agent(db, key))
    }
}

/// A node cannot name a request of this machine's.
fn hash(from: &Origin, id: &str) -> i64 {
    let node = from.node.as_deref().unwrap_or_default();
    fingerprint(&[node, &from.harness, id].map(str::as_bytes)).cast_signed()
}

/// A harness may write a request again as its reply grows, and the latest counts.
fn insert_request(
    db: &Connection,
    (key, id): (i64, i64),
    at: Time,
    (kind, billed_to): (i64, Option<i64>),
    charge: &Charge,
) -> Result<()> {
    let query = format!(
        "INSERT INTO requests (key, id, at, kind, billed_to, {CHARGE}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET ({CHARGE}) = (?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
         WHERE ?10 >= output OR kind = {UNEXPLAINED}"
    );
    insert(db, &query, params![key, id, at.0, kind, billed_to], charge)
}

fn insert(db: &Connection, query: &str, first: &[&dyn ToSql], charge: &Charge) -> Result<()> {
    let Tokens { input, output, cache_read, cache_write } = charge.tokens;
    let [input, output, cache_read, cache_write] =
        [input, output, cache_read, cache_write].map(|it| it.map(integer));
    let [over, for_an_hour, searches] =
        [charge.prompt_over, charge.cache_write_1h, charge.web_searches].map(integer);
    let Charge { model, tier, cost_usd, is_share, .. } = charge;
    let rest = params![
        model,
        tier,
        over,
        input,
        output,
        cache_read,
        cache_write,
        for_an_hour,
        searches,
        cost_usd,
        is_share
    ];
    db.prepare_cached(query)?.execute(&*[first, rest].concat())?;
    Ok(())
}

/// From the columns of `CHARGE`, which begin at `first`.
fn read_charge(row: &Row, first: usize) -> rusqlite::Result<Charge> {
    let count =
        |at: usize| row.get::<_, Option<i64>>(first + at).map(|it| it.map(i64::unsigned_abs));
    Ok(Charge {
        model: row.get(first)?,
        tier: row.get(first + 1)?,
        prompt_over: count(2)?.unwrap_or(0),
        tokens: Tokens {
            input: count(3)?,
            output: count(4)?,
            cache_read: count(5)?,
            cache_write: count(6)?,
        },
        cache_write_1h: count(7)?.unwrap_or(0),
        web_searches: count(8)?.unwrap_or(0),
        cost_usd: row.get(first + 9)?,
        is_share: row.get(first + 10)?,
    })
}

/// What an agent reported beyond its requests, and when it was last heard of.
fn unitemised(db: &Connection, key: i64) -> Result<Option<(i64, Charge)>> {
    let query = format!(
        "SELECT last_at, agents.model, '', 0, {}, 0, 0, reported_cost - total(cost), 0
         FROM agents LEFT JOIN requests ON requests.key = agents.key AND kind != {UNEXPLAINED}
         WHERE agents.key = ?",
        ["input", "output", "cache_read", "cache_write"]
            .map(|kind| format!("CAST(max(0, agents.{kind} - total(requests.{kind})) AS INTEGER)"))
            .join(", ")
    );
    let read = |row: &Row| Ok((row.get::<_, Option<i64>>(0)?.unwrap_or(0), read_charge(row, 1)?));
    let (at, mut rest) = db.prepare_cached(&query)?.query_row([key], read)?;
    rest.cost_usd = rest.cost_usd.map(|usd| usd.max(0.0));
    Ok((rest.tokens.total() > 0 || rest.cost_usd > Some(LEAST_USD)).then_some((at, rest)))
}

fn sum_up_agent(db: &Connection, key: i64) -> Result<()> {
    let query = format!(
        "SELECT at, kind, billed_to NOT NULL, {CHARGE} FROM requests WHERE key = ? ORDER BY at"
    );
    let mut requests = db.prepare_cached(&query)?;
    let (mut rows, mut periods, mut is_settled) =
        (requests.query([key])?, Vec::<(i64, Vec<Charge>)>::new(), false);
    while let Some(row) = rows.next()? {
        let (at, kind, is_billed): (i64, i64, bool) = (row.get(0)?, row.get(1)?, row.get(2)?);
        let charge = read_charge(row, 3)?;
        is_settled |= kind != OWN || is_billed && charge.cost_usd.is_some();
        match periods.last_mut() {
            _ if kind == COPY => {}
            Some((first, charges)) if first.div_euclid(PERIOD) == at.div_euclid(PERIOD) => {
                charge.add_to(charges);
            }
            _ => periods.push((at, vec![charge])),
        }
    }
    periods.extend(unitemised(db, key)?.map(|(at, rest)| (at, vec![rest])));

    db.prepare_cached("DELETE FROM spending WHERE key = ?")?.execute([key])?;
    let query = format!(
        "INSERT INTO spending (key, nth, at, {CHARGE}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    );
    let mut all = Vec::new();
    let dated =
        periods.into_iter().flat_map(|(at, charges)| charges.into_iter().map(move |it| (at, it)));
    for ((at, charge), nth) in dated.zip(0_i64..) {
        insert(db, &query, params![key, nth, at], &charge)?;
        charge.add_to(&mut all);
    }
    let settled = is_settled.then(|| serde_json::to_string(&all)).transpose()?;
    db.prepare_cached("UPDATE agents SET settled = ? WHERE key = ?")?
        .execute(params![settled, key])?;
    Ok(())
}
