//! What a person asks the host to do with the selection.

use std::collections::BTreeMap;

use subagents_core::comment::Comment;
use subagents_core::{AgentId, Time, text};

use super::diff::Item;
use super::host::{Act, Author, File, Intent, Pick, Staged};
use super::hunks::{Hunk, HunkLine, Sign};
use super::list::Part;
use super::{Focus, Mode, Review, comments};
use crate::guard;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    /// Unstages what is all staged.
    Stage(Reach),
    Undo(Reach),
    Redo,
    Restore,
    Edit,
    Comment,
    Send,
    DeleteComments,
    Commit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reach {
    /// The selected entry, or in the diff the cursor's hunk.
    Selection,
    Author,
    All,
}

/// An error is for the person to read.
type Outcome = Result<(), String>;

impl Staged {
    pub(super) fn of<'a>(hunks: impl IntoIterator<Item = (&'a File, &'a Hunk)>) -> Self {
        let edits = hunks
            .into_iter()
            .flat_map(|(file, hunk)| hunk.edits.iter().map(|edit| &file.edits[*edit]));
        Self::of_all(edits.map(|edit| edit.staged))
    }

    pub(super) fn of_all(each: impl Iterator<Item = Self>) -> Self {
        each.reduce(|one, other| if one == other { one } else { Self::Some }).unwrap_or(Self::None)
    }
}

impl Review {
    pub(super) fn act(&mut self, action: Action, now: Time) {
        if let Err(why) = self.try_to(action, now) {
            self.message = Some(why);
        }
    }

    fn try_to(&mut self, action: Action, now: Time) -> Outcome {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        if self.unread.is_some() {
            return Err("The changes are still being read.".into());
        }
        if matches!(action, Action::Stage(_) | Action::Undo(_)) && !self.changing.is_deliberate(now)
        {
            return Err("This changed a moment ago, so nothing was done. Look again.".into());
        }

        match action {
            Action::Stage(reach) => {
                let (picks, staged) = self.reach(reach)?;
                let intent = if staged == Staged::All { Intent::Unstage } else { Intent::Stage };
                self.intents.push(intent(picks));
            }
            Action::Undo(reach) => self.propose(Act::Undo(self.reach(reach)?.0)),
            Action::Redo => self.propose(Act::Redo(self.redoable().ok_or("Nothing is undone.")?)),
            Action::Restore => {
                let agent = self.restorable().or(self.author().and_then(|one| one.kind.agent()));
                self.propose(Act::Restore(agent.ok_or("Select an agent first.")?));
            }
            Action::Edit => {
                let (file, hunk, line) = self.pointed().ok_or("Select a file first.")?;
                let line = line.or(hunk.lines.first()).map_or(1, |line| line.number);
                self.intents.push(Intent::Edit { path: file.path.clone(), line });
            }
            Action::Comment => self.begin_comment(now)?,
            Action::Send if self.comments.is_empty() => {
                return Err("There are no comments. In a diff, m writes one.".into());
            }
            Action::Send => self.propose(Act::Send(self.comments.clone())),
            Action::DeleteComments => self.delete_comments(),
            Action::Commit => self.intents.push(Intent::Commit),
        }
        Ok(())
    }

    pub(super) fn is_one_hunk(&self, act: &Act) -> bool {
        let Act::Undo(picks) = act else { return false };
        self.focus == Focus::Diff
            && self.reach(Reach::Selection).is_ok_and(|(hunk, _)| hunk == *picks)
    }

    fn propose(&mut self, act: Act) {
        self.intents.push(Intent::Propose(act.clone()));
        self.mode = Mode::Waiting(act);
    }

    pub(super) fn confirm(&mut self, now: Time) {
        let Mode::Confirming { proposal, shown } = &self.mode else { return };
        if shown.is_some_and(|shown| guard::could_be_read(shown, now)) {
            self.intents.push(Intent::Confirm(proposal.act.clone()));
            self.mode = Mode::Browsing;
        } else {
            self.message = Some("Too quick to be sure. Press Enter again.".into());
        }
    }

    pub(super) fn dismiss(&mut self) {
        self.comments.retain(|comment| !comment.text.trim().is_empty());
        self.mode = Mode::Browsing;
    }

    /// The edits that an action is for, and how much of them is staged.
    pub(super) fn reach(&self, reach: Reach) -> Result<(Vec<Pick>, Staged), String> {
        let nothing = "There are no changes here.";
        let entry = self.list.selection().ok_or(nothing)?;
        let parts: Vec<_> = match reach {
            Reach::Selection if self.focus == Focus::Diff => {
                let (file, hunk, _) = self.pointed().ok_or(nothing)?;
                return Ok((vec![pick(file, &hunk.edits)], Staged::of([(file, hunk)])));
            }
            Reach::Author if !self.list.is_by_file => {
                self.list.authors_parts(entry).iter().collect()
            }
            Reach::Selection | Reach::Author => self.parts().iter().collect(),
            Reach::All => self.list.all_parts().collect(),
        };
        if parts.is_empty() {
            return Err(nothing.into());
        }
        Ok((self.picks(parts.iter().copied()), self.staged(parts)))
    }

    pub(super) fn picks<'a>(&self, parts: impl IntoIterator<Item = &'a Part>) -> Vec<Pick> {
        let mut edits: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for part in parts {
            edits.entry(part.file).or_default().extend(&part.edits);
        }
        edits.iter().map(|(file, edits)| pick(&self.checkout.files[*file], edits)).collect()
    }

    pub(super) fn staged<'a>(&'a self, parts: impl IntoIterator<Item = &'a Part>) -> Staged {
        Staged::of(
            parts.into_iter().flat_map(|part| {
                part.hunks.iter().map(|hunk| (&self.checkout.files[part.file], hunk))
            }),
        )
    }

    /// The selected agent if an undo of it can be redone, or else the agent that was undone last.
    pub(super) fn redoable(&self) -> Option<AgentId> {
        let is_undone = |author: &&Author| author.undone_at.is_some();
        let undone = self.checkout.authors.iter().filter(is_undone);
        let latest = undone.max_by_key(|author| author.undone_at);
        self.author().filter(is_undone).or(latest)?.kind.agent()
    }

    pub(super) fn restorable(&self) -> Option<AgentId> {
        let mut authors = self.author().into_iter().chain(&self.checkout.authors);
        authors.find(|author| author.can_restore)?.kind.agent()
    }

    /// What the cursor is on.
    fn pointed(&self) -> Option<(&File, &Hunk, Option<&HunkLine>)> {
        let id = self.diff.hunk()?;
        let part = &self.parts()[id.part];
        let hunk = &part.hunks[id.hunk];
        let line = match self.diff.items[self.diff.cursor] {
            Item::Line(_, line) => Some(&hunk.lines[line]),
            _ => hunk.lines.iter().find(|line| line.sign != Sign::Same),
        };
        Some((&self.checkout.files[part.file], hunk, line))
    }

    fn begin_comment(&mut self, now: Time) -> Outcome {
        if self.focus == Focus::List {
            self.open_diff();
            return Err("Go to a line, and press m.".into());
        }
        let (file, hunk, shown) = self.pointed().ok_or("There are no changes here.")?;
        let shown = shown.ok_or("This change has no lines to comment on.")?;
        let line = &file.lines[shown.line];
        let is_here = |comment: &&Comment| comments::is_on(comment, file, line, shown.number);
        if let Some(begun) = self.comments.iter().find(is_here) {
            self.mode = Mode::Commenting(begun.at);
            return Ok(());
        }

        let edit = if shown.sign == Sign::Removed { line.removed_by } else { line.added_by };
        let author = &self.checkout.authors[file.edits[edit.unwrap_or(hunk.edits[0])].author];
        let after_all = self.comments.iter().map(|comment| Time(comment.at.0 + 1)).max();
        let comment = Comment {
            at: now.max(after_all.unwrap_or(now)),
            path: file.path.clone(),
            line: shown.number,
            is_removed: line.removed_by.is_some(),
            quote: Some(comments::quote(line).to_owned()),
            agent: author.kind.agent(),
            text: String::new(),
        };
        self.mode = Mode::Commenting(comment.at);
        self.comments.push(comment);
        self.diff.move_cursor(0);
        Ok(())
    }

    /// The host keeps each change at once, since the review can be closed from elsewhere.
    pub(super) fn write_comment(&mut self, change: impl FnOnce(&mut String)) {
        let Mode::Commenting(at) = self.mode else { return };
        if let Some(comment) = self.comments.iter_mut().find(|comment| comment.at == at) {
            change(&mut comment.text);
            self.intents.push(Intent::Keep(vec![comment.clone()]));
        }
    }

    /// Only while the person has them all before their eyes.
    fn delete_comments(&mut self) {
        if let Mode::Confirming { proposal, .. } = &self.mode
            && matches!(proposal.act, Act::Send(_))
        {
            self.message =
                Some(format!("Deleted {}.", text::plural(self.comments.len(), "comment")));
            let emptied = self.comments.drain(..).map(|old| Comment { text: String::new(), ..old });
            self.intents.push(Intent::Keep(emptied.collect()));
        }
        self.dismiss();
    }
}

fn pick(file: &File, edits: &[usize]) -> Pick {
    Pick {
        path: file.path.clone(),
        stamp: file.stamp.clone(),
        edits: edits.iter().map(|edit| file.edits[*edit].key.clone()).collect(),
    }
}
