//! One snapshot document, checked field by field so that an error can name its place.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use subagents_core::event::Status;
use subagents_core::text;
use subagents_harness::check_id;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    pub agents: Vec<Child>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Child {
    pub id: String,
    pub status: Status,
    pub name: Option<String>,
    pub activity: Option<String>,
    pub parent: Option<String>,
}

pub fn parse(document: &Value) -> Result<Snapshot> {
    ensure!(document.is_object(), r#"a snapshot is an object such as {{"agents": []}}"#);
    let agents = field(document, "agents").context("`agents` is missing")?;
    let agents = agents.as_array().context("`agents` is not an array")?;
    let mut snapshot = Snapshot::default();
    for (index, value) in agents.iter().enumerate() {
        let child = parse_child(value).map_err(|error| anyhow!("agents[{index}]{error:#}"))?;
        snapshot.agents.push(child);
    }
    Ok(snapshot)
}

/// An error's text is written to follow `agents[N]`.
fn parse_child(value: &Value) -> Result<Child> {
    ensure!(value.is_object(), " is not an object");
    let id = scalar(value, "id")?.context(".id is missing")?;
    check_id(&id).context(".id")?;
    let status = scalar(value, "status")?.context(".status is missing")?;
    Ok(Child {
        id,
        status: parse_status(&status).context(".status")?,
        name: scalar(value, "name")?.as_deref().map(text::label),
        activity: scalar(value, "activity")?.as_deref().map(text::label),
        parent: scalar(value, "parent")?.filter(|parent| !parent.is_empty()),
    })
}

fn parse_status(word: &str) -> Result<Status> {
    match word.trim().to_lowercase().as_str() {
        "running" => Ok(Status::Running),
        "waiting" => Ok(Status::Waiting),
        "idle" => Ok(Status::Idle),
        _ => bail!(
            "`{}` is not running, waiting or idle; leave a child out to end it",
            text::label(word)
        ),
    }
}

/// A field by its name in any letter case. `null` counts as absent.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let fields = object.as_object()?;
    let value = match fields.get(name) {
        Some(value) => value,
        None => fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1,
    };
    if value.is_null() { None } else { Some(value) }
}

fn scalar(object: &Value, name: &str) -> Result<Option<String>> {
    match field(object, name) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone())),
        Some(Value::Number(number)) => {
            Ok(Some(number.to_string().trim_end_matches(".0").to_owned()))
        }
        Some(_) => bail!(".{name} is neither text nor a number"),
    }
}
