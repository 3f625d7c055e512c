//! A file's change as git writes it.

use super::FileChange;

/// Empty for a file whose texts are not on record.
pub fn of(file: &FileChange) -> Vec<u8> {
    let mut out = Vec::new();
    for (index, diff) in file.diffs.iter().enumerate() {
        let from = file.from.as_ref().filter(|_| index == 0).unwrap_or(&file.path);
        let (old, new) = (quoted(&format!("a/{from}")), quoted(&format!("b/{}", file.path)));
        let mut header = format!("diff --git {old} {new}\n");
        let modes =
            diff.modes.map(|it| it.map(|mode| if mode & 0o100 == 0 { "100644" } else { "100755" }));
        header += &match modes {
            [None, Some(mode)] => format!("new file mode {mode}\n"),
            [Some(mode), None] => format!("deleted file mode {mode}\n"),
            [Some(old), Some(new)] if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ => String::new(),
        };
        if *from != file.path {
            header += &format!("rename from {}\nrename to {}\n", quoted(from), quoted(&file.path));
        }
        if !diff.hunks.is_empty() {
            for (sign, name, mode) in [("---", old, modes[0]), ("+++", new, modes[1])] {
                let name = mode.map_or("/dev/null".to_owned(), |_| name);
                header += &format!("{sign} {name}{}\n", if name.contains(' ') { "\t" } else { "" });
            }
        }
        // Git takes no entry that changes nothing, as when a mode changes in bits that it ignores.
        if header.lines().count() > 1 {
            out.extend([header.as_bytes(), &diff.hunks].concat());
        }
    }
    out
}

/// A name that could be misread is quoted as in C.
fn quoted(name: &str) -> String {
    let is_plain = |c: char| !c.is_control() && !matches!(c, '"' | '\\');
    if name.chars().all(is_plain) {
        return name.to_owned();
    }
    let escape = |c: char| match is_plain(c) {
        true => c.to_string(),
        false => c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}
