use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ratatui::crossterm::event::{KeyCode, MouseEventKind};
use subagents_viewer::{News, Source, TranscriptBytes};

use crate::rig::{Rig, call, parse, prompt, reply, result, transcript};

/// One line repeated, without ever holding the whole.
struct Repeated {
    line: Vec<u8>,
    times: u64,
    bytes_read: Arc<AtomicUsize>,
}

impl TranscriptBytes for Repeated {
    fn size(&mut self) -> io::Result<u64> {
        Ok(self.line.len() as u64 * self.times)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.bytes_read.fetch_add(buffer.len(), Ordering::Relaxed);
        let bytes = self.line.iter().cycle().skip(offset as usize % self.line.len());
        for (slot, byte) in buffer.iter_mut().zip(bytes) {
            *slot = *byte;
        }
        Ok(())
    }
}

#[test]
fn opening_reads_no_more_of_a_huge_transcript_than_of_a_small_one() {
    let bytes_to_open = |times| {
        let bytes_read = Arc::new(AtomicUsize::new(0));
        let transcript =
            Repeated { line: transcript([reply("again")]), times, bytes_read: bytes_read.clone() };
        assert!(Rig::new(Source::Transcript(Box::new(transcript), parse)).shows("again"));
        bytes_read.load(Ordering::Relaxed)
    };
    assert_eq!(bytes_to_open(100_000_000), bytes_to_open(1000));
}

#[test]
fn paging_passes_every_call_in_both_directions() {
    let pair = |n: usize| [call(&n.to_string(), &format!("#{n}#")), result(&n.to_string(), "x")];
    let mut rig = Rig::of([prompt("The task")].into_iter().chain((0..700).flat_map(pair)));
    for (key, mut order) in [
        (KeyCode::PageUp, (0..700).collect::<Vec<_>>()),
        (KeyCode::PageDown, (0..700).rev().collect()),
    ] {
        for _ in 0..60 {
            let screen = rig.body().concat();
            while order.pop_if(|n| screen.contains(&format!("#{n}#"))).is_some() {}
            assert!(!screen.contains("Result"), "a result was parted from its call");
            rig.press(key);
        }
        assert!(order.is_empty(), "not seen: {order:?}");
    }
    assert!(rig.shows("following"));
    rig.press(KeyCode::Home);
    assert_eq!(rig.body()[..2], ["│ Prompt", "│ The task"]);
}

#[test]
fn a_file_is_followed_from_absent_through_torn_to_truncated() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("agent.jsonl");
    let mut rig = Rig::new(Source::file(&path, parse));
    assert!(rig.shows("Nothing has been recorded yet"));
    let mut file = std::fs::File::create(&path).unwrap();
    let mut append = |rig: &mut Rig, bytes: &[u8]| {
        file.write_all(bytes).unwrap();
        rig.update(News::Grown);
    };

    let line = transcript([reply("first")]);
    append(&mut rig, &[b"not json\n\xff\n", &line[..9]].concat());
    assert!(!rig.shows("first"));
    append(&mut rig, &line[9..]);
    assert_eq!(rig.body(), ["first"]);

    append(&mut rig, &transcript((0..50).map(|n| reply(&format!("line {n}")))));
    assert!(rig.shows("line 49"));
    rig.mouse(MouseEventKind::ScrollUp, (5, 5));
    let held = rig.body();
    append(&mut rig, &transcript([reply("newest")]));
    assert_eq!(rig.body(), held);
    rig.press(KeyCode::End);
    assert!(rig.shows("newest"));

    std::fs::write(&path, transcript([reply("anew")])).unwrap();
    rig.update(News::Grown);
    assert_eq!(rig.body(), ["anew"]);
}

#[test]
fn a_huge_line_costs_only_itself() {
    let bytes = [
        transcript([reply("before")]),
        vec![b'x'; 17 << 20],
        vec![b'\n'],
        transcript([reply("after")]),
    ];
    let mut rig = Rig::new(Source::Transcript(Box::new(bytes.concat()), parse));
    assert_eq!(rig.body(), ["before", "", "! A record of 17 MB is too large to show", "", "after"]);
}

#[test]
fn an_unreadable_source_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Source::file(folder.path(), parse));
    assert!(rig.shows("Cannot read the transcript: it is not a regular file"));
}
