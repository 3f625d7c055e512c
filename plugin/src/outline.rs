//! The list, flattened. It is rebuilt when its shape changes, and painted a screenful at a time.

use subagents_core::id::AgentId;
use subagents_core::limits;
use subagents_core::wire::{List, Row, Shared, Site};

use crate::roster::Roster;
use crate::workspace::Workspace;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Gap,
    /// A tab, by position.
    Tab(usize),
    Heading(String),
    /// A pane with no agent.
    Pane(u32),
    Main(AgentId),
    Arrow(AgentId),
    Child {
        id: AgentId,
        branch: Branch,
    },
}

/// Where a child stands in its tree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Branch {
    pub depth: usize,
    /// Bit `n` is set where the line at level `n` goes on below this row.
    pub continues: u64,
    pub has_children: bool,
}

/// Something that can be pointed at or selected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Tab(usize),
    Pane(u32),
    Main(AgentId),
    Fold(AgentId),
    Child(AgentId),
    Question(AgentId),
    Menu(AgentId),
    List(List),
    /// A button does what its key does.
    Key(crate::host::Key),
}

impl Item {
    /// What the keyboard's cursor selects here.
    pub fn target(&self) -> Option<Target> {
        match *self {
            Self::Gap | Self::Tab(_) | Self::Heading(_) => None,
            Self::Pane(pane) => Some(Target::Pane(pane)),
            Self::Main(id) => Some(Target::Main(id)),
            Self::Arrow(id) => Some(Target::Fold(id)),
            Self::Child { id, .. } => Some(Target::Child(id)),
        }
    }
}

impl Target {
    pub fn agent(self) -> Option<AgentId> {
        match self {
            Self::Main(id)
            | Self::Fold(id)
            | Self::Child(id)
            | Self::Question(id)
            | Self::Menu(id) => Some(id),
            Self::Tab(_) | Self::Pane(_) | Self::List(_) | Self::Key(_) => None,
        }
    }
}

pub fn build(roster: &Roster, workspace: &Workspace, shared: &Shared) -> Vec<Item> {
    let mut outline = Outline { roster, shared, items: Vec::new() };
    let mut mains: Vec<_> = roster.mains().filter(|(row, _)| outline.shows_main(row)).collect();
    mains.sort_by_key(|(_, place)| (&place.site, place.pane));
    let (here, elsewhere) =
        mains.split_at(mains.partition_point(|(_, place)| place.site == Site::Here));

    for tab in &workspace.tabs {
        let start = outline.items.len();
        outline.section(Item::Tab(tab.position));
        let heading_end = outline.items.len();
        for pane in workspace.listed(tab.position) {
            let from = here.partition_point(|(_, place)| place.pane < Some(pane));
            let agents = here[from..].iter().take_while(|(_, place)| place.pane == Some(pane));
            if agents.map(|(row, _)| outline.main(row)).count() == 0 && shared.list == List::Tabs {
                outline.items.push(Item::Pane(pane));
            }
        }
        if outline.items.len() == heading_end && shared.list == List::Agents {
            outline.items.truncate(start);
        }
    }
    for group in elsewhere.chunk_by(|(_, a), (_, b)| a.site == b.site) {
        let site = &group[0].1.site;
        if shared.list == List::Agents || *site == Site::Unplaced {
            outline.section(Item::Heading(heading(site)));
            group.iter().for_each(|(row, _)| outline.main(row));
        }
    }
    outline.items
}

pub fn heading(site: &Site) -> String {
    match site {
        Site::Here => "This session".to_owned(),
        Site::Session(name) => format!("Session {name}"),
        Site::Node(name) => format!("Node {name}"),
        Site::Unplaced => "Unplaced".to_owned(),
        Site::Outside => "Outside Zellij".to_owned(),
    }
}

struct Outline<'a> {
    roster: &'a Roster,
    shared: &'a Shared,
    items: Vec<Item>,
}

impl<'a> Outline<'a> {
    fn section(&mut self, heading: Item) {
        if !self.items.is_empty() {
            self.items.push(Item::Gap);
        }
        self.items.push(heading);
    }

    fn shows_main(&self, main: &Row) -> bool {
        self.roster.is_active(main) || self.shown_children(main.id).next().is_some()
    }

    fn shown_children(&self, parent: AgentId) -> impl Iterator<Item = &'a Row> + use<'a> {
        let ended_too = self.shared.show_ended;
        self.roster
            .children(Some(parent))
            .filter(move |row| ended_too || row.state.ending().is_none())
    }

    fn main(&mut self, main: &Row) {
        self.items.push(Item::Main(main.id));
        if self.shown_children(main.id).next().is_some() {
            self.items.push(Item::Arrow(main.id));
            self.descend(main.id, Branch::default());
        }
    }

    fn descend(&mut self, parent: AgentId, at: Branch) {
        if self.shared.collapsed.contains(&parent) || at.depth >= limits::DEPTH {
            return;
        }
        let mut children = self.shown_children(parent).peekable();
        while let Some(child) = children.next() {
            let continues = at.continues | u64::from(children.peek().is_some()) << at.depth;
            let has_children = self.shown_children(child.id).next().is_some();
            self.items.push(Item::Child {
                id: child.id,
                branch: Branch { continues, has_children, ..at },
            });
            if has_children {
                self.descend(child.id, Branch { depth: at.depth + 1, continues, has_children });
            }
        }
    }
}
