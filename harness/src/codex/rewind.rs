//! A live thread that was rewound, and so goes on in a new rollout. What it spent stays spent.

use std::path::Path;

use subagents_core::event::{About, Fact, Usage};
use subagents_core::{Agent, Time};

use super::billing::Reader;
use super::files;
use crate::facts::Facts;
use crate::past::Past;
use crate::transcripts::{self, Count};

/// Counts the thread's earlier rollouts, unless the agent's usage has them already. The last fact
/// is that usage, with a bookmark at the start of the present rollout.
pub fn count_earlier(agent: &Agent, now: Time) -> Option<Vec<(Time, Fact)>> {
    let rollout = Path::new(agent.transcript.as_ref()?);
    let rewind = files::rewind_id(rollout)?;
    let (_, reader_state) = transcripts::bookmark(agent);
    let stored = Count { reader_state: reader_state.to_owned(), ..Count::default() };
    if Reader::of(&stored).rewind.as_deref() == Some(rewind) {
        return None;
    }

    let earlier = files::before(rollout, agent.source_id.as_ref().unwrap_or(&agent.origin.root));
    let mut seen = Vec::new();
    let mut reader = Reader::default();
    let mut count = Count::default();
    for path in &earlier {
        // A rollout that cannot be read must not keep the others from being counted.
        let _ = Past::default().lines(path, |_, at, line| {
            let mut facts = Facts::default();
            reader.read(agent, &line, &mut count, &mut facts);
            seen.extend(facts.items.into_iter().map(|(_, fact)| (at, fact)));
        });
    }

    let paths = earlier.iter().map(|path| path.to_string_lossy().into_owned());
    let about = About { earlier_transcripts: Some(paths.collect()), ..About::default() };
    let spent_at = seen.last().map_or(now, |(at, _)| now.min(*at));
    seen.push((now, Fact::Describe(about)));

    reader.rewind = Some(rewind.to_owned());
    let bookmark = Some(format!("0 {}", serde_json::to_string(&reader).ok()?));
    let usage = Usage { bookmark, ..count.usage };
    seen.push((transcripts::usage_time(agent, spent_at), Fact::Usage(usage)));
    Some(seen)
}
