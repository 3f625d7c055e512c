//! Whether a process runs a program, however that was installed and whatever it calls itself.

use std::path::Path;

const INTERPRETERS: [&str; 7] = ["node", "nodejs", "bun", "python", "sh", "bash", "dash"];
/// What installers put after a program's name and a dash, besides a version.
const INSTALLERS_WORDS: [&str; 6] =
    ["x86_64", "aarch64", "linux", "darwin", "wrapped", "unwrapped"];

/// `su pi` and a script `claude.sh` only have a harness's name among their words.
pub fn is_command_of(words: &[String], program: &str) -> bool {
    let mut files = words.iter().filter(|word| !word.starts_with("--")).map(String::as_str);
    let first = files.next().unwrap_or_default();
    let name = first.rsplit('/').next().unwrap_or(first);
    let language = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if is_file_of(first, program) {
        return true;
    }
    let is_interpreter = INTERPRETERS.contains(&language.to_lowercase().as_str());
    is_interpreter && files.next().is_some_and(|script| is_file_of(script, program))
}

/// Whether a running file is the program's. It may be `NAME/versions/1.2.3`, `NAME-1.2.3`,
/// `NAME-x86_64-apple-darwin` or Nix's `.NAME-wrapped`.
pub fn is_executable_of(file: &str, program: &str) -> bool {
    let Some((folder, name)) = file.rsplit_once('/') else { return false };
    if is_version(name) {
        return Path::new(folder).ends_with(format!("{program}/versions"));
    }
    let after_dash = name.trim_start_matches('.').strip_prefix(&format!("{program}-"));
    match after_dash.and_then(|rest| rest.split('-').next()) {
        Some(word) => is_version(word) || INSTALLERS_WORDS.contains(&word),
        None => is_file_of(file, program),
    }
}

fn is_version(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.')
}

fn is_file_of(file: &str, program: &str) -> bool {
    let mut suffixes = ["", ".exe", ".js", ".mjs", ".cjs"].into_iter();
    suffixes.any(|suffix| Path::new(file).ends_with(format!("{program}{suffix}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_pi(line: &str) -> bool {
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        is_command_of(&words, "pi")
    }

    fn is_acme(script: &str) -> bool {
        is_command_of(&["node".into(), script.into()], "acme/cli")
    }

    #[test]
    fn a_harness_is_the_program_or_an_interpreters_script_and_no_other_word() {
        let harnesses = ["pi", "/opt/pi.exe -p", "node --trace /bin/pi", "python3.11 /venv/bin/pi"];
        assert_eq!(harnesses.map(is_pi), [true; 4]);
        let others =
            ["su pi", "ssh pi", "bash pi.sh", "./pi.sh", "vim pi.js", "python pi.py", "pip"];
        assert_eq!(others.map(is_pi), [false; 7]);
        let scripts = ["/lib/acme/cli.js", "/lib/not-acme/cli.js", "cli.js"];
        assert_eq!(scripts.map(is_acme), [true, false, false]);
    }

    #[test]
    fn an_executable_is_known_under_the_names_that_installers_give_it() {
        let own = [
            "/usr/bin/acme",
            "/lib/node_modules/acme-code/bin/acme.exe",
            "/home/me/.local/share/acme/versions/2.1.358",
            "/opt/acme-1.0.41",
            "/opt/Caskroom/acme/0.9/acme-aarch64-apple-darwin",
            "/nix/store/abc-acme-2.1/bin/.acme-wrapped",
        ];
        assert_eq!(own.map(|file| is_executable_of(file, "acme")), [true; 6]);
        let others = [
            "/usr/bin/acme-monitor",
            "/usr/bin/acmed",
            "/opt/other/versions/2.1.358",
            "/opt/acme/bin/node",
        ];
        assert_eq!(others.map(|file| is_executable_of(file, "acme")), [false; 4]);
    }
}
