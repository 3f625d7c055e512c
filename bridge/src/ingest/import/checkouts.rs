//! The checkouts that a past agent worked in, from the folders and branches that its harness noted.

use std::collections::HashMap;
use std::path::Path;

use subagents_core::Time;
use subagents_core::event::Checkout;
use subagents_harness::past::Place;

use crate::system::git;

/// Looks up each of one session's folders once.
pub struct Checkouts<'a> {
    home: &'a Path,
    /// None for a folder that is in no repository today.
    by_folder: HashMap<String, Option<Checkout>>,
    /// The folders that had a branch, and are in no repository today.
    lost_repositories: Vec<String>,
}

impl<'a> Checkouts<'a> {
    pub fn new(home: &'a Path) -> Self {
        Self { home, by_folder: HashMap::new(), lost_repositories: Vec::new() }
    }

    /// Each change of checkout, with its time.
    pub fn changes(&mut self, places: Vec<Place>) -> Vec<(Time, Option<Checkout>)> {
        let mut changes: Vec<_> =
            places.into_iter().map(|place| (place.from, self.checkout(place))).collect();
        changes.dedup_by(|(_, later), (_, earlier)| later == earlier);
        changes
    }

    /// Today's branch says nothing of that day's, so only the branch that the harness noted counts.
    fn checkout(&mut self, Place { cwd, branch, .. }: Place) -> Option<Checkout> {
        let home = self.home;
        let found = self.by_folder.entry(cwd.clone()).or_insert_with(|| {
            git::checkout(Path::new(&cwd)).or_else(|| removed_worktree(Path::new(&cwd), home))
        });
        if let Some(found) = found {
            return Some(Checkout { branch, head: None, ..found.clone() });
        }

        // A folder below an earlier one is no repository of its own, even if it has gone since.
        let mut known = self.by_folder.values().flatten().map(|checkout| &checkout.folder);
        let is_above = |folder: &&String| Path::new(&cwd).starts_with(folder);
        let above = self.lost_repositories.iter().find(is_above).or_else(|| known.find(is_above));
        let folder = above.cloned().unwrap_or(cwd);
        let branch = Some(branch?);
        self.lost_repositories.push(folder.clone());
        Some(Checkout { folder, branch, ..Checkout::default() })
    }
}

/// Harnesses make their worktrees in `REPOSITORY/.HARNESS/worktrees/NAME`, and people often in
/// `REPOSITORY/.worktrees/NAME`. Those in the home folder are of repositories elsewhere.
fn removed_worktree(cwd: &Path, home: &Path) -> Option<Checkout> {
    let (repository, name) = cwd.ancestors().filter_map(repository_and_name).last()?;
    if repository == home {
        return None;
    }
    let folder = match git::checkout(repository) {
        Some(found) => found.folder,
        None => repository.to_str()?.to_owned(),
    };
    Some(Checkout { folder, worktree: Some(name.to_owned()), ..Checkout::default() })
}

fn repository_and_name(worktree: &Path) -> Option<(&Path, &str)> {
    let mut hidden = worktree.parent()?;
    if hidden.ends_with("worktrees") {
        hidden = hidden.parent()?;
    } else if !hidden.ends_with(".worktrees") {
        return None;
    }
    let repository = hidden.parent().filter(|folder| folder.is_absolute())?;
    let is_hidden = hidden.file_name()?.to_str()?.starts_with('.');
    is_hidden.then_some((repository, worktree.file_name()?.to_str()?))
}
