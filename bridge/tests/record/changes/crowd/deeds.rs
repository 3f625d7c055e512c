//! What agents and a person do, and the tool call or command by which an agent does it.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::model::{Change, Line, Model, function, text_of};

#[derive(Clone, Debug)]
pub enum Deed {
    Change { file: String, change: Change, means: Means },
    Rename { file: String, to: String },
    Copy { file: String, head: String },
    Delete { file: String },
    FormatFile { file: String },
    FormatTree,
    Test,
    StashAndPop,
    Commit,
    VisitOtherBranch,
    Discard { file: String },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Means {
    EditTool,
    WriteTool,
    /// `sed -i`, or a here-document for the file's end.
    Shell,
    Python,
    /// A script that names no file.
    Script,
}

/// Gives each new function, line and file its own name.
pub struct Chooser {
    pub rng: Rng,
    pub names: usize,
    /// The functions whose second line has been changed. Each has that done only once, so no two equal
    /// lines are ever neighbours, between which nobody could tell.
    pub changed: BTreeSet<String>,
}

impl Chooser {
    pub fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}", self.names)
    }

    pub fn head(&mut self) -> String {
        format!("def {}():", self.name("page"))
    }

    pub fn deed(&mut self, model: &Model) -> Deed {
        let Some((file, lines)) = self.rng.choice(&model.files) else { return Deed::Test };
        let file = file.clone();
        match self.rng.usize(..100) {
            0..3 => Deed::Rename { file, to: self.name("src/moved") + ".py" },
            3..7 => Deed::Copy { file: self.name("src/new") + ".py", head: self.head() },
            7..8 if model.files.len() > 2 => Deed::Delete { file },
            8..13 => Deed::FormatFile { file },
            13..15 => Deed::FormatTree,
            15..23 => Deed::Test,
            23..26 => Deed::StashAndPop,
            26..29 => Deed::Commit,
            29..31 => Deed::VisitOtherBranch,
            31..33 => Deed::Discard { file },
            _ => {
                let all = [
                    Means::EditTool,
                    Means::EditTool,
                    Means::WriteTool,
                    Means::Shell,
                    Means::Shell,
                    Means::Shell,
                    Means::Python,
                    Means::Script,
                ];
                let means = all[self.rng.usize(..all.len())];
                Deed::Change { file, change: self.change(lines), means }
            }
        }
    }

    fn change(&mut self, lines: &[Line]) -> Change {
        let heads: Vec<_> = lines.iter().filter(|line| line.text.starts_with("def ")).collect();
        let Some(head) = self.rng.choice(heads).map(|line| line.text.clone()) else {
            return Change::AddFunctionAtEnd { new: self.head() };
        };
        match self.rng.usize(..10) {
            0 => Change::AddFunctionAtEnd { new: self.head() },
            1 => Change::DeleteFunction { head },
            4..6 if self.changed.insert(head.clone()) => {
                Change::AddLine { head, text: "    audit('user')".into() }
            }
            6..8 if self.changed.insert(head.clone()) => {
                Change::ReplaceLine { head, text: format!("    {}('user')", self.name("verify")) }
            }
            8..10 if self.changed.insert(head.clone()) => Change::DeleteLine { head },
            _ => Change::AddFunctionAbove { head, new: self.head() },
        }
    }
}

impl Deed {
    /// The file that the deed's command names as written.
    pub fn named_file(&self) -> Option<&String> {
        match self {
            Self::Change { means: Means::Shell | Means::Python, file, .. }
            | Self::Rename { file, .. }
            | Self::Copy { file, .. }
            | Self::Delete { file }
            | Self::FormatFile { file } => Some(file),
            _ => None,
        }
    }

    /// The hook's `tool_name` and `tool_input`.
    pub fn call(&self, model: &Model) -> Value {
        let Self::Change { file, change, means: means @ (Means::EditTool | Means::WriteTool) } =
            self
        else {
            return json!({"tool_name": "Bash", "tool_input": {"command": self.command()}});
        };
        let lines = &model.files[file];
        let (range, new) = change.splice(lines).unwrap();
        let new: String = new.iter().map(|text| format!("{text}\n")).collect();
        let mut heads = (0..lines.len()).filter(|at| lines[*at].text.starts_with("def "));
        // An edit tool needs a text that is in the file once, so it begins at a function's first line.
        let start = heads.rfind(|at| *at <= range.start);
        if let (Means::EditTool, Some(start)) = (means, start) {
            let end = range.end.max(start + 1);
            let new = [text_of(&lines[start..range.start]), new, text_of(&lines[range.end..end])]
                .concat();
            let input = json!({"file_path": file, "old_string": text_of(&lines[start..end]), "new_string": new});
            json!({"tool_name": "Edit", "tool_input": input})
        } else {
            let text = [text_of(&lines[..range.start]), new, text_of(&lines[range.end..])].concat();
            json!({"tool_name": "Write", "tool_input": {"file_path": file, "content": text}})
        }
    }

    pub fn command(&self) -> String {
        match self {
            Self::Change { file, change, means: Means::Python } => python(file, change),
            Self::Change { means: Means::Script, .. } => "../generate".into(),
            Self::Change { file, change, .. } => shell(file, change),
            Self::Rename { file, to } => format!("mv {file} {to}"),
            Self::Copy { file, head } => {
                format!("tee {file} <<'EOF'\n{}\nEOF", function(head).join("\n"))
            }
            Self::Delete { file } => format!("rm {file}"),
            Self::FormatFile { file } => format!("../pyfmt {file}"),
            Self::FormatTree => "../tidy".into(),
            Self::Test => "grep -c def src/*.py".into(),
            Self::StashAndPop => "git stash -u | grep -q Saved && ls src; git stash pop".into(),
            Self::Commit => "git add -A && git commit -m work".into(),
            Self::VisitOtherBranch => {
                "git add -A; git commit -m work; git checkout first && git checkout -".into()
            }
            Self::Discard { file } => format!("git checkout -- {file}"),
        }
    }
}

/// Each command leaves a file alone if its function is gone.
pub fn shell(file: &str, change: &Change) -> String {
    let script = match change {
        Change::AddFunctionAtEnd { new } => {
            return format!(
                "test -e {file} && cat >> {file} <<'EOF'\n{}\nEOF",
                function(new).join("\n")
            );
        }
        Change::AddFunctionAbove { head, new } => {
            format!("s/^{head}$/{}\\n&/", function(new).join("\\n"))
        }
        Change::DeleteFunction { head } => format!("/^{head}$/,/^$/d"),
        Change::AddLine { head, text } => format!("s/^{head}$/&\\n{text}/"),
        Change::ReplaceLine { head, text } => format!("/^{head}$/{{n;s/.*/{text}/;}}"),
        Change::DeleteLine { head } => format!("/^{head}$/{{n;d;}}"),
    };
    format!("sed -i \"{}\" {file}", script.replace('$', "\\$"))
}

fn python(file: &str, change: &Change) -> String {
    let (head, statement) = match change {
        Change::AddFunctionAtEnd { new } => (None, format!("lines += {:?}", function(new))),
        Change::AddFunctionAbove { head, new } => {
            (Some(head), format!("lines[at:at] = {:?}", function(new)))
        }
        Change::DeleteFunction { head } => {
            (Some(head), "del lines[at:lines.index('', at) + 1]".into())
        }
        Change::AddLine { head, text } => (Some(head), format!("lines.insert(at + 1, {text:?})")),
        Change::ReplaceLine { head, text } => (Some(head), format!("lines[at + 1] = {text:?}")),
        Change::DeleteLine { head } => (Some(head), "del lines[at + 1]".into()),
    };
    let find = head.map_or(String::new(), |head| format!("at = lines.index({head:?})\n"));
    format!(
        "python3 -S - <<'EOF'\nlines = open('{file}').read().splitlines()\n{find}{statement}\n\
         open('{file}', 'w').write(''.join(line + '\\n' for line in lines))\nEOF"
    )
}
