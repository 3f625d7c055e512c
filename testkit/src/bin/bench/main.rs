//! Each cost beside its baseline, in one run. `scripts/bench` builds and runs it.

mod calls;
mod edits;
mod hook;
mod import;
mod load;
mod recorder;
mod review;
mod rig;
mod screen;
mod usage;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let rows: [(&str, fn()); 14] = [
        ("calls", calls::read_cost),
        ("shell", calls::shell_cost),
        ("hook", hook::cost),
        ("edits", edits::cost),
        ("recorder", recorder::cost),
        ("review", review::first_frame),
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
    let before = usage::ticks();
    for (name, measure) in rows {
        let runs_by_default = wanted.is_empty() && name != "soak";
        if runs_by_default || wanted.iter().any(|wanted| wanted == name) {
            measure();
        }
    }
    let after = usage::ticks();
    let stolen = 100.0 * (after.stolen - before.stolen) / (after.all - before.all);
    rig::state("CPU time that the host took away during this run", format!("{stolen:.1}%"));
}
