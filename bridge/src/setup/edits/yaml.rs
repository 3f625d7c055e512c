//! One name in a list two levels down a YAML file. No YAML library keeps comments, so small
//! text edits are tried in turn, and the one that a parser reads as intended is taken.

use anyhow::{Context, Result, bail};
use serde_norway::{Mapping, Value};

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

    /// The first candidate in which the item is `listed` or not, and nothing else has changed.
    fn choose(&self, text: &str, listed: bool, candidates: Vec<String>) -> Result<String> {
        let read = |text: &str| -> Result<_> {
            let (rest, mut items) = self.split(text)?;
            let is_listed = items.iter().any(|item| item == self.item);
            items.retain(|item| item != self.item);
            Ok((is_listed, rest, items))
        };
        let (_, rest, others) = read(text)?;
        let wanted = (listed, rest, others);
        let Self { section, list, item } = self;
        let how = if listed { "add" } else { "remove" };
        ([text.to_owned()].into_iter().chain(candidates))
            .find(|candidate| read(candidate).is_ok_and(|found| found == wanted))
            .with_context(|| format!("`{section}.{list}` is written in a way that cannot be edited safely; {how} `{item}` by hand"))
    }
}

impl Edit for Listed {
    fn add(&self, text: &str) -> Result<String> {
        let Self { section, list, item } = *self;
        let newline = newline_of(text);
        let insert = |at: usize, new: String| {
            let open_line = at == text.len() && !text.is_empty() && !text.ends_with('\n');
            let gap = if open_line { newline } else { "" };
            [&text[..at], gap, &new.replace('\n', newline), &text[at..]].concat()
        };
        let mut candidates = Vec::new();
        for (at, key) in text.match_indices(list).chain(text.match_indices(section)) {
            let (line, rest) = (text[..at].rfind('\n').map_or(0, |end| end + 1), &text[at..]);
            let next_line = rest.find('\n').map_or(text.len(), |end| at + end + 1);
            let entry = if key == list { format!("- {item}") } else { format!("{list}: [{item}]") };
            let deeper = format!("{}  ", indent(&text[line..]));
            let below = text[next_line..]
                .lines()
                .find(|line| !matches!(line.trim().chars().next(), None | Some('#')));
            for indent in below.map(indent).into_iter().chain([deeper.as_str()]) {
                candidates.push(insert(next_line, format!("{indent}{entry}\n")));
            }
            if let Some(open) = rest.find(['[', '{']) {
                let (entry, inside) = (entry.trim_start_matches("- "), at + open + 1);
                candidates.extend([
                    insert(inside, entry.to_owned()),
                    insert(inside, format!("{entry}, ")),
                ]);
            }
            for null in ["null", "~"].into_iter().filter(|null| text[at..next_line].contains(null))
            {
                let filled = if key == list { format!("[{item}]") } else { format!("{{{entry}}}") };
                candidates.push([&text[..at], &rest.replacen(null, &filled, 1)].concat());
            }
        }
        let top = text
            .lines()
            .find(|line| line.trim_start().starts_with(char::is_alphanumeric))
            .map_or("", indent);
        let block = format!("{top}{section}:\n{top}  {list}:\n{top}    - {item}\n");
        let end_mark = text.rfind("\n...").map(|at| at + 1);
        candidates
            .extend([text.len()].into_iter().chain(end_mark).map(|at| insert(at, block.clone())));
        let flow = format!("{section}: {{{list}: [{item}]}}, ");
        candidates.extend(text.find('{').map(|open| insert(open + 1, flow)));
        self.choose(text, true, candidates)
    }

    fn remove(&self, text: &str) -> Result<String> {
        if !text.contains(self.item) {
            return Ok(text.to_owned());
        }
        let is_entry = |line: &&str| line.trim_start().starts_with('-') && line.contains(self.item);
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let mut candidates = vec![lines.iter().copied().filter(|line| !is_entry(line)).collect()];
        // The name may stand in another list too, or within a longer one.
        for at in (0..lines.len()).filter(|at| is_entry(&lines[*at])) {
            candidates.push([&lines[..at], &lines[at + 1..]].concat().concat());
        }
        for quote in ["", "\"", "'"] {
            let item = format!("{quote}{}{quote}", self.item);
            let forms = [format!("{item}, "), format!("{item},"), format!(", {item}"), item];
            for (at, form) in forms.iter().flat_map(|form| text.match_indices(form.as_str())) {
                candidates.push([&text[..at], &text[at + form.len()..]].concat());
            }
        }
        self.choose(text, false, candidates)
    }
}

fn mapping(value: &mut Value) -> Option<&mut Mapping> {
    if value.is_null() {
        *value = Mapping::new().into();
    }
    value.as_mapping_mut()
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(' ').len()]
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
