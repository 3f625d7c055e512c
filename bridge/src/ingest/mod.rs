//! Facts coming in: from hooks, extensions, snapshots, tasks and commands under `run`.

mod attachments;
mod commit;
mod echo;
pub mod hook;
mod hook_orders;
mod hook_request;
pub mod identity;
pub mod import;
pub mod listen;
pub mod locate;
pub mod run;
pub mod snapshot;
pub mod tasks;

pub use self::commit::record;
