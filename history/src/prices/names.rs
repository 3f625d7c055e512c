//! The many names under which harnesses report one model.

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
    let ends_like = |shape: &str| {
        let (start, end) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
        let fits =
            |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'#' && byte.is_ascii_digit();
        end.bytes().zip(shape.bytes()).all(fits).then_some(start)
    };
    let name = ends_like("-20######").or_else(|| ends_like("-20##-##-##")).unwrap_or(name);
    if name.starts_with("claude-") { name.replace('.', "-") } else { name.to_owned() }
}
