//! One name in a list two levels down a YAML file. A second parser checks each edit.

use anyhow::{Context, Result, bail};
use serde_norway::{Mapping, Value};
use subagents_files::Edit;
use subagents_files::text::newline_of;
use yaml_edit::{Sequence, YamlFile, YamlNode};

pub struct Listed {
    pub section: &'static str,
    pub list: &'static str,
    pub item: &'static str,
}

pub fn value(text: &str) -> Result<Value> {
    Ok(serde_norway::from_str(text)?)
}

/// What a file means, with our item told apart from all else.
#[derive(PartialEq)]
struct Meaning {
    is_listed: bool,
    other_items: Vec<Value>,
    /// The document without the list.
    rest: Value,
}

impl Listed {
    fn meaning(&self, text: &str) -> Result<Meaning> {
        let Self { section, list, .. } = *self;
        let mut document = value(text)?;
        let top = mapping(&mut document).context("line 1: the settings must be a YAML mapping")?;
        let inner = mapping(top.entry(section.into()).or_insert(Value::Null));
        let inner = inner.with_context(|| format!("`{section}` must be a mapping"))?;
        let mut items = match inner.remove(list) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Sequence(items)) => items,
            Some(_) => bail!("`{section}.{list}` must be a list"),
        };
        let is_listed = items.extract_if(.., |other| other == self.item).count() > 0;
        Ok(Meaning { is_listed, other_items: items, rest: document })
    }

    /// Has `change` edit the list, and checks that nothing else has changed its meaning.
    fn edit(&self, text: &str, is_listed: bool, change: impl Fn(Sequence)) -> Result<String> {
        let before = self.meaning(text)?;
        if before.is_listed == is_listed {
            return Ok(text.to_owned());
        }

        let wanted = Meaning { is_listed, ..before };
        if let Some(edited) = self.edit_unchecked(text, change)
            && self.meaning(&edited).is_ok_and(|found| found == wanted)
        {
            return Ok(edited);
        }

        let Self { section, list, item } = *self;
        let verb = if is_listed { "add" } else { "remove" };
        bail!(
            "`{section}.{list}` is written in a way that cannot be edited safely; \
             {verb} `{item}` by hand"
        )
    }

    /// Makes the list if there is none.
    fn edit_unchecked(&self, text: &str, change: impl Fn(Sequence)) -> Option<String> {
        let Self { section, list, .. } = *self;
        let file: YamlFile = text.parse().ok()?;
        let top = file.ensure_document().as_mapping()?;
        if top.get_mapping(section).is_none() {
            top.set(section, yaml_edit::Mapping::new());
        }
        let inner = top.get_mapping(section)?;
        if inner.get_sequence(list).is_none() {
            inner.set(list, Sequence::new_flow());
        }

        change(inner.get_sequence(list)?);
        Some(file.to_string().replace("\r\n", "\n").replace('\n', newline_of(text)))
    }

    fn is_our_item(&self, node: &YamlNode) -> bool {
        node.as_scalar().is_some_and(|scalar| scalar.as_string() == self.item)
    }
}

impl Edit for Listed {
    fn add(&self, text: &str) -> Result<String> {
        self.edit(text, true, |list| list.push(self.item))
    }

    fn remove(&self, text: &str) -> Result<String> {
        if !text.contains(self.item) {
            return Ok(text.to_owned());
        }
        self.edit(text, false, |list| {
            for index in (0..list.len()).rev() {
                if list.get(index).is_some_and(|node| self.is_our_item(&node)) {
                    list.remove(index);
                }
            }
        })
    }
}

fn mapping(value: &mut Value) -> Option<&mut Mapping> {
    if value.is_null() {
        *value = Mapping::new().into();
    }
    value.as_mapping_mut()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_removed_from_its_own_list_alone() {
        let listed = Listed { section: "plugins", list: "enabled", item: "ours" };
        let before = "plugins:\n  enabled:\n    - ours-too\n  trusted:\n    - ours\n";
        let added = listed.add(before).unwrap();
        assert_ne!(added, before);
        assert_eq!(listed.remove(&added).unwrap(), before);
    }
}
