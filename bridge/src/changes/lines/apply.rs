//! Takes a weave from one version to the next: decides which new line is which old line.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use super::diff::{self, Region};
use super::slide::{self, depth_of, indent, is_blank};
use super::weave::{Hand, Hunk, Lead, LineId, NextVersion, Presence, StepNumber, Weave, split};
use super::window::Window;
use super::{format, moves};

/// A part of a change, by the numbers of its lines in the window.
struct Piece {
    region: Region,
    kind: Kind,
}

enum Kind {
    Edit,
    Reshape,
    /// Git put these lines back, by their new numbers. Any other new line is new to the file.
    Restore(HashMap<usize, LineId>),
}

/// One step, while it is being applied.
struct Change<'a> {
    weave: &'a mut Weave,
    hand: Hand,
    lead: Lead,
    window: Window<'a>,
    /// The index in `order` of each line that was live before the step.
    places: Vec<usize>,
    /// Each new line, after the index in `order` before which it goes.
    insertions: Vec<(usize, LineId)>,
    /// By its number in the window, each line that the step added.
    added: HashMap<usize, LineId>,
}

impl Weave {
    pub fn apply(&mut self, hand: Hand, next: NextVersion) {
        let returns_to = self.versions.get(next.hash).copied();
        let returns_to = returns_to.filter(|version| self.may_return(hand, *version));
        self.begin_step(hand);

        let old = take(&mut self.text);
        match returns_to {
            Some(version) => self.return_to(hand, version),
            None if diff::is_binary(&old) || diff::is_binary(&next.text) => {
                let window = Window { first_line: 0, old: split(&old), new: split(&next.text) };
                let region = Region { old: 0..window.old.len(), new: 0..window.new.len() };
                Change::new(self, hand, next.lead, window)
                    .make(&[Piece { region, kind: Kind::Edit }]);
            }
            None => {
                let window = Window::around_changes(&old, &next.text, next.untouched);
                let change = Change::new(self, hand, next.lead, window);
                let pieces = change.pieces();
                change.make(&pieces);
            }
        }
        self.text = next.text;
        self.name_version(next.hash);
    }

    /// A file that has an earlier text again has the lines that it had then. But an agent that
    /// takes another agent's edit back has made an edit of its own.
    fn may_return(&self, hand: Hand, version: usize) -> bool {
        let is_agent = matches!(hand, Hand::Agent(_));
        !is_agent || self.steps[version..].iter().all(|step| step.hand == hand)
    }

    fn return_to(&mut self, hand: Hand, version: StepNumber) {
        let mut earlier = Vec::from_iter(self.presence_before(version));
        earlier.sort_by_key(|(id, _)| *id);
        let is_edit = matches!(hand, Hand::Agent(_) | Hand::Maybe);
        let step = self.this_step();

        let mut hunk = Hunk { step, ..Hunk::default() };
        for (id, then) in earlier {
            match (self.is_live(id), then.is_live) {
                (false, true) => {
                    self.revive(id);
                    hunk.new.push(id);
                }
                (true, false) if is_edit => {
                    self.remove(id, Some(self.hunks.len()));
                    hunk.old.push(id);
                }
                // Git's deletion of a file that an edit brings back has made the line forget its remover.
                (false, false) if is_edit && self.presence[id].removed_by.is_none() => {
                    self.set(id, then);
                }
                (_, false) if !is_edit => {
                    self.set(id, Presence { removed_in: Some(step), ..then });
                }
                _ => {}
            }
        }
        if is_edit {
            self.hunks.push(hunk);
        }
    }
}

impl<'a> Change<'a> {
    fn new(weave: &'a mut Weave, hand: Hand, lead: Lead, window: Window<'a>) -> Self {
        let places = (0..weave.order.len()).filter(|at| weave.is_live(weave.order[*at])).collect();
        Self { weave, hand, lead, window, places, insertions: Vec::new(), added: HashMap::new() }
    }

    /// Git moves text that already exists, and is the author of nothing that it takes out.
    fn may_be_git(&self) -> bool {
        matches!(self.hand, Hand::Git | Hand::Unknown | Hand::Undo)
    }

    fn may_be_several_edits(&self) -> bool {
        self.lead == Lead::SeveralWrites || self.may_be_git()
    }

    /// The index in `order` of an old line, or the end of `order` for the line after the last.
    fn place(&self, number: usize) -> usize {
        let place = self.places.get(self.window.first_line + number);
        place.copied().unwrap_or(self.weave.order.len())
    }

    fn old_id(&self, number: usize) -> LineId {
        self.weave.order[self.place(number)]
    }

    /// The index in `order` just after the live line above this old line.
    fn gap_start(&self, number: usize) -> usize {
        let above = (self.window.first_line + number).checked_sub(1);
        above.map_or(0, |above| self.places[above] + 1)
    }

    fn pieces(&self) -> Vec<Piece> {
        let Window { old, new, .. } = &self.window;
        if let Some(groups) = format::throughout(old, new) {
            return groups
                .into_iter()
                .map(|region| Piece { region, kind: Kind::Reshape })
                .collect();
        }

        let mut regions = if self.may_be_several_edits() {
            diff::by_blocks(old, new)
        } else {
            diff::between(old, new)
        };
        if self.may_be_git() {
            slide::to_best(&mut regions, old, new, |region| self.fit_for_git(region));
        }
        let mut pieces = Vec::new();
        for (index, region) in regions.iter().enumerate() {
            let restored = self.restored_in(region);
            if !restored.is_empty() {
                pieces.push(Piece { region: region.clone(), kind: Kind::Restore(restored) });
                continue;
            }
            pieces.extend(split_at_reshapes(region, format::within(region, old, new)));
            if self.lead == Lead::SeveralWrites
                && let Some(Piece { region, kind: Kind::Edit }) = pieces.last_mut()
            {
                let next_start = regions.get(index + 1).map_or(old.len(), |next| next.old.start);
                let count = self.doubtful_below(region, next_start);
                region.old.end += count;
                region.new.end += count;
            }
        }
        pieces
    }

    /// Between two versions that were seen, one block may have gone and a like one have come. So where
    /// a block's first line is replaced, its other lines are the same only if one of them is distinctive.
    /// Gives how many lines below the region are in doubt.
    fn doubtful_below(&self, region: &Region, next_start: usize) -> usize {
        let writer_of = |number: usize| self.weave.lines[self.old_id(number)].writer;
        let Some(last) = region.old.clone().last() else { return 0 };
        let Window { old, .. } = &self.window;
        let depth = old[region.old.clone()].iter().map(|line| depth_of(line)).min();
        let block =
            (last + 1..next_start).take_while(|number| Some(depth_of(old[*number])) > depth);
        let block: Vec<_> = block.collect();

        let once = diff::occurring_once(old);
        let is_distinctive =
            |number: &usize| once.contains_key(old[*number]) && moves::is_long(old[*number]);
        let has_writer = block.iter().any(|number| writer_of(*number).is_some());
        let is_doubtful = !region.new.is_empty() && has_writer && !block.iter().any(is_distinctive);
        if is_doubtful { block.len() } else { 0 }
    }

    /// How many of a region's lines git would be putting back, or taking out as it did before.
    fn fit_for_git(&self, region: &Region) -> usize {
        let is_recent = |id: &LineId| {
            self.weave.lines[*id].born_in.is_some() || self.weave.presence[*id].removed_by.is_some()
        };
        let removed = region.old.clone().map(|number| self.old_id(number));
        removed.filter(is_recent).count() + self.restored_in(region).len()
    }

    /// By their new numbers, the region's new lines that were in the file before, at this very place.
    fn restored_in(&self, region: &Region) -> HashMap<usize, LineId> {
        if !self.may_be_git() && self.lead != Lead::OwnDeletion || region.new.is_empty() {
            return HashMap::new();
        }
        let gap = &self.weave.order[self.gap_start(region.old.start)..self.place(region.old.end)];
        let gone: Vec<LineId> = gap.iter().copied().filter(|id| self.may_restore(*id)).collect();
        let texts = self.weave.texts(&gone);
        let differences = diff::between(&texts, &self.window.new[region.new.clone()]);
        let same = diff::unchanged(&differences, texts.len());
        same.into_iter().map(|(old, new)| (region.new.start + new, gone[old])).collect()
    }

    /// A person may have typed the same as an agent once did. So unless the hand is surely git's, a
    /// line with a writer comes back only if no edit and no undo took it out.
    fn may_restore(&self, id: LineId) -> bool {
        let Presence { is_live, removed_by, removed_in } = self.weave.presence[id];
        if self.lead == Lead::OwnDeletion {
            return !is_live && removed_in.map(|step| step + 1) == Some(self.weave.this_step());
        }
        let was_undone = removed_in.is_some_and(|step| self.weave.steps[step].hand == Hand::Undo);
        let has_writer = self.weave.lines[id].writer.is_some();
        !is_live
            && (self.hand != Hand::Unknown || !has_writer || removed_by.is_none() && !was_undone)
    }

    fn make(mut self, pieces: &[Piece]) {
        let edits = || pieces.iter().filter(|piece| matches!(piece.kind, Kind::Edit));
        let removed = edits().flat_map(|piece| piece.region.old.clone()).collect();
        let added: Vec<_> = edits().flat_map(|piece| piece.region.new.clone()).collect();
        let Window { old, new, .. } = &self.window;
        let moves = moves::find(old, new, removed, &added, self.may_be_several_edits());
        let moved_away: HashSet<usize> = moves.values().copied().collect();

        let mut blanks = Vec::new();
        for piece in pieces {
            let hunk = self.hunk_of(piece, &moves, &moved_away);
            if hunk.is_reshape && hunk.old.is_empty() {
                blanks.push(self.weave.hunks.len());
            }
            self.add_hunk(hunk);
        }
        let mut moves = Vec::from_iter(moves);
        moves.sort_unstable();
        for (to, from) in moves {
            let old = vec![self.old_id(from)];
            let new = vec![self.added[&to]];
            self.add_hunk(Hunk { old, new, is_reshape: true, ..Hunk::default() });
        }

        self.insert_new_lines();
        if !matches!(self.hand, Hand::Agent(_)) {
            self.attach_blank_lines(&blanks);
        }
    }

    /// Adds a piece's new lines, and gives its hunk. Lines that moved get hunks of their own.
    fn hunk_of(
        &mut self,
        piece: &Piece,
        moves: &HashMap<usize, usize>,
        moved_away: &HashSet<usize>,
    ) -> Hunk {
        let Region { old, new } = piece.region.clone();
        let mut hunk = Hunk { is_reshape: matches!(piece.kind, Kind::Reshape), ..Hunk::default() };
        let kept = old.clone().filter(|number| !moved_away.contains(number));
        hunk.old = kept.map(|number| self.old_id(number)).collect();

        let is_line_for_line = old.len() == new.len() && !matches!(piece.kind, Kind::Restore(_));
        let mut place = match (&piece.kind, old.clone().last()) {
            (Kind::Restore(_), _) => self.gap_start(old.start),
            (_, Some(last)) => self.place(last) + 1,
            (_, None) => self.place_for_addition(old.start),
        };
        for (nth, number) in new.enumerate() {
            if let Kind::Restore(restored) = &piece.kind
                && let Some(&id) = restored.get(&number)
            {
                place += self.weave.order[place..].iter().take_while(|at| **at != id).count() + 1;
                self.weave.revive(id);
                if self.lead == Lead::OwnDeletion {
                    hunk.new.push(id);
                }
                continue;
            }
            if is_line_for_line {
                place = self.place(old.start + nth) + 1;
            }
            let id = self.weave.add_line(self.window.new[number]);
            self.insertions.push((place, id));
            self.added.insert(number, id);
            if !moves.contains_key(&number) {
                hunk.new.push(id);
            }
        }

        if old.is_empty() {
            let above = self.gap_start(old.start).checked_sub(1).map(|at| self.weave.order[at]);
            let below = self.weave.order.get(self.place(old.start)).copied();
            hunk.between = above.zip(below).map(<[LineId; 2]>::from);
        } else if !is_line_for_line {
            let spanned = &self.weave.order[self.place(old.start)..self.place(old.end - 1)];
            hunk.buried = spanned.iter().copied().filter(|id| !self.weave.is_live(*id)).collect();
        }
        hunk
    }

    /// Where lines go that are added above this old line, among the removed lines that lie there.
    /// A removed line goes with the line below it, as a decorator does, unless it ended a deeper
    /// block above or had replaced the line above.
    fn place_for_addition(&self, number: usize) -> usize {
        let weave = &*self.weave;
        let start = self.gap_start(number);
        let end = self.place(number);
        let Some(&below) = weave.order.get(end) else { return end };
        let above = start.checked_sub(1).map(|at| weave.order[at]);

        let stays_above = |id: &&LineId| {
            let removed_by = weave.presence[**id].removed_by;
            let was_replaced_by_below =
                removed_by.is_some() && removed_by == weave.lines[below].born_in;
            let born_in = weave.lines[**id].born_in.map(|hunk| &weave.hunks[hunk]);
            let replaced_above = born_in.is_some_and(|hunk| hunk.old.last().copied() == above);
            let is_deeper = indent(weave.line(**id)) > indent(weave.line(below));
            !was_replaced_by_below && (is_deeper || replaced_above && above.is_some())
        };
        start + weave.order[start..end].iter().take_while(stays_above).count()
    }

    fn add_hunk(&mut self, mut hunk: Hunk) {
        let id = self.weave.hunks.len();
        hunk.step = self.weave.this_step();
        let is_edit = !self.may_be_git() || hunk.is_reshape || !hunk.new.is_empty();
        let writer = if hunk.is_reshape && !hunk.old.is_empty() {
            hunk.old.iter().filter_map(|old| self.weave.lines[*old].writer).max()
        } else {
            Some(hunk.step)
        };

        for &old in &hunk.old {
            let removed_by = if is_edit { Some(id) } else { self.weave.presence[old].removed_by };
            self.weave.remove(old, removed_by);
        }
        for &new in &hunk.new {
            // A line that has come back keeps its writer.
            if self.weave.is_live(new) {
                continue;
            }
            self.weave.lines[new].born_in = Some(id);
            self.weave.lines[new].writer = writer;
            self.weave.revive(new);
        }
        for &buried in &hunk.buried {
            self.weave.lines[buried].buried_by = Some(id);
        }
        self.weave.hunks.push(hunk);
    }

    fn insert_new_lines(&mut self) {
        let old_order = take(&mut self.weave.order);
        let order = &mut self.weave.order;
        order.reserve(old_order.len() + self.insertions.len());
        let mut copied = 0;
        for &(place, id) in &self.insertions {
            let place = place.max(copied);
            order.extend_from_slice(&old_order[copied..place]);
            order.push(id);
            copied = place;
        }
        order.extend_from_slice(&old_order[copied..]);
    }

    /// A blank line that a formatter added goes with the newer of the lines around it.
    fn attach_blank_lines(&mut self, hunks: &[usize]) {
        if hunks.is_empty() {
            return;
        }
        let live: Vec<LineId> = self.weave.live().collect();
        let numbers: HashMap<LineId, usize> = live.iter().copied().zip(0..).collect();
        for &hunk in hunks {
            let blank = self.weave.hunks[hunk].new[0];
            let is_code = |id: &&LineId| !is_blank(self.weave.line(**id));
            let above = live[..numbers[&blank]].iter().rfind(is_code);
            let below = live[numbers[&blank]..].iter().find(is_code);
            let around = above.into_iter().chain(below).copied();
            self.weave.hunks[hunk].beside = around.max_by_key(|id| self.weave.lines[*id].writer);
        }
    }
}

/// A region as its reformatted groups, and the edits between them.
fn split_at_reshapes(region: &Region, reshapes: Vec<Region>) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut rest = region.clone();
    for reshape in reshapes {
        let edit = Region {
            old: rest.old.start..reshape.old.start,
            new: rest.new.start..reshape.new.start,
        };
        rest.old.start = reshape.old.end;
        rest.new.start = reshape.new.end;
        pieces.push(Piece { region: edit, kind: Kind::Edit });
        pieces.push(Piece { region: reshape, kind: Kind::Reshape });
    }
    pieces.push(Piece { region: rest, kind: Kind::Edit });
    pieces.retain(|piece| !piece.region.old.is_empty() || !piece.region.new.is_empty());
    pieces
}
