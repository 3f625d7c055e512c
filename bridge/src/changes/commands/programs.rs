//! What common programs do to the files that they are given.

use std::path::Path;

use subagents_harness::edits::{Change, patches};

use super::words::Word;
use super::{How, formatters, scripts};

const WRITERS: &[&str] = &[
    "apply_patch",
    "awk",
    "cd",
    "chmod",
    "cp",
    "dd",
    "gawk",
    "git",
    "gsed",
    "mv",
    "patch",
    "pushd",
    "rm",
    "sed",
    "sort",
    "sponge",
    "tee",
    "touch",
    "truncate",
    "unlink",
];
const SHELLS: &[&str] = &["bash", "dash", "sh", "zsh"];
const INTERPRETERS: &[&str] = &["bun", "node", "perl", "python", "ruby"];
/// Each runs the command that follows it, its own options, and any of `WRAPPER_WORDS`.
const WRAPPERS: &[&str] = &[
    "bunx", "command", "env", "exec", "nice", "nohup", "npx", "pipx", "pnpm", "poetry", "sudo",
    "time", "timeout", "uv", "uvx", "yarn",
];
const WRAPPER_WORDS: &[&str] = &["dlx", "exec", "run"];
const GIT_MOVES: &[&str] = &[
    "am",
    "bisect",
    "checkout",
    "cherry-pick",
    "clean",
    "merge",
    "pull",
    "rebase",
    "reset",
    "restore",
    "revert",
    "stash",
    "switch",
];
/// The folder that stands for files which a command does not spell out.
pub const ANYWHERE: &str = "/";
const LITERAL: How = How::Literal { appends: false };
const OUTPUT: How = How::Output { appends: false };

pub struct Invocation<'a> {
    pub words: &'a [Word],
    /// Its here-document.
    pub input: Option<Input<'a>>,
    pub is_folder: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub text: &'a str,
    pub has_expansions: bool,
}

#[derive(Default)]
pub struct Reading {
    pub targets: Vec<Target>,
    pub new_folders: Vec<String>,
    pub enters: Option<Folder>,
    pub shell_script: Option<String>,
    /// Its output is text that the command spells out.
    pub prints_its_words: bool,
    pub moves_git: bool,
    /// The files and folders in which git throws uncommitted work away.
    pub discards: Vec<String>,
    /// It waits for the processes that the command put in the background.
    pub waits: bool,
    pub may_fail: bool,
}

pub enum Folder {
    Named(String),
    Unknown,
}

/// A file as the command names it.
pub struct Target {
    pub word: String,
    pub how: How,
    pub is_sure: bool,
}

impl Folder {
    pub fn word(&self) -> Option<&str> {
        if let Self::Named(word) = self { Some(word) } else { None }
    }
}

impl Target {
    pub fn sure(word: &str, how: How) -> Self {
        Self { word: word.to_owned(), how, is_sure: true }
    }

    pub fn unsure(word: &str, how: How) -> Self {
        Self { word: word.to_owned(), how, is_sure: false }
    }
}

/// Whether `read` knows a program of this name.
pub fn matters(word: &str) -> bool {
    let name = program_name(word);
    [WRITERS, SHELLS, INTERPRETERS].iter().any(|list| list.contains(&name))
        || formatters::is_formatter(name)
}

/// Without its folder and its version.
fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

pub fn read(invocation: Invocation) -> Reading {
    let Some((Some(program), words)) = unwrapped(invocation.words).split_first() else {
        return Reading { may_fail: true, ..Reading::default() };
    };
    let call = Invocation { words, ..invocation };
    let mut reading = Reading::default();
    match program_name(program) {
        "cd" | "pushd" | "popd" => {
            let word = call.operands(&[]).first().copied().flatten().filter(|word| *word != "-");
            reading.enters = Some(word.map_or(Folder::Unknown, |word| Folder::Named(word.into())));
        }
        "mkdir" => reading.new_folders = call.files(&["-m"], 0).map(str::to_owned).collect(),
        "wait" => reading.waits = true,
        "echo" | "true" | ":" => reading.prints_its_words = call.is_known(),
        "printf" => {
            let has_format = call.files(&[], 0).any(|word| word.replace("%s\\n", "").contains('%'));
            reading.prints_its_words = call.is_known() && !has_format;
        }
        "cat" => reading.prints_its_words = words.is_empty() && call.has_literal_input(),
        "git" => return git(&call),
        name if SHELLS.contains(&name) => {
            reading.shell_script = call.script('c').map(str::to_owned);
            reading.may_fail = true;
        }
        name => {
            reading.targets = targets(name, &call);
            let is_plain_write = |target: &Target| target.is_sure && target.how != How::Script;
            reading.may_fail = !reading.targets.first().is_some_and(is_plain_write);
        }
    }
    reading
}

fn unwrapped(mut words: &[Word]) -> &[Word] {
    while let [Some(first), rest @ ..] = words {
        let name = program_name(first);
        if name == "python" && rest.first().is_some_and(|word| word.as_deref() == Some("-m")) {
            words = &rest[1..];
        } else if WRAPPERS.contains(&name) {
            let is_own = |word: &&Word| {
                word.as_deref().is_some_and(|word| {
                    word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                        || word.contains('=')
                        || WRAPPER_WORDS.contains(&word)
                })
            };
            words = &rest[rest.iter().take_while(is_own).count()..];
        } else {
            break;
        }
    }
    words
}

fn targets(name: &str, call: &Invocation) -> Vec<Target> {
    let each = |valued: &[&str], skipped: usize, how: How| -> Vec<Target> {
        call.files(valued, skipped).map(|word| Target::sure(word, how.clone())).collect()
    };
    let edit = if call.is_known() { LITERAL } else { OUTPUT };
    match name {
        "sed" | "gsed" if call.has_option('i', "--in-place") => {
            let has_script = call.has_option('e', "--expression") || call.has_option('f', "--file");
            let how = if call.has_option('f', "--file") { OUTPUT } else { edit };
            let valued = ["-e", "-f", "--expression", "--file"];
            with_backups(each(&valued, usize::from(!has_script), how), call)
        }
        "perl" | "ruby" if call.has_option('i', "--in-place") => {
            let scripts = call.words.iter().flatten().filter(|word| is_short_option(word, 'e'));
            with_backups(each(&[], scripts.count().max(1), How::Script), call)
        }
        "awk" | "gawk" if call.words.contains(&Some("inplace".into())) => {
            each(&["-i", "-v", "-F"], 1, OUTPUT)
        }
        "tee" | "sponge" => {
            let appends = call.has_option('a', "--append");
            let is_literal = call.has_literal_input();
            each(
                &[],
                0,
                if is_literal { How::Literal { appends } } else { How::Output { appends } },
            )
        }
        "rm" | "unlink" => each(&[], 0, How::Remove),
        "touch" => each(&["-d", "-r", "-t"], 0, How::Literal { appends: true }),
        "truncate" => each(&["-s", "-r"], 0, LITERAL),
        // `-x` is a mode, and looks like an option.
        "chmod" => each(&[], usize::from(!call.has_option('x', "--reference")), How::Mode),
        "mv" => moves(call),
        "cp" => {
            let copy = |(from, to): (&str, String)| Target::sure(&to, How::CopyFrom(from.into()));
            destinations(call).into_iter().map(copy).collect()
        }
        "sort" => Vec::from_iter(call.value_of("-o").map(|word| Target::sure(word, OUTPUT))),
        "dd" => {
            let files = call.files(&[], 0).filter_map(|word| word.strip_prefix("of="));
            files.map(|word| Target::sure(word, OUTPUT)).collect()
        }
        "patch" => patched_files(call),
        "apply_patch" => enveloped_files(call),
        name if INTERPRETERS.contains(&name) => interpreted(name, call),
        name => formatted(name, call),
    }
}

/// Adds the copies that an option such as `-i.bak` leaves.
fn with_backups(mut targets: Vec<Target>, call: &Invocation) -> Vec<Target> {
    let suffix = call.words.iter().flatten().find_map(|word| {
        let after_letter = is_short_option(word, 'i').then(|| word.split_once('i')).flatten();
        after_letter.map(|(_, suffix)| suffix).or(word.strip_prefix("--in-place="))
    });
    if let Some(suffix) = suffix.filter(|suffix| !suffix.is_empty()) {
        let backup = |target: &Target| Target::sure(&format!("{}{suffix}", target.word), OUTPUT);
        targets.extend(Vec::from_iter(targets.iter().map(backup)));
    }
    targets
}

fn git(call: &Invocation) -> Reading {
    let mut reading = Reading::default();
    let valued = ["-c", "-C"];
    let Some(Some(verb)) = call.operands(&valued).first().copied() else { return reading };
    reading.moves_git = GIT_MOVES.contains(&verb);
    let position = call.words.iter().position(|word| word.as_deref() == Some(verb)).unwrap_or(0);
    let is_elsewhere = call.words[..position].contains(&Some("-C".into()));
    let call = Invocation { words: &call.words[position + 1..], ..*call };
    reading.discards = discarded_by_git(verb, &call).into_iter().map(str::to_owned).collect();
    // The paths start from another folder.
    if is_elsewhere {
        reading.discards.fill(ANYWHERE.to_owned());
        return reading;
    }

    reading.targets = match verb {
        "mv" => moves(&call),
        "rm" if !call.words.contains(&Some("--cached".into())) => targets("rm", &call),
        "apply" => patched_files(&call),
        _ => Vec::new(),
    };
    reading.may_fail = reading.targets.is_empty() && verb != "add";
    reading
}

/// A branch's name is taken for a path, at which there is no file.
fn discarded_by_git<'a>(verb: &str, call: &Invocation<'a>) -> Vec<&'a str> {
    let has = |word: &str| call.words.iter().flatten().any(|other| other == word);
    let is_forced = call.has_option('f', "--force") || has("--discard-changes");
    let paths = |valued: &[&str]| -> Vec<&'a str> {
        let is_plain = |word: &&str| !word.contains(['*', '?', '[', ':']);
        let operands = call.operands(valued).into_iter();
        operands.map(|word| word.filter(is_plain).unwrap_or(ANYWHERE)).collect()
    };
    match verb {
        "checkout" | "switch" if is_forced && !has("--") => vec![ANYWHERE],
        "checkout" => paths(&["-b", "-B", "--orphan"]),
        "restore" if !call.has_option('S', "--staged") || call.has_option('W', "--worktree") => {
            paths(&["-s", "--source"])
        }
        "clean" if !call.has_option('n', "--dry-run") => {
            let paths = paths(&["-e", "--exclude"]);
            if paths.is_empty() { vec!["."] } else { paths }
        }
        "reset" if has("--hard") => vec![ANYWHERE],
        "stash" if has("drop") || has("clear") => vec![ANYWHERE],
        _ if has("--abort") => vec![ANYWHERE],
        _ => Vec::new(),
    }
}

fn moves(call: &Invocation) -> Vec<Target> {
    // A temporary file with an unknown name replaces the file, so the change itself must show whose it is.
    if let [None, Some(to)] = call.operands(&["-t"])[..] {
        return vec![Target::unsure(to, How::Script)];
    }
    let mut targets = Vec::new();
    for (from, to) in destinations(call) {
        targets.push(Target::sure(from, How::Remove));
        targets.push(Target::sure(&to, How::MoveFrom(from.into())));
    }
    targets
}

/// Each source of a `cp` or an `mv`, and the path that it gets.
fn destinations<'a>(call: &Invocation<'a>) -> Vec<(&'a str, String)> {
    let mut sources = call.operands(&["-t"]);
    let named_folder = call.value_of("-t");
    let Some(destination) = named_folder.or_else(|| sources.pop().flatten()) else {
        return Vec::new();
    };
    let is_folder = named_folder.is_some() || sources.len() > 1 || (call.is_folder)(destination);
    let path_of = |source: &str| match Path::new(source).file_name() {
        Some(name) if is_folder => format!("{destination}/{}", name.display()),
        _ => destination.to_owned(),
    };
    sources.into_iter().flatten().map(|source| (source, path_of(source))).collect()
}

/// The files that a unified diff in a here-document names. The diff may not apply.
fn patched_files(call: &Invocation) -> Vec<Target> {
    let lines = call.input.map_or("", |input| input.text).lines();
    let names = lines.filter_map(|line| line.strip_prefix("+++ ")?.split('\t').next());
    names.map(|name| Target::unsure(name.strip_prefix("b/").unwrap_or(name), LITERAL)).collect()
}

fn enveloped_files(call: &Invocation) -> Vec<Target> {
    let patch = call.input.map(|input| input.text).or(call.files(&[], 0).next());
    let mut targets = Vec::new();
    for claim in patches::enveloped(patch.unwrap_or_default()) {
        if claim.change == Change::Delete || claim.moved_to.is_some() {
            targets.push(Target::sure(&claim.path, How::Remove));
        }
        match &claim.moved_to {
            Some(to) => targets.push(Target::sure(to, How::MoveFrom(claim.path.into()))),
            None if claim.change != Change::Delete => {
                targets.push(Target::sure(&claim.path, LITERAL));
            }
            None => {}
        }
    }
    targets
}

fn interpreted(name: &str, call: &Invocation) -> Vec<Target> {
    let Some(script) = call.script(if name == "python" { 'c' } else { 'e' }) else {
        // The first operand is the script's own file.
        let name = call.files(&[], 0).next().map_or("", program_name);
        return formatted(name, call).into_iter().skip(1).collect();
    };
    let arguments: Vec<_> = call.files(&[], 0).filter(|word| *word != script).collect();
    scripts::targets(script, &arguments)
}

/// A formatter leaves a file alone if the file needs nothing.
fn formatted(name: &str, call: &Invocation) -> Vec<Target> {
    if !formatters::writes_its_files(name, call.words) {
        return Vec::new();
    }
    call.files(&["--config"], 0).map(|word| Target::unsure(word, How::Format)).collect()
}

/// Whether a word such as `-pi.bak` has this letter among its options.
fn is_short_option(word: &str, letter: char) -> bool {
    let letters = word.strip_prefix('-').unwrap_or_default();
    letters.chars().take_while(char::is_ascii_alphanumeric).any(|other| other == letter)
}

impl<'a> Invocation<'a> {
    fn is_known(&self) -> bool {
        self.words.iter().all(Option::is_some)
    }

    fn has_literal_input(&self) -> bool {
        self.input.is_some_and(|input| !input.has_expansions)
    }

    fn has_option(&self, short: char, long: &str) -> bool {
        self.words
            .iter()
            .flatten()
            .any(|word| is_short_option(word, short) || word.starts_with(long))
    }

    fn value_of(&self, option: &str) -> Option<&'a str> {
        let position = self.words.iter().position(|word| word.as_deref() == Some(option))?;
        self.words.get(position + 1)?.as_deref()
    }

    /// The script that follows this option, or else the here-document if no file is named to run.
    fn script(&self, letter: char) -> Option<&'a str> {
        let is_option =
            |word: &Word| word.as_deref().is_some_and(|word| is_short_option(word, letter));
        if let Some(position) = self.words.iter().position(is_option) {
            return self.words.get(position + 1)?.as_deref();
        }
        let reads_input = matches!(self.operands(&[]).first(), None | Some(Some("-")));
        if reads_input { self.input.map(|input| input.text) } else { None }
    }

    /// The words that are no options. An option in `valued` takes the word after it. An empty word
    /// is the suffix that BSD's `sed -i` asks for.
    fn operands(&self, valued: &[&str]) -> Vec<Option<&'a str>> {
        let mut operands = Vec::new();
        let mut words = self.words.iter().map(Option::as_deref);
        while let Some(word) = words.next() {
            match word {
                Some("--") => operands.extend(words.by_ref()),
                Some(option) if valued.contains(&option) => _ = words.next(),
                Some(word) if word.is_empty() || word.len() > 1 && word.starts_with('-') => {}
                word => operands.push(word),
            }
        }
        operands
    }

    /// The known operands, after the first `skipped`.
    fn files(&self, valued: &[&str], skipped: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        self.operands(valued).into_iter().skip(skipped).flatten()
    }
}
