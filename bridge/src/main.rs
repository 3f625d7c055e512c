use std::process::ExitCode;

use zellij_subagents::system::{Paths, System};
use zellij_subagents::{cli, ingest};

// With musl's own allocator, `import` takes three times the CPU, or more.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let system = System::at(Paths::from_env());
    // A hook runs on every tool call, and building the argument parser would cost more than
    // all its work. It must also exit 0 whatever its arguments are.
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|command| command == "hook") {
        let harness = arguments.next().unwrap_or_default();
        if harness != "--help" && harness != "-h" {
            ingest::hook::run(system, &harness.to_string_lossy());
            return ExitCode::SUCCESS;
        }
    }
    cli::run(system)
}
