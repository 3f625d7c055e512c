//! One call's own change to a file, from its claim and what was read before and after it.

use subagents_core::event::{Missing, Untouched};

use super::replace::{self, normalized, with_line_ends_of};
use super::{Change, Claim, Original, Replacement};
use crate::payload::CUT;

#[derive(Debug, Clone, PartialEq)]
pub enum File {
    Absent,
    Text(Vec<u8>),
    /// The file may exist, but its text is not available.
    Unread(Missing),
}

impl File {
    pub const UNSEEN: Self = Self::Unread(Missing::Unseen);

    /// Binary as git judges it.
    pub fn of(bytes: Vec<u8>) -> Self {
        let is_binary = bytes.iter().take(8000).any(|byte| *byte == 0);
        if is_binary { Self::Unread(Missing::Binary) } else { Self::Text(bytes) }
    }

    pub fn text(&self) -> Option<&[u8]> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn is_binary_or_too_large(&self) -> bool {
        matches!(self, Self::Unread(Missing::Binary | Missing::TooLarge))
    }
}

/// A file's text before and after a call.
struct Texts {
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Texts {
    fn copied(before: &[u8], after: &[u8]) -> Self {
        Self { before: before.to_vec(), after: after.to_vec() }
    }

    fn by_applying(replacements: &[Replacement], before: &[u8]) -> Option<Self> {
        let after = replace::apply(before, replacements)?;
        Some(Self { before: before.to_vec(), after })
    }
}

impl Replacement {
    fn is_cut(&self) -> bool {
        self.old.ends_with(CUT) || self.new.ends_with(CUT)
    }
}

impl Claim {
    /// Returns the file before and after this call's change alone. These are the files that were
    /// read, unless somebody else wrote in between.
    pub fn resolve(&self, before: File, after: File) -> (File, File) {
        match &self.change {
            Change::Delete => (self.whole_before(before, &after), File::Absent),
            Change::Write(text) => (self.whole_before(before, &after), written(text, after)),
            Change::Replace(_) if before.is_binary_or_too_large() => (before.clone(), before),
            Change::Replace(_) if after.is_binary_or_too_large() => (after.clone(), after),
            Change::Replace(replacements) if !replacements.iter().any(Replacement::is_cut) => {
                match self.replaced(replacements, before.text(), after.text()) {
                    Some(texts) => (File::Text(texts.before), File::Text(texts.after)),
                    None => (File::UNSEEN, File::UNSEEN),
                }
            }
            Change::Replace(_) | Change::Unstated => (self.whole_before(before, &after), after),
        }
    }

    /// Whether the call, and nothing else, turns one file into the other.
    pub fn is_all_of(&self, before: &File, after: &File) -> bool {
        match (&self.change, before, after) {
            (Change::Delete, _, File::Absent) => true,
            (Change::Write(text), _, File::Text(after)) => {
                replace::is_alike(text.as_bytes(), after)
            }
            (Change::Replace(replacements), File::Text(before), File::Text(after)) => {
                replace::is_all_of(before, after, replacements)
            }
            _ => false,
        }
    }

    /// The parts of the file that lie around the call's one replacement.
    pub fn untouched(&self, before: &[u8]) -> Option<Untouched> {
        let Change::Replace(replacements) = &self.change else { return None };
        let [only] = &replacements[..] else { return None };
        let place = replace::only_place(before, &only.old)?;
        Some(Untouched { head: place.start, tail: before.len() - place.end })
    }

    /// The text that the harness says the file held, with the line endings of `like`.
    fn original(&self, like: Option<&[u8]>) -> Option<Vec<u8>> {
        match &self.original {
            Original::Text(text) if !text.ends_with(CUT) => {
                Some(with_line_ends_of(like.unwrap_or_default(), text))
            }
            _ => None,
        }
    }

    fn whole_before(&self, read: File, after: &File) -> File {
        match (self.original(read.text().or(after.text())), read) {
            // A harness may call a file new that was there, if it was empty or is overwritten.
            (_, File::Unread(Missing::Unseen)) if self.original == Original::Absent => File::Absent,
            (Some(told), File::Text(read)) if normalized(&told) == normalized(&read) => {
                File::Text(read)
            }
            (Some(told), read) if !read.is_binary_or_too_large() => File::of(told),
            (None, File::Absent) if self.change == Change::Delete => File::UNSEEN,
            (_, read) => read,
        }
    }

    /// Tries each account of the change, from the surest to the least sure.
    fn replaced(
        &self,
        replacements: &[Replacement],
        before: Option<&[u8]>,
        after: Option<&[u8]>,
    ) -> Option<Texts> {
        if let (Some(before), Some(after)) = (before, after)
            && replace::is_all_of(before, after, replacements)
        {
            return Some(Texts::copied(before, after));
        }

        let original = self.original(after.or(before));
        let from_original = original.and_then(|text| Texts::by_applying(replacements, &text));
        if from_original.as_ref().is_some_and(|texts| Some(&texts.after[..]) == after) {
            return from_original;
        }

        if let Some(before) = before
            && let Some(texts) = Texts::by_applying(replacements, before)
        {
            return Some(texts);
        }

        if let (Some(before), Some(after), [only]) = (before, after, replacements)
            && replace::differ_only_at(before, after, &only.new)
        {
            return Some(Texts::copied(before, after));
        }

        if let Some(after) = after
            && let Some(before) = replace::take_back(after, replacements)
        {
            return Some(Texts { before, after: after.to_vec() });
        }
        from_original
    }
}

/// The file after a write: as it was read if that agrees with the claim, and otherwise as claimed.
fn written(claimed: &str, read: File) -> File {
    let head = claimed.strip_suffix(CUT).map(|head| normalized(head.as_bytes()));
    match (read, head) {
        (File::Text(read), Some(head)) if normalized(&read).starts_with(&head) => File::Text(read),
        (File::Text(read), None) if replace::is_alike(claimed.as_bytes(), &read) => {
            File::Text(read)
        }
        (read, _) if read.is_binary_or_too_large() => read,
        (_, Some(_)) => File::UNSEEN,
        (_, None) => File::of(claimed.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(old: &str, new: &str, before: Option<&[u8]>, after: &[u8]) -> (File, File) {
        let replacement = Replacement { old: old.into(), new: new.into(), ..Default::default() };
        let before = before.map_or(File::UNSEEN, |text| File::of(text.into()));
        Claim::new("f", Change::Replace(vec![replacement])).resolve(before, File::of(after.into()))
    }

    fn texts(before: &[u8], after: &[u8]) -> (File, File) {
        (File::Text(before.into()), File::Text(after.into()))
    }

    #[test]
    fn what_the_harness_adjusts_is_part_of_its_edit() {
        for (old, before, after) in [
            ("a\nb", &b"a\r\nb\r\nc"[..], &b"A\r\nc"[..]),
            ("a\nb", b"\xef\xbb\xbfa  \n\tb\nc", b"A\nc\n"),
            ("a", b"a\ncaf\xe9\n", "A\ncaf\u{fffd}\n".as_bytes()),
            ("let colour", b"x\nlet color\ny\n", b"x\nA\ny\n"),
        ] {
            assert_eq!(resolve(old, "A", Some(before), after), texts(before, after), "{old}");
        }
    }

    #[test]
    fn what_somebody_else_wrote_meanwhile_is_not() {
        let own = texts(b"a\r\nb\r\n", b"A\r\nb\r\n");
        assert_eq!(resolve("a\n", "A\n", Some(b"a\r\nb\r\n"), b"A\r\nB\r\n"), own);
        // It replaced a text that was not there yet when the file was first read.
        assert_eq!(
            resolve("a", "A", Some(b"b\n"), b"A\nb\nc\n"),
            texts(b"a\nb\nc\n", b"A\nb\nc\n")
        );
        let indented = resolve("a", "A", Some(b"a\nif b:\nc\n"), b"A\nif b:\n  c\n");
        assert_eq!(indented, texts(b"a\nif b:\nc\n", b"A\nif b:\nc\n"));
        let write = Claim::new("f", Change::Write("mine\n".into()));
        let resolved = write.resolve(File::Absent, File::of(b"mine\ntheirs\n".into()));
        assert_eq!(resolved, (File::Absent, File::Text(b"mine\n".into())));
    }

    #[test]
    fn without_the_old_text_an_edit_that_fits_two_places_is_unseen() {
        assert_eq!(resolve("a", "b", None, b"b\nc\n"), texts(b"a\nc\n", b"b\nc\n"));
        assert_eq!(resolve("a", "b", None, b"b\nb\n"), (File::UNSEEN, File::UNSEEN));
    }
}
