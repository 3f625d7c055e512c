use std::ops::Range;
use std::path::PathBuf;

use subagents_core::event::{About, Ending, Event, Fact, Origin, Parent, Tokens, Usage};
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_history::{Batch, Filter, History, Order, Prices};

pub const DAY: i64 = 86_400;

pub struct Rig {
    pub history: History,
    pub journal: Vec<Event>,
    pub folder: tempfile::TempDir,
}

pub fn origin() -> Origin {
    Origin {
        session: Some("work".into()),
        pane: Some(3),
        harness: "claude".into(),
        root: "conversation".into(),
        ..Origin::default()
    }
}

pub fn id(agent: &str) -> AgentId {
    origin().id(Some(agent).filter(|agent| *agent != "main"))
}

pub fn named(name: &str) -> About {
    About { name: Some(name.into()), ..About::default() }
}

pub fn under(parent: &str, name: &str) -> About {
    About { parent: Some(Parent::Child(parent.into())), ..named(name) }
}

pub fn end(status: Ending) -> Fact {
    Fact::End { status, reason: None }
}

pub fn used(input: u64, cost_usd: Option<f64>) -> Fact {
    let tokens = Some(Tokens { input: Some(input), output: Some(0), ..Tokens::default() });
    Fact::Usage(Usage { tokens, cost_usd, ..Usage::default() })
}

impl Rig {
    pub fn new(content: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let history = History::open(&folder.path().join("history.db"), content).unwrap();
        Self { history, journal: Vec::new(), folder }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("history.db")
    }

    pub fn log(&mut self, seconds: i64, agent: &str, fact: Fact) -> &mut Self {
        let agent = Some(agent.to_owned()).filter(|agent| agent != "main");
        self.journal.push(Event::new(Time::from_secs(seconds), origin(), agent, fact));
        self
    }

    /// A child that is asked something and ends.
    pub fn child(&mut self, name: &str, seconds: Range<i64>, prompt: &str) -> &mut Self {
        self.log(seconds.start, name, Fact::Start(named(name)));
        self.log(seconds.start, name, Fact::Prompt { text: prompt.into() });
        self.log(seconds.end, name, end(Ending::Done))
    }

    pub fn flush(&mut self) {
        let read = |cursor: Option<&str>| {
            let events = self.journal[cursor.map_or(0, |at| at.parse().unwrap())..].to_vec();
            Ok(Batch { events, cursor: self.journal.len().to_string(), ..Batch::default() })
        };
        self.history.ingest(Time(i64::MAX), read).unwrap();
    }

    pub fn names(&self, filter: &Filter, order: Order) -> Vec<String> {
        let ids = self.history.list(filter, order, 1000, &Prices::new("").unwrap()).unwrap();
        ids.into_iter().map(|id| self.history.agent(id).unwrap().unwrap().name).collect()
    }

    pub fn search(&self, phrases: &[&str]) -> Vec<String> {
        let phrases = phrases.iter().map(|&phrase| phrase.into()).collect();
        self.names(&Filter { phrases, ..Filter::default() }, Order::Start)
    }

    /// Whether the text is anywhere in the database's files.
    pub fn holds(&self, text: &str) -> bool {
        let files = std::fs::read_dir(self.folder.path()).unwrap().map(|file| file.unwrap().path());
        let mut ours = files.filter(|path| path.to_string_lossy().contains("history.db"));
        ours.any(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text))
    }
}
