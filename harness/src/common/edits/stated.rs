//! What a transcript tells of a change to a file whose whole text it does not have.

use std::fmt::Write;

use serde::Deserialize;
use similar::{ChangeTag, TextDiff};
use subagents_core::event::Lines;

use super::{Change, Claim, Original, Replacement};
use crate::payload::CUT;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StatedDiff {
    pub lines: Lines,
    /// The hunks of a unified diff. None if the transcript has no line numbers or no exact lines.
    pub hunks: Option<String>,
    /// The harness calls the file new, which does not prove that nothing was overwritten.
    pub is_new: bool,
}

/// As the `diff` package for JavaScript has it. Each line begins with its sign.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    pub old_start: usize,
    pub new_start: usize,
    pub lines: Vec<String>,
}

impl Hunk {
    fn count(&self, signs: &[char]) -> usize {
        self.lines.iter().filter(|line| line.starts_with(signs)).count()
    }
}

impl StatedDiff {
    /// None if the hunks change nothing.
    pub fn of_hunks(hunks: &[Hunk]) -> Option<Self> {
        let count = |sign| hunks.iter().map(|hunk| hunk.count(&[sign]) as u64).sum();
        let lines = Lines { added: Some(count('+')), removed: Some(count('-')) };
        if lines == Lines::ZERO {
            return None;
        }

        let mut text = String::new();
        for hunk in hunks {
            let old = range(hunk.old_start, hunk.count(&[' ', '-']));
            let new = range(hunk.new_start, hunk.count(&[' ', '+']));
            writeln!(text, "@@ -{old} +{new} @@").ok()?;
            for line in &hunk.lines {
                // Anything else could pass for the header of another file's patch.
                if !line.starts_with([' ', '+', '-', '\\']) || line.contains('\n') {
                    return None;
                }
                text.extend([line, "\n"]);
            }
        }
        Some(Self { lines, hunks: Some(text), is_new: false })
    }

    /// Reads one file's unified diff. None unless each hunk is as long as its header says.
    pub fn of_unified(diff: &str) -> Option<Self> {
        let mut lines = diff.split('\n').skip_while(|line| !line.starts_with("@@ ")).peekable();
        let mut hunks = Vec::new();
        while let Some(header) = lines.next_if(|line| line.starts_with("@@ ")) {
            let mut ranges = header.split(' ').skip(1);
            let (old_start, mut old_left) = parse_range(ranges.next()?.strip_prefix('-')?)?;
            let (new_start, mut new_left) = parse_range(ranges.next()?.strip_prefix('+')?)?;

            let mut hunk = Hunk { old_start, new_start, lines: Vec::new() };
            while let Some(line) =
                lines.next_if(|line| old_left > 0 || new_left > 0 || line.starts_with('\\'))
            {
                old_left = old_left.checked_sub(usize::from(line.starts_with([' ', '-'])))?;
                new_left = new_left.checked_sub(usize::from(line.starts_with([' ', '+'])))?;
                hunk.lines.push(line.to_owned());
            }
            if old_left > 0 || new_left > 0 {
                return None;
            }
            hunks.push(hunk);
        }
        if lines.all(str::is_empty) { Self::of_hunks(&hunks) } else { None }
    }

    pub fn of_new_file(text: &str) -> Self {
        let mut lines: Vec<_> =
            text.split_terminator('\n').map(|line| format!("+{line}")).collect();
        if !text.is_empty() && !text.ends_with('\n') {
            lines.push("\\ No newline at end of file".to_owned());
        }
        let stated = Self::of_hunks(&[Hunk { old_start: 1, new_start: 1, lines }]);
        Self { is_new: true, ..stated.unwrap_or(Self { lines: Lines::ZERO, ..Self::default() }) }
    }

    /// For a claim of `patches::enveloped`. Its hunks have whole lines, and no line numbers.
    pub fn of_enveloped(claim: &Claim) -> Option<Self> {
        match &claim.change {
            Change::Write(text) => Some(Self::of_new_file(text)),
            Change::Replace(hunks) => {
                let lines = hunks.iter().map(|hunk| count_lines(&hunk.old, &hunk.new)).sum();
                Some(Self { lines, ..Self::default() })
            }
            Change::Delete | Change::Unstated => None,
        }
    }

    /// The counts of a claim with one replacement, which may begin and end inside lines. None if
    /// they depend on that.
    pub fn of_replacement(claim: &Claim) -> Option<Self> {
        let Change::Replace(replacements) = &claim.change else { return None };
        let [Replacement { old, new, everywhere: false }] = &replacements[..] else { return None };
        if claim.original != Original::Untold || old.ends_with(CUT) || new.ends_with(CUT) {
            return None;
        }
        // A NUL stands for the unknown rest of a line.
        let [lines, others @ ..] =
            [("", ""), ("\0", ""), ("", "\0"), ("\0", "\0")].map(|(head, tail)| {
                count_lines(&format!("{head}{old}{tail}\n"), &format!("{head}{new}{tail}\n"))
            });
        others.iter().all(|other| *other == lines).then(|| Self { lines, ..Self::default() })
    }

    pub fn counts_only(self) -> Self {
        Self { hunks: None, ..self }
    }

    /// Gives the diff to a call's claim, if the call has just one.
    pub fn attach(stated: Option<Self>, claims: &mut [Claim]) {
        if let [claim] = claims {
            claim.stated = stated.or(claim.stated.take());
        }
    }
}

fn count_lines(old: &str, new: &str) -> Lines {
    let diff = TextDiff::from_lines(old, new);
    let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count() as u64;
    Lines { added: Some(count(ChangeTag::Insert)), removed: Some(count(ChangeTag::Delete)) }
}

/// A unified diff names an empty range by the line before it.
fn range(start: usize, length: usize) -> String {
    let start = if length == 0 { start.saturating_sub(1) } else { start };
    format!("{start},{length}")
}

/// The start and the length, as `range` takes them.
fn parse_range(range: &str) -> Option<(usize, usize)> {
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    let start: usize = start.parse().ok()?;
    let length = length.parse().ok()?;
    Some((if length == 0 { start.saturating_add(1) } else { start }, length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_has_counts_unless_they_depend_on_the_text_around_it() {
        let counts = |old: &str, new: &str| {
            let claim = Claim::replace(&"f".into(), &old.into(), &new.into(), &false.into())?;
            Some(StatedDiff::of_replacement(&claim)?.lines.text(true))
        };
        assert_eq!(counts("a\nb\nc", "a\nB\nB\nc").unwrap(), "+2 -1");
        assert_eq!(counts("one", "").unwrap(), "+1 -1");
        assert_eq!(counts("a", "a\nb"), None);
    }

    #[test]
    fn a_unified_diff_loses_its_header_and_one_that_was_cut_is_refused() {
        let hunks =
            "@@ -2,2 +2,1 @@\n a\n--- b\n@@ -9,0 +9,1 @@\n+c\n\\ No newline at end of file\n";
        let stated = StatedDiff::of_unified(&format!("--- f\n+++ f\n{hunks}")).unwrap();
        assert_eq!(stated.hunks.as_deref(), Some(hunks));
        assert_eq!(stated.lines, Lines { added: Some(1), removed: Some(1) });

        for cut in ["@@ -1,3 +1,3 @@\n-a\n+b\n", "@@ -1 +1 @@\n-a\n+b\n[cut]\n", "Done."] {
            assert_eq!(StatedDiff::of_unified(cut), None, "{cut}");
        }
    }
}
