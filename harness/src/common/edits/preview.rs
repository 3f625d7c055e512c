//! A call that is yet to be allowed, as a diff of its file. None where that would not show all that
//! the call does.

use std::io::{ErrorKind, Read};
use std::path::Path;

use serde_json::Value;

use crate::values::diff;

/// A larger file is not read to show an edit in its place.
const FILE_BYTES: u64 = 1 << 20;

/// For `file_path` and `content`.
pub fn write(input: &Value) -> Option<String> {
    let path = input["file_path"].as_str()?;
    Some(diff(path, &whole(path)?, input["content"].as_str()?))
}

/// For `file_path`, `old_string`, `new_string` and `replace_all`.
pub fn replace(input: &Value) -> Option<String> {
    let path = input["file_path"].as_str()?;
    let (old, new) = (input["old_string"].as_str()?, input["new_string"].as_str()?);
    let everywhere = input["replace_all"] == true;
    if let Some(before) = whole(path).filter(|text| !old.is_empty() && text.contains(old)) {
        let after = before.replacen(old, new, if everywhere { usize::MAX } else { 1 });
        return Some(diff(path, &before, &after));
    }
    let part = if everywhere { "each place that has this text" } else { "a part" };
    Some(diff(&format!("{path}, {part}"), &format!("{old}\n"), &format!("{new}\n")))
}

/// A file that does not exist is empty.
fn whole(path: &str) -> Option<String> {
    let mut text = String::new();
    let file = crate::open_regular(Path::new(path));
    match file.and_then(|file| file.take(FILE_BYTES).read_to_string(&mut text)) {
        Ok(length) => ((length as u64) < FILE_BYTES).then_some(text),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(text),
    }
}
