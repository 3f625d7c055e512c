//! Walks a command's syntax in the order in which the shell would run it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use super::programs::{self, Invocation, Target};
use super::words::{Scope, Word};
use super::{Effects, How, Write};
use crate::changes::paths::{real_path, real_path_of_link};

/// Past either limit, the rest of a command is not read.
const DEEPEST: usize = 200;
const MOST_COMMANDS: usize = 2000;

pub fn read(line: &str, cwd: &Path, home: &Path) -> Effects {
    let scope =
        Scope { cwd: Some(cwd.to_owned()), home: home.to_owned(), variables: HashMap::new() };
    let mut walk =
        Walk { scope, effects: Effects::default(), depth: 0, commands: 0, new_folders: Vec::new() };
    walk.script(line, Runs::Surely);
    walk.effects
}

#[derive(Clone, Copy, PartialEq)]
enum Runs {
    Surely,
    Perhaps,
}

/// Whether a command is a test, whose failure would be no surprise.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Succeeds,
    MayFail,
}

struct Walk {
    scope: Scope,
    effects: Effects,
    depth: usize,
    commands: usize,
    /// The folders that the command makes, which are not on the disk yet.
    new_folders: Vec<PathBuf>,
}

/// A statement, and the redirections that the parser hung on a statement above it.
#[derive(Clone, Copy)]
struct Statement<'a> {
    node: Node<'a>,
    source: &'a str,
    runs: Runs,
    redirects: &'a [Node<'a>],
}

impl<'a> Statement<'a> {
    fn inner(self, node: Node<'a>) -> Self {
        Self { node, redirects: &[], ..self }
    }

    fn perhaps(self) -> Self {
        Self { runs: Runs::Perhaps, ..self }
    }

    fn after(self, operator: &str, earlier: Outcome) -> Self {
        if operator == "&&" && earlier == Outcome::Succeeds { self } else { self.perhaps() }
    }
}

impl Walk {
    fn script(&mut self, source: &str, runs: Runs) -> Outcome {
        let mut parser = Parser::new();
        let is_ready = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        match parser.parse(source, None) {
            Some(tree) if is_ready && !tree.root_node().has_error() => {
                self.statement(Statement { node: tree.root_node(), source, runs, redirects: &[] })
            }
            _ => Outcome::MayFail,
        }
    }

    fn statement(&mut self, statement: Statement) -> Outcome {
        if self.depth > DEEPEST || self.commands > MOST_COMMANDS {
            return Outcome::MayFail;
        }
        self.depth += 1;
        let outcome = match statement.node.kind() {
            "command" => self.command(statement),
            "redirected_statement" => self.redirected(statement),
            "list" => self.list(statement),
            "pipeline" => self.pipeline(statement),
            "variable_assignment" => self.assign(statement),
            "function_definition" | "comment" => Outcome::Succeeds,
            _ => self.compound(statement),
        };
        self.depth -= 1;
        outcome
    }

    fn compound(&mut self, statement: Statement) -> Outcome {
        self.redirect(statement, |appends| How::Output { appends });
        match statement.node.kind() {
            "program" | "compound_statement" | "do_group" | "declaration_command" => {
                self.children(statement)
            }
            "subshell" => {
                let outer = self.scope.clone();
                let outcome = self.children(statement);
                self.scope = outer;
                outcome
            }
            "for_statement" => self.for_loop(statement),
            _ => {
                self.children(statement.perhaps());
                Outcome::MayFail
            }
        }
    }

    fn children(&mut self, statement: Statement) -> Outcome {
        let mut outcome = Outcome::Succeeds;
        for child in statement.node.children(&mut statement.node.walk()) {
            if child.is_named() {
                outcome = self.statement(statement.inner(child));
            } else if child.kind() == "&" {
                self.effects.is_background = true;
            }
        }
        outcome
    }

    fn for_loop(&mut self, statement: Statement) -> Outcome {
        let Statement { node, source, .. } = statement;
        let (Some(variable), Some(body)) =
            (node.child_by_field_name("variable"), node.child_by_field_name("body"))
        else {
            return Outcome::MayFail;
        };
        for value in self.words(node, "value", source) {
            self.scope.variables.insert(source[variable.byte_range()].to_owned(), value);
            self.statement(statement.inner(body));
        }
        Outcome::Succeeds
    }

    fn assign(&mut self, Statement { node, source, .. }: Statement) -> Outcome {
        if let Some(name) = node.child_by_field_name("name") {
            let value =
                node.child_by_field_name("value").and_then(|value| self.scope.value(value, source));
            self.scope.variables.insert(source[name.byte_range()].to_owned(), value);
        }
        Outcome::Succeeds
    }

    /// `left && right` or `left || right`.
    fn list(&mut self, statement: Statement) -> Outcome {
        let parts: Vec<_> = statement.node.children(&mut statement.node.walk()).collect();
        let [left, operator, .., right] = parts[..] else { return Outcome::MayFail };
        let first = self.statement(statement.inner(left));
        let second = Statement { node: right, ..statement }.after(operator.kind(), first);
        if self.statement(second) == Outcome::Succeeds { first } else { Outcome::MayFail }
    }

    fn pipeline(&mut self, statement: Statement) -> Outcome {
        let stages: Vec<_> = statement.node.named_children(&mut statement.node.walk()).collect();
        let Some((last, earlier)) = stages.split_last() else { return Outcome::MayFail };
        for stage in earlier {
            self.statement(statement.inner(*stage));
        }
        self.statement(Statement { node: *last, ..statement })
    }

    /// The parser puts the rest of a here-document's first line inside the here-document.
    fn redirected(&mut self, statement: Statement) -> Outcome {
        let node = statement.node;
        let own: Vec<_> = node.children_by_field_name("redirect", &mut node.walk()).collect();
        let mut redirects = [statement.redirects, &own].concat();
        for heredoc in own.iter().filter(|redirect| redirect.kind() == "heredoc_redirect") {
            redirects.extend(heredoc.children_by_field_name("redirect", &mut heredoc.walk()));
        }

        let mut outcome = Outcome::Succeeds;
        let with_redirects = Statement { redirects: &redirects, ..statement };
        match node.child_by_field_name("body") {
            Some(body) => outcome = self.statement(Statement { node: body, ..with_redirects }),
            None => self.redirect(with_redirects, |appends| How::Literal { appends }),
        }
        for heredoc in own.iter().filter(|redirect| redirect.kind() == "heredoc_redirect") {
            if let Some(pipeline) = child_of_kind(*heredoc, "pipeline") {
                outcome = self.statement(statement.inner(pipeline));
            }
            if let Some(operator) = heredoc.child_by_field_name("operator")
                && let Some(right) = heredoc.child_by_field_name("right")
            {
                outcome = self.statement(statement.inner(right).after(operator.kind(), outcome));
            }
        }
        outcome
    }

    fn command(&mut self, statement: Statement) -> Outcome {
        self.commands += 1;
        let Statement { node, source, runs, .. } = statement;
        let mut redirects = statement.redirects.to_vec();
        redirects.extend(node.children_by_field_name("redirect", &mut node.walk()));
        let mut words = self.words(node, "name", source);
        words.extend(self.words(node, "argument", source));
        for redirect in &redirects {
            // The parser takes the words after a redirection for a part of it.
            words.extend(self.words(*redirect, "argument", source));
            words.extend(self.words(*redirect, "destination", source).into_iter().skip(1));
        }

        let input = redirects.iter().find_map(|redirect| heredoc_text(*redirect, source));
        let is_folder = |word: &str| {
            let path = self.scope.path(word);
            word.ends_with('/')
                || path.is_some_and(|path| path.is_dir() || self.new_folders.contains(&path))
        };
        let reading = programs::read(Invocation { words: &words, input, is_folder: &is_folder });

        let is_literal = reading.prints_its_words;
        self.redirect(Statement { redirects: &redirects, ..statement }, |appends| {
            if is_literal { How::Literal { appends } } else { How::Output { appends } }
        });
        for target in reading.targets {
            self.add(target, runs);
        }
        self.new_folders
            .extend(reading.new_folders.iter().filter_map(|word| self.scope.path(word)));
        self.effects.moves_git |= reading.moves_git;
        for word in &reading.discards {
            let path = self.scope.path(word).map(|path| real_path(&path));
            self.effects.discards.push(path.unwrap_or(programs::ANYWHERE.into()));
        }
        self.effects.is_background &= !reading.waits;
        if let Some(folder) = reading.enters {
            self.scope.cwd =
                folder.word().and_then(|word| self.scope.path(word)).map(|path| real_path(&path));
            self.effects.folders.extend(self.scope.cwd.clone());
        }
        if let Some(script) = reading.shell_script {
            let outer = self.scope.clone();
            let outcome = self.script(&script, runs);
            self.scope = outer;
            return outcome;
        }
        if reading.may_fail { Outcome::MayFail } else { Outcome::Succeeds }
    }

    fn words(&self, node: Node, field: &str, source: &str) -> Vec<Word> {
        let mut cursor = node.walk();
        let nodes = node.children_by_field_name(field, &mut cursor);
        nodes.flat_map(|word| self.scope.expand(word, source)).collect()
    }

    /// Adds the files that a statement's output goes to. `how` is told whether it is appended.
    fn redirect(&mut self, statement: Statement, how: impl Fn(bool) -> How) {
        for redirect in statement.redirects.iter().filter(|node| node.kind() == "file_redirect") {
            let appends = [">>", "&>>"].iter().any(|sign| child_of_kind(*redirect, sign).is_some());
            let overwrites =
                [">", "&>", ">|"].iter().any(|sign| child_of_kind(*redirect, sign).is_some());
            let destination =
                self.words(*redirect, "destination", statement.source).into_iter().next();
            if (appends || overwrites)
                && let Some(Some(word)) = destination
            {
                let is_error_stream = redirect.child_by_field_name("descriptor").is_some();
                let how = if is_error_stream { How::Output { appends } } else { how(appends) };
                self.add(Target::sure(&word, how), statement.runs);
            }
        }
    }

    fn add(&mut self, Target { word, how, is_sure }: Target, runs: Runs) {
        let Some(path) = self.scope.path(&word) else { return };
        // Removing or moving a link leaves the file behind it alone.
        let (path, how) = match how {
            How::Remove => (real_path_of_link(&path), how),
            How::MoveFrom(from) => match self.scope.path(&from.to_string_lossy()) {
                Some(from) => (real_path_of_link(&path), How::MoveFrom(real_path_of_link(&from))),
                None => return,
            },
            How::CopyFrom(from) => match self.scope.path(&from.to_string_lossy()) {
                Some(from) => (real_path(&path), How::CopyFrom(from)),
                None => return,
            },
            // Only a copy makes a whole folder, and a formatter given one may change anything in it.
            How::Script | How::Format if !path.is_file() && (!is_sure || path.exists()) => return,
            how => (real_path(&path), how),
        };
        self.effects.writes.push(Write { path, how, is_sure: is_sure && runs == Runs::Surely });
    }
}

fn child_of_kind<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

fn heredoc_text<'a>(redirect: Node, source: &'a str) -> Option<programs::Input<'a>> {
    let body = child_of_kind(redirect, "heredoc_body")?;
    let has_expansions =
        body.named_children(&mut body.walk()).any(|part| part.kind() != "heredoc_content");
    Some(programs::Input { text: &source[body.byte_range()], has_expansions })
}
