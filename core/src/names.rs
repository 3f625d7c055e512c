//! What a child is called.

/// Whether a name tells nothing. A child with such a name is shown by number instead.
pub fn is_generic(name: &str) -> bool {
    ["", "default", "subagent"].iter().any(|generic| name.trim().eq_ignore_ascii_case(generic))
}

pub fn numbered(number: u32) -> String {
    format!("Subagent {number}")
}
