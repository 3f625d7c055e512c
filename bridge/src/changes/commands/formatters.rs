//! Which commands format the files that they are given. Many formatters only check or print by default.

use super::words::Word;

/// Each formatter, and the words of which it needs one before it writes.
const FORMATTERS: &[(&str, &[&str])] = &[
    ("autopep8", &["-i", "--in-place"]),
    ("biome", &["--write", "--fix"]),
    ("black", &[]),
    ("clang-format", &["-i"]),
    ("eslint", &["--fix"]),
    ("gofmt", &["-w"]),
    ("gofumpt", &["-w"]),
    ("goimports", &["-w"]),
    ("isort", &[]),
    ("ktlint", &["-F", "--format"]),
    ("prettier", &["-w", "--write"]),
    ("rubocop", &["-a", "-A", "-x", "--autocorrect", "--autocorrect-all"]),
    ("ruff", &["format", "--fix"]),
    ("shfmt", &["-w", "--write"]),
    ("stylua", &[]),
    ("yapf", &["-i", "--in-place"]),
];
/// Each formats when its first argument is one of `VERBS`.
const TOOLS: &[&str] = &[
    "cargo",
    "crystal",
    "dart",
    "deno",
    "dotnet",
    "dprint",
    "gleam",
    "go",
    "just",
    "mix",
    "swift",
    "taplo",
    "terraform",
    "tofu",
    "zig",
];
const VERBS: &[&str] = &["fmt", "format"];
const ONLY_CHECK: &[&str] = &["--check", "--check-only", "--diff", "--dry-run"];

/// Besides those listed, a project's own script, such as `tools/fmt` or `format.sh`.
pub fn is_formatter(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    FORMATTERS.iter().any(|(known, _)| *known == name) || stem.ends_with("fmt") || stem == "format"
}

pub fn writes_its_files(name: &str, arguments: &[Word]) -> bool {
    let has_any =
        |wanted: &[&str]| arguments.iter().flatten().any(|word| wanted.contains(&&**word));
    let formats = match FORMATTERS.iter().find(|(known, _)| *known == name) {
        Some((_, needed)) => needed.is_empty() || has_any(needed),
        None if TOOLS.contains(&name) => {
            matches!(arguments.first(), Some(Some(verb)) if VERBS.contains(&verb.as_str()))
        }
        None => is_formatter(name),
    };
    formats && !has_any(ONLY_CHECK)
}
