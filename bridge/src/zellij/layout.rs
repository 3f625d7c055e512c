//! The sidebar in a layout of the user's own. Text is only ever inserted, between two marks, so
//! taking the marked text out gives back the layout whatever else has been done to it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use kdl::{KdlDocument, KdlNode};

use super::sidebar::{self, quote};
use crate::config::{Config, Side};
use subagents_files::Edit;
use subagents_files::text::{line_at, newline_of};

const BEGIN: &str = "/* zellij-subagents: */ ";
const END: &str = " /* end */";
const TAB_TEMPLATES: [&str; 3] = ["default_tab_template", "new_tab_template", "tab_template"];
/// Ends the search through templates that name each other.
const DEEPEST_BAR: usize = 3;

pub struct Sidebar {
    /// What stands to the left and to the right of the user's panes.
    beside: (String, String),
}

/// `NAME.swap.kdl`, whose layouts Zellij adds to those of `NAME.kdl`.
pub struct SwapFile {
    pub sidebar: Sidebar,
    /// The text of `NAME.kdl`.
    pub layout: String,
}

pub fn parse(text: &str) -> Result<KdlDocument> {
    let checked = ascii_copy(text).parse::<KdlDocument>();
    checked.and_then(|_| text.parse()).map_err(|error| {
        let line = line_at(text.as_bytes(), error.span.offset().min(text.len()));
        anyhow!("line {line}: this is not valid KDL: {error}")
    })
}

/// kdl 4 can panic while it describes a fault, by slicing past the end or within a character.
/// This has the same syntax at the same offsets, but is ASCII and has room after its end.
fn ascii_copy(text: &str) -> String {
    let in_ascii = |c: char| {
        let like = match c {
            _ if c.is_ascii() => c,
            '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
            _ if c.is_whitespace() || c == '\u{feff}' => ' ',
            _ => 'x',
        };
        std::iter::repeat_n(like, c.len_utf8())
    };
    text.chars().flat_map(in_ascii).chain(std::iter::repeat_n(' ', text.len())).collect()
}

impl Sidebar {
    pub fn new(plugin: &Path, bridge: &Path, config: &Config) -> Self {
        let location = sidebar::location(plugin);
        let (size, bridge) = (sidebar::size(config, None), quote(&bridge.to_string_lossy()));
        let pane = format!(
            "pane {size} borderless=true {{ plugin location={location} {{ bridge {bridge}; }}; }}; "
        );
        let (is_right, none) = (config.sidebar.side == Side::Right, String::new());
        Self { beside: if is_right { (none, pane) } else { (pane, none) } }
    }

    /// The text to go before and after some panes. They get a pane of their own, which keeps
    /// their direction, and is a terminal where `children` turns out to be empty.
    fn wrapping(&self, direction: Option<&str>) -> (String, String) {
        let (left, right) = &self.beside;
        let direction =
            direction.map_or(String::new(), |way| format!(" split_direction={}", quote(way)));
        (
            format!("pane split_direction=\"vertical\" {{ {left}pane{direction} {{"),
            format!("; }}; {right}}}"),
        )
    }

    /// A swap layout replaces all of a tab's panes, so it needs the sidebar too, and counts it.
    fn add_to_swaps(
        &self,
        parent: &KdlNode,
        has_default: bool,
        text: &str,
    ) -> Result<Vec<(usize, String)>> {
        let mut insertions = Vec::new();
        for tab in
            children(parent).iter().filter(|it| name(it) == "swap_tiled_layout").flat_map(children)
        {
            for limit in ["min_panes", "max_panes", "exact_panes"] {
                let Some(entry) = tab.get(limit) else { continue };
                let count =
                    entry.value().as_i64().or_else(|| entry.value().as_string()?.parse().ok());
                // Of two properties with one name, the last counts.
                let end = entry.span().offset() + entry.span().len();
                insertions.extend(
                    count.map(|count| (end, format!("{limit}={}", count.saturating_add(1)))),
                );
            }
            if name(tab) == "tab" && !has_default {
                insertions.extend(self.wrap(tab, parent, text)?);
            }
        }
        Ok(insertions)
    }

    /// Wraps the panes of a tab, less the bars above and below them.
    fn wrap(&self, tab: &KdlNode, layout: &KdlNode, text: &str) -> Result<Vec<(usize, String)>> {
        let (nodes, line) = (children(tab), line_at(text.as_bytes(), tab.span().offset()));
        let is_body = |node: &KdlNode| is_pane(node, layout) && !is_bar(node, layout);
        let body = nodes.iter().position(is_body).zip(nodes.iter().rposition(is_body));
        let (first, last) = body.with_context(|| {
            format!("line {line}: `{}` has no pane to put the sidebar beside", name(tab))
        })?;
        ensure!(
            nodes[first..=last].iter().all(|node| is_pane(node, layout)),
            "line {line}: other settings stand between the panes; move them below the last pane"
        );
        let (open, close) = self.wrapping(property(tab, "split_direction"));
        let mut insertions = vec![(nodes[first].span().offset(), open)];

        // For a tab without panes, Zellij makes a terminal of `children` only at a template's top
        // level. Further down it takes an empty pane to get one.
        if first < last
            && TAB_TEMPLATES.contains(&name(tab))
            && let Some(slot) = nodes.iter().find(|node| name(node) == "children")
        {
            insertions.push((slot.span().offset(), "pane {".to_owned()));
            insertions.push((end_of(slot), "; }".to_owned()));
        }
        insertions.push((end_of(&nodes[last]), close));
        Ok(insertions)
    }
}

fn template<'a>(node: &KdlNode, layout: &'a KdlNode) -> Option<&'a KdlNode> {
    let mut templates = children(layout).iter().filter(|other| name(other) == "pane_template");
    templates.find(|template| property(template, "name") == Some(name(node)))
}

fn is_pane(node: &KdlNode, layout: &KdlNode) -> bool {
    matches!(name(node), "pane" | "children") || template(node, layout).is_some()
}

/// A terminal is never a bar, however thin. Zellij gives the first focus to the terminal that it
/// opens first, and would open one outside the sidebar's wrapping before those inside it.
fn is_bar(node: &KdlNode, layout: &KdlNode) -> bool {
    let size = |node: &KdlNode| node.get("size")?.value().as_i64();
    let rows = size(node).or_else(|| size(template(node, layout)?));
    rows.is_some_and(|rows| rows <= 2) && has_only_plugins(node, layout, DEEPEST_BAR)
}

fn has_only_plugins(node: &KdlNode, layout: &KdlNode, depth: usize) -> bool {
    let from_template = template(node, layout).map(children).unwrap_or_default();
    let inside: Vec<&KdlNode> = children(node).iter().chain(from_template).collect();
    if inside.iter().any(|it| name(it) == "plugin") {
        return true;
    }
    let panes: Vec<&KdlNode> = inside.into_iter().filter(|it| is_pane(it, layout)).collect();
    depth > 0
        && !panes.is_empty()
        && panes.iter().all(|pane| has_only_plugins(pane, layout, depth - 1))
}

impl Edit for Sidebar {
    fn add(&self, text: &str) -> Result<String> {
        let text = self.remove(text)?;
        let document = parse(&text)?;
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        if code.any(|line| line.contains("zellij-subagents") && line.contains(".wasm")) {
            return Ok(text);
        }
        let layout = document.get("layout").context("line 1: there is no `layout` in it")?;
        let find = |wanted: &str| children(layout).iter().find(|node| name(node) == wanted);
        let mut tabs: Vec<_> =
            children(layout).iter().filter(|node| TAB_TEMPLATES.contains(&name(node))).collect();
        let is_template =
            |node: &KdlNode| tabs.iter().any(|tab| property(tab, "name") == Some(name(node)));
        let first_tab =
            children(layout).iter().find(|node| name(node) == "tab" || is_template(node));
        let mut insertions = Vec::new();
        match (find("default_tab_template"), first_tab) {
            (None, Some(tab)) => {
                let ((open, close), newline) = (self.wrapping(None), newline_of(&text));
                let template =
                    format!("default_tab_template {{ {open} children{close}; }}{newline}");
                insertions.push((tab.span().offset(), template));
            }
            (None, None) => tabs.push(layout),
            (Some(_), None) if find("pane").is_some() => tabs.push(layout),
            (Some(_), _) => {}
        }
        for tab in tabs {
            insertions.extend(self.wrap(tab, layout, &text)?);
        }
        let has_default = find("default_tab_template").or(first_tab).is_some();
        insertions.extend(self.add_to_swaps(layout, has_default, &text)?);
        insert(text.clone(), insertions)
    }

    fn remove(&self, text: &str) -> Result<String> {
        let (mut kept, mut rest) = (String::new(), text);
        while let Some((before, marked)) = rest.split_once(BEGIN) {
            let line = line_at(text.as_bytes(), text.len() - marked.len());
            kept.push_str(before);
            let gone = || format!("line {line}: the sidebar's `{}` mark is gone", END.trim());
            rest = marked.split_once(END).with_context(gone)?.1;
        }
        Ok(kept + rest)
    }
}

impl Edit for SwapFile {
    fn add(&self, text: &str) -> Result<String> {
        let (text, mut file) = (self.remove(text)?, KdlNode::new("file"));
        file.set_children(parse(&text)?);
        let layout = parse(&self.sidebar.add(&self.layout)?)?;
        let has_default = layout
            .get("layout")
            .is_some_and(|it| children(it).iter().any(|it| name(it) == "default_tab_template"));
        let mut insertions = self.sidebar.add_to_swaps(&file, has_default, &text)?;
        for template in children(&file).iter().filter(|it| TAB_TEMPLATES.contains(&name(it))) {
            insertions.extend(self.sidebar.wrap(template, &file, &text)?);
        }
        insert(text, insertions)
    }

    fn remove(&self, text: &str) -> Result<String> {
        self.sidebar.remove(text)
    }
}

/// Texts for one place keep their order.
fn insert(mut text: String, mut insertions: Vec<(usize, String)>) -> Result<String> {
    insertions.sort_by_key(|(at, _)| *at);
    for (at, new) in insertions.into_iter().rev() {
        text.insert_str(at, &format!("{BEGIN}{new}{END}"));
    }
    parse(&text).context("the sidebar cannot be added to this layout safely")?;
    Ok(text)
}

fn end_of(node: &KdlNode) -> usize {
    node.span().offset() + node.span().len()
}

fn name(node: &KdlNode) -> &str {
    node.name().value()
}

fn children(node: &KdlNode) -> &[KdlNode] {
    node.children().map_or(&[], KdlDocument::nodes)
}

fn property<'a>(node: &'a KdlNode, name: &str) -> Option<&'a str> {
    node.get(name)?.value().as_string()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_fault_that_the_library_cannot_describe_is_still_an_error() {
        for broken in ["(null \" ", "(null \"ééé", "é\n(null \"é "] {
            let error = parse(broken).unwrap_err().to_string();
            assert!(error.starts_with(&format!("line {}: ", broken.lines().count())), "{error}");
        }
        assert!(parse("tab\u{a0}name=\"é\" // é").is_ok());
    }
}
