//! Makes a conversation's agents add up to the harness's own total.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rusqlite::{Connection, params};
use subagents_core::Time;
use subagents_core::event::{Charge, Statement};
use subagents_core::id::fingerprint;

use super::{CHARGE, LEAST_USD, OWN, UNEXPLAINED, insert_request, read_charge, unitemised};
use crate::error::Result;
use crate::prices::{Prices, Rates, plain};
use crate::store::integer;

/// They only weigh one request against another, so the user's own do not matter.
static PRICES: LazyLock<Option<Prices>> = LazyLock::new(|| Prices::new("").ok());

struct Request {
    key: i64,
    id: i64,
    charge: Charge,
}

pub fn add(
    db: &Connection,
    key: i64,
    billed_to: i64,
    at: Time,
    statement: &Statement,
) -> Result<()> {
    let tokens = integer(Charge::tokens_of(&statement.charges).unwrap_or_default().total());
    db.prepare_cached(
        "INSERT INTO statements VALUES (?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET (at, tokens, charges) = (?4, ?5, ?6) WHERE ?5 > tokens",
    )?
    .execute(params![
        billed_to,
        statement.counted_from,
        key,
        at.0,
        tokens,
        serde_json::to_string(&statement.charges)?
    ])?;
    Ok(())
}

/// Gives the keys of the agents whose requests it has priced.
pub fn settle(db: &Connection, billed_to: i64) -> Result<Vec<i64>> {
    let mut statements = db.prepare_cached(
        "SELECT key, at, charges FROM statements WHERE billed_to = ? ORDER BY at",
    )?;
    let (mut rows, mut stated, mut latest) =
        (statements.query([billed_to])?, BTreeMap::<_, Charge>::new(), None);
    while let Some(row) = rows.next()? {
        let (main, at, charges): (i64, i64, String) = row.try_into()?;
        latest = Some((main, Time(at)));
        for charge in serde_json::from_str::<Vec<Charge>>(&charges)? {
            let model = plain(charge.model.as_deref().unwrap_or_default());
            stated.entry(model).and_modify(|sum| sum.add(&charge)).or_insert(charge);
        }
    }
    let Some((main, at)) = latest else { return Ok(Vec::new()) };
    // An earlier release counted part of it, and that part would be taken for unexplained.
    if unitemised(db, main)?.is_some() {
        return Ok(Vec::new());
    }
    let query = format!(
        "SELECT key, id, {CHARGE} FROM requests WHERE billed_to = ? AND kind = {OWN} ORDER BY at"
    );
    let mut requests = db.prepare_cached(&query)?;
    let requests = requests.query_map([billed_to], |row| {
        Ok(Request { key: row.get(0)?, id: row.get(1)?, charge: read_charge(row, 2)? })
    })?;
    let requests: Vec<_> = requests.collect::<rusqlite::Result<_>>()?;

    let mut set_cost =
        db.prepare_cached("UPDATE requests SET cost = ?, is_share = ? WHERE key = ? AND id = ?")?;
    for (model, total) in stated {
        let is_its = |it: &&Request| it.charge.model.as_deref().map(plain).as_ref() == Some(&model);
        let own: Vec<_> = requests.iter().filter(is_its).collect();
        let (costs, rest) = share_out(&total, &Vec::from_iter(own.iter().map(|it| &it.charge)), at);
        for (request, (cost, is_share)) in own.iter().zip(costs) {
            if (cost, is_share) != (request.charge.cost_usd, request.charge.is_share) {
                set_cost.execute(params![cost, is_share, request.key, request.id])?;
            }
        }
        let id = fingerprint(&[&billed_to.to_le_bytes(), model.as_bytes()]).cast_signed();
        if rest.tokens.total() > 0 || rest.cost_usd > Some(LEAST_USD) {
            insert_request(db, (main, id), at, (UNEXPLAINED, None), &rest)?;
        } else {
            db.prepare_cached("DELETE FROM requests WHERE key = ? AND id = ?")?
                .execute([main, id])?;
        }
    }
    Ok(requests.iter().map(|request| request.key).chain([main]).collect())
}

/// Each request's cost and whether it is a mere share, and what is left of one model's total. The
/// requests are in time order, and the last of them may have come after the statement.
fn share_out(total: &Charge, requests: &[&Charge], at: Time) -> (Vec<(Option<f64>, bool)>, Charge) {
    let mut rest = total.clone();
    let mut covers = |request: &Charge| {
        let is_covered = request.tokens.less(rest.tokens).total() == 0;
        if is_covered {
            rest.tokens = rest.tokens.less(request.tokens);
            rest.cache_write_1h = rest.cache_write_1h.saturating_sub(request.cache_write_1h);
            rest.web_searches = rest.web_searches.saturating_sub(request.web_searches);
        }
        is_covered
    };
    let covered = requests.iter().take_while(|request| covers(request)).count();
    rest.cache_write_1h = rest.cache_write_1h.min(rest.tokens.cache_write.unwrap_or(0));

    let Some(usd) = total.cost_usd else { return (Vec::new(), rest) };

    let all = || requests.iter().copied().chain([&rest]);
    let listed: Option<Vec<f64>> = all().map(|it| PRICES.as_ref()?.rates(it, at)?.of(it)).collect();
    let is_listed = listed.is_some();
    let weights =
        listed.unwrap_or_else(|| all().map(|it| Rates::USUAL.of(it).unwrap_or(0.0)).collect());
    let whole = weights[..covered].iter().sum::<f64>() + weights[requests.len()];
    let factor = if whole > 0.0 { usd / whole } else { 0.0 };
    let is_share = !is_listed || (factor - 1.0).abs() > 1e-6;
    let cost = |(nth, weight): (usize, &f64)| match nth < covered {
        true => (Some(weight * factor), is_share),
        false if is_listed || whole == 0.0 => (None, false),
        false => (Some(weight * factor), true),
    };
    let costs = weights[..requests.len()].iter().enumerate().map(cost).collect();
    let left = usd - weights[..covered].iter().sum::<f64>() * factor;
    (costs, Charge { cost_usd: Some(left.max(0.0)), is_share: is_share && covered > 0, ..rest })
}
