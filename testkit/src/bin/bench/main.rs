//! Each cost beside its baseline, in one run. `scripts/bench` builds and runs it.

mod calls;
mod edits;
mod hook;
mod import;
mod load;
mod rig;
mod screen;
mod usage;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let rows: [(&str, fn()); 11] = [
        ("calls", calls::cost),
        ("hook", hook::cost),
        ("edits", edits::cost),
        ("import", import::cost),
        ("usage", import::usage),
        ("latency", screen::latency),
        ("view", screen::view),
        ("idle", load::idle),
        ("typing", load::typing),
        ("scale", load::scale),
        ("soak", load::soak),
    ];
    println!("| What | Ours | Baseline | Ratio |\n| --- | --- | --- | --- |");
    let before = usage::stolen_and_all();
    for (name, measure) in rows {
        if wanted.iter().any(|wanted| wanted == name) || wanted.is_empty() && name != "soak" {
            measure();
        }
    }
    let after = usage::stolen_and_all();
    let stolen = 100.0 * (after.0 - before.0) / (after.1 - before.1);
    rig::state("CPU time that the host took away during this run", format!("{stolen:.1}%"));
}
