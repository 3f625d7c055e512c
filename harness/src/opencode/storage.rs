//! The three ways in which OpenCode has stored sessions, read into one shape: that of version 2.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::database::Database;
use crate::past::{document, inside};
use crate::values::{str_of, unpacked};

pub enum Storage {
    /// Version 2 has the table `session_v2`. Version 1 has `session`, which an upgrade may keep.
    Database(Database),
    /// One JSON file for each session, message and part, before version 1.2.
    Files(PathBuf),
}

impl Storage {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(if path.is_dir() {
            Self::Files(path.to_owned())
        } else {
            Self::Database(Database::open(path)?)
        })
    }

    /// Every session, or the one with this id and its children. Version 2's come first.
    pub fn sessions(&self, around: Option<&str>) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        match self {
            Self::Database(database) => {
                for table in ["session_v2", "session"].into_iter().filter(|it| database.has(it)) {
                    let select = format!("SELECT *, '{table}' AS stored_in FROM {table}");
                    all.extend(match around {
                        Some(id) => database
                            .rows(&format!("{select} WHERE id = ?1 OR parent_id = ?1"), [id])?,
                        None => database.rows(&select, [])?,
                    });
                }
            }
            Self::Files(folder) => {
                let projects = inside(folder.join("session"));
                let has_it = |project: &&PathBuf| {
                    around.is_none_or(|id| project.join(id).with_extension("json").exists())
                };
                for it in projects
                    .iter()
                    .filter(has_it)
                    .flat_map(inside)
                    .filter_map(|file| document(&file).ok())
                {
                    if around.is_none_or(|id| it["id"] == id || it["parentID"] == id) {
                        all.push(json!({
                            "id": it["id"], "parent_id": it["parentID"], "title": it["title"], "directory": it["directory"],
                            "time_created": it["time"]["created"], "time_updated": it["time"]["updated"],
                        }));
                    }
                }
            }
        }
        let mut seen = std::collections::HashSet::new();
        all.retain(|session| seen.insert(str_of(&session["id"]).to_owned()));
        Ok(all)
    }

    /// Each has an `id`, a `type`, and its parts as `content`.
    pub fn messages(&self, session: &Value) -> Result<Vec<Value>> {
        let id = str_of(&session["id"]);
        let joined = |id: &Value, data: Value, parts: Vec<Value>| {
            with(
                with(with(data.clone(), "type", &data["role"]), "id", id),
                "content",
                &parts.into(),
            )
        };
        match self {
            Self::Database(database) if session["stored_in"] == "session_v2" => {
                let rows = database.rows(
                    "SELECT * FROM session_message WHERE session_id = ? ORDER BY seq",
                    [id],
                )?;
                Ok(rows
                    .iter()
                    .map(|row| {
                        with(with(unpacked(&row["data"]), "id", &row["id"]), "type", &row["type"])
                    })
                    .collect())
            }
            Self::Database(database) => {
                let rows = database.rows(
                    "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id",
                    [id],
                )?;
                let message = |row: &Value| {
                    let parts = database.rows(
                        "SELECT data FROM part WHERE message_id = ? ORDER BY id",
                        [str_of(&row["id"])],
                    )?;
                    Ok(joined(
                        &row["id"],
                        unpacked(&row["data"]),
                        parts.iter().map(|it| unpacked(&it["data"])).collect(),
                    ))
                };
                rows.iter().map(message).collect()
            }
            Self::Files(folder) => {
                let message = |file: &PathBuf| {
                    let data = document(file)?;
                    let parts = inside(folder.join("part").join(str_of(&data["id"])));
                    Ok(joined(
                        &data["id"].clone(),
                        data,
                        parts.iter().map(|it| document(it)).collect::<Result<_>>()?,
                    ))
                };
                inside(folder.join("message").join(id)).iter().map(message).collect()
            }
        }
    }
}

fn with(mut object: Value, name: &str, value: &Value) -> Value {
    object.as_object_mut().map(|fields| fields.insert(name.to_owned(), value.clone()));
    object
}
