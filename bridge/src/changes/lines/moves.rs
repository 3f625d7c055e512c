//! Lines that one change took from one place in a file and put in another.

use std::collections::{HashMap, HashSet};

use super::diff::occurring_once;
use super::format::has_word;

/// Git has the same threshold for a moved block.
const FEWEST_LETTERS: usize = 20;

/// By its new number, the old number of each line that moved. A moved block is known by a line that
/// occurs once before and once after, so like blocks are never taken for one.
pub fn find(
    old: &[&[u8]],
    new: &[&[u8]],
    mut removed: HashSet<usize>,
    added: &[usize],
    may_be_several_edits: bool,
) -> HashMap<usize, usize> {
    let mut moves = HashMap::new();
    if removed.is_empty() || added.is_empty() {
        return moves;
    }
    let once_in_old = occurring_once(old);
    let in_old: HashSet<&[u8]> = old.iter().copied().collect();
    let once_in_new = occurring_once(new);
    let mut unmatched: HashSet<usize> = added.iter().copied().collect();

    for &to in added {
        let line = new[to];
        let Some(&from) = once_in_old.get(line) else { continue };
        if !has_word(line) || !once_in_new.contains_key(line) || !unmatched.contains(&to) {
            continue;
        }
        // Amid new text or other edits, a short line is more likely typed again than moved.
        let is_new_text = |number: usize| {
            unmatched.contains(&number) && has_word(new[number]) && !in_old.contains(new[number])
        };
        let mut around = to.saturating_sub(1)..=to + 1;
        if !is_long(line) && (may_be_several_edits || around.any(is_new_text)) {
            continue;
        }

        let mut take = |from: usize, to: usize| {
            let is_move =
                removed.contains(&from) && unmatched.contains(&to) && old[from] == new[to];
            if is_move {
                removed.remove(&from);
                unmatched.remove(&to);
                moves.insert(to, from);
            }
            is_move
        };

        let mut down = 0;
        while take(from + down, to + down) {
            down += 1;
        }
        let mut up = 1;
        while down > 0 && up <= from.min(to) && take(from - up, to - up) {
            up += 1;
        }
    }
    moves
}

/// Whether two people are unlikely to type this same line.
pub fn is_long(line: &[u8]) -> bool {
    line.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() >= FEWEST_LETTERS
}
