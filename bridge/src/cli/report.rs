//! `report`: snapshots on stdin.

use std::io;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use subagents_harness::check_id;

use crate::ingest::snapshot::{self, Documents, Reporter};
use crate::system::{System, terminal};

/// Report the children of this pane, from snapshots on stdin.
///
/// Takes one JSON document, or one per line for as long as stdin is open. Each is the complete
/// set: a child that is left out has ended. A bad one is named and changes nothing.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"agents": [{"id": "lint", "name": "Lint", "status": "running"}]}' | zellij-subagents report"#)]
pub struct Report {
    /// Who is reporting. Each name has its own set of children
    #[arg(long, value_name = "NAME", default_value = "script")]
    harness: String,
}

impl Report {
    pub fn run(self, system: System) -> Result<ExitCode> {
        check_id(&self.harness)?;
        let mut reporter = Reporter::new(system, &self.harness.to_lowercase(), "report")?;

        let mut documents = 0;
        let mut code = ExitCode::SUCCESS;
        for (line, document) in Documents::new(io::stdin().lock()) {
            documents += 1;
            let snapshot = document.and_then(|document| snapshot::parse(&document));
            if let Err(error) = snapshot.and_then(|snapshot| reporter.submit(&snapshot)) {
                terminal::complain(&error.context(format!("line {line}")));
                code = ExitCode::FAILURE;
            }
        }
        let how = r#"{"agents": []} clears the set"#;
        ensure!(documents > 0, "there was no snapshot on stdin; {how}");
        Ok(code)
    }
}
