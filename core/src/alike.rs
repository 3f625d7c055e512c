//! Cutting names that begin alike, so that they still differ.

use crate::text;

/// A cut text keeps at least this many columns of its start.
pub const HEAD_COLUMNS: usize = 2;
/// The part that differs is shown from the start of its word, if that is within this many bytes.
const LEAD_BYTES: usize = 6;

/// How many bytes at their start two texts share.
pub fn shared_start(one: &str, other: &str) -> usize {
    let same = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    one.floor_char_boundary(same)
}

/// Cuts a text so that it differs from the others, which may include the text itself.
pub fn fit_among<'a>(
    whole: &str,
    others: impl Iterator<Item = &'a str>,
    columns: usize,
    ellipsis: &str,
) -> String {
    if text::width(whole) <= columns {
        return whole.to_owned();
    }
    let shared = others.filter(|other| *other != whole).map(|other| shared_start(whole, other));
    fit(whole, shared.max().unwrap_or(0), columns, ellipsis)
}

/// Cuts a text at its end. If that would leave only the `shared` start, cuts its middle instead.
pub fn fit(whole: &str, shared: usize, columns: usize, ellipsis: &str) -> String {
    let mark = text::width(ellipsis);
    if text::width(whole) <= columns
        || text::prefix(whole, columns.saturating_sub(mark)).len() > shared
    {
        return text::fit(whole, columns, ellipsis);
    }
    let Some(most) = columns.checked_sub(HEAD_COLUMNS + mark) else {
        return text::fit(whole, columns, ellipsis);
    };

    let word = whole[..shared].rfind([' ', '/', '-', '_']).map_or(0, |gap| gap + 1);
    let has_room_for_word = shared - word <= LEAD_BYTES && shared - word + mark < most;
    let rest = &whole[if has_room_for_word { word } else { shared }..];
    // The start keeps half of the room, if the rest can do with the other half.
    let wanted = (columns / 2).max(LEAD_BYTES + mark + 1).min(most);
    let tail = if wanted > mark {
        text::fit(rest, wanted, ellipsis)
    } else {
        text::prefix(rest, wanted).into()
    };
    let head = text::prefix(whole, columns - mark - text::width(&tail));
    [head.trim_end(), ellipsis, &tail].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_begins_like_another_is_cut_in_its_middle() {
        let names = [
            "Refactor the login for tokens",
            "Refactor the login for keys",
            "Write the release notes",
        ];
        let cut = names.map(|name| fit_among(name, names.into_iter(), 20, "…"));
        assert_eq!(cut, ["Refactor the…tokens", "Refactor the lo…keys", "Write the release n…"]);
    }
}
