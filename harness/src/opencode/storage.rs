//! The three ways in which OpenCode has stored sessions, read into one shape: that of version 2.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::database::Database;
use crate::past::{document, list_folder};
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
        let mut sessions = match self {
            Self::Database(database) => sessions_in_database(database, around)?,
            Self::Files(folder) => sessions_in_files(folder, around),
        };
        let mut seen = HashSet::new();
        sessions.retain(|session| seen.insert(str_of(&session["id"]).to_owned()));
        Ok(sessions)
    }

    /// Each message has an `id`, a `type`, and its parts as `content`.
    pub fn messages(&self, session: &Value) -> Result<Vec<Value>> {
        let id = str_of(&session["id"]);
        match self {
            Self::Database(database) if session["stored_in"] == "session_v2" => {
                v2_messages(database, id)
            }
            Self::Database(database) => v1_messages(database, id),
            Self::Files(folder) => messages_in_files(folder, id),
        }
    }
}

fn sessions_in_database(database: &Database, around: Option<&str>) -> Result<Vec<Value>> {
    let mut sessions = Vec::new();
    for table in ["session_v2", "session"] {
        if !database.has(table) {
            continue;
        }
        let select = format!("SELECT *, '{table}' AS stored_in FROM {table}");
        sessions.extend(match around {
            Some(id) => {
                database.rows(&format!("{select} WHERE id = ?1 OR parent_id = ?1"), [id])?
            }
            None => database.rows(&select, [])?,
        });
    }
    Ok(sessions)
}

fn sessions_in_files(folder: &Path, around: Option<&str>) -> Vec<Value> {
    let mut projects = list_folder(folder.join("session"));
    if let Some(id) = around {
        projects.retain(|project| project.join(id).with_extension("json").exists());
    }

    let mut sessions = Vec::new();
    for file in projects.iter().flat_map(list_folder) {
        let Ok(session) = document(&file) else { continue };
        if around.is_none_or(|id| session["id"] == id || session["parentID"] == id) {
            sessions.push(json!({
                "id": session["id"],
                "parent_id": session["parentID"],
                "title": session["title"],
                "directory": session["directory"],
                "time_created": session["time"]["created"],
                "time_updated": session["time"]["updated"],
            }));
        }
    }
    sessions
}

fn v2_messages(database: &Database, session: &str) -> Result<Vec<Value>> {
    let query = "SELECT * FROM session_message WHERE session_id = ? ORDER BY seq";
    let mut messages = Vec::new();
    for row in database.rows(query, [session])? {
        let mut message = unpacked(&row["data"]);
        set(&mut message, "id", row["id"].clone());
        set(&mut message, "type", row["type"].clone());
        messages.push(message);
    }
    Ok(messages)
}

fn v1_messages(database: &Database, session: &str) -> Result<Vec<Value>> {
    let query = "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id";
    let parts_query = "SELECT data FROM part WHERE message_id = ? ORDER BY id";
    let mut messages = Vec::new();
    for row in database.rows(query, [session])? {
        let parts = database.rows(parts_query, [str_of(&row["id"])])?;
        let parts = parts.iter().map(|part| unpacked(&part["data"])).collect();
        messages.push(in_v2_shape(row["id"].clone(), unpacked(&row["data"]), parts));
    }
    Ok(messages)
}

fn messages_in_files(folder: &Path, session: &str) -> Result<Vec<Value>> {
    let mut messages = Vec::new();
    for file in list_folder(folder.join("message").join(session)) {
        let message = document(&file)?;
        let part_files = list_folder(folder.join("part").join(str_of(&message["id"])));
        let parts = part_files.iter().map(|file| document(file)).collect::<Result<_>>()?;
        messages.push(in_v2_shape(message["id"].clone(), message, parts));
    }
    Ok(messages)
}

fn in_v2_shape(id: Value, mut message: Value, parts: Vec<Value>) -> Value {
    let role = message["role"].clone();
    set(&mut message, "type", role);
    set(&mut message, "id", id);
    set(&mut message, "content", parts.into());
    message
}

/// Leaves anything but an object alone, where indexing would panic.
fn set(object: &mut Value, name: &str, value: Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(name.to_owned(), value);
    }
}
