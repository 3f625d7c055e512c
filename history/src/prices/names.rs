//! The many names under which harnesses report one model.

/// `#` matches any digit.
const DATE_SHAPES: [&str; 2] = ["-20######", "-20##-##-##"];

/// `claude-opus-5` for `us.anthropic.claude-opus-5-20260101-v1:0` or `anthropic/Claude-Opus-5[1m]`.
/// Only what says where or when a model is served is dropped.
pub fn plain(model: &str) -> String {
    let model = model.trim().to_lowercase();
    let name = model.rsplit('/').next().unwrap_or_default();
    let name = name.split(['[', '@']).next().unwrap_or_default();
    let name = match name.split_once("anthropic.") {
        Some((_, name)) => {
            name.trim_end_matches(":0").trim_end_matches("-v1").trim_end_matches("-v2")
        }
        None => name,
    };
    let undated = DATE_SHAPES.iter().find_map(|shape| strip_suffix_like(name, shape));
    let name = undated.unwrap_or(name);
    if name.starts_with("claude-") { name.replace('.', "-") } else { name.to_owned() }
}

fn strip_suffix_like<'a>(name: &'a str, shape: &str) -> Option<&'a str> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
    let mut pairs = end.bytes().zip(shape.bytes());
    let fits =
        pairs.all(|(byte, wanted)| byte == wanted || (wanted == b'#' && byte.is_ascii_digit()));
    fits.then_some(start)
}
