//! Patches, as claims.

use super::{Change, Claim, Replacement};

/// The patches that begin with `*** Begin Patch`, which several harnesses take from their models.
pub fn enveloped(patch: &str) -> Vec<Claim> {
    let mut claims: Vec<Claim> = Vec::new();
    for line in patch.lines() {
        // A header may be indented, except in a hunk, where a space begins a line of context.
        let is_in_hunk =
            claims.last().is_some_and(|claim| matches!(claim.change, Change::Replace(_)));
        let unindented = if is_in_hunk { line } else { line.trim_start() };
        if let Some(header) = unindented.strip_prefix("*** ") {
            read_header(header, &mut claims);
        } else if let Some(claim) = claims.last_mut() {
            read_body_line(line, &mut claim.change);
        }
    }

    for claim in &mut claims {
        if let Change::Replace(hunks) = &mut claim.change {
            hunks.retain(|hunk| hunk.old != hunk.new);
        }
    }
    claims
}

/// Reads a line such as `Add File: PATH`.
fn read_header(header: &str, claims: &mut Vec<Claim>) {
    let (verb, path) = header.split_once(": ").unwrap_or((header, ""));
    let path = path.trim();
    match verb {
        "Add File" => claims.push(Claim::new(path, Change::Write(String::new()))),
        "Delete File" => claims.push(Claim::new(path, Change::Delete)),
        "Update File" => claims.push(Claim::new(path, Change::Replace(Vec::new()))),
        "Move to" => {
            if let Some(claim) = claims.last_mut() {
                claim.moved_to = Some(path.to_owned());
            }
        }
        "Move File" => {
            if let Some((from, to)) = path.split_once(" -> ") {
                let claim = Claim::new(from, Change::Replace(Vec::new()));
                claims.push(Claim { moved_to: Some(to.to_owned()), ..claim });
            }
        }
        _ => {}
    }
}

fn read_body_line(line: &str, change: &mut Change) {
    match change {
        Change::Write(text) => {
            if let Some(added) = line.strip_prefix('+') {
                text.extend([added, "\n"]);
            }
        }
        Change::Replace(hunks) => {
            if line.starts_with("@@") || hunks.is_empty() {
                hunks.push(Replacement::default());
            }
            if let Some(hunk) = hunks.last_mut() {
                hunk.add_line(line);
            }
        }
        Change::Delete | Change::Unstated => {}
    }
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
        let old = "keep\n\nx\n".into();
        let new = "keep\n\ny\n".into();
        let hunk = Change::Replace(vec![Replacement { old, new, ..Replacement::default() }]);
        let moved = Claim { moved_to: Some("new".into()), ..Claim::new("old", hunk) };
        let added = Claim::new("a b.txt", Change::Write("one\n\n".into()));
        assert_eq!(enveloped(patch), [added, moved, Claim::new("gone", Change::Delete)]);
    }

    #[test]
    fn an_indented_header_counts_unless_it_is_a_hunks_context() {
        let patch = "*** Begin Patch\n  *** Add File: new\n+one\n  *** Update File: old\n@@\n \
            *** Delete File: quoted\n+two\n*** End Patch";
        let paths: Vec<_> = enveloped(patch).into_iter().map(|claim| claim.path).collect();
        assert_eq!(paths, ["new", "old"]);
    }
}
