//! Both systems queue an event before the call that caused it returns, so nothing here waits.

use std::fs::{self, File};

use tempfile::TempDir;

use super::*;
use crate::system::files;

const NOTHING: [&str; 0] = [];

struct Rig {
    table: Table,
    root: TempDir,
    _bell: UnixStream,
}

impl Rig {
    fn with_room_for(watches: usize) -> Self {
        let (queue, bell) = open_queue().unwrap();
        Self { table: Table::new(Some(queue), watches), root: TempDir::new().unwrap(), _bell: bell }
    }

    fn new() -> Self {
        Self::with_room_for(MOST_WATCHES)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn watch(&mut self, name: &str) {
        self.table.add(self.path(name).into());
        assert_eq!(self.changed(), [name], "a path is reported as its watch begins");
    }

    fn append(&self, name: &str) {
        files::open_append(&self.path(name)).unwrap().write_all(b"line\n").unwrap();
    }

    fn replace(&self, name: &str) {
        files::replace(&self.path(name), b"line\n").unwrap();
    }

    fn changed(&mut self) -> Vec<String> {
        self.table.wait(Some(Duration::ZERO));
        let mut names = Vec::new();
        for path in self.table.take_changed() {
            names.push(path.strip_prefix(self.root.path()).unwrap().display().to_string());
        }
        names.sort();
        names
    }
}

#[test]
fn a_folder_reports_its_entries_and_never_an_append() {
    let mut rig = Rig::new();
    rig.append("orders/old");
    rig.watch("orders");

    rig.append("orders/old");
    assert_eq!(rig.changed(), NOTHING);
    rig.replace("orders/new");
    assert_eq!(rig.changed(), ["orders"]);
    rig.append("orders/new");
    assert_eq!(rig.changed(), NOTHING);
    fs::remove_file(rig.path("orders/old")).unwrap();
    assert_eq!(rig.changed(), ["orders"]);
}

#[test]
fn a_file_reports_each_write_while_its_writer_keeps_it_open_and_no_read() {
    let mut rig = Rig::new();
    let mut writer = files::open_append(&rig.path("log")).unwrap();
    rig.watch("log");

    for _ in 0..2 {
        writer.write_all(b"line\n").unwrap();
        assert_eq!(rig.changed(), ["log"]);
        fs::read(rig.path("log")).unwrap();
        assert_eq!(rig.changed(), NOTHING);
    }
    writer.set_len(0).unwrap();
    assert_eq!(rig.changed(), ["log"]);
    assert!(!rig.table.needs_polling());
}

#[test]
fn head_takes_one_watch_however_git_fills_its_folder_and_however_often_it_is_replaced() {
    let mut rig = Rig::new();
    rig.replace(".git/HEAD");
    rig.watch(".git/HEAD");

    for round in 0..300 {
        rig.append(&format!(".git/objects/{round}"));
        rig.replace(".git/index");
        assert_eq!(rig.changed(), NOTHING);
        let _reader = File::open(rig.path(".git/HEAD")).unwrap();
        rig.replace(".git/HEAD");
        assert_eq!(rig.changed(), [".git/HEAD"]);
        assert_eq!(rig.table.watch_count(), 1);
    }
}

#[test]
fn a_file_is_awaited_through_folders_that_do_not_exist_yet() {
    let mut rig = Rig::new();
    rig.watch("a/b/c/log");

    fs::create_dir(rig.path("a")).unwrap();
    rig.append("a/other");
    assert_eq!(rig.changed(), NOTHING);
    for _ in 0..2 {
        rig.append("a/b/c/log");
        assert_eq!(rig.changed(), ["a/b/c/log"]);
    }
    assert_eq!(rig.table.watch_count(), 1, "the folders above are let go");
    assert!(!rig.table.needs_polling());
}

#[test]
fn a_path_is_followed_after_its_file_is_renamed_or_its_folders_are_deleted() {
    let mut rig = Rig::new();
    let current = "state/journal/current";
    rig.append(current);
    rig.watch(current);

    fs::rename(rig.path(current), rig.path("state/journal/sealed")).unwrap();
    assert_eq!(rig.changed(), [current]);
    rig.append("state/journal/sealed");
    assert_eq!(rig.changed(), NOTHING);

    // First the watch is on the folder, and then on the file.
    for _ in 0..2 {
        fs::remove_dir_all(rig.path("state")).unwrap();
        rig.changed();
        rig.append(current);
        assert_eq!(rig.changed(), [current]);
    }

    // The new file may well get the old one's inode number.
    fs::remove_dir_all(rig.path("state")).unwrap();
    for _ in 0..2 {
        rig.append(current);
        assert_eq!(rig.changed(), [current]);
    }
}

#[test]
fn a_folder_is_followed_when_it_is_deleted_while_a_file_of_it_is_open() {
    let mut rig = Rig::new();
    let _lock = files::open_append(&rig.path("state/lock")).unwrap();
    rig.watch("state/current");

    fs::remove_file(rig.path("state/lock")).unwrap();
    assert_eq!(rig.changed(), NOTHING);
    fs::remove_dir(rig.path("state")).unwrap();
    rig.append("state/current");
    assert_eq!(rig.changed(), ["state/current"]);
    assert_eq!(rig.table.watch_count(), 1);
}

#[test]
fn two_names_for_one_file_are_each_reported_as_they_were_given() {
    let mut rig = Rig::new();
    rig.append("private/tmp/log");
    std::os::unix::fs::symlink("private/tmp", rig.path("tmp")).unwrap();
    rig.watch("tmp/log");
    rig.watch("private/tmp/log");

    rig.append("tmp/log");
    assert_eq!(rig.changed(), ["private/tmp/log", "tmp/log"]);
    rig.table.remove(&rig.path("private/tmp/log"));
    rig.append("tmp/log");
    assert_eq!(rig.changed(), ["tmp/log"]);
}

#[test]
fn a_path_that_is_removed_gives_back_all_its_watches() {
    let mut rig = Rig::new();
    rig.append("there");
    for name in ["there", "not/there"] {
        rig.watch(name);
        rig.table.remove(&rig.path(name));
        assert_eq!(rig.table.watch_count(), 0);
        rig.append(name);
        assert_eq!(rig.changed(), NOTHING);
    }
}

#[test]
fn a_pipe_is_not_opened_and_a_file_in_its_place_is_seen() {
    let mut rig = Rig::new();
    nix::unistd::mkfifo(&rig.path("log"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    rig.watch("log");
    assert!(!rig.table.needs_polling());
    rig.replace("log");
    assert_eq!(rig.changed(), ["log"]);
}

#[test]
fn paths_past_the_last_watch_are_polled_until_one_comes_free() {
    let mut rig = Rig::with_room_for(1);
    for name in ["first", "second"] {
        rig.append(name);
        rig.watch(name);
    }
    rig.watch("later/third");
    assert_eq!(rig.table.watch_count(), 1);

    rig.table.poll();
    assert_eq!(rig.changed(), NOTHING);
    rig.append("second");
    rig.append("later/third");
    rig.table.poll();
    assert_eq!(rig.changed(), ["later/third", "second"]);

    rig.table.remove(&rig.path("first"));
    rig.table.remove(&rig.path("later/third"));
    rig.table.poll();
    rig.changed();
    assert!(!rig.table.needs_polling());
    rig.append("second");
    assert_eq!(rig.changed(), ["second"]);
}

/// On macOS this passes the usual limit on descriptors.
#[test]
fn thousands_of_files_are_followed_and_others_still_open() {
    let mut rig = Rig::new();
    let names: Vec<String> = (0..2000).map(|child| format!("agent-{child}")).collect();
    for name in &names {
        rig.append(name);
        rig.watch(name);
    }
    let _others: Vec<File> = (0..50).map(|_| File::open(rig.root.path()).unwrap()).collect();

    for name in names.iter().step_by(111) {
        rig.append(name);
        rig.table.poll();
        assert_eq!(rig.changed(), [name.as_str()]);
    }
}

#[test]
fn dropping_a_watcher_ends_its_thread() {
    let (mut watcher, woken) = FileWatcher::with_channel();
    let folder = TempDir::new().unwrap();
    watcher.watch([folder.path().to_owned()]);
    woken.recv().unwrap();
    drop(watcher);
    testkit::wait::that("the thread ends", || woken.try_recv() == Err(TryRecvError::Disconnected));
}
