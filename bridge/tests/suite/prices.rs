//! Every model that a pinned harness offers has a price, or the docs say that it has none. pi,
//! OpenCode, Hermes and Grok bring prices of their own, and Qwen Code has many providers.

use std::collections::BTreeSet;

use subagents_core::event::Tokens;
use subagents_history::Prices;
use testkit::harness::claude;
use testkit::output::succeeded;
use testkit::{Model, Sandbox, Script};

/// Scripts that each print the names of one harness's models, in double quotes.
const LISTS: [&str; 4] = [
    r#"echo '{"type":"control_request","request_id":"1","request":{"subtype":"initialize"}}' |
        claude -p --input-format stream-json --output-format stream-json --verbose |
        grep -oE '"resolvedModel":"[^"]+"' | cut -d: -f2"#,
    r#"codex debug models --bundled | grep -oE '"slug": ?"[^"]+"' | cut -d: -f2"#,
    r#"cd "$(dirname "$(readlink -f "$(command -v gemini)")")" &&
        grep -hE '^var [A-Z_0-9]+_MODEL = "(gemini|gemma)-' ./*.js | grep -v -e EMBEDDING -e VISUAL"#,
    r#"COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false copilot help config | sed -n '/`model`:/,/`contextTier`/p' | grep -E '^ *- "'"#,
];

#[test]
#[ignore = "needs the harnesses"]
fn the_docs_list_exactly_the_offered_models_that_have_no_price() {
    let mut sandbox = Sandbox::new();
    let prices = Prices::new("").unwrap();
    let model = Model::start(Script::default());
    claude::prepare(&mut sandbox, &model);
    let tokens = Tokens { input: Some(1), output: Some(1), ..Tokens::default() };
    let mut unpriced = BTreeSet::new();
    for list in LISTS {
        let printed = succeeded(&sandbox.command("sh").args(["-c", list]).output().unwrap());
        let names: Vec<_> = printed.split('"').skip(1).step_by(2).collect();
        assert!(names.len() > 2, "{list} gives {printed}");
        for name in names {
            if prices.estimate(name, tokens).is_none() {
                unpriced.insert(format!("`{name}`"));
            }
        }
    }
    let line = format!("have no price: {}.", Vec::from_iter(unpriced).join(", "));
    assert!(
        include_str!("../../../docs/cost.md").contains(&line),
        "docs/cost.md should say: {line}"
    );
}
