//! At rest, under load, at ten times the size, and for a long time.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use testkit::zellij::Session;
use testkit::{process, sandbox};

use crate::rig::{self, built, compare, compare_samples, pause, state};
use crate::{hook, usage};

const PANES: usize = 50;
const EVENTS_PER_SECOND: u32 = 200;

fn relay(session: &Session) -> u32 {
    session.processes("relay")[0]
}

/// Appends as a hook does, without a process for each event. `ago` is in seconds.
fn append(session: &Session, ago: u64, events: impl IntoIterator<Item = (usize, String, Value)>) {
    let now =
        SystemTime::UNIX_EPOCH.elapsed().expect("a clock").as_micros() as u64 - ago * 1_000_000;
    let line = |((pane, agent, fact), nth): (_, u64)| {
        let from = json!({"session": session.name, "pane": pane, "harness": "claude", "root": "conversation"});
        format!(
            "{{\"v\":1,{}\n",
            &json!({"at": now + nth, "from": from, "agent": agent, "fact": fact}).to_string()[1..]
        )
    };
    let lines: String = events.into_iter().zip(0..).map(line).collect();
    std::fs::create_dir_all(session.sandbox.path("state/journal")).expect("the journal's folder");
    let journal = File::options()
        .append(true)
        .create(true)
        .open(session.sandbox.path("state/journal/current.ndjson"));
    journal.and_then(|mut journal| journal.write_all(lines.as_bytes())).expect("the journal");
}

fn child(n: usize) -> String {
    format!("Child {n}")
}

fn start_children(session: &Session, count: usize) {
    for n in 0..count {
        let (pane, mut start) = (n % PANES, rig::about("SubagentStart", &child(n)));
        start["cwd"] = rig::repository(session, pane * 10 / PANES).into();
        if n < PANES {
            let main = json!({"hook_event_name": "SessionStart", "session_id": "conversation", "cwd": start["cwd"]});
            rig::hook(session.bridge_in(pane as u32), &main);
        }
        rig::hook(session.bridge_in(pane as u32), &start);
    }
}

/// Real hooks, spread over the children, until `stop` is set. Returns how many ran.
fn fire_hooks(session: &Session, children: usize, stop: &AtomicBool) -> u32 {
    let began = Instant::now();
    let mut fired = 0;
    while !stop.load(Ordering::Relaxed) {
        let (call, event) =
            (fired as usize / 2, if fired % 2 == 0 { "PreToolUse" } else { "PostToolUse" });
        // A call ends some time after it began, with others in between.
        let call = if fired % 2 == 0 { call + 20 } else { call };
        let n = call * 7919 % children;
        let payload =
            rig::tool_call(event, &child(n), &call.to_string(), &format!("cargo test case_{call}"));
        rig::hook(session.bridge_in((n % PANES) as u32), &payload);
        fired += 1;
        std::thread::sleep(
            (began + Duration::from_secs(1) * fired / EVENTS_PER_SECOND)
                .saturating_duration_since(Instant::now()),
        );
    }
    fired
}

fn under_load<T>(session: &Session, children: usize, measure: impl FnOnce() -> T) -> (T, u32) {
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let load = scope.spawn(|| fire_hooks(session, children, &stop));
        let measured = measure();
        stop.store(true, Ordering::Relaxed);
        (measured, load.join().expect("the load"))
    })
}

pub fn idle() {
    let (session, plain) = (rig::ours(), rig::without_sidebar(None, ""));
    [&session, &plain].into_iter().for_each(|session| rig::grow(session, 10, 1));
    rig::hook(
        session.bridge_in(0),
        &json!({"hook_event_name": "SessionStart", "session_id": "idle"}),
    );
    pause(15_000);
    let own: Vec<_> =
        [relay(&session)].into_iter().chain(process::descendants(relay(&session))).collect();
    let read = || {
        [
            own.iter().map(|pid| usage::wake_ups(*pid)).sum(),
            usage::cpu_ms(session.server),
            usage::cpu_ms(plain.server),
        ]
    };
    let before = read();
    pause(20_000);
    let after = read();
    state("Idle, 10 tabs: wake-ups of the relay and its pipe in 20 s", after[0] - before[0]);
    compare(
        "Idle, 10 tabs: the server's CPU in 20 s, against no sidebar",
        after[1] - before[1],
        after[2] - before[2],
        "ms",
    );
}

pub fn typing() {
    let sessions = [rig::ours(), rig::without_sidebar(None, "")];
    sessions.iter().for_each(|session| rig::grow(session, 10, PANES / 10));
    pause(2000);
    sessions.iter().for_each(|session| start_children(session, 2000));
    sessions[0].client.wait_for("2050 busy");
    pause(5000);
    let mut echoes = [Vec::new(), Vec::new()];
    for _round in 0..8 {
        for (session, echoes) in sessions.iter().zip(&mut echoes) {
            echoes.extend(under_load(session, 2000, || type_for_a_while(session)).0);
        }
    }
    compare_samples(
        "Keystroke echo, 50 panes, 2,000 children, 200 events/s, against no sidebar",
        &echoes[0],
        &echoes[1],
        &[50, 99],
    );
    let grown =
        (usage::resident_mib(sessions[0].server) - usage::resident_mib(sessions[1].server)) / 10.0;
    state(
        "The server's memory beyond the baseline's under that load, per sidebar",
        format!("{grown:.1} MiB"),
    );
    state(
        "The relay's memory under that load",
        format!("{:.1} MiB", usage::resident_mib(relay(&sessions[0]))),
    );
}

fn type_for_a_while(session: &Session) -> Vec<Duration> {
    let (client, mut echoes) = (&session.client, Vec::new());
    for line in 0..15 {
        client.send(&format!("\x15{line}:"));
        let mut typed = format!("{line}:");
        client.wait_for(&format!("> {typed}"));
        for letter in "abcdefghijklmnop".chars() {
            pause(23);
            typed.push(letter);
            let began = Instant::now();
            client.send(&letter.to_string());
            echoes.push(client.when(&format!("> {typed}")) - began);
        }
    }
    echoes
}

pub fn scale() {
    let measure = |children: usize, past: usize| {
        let session = rig::ours();
        rig::grow(&session, 10, PANES / 10);
        let life = |n| {
            [json!({"start": {}}), json!({"end": {"status": "done"}})]
                .map(|fact| (n % PANES, format!("past {n}"), fact))
        };
        for batch in 0..past / 1000 {
            append(
                &session,
                86_400 - 400 * batch as u64,
                (batch * 1000..(batch + 1) * 1000).flat_map(life),
            );
        }
        start_children(&session, children);
        session.client.wait_for(&format!("{} busy", children + PANES));
        session.bridge_in(0).arg("compact").status().expect("compact");
        pause(3000);
        let before = usage::cpu_ms(relay(&session));
        let ((), events) = under_load(&session, children, || pause(8000));
        let per_event = (usage::cpu_ms(relay(&session)) - before) * 1000.0 / f64::from(events);
        let per_life = cost_of_lives(&session);
        pause(11_000);
        session.bridge_in(0).arg("compact").status().expect("compact");
        let ps = format!("{} ps --json", built("zellij-subagents").display());
        (per_event, hook::hyperfine(&session.sandbox, "", 20, &[ps])[0].0, per_life)
    };
    let (base, wide, old) = (measure(200, 5000), measure(2000, 5000), measure(200, 50_000));
    compare("The relay's CPU per event, 2,000 children against 200", wide.0, base.0, "µs");
    compare("The relay's CPU per event, 50,000 past agents against 5,000", old.0, base.0, "µs");
    compare("The relay's CPU per start or end, 2,000 children against 200", wide.2, base.2, "µs");
    compare("`ps`, 2,000 children against 200", wide.1, base.1, "ms");
    compare("`ps`, 50,000 past agents against 5,000", old.1, base.1, "ms");
}

/// The relay's CPU, in microseconds, for a child's start or its end.
fn cost_of_lives(session: &Session) -> f64 {
    let before = usage::cpu_ms(relay(session));
    for (event, pane) in ["SubagentStart", "SubagentStop"]
        .into_iter()
        .flat_map(|event| (0..PANES).map(move |pane| (event, pane)))
    {
        rig::hook(session.bridge_in(pane as u32), &rig::about(event, &format!("Visitor {pane}")));
        pause(30);
    }
    (usage::cpu_ms(relay(session)) - before) * 1000.0 / (2 * PANES) as f64
}

/// A million events, from 100 children that never end.
pub fn soak() {
    let session = rig::ours();
    append(&session, 0, (0..100).map(|n| (0, child(n), json!({"start": {"name": child(n)}}))));
    let mebibytes = |folder| {
        let files = sandbox::files_below(&session.sandbox.path(folder));
        files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>() >> 20
    };
    for batch in 1..=2000 {
        let call = |n: usize| {
            let id = format!("{batch}-{n}");
            let facts = [
                json!({"tool_start": {"id": id, "name": "Read", "summary": id}}),
                json!({"tool_end": {"id": id}}),
            ];
            facts.map(|fact| (0, child(n % 100), fact))
        };
        append(&session, 0, (0..250).flat_map(call));
        pause(100);
        if batch % 400 == 0 {
            let (relay, events) = (relay(&session), batch * 500);
            let (memory, descriptors) = (usage::resident_mib(relay), usage::descriptors(relay));
            let (server, journal, all) = (
                usage::resident_mib(session.server),
                mebibytes("state/journal"),
                mebibytes("state"),
            );
            let used = format!(
                "relay {memory:.0} MiB and {descriptors} descriptors, server {server:.0} MiB, journal {journal} MiB, history {} MiB",
                all - journal
            );
            state(&format!("Soak, after {events} events"), used);
        }
    }
}
