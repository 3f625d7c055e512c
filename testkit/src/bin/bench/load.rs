//! At rest, under load, at ten times the size, and for a long time.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use testkit::zellij::Session;
use testkit::{Pty, process, sandbox};

use crate::rig::{self, built, compare, compare_samples, pause, state};
use crate::{hook, usage};

const PANES: usize = 50;
const EVENTS_PER_SECOND: u32 = 200;

fn relay(session: &Session) -> u32 {
    session.processes("relay")[0]
}

/// An event, without its time.
struct Report {
    pane: usize,
    agent: String,
    fact: Value,
}

/// Appends as a hook does, without a process for each event.
fn append(session: &Session, seconds_ago: u64, reports: impl IntoIterator<Item = Report>) {
    let now = SystemTime::UNIX_EPOCH.elapsed().expect("a clock").as_micros() as u64;
    let first_at = now - seconds_ago * 1_000_000;
    let mut lines = String::new();
    for (Report { pane, agent, fact }, at) in reports.into_iter().zip(first_at..) {
        let from = json!({
            "session": session.name, "pane": pane, "harness": "claude", "root": "conversation",
        });
        let event = json!({"at": at, "from": from, "agent": agent, "fact": fact}).to_string();
        // The version goes first, as in the lines that the bridge writes.
        lines += &format!("{{\"v\":1,{}\n", &event[1..]);
    }

    std::fs::create_dir_all(session.sandbox.path("state/journal")).expect("the journal's folder");
    let path = session.sandbox.path("state/journal/current.ndjson");
    let mut journal = File::options().append(true).create(true).open(path).expect("the journal");
    journal.write_all(lines.as_bytes()).expect("the journal");
}

fn child(n: usize) -> String {
    format!("Child {n}")
}

fn start_children(session: &Session, count: usize) {
    for n in 0..count {
        let pane = n % PANES;
        let mut start = rig::about("SubagentStart", &child(n));
        start["cwd"] = rig::repository(session, pane * 10 / PANES).into();
        if n < PANES {
            let main = json!({
                "hook_event_name": "SessionStart", "session_id": "conversation",
                "cwd": start["cwd"],
            });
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
        let is_start = fired % 2 == 0;
        let event = if is_start { "PreToolUse" } else { "PostToolUse" };
        // A call ends some time after it began, with others in between.
        let call = fired as usize / 2 + if is_start { 20 } else { 0 };
        let n = call * 7919 % children;
        let payload =
            rig::tool_call(event, &child(n), &call.to_string(), &format!("cargo test case_{call}"));
        rig::hook(session.bridge_in((n % PANES) as u32), &payload);
        fired += 1;
        let next_due = began + Duration::from_secs(1) * fired / EVENTS_PER_SECOND;
        std::thread::sleep(next_due.saturating_duration_since(Instant::now()));
    }
    fired
}

/// Runs `measure` while hooks fire. Gives its result, and how many hooks ran.
fn under_load<T>(session: &Session, children: usize, measure: impl FnOnce() -> T) -> (T, u32) {
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let load = scope.spawn(|| fire_hooks(session, children, &stop));
        let measured = measure();
        stop.store(true, Ordering::Relaxed);
        (measured, load.join().expect("the load"))
    })
}

struct Counters {
    wake_ups: f64,
    watch_wake_ups: f64,
    server_cpu_ms: f64,
    plain_server_cpu_ms: f64,
}

pub fn idle() {
    let session = rig::ours();
    let plain = rig::without_sidebar(None, "");
    for session in [&session, &plain] {
        rig::grow(session, 10, 1);
    }
    rig::hook(
        session.bridge_in(0),
        &json!({"hook_event_name": "SessionStart", "session_id": "idle"}),
    );
    let terminal = Pty::spawn(session.bridge_in(1).arg("watch"), 130, 40);
    terminal.wait_for("claude");
    pause(15_000);

    let mut own = vec![relay(&session)];
    own.extend(process::descendants(relay(&session)));
    let read = || Counters {
        wake_ups: own.iter().map(|pid| usage::wake_ups(*pid)).sum(),
        watch_wake_ups: usage::wake_ups(terminal.pid()),
        server_cpu_ms: usage::cpu_ms(session.server),
        plain_server_cpu_ms: usage::cpu_ms(plain.server),
    };
    let before = read();
    pause(20_000);
    let after = read();
    state(
        "Idle, 10 tabs: wake-ups of the relay and its pipe in 20 s",
        after.wake_ups - before.wake_ups,
    );
    state("Idle: wake-ups of `watch` in 20 s", after.watch_wake_ups - before.watch_wake_ups);
    compare(
        "Idle, 10 tabs: the server's CPU in 20 s, against no sidebar",
        after.server_cpu_ms - before.server_cpu_ms,
        after.plain_server_cpu_ms - before.plain_server_cpu_ms,
        "ms",
    );
}

pub fn typing() {
    let sessions = [rig::ours(), rig::without_sidebar(None, "")];
    for session in &sessions {
        rig::grow(session, 10, PANES / 10);
    }
    pause(2000);
    for session in &sessions {
        start_children(session, 2000);
    }
    sessions[0].client.wait_for("2050 busy");
    pause(5000);

    let mut echoes = [Vec::new(), Vec::new()];
    for _round in 0..8 {
        for (session, echoes) in sessions.iter().zip(&mut echoes) {
            let (samples, _hooks) = under_load(session, 2000, || type_for_a_while(session));
            echoes.extend(samples);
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
    let relay = relay(&sessions[0]);
    state(
        "The relay's own memory under that load",
        format!("{:.1} MiB", usage::anonymous_mib(relay)),
    );
    state(
        "The same, with the code that it shares",
        format!("{:.1} MiB", usage::resident_mib(relay)),
    );
}

/// Gives how long each letter took to show.
fn type_for_a_while(session: &Session) -> Vec<Duration> {
    let client = &session.client;
    let mut echoes = Vec::new();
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
    let base = costs_at(200, 5000);
    let wide = costs_at(2000, 5000);
    let old = costs_at(200, 50_000);
    compare(
        "The relay's CPU per event, 2,000 children against 200",
        wide.event_us,
        base.event_us,
        "µs",
    );
    compare(
        "The relay's CPU per event, 50,000 past agents against 5,000",
        old.event_us,
        base.event_us,
        "µs",
    );
    compare(
        "The relay's CPU per start or end, 2,000 children against 200",
        wide.start_or_end_us,
        base.start_or_end_us,
        "µs",
    );
    compare("`ps`, 2,000 children against 200", wide.ps_ms, base.ps_ms, "ms");
    compare("`ps`, 50,000 past agents against 5,000", old.ps_ms, base.ps_ms, "ms");
}

struct Costs {
    /// The relay's CPU for an event of a tool call.
    event_us: f64,
    /// The relay's CPU for a child's start or its end.
    start_or_end_us: f64,
    ps_ms: f64,
}

/// Measures a session with this many live children, and this many that ended in the last day.
fn costs_at(children: usize, past: usize) -> Costs {
    let session = rig::ours();
    rig::grow(&session, 10, PANES / 10);
    for batch in 0..past / 1000 {
        let lives = (batch * 1000..(batch + 1) * 1000).flat_map(past_life);
        append(&session, 86_400 - 400 * batch as u64, lives);
    }
    start_children(&session, children);
    session.client.wait_for(&format!("{} busy", children + PANES));
    session.bridge_in(0).arg("compact").status().expect("compact");
    pause(3000);

    let before = usage::cpu_ms(relay(&session));
    let ((), events) = under_load(&session, children, || pause(8000));
    let event_us = (usage::cpu_ms(relay(&session)) - before) * 1000.0 / f64::from(events);
    let start_or_end_us = cost_of_lives(&session);

    pause(11_000);
    session.bridge_in(0).arg("compact").status().expect("compact");
    let ps = format!("{} ps --json", built("zellij-subagents").display());
    let ps_ms = hook::hyperfine(&session.sandbox, "", 20, &[ps])[0].wall_ms;
    Costs { event_us, start_or_end_us, ps_ms }
}

fn past_life(n: usize) -> [Report; 2] {
    let facts = [json!({"start": {}}), json!({"end": {"status": "done"}})];
    facts.map(|fact| Report { pane: n % PANES, agent: format!("past {n}"), fact })
}

/// The relay's CPU, in microseconds, for a child's start or its end.
fn cost_of_lives(session: &Session) -> f64 {
    let before = usage::cpu_ms(relay(session));
    for event in ["SubagentStart", "SubagentStop"] {
        for pane in 0..PANES {
            let payload = rig::about(event, &format!("Visitor {pane}"));
            rig::hook(session.bridge_in(pane as u32), &payload);
            pause(30);
        }
    }
    (usage::cpu_ms(relay(session)) - before) * 1000.0 / (2 * PANES) as f64
}

/// A million events, from 100 children that never end.
pub fn soak() {
    let session = rig::ours();
    let starts = (0..100).map(|n| Report {
        pane: 0,
        agent: child(n),
        fact: json!({"start": {"name": child(n)}}),
    });
    append(&session, 0, starts);
    for batch in 1..=2000 {
        append(&session, 0, (0..250).flat_map(|n| soak_call(batch, n)));
        pause(100);
        if batch % 400 == 0 {
            state(&format!("Soak, after {} events", batch * 500), resources(&session));
        }
    }
}

fn soak_call(batch: usize, n: usize) -> [Report; 2] {
    let id = format!("{batch}-{n}");
    let facts = [
        json!({"tool_start": {"id": id, "name": "Read", "summary": id}}),
        json!({"tool_end": {"id": id}}),
    ];
    facts.map(|fact| Report { pane: 0, agent: child(n % 100), fact })
}

fn resources(session: &Session) -> String {
    let relay = relay(session);
    let memory = usage::resident_mib(relay);
    let descriptors = usage::descriptors(relay);
    let server = usage::resident_mib(session.server);
    let journal = folder_mib(session, "state/journal");
    let history = folder_mib(session, "state") - journal;
    format!(
        "relay {memory:.0} MiB and {descriptors} descriptors, server {server:.0} MiB, \
         journal {journal} MiB, history {history} MiB"
    )
}

fn folder_mib(session: &Session, folder: &str) -> u64 {
    let files = sandbox::files_below(&session.sandbox.path(folder));
    files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>() >> 20
}
