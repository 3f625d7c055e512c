//! Whether a command's own words account for a change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::changes::commands::{How, Write};
use crate::changes::disk::{self, Found};
use crate::changes::lines::{diff, sorted_essentials};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The command cannot have made all of this change.
    Against,
    /// Only running the command would tell.
    Silent,
    /// Nothing in the change is foreign to the command, but a part only removes or reorders.
    Weak,
    Strong,
}

/// `writes` are the command's writes to this one file. `line` is empty if it was not kept.
pub fn weigh(
    line: &str,
    writes: &[&Write],
    file: &Path,
    before: &Found,
    after: &Found,
) -> Evidence {
    // A temporary file, which came and went.
    if *before == Found::Absent && *after == Found::Absent {
        return Evidence::Strong;
    }
    if let Some(source) = source_in_copied_folder(writes, file) {
        let source = disk::read(&source).found;
        let is_copy =
            source != Found::Absent && *after != Found::Absent && source.bytes() == after.bytes();
        return if is_copy { Evidence::Strong } else { Evidence::Against };
    }

    let has = |is_wanted: fn(&How) -> bool| writes.iter().any(|write| is_wanted(&write.how));
    if *after == Found::Absent {
        return if has(|how| *how == How::Remove) { Evidence::Strong } else { Evidence::Against };
    }
    if !writes.iter().any(|write| write.replaces_text()) {
        let is_only_mode = has(|how| *how == How::Mode)
            && before.content().is_some()
            && before.bytes() == after.bytes();
        return if is_only_mode { Evidence::Strong } else { Evidence::Against };
    }

    let is_text =
        |found: &Found| !matches!(found, Found::Unread(_)) && !diff::is_binary(found.bytes());
    if !is_text(before) || !is_text(after) {
        return Evidence::Silent;
    }
    if only_appends(writes) && !after.bytes().starts_with(before.bytes()) {
        return Evidence::Against;
    }

    let formats = has(|how| *how == How::Format);
    let evidence = by_words(&line.to_lowercase(), formats, before.bytes(), after.bytes());
    let is_opaque = has(|how| {
        matches!(how, How::Output { .. } | How::Script | How::CopyFrom(_) | How::MoveFrom(_))
    });
    let is_spelled_out = has(|how| matches!(how, How::Literal { .. }));
    match evidence {
        Evidence::Against if is_opaque || is_spelled_out && line.is_empty() => Evidence::Silent,
        Evidence::Weak if !is_opaque && !is_spelled_out => Evidence::Against,
        evidence => evidence,
    }
}

/// A copy of a folder accounts only for the files that the folder has.
fn source_in_copied_folder(writes: &[&Write], file: &Path) -> Option<PathBuf> {
    let [Write { path, how: How::CopyFrom(from), .. }] = writes else { return None };
    let below = file.strip_prefix(path).ok().filter(|below| !below.as_os_str().is_empty())?;
    Some(from.join(below))
}

pub fn only_appends(writes: &[&Write]) -> bool {
    let appends = |how: &How| {
        matches!(how, How::Literal { appends: true } | How::Output { appends: true } | How::Mode)
    };
    writes.iter().all(|write| appends(&write.how))
}

fn by_words(line: &str, formats: bool, before: &[u8], after: &[u8]) -> Evidence {
    let whole = String::from_utf8_lossy(after).to_lowercase();
    if !whole.trim().is_empty() && line.contains(whole.trim_end())
        || formats && sorted_essentials(before) == sorted_essentials(after)
    {
        return Evidence::Strong;
    }

    let old_lines = diff::lines(before);
    let new_lines = diff::lines(after);
    let regions = diff::regions(before, after);
    let removed: HashSet<String> =
        regions.iter().flat_map(|region| words(&old_lines[region.old.clone()].concat())).collect();

    let substitutions = substitutions(line);
    let mut evidence = Evidence::Strong;
    for region in &regions {
        let old = old_lines[region.old.clone()].concat();
        let new = new_lines[region.new.clone()].concat();
        let replaced = words(&old);
        let mut fresh = words(&new);
        fresh.retain(|word| !removed.contains(word));
        if !fresh.iter().all(|word| is_spelled_in(line, &substitutions, word, &replaced)) {
            return Evidence::Against;
        }
        if fresh.is_empty() && !(formats && sorted_essentials(&old) == sorted_essentials(&new)) {
            evidence = Evidence::Weak;
        }
    }
    evidence
}

/// A replacement may change only a part of a word, as from `oldName` to `newName`.
fn is_spelled_in(
    line: &str,
    substitutions: &[(&str, &str)],
    word: &str,
    replaced: &[String],
) -> bool {
    let new_part = |old: &String| {
        let head: usize = word
            .chars()
            .zip(old.chars())
            .take_while(|(new, old)| new == old)
            .map(|(c, _)| c.len_utf8())
            .sum();
        let ends = word[head..].chars().rev().zip(old[head..].chars().rev());
        let tail: usize = ends.take_while(|(new, old)| new == old).map(|(c, _)| c.len_utf8()).sum();
        let old_part = &old[head..old.len() - tail];
        line.contains(&word[head..word.len() - tail])
            && line.contains(old_part)
            && head + tail > 0
            && word.len() - head - tail > 1
    };
    let is_substituted = |old: &String| {
        let gives_word = |(from, to): &(&str, &str)| {
            old.replacen(from, to, 1) == word || old.replace(from, to) == word
        };
        substitutions.iter().any(gives_word)
    };
    line.contains(word) || replaced.iter().take(200).any(|old| new_part(old) || is_substituted(old))
}

/// The two texts of each `s/from/to/` in a command.
fn substitutions(line: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for delimiter in ['/', '|', '#'] {
        let parts: Vec<_> = line.split(delimiter).collect();
        let fitting =
            parts.windows(4).filter(|parts| parts[0].ends_with('s') && !parts[1].is_empty());
        found.extend(fitting.map(|parts| (parts[1], parts[2])));
    }
    found
}

fn words(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text).to_lowercase();
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Against, Silent, Strong, Weak};
    use super::*;
    use crate::changes::disk::Content;

    const LITERAL: How = How::Literal { appends: false };

    #[test]
    fn a_change_is_weighed_against_the_commands_words() {
        let file = |text: &str| Found::File(Content { bytes: text.into(), mode: 0o644 });
        for (line, how, after, expected) in [
            ("sed -i s/old/new/ f", LITERAL, "newName = 1\nrest\n", Strong),
            ("sed -i s/old/new/ f", LITERAL, "newName = 1\nrest\nmine\n", Against),
            ("sed -i s/o/0/ f", LITERAL, "0ldName = 1\nrest\n", Strong),
            ("sed -i s/o/0/ f", LITERAL, "0ldName = 1\nr0st\n", Against),
            ("sed -i 2d f", LITERAL, "oldName = 1\n", Weak),
            ("echo more >> f", How::Literal { appends: true }, "oldName = 1\nmore\n", Against),
            ("date > f", How::Output { appends: false }, "Monday\n", Silent),
            ("black f", How::Format, "rest\noldName=1\n", Strong),
            ("black f", How::Format, "oldName = 1\n", Against),
            ("black f", How::Format, "oldName = -1\nrest\n", Against),
            ("black f", How::Format, "OldName = 1\nrest\n", Against),
            ("rm f", How::Remove, "rest\n", Against),
        ] {
            let write = Write { path: "f".into(), how, is_sure: true };
            assert_eq!(
                weigh(line, &[&write], &write.path, &file("oldName = 1\nrest\n"), &file(after)),
                expected,
                "{line}"
            );
        }
    }
}
