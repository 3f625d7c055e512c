//! One harness at work in real Zellij, and the check that what we show is what its model saw.

use serde_json::Value;
use testkit::harness::{Harness, Task, settings};
use testkit::model::Progress;
use testkit::output::{listed, succeeded};
use testkit::zellij::{PROMPT, Session};
use testkit::{Model, Sandbox, Script, bridge, wait};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zellij-subagents");
pub const ERROR: &str = "The mock model refuses";

/// A child in the script.
#[derive(Clone)]
pub struct Child {
    pub task: Task,
    pub parent: Option<Task>,
    /// More work that it is given after it has ended.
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

    /// For an extra case: other settings, or another command.
    pub fn start_with(
        harness: &'a dyn Harness,
        script: Script,
        children: Vec<Child>,
        command: &str,
        adjust: impl FnOnce(&mut Sandbox),
    ) -> Self {
        let (mut sandbox, model) = (Sandbox::new(), Model::start(script));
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
        let newest = || self.session.terminals().iter().filter_map(|it| it["id"].as_u64()).max();
        let before = newest();
        self.session.action("new-tab");
        // Once its harness has quit, the old tab can look just like the new one.
        self.pane = wait::until(|| {
            let clients = self.session.action("list-clients");
            let has_focus = |id: &u64| clients.contains(&format!(" terminal_{id} "));
            newest().filter(|id| Some(*id) > before && has_focus(id)).ok_or(clients.clone())
        });
        client.wait_until("an empty shell", || client.panes().matches(PROMPT).count() == 1);
        client.wait_rows(&["▌·"]);
        // A new shell may take its pane for 80 columns wide, and then garbles a long line's echo.
        client.send(&format!("{command}\r"));
        self.harness.wait_ready(client, false);
    }

    pub fn quit(&self) {
        let client = &self.session.client;
        self.harness.quit(client);
        client.wait_until("it to quit", || {
            client.panes().lines().any(|it| self.harness.has_quit(it))
        });
    }

    /// Runs what `resume` prints, in a new tab.
    pub fn resume(&mut self, main: &Value) {
        let printed = self
            .session
            .sandbox
            .command(BINARY)
            .args(["resume", main["id"].as_str().unwrap()])
            .output();
        let line = String::from_utf8(printed.unwrap().stdout).unwrap();
        assert!(
            line.starts_with(&format!("cd {} && ", self.session.sandbox.project().display())),
            "{line}"
        );
        self.open_tab(line.trim());
    }

    pub fn ps(&self) -> Vec<Value> {
        bridge::ps(self.session.sandbox.command(BINARY))
    }

    pub fn history(&self) -> Vec<Value> {
        let mut history = self.session.sandbox.command(BINARY);
        listed(&history.args(["history", "--json"]).output().unwrap(), "agents")
    }

    /// The one live main agent of the pane, once `holds` is true of it.
    #[track_caller]
    pub fn main(&self, holds: impl Fn(&Value) -> bool) -> Value {
        wait::until(|| {
            let agents = self.ps();
            let is_main = |it: &&Value| {
                it["depth"] == 0 && it["ended_at"].is_null() && it["pane"] == self.pane
            };
            match agents.iter().filter(is_main).collect::<Vec<_>>()[..] {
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

    fn find<'v>(&self, agents: &'v [Value], task: Task) -> Option<&'v Value> {
        let later = self.children.iter().find(|child| child.task == task).and_then(|it| it.later);
        let labels: Vec<_> =
            [task].into_iter().chain(later).map(|it| self.harness.label(it)).collect();
        agents.iter().filter(|agent| agent["depth"] != 0).find(|agent| {
            let row = format!("{} {}", agent["name"], agent["activity"]);
            labels.iter().any(|label| row.contains(label))
        })
    }

    /// What the model knows of each child that has begun.
    fn expected(&self) -> Vec<(&Child, &'static str)> {
        let status = |child: &Child| {
            let progress = child.conversations().filter_map(|it| self.model.progress(it)).last()?;
            Some(child.forced.unwrap_or(match progress {
                Progress::Working => "running",
                Progress::Finished => "done",
                Progress::Failed => "failed",
            }))
        };
        self.children.iter().filter_map(|child| Some((child, status(child)?))).collect()
    }

    /// Waits until the sidebar and then `ps` agree with the model, and sees that they go on to.
    /// The sidebar comes first, since `ps` would record what the relay had missed.
    #[track_caller]
    pub fn check(&self) {
        let pause = |millis| std::thread::sleep(std::time::Duration::from_millis(millis));
        let child_requests = || -> usize {
            let conversations = self.children.iter().flat_map(Child::conversations);
            conversations.map(|it| self.model.requests(it).len()).sum()
        };
        wait::until(|| self.compare_sidebar());
        let before = child_requests();
        wait::until(|| self.compare_ps());
        pause(700);
        let Err(fault) = self.compare_ps() else { return };
        // A harness may wake an ended child to hand it a late notice. The model hears of that last.
        pause(3000);
        assert!(child_requests() > before, "it was right only for a moment: {fault}");
        self.check();
    }

    fn compare_sidebar(&self) -> Result<(), String> {
        let sidebar = self.session.client.sidebar();
        let rows = |marks: &[&str]| {
            let starts: Vec<_> =
                marks.iter().flat_map(|it| [format!("├ {it}"), format!("└ {it}")]).collect();
            sidebar.iter().filter(|row| starts.iter().any(|start| row.contains(start))).count()
        };
        let expected = self.expected();
        let count = |wanted| expected.iter().filter(|(_, status)| *status == wanted).count();
        let (shown, wanted) =
            ((rows(&["●", "◌"]), rows(&["?"])), (count("running"), count("waiting")));
        let is_placed = !sidebar.concat().contains("Unplaced");
        (shown == wanted && is_placed).then_some(()).ok_or_else(|| {
            format!("running and waiting rows: {shown:?}, not {wanted:?}\n{:#?}", self.ps())
        })
    }

    fn compare_ps(&self) -> Result<(), String> {
        let (agents, expected) = (self.ps(), self.expected());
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

    #[track_caller]
    pub fn finish_live(&self) {
        wait::that("every child to end its script", || {
            let expected = self.expected();
            expected.len() == self.children.len() && expected.iter().all(|(_, it)| *it != "running")
        });
        self.check();
        self.main(|main| main["status"] == "idle");
        for (child, _) in self.expected().into_iter().filter(|(_, status)| *status == "done") {
            self.check_tokens(|| self.child(child.task), &Vec::from_iter(child.conversations()));
        }
        let history = self.history();
        let ids = |agents: &[Value]| {
            let mut ids: Vec<_> = agents.iter().map(|agent| agent["id"].to_string()).collect();
            ids.sort();
            ids
        };
        assert_eq!(ids(&history), ids(&self.ps()), "{history:#?}");
        let problems =
            testkit::sandbox::files_below(&self.session.sandbox.path("state/journal/problems"));
        let problems: Vec<_> =
            problems.iter().map(|it| std::fs::read_to_string(it).unwrap()).collect();
        assert_eq!(problems, [""; 0]);
    }

    /// The harness's own files give the same tree and figures, and nothing on top of a live record.
    #[track_caller]
    pub fn check_import(&self, with_mains: bool) {
        let figures = |agents: &[Value]| figures(agents, with_mains);
        let sandbox = &self.session.sandbox;
        wait::until(|| {
            let state = tempfile::tempdir().unwrap();
            let apart = |words: &[&str]| {
                sandbox
                    .command(BINARY)
                    .env("ZELLIJ_SUBAGENTS_STATE_DIR", state.path())
                    .args(words)
                    .output()
                    .unwrap()
            };
            let said = succeeded(&apart(&["import"]));
            let (live, imported) = (
                figures(&self.history()),
                figures(&listed(&apart(&["history", "--json"]), "agents")),
            );
            let is_same = live == imported && !said.contains("Could not");
            is_same
                .then_some(())
                .ok_or_else(|| format!("{live:#?} to be imported, not {imported:#?}: {said}"))
        });
        let again = succeeded(&sandbox.command(BINARY).arg("import").output().unwrap());
        assert!(again.starts_with("There is nothing new"), "{again}");
    }

    #[track_caller]
    pub fn check_tokens(&self, agent: impl Fn() -> Value, conversations: &[&str]) {
        wait::until(|| {
            let billed: u64 = conversations.iter().map(|it| self.model.billed(it).output).sum();
            let agent = agent();
            let titles = self.model.requests("").into_iter().filter(|request| {
                let quotes = |it| request.body.to_string().contains(&format!("[[{it}]]"));
                self.harness.counts_title()
                    && agent["depth"] == 0
                    && conversations.iter().any(quotes)
            });
            let billed = billed + titles.map(|request| request.billed.output).sum::<u64>();
            let is_right = agent["tokens"]["output"] == billed;
            is_right.then_some(()).ok_or_else(|| format!("{billed} output tokens for {agent:#}"))
        });
    }
}

/// A line for each agent that did anything. A main agent's status and name depend on the moment.
fn figures(agents: &[Value], with_mains: bool) -> Vec<String> {
    let line = |it: &Value| {
        let child = (it["depth"] != 0).then(|| format!("{} {}", it["name"], it["status"]));
        let usd = it["cost"]["usd"].as_f64().map(|usd| format!("{usd:.7}"));
        format!("{} {child:?} {} {usd:?} {}", it["depth"], it["tokens"], it["cost"]["estimated"])
    };
    let spent =
        agents.iter().filter(|it| it["depth"] != 0 || with_mains && !it["tokens"].is_null());
    let mut lines: Vec<_> = spent.map(line).collect();
    lines.sort();
    lines
}
