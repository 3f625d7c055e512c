//! JSON settings, which may have comments and trailing commas.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

use super::Edit;
use crate::setup::{NAME, hook_command};

/// The end of every hook command of ours.
pub const HARMLESS: &str = " 2>/dev/null || true";

const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let root = CstRootNode::parse(text, &DIALECT).map_err(|error| {
        anyhow!(
            "line {}, column {}: {}",
            error.line_display(),
            error.column_display(),
            error.kind()
        )
    })?;
    let top =
        root.object_value_or_create().context("line 1: the settings must be a JSON object")?;
    Ok((root, top))
}

pub fn value(text: &str) -> Result<Value> {
    let (_root, top) = parse(text)?;
    Ok(top.to_serde_value().unwrap_or_default())
}

/// `{"hooks": {EVENT: [{"hooks": [{"type": "command", …}]}]}}`, which several harnesses share.
pub struct Hooks {
    harness: &'static str,
    wanted: Vec<(&'static str, Value)>,
}

impl Hooks {
    /// `timeout` gives each event's limit, in the harness's own unit.
    pub fn new(
        bridge: &Path,
        harness: &'static str,
        events: &[&'static str],
        timeout: fn(&str) -> u64,
    ) -> Self {
        let command = hook_command(bridge, harness);
        let hook =
            |event| json!({"type": "command", "command": command, "timeout": timeout(event)});
        Self { harness, wanted: events.iter().map(|event| (*event, hook(event))).collect() }
    }

    /// Whether a hook runs the bridge, from whatever path, be it written by set-up or by hand.
    pub fn is_ours(hook: &Value, harness: &str) -> bool {
        let Some(command) = hook["command"].as_str() else { return false };
        let by_setup = command.ends_with(HARMLESS);
        match &shlex::split(command.trim_end_matches(HARMLESS)).unwrap_or_default()[..] {
            [program, verb, name] => {
                verb == "hook"
                    && name.eq_ignore_ascii_case(harness)
                    && (by_setup || Path::new(program).ends_with(NAME))
            }
            _ => false,
        }
    }

    /// Takes our hooks out of one event, but for one that is `wanted` or is made so, in its
    /// place. Says whether it kept one.
    fn sweep(&self, event: &CstObjectProp, wanted: Option<&Value>) -> bool {
        let mut kept = false;
        let groups = event.array_value().map(|groups| groups.elements()).unwrap_or_default();
        for group in &groups {
            let Some(hooks) = group.as_object().and_then(|group| group.array_value("hooks")) else {
                continue;
            };
            for hook in hooks.elements().iter().filter_map(CstNode::as_object) {
                let found = hook.to_serde_value().unwrap_or_default();
                if !Self::is_ours(&found, self.harness) {
                    continue;
                }
                match wanted.filter(|_| !std::mem::replace(&mut kept, true)) {
                    Some(wanted) if *wanted == found => {}
                    Some(wanted) => _ = hook.replace_with(input(wanted)),
                    None if hooks.elements().len() == 1 => group.clone().remove(),
                    None => hook.remove(),
                }
            }
        }
        if !groups.is_empty() && event.array_value().is_some_and(|left| left.elements().is_empty())
        {
            event.clone().remove();
        }
        kept
    }
}

impl Edit for Hooks {
    fn add(&self, text: &str) -> Result<String> {
        let (root, top) = parse(text)?;
        let events = object(&top, "hooks")?;
        for event in events.properties() {
            if !self.wanted.iter().any(|(name, _)| event.decoded_name().as_deref() == Some(name)) {
                self.sweep(&event, None);
            }
        }
        for (name, hook) in &self.wanted {
            if !member(&events, name).is_some_and(|event| self.sweep(&event, Some(hook))) {
                list(&events, name)?.append(input(&json!({"hooks": [hook]})));
            }
        }
        Ok(root.to_string())
    }

    fn remove(&self, text: &str) -> Result<String> {
        if !text.contains(" hook ") {
            return Ok(text.to_owned());
        }
        let (root, top) = parse(text)?;
        let Some(hooks) = member(&top, "hooks") else { return Ok(text.to_owned()) };
        let events = || hooks.object_value().map(|events| events.properties()).unwrap_or_default();
        let had_any = !events().is_empty();
        events().iter().for_each(|event| _ = self.sweep(event, None));
        if had_any && events().is_empty() && !hooks.to_string().contains('/') {
            hooks.remove();
        }
        Ok(root.to_string())
    }
}

/// One string in a list at the top level.
pub struct Listed {
    pub list: &'static str,
    pub item: &'static str,
}

impl Listed {
    fn find(&self, top: &CstObject) -> Vec<CstNode> {
        let items = member(top, self.list).and_then(|list| list.array_value());
        let items = items.map(|items| items.elements()).unwrap_or_default().into_iter();
        items.filter(|item| item.to_serde_value().is_some_and(|item| item == self.item)).collect()
    }
}

impl Edit for Listed {
    fn add(&self, text: &str) -> Result<String> {
        let (root, top) = parse(text)?;
        if self.find(&top).is_empty() {
            list(&top, self.list)?.append(self.item.into());
        }
        Ok(root.to_string())
    }

    fn remove(&self, text: &str) -> Result<String> {
        if !text.contains(NAME) {
            return Ok(text.to_owned());
        }
        let (root, top) = parse(text)?;
        self.find(&top).into_iter().for_each(CstNode::remove);
        Ok(root.to_string())
    }
}

/// Of two members with one name, the last counts.
fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(name))
}

fn object(parent: &CstObject, name: &str) -> Result<CstObject> {
    let member = container(parent, name, CstInputValue::Object(Vec::new()));
    member.object_value().map_or_else(|| refuse(&member, "an object"), Ok)
}

fn list(parent: &CstObject, name: &str) -> Result<CstArray> {
    let member = container(parent, name, CstInputValue::Array(Vec::new()));
    member.array_value().map_or_else(|| refuse(&member, "a list"), Ok)
}

/// The member, which is made `empty` if it is absent or null.
fn container(parent: &CstObject, name: &str, empty: CstInputValue) -> CstObjectProp {
    let Some(member) = member(parent, name) else { return parent.append(name, empty) };
    if member.value().is_some_and(|value| value.as_null_keyword().is_some()) {
        member.set_value(empty);
    }
    member
}

fn refuse<T>(member: &CstObjectProp, kind: &str) -> Result<T> {
    let path: Vec<_> =
        member.ancestors().filter_map(|node| node.as_object_prop()?.decoded_name()).collect();
    let place: String = path.iter().rev().map(|name| format!("{name}.")).collect();
    bail!("`{place}{}` must be {kind}", member.decoded_name().unwrap_or_default())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
