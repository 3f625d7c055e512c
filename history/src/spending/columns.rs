//! A `Charge` as columns, which the tables of requests and of spending share.

use rusqlite::functions::Context;
use rusqlite::types::{FromSql, ToSql};
use rusqlite::{Connection, Row, params};
use subagents_core::event::{Charge, Tokens};

use crate::error::Result;
use crate::store::integer;

pub const CHARGE: &str = "model, tier, prompt_over, input, output, cache_read, cache_write, \
    cache_write_1h, web_searches, cost, is_share";
pub const CHARGE_COUNT: i32 = 11;

/// Values by their index: the columns of a row, or the arguments of an SQL function.
pub trait Values {
    fn value<T: FromSql>(&self, index: usize) -> rusqlite::Result<T>;

    fn count(&self, index: usize) -> rusqlite::Result<Option<u64>> {
        Ok(self.value::<Option<i64>>(index)?.map(i64::unsigned_abs))
    }
}

impl Values for Row<'_> {
    fn value<T: FromSql>(&self, index: usize) -> rusqlite::Result<T> {
        self.get(index)
    }
}

impl Values for Context<'_> {
    fn value<T: FromSql>(&self, index: usize) -> rusqlite::Result<T> {
        self.get(index)
    }
}

/// Reads the columns of `CHARGE`, which begin at the index `first`.
pub fn read_charge(values: &impl Values, first: usize) -> rusqlite::Result<Charge> {
    Ok(Charge {
        model: values.value(first)?,
        tier: values.value(first + 1)?,
        prompt_over: values.count(first + 2)?.unwrap_or(0),
        tokens: Tokens {
            input: values.count(first + 3)?,
            output: values.count(first + 4)?,
            cache_read: values.count(first + 5)?,
            cache_write: values.count(first + 6)?,
        },
        cache_write_1h: values.count(first + 7)?.unwrap_or(0),
        web_searches: values.count(first + 8)?.unwrap_or(0),
        cost_usd: values.value(first + 9)?,
        is_share: values.value(first + 10)?,
    })
}

/// Runs a query whose parameters are `leading` and then the columns of `CHARGE`.
pub fn insert_charge(
    db: &Connection,
    query: &str,
    leading: &[&dyn ToSql],
    charge: &Charge,
) -> Result<()> {
    let columns = params![
        charge.model,
        charge.tier,
        integer(charge.prompt_over),
        charge.tokens.input.map(integer),
        charge.tokens.output.map(integer),
        charge.tokens.cache_read.map(integer),
        charge.tokens.cache_write.map(integer),
        integer(charge.cache_write_1h),
        integer(charge.web_searches),
        charge.cost_usd,
        charge.is_share
    ];
    db.prepare_cached(query)?.execute([leading, columns].concat().as_slice())?;
    Ok(())
}
