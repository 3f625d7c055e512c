//! One harness at work in real Zellij, and the check that what we show is what its model saw.

use std::process::Output;
use std::time::Duration;

use serde_json::Value;
use testkit::harness::{Harness, Task, settings};
use testkit::model::Progress;
use testkit::output::{listed, succeeded};
use testkit::zellij::{PROMPT, Session};
use testkit::{Model, Sandbox, Script, bridge, process, wait};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zellij-subagents");
pub const ERROR: &str = "The mock model refuses";

/// A child in the script.
#[derive(Clone)]
pub struct Child {
    pub task: Task,
    pub parent: Option<Task>,
    /// More work that the child is given after it has ended.
    pub later: Option<Task>,
    /// A status that the model cannot see, because a person or a dialog caused it.
    pub forced: Option<&'static str>,
}

impl From<Task> for Child {
    fn from(task: Task) -> Self {
        Self { task, parent: None, later: None, forced: None }
    }
}

impl Child {
    fn conversations(&self) -> impl Iterator<Item = &'static str> {
        [self.task].into_iter().chain(self.later).map(|task| task.conversation)
    }
}

pub struct Run<'a> {
    pub harness: &'a dyn Harness,
    pub session: Session,
    pub model: Model,
    pub children: Vec<Child>,
    /// Where the harness is running.
    pub pane: u64,
}

/// Points a harness at the model and connects it, as its user would.
pub fn connect(harness: &dyn Harness, sandbox: &mut Sandbox, model: &Model) {
    let mut alone = Sandbox::new();
    harness.prepare(&mut alone, model);
    let extra = settings::unexplained(&alone, harness.settings());
    assert_eq!(extra, [""; 0], "{} is not on its defaults", harness.name());
    harness.prepare(sandbox, model);
    succeeded(&sandbox.command(BINARY).args(["setup", "--yes", harness.name()]).output().unwrap());
}

impl<'a> Run<'a> {
    /// Starts the bare program in the first pane, and gives it the prompt `[[main]]`.
    pub fn start(harness: &'a dyn Harness, script: Script, children: Vec<Child>) -> Self {
        Self::start_with(harness, script, children, harness.name(), |_| {})
    }

    /// As `start`, with another command or with settings that `adjust` changes.
    pub fn start_with(
        harness: &'a dyn Harness,
        script: Script,
        children: Vec<Child>,
        command: &str,
        adjust: impl FnOnce(&mut Sandbox),
    ) -> Self {
        let mut sandbox = Sandbox::new();
        let model = Model::start(script);
        connect(harness, &mut sandbox, &model);
        adjust(&mut sandbox);
        let session = Session::start(sandbox, BINARY);
        let run = Self { harness, session, model, children, pane: 0 };
        run.session.client.submit(command);
        harness.wait_ready(&run.session.client, true);
        run.prompt("main");
        run
    }

    pub fn prompt(&self, conversation: &str) {
        self.session.client.submit(&format!("[[{conversation}]] Go"));
    }

    /// Runs a command in a new tab, which is the harness's pane from then on.
    pub fn open_tab(&mut self, command: &str) {
        let client = &self.session.client;
        let before = self.newest_pane();
        self.session.action("new-tab");
        // Once its harness has quit, the old tab can look just like the new one.
        self.pane = wait::until(|| {
            let clients = self.session.action("list-clients");
            match self.newest_pane() {
                Some(id) if Some(id) > before && clients.contains(&format!(" terminal_{id} ")) => {
                    Ok(id)
                }
                _ => Err(clients),
            }
        });
        client.wait_until("an empty shell", || client.panes().matches(PROMPT).count() == 1);
        client.wait_rows(&["▌·"]);
        // A new shell may take its pane for 80 columns wide, and then garbles a long line's echo.
        client.send(&format!("{command}\r"));
        self.harness.wait_ready(client, false);
    }

    fn newest_pane(&self) -> Option<u64> {
        self.session.terminals().iter().filter_map(|pane| pane["id"].as_u64()).max()
    }

    /// Waits for the process's end. On a busy machine the shell's prompt does not always show.
    pub fn quit(&self) {
        let mut programs = Vec::new();
        for shell in self.session.processes("/bin/bash") {
            programs.extend(process::children(shell).into_iter().map(|(pid, _)| pid));
        }
        let client = &self.session.client;
        self.harness.quit(client);
        client.wait_until("the harness to quit", || {
            programs.iter().any(|pid| !process::is_alive(*pid))
        });
    }

    /// Runs what `resume` prints, in a new tab.
    pub fn resume(&mut self, main: &Value) {
        let printed = self.bridge_output(&["resume", main["id"].as_str().unwrap()]);
        let line = String::from_utf8(printed.stdout).unwrap();
        let change_folder = format!("cd {} && ", self.session.sandbox.project().display());
        assert!(line.starts_with(&change_folder), "{line}");
        self.open_tab(line.trim());
    }

    /// Waits until two rows warn of a shared file. The words depend on how long the names are.
    pub fn wait_collision(&self) {
        let client = &self.session.client;
        let warns = |row: &&String| row.contains("also edits") || row.contains("Collision in");
        client.wait_until("two collisions", || client.sidebar().iter().filter(warns).count() == 2);
    }

    fn bridge_output(&self, words: &[&str]) -> Output {
        self.session.sandbox.command(BINARY).args(words).output().unwrap()
    }

    pub fn ps(&self) -> Vec<Value> {
        bridge::ps(self.session.sandbox.command(BINARY))
    }

    pub fn history(&self) -> Vec<Value> {
        listed(&self.bridge_output(&["history", "--json"]), "agents")
    }

    /// The one live main agent of the pane, once `holds` is true of it.
    #[track_caller]
    pub fn main(&self, holds: impl Fn(&Value) -> bool) -> Value {
        wait::until(|| {
            let agents = self.ps();
            let mains: Vec<_> = agents
                .iter()
                .filter(|agent| agent["depth"] == 0 && agent["ended_at"].is_null())
                .filter(|agent| agent["pane"] == self.pane)
                .collect();
            match mains[..] {
                [main] if holds(main) => Ok(main.clone()),
                [_, main] if self.harness.keeps_cleared() && holds(main) => Ok(main.clone()),
                _ => Err(format!("the main agent is not as expected: {agents:#?}")),
            }
        })
    }

    #[track_caller]
    pub fn child(&self, task: Task) -> Value {
        let agents = self.ps();
        self.find(&agents, task).unwrap_or_else(|| panic!("no {task:?} in {agents:#?}")).clone()
    }

    /// The child whose row has the label of this task, or of the work that it was given later.
    fn find<'v>(&self, agents: &'v [Value], task: Task) -> Option<&'v Value> {
        let mut labels = vec![self.harness.label(task)];
        if let Some(child) = self.children.iter().find(|child| child.task == task)
            && let Some(later) = child.later
        {
            labels.push(self.harness.label(later));
        }
        agents.iter().filter(|agent| agent["depth"] != 0).find(|agent| {
            let row = format!("{} {}", agent["name"], agent["activity"]);
            labels.iter().any(|label| row.contains(label))
        })
    }

    /// Each child that has begun, with the status that the model's requests imply.
    fn expected(&self) -> Vec<(&Child, &'static str)> {
        let mut expected = Vec::new();
        for child in &self.children {
            let progress = child.conversations().filter_map(|name| self.model.progress(name));
            let status = match progress.last() {
                None => continue,
                Some(Progress::Working) => "running",
                Some(Progress::Finished) => "done",
                Some(Progress::Failed) => "failed",
            };
            expected.push((child, child.forced.unwrap_or(status)));
        }
        expected
    }

    /// Waits until the sidebar and then `ps` agree with the model, and checks that `ps` still does
    /// a moment later. The sidebar comes first, since `ps` would record what the relay had missed.
    #[track_caller]
    pub fn check(&self) {
        wait::until(|| self.compare_sidebar());
        let before = self.child_requests();
        wait::until(|| self.compare_ps());

        std::thread::sleep(Duration::from_millis(700));
        let Err(fault) = self.compare_ps() else { return };
        // A harness may wake an ended child to hand it a late notice. The model hears of that last.
        std::thread::sleep(Duration::from_secs(3));
        assert!(self.child_requests() > before, "`ps` was right only for a moment: {fault}");
        self.check();
    }

    /// How many requests the children have made in all.
    fn child_requests(&self) -> usize {
        let conversations = self.children.iter().flat_map(Child::conversations);
        conversations.map(|name| self.model.requests(name).len()).sum()
    }

    fn compare_sidebar(&self) -> Result<(), String> {
        let sidebar = self.session.client.sidebar();
        let shown = Counts {
            running: child_rows(&sidebar, &["●", "◌"]),
            waiting: child_rows(&sidebar, &["?"]),
        };

        let expected = self.expected();
        let count = |wanted| expected.iter().filter(|(_, status)| *status == wanted).count();
        let wanted = Counts { running: count("running"), waiting: count("waiting") };

        let is_placed = !sidebar.concat().contains("Unplaced");
        if shown != wanted || !is_placed {
            return Err(format!("the rows are {shown:?}, not {wanted:?}\n{:#?}", self.ps()));
        }
        Ok(())
    }

    fn compare_ps(&self) -> Result<(), String> {
        let agents = self.ps();
        let expected = self.expected();
        let fault = |what: String| format!("{what} in {agents:#?}");
        if agents.iter().filter(|agent| agent["depth"] != 0).count() != expected.len() {
            return Err(fault(format!("{} children", expected.len())));
        }

        for (child, status) in expected {
            let title = child.task.title;
            let row = self
                .find(&agents, child.task)
                .ok_or_else(|| fault(format!("a row for {title}")))?;
            let above = agents.iter().find(|agent| agent["id"] == row["parent"]);
            let is_under_parent = match child.parent {
                Some(parent) => above == self.find(&agents, parent),
                None => above.is_some_and(|main| main["depth"] == 0),
            };
            let is_in_pane = !row["ended_at"].is_null() || row["pane"] == self.pane;
            let has_reason = status != "failed" || row["reason"].to_string().contains(ERROR);
            if row["status"] != status || !is_under_parent || !is_in_pane || !has_reason {
                return Err(fault(format!("{title} to be {status}, under its parent and pane,")));
            }
        }
        Ok(())
    }

    /// The last check: every child has ended as the script says, is on record once with the tokens
    /// that it was billed, and nothing that the harness sent was unknown to us.
    #[track_caller]
    pub fn finish(&self) {
        self.finish_live();
        self.check_import(!self.harness.tells_totals_late());
    }

    /// As `finish`, without the check of `import`.
    #[track_caller]
    pub fn finish_live(&self) {
        wait::that("every child to end its script", || {
            let expected = self.expected();
            expected.len() == self.children.len()
                && expected.iter().all(|(_, status)| *status != "running")
        });
        self.check();
        self.main(|main| main["status"] == "idle");
        for (child, _) in self.expected().into_iter().filter(|(_, status)| *status == "done") {
            self.check_tokens(|| self.child(child.task), &Vec::from_iter(child.conversations()));
        }

        let history = self.history();
        assert_eq!(sorted_ids(&history), sorted_ids(&self.ps()), "{history:#?}");

        let files =
            testkit::sandbox::files_below(&self.session.sandbox.path("state/journal/problems"));
        let problems: Vec<_> =
            files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
        assert_eq!(problems, [""; 0]);
    }

    /// Checks that `import` of the harness's own files gives the same tree and figures as the live
    /// record, and adds nothing to that record. `with_mains` compares main agents too.
    #[track_caller]
    pub fn check_import(&self, with_mains: bool) {
        wait::until(|| {
            let state = tempfile::tempdir().unwrap();
            let in_empty_state = |words: &[&str]| {
                let mut bridge = self.session.sandbox.command(BINARY);
                bridge.env("ZELLIJ_SUBAGENTS_STATE_DIR", state.path()).args(words).output().unwrap()
            };
            let said = succeeded(&in_empty_state(&["import"]));
            let live = figures(&self.history(), with_mains);
            let imported = listed(&in_empty_state(&["history", "--json"]), "agents");
            let imported = figures(&imported, with_mains);
            if live != imported || said.contains("Could not") {
                return Err(format!("{live:#?} to be imported, not {imported:#?}: {said}"));
            }
            Ok(())
        });
        let again = succeeded(&self.bridge_output(&["import"]));
        assert!(again.starts_with("There is nothing new"), "{again}");
    }

    /// Imports the harness's files into an empty history. Returns a way to run the bridge on that.
    pub fn import_afresh(&self) -> impl Fn(&[&str]) -> Output {
        let state = tempfile::tempdir().unwrap();
        let run = move |words: &[&str]| {
            let mut bridge = self.session.sandbox.command(BINARY);
            bridge.env("ZELLIJ_SUBAGENTS_STATE_DIR", state.path()).args(words).output().unwrap()
        };
        let said = succeeded(&run(&["import"]));
        assert!(!said.contains("Did not read"), "{:?}", run(&["import"]));
        run
    }

    /// Waits until an agent has the output tokens that these conversations were billed.
    #[track_caller]
    pub fn check_tokens(&self, agent: impl Fn() -> Value, conversations: &[&str]) {
        wait::until(|| {
            let mut billed: u64 =
                conversations.iter().map(|name| self.model.billed(name).output).sum();
            let agent = agent();
            if self.harness.counts_title() && agent["depth"] == 0 {
                billed += self.title_tokens(conversations);
            }
            if agent["tokens"]["output"] != billed {
                return Err(format!("{billed} output tokens for {agent:#}"));
            }
            Ok(())
        });
    }

    /// The output tokens of the side requests that quote one of these conversations.
    fn title_tokens(&self, conversations: &[&str]) -> u64 {
        let mut tokens = 0;
        for request in self.model.requests("") {
            let body = request.body.to_string();
            if conversations.iter().any(|name| body.contains(&format!("[[{name}]]"))) {
                tokens += request.billed.output;
            }
        }
        tokens
    }
}

#[derive(Debug, PartialEq)]
struct Counts {
    running: usize,
    waiting: usize,
}

/// How many of the sidebar's rows are children with one of these marks.
fn child_rows(sidebar: &[String], marks: &[&str]) -> usize {
    let starts: Vec<_> =
        marks.iter().flat_map(|mark| [format!("├ {mark}"), format!("└ {mark}")]).collect();
    sidebar.iter().filter(|row| starts.iter().any(|start| row.contains(start))).count()
}

fn sorted_ids(agents: &[Value]) -> Vec<String> {
    let mut ids: Vec<_> = agents.iter().map(|agent| agent["id"].to_string()).collect();
    ids.sort();
    ids
}

/// A line for each child and, if `with_mains`, for each main agent that used tokens. A main agent's
/// status and name are left out, since they depend on the moment.
fn figures(agents: &[Value], with_mains: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for agent in agents {
        let depth = &agent["depth"];
        let tokens = &agent["tokens"];
        let is_child = *depth != 0;
        if is_child || (with_mains && !tokens.is_null()) {
            let child = is_child.then(|| format!("{} {}", agent["name"], agent["status"]));
            let usd = agent["cost"]["usd"].as_f64().map(|usd| format!("{usd:.7}"));
            let estimated = &agent["cost"]["estimated"];
            lines.push(format!("{depth} {child:?} {tokens} {usd:?} {estimated}"));
        }
    }
    lines.sort();
    lines
}
