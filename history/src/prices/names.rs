//! The many names under which harnesses report one model.

/// `#` matches any digit.
const DATE_SHAPES: [&str; 2] = ["-20######", "-20##-##-##"];
/// What may come before the maker in a name of Bedrock's. genai-prices writes `regional` for all
/// but `global`.
const REGIONS: [&str; 10] =
    ["global", "regional", "us", "us-gov", "ca", "eu", "apac", "au", "in", "jp"];
/// The makers whose models have the same name on Bedrock as elsewhere.
const MAKERS: [&str; 2] = ["anthropic.", "openai."];

/// Who served a model, where its name says so.
pub struct Served {
    pub provider: String,
    /// The provider's own name for the model.
    pub model: String,
    /// Bedrock served it from one region.
    pub is_regional: bool,
}

/// Reads `PROVIDER/MODEL`, and Bedrock's `REGION.MAKER.MODEL` and `MAKER.MODEL`.
pub fn served(model: &str) -> Option<Served> {
    let model = model.trim().to_lowercase();
    let model = model.split('[').next().unwrap_or_default();
    let name = model.rsplit('/').next().unwrap_or_default();
    // In any other name, a dot is part of a version's number.
    if let Some((first, _)) = name.split_once('.')
        && !first.contains(|letter: char| letter.is_ascii_digit())
    {
        let is_regional = first != "global";
        return Some(Served { provider: "aws".into(), model: name.into(), is_regional });
    }
    let (provider, model) = model.split_once('/')?;
    Some(Served { provider: provider.into(), model: model.into(), is_regional: false })
}

/// `claude-opus-5` for `us.anthropic.claude-opus-5-20260101-v1:0` or `anthropic/Claude-Opus-5[1m]`.
/// Only what says where or when a model is served is dropped.
pub fn plain(model: &str) -> String {
    let model = model.trim().to_lowercase();
    let name = model.rsplit('/').next().unwrap_or_default();
    let name = name.split(['[', '@']).next().unwrap_or_default();
    let name = match name.split_once('.') {
        Some((region, name)) if REGIONS.contains(&region) => name,
        _ => name,
    };
    let name = match MAKERS.iter().find_map(|maker| name.split_once(maker)) {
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
