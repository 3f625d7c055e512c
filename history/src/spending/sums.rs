//! Makes a pruned agent's requests small. Requests at one price, in one checkout and within a
//! quarter of an hour become one row, which counts in every total as they did. Only their ids are
//! kept apart.

use rusqlite::Connection;

use super::moves::Moves;
use super::{PERIOD, UNEXPLAINED};
use crate::error::Result;

/// Whose sums have a request in them.
pub enum SummedBy {
    Nobody,
    ThisAgent,
    AnotherAgent,
}

pub fn summed_by(db: &Connection, id: i64, key: i64) -> Result<SummedBy> {
    let (owners, own): (i64, i64) = db
        .prepare_cached(
            "SELECT count(*), count(*) FILTER (WHERE key = ?) FROM summed_requests WHERE id = ?",
        )?
        .query_row([key, id], |row| row.try_into())?;
    Ok(match (owners, own) {
        (0, _) => SummedBy::Nobody,
        (_, 0) => SummedBy::AnotherAgent,
        _ => SummedBy::ThisAgent,
    })
}

/// A sum takes the id and the time of its earliest request.
pub fn sum_requests(db: &Connection, key: i64) -> Result<()> {
    let in_group = "key = ?1 AND id IN (SELECT value FROM json_each(?2))";
    let remember = format!(
        "INSERT OR IGNORE INTO summed_requests SELECT id, key FROM requests WHERE {in_group}"
    );
    // `total` cannot overflow as `sum` can, but would make 0 of a count that is unknown.
    let columns =
        ["input", "output", "cache_read", "cache_write", "cache_write_1h", "web_searches"];
    let totals =
        columns.map(|name| format!("iif(count({name}) > 0, CAST(total({name}) AS INTEGER), NULL)"));
    let add_up = format!(
        "UPDATE requests SET ({}, cost) = (SELECT {}, sum(cost) FROM requests WHERE {in_group})
         WHERE key = ?1 AND id = ?3",
        columns.join(", "),
        totals.join(", ")
    );
    let remove_others = format!("DELETE FROM requests WHERE {in_group} AND id != ?3");

    for sum in groups(db, key)? {
        db.prepare_cached(&remember)?.execute((key, &sum.ids))?;
        db.prepare_cached(&add_up)?.execute((key, &sum.ids, sum.earliest))?;
        db.prepare_cached(&remove_others)?.execute((key, &sum.ids, sum.earliest))?;
    }
    Ok(())
}

struct Group {
    earliest: i64,
    /// A JSON list.
    ids: String,
}

/// Requests that came after their cost total stay apart from the covered ones. A request that
/// is alone stays as it is, since it may be a harness's own sum, which grows on a resume.
fn groups(db: &Connection, key: i64) -> Result<Vec<Group>> {
    // Beside `min`, SQLite takes a bare column from the row that has the minimum.
    let query = format!(
        "SELECT id, json_group_array(id), min(at) FROM requests
         WHERE key = ?1 AND kind != {UNEXPLAINED}
         GROUP BY at / {PERIOD}, kind, billed_to, model, tier, prompt_over, cost IS NULL, is_share,
             at > (SELECT max(at) FROM statements WHERE statements.billed_to = requests.billed_to),
             (SELECT count(*) FROM json_each(?2) WHERE value <= at)
         HAVING count(*) > 1"
    );
    let moved_at = serde_json::to_string(&Moves::of(db, key)?.times())?;
    let mut statement = db.prepare_cached(&query)?;
    let groups = statement
        .query_map((key, moved_at), |row| Ok(Group { earliest: row.get(0)?, ids: row.get(1)? }))?;
    Ok(groups.collect::<rusqlite::Result<_>>()?)
}
