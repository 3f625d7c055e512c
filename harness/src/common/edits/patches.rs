//! Patches, as claims.

use super::{Change, Claim, Replacement};

/// The patches that begin with `*** Begin Patch`, which several harnesses take from their models.
pub fn enveloped(patch: &str) -> Vec<Claim> {
    let mut claims: Vec<Claim> = Vec::new();
    for line in patch.lines() {
        let header = line.strip_prefix("*** ").map(|it| it.split_once(": ").unwrap_or((it, "")));
        let replace = || Change::Replace(Vec::new());
        match (header.map(|(verb, path)| (verb, path.trim())), claims.last_mut()) {
            (Some(("Add File", path)), _) => {
                claims.push(Claim::new(path, Change::Write("".into())));
            }
            (Some(("Delete File", path)), _) => claims.push(Claim::new(path, Change::Delete)),
            (Some(("Update File", path)), _) => claims.push(Claim::new(path, replace())),
            (Some(("Move to", path)), Some(claim)) => claim.moved_to = Some(path.to_owned()),
            (Some(("Move File", paths)), _) => {
                let moved = |(from, to): (&str, &str)| Claim {
                    moved_to: Some(to.to_owned()),
                    ..Claim::new(from, replace())
                };
                claims.extend(paths.split_once(" -> ").map(moved));
            }
            (None, Some(Claim { change: Change::Write(text), .. })) => {
                text.extend(line.strip_prefix('+').into_iter().flat_map(|line| [line, "\n"]));
            }
            (None, Some(Claim { change: Change::Replace(hunks), .. })) => {
                if line.starts_with("@@") || hunks.is_empty() {
                    hunks.push(Replacement::default());
                }
                hunks.last_mut().into_iter().for_each(|hunk| hunk.add_line(line));
            }
            _ => {}
        }
    }
    for claim in &mut claims {
        if let Change::Replace(hunks) = &mut claim.change {
            hunks.retain(|hunk| hunk.old != hunk.new);
        }
    }
    claims
}

impl Replacement {
    /// Takes one line of a hunk, with its sign and without its end.
    fn add_line(&mut self, line: &str) {
        let (sign, text) = line.split_at_checked(1).unwrap_or((" ", line));
        if matches!(sign, " " | "-") {
            self.old.extend([text, "\n"]);
        }
        if matches!(sign, " " | "+") {
            self.new.extend([text, "\n"]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_patch_can_add_move_change_and_delete() {
        let patch = "*** Begin Patch\n*** Add File: a b.txt\n+one\n+\n*** Update File: old\n\
            *** Move to: new\n@@ fn main\n@@ inner\n keep\n\n-x\n+y\n*** End of File\n\
            *** Delete File: gone\n*** End Patch";
        let (old, new) = ("keep\n\nx\n".into(), "keep\n\ny\n".into());
        let hunk = Change::Replace(vec![Replacement { old, new, ..Replacement::default() }]);
        let moved = Claim { moved_to: Some("new".into()), ..Claim::new("old", hunk) };
        let added = Claim::new("a b.txt", Change::Write("one\n\n".into()));
        assert_eq!(enveloped(patch), [added, moved, Claim::new("gone", Change::Delete)]);
    }
}
