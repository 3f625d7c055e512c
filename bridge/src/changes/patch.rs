//! A file's change as git writes it.

use super::FileChange;
use super::net::FileDiff;

/// Empty for a file whose texts are not on record.
pub fn of(file: &FileChange) -> Vec<u8> {
    let mut out = Vec::new();
    for (index, diff) in file.diffs.iter().enumerate() {
        // Only the first diff renames the file.
        let from = match &file.from {
            Some(from) if index == 0 => from,
            _ => &file.path,
        };
        let header = header(from, &file.path, diff);
        // Git takes no entry that changes nothing, as when a mode changes in bits that it ignores.
        if header.lines().count() > 1 {
            out.extend_from_slice(header.as_bytes());
            out.extend_from_slice(&diff.hunks);
        }
    }
    out
}

fn header(from: &str, to: &str, diff: &FileDiff) -> String {
    let old_name = quoted(&format!("a/{from}"));
    let new_name = quoted(&format!("b/{to}"));
    let mut header = format!("diff --git {old_name} {new_name}\n");

    header += &match (diff.old_mode.map(git_mode), diff.new_mode.map(git_mode)) {
        (None, Some(mode)) => format!("new file mode {mode}\n"),
        (Some(mode), None) => format!("deleted file mode {mode}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    if from != to {
        header += &format!("rename from {}\nrename to {}\n", quoted(from), quoted(to));
    }
    if !diff.hunks.is_empty() {
        header += &file_line("---", &old_name, diff.old_mode);
        header += &file_line("+++", &new_name, diff.new_mode);
    }
    header
}

/// Git keeps only whether a file is executable.
fn git_mode(mode: u32) -> &'static str {
    if mode & 0o100 == 0 { "100644" } else { "100755" }
}

/// The `---` or `+++` line. A tab marks the end of a name that has spaces.
fn file_line(marker: &str, name: &str, mode: Option<u32>) -> String {
    let name = if mode.is_some() { name } else { "/dev/null" };
    let end = if name.contains(' ') { "\t" } else { "" };
    format!("{marker} {name}{end}\n")
}

/// A name that could be misread is quoted as in C.
fn quoted(name: &str) -> String {
    if name.chars().all(is_plain) {
        return name.to_owned();
    }
    let mut escaped = String::new();
    for character in name.chars() {
        if is_plain(character) {
            escaped.push(character);
        } else {
            escaped.extend(character.to_string().bytes().map(|byte| format!("\\{byte:03o}")));
        }
    }
    format!("\"{escaped}\"")
}

fn is_plain(character: char) -> bool {
    !character.is_control() && !matches!(character, '"' | '\\')
}
