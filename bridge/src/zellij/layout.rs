//! The sidebar in a layout of the user's own. Text is only ever inserted, between two marks, so
//! taking the marked text out gives back the layout whatever else has been done to it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kdl::{KdlDocument, KdlEntry, KdlNode};
use subagents_files::Edit;
use subagents_files::text::{line_at, newline_of};

use super::sidebar::{self, quote};
use crate::config::{Config, Side};

const BEGIN: &str = "/* zellij-subagents: */ ";
const END: &str = " /* end */";
const TAB_TEMPLATES: [&str; 3] = ["default_tab_template", "new_tab_template", "tab_template"];
/// Ends the search through templates that name each other.
const DEEPEST_BAR: usize = 3;

pub struct Sidebar {
    /// The sidebar's pane, in KDL.
    pane: String,
    side: Side,
    /// Its share of the terminal, unless its width is in columns.
    percent: Option<u16>,
}

struct Insertion {
    offset: usize,
    text: String,
}

/// The text to go before and after some panes.
struct Wrapping {
    open: String,
    close: String,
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
    let mut copy = String::new();
    for character in text.chars() {
        let stand_in = match character {
            _ if character.is_ascii() => character,
            '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
            _ if character.is_whitespace() || character == '\u{feff}' => ' ',
            _ => 'x',
        };
        copy.extend(std::iter::repeat_n(stand_in, character.len_utf8()));
    }
    copy + &" ".repeat(text.len())
}

impl Sidebar {
    pub fn new(plugin: &Path, bridge: &Path, config: &Config) -> Self {
        let location = sidebar::location(plugin);
        let size = sidebar::size(config, None);
        let bridge = quote(&bridge.to_string_lossy());
        let pane = format!(
            "pane {size} borderless=true {{ plugin location={location} {{ bridge {bridge}; }}; }}; "
        );
        Self { pane, side: config.sidebar.side, percent: sidebar::percent(config, None) }
    }

    /// The user's panes get a pane of their own beside the sidebar. That pane keeps their direction,
    /// and is a terminal where `children` turns out to be empty.
    fn wrapping(&self, direction: Option<&str>) -> Wrapping {
        let left = if self.side == Side::Left { self.pane.as_str() } else { "" };
        let right = if self.side == Side::Right { self.pane.as_str() } else { "" };
        let direction =
            direction.map_or(String::new(), |way| format!(" split_direction={}", quote(way)));
        Wrapping {
            open: format!("pane split_direction=\"vertical\" {{ {left}pane{direction} {{"),
            close: format!("; }}; {right}}}"),
        }
    }

    /// Zellij takes a width in percent as a share of the whole terminal, so the widths of the user's
    /// panes below `parent` are scaled to what the sidebar leaves.
    fn scale_widths(&self, parent: &KdlNode, layout: &KdlNode) -> Vec<Insertion> {
        let Some(taken) = self.percent else { return Vec::new() };
        let has_columns = property(parent, "split_direction")
            .is_some_and(|direction| direction.eq_ignore_ascii_case("vertical"));
        let mut insertions = Vec::new();
        for node in children(parent).iter().filter(|node| !is_bar(node, layout)) {
            if has_columns && let Some(share) = percent_size(node) {
                let last = node.entries().last().map_or(node.name().span(), KdlEntry::span);
                let scaled = ((share * u32::from(100 - taken) + 50) / 100).max(1);
                insertions.push(Insertion {
                    offset: last.offset() + last.len(),
                    text: format!("size=\"{scaled}%\""),
                });
            }
            insertions.extend(self.scale_widths(node, layout));
        }
        insertions
    }

    /// A swap layout replaces all of a tab's panes, so it needs the sidebar too, and counts it.
    /// With `has_default`, the default tab template brings the sidebar.
    fn add_to_swaps(
        &self,
        parent: &KdlNode,
        has_default: bool,
        text: &str,
    ) -> Result<Vec<Insertion>> {
        let swaps = children(parent).iter().filter(|node| name(node) == "swap_tiled_layout");
        let mut insertions = Vec::new();
        for tab in swaps.flat_map(children) {
            for limit in ["min_panes", "max_panes", "exact_panes"] {
                insertions.extend(raise_by_one(tab, limit));
            }
            if name(tab) == "tab" && !has_default {
                insertions.extend(self.wrap(tab, parent, text)?);
            }
        }
        Ok(insertions)
    }

    /// Wraps the panes of a tab, less the bars above and below them.
    fn wrap(&self, tab: &KdlNode, layout: &KdlNode, text: &str) -> Result<Vec<Insertion>> {
        let nodes = children(tab);
        let line = line_at(text.as_bytes(), tab.span().offset());
        let first = nodes.iter().position(|node| is_body(node, layout));
        let last = nodes.iter().rposition(|node| is_body(node, layout));
        let (first, last) = first.zip(last).with_context(|| {
            format!("line {line}: `{}` has no pane to put the sidebar beside", name(tab))
        })?;
        ensure!(
            nodes[first..=last].iter().all(|node| is_pane(node, layout)),
            "line {line}: other settings stand between the panes; move them below the last pane"
        );

        let Wrapping { open, close } = self.wrapping(property(tab, "split_direction"));
        let mut insertions = vec![Insertion::before(&nodes[first], open)];
        // For a tab without panes, Zellij makes a terminal of `children` only at a template's top
        // level. Further down it takes an empty pane to get one.
        if first < last
            && is_tab_template(tab)
            && let Some(slot) = child(tab, "children")
        {
            insertions.push(Insertion::before(slot, "pane {".to_owned()));
            insertions.push(Insertion::after(slot, "; }".to_owned()));
        }
        insertions.push(Insertion::after(&nodes[last], close));
        Ok(insertions)
    }
}

impl Insertion {
    fn before(node: &KdlNode, text: String) -> Self {
        Self { offset: node.span().offset(), text }
    }

    fn after(node: &KdlNode, text: String) -> Self {
        Self { offset: node.span().offset() + node.span().len(), text }
    }
}

/// Repeats a property with a larger number. Of two properties with one name, the last counts.
fn raise_by_one(node: &KdlNode, property: &str) -> Option<Insertion> {
    let entry = node.get(property)?;
    let count = entry.value().as_i64().or_else(|| entry.value().as_string()?.parse().ok())?;
    Some(Insertion {
        offset: entry.span().offset() + entry.span().len(),
        text: format!("{property}={}", count.saturating_add(1)),
    })
}

fn is_tab_template(node: &KdlNode) -> bool {
    TAB_TEMPLATES.contains(&name(node))
}

fn is_tab(node: &KdlNode, tab_templates: &[&KdlNode]) -> bool {
    name(node) == "tab"
        || tab_templates.iter().any(|template| property(template, "name") == Some(name(node)))
}

fn is_body(node: &KdlNode, layout: &KdlNode) -> bool {
    is_pane(node, layout) && !is_bar(node, layout)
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
    let rows = fixed_size(node).or_else(|| fixed_size(template(node, layout)?));
    rows.is_some_and(|rows| rows <= 2) && has_only_plugins(node, layout, DEEPEST_BAR)
}

fn fixed_size(node: &KdlNode) -> Option<i64> {
    node.get("size")?.value().as_i64()
}

/// A size is a property, or a node inside the pane.
fn percent_size(node: &KdlNode) -> Option<u32> {
    let size = node.get("size").or_else(|| child(node, "size")?.entries().first())?;
    size.value().as_string()?.strip_suffix('%')?.parse::<u8>().ok().map(u32::from)
}

fn has_only_plugins(node: &KdlNode, layout: &KdlNode, depth: usize) -> bool {
    let from_template = template(node, layout).map(children).unwrap_or_default();
    let inside: Vec<&KdlNode> = children(node).iter().chain(from_template).collect();
    if inside.iter().any(|node| name(node) == "plugin") {
        return true;
    }
    let panes: Vec<&KdlNode> = inside.into_iter().filter(|node| is_pane(node, layout)).collect();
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
        let mut to_wrap: Vec<_> =
            children(layout).iter().filter(|node| is_tab_template(node)).collect();
        let first_tab = children(layout).iter().find(|node| is_tab(node, &to_wrap));
        let default_template = child(layout, "default_tab_template");

        let mut insertions = self.scale_widths(layout, layout);
        match (default_template, first_tab) {
            (None, Some(tab)) => {
                let Wrapping { open, close } = self.wrapping(None);
                let newline = newline_of(&text);
                let template =
                    format!("default_tab_template {{ {open} children{close}; }}{newline}");
                insertions.push(Insertion::before(tab, template));
            }
            (None, None) => to_wrap.push(layout),
            (Some(_), None) if child(layout, "pane").is_some() => to_wrap.push(layout),
            (Some(_), _) => {}
        }
        for tab in to_wrap {
            insertions.extend(self.wrap(tab, layout, &text)?);
        }

        let has_default = default_template.is_some() || first_tab.is_some();
        insertions.extend(self.add_to_swaps(layout, has_default, &text)?);
        insert(text, insertions)
    }

    fn remove(&self, text: &str) -> Result<String> {
        let mut kept = String::new();
        let mut rest = text;
        while let Some((before, marked)) = rest.split_once(BEGIN) {
            let Some((_, after)) = marked.split_once(END) else {
                let line = line_at(text.as_bytes(), text.len() - marked.len());
                bail!("line {line}: the sidebar's `{}` mark is gone", END.trim());
            };
            kept.push_str(before);
            rest = after;
        }
        Ok(kept + rest)
    }
}

impl Edit for SwapFile {
    fn add(&self, text: &str) -> Result<String> {
        let text = self.remove(text)?;
        let mut file = KdlNode::new("file");
        file.set_children(parse(&text)?);

        let main_file = parse(&self.sidebar.add(&self.layout)?)?;
        let layout = main_file.get("layout");
        let has_default = layout.and_then(|layout| child(layout, "default_tab_template")).is_some();

        let mut insertions = self.sidebar.scale_widths(&file, &file);
        insertions.extend(self.sidebar.add_to_swaps(&file, has_default, &text)?);
        for template in children(&file).iter().filter(|node| is_tab_template(node)) {
            insertions.extend(self.sidebar.wrap(template, &file, &text)?);
        }
        insert(text, insertions)
    }

    fn remove(&self, text: &str) -> Result<String> {
        self.sidebar.remove(text)
    }
}

/// Insertions at one offset keep their order.
fn insert(mut text: String, mut insertions: Vec<Insertion>) -> Result<String> {
    insertions.sort_by_key(|insertion| insertion.offset);
    for insertion in insertions.into_iter().rev() {
        text.insert_str(insertion.offset, &format!("{BEGIN}{}{END}", insertion.text));
    }
    parse(&text).context("the sidebar cannot be added to this layout safely")?;
    Ok(text)
}

fn child<'a>(parent: &'a KdlNode, wanted: &str) -> Option<&'a KdlNode> {
    children(parent).iter().find(|node| name(node) == wanted)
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
