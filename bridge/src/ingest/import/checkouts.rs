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
    switches_by_folder: HashMap<String, Vec<git::Switch>>,
    /// When the session was last at work.
    ended: Time,
}

impl<'a> Checkouts<'a> {
    pub fn new(home: &'a Path, ended: Time) -> Self {
        Self {
            home,
            by_folder: HashMap::new(),
            lost_repositories: Vec::new(),
            switches_by_folder: HashMap::new(),
            ended,
        }
    }

    /// Each change of checkout, with its time.
    pub fn changes(&mut self, noted: &[Place]) -> Vec<(Time, Option<Checkout>)> {
        let mut places = Vec::new();
        for (index, place) in noted.iter().enumerate() {
            let left_at = noted.get(index + 1).map_or(self.ended, |next| next.from);
            places.push(place.clone());
            places.extend(self.later_branches(place, left_at));
        }
        let mut changes: Vec<_> =
            places.into_iter().map(|place| (place.from, self.checkout(place))).collect();
        changes.dedup_by(|(_, later), (_, earlier)| later == earlier);
        changes
    }

    /// The changes of branch that the harness does not note, as far as git's log has them.
    fn later_branches(&mut self, place: &Place, left_at: Time) -> Vec<Place> {
        let Some(noted_at) = place.noted_once_at else { return Vec::new() };
        let all = self
            .switches_by_folder
            .entry(place.cwd.clone())
            .or_insert_with(|| git::switches(Path::new(&place.cwd)));
        let meanwhile: Vec<_> =
            all.iter().filter(|switch| noted_at < switch.at && switch.at < left_at).collect();
        // A log that does not go on from the noted branch is of some other clone.
        if meanwhile.first().is_none_or(|first| place.branch.as_ref() != Some(&first.from)) {
            return Vec::new();
        }

        let mut places: Vec<Place> = Vec::new();
        for switch in meanwhile {
            let from =
                places.last().map_or(switch.at, |last| switch.at.max(last.from.just_after()));
            places.push(Place { from, branch: switch.to.clone(), ..place.clone() });
        }
        places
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
