//! Orders on their way to an agent, one file each. Only a command that has passed the access
//! check posts one; whatever can reach the agent (a hook, `run`, an extension) takes it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use subagents_core::event::Origin;
use subagents_core::id::AgentId;
use subagents_core::time::Time;

use crate::wake::Wake;
use crate::{clock, files, paths};

const VERSION: u32 = 1;
/// An order that nobody took is void after this.
const VOID_AFTER: Duration = Duration::from_secs(6 * 3600);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "snake_case")]
pub enum Order {
    Answer {
        key: String,
        allow: bool,
        text: Option<String>,
    },
    Steer {
        text: String,
    },
    Cancel,
    /// Show this agent on the harness's own screen.
    Navigate,
}

impl Order {
    pub fn steering(&self) -> Option<&str> {
        if let Self::Steer { text } = self { Some(text) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub v: u32,
    pub at: Time,
    pub to: Origin,
    /// The harness's id for the child; none for the main agent.
    pub agent: Option<String>,
    #[serde(flatten)]
    pub order: Order,
}

/// Watch this with `Wake` to learn of new letters.
pub fn folder() -> PathBuf {
    paths::door().join("orders")
}

/// The letter has been taken once the returned file is gone.
pub fn post(to: &Origin, agent: Option<&str>, order: Order) -> io::Result<PathBuf> {
    let at = clock::now();
    files::remove_older(&folder(), VOID_AFTER);
    let path = folder().join(format!("{}.{}.{}", to.id(None), at.0, to.id(agent)));
    let letter = Letter { v: VERSION, at, to: to.clone(), agent: agent.map(str::to_owned), order };
    files::replace(&path, &serde_json::to_vec(&letter)?)?;
    Ok(path)
}

/// Waits for a posted letter to be taken, and withdraws it if it is not.
pub(crate) fn is_taken_within(posted: &Path, patience: Duration) -> bool {
    let began = Instant::now();
    while posted.exists() && began.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(5));
    }
    fs::remove_file(posted).is_err()
}

/// Takes the wanted letters for the reporter whose main agent is `root`, or for any, oldest
/// first. Each letter is taken by one caller only.
pub fn take(root: Option<AgentId>, wanted: impl Fn(&Letter) -> bool) -> Vec<Letter> {
    let claim = |(path, letter): (PathBuf, Letter)| {
        (wanted(&letter) && fs::remove_file(path).is_ok()).then_some(letter)
    };
    read(root).into_iter().filter_map(claim).collect()
}

/// Every letter, oldest first. None is taken.
pub(crate) fn waiting() -> Vec<Letter> {
    read(None).into_iter().map(|(_, letter)| letter).collect()
}

fn read(root: Option<AgentId>) -> Vec<(PathBuf, Letter)> {
    let open = |entry: fs::DirEntry| {
        let addressee = entry.file_name().to_str()?.split('.').next()?.parse().ok()?;
        root.is_none_or(|root| root == addressee).then_some(())?;
        let letter: Letter = serde_json::from_slice(&fs::read(entry.path()).ok()?).ok()?;
        let valid = letter.v == VERSION && clock::now().since(letter.at) < VOID_AFTER;
        valid.then(|| (entry.path(), letter))
    };
    let entries = fs::read_dir(folder()).into_iter().flatten().flatten();
    let mut letters: Vec<_> = entries.filter_map(open).collect();
    letters.sort_by_key(|(_, letter)| letter.at);
    letters
}

/// Hands each wanted letter for `root` to `deliver`, on a thread that lasts as long as we do.
pub fn on_each(
    root: AgentId,
    wanted: fn(&Letter) -> bool,
    deliver: impl Fn(Letter) + Send + 'static,
) {
    std::thread::spawn(move || {
        let (ring, rung) = std::sync::mpsc::sync_channel(1);
        let mut wake = Wake::new(move |_| _ = ring.try_send(()));
        loop {
            wake.watch([folder()]);
            take(Some(root), wanted).into_iter().for_each(&deliver);
            if rung.recv().is_err() {
                return;
            }
        }
    });
}
