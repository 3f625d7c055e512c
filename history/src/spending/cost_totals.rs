//! Makes a conversation's agents add up to the harness's own total.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rusqlite::{Connection, params};
use subagents_core::Time;
use subagents_core::event::{Charge, CostTotal};
use subagents_core::id::fingerprint;

use super::columns::{CHARGE, read_charge};
use super::{OWN, RequestRow, UNEXPLAINED, insert_request, is_significant, unitemised};
use crate::error::Result;
use crate::prices::{Prices, Rates, plain};
use crate::store::integer;

/// These prices only weigh one request against another, so the user's own prices do not matter.
static PRICES: LazyLock<Option<Prices>> = LazyLock::new(|| Prices::new("").ok());

struct BilledRequest {
    key: i64,
    id: i64,
    charge: Charge,
}

/// What all the cost totals of one conversation say.
struct Stated {
    /// The key of the agent that reported the latest total.
    main: i64,
    at: Time,
    by_model: BTreeMap<String, Charge>,
}

/// One model's total, divided among its requests.
struct Division {
    /// One for each request, or none if the total has no cost.
    costs: Vec<RequestCost>,
    /// What no request explains.
    rest: Charge,
}

struct RequestCost {
    usd: Option<f64>,
    is_share: bool,
}

pub fn add(
    db: &Connection,
    key: i64,
    billed_to: i64,
    at: Time,
    cost_total: &CostTotal,
) -> Result<()> {
    let tokens = integer(Charge::tokens_of(&cost_total.charges).unwrap_or_default().total());
    db.prepare_cached(
        "INSERT INTO statements VALUES (?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET (at, tokens, charges) = (?4, ?5, ?6) WHERE ?5 > tokens",
    )?
    .execute(params![
        billed_to,
        cost_total.counted_from,
        key,
        at.0,
        tokens,
        serde_json::to_string(&cost_total.charges)?
    ])?;
    Ok(())
}

/// Gives a conversation's requests their costs. Returns the keys of the agents that this affects.
pub fn settle(db: &Connection, billed_to: i64) -> Result<Vec<i64>> {
    let Some(Stated { main, at, by_model }) = stated(db, billed_to)? else { return Ok(Vec::new()) };
    // An earlier release counted a part of the total, and that part would be taken for unexplained.
    if unitemised(db, main)?.is_some() {
        return Ok(Vec::new());
    }

    let requests = billed_requests(db, billed_to)?;
    for (model, total) in by_model {
        let of_model: Vec<_> = requests
            .iter()
            .filter(|request| {
                request.charge.model.as_ref().is_some_and(|name| plain(name) == model)
            })
            .collect();
        let charges: Vec<_> = of_model.iter().map(|request| &request.charge).collect();
        let Division { costs, rest } = divide(&total, &charges, at);
        store_costs(db, &of_model, &costs)?;

        let id = fingerprint(&[&billed_to.to_le_bytes(), model.as_bytes()]).cast_signed();
        if is_significant(&rest) {
            let row = RequestRow { key: main, id, at, kind: UNEXPLAINED, billed_to: None };
            insert_request(db, &row, &rest)?;
        } else {
            db.prepare_cached("DELETE FROM requests WHERE key = ? AND id = ?")?
                .execute([main, id])?;
        }
    }
    Ok(requests.iter().map(|request| request.key).chain([main]).collect())
}

fn stated(db: &Connection, billed_to: i64) -> Result<Option<Stated>> {
    let mut statement = db.prepare_cached(
        "SELECT key, at, charges FROM statements WHERE billed_to = ? ORDER BY at",
    )?;
    let mut rows = statement.query([billed_to])?;
    let mut by_model = BTreeMap::<_, Charge>::new();
    let mut latest = None;
    while let Some(row) = rows.next()? {
        let (main, at, charges): (i64, i64, String) = row.try_into()?;
        latest = Some((main, Time(at)));
        for charge in serde_json::from_str::<Vec<Charge>>(&charges)? {
            let model = plain(charge.model.as_deref().unwrap_or_default());
            by_model.entry(model).and_modify(|sum| sum.add(&charge)).or_insert(charge);
        }
    }
    Ok(latest.map(|(main, at)| Stated { main, at, by_model }))
}

/// In time order.
fn billed_requests(db: &Connection, billed_to: i64) -> Result<Vec<BilledRequest>> {
    let query = format!(
        "SELECT key, id, {CHARGE} FROM requests WHERE billed_to = ? AND kind = {OWN} ORDER BY at"
    );
    let mut statement = db.prepare_cached(&query)?;
    let requests = statement.query_map([billed_to], |row| {
        Ok(BilledRequest { key: row.get(0)?, id: row.get(1)?, charge: read_charge(row, 2)? })
    })?;
    Ok(requests.collect::<rusqlite::Result<_>>()?)
}

fn store_costs(db: &Connection, requests: &[&BilledRequest], costs: &[RequestCost]) -> Result<()> {
    let mut update =
        db.prepare_cached("UPDATE requests SET cost = ?, is_share = ? WHERE key = ? AND id = ?")?;
    for (request, cost) in requests.iter().zip(costs) {
        if cost.usd != request.charge.cost_usd || cost.is_share != request.charge.is_share {
            update.execute(params![cost.usd, cost.is_share, request.key, request.id])?;
        }
    }
    Ok(())
}

/// Divides a total in proportion to the requests' prices. The requests are in time order, and the
/// last of them may have come after the total.
fn divide(total: &Charge, requests: &[&Charge], at: Time) -> Division {
    let mut rest = total.clone();
    let covered = subtract_covered(&mut rest, requests);
    let Some(usd) = total.cost_usd else { return Division { costs: Vec::new(), rest } };

    // The weights are those of the requests, and then that of the rest.
    let all = requests.iter().copied().chain([&rest]);
    let listed: Option<Vec<f64>> = all.clone().map(|charge| listed_price(charge, at)).collect();
    let is_listed = listed.is_some();
    let weights = listed.unwrap_or_else(|| all.map(usual_price).collect());
    let covered_weight: f64 = weights[..covered].iter().sum();
    let whole = covered_weight + weights[requests.len()];
    let factor = if whole > 0.0 { usd / whole } else { 0.0 };
    // Where the listed prices add up to the total, each request's cost is exact.
    let is_share = !is_listed || (factor - 1.0).abs() > 1e-6;

    let mut costs = Vec::with_capacity(requests.len());
    for (index, weight) in weights[..requests.len()].iter().enumerate() {
        costs.push(if index < covered {
            RequestCost { usd: Some(weight * factor), is_share }
        } else if is_listed || whole == 0.0 {
            RequestCost { usd: None, is_share: false }
        } else {
            // A later request with no listed price is estimated at the total's own rate.
            RequestCost { usd: Some(weight * factor), is_share: true }
        });
    }
    rest.cost_usd = Some((usd - covered_weight * factor).max(0.0));
    rest.is_share = is_share && covered > 0;
    Division { costs, rest }
}

/// Takes requests out of `total` for as long as they fit in it. Returns how many did.
fn subtract_covered(total: &mut Charge, requests: &[&Charge]) -> usize {
    let mut covered = 0;
    for request in requests {
        let excess = request.tokens.less(total.tokens);
        if excess.total() > 0 {
            break;
        }
        total.tokens = total.tokens.less(request.tokens);
        total.cache_write_1h = total.cache_write_1h.saturating_sub(request.cache_write_1h);
        total.web_searches = total.web_searches.saturating_sub(request.web_searches);
        covered += 1;
    }
    total.cache_write_1h = total.cache_write_1h.min(total.tokens.cache_write.unwrap_or(0));
    covered
}

fn listed_price(charge: &Charge, at: Time) -> Option<f64> {
    PRICES.as_ref()?.rates(charge, at)?.price(charge)
}

fn usual_price(charge: &Charge) -> f64 {
    Rates::USUAL.price(charge).unwrap_or(0.0)
}
