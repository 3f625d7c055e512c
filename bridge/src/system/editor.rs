//! The person's own editor.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// Opens a file at a line. `path` is absolute.
pub fn at_line(path: &Path, line: usize) -> Command {
    let chosen = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env::var(name).ok());
    let editor = chosen.into_iter().find(|editor| !editor.trim().is_empty()).unwrap_or("vi".into());
    // As in git, the setting is a line for the shell. The path is only ever an argument.
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{editor} \"$@\""), "sh"]).args(arguments(&editor, path, line));
    command
}

fn arguments(editor: &str, path: &Path, line: usize) -> Vec<OsString> {
    let program = shlex::Shlex::new(editor).next().unwrap_or_default();
    let mut with_line = path.as_os_str().to_owned();
    with_line.push(format!(":{line}"));
    match program.rsplit('/').next() {
        Some("code" | "code-insiders" | "codium") => vec!["--goto".into(), with_line],
        Some("subl" | "zed" | "hx" | "helix") => vec![with_line],
        _ => vec![format!("+{line}").into(), path.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_is_told_the_line_in_its_own_way() {
        let words = |editor| arguments(editor, Path::new("/a b.rs"), 7);
        assert_eq!(words("nvim -u NONE"), ["+7", "/a b.rs"]);
        assert_eq!(words("'/my apps/code' --wait"), ["--goto", "/a b.rs:7"]);
        assert_eq!(words("hx"), ["/a b.rs:7"]);
    }
}
