//! `report`: snapshots on stdin.

use std::io;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::snapshot::{self, Documents, Reporter};
use crate::{cli, origin};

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
    pub fn run(self) -> Result<ExitCode> {
        origin::check_id(&self.harness)?;
        let mut reporter = Reporter::new(&self.harness.to_lowercase(), "report")?;
        let (mut documents, mut code) = (0, ExitCode::SUCCESS);
        for (line, document) in Documents::new(io::stdin().lock()) {
            documents += 1;
            let snapshot = document.and_then(|document| snapshot::parse(&document));
            if let Err(error) = snapshot.and_then(|snapshot| reporter.submit(&snapshot)) {
                cli::complain(&error.context(format!("line {line}")));
                code = ExitCode::FAILURE;
            }
        }
        ensure!(
            documents > 0,
            r#"there was no snapshot on stdin; {{"agents": []}} clears the set"#
        );
        Ok(code)
    }
}
