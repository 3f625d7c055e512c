//! One name in a list two levels down a YAML file. A second parser checks each edit.

use anyhow::{Context, Result, bail};
use serde_norway::{Mapping, Value};
use yaml_edit::{Sequence, YamlFile, YamlNode};

use super::{Edit, newline_of};

pub struct Listed {
    pub section: &'static str,
    pub list: &'static str,
    pub item: &'static str,
}

pub fn value(text: &str) -> Result<Value> {
    Ok(serde_norway::from_str(text)?)
}

impl Listed {
    /// The document with the list taken out, and the list.
    fn split(&self, text: &str) -> Result<(Value, Vec<Value>)> {
        let Self { section, list, .. } = *self;
        let mut document = value(text)?;
        let top = mapping(&mut document).context("line 1: the settings must be a YAML mapping")?;
        let inner = mapping(top.entry(section.into()).or_insert(Value::Null));
        let inner = inner.with_context(|| format!("`{section}` must be a mapping"))?;
        let items = match inner.remove(list) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Sequence(items)) => items,
            Some(_) => bail!("`{section}.{list}` must be a list"),
        };
        Ok((document, items))
    }

    /// Lets `change` edit the list, which is made if need be. Nothing else may change meaning.
    fn edit(&self, text: &str, listed: bool, change: impl Fn(Sequence)) -> Result<String> {
        let Self { section, list, item } = *self;
        let read = |text: &str| -> Result<_> {
            let (rest, mut items) = self.split(text)?;
            let is_listed = items.extract_if(.., |other| other == item).count() > 0;
            Ok((is_listed, rest, items))
        };
        let (is_listed, rest, others) = read(text)?;
        if is_listed == listed {
            return Ok(text.to_owned());
        }
        let edited = || {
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
        };
        let (wanted, how) = ((listed, rest, others), if listed { "add" } else { "remove" });
        let unsafe_to_edit = "is written in a way that cannot be edited safely";
        let edited = edited().filter(|edited| read(edited).is_ok_and(|found| found == wanted));
        edited
            .with_context(|| format!("`{section}.{list}` {unsafe_to_edit}; {how} `{item}` by hand"))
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
        let is_ours = |it: YamlNode| it.as_scalar().is_some_and(|it| it.as_string() == self.item);
        self.edit(text, false, |list| {
            let ours = (0..list.len()).rev().filter(|at| list.get(*at).is_some_and(is_ours));
            ours.for_each(|at| _ = list.remove(at));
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
