//! What a process has used, from Linux's /proc.

use std::fs;

use testkit::process;

/// The text of one file of each of a process's threads.
fn threads(pid: u32, file: &str) -> Vec<String> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).expect("a live process").flatten();
    tasks.filter_map(|task| fs::read_to_string(task.path().join(file)).ok()).collect()
}

/// The number after `name`, on the first line that begins with it.
fn field(status: &str, name: &str) -> f64 {
    let line = status.lines().find_map(|line| line.strip_prefix(name));
    line.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).expect(name)
}

pub fn cpu_ms(pid: u32) -> f64 {
    threads(pid, "schedstat").iter().map(|line| field(line, "")).sum::<f64>() / 1e6
}

pub fn wake_ups(pid: u32) -> f64 {
    threads(pid, "status").iter().map(|status| field(status, "voluntary_ctxt_switches:")).sum()
}

/// With that of its child processes. Linux counts those that have ended in steps of 10 ms.
pub fn cpu_with_children_ms(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).expect("a live process");
    let (_, after_name) = stat.rsplit_once(')').expect("a name");
    let ticks = after_name.split_whitespace().skip(13).take(2).map(|ticks| field(ticks, ""));
    let live: f64 = process::children(pid).iter().map(|(child, _)| cpu_ms(*child)).sum();
    cpu_ms(pid) + live + 10.0 * ticks.sum::<f64>()
}

fn status_mib(pid: u32, name: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).expect("a live process");
    field(&status, name) / 1024.0
}

pub fn resident_mib(pid: u32) -> f64 {
    status_mib(pid, "VmRSS:")
}

pub fn anonymous_mib(pid: u32) -> f64 {
    status_mib(pid, "RssAnon:")
}

pub fn peak_mib(pid: u32) -> f64 {
    status_mib(pid, "VmHWM:")
}

pub fn descriptors(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).expect("a live process").count()
}

/// Clock ticks, summed over all cores.
pub struct Ticks {
    /// Those that a virtual machine's host gave to others.
    pub stolen: f64,
    pub all: f64,
}

pub fn ticks() -> Ticks {
    let stat = fs::read_to_string("/proc/stat").expect("/proc/stat");
    let ticks = stat.split_whitespace().skip(1).take(8).filter_map(|ticks| ticks.parse().ok());
    let ticks: Vec<f64> = ticks.collect();
    Ticks { stolen: ticks[7], all: ticks.iter().sum() }
}
