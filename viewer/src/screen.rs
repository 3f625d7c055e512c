//! The real terminal: the one file that touches it.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::{Duration, SystemTime};

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::style::Print;
use ratatui::crossterm::{cursor, execute, terminal};
use signal_hook::consts::{SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;
use subagents_core::time::Time;

use crate::host::{Intent, News, Options, Page, Program, Update};
use crate::pages::Pages;
use crate::split::{Sidebar, Split};

/// Clicks and the wheel only. Crossterm's own mode also reports every movement of the mouse.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
/// Room to write a picture in one piece. Zellij wakes for each piece, and may show half a picture.
const PICTURE_BYTES: usize = 64 << 10;

/// Set while another program has the terminal. The keys are then that program's, Ctrl-C too.
static IS_LENT: AtomicBool = AtomicBool::new(false);

enum Message {
    /// With the time at which it was read, which a busy viewer must not blur.
    Input(io::Result<Event>, Time),
    Update(Update),
}

/// Sends updates to a [`Screen`] from any thread.
#[derive(Clone)]
pub struct Updates(Sender<Message>);

impl Updates {
    /// Returns false once the screen has closed.
    pub fn send(&self, update: Update) -> bool {
        self.0.send(Message::Update(update)).is_ok()
    }

    /// Returns false once the screen has closed.
    pub fn tell(&self, news: News) -> bool {
        self.send(Update::Agent(news))
    }
}

/// The terminal, in raw mode until this is dropped. A process opens at most one screen.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    options: Options,
    sender: Sender<Message>,
    inbox: Receiver<Message>,
    /// While the terminal is lent, the thread that reads keys takes two messages from here: one as it
    /// stops, and one to go on.
    reader: SyncSender<()>,
}

impl Screen {
    pub fn open(options: Options) -> io::Result<Self> {
        // This starts listening for resizes, so a pane that is 0×0 at first is not missed.
        event::poll(Duration::ZERO)?;
        let (sender, inbox) = mpsc::channel();
        let output = BufWriter::with_capacity(PICTURE_BYTES, io::stdout());
        let terminal = Terminal::new(CrosstermBackend::new(output))?;
        let (reader, turns) = mpsc::sync_channel(0);
        let screen = Self { terminal, options, sender: sender.clone(), inbox, reader };
        restore_on_sudden_end()?;
        take_terminal()?;
        std::thread::spawn(move || forward_input(&sender, &turns));
        Ok(screen)
    }

    /// Whether another program, such as an editor, has the terminal.
    pub fn is_lent() -> bool {
        IS_LENT.load(Ordering::SeqCst)
    }

    pub fn updates(&self) -> Updates {
        Updates(self.sender.clone())
    }

    /// Shows a page, and those that follow it, until [`Update::Quit`] comes.
    pub fn show(&mut self, page: Page, mut on_intent: impl FnMut(Intent)) -> io::Result<()> {
        let mut pages = Pages::new(page, self.options.clone());
        loop {
            let mut timeout = None;
            self.terminal.draw(|frame| timeout = pages.draw(frame.buffer_mut(), now()))?;
            while let Some(message) = self.wait(timeout)? {
                match message {
                    Message::Input(input, at) => {
                        if let Some(intent) = pages.input(input?, at) {
                            on_intent(intent);
                        }
                    }
                    Message::Update(Update::Quit) => return Ok(()),
                    Message::Update(update) => pages.update(update),
                }
                timeout = Some(Duration::ZERO);
            }
        }
    }

    /// Shows the sidebar and its pages, until the person quits.
    pub fn watch(&mut self, sidebar: &mut dyn Sidebar) -> io::Result<()> {
        let mut split = Split::new(sidebar, self.options.clone());
        while split.work(self.terminal.size()?.width) {
            let mut timeout = None;
            self.terminal.draw(|frame| timeout = split.draw(frame.buffer_mut(), now()))?;
            while let Some(message) = self.wait(timeout)? {
                match message {
                    Message::Input(input, at) => {
                        if !split.input(input?, at) {
                            return Ok(());
                        }
                    }
                    Message::Update(update) => split.update(update),
                }
                timeout = Some(Duration::ZERO);
            }
        }
        Ok(())
    }

    fn lend_to(&mut self, Program { mut command, on_end }: Program) -> io::Result<()> {
        IS_LENT.store(true, Ordering::SeqCst);
        // A resize is the one thing that ends a wait for a key without taking a key.
        signal_hook::low_level::raise(SIGWINCH)?;
        self.reader.send(()).map_err(io::Error::other)?;
        restore();

        let status = command.status();
        if status.as_ref().is_ok_and(|status| !status.success()) {
            println!("\nPress Enter to go back to the review.");
            io::stdin().read_line(&mut String::new())?;
        }

        take_terminal()?;
        // The screen is blank now, whatever was last drawn.
        self.terminal.swap_buffers();
        IS_LENT.store(false, Ordering::SeqCst);
        self.reader.send(()).map_err(io::Error::other)?;
        on_end(status);
        Ok(())
    }

    /// The next message, or None after the timeout. A program that is to run comes as a wake-up.
    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Option<Message>> {
        match self.inbox.recv_timeout(timeout.unwrap_or(Duration::MAX)).ok() {
            Some(Message::Update(Update::Run(program))) => self.lend_to(program)?,
            other => return Ok(other),
        }
        Ok(Some(Message::Update(Update::Wake)))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Runs until the terminal cannot be read, or the screen has closed.
fn forward_input(sender: &Sender<Message>, turns: &Receiver<()>) {
    loop {
        let input = event::read();
        let failed = input.is_err();
        if sender.send(Message::Input(input, now())).is_err() || failed {
            return;
        }
        if IS_LENT.load(Ordering::SeqCst) {
            let _parked = turns.recv();
            let _resumed = turns.recv();
        }
    }
}

fn take_terminal() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(
        io::stdout(),
        terminal::EnterAlternateScreen,
        terminal::Clear(terminal::ClearType::All),
        event::EnableBracketedPaste,
        event::EnableFocusChange,
        Print(MOUSE_ON)
    )
}

fn restore_on_sudden_end() -> io::Result<()> {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report_panic(panic);
    }));
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        let is_ours = |signal: &i32| *signal != SIGINT || !IS_LENT.load(Ordering::SeqCst);
        if let Some(signal) = signals.forever().find(is_ours) {
            restore();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// Errors are ignored: the terminal may already be gone.
fn restore() {
    let _ = execute!(
        io::stdout(),
        Print(MOUSE_OFF),
        event::DisableBracketedPaste,
        event::DisableFocusChange,
        terminal::LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

fn now() -> Time {
    Time::from_system(SystemTime::now())
}

/// The width of the terminal that standard output goes to, if it goes to a terminal.
pub fn terminal_columns() -> Option<usize> {
    if !io::stdout().is_terminal() {
        return None;
    }
    let columns = usize::from(terminal::window_size().ok()?.columns);
    (columns > 0).then_some(columns)
}
