//! The part of two texts in which they differ. Most edits touch a few lines of a long file, so only
//! this part is split into lines and compared.

use subagents_core::event::Untouched;

use super::diff;

/// The unchanged lines kept on each side, in which a new block may turn out to begin or end.
const MARGIN_LINES: usize = 40;
const COMPARED_AT_ONCE: usize = 1024;

pub struct Window<'a> {
    /// The number of its first line, in both texts.
    pub first_line: usize,
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
}

impl<'a> Window<'a> {
    pub fn around_changes(old: &'a [u8], new: &'a [u8], untouched: Option<Untouched>) -> Self {
        let same_head = common_head(old, new);
        let (head, tail, margin) = match untouched {
            Some(known) if holds(known, old, new) => (known.head, known.tail, 0),
            _ => (same_head, common_tail(&old[same_head..], &new[same_head..]), MARGIN_LINES),
        };

        let head = memchr::memrchr_iter(b'\n', &old[..head]).nth(margin).map_or(0, |end| end + 1);
        let is_at_line_start = [old, new].iter().all(|text| {
            let inside = &text[head..text.len() - tail];
            inside.is_empty() || inside.ends_with(b"\n")
        });
        let tail = match (margin + usize::from(!is_at_line_start)).checked_sub(1) {
            Some(nth) => {
                let end = memchr::memchr_iter(b'\n', &old[old.len() - tail..]).nth(nth);
                end.map_or(0, |end| tail - end - 1)
            }
            None => tail,
        };

        Self {
            first_line: memchr::memchr_iter(b'\n', &old[..head]).count(),
            old: diff::lines(&old[head..old.len() - tail]),
            new: diff::lines(&new[head..new.len() - tail]),
        }
    }
}

fn holds(Untouched { head, tail }: Untouched, old: &[u8], new: &[u8]) -> bool {
    head.saturating_add(tail) <= old.len().min(new.len())
        && new.starts_with(&old[..head])
        && new.ends_with(&old[old.len() - tail..])
}

fn common_head(old: &[u8], new: &[u8]) -> usize {
    let blocks = old.chunks_exact(COMPARED_AT_ONCE).zip(new.chunks_exact(COMPARED_AT_ONCE));
    let same = blocks.take_while(|(old, new)| old == new).count() * COMPARED_AT_ONCE;
    same + old[same..].iter().zip(&new[same..]).take_while(|(old, new)| old == new).count()
}

fn common_tail(old: &[u8], new: &[u8]) -> usize {
    let blocks = old.rchunks_exact(COMPARED_AT_ONCE).zip(new.rchunks_exact(COMPARED_AT_ONCE));
    let same = blocks.take_while(|(old, new)| old == new).count() * COMPARED_AT_ONCE;
    let rest = old.iter().rev().skip(same).zip(new.iter().rev().skip(same));
    same + rest.take_while(|(old, new)| old == new).count()
}
