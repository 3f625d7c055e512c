//! JSON settings, which may have comments and trailing commas.

use anyhow::{Context, Result, anyhow, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;
use subagents_files::{Edit, NAME};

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

pub(super) fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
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
        for item in self.find(&top) {
            item.remove();
        }
        Ok(root.to_string())
    }
}

/// Of two members with one name, the last counts.
pub(super) fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(name))
}

pub(super) fn object(parent: &CstObject, name: &str) -> Result<CstObject> {
    let member = container(parent, name, CstInputValue::Object(Vec::new()));
    member.object_value().map_or_else(|| refuse(&member, "an object"), Ok)
}

pub(super) fn list(parent: &CstObject, name: &str) -> Result<CstArray> {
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

pub(super) fn input(value: &Value) -> CstInputValue {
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
