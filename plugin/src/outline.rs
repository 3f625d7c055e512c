//! The list, flattened. It is rebuilt when its shape changes, and painted a screenful at a time.

use subagents_core::id::AgentId;
use subagents_core::tree::State;
use subagents_core::wire::{List, Row, Shared, Site};
use subagents_core::{limits, text};

use crate::filter::Filter;
use crate::host::Tab;
use crate::roster::{Roster, safe_title};
use crate::workspace::Workspace;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Gap,
    /// A tab, by position. Its first pane's checkout may share the line, or stand for its name.
    Tab {
        position: usize,
        name: String,
        checkout: String,
    },
    Heading(String),
    /// Where the panes below it work.
    Checkout(String),
    /// A pane with no agent.
    Pane(u32),
    /// The offer of the agent that a pane had before a restart.
    Resume(u32),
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
    Resume(u32),
    /// The whole sidebar, from the rail.
    Sidebar,
    List(List),
    /// A button does what its key does.
    Key(crate::host::Key),
}

impl Item {
    /// What the keyboard's cursor selects here.
    pub fn target(&self) -> Option<Target> {
        match *self {
            Self::Gap | Self::Tab { .. } | Self::Heading(_) | Self::Checkout(_) => None,
            Self::Resume(pane) => Some(Target::Resume(pane)),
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
            _ => None,
        }
    }
}

pub fn build(
    roster: &Roster,
    workspace: &Workspace,
    shared: &Shared,
    filter: &str,
    columns: usize,
) -> Vec<Item> {
    let filter = Filter::new(filter, roster);
    let mut outline = Outline { roster, shared, filter: &filter, items: Vec::new(), checkout: "" };
    let mut mains: Vec<_> = roster.mains().filter(|(row, _)| outline.shows_main(row)).collect();
    mains.sort_by_key(|(_, place)| (&place.site, place.pane));
    let (here, elsewhere) =
        mains.split_at(mains.partition_point(|(_, place)| place.site == Site::Here));

    for tab in &workspace.tabs {
        let start = outline.items.len();
        outline.section(Item::Gap);
        let heading = outline.items.len() - 1;
        for pane in workspace.listed(tab.position) {
            let from = here.partition_point(|(_, place)| place.pane < Some(pane));
            let agents = here[from..].iter().take_while(|(_, place)| place.pane == Some(pane));
            let checkout = shared.checkouts.get(&pane).map_or("", String::as_str);
            if agents.map(|(row, _)| outline.main(row, checkout)).count() == 0 {
                let title = workspace.terminal(pane).map_or("", |pane| &pane.title);
                outline.pane(pane, title, checkout);
            }
        }
        if outline.items.len() == heading + 1 && (shared.list == List::Agents || filter.is_on()) {
            outline.items.truncate(start);
        } else {
            outline.head_tab(heading, tab, workspace, columns);
        }
    }
    for group in elsewhere.chunk_by(|(_, a), (_, b)| a.site == b.site) {
        let site = &group[0].1.site;
        let mut shown = group.iter().filter(|(row, _)| filter.shows(row.id)).peekable();
        if (shared.list == List::Agents || *site == Site::Unplaced) && shown.peek().is_some() {
            outline.section(Item::Heading(heading(site)));
            shown.for_each(|(row, _)| outline.main(row, ""));
        }
    }
    outline.items
}

/// The indexes of the items that wait, or are collapsed over an agent that does.
pub fn waiting(items: &[Item], roster: &Roster, shared: &Shared) -> Vec<usize> {
    if roster.below(None).waiting == 0 {
        return Vec::new();
    }
    let waits = |id| roster.get(id).is_some_and(|row| row.state == State::Waiting);
    let covers = |id| shared.collapsed.contains(&id) && roster.below(Some(id)).waiting > 0;
    let is_marked = |index: &usize| match items[*index] {
        Item::Main(id) => waits(id),
        Item::Arrow(id) => covers(id),
        Item::Child { id, .. } => waits(id) || covers(id),
        _ => false,
    };
    (0..items.len()).filter(is_marked).collect()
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
    filter: &'a Filter,
    items: Vec<Item>,
    /// That of the latest pane in this section.
    checkout: &'a str,
}

impl<'a> Outline<'a> {
    fn section(&mut self, heading: Item) {
        if !self.items.is_empty() {
            self.items.push(Item::Gap);
        }
        self.items.push(heading);
        self.checkout = "";
    }

    /// A name that says nothing new gives way to the first checkout, and a short one shares its line.
    fn head_tab(&mut self, at: usize, tab: &Tab, workspace: &Workspace, columns: usize) {
        let position = tab.position;
        let mut name = Some(safe_title(&tab.name))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| format!("Tab #{}", position + 1));
        let mut checkout = String::new();
        if let Some(Item::Checkout(first)) = self.items.get(at + 1) {
            let is_repo = first
                .strip_prefix(&name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ',']));
            if is_repo
                || name.starts_with("Tab #")
                || workspace.in_tab(position).any(|pane| pane.title == tab.name)
            {
                name.clear();
            }
            if name.is_empty() || text::width(&name) + text::width(first) + 4 <= columns {
                checkout.clone_from(first);
                self.items.remove(at + 1);
            }
        }
        self.items[at] = Item::Tab { position, name, checkout };
    }

    fn move_to(&mut self, checkout: &'a str) {
        if std::mem::replace(&mut self.checkout, checkout) != checkout {
            let words = if checkout.is_empty() { "no repository" } else { checkout };
            self.items.push(Item::Checkout(words.to_owned()));
        }
    }

    fn pane(&mut self, pane: u32, title: &str, checkout: &'a str) {
        let offer = self.shared.resumable.get(&pane);
        let texts = [title, checkout, offer.map_or("", |offer| &offer.name)];
        if (self.shared.list == List::Tabs || offer.is_some()) && self.filter.matches(&texts) {
            self.move_to(checkout);
            self.items.push(Item::Pane(pane));
            self.items.extend(offer.map(|_| Item::Resume(pane)));
        }
    }

    fn shows_main(&self, main: &Row) -> bool {
        self.roster.is_active(main) || self.shown_children(main.id).next().is_some()
    }

    fn shown_children(&self, parent: AgentId) -> impl Iterator<Item = &'a Row> + use<'a> {
        let (ended_too, filter) = (self.shared.show_ended, self.filter);
        let children = self.roster.children(Some(parent));
        children
            .filter(move |row| (ended_too || row.state.ending().is_none()) && filter.shows(row.id))
    }

    /// `of_pane` serves for an agent that has not said where it works.
    fn main(&mut self, main: &'a Row, of_pane: &'a str) {
        if !self.filter.shows(main.id) {
            return;
        }
        self.move_to(main.checkout.as_deref().unwrap_or(of_pane));
        self.items.push(Item::Main(main.id));
        if self.shown_children(main.id).next().is_some() {
            self.items.push(Item::Arrow(main.id));
            self.descend(main.id, Branch::default());
        }
    }

    fn descend(&mut self, parent: AgentId, at: Branch) {
        if self.shared.collapsed.contains(&parent) && !self.filter.is_on()
            || at.depth >= limits::DEPTH
        {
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
