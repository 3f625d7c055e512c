//! A program on a pseudo-terminal, seen through a terminal emulator.

use std::io::{Read, Write};
use std::num::NonZero;
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::wait;

type Keyboard = Arc<Mutex<Box<dyn Write + Send>>>;

/// Queries that programs wait on, with a plain terminal's answers.
const REPLIES: [(&[u8], &[u8]); 2] = [(b"\x1b[6n", b"\x1b[1;1R"), (b"\x1b[c", b"\x1b[?62;22c")];

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Mutex<Box<dyn MasterPty + Send>>,
    keyboard: Keyboard,
    emulator: Arc<Mutex<vt100::Parser<Bells>>>,
    drawn: Arc<Condvar>,
}

/// How many times the program has rung the bell.
struct Bells(usize);

impl vt100::Callbacks for Bells {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.0 += 1;
    }
}

impl Pty {
    /// The program gets only the variables that were set on `command`.
    pub fn spawn(command: &Command, cols: u16, rows: u16) -> Self {
        let size = PtySize { rows, cols, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).expect("a pseudo-terminal");
        let child = pair.slave.spawn_command(builder(command)).expect("the program to start");
        let keyboard = Arc::new(Mutex::new(pair.master.take_writer().expect("its input")));
        let parser = vt100::Parser::new_with_callbacks(cells(rows), cells(cols), 0, Bells(0));
        let emulator = Arc::new(Mutex::new(parser));
        let output = pair.master.try_clone_reader().expect("its output");
        let drawn = Arc::new(Condvar::new());

        std::thread::spawn({
            let keyboard = keyboard.clone();
            let emulator = emulator.clone();
            let drawn = drawn.clone();
            move || emulate(output, &keyboard, &emulator, &drawn)
        });
        Self { child, master: Mutex::new(pair.master), keyboard, emulator, drawn }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().expect("a pid")
    }

    pub fn send(&self, keys: &str) {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).expect("the program to read keys");
    }

    /// Types a line and presses Enter. It pauses between the two as a person does, so that they
    /// are not taken for a paste.
    pub fn submit(&self, line: &str) {
        self.send(line);
        self.wait_for(line);
        std::thread::sleep(Duration::from_millis(500));
        self.send("\r");
    }

    /// Waits for a dialog and answers it. A new dialog may ignore keys, so they are repeated.
    #[track_caller]
    pub fn answer(&self, dialog: &str, keys: &str) {
        self.wait_for(dialog);
        let mut polls = 0;
        wait::until(|| {
            let text = self.text();
            if !text.contains(dialog) {
                return Ok(());
            }
            polls += 1;
            if polls % 30 == 10 {
                self.send(keys);
            }
            Err(format!("{dialog:?} is still on the screen:\n{text}"))
        });
    }

    /// From now on, presses whatever keys the screen calls for, as a person who is watching does.
    pub fn attend(&self, keys_for: fn(&str) -> Option<&'static str>) {
        let emulator = Arc::downgrade(&self.emulator);
        let keyboard = Arc::downgrade(&self.keyboard);
        std::thread::spawn(move || {
            let mut previous = None;
            let mut polls = 0;
            while let Some((emulator, keyboard)) = emulator.upgrade().zip(keyboard.upgrade()) {
                let wanted = keys_for(&emulator.lock().unwrap().screen().contents());
                polls = if wanted == previous { polls + 1 } else { 0 };
                previous = wanted;
                // A new dialog ignores keys, and a slow dialog must not get them twice.
                if let Some(keys) = wanted
                    && polls % 25 == 7
                {
                    let _ = keyboard.lock().unwrap().write_all(keys.as_bytes());
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        });
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.emulator.lock().unwrap().screen_mut().set_size(cells(rows), cells(cols));
        let size = PtySize { rows, cols, ..PtySize::default() };
        self.master.lock().unwrap().resize(size).expect("a resize");
    }

    pub fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// The screen, one line a row.
    pub fn text(&self) -> String {
        let screen = self.screen();
        let (_rows, cols) = screen.size();
        screen.rows(0, cols.get()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn wait_for(&self, wanted: &str) {
        wait::until(|| {
            let text = self.text();
            if text.contains(wanted) {
                Ok(())
            } else {
                Err(format!("{wanted:?} is not on the screen:\n{text}"))
            }
        });
    }

    /// Waits until the screen stops changing. Some programs show a prompt before they take keys.
    #[track_caller]
    pub fn wait_still(&self) {
        wait::that("the screen to be still", || {
            let before = self.text();
            std::thread::sleep(Duration::from_secs(2));
            self.text() == before
        });
    }

    /// The moment at which a text is on the screen, without polling's delay. For benchmarks.
    #[track_caller]
    pub fn when(&self, wanted: &str) -> Instant {
        let emulator = self.emulator.lock().unwrap();
        let (emulator, waited) = self
            .drawn
            .wait_timeout_while(emulator, Duration::from_secs(30), |emulator| {
                !emulator.screen().contents().contains(wanted)
            })
            .unwrap();
        assert!(!waited.timed_out(), "{wanted:?} never showed:\n{}", emulator.screen().contents());
        Instant::now()
    }

    pub fn bells(&self) -> usize {
        self.emulator.lock().unwrap().callbacks().0
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    #[track_caller]
    pub fn wait_exit(&mut self) {
        wait::until(|| {
            if self.has_exited() {
                Ok(())
            } else {
                Err(format!("the program still runs:\n{}", self.text()))
            }
        });
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if !self.has_exited() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).expect("a terminal with room for a cell")
}

fn builder(command: &Command) -> CommandBuilder {
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.env_clear();
    for (name, value) in command.get_envs().filter_map(|(name, value)| Some((name, value?))) {
        builder.env(name, value);
    }
    if let Some(folder) = command.get_current_dir() {
        builder.cwd(folder);
    }
    builder
}

/// Feeds the program's output to the emulator and answers its queries, until the output ends.
fn emulate(
    mut output: impl Read,
    keyboard: &Keyboard,
    emulator: &Mutex<vt100::Parser<Bells>>,
    drawn: &Condvar,
) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        let bytes = &buffer[..count];
        emulator.lock().unwrap().process(bytes);
        drawn.notify_all();
        for (query, reply) in REPLIES {
            if bytes.windows(query.len()).any(|window| window == query) {
                let _ = keyboard.lock().unwrap().write_all(reply);
            }
        }
    }
}
