//! `ask`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use subagents_core::event::Ending;

use crate::ingest::tasks::ask::{self, OpenQuestion, Outcome};
use crate::system::{System, terminal};

const TIMED_OUT: u8 = 124;

/// Mark a row as waiting, and wait for a person's answer.
///
/// Exits 0 on yes, 1 on no and 124 on a time-out. Whatever the person adds is printed.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  zellij-subagents ask "Deploy to production?" --timeout 600 && ./deploy"#)]
pub struct Ask {
    /// A question that can be answered yes or no
    question: String,
    /// The task or agent in this pane that is asking [default: the caller]
    #[arg(long)]
    id: Option<String>,
    /// Seconds to wait [default: without end]
    #[arg(long, value_name = "S", value_parser = ask::seconds)]
    timeout: Option<Duration>,
}

impl Ask {
    pub fn run(self, system: System) -> Result<ExitCode> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
        let question = Arc::new(OpenQuestion::new(system, &self.question, self.id.as_deref())?);
        let withdrawn = question.clone();
        std::thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                withdrawn.close(Ending::Cancelled);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });

        match question.wait(self.timeout)? {
            Outcome::Answered { yes, text } => {
                // Elsewhere a closed pipe is a quiet success, which here would turn a no into a yes.
                if let Some(text) = text {
                    let _ = writeln!(io::stdout(), "{text}");
                }
                Ok(if yes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
            Outcome::TimedOut => {
                terminal::complain(&anyhow!("nobody answered in time"));
                Ok(ExitCode::from(TIMED_OUT))
            }
            Outcome::Dropped => bail!("the question was taken down before anybody answered"),
        }
    }
}
