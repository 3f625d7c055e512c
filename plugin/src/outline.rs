//! The list, flattened. It is rebuilt when its shape changes, and painted a screenful at a time.

use subagents_core::id::AgentId;
use subagents_core::wire::{List, Place, Row, Shared, Site};
use subagents_core::{limits, text};

use crate::filter::Filter;
use crate::host::{Key, Tab};
use crate::tree::{Tree, safe_title};
use crate::workspace::Workspace;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Gap,
    /// A tab's heading. `checkout` is empty if it has its own line; `name` is empty if the
    /// checkout replaces it.
    Tab {
        position: usize,
        name: String,
        checkout: String,
    },
    Heading(String),
    /// Where the panes below this line work.
    Checkout(String),
    /// A pane with no agent.
    Pane(u32),
    /// The Resume button for the conversation that this pane had before a restart.
    Resume(u32),
    Main(AgentId),
    /// The line under a main agent that says what its turn has left to review.
    Outcome(AgentId),
    /// The line under a main agent that counts its children, and folds them.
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

impl Branch {
    pub fn continues_at(self, level: usize) -> bool {
        self.continues >> level & 1 == 1
    }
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
    Review(AgentId),
    Resume(u32),
    /// The rail's button that expands the sidebar.
    Sidebar,
    List(List),
    /// A button does what its key does.
    Key(Key),
}

impl Item {
    pub fn agent(&self) -> Option<AgentId> {
        self.target()?.agent()
    }

    /// What the keyboard's cursor selects here.
    pub fn target(&self) -> Option<Target> {
        match *self {
            Self::Gap | Self::Tab { .. } | Self::Heading(_) | Self::Checkout(_) => None,
            Self::Resume(pane) => Some(Target::Resume(pane)),
            Self::Pane(pane) => Some(Target::Pane(pane)),
            Self::Main(id) => Some(Target::Main(id)),
            Self::Outcome(id) => Some(Target::Review(id)),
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
            | Self::Menu(id)
            | Self::Review(id) => Some(id),
            _ => None,
        }
    }
}

pub fn build(
    tree: &Tree,
    workspace: &Workspace,
    shared: &Shared,
    filter: &str,
    columns: usize,
) -> Vec<Item> {
    let filter = Filter::new(filter, tree);
    let mut outline = Outline { tree, shared, filter: &filter, items: Vec::new(), checkout: "" };
    let mut mains: Vec<_> = tree.mains().filter(|(row, _)| outline.shows_main(row)).collect();
    mains.sort_by_key(|(_, place)| (&place.site, place.pane));
    let (here, elsewhere) =
        mains.split_at(mains.partition_point(|(_, place)| place.site == Site::Here));

    for tab in &workspace.tabs {
        outline.add_tab(tab, here, workspace, columns);
    }
    for mains in elsewhere.chunk_by(|(_, one), (_, next)| is_same_section(&one.site, &next.site)) {
        outline.add_site(mains);
    }
    outline.items
}

/// The indexes of the items that wait, or are collapsed over an agent that does.
pub fn waiting(items: &[Item], tree: &Tree, shared: &Shared) -> Vec<usize> {
    if tree.counts_below(None).waiting == 0 {
        return Vec::new();
    }
    let indexed = items.iter().enumerate();
    indexed
        .filter(|(_, item)| is_waiting_item(item, tree, shared))
        .map(|(index, _)| index)
        .collect()
}

fn is_waiting_item(item: &Item, tree: &Tree, shared: &Shared) -> bool {
    match *item {
        Item::Main(id) => tree.is_waiting(id),
        Item::Arrow(id) => hides_waiting(id, tree, shared),
        Item::Child { id, .. } => tree.is_waiting(id) || hides_waiting(id, tree, shared),
        _ => false,
    }
}

fn hides_waiting(id: AgentId, tree: &Tree, shared: &Shared) -> bool {
    shared.collapsed.contains(&id) && tree.counts_below(Some(id)).waiting > 0
}

pub fn heading(site: &Site) -> String {
    match site {
        Site::Here => "This session".to_owned(),
        Site::Session(name) => format!("Session {name}"),
        Site::Node(name) => format!("Node {name}"),
        Site::Unplaced => "Unplaced".to_owned(),
        Site::Outside => "Outside Zellij".to_owned(),
        Site::Section(_, heading) => heading.clone(),
    }
}

fn is_same_section(one: &Site, other: &Site) -> bool {
    match (one, other) {
        (Site::Section(_, one), Site::Section(_, other)) => one == other,
        _ => one == other,
    }
}

struct Outline<'a> {
    tree: &'a Tree,
    shared: &'a Shared,
    filter: &'a Filter,
    items: Vec<Item>,
    /// The checkout of the latest pane in this section.
    checkout: &'a str,
}

impl<'a> Outline<'a> {
    /// `mains` are the main agents of this session, in the order of their panes.
    fn add_tab(
        &mut self,
        tab: &Tab,
        mains: &[(&'a Row, &Place)],
        workspace: &Workspace,
        columns: usize,
    ) {
        let start = self.items.len();
        // The gap holds the heading's place, because the heading depends on what comes under it.
        self.start_section(Item::Gap);
        let heading = self.items.len() - 1;

        for pane in workspace.listed(tab.position) {
            let from = mains.partition_point(|(_, place)| place.pane < Some(pane));
            let to = mains.partition_point(|(_, place)| place.pane <= Some(pane));
            let checkout = self.shared.checkouts.get(&pane).map_or("", String::as_str);
            if from == to {
                let title = workspace.terminal(pane).map_or("", |pane| &pane.title);
                self.add_pane(pane, title, checkout);
            }
            for (main, _) in &mains[from..to] {
                self.add_main(main, checkout);
            }
        }

        let is_empty = self.items.len() == heading + 1;
        let shows_empty_tabs = self.shared.list == List::Tabs && !self.filter.is_on();
        if is_empty && !shows_empty_tabs {
            self.items.truncate(start);
        } else {
            self.set_tab_heading(heading, tab, workspace, columns);
        }
    }

    /// `mains` are the main agents of one site other than this session.
    fn add_site(&mut self, mains: &[(&'a Row, &Place)]) {
        let (_, Place { site, .. }) = mains[0];
        let is_listed = self.shared.list != List::Tabs || *site == Site::Unplaced;
        if !is_listed || !mains.iter().any(|(main, _)| self.filter.shows(main.id)) {
            return;
        }
        self.start_section(Item::Heading(heading(site)));
        for (main, _) in mains {
            self.add_main(main, "");
        }
    }

    fn start_section(&mut self, heading: Item) {
        if !self.items.is_empty() {
            self.items.push(Item::Gap);
        }
        self.items.push(heading);
        self.checkout = "";
    }

    /// Moves the tab's first checkout, if it has one, onto the heading if it fits. The checkout
    /// replaces a tab name that is the default, or repeats the repository or a pane title.
    fn set_tab_heading(&mut self, at: usize, tab: &Tab, workspace: &Workspace, columns: usize) {
        let position = tab.position;
        let mut name = safe_title(&tab.name);
        if name.is_empty() {
            name = format!("Tab #{}", position + 1);
        }

        let mut checkout = String::new();
        if let Some(Item::Checkout(first)) = self.items.get(at + 1) {
            let names_repo = first
                .strip_prefix(&name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ',']));
            let names_pane = workspace.in_tab(position).any(|pane| pane.title == tab.name);
            if names_repo || names_pane || name.starts_with("Tab #") {
                name.clear();
            }
            if name.is_empty() || text::width(&name) + text::width(first) + 4 <= columns {
                checkout.clone_from(first);
                self.items.remove(at + 1);
            }
        }
        self.items[at] = Item::Tab { position, name, checkout };
    }

    /// Names a checkout wherever it differs from the checkout of the pane above.
    fn add_checkout(&mut self, checkout: &'a str) {
        if self.checkout == checkout {
            return;
        }
        self.checkout = checkout;
        let words = if checkout.is_empty() { "no repository" } else { checkout };
        self.items.push(Item::Checkout(words.to_owned()));
    }

    fn add_pane(&mut self, pane: u32, title: &str, checkout: &'a str) {
        let offer = self.shared.resumable.get(&pane);
        let texts = [title, checkout, offer.map_or("", |offer| &offer.name)];
        if (self.shared.list == List::Tabs || offer.is_some()) && self.filter.matches(&texts) {
            self.add_checkout(checkout);
            self.items.push(Item::Pane(pane));
            if offer.is_some() {
                self.items.push(Item::Resume(pane));
            }
        }
    }

    fn shows_main(&self, main: &Row) -> bool {
        let is_in_watch =
            main.place.as_ref().is_some_and(|place| matches!(place.site, Site::Section(..)));
        (is_in_watch && self.shared.shows_ended())
            || self.tree.is_live_or_unseen(main)
            || self.shown_children(main.id).next().is_some()
    }

    fn shown_children(&self, parent: AgentId) -> impl Iterator<Item = &'a Row> + use<'a> {
        let ended_too = self.shared.shows_ended();
        let tree = self.tree;
        let filter = self.filter;
        let children = self.tree.children(Some(parent));
        // An ended child has a warning only if its work was thrown away, or it missed a message.
        let stays = move |row: &Row| {
            ended_too
                || row.state.ending().is_none()
                || row.warning.is_some()
                || tree.counts_below(Some(row.id)).live > 0
        };
        children.filter(move |row| stays(row) && filter.shows(row.id))
    }

    /// `pane_checkout` is used if the agent has not said where it works.
    fn add_main(&mut self, main: &'a Row, pane_checkout: &'a str) {
        if !self.filter.shows(main.id) {
            return;
        }
        self.add_checkout(main.checkout.as_deref().unwrap_or(pane_checkout));
        self.items.push(Item::Main(main.id));
        if main.outcome().is_some() {
            self.items.push(Item::Outcome(main.id));
        }
        if self.shown_children(main.id).next().is_some() {
            self.items.push(Item::Arrow(main.id));
            self.add_children(main.id, Branch::default());
        }
    }

    fn add_children(&mut self, parent: AgentId, at: Branch) {
        let is_collapsed = self.shared.collapsed.contains(&parent) && !self.filter.is_on();
        if is_collapsed || at.depth >= limits::DEPTH {
            return;
        }
        let mut children = self.shown_children(parent).peekable();
        while let Some(child) = children.next() {
            let has_next_sibling = children.peek().is_some();
            let continues = at.continues | (u64::from(has_next_sibling) << at.depth);
            let has_children = self.shown_children(child.id).next().is_some();
            self.items.push(Item::Child {
                id: child.id,
                branch: Branch { continues, has_children, ..at },
            });
            if has_children {
                self.add_children(
                    child.id,
                    Branch { depth: at.depth + 1, continues, has_children },
                );
            }
        }
    }
}
