//! One call's own change to a file, from its claim and what was read before and after it.

use subagents_core::event::Missing;

use super::replace::{self, normalized, with_line_ends_of};
use super::{Change, Claim, Original, Replacement};
use crate::payload::CUT;

#[derive(Debug, Clone, PartialEq)]
pub enum File {
    Absent,
    Text(Vec<u8>),
    /// It may exist, and its text is not to be had.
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

impl Claim {
    /// Gives two files that differ by this call's change alone. They are the ones that were read,
    /// unless somebody else wrote in between.
    pub fn resolve(&self, before: File, after: File) -> (File, File) {
        let is_cut = |it: &Replacement| it.old.ends_with(CUT) || it.new.ends_with(CUT);
        match &self.change {
            Change::Delete => (self.whole_before(before, &after), File::Absent),
            Change::Write(text) => (self.whole_before(before, &after), written(text, after)),
            Change::Replace(_) if before.is_binary_or_too_large() => (before.clone(), before),
            Change::Replace(_) if after.is_binary_or_too_large() => (after.clone(), after),
            Change::Replace(replacements) if !replacements.iter().any(is_cut) => {
                let texts = self.replaced(replacements, before.text(), after.text());
                texts
                    .map_or((File::UNSEEN, File::UNSEEN), |it| (File::Text(it.0), File::Text(it.1)))
            }
            Change::Replace(_) | Change::Unstated => (self.whole_before(before, &after), after),
        }
    }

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
            _ if self.original == Original::Absent => File::Absent,
            (Some(told), File::Text(read)) if normalized(&told) == normalized(&read) => {
                File::Text(read)
            }
            (Some(told), read) if !read.is_binary_or_too_large() => File::of(told),
            (None, File::Absent) if self.change == Change::Delete => File::UNSEEN,
            (_, read) => read,
        }
    }

    fn replaced(
        &self,
        replacements: &[Replacement],
        before: Option<&[u8]>,
        after: Option<&[u8]>,
    ) -> Option<(Vec<u8>, Vec<u8>)> {
        let both = before.zip(after);
        let owned = |(before, after): (&[u8], &[u8])| (before.to_vec(), after.to_vec());
        let forwards = |from: &[u8]| Some((from.to_vec(), replace::apply(from, replacements)?));
        let told = || forwards(&self.original(after.or(before))?);
        let resembling = || match replacements {
            [one] => both.filter(|it| replace::differ_only_at(it.0, it.1, &one.new)).map(owned),
            _ => None,
        };
        let backwards = || Some((replace::take_back(after?, replacements)?, after?.to_vec()));
        // From the surest account to the least sure.
        (both.filter(|it| replace::explain(it.0, it.1, replacements)).map(owned))
            .or_else(|| told().filter(|(_, result)| Some(&result[..]) == after))
            .or_else(|| forwards(before?))
            .or_else(resembling)
            .or_else(backwards)
            .or_else(told)
    }
}

fn written(claimed: &str, read: File) -> File {
    let head = claimed.strip_suffix(CUT).map(|head| normalized(head.as_bytes()));
    match (read, head) {
        (File::Text(read), Some(head)) if normalized(&read).starts_with(&head) => File::Text(read),
        (File::Text(read), None) if normalized(&read) == normalized(claimed.as_bytes()) => {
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
