//! The files that hold secrets by their name, and the values in them.

use subagents_core::secrets::MASK;

const NAMES: &[&str] = &[
    ".dev.vars",
    ".dockercfg",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".vault-token",
    ".yarnrc.yml",
    "auth.json",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "kubeconfig",
];
const EXTENSIONS: &[&str] = &[
    "env", "jks", "kdbx", "key", "keystore", "p12", "p8", "pem", "pfx", "ppk", "secret", "secrets",
    "tfstate", "tfvars",
];
/// These have ordinary names, and are known by their folder.
const PATHS: &[&str] = &[".docker/config.json", ".kube/config", "gh/hosts.yml"];
/// A file with one of these in its name holds secrets, unless it is source code.
const WORDS: &[&str] = &["credential", "secret", "service-account", "service_account"];
const DATA_EXTENSIONS: &[&str] =
    &["cfg", "conf", "csv", "ini", "json", "properties", "toml", "txt", "xml", "yaml", "yml"];
const BACKUP_ENDINGS: &[&str] = &[".bak", ".backup", ".old", ".orig", ".local", "~"];
/// These look like file names, but are code that reads the environment.
const EXPRESSIONS: &[&str] = &["process.env", "import.meta.env"];

pub fn is_secret(path: &str) -> bool {
    let path = path.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    if EXPRESSIONS.iter().any(|code| name.starts_with(code)) {
        return false;
    }
    let name = BACKUP_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let has_telling_name = match name.rsplit_once('.') {
        Some((stem, extension)) => {
            let is_data = DATA_EXTENSIONS.contains(&extension);
            let has_telling_word = WORDS.iter().any(|word| stem.contains(word));
            EXTENSIONS.contains(&extension) || (is_data && has_telling_word)
        }
        None => matches!(name, "credentials" | "secrets"),
    };
    has_telling_name
        || name.starts_with(".env")
        || NAMES.contains(&name)
        || PATHS.iter().any(|ending| path.ends_with(ending))
}

/// A line of a file with secrets, without its value: `NAME=***`, or the mask alone.
pub fn without_value(line: &str) -> String {
    if line.trim().is_empty() {
        return String::new();
    }
    let Some(Setting { name, separator, value }) = setting(line) else { return MASK.to_owned() };
    // The last line of a base64 text can look like a setting, but has no value.
    if !is_in_one_case(name) || value.trim_matches('=').is_empty() {
        return MASK.to_owned();
    }
    match separator {
        ':' => format!("{name}: {MASK}"),
        _ => format!("{name}={MASK}"),
    }
}

pub struct Setting<'a> {
    pub name: &'a str,
    pub separator: char,
    pub value: &'a str,
}

/// Reads `NAME=value`, `export NAME="value"`, `name: value` or `"name": "value",`.
pub fn setting(line: &str) -> Option<Setting<'_>> {
    let line = line.trim();
    let line = line.strip_prefix("export ").unwrap_or(line);
    let separator = line.chars().find(|c| matches!(c, '=' | ':'))?;
    let (name, value) = line.split_once(separator)?;
    let name = name.trim().trim_matches('"');
    let value = value.trim().trim_end_matches(',').trim_matches(['"', '\'']);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    is_name.then_some(Setting { name, separator, value })
}

fn is_in_one_case(name: &str) -> bool {
    name == name.to_uppercase() || name == name.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_known_by_their_name_in_any_case_and_source_code_is_not() {
        let secret = [
            ".env",
            "app/.ENV.production",
            ".envrc",
            "prod.env",
            "tls/server.pem",
            "tls/server.key.bak",
            "/home/me/.aws/credentials",
            "client_secret_1.json",
            "k8s/secrets.yaml",
            "/home/me/.kube/config",
            ".npmrc",
        ];
        for path in secret {
            assert!(is_secret(path), "{path}");
        }
        for path in ["src/secrets.rs", "env.ts", "process.env", "config", "id_rsa.pub", "key"] {
            assert!(!is_secret(path), "{path}");
        }
    }

    #[test]
    fn only_the_name_of_a_setting_stays() {
        for (line, shared) in [
            ("export DB_HOST='db.internal'", "DB_HOST=***"),
            ("host: db.internal", "host: ***"),
            ("# was: hunter2", "***"),
            ("//registry.example/:_authToken=abc", "***"),
            ("abc123==", "***"),
            ("  ", ""),
        ] {
            assert_eq!(without_value(line), shared);
        }
    }
}
