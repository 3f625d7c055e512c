//! The lines of a request, some of which may be a unified diff.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Hunk,
    Added,
    Removed,
}

/// Each line with its kind. A sign counts only inside a hunk.
pub fn lines(text: &str) -> impl Iterator<Item = (Kind, &str)> {
    text.lines().scan(false, |in_hunk, line| {
        let kind = match line.chars().next() {
            _ if line.starts_with("@@") => Kind::Hunk,
            Some('+') if *in_hunk => Kind::Added,
            Some('-') if *in_hunk => Kind::Removed,
            _ => Kind::Text,
        };
        let is_context = *in_hunk && line.starts_with([' ', '\\']);
        *in_hunk = kind != Kind::Text || is_context;
        Some((kind, line))
    })
}

#[cfg(test)]
mod tests {
    use super::Kind::{Added, Hunk, Removed, Text};

    #[test]
    fn a_list_outside_a_hunk_is_no_removal() {
        let lines = super::lines("- item\n@@ -1 +1 @@\n same\n-old\n+new\n\n- item");
        let kinds: Vec<_> = lines.map(|(kind, _)| kind).collect();
        assert_eq!(kinds, [Text, Hunk, Text, Removed, Added, Text, Text]);
    }
}
