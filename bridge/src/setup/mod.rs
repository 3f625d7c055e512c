//! Connecting Zellij and each harness to the bridge, and undoing that, without harm to the
//! user's own files.

pub mod doctor;
mod plan;
mod receipts;
mod version;
mod write;

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;
use subagents_files::Part;
use subagents_harness::Adapter;
use subagents_harness::settings::{Integration, Obstacle, Version};

pub use self::plan::{Change, Plan};
pub use self::receipts::Receipts;
pub use self::write::backup_folder;
use crate::adapters;
use crate::system::System;

/// Every harness that has something to install.
pub fn harnesses() -> impl Iterator<Item = (&'static Adapter, &'static Integration)> {
    subagents_harness::ALL
        .iter()
        .filter_map(|adapter| Some((*adapter, adapter.integration.as_ref()?)))
}

/// Whether the harness has been used here, or its program is on the PATH.
pub fn is_found(system: System, adapter: &Adapter, integration: &Integration) -> bool {
    (integration.home)(&adapters::environment(system)).is_dir() || is_on_path(adapter)
}

fn is_on_path(adapter: &Adapter) -> bool {
    adapter.programs.iter().any(|program| which::which(program).is_ok())
}

/// What a harness needs, in the version that is installed. If the version cannot be read now, the
/// version that was last set up stands in. The receipts are told which version it was.
pub fn parts_to_install(
    system: System,
    adapter: &Adapter,
    integration: &Integration,
    bridge: &Path,
    receipts: &mut Receipts,
) -> Vec<Part> {
    // Asking a harness for its version is slow, so that happens only if its parts depend on it.
    let version = OnceCell::new();
    let installed = || {
        let version = version.get_or_init(|| {
            version::installed(adapter).or_else(|| receipts.versions.get(adapter.name).cloned())
        });
        Version::parse(version.as_ref()?).ok()
    };
    let home = (integration.home)(&adapters::environment(system));
    let parts = (integration.parts)(&home, bridge, &installed);

    if let Some(version) = version.into_inner().flatten() {
        receipts.versions.insert(adapter.name.to_owned(), version);
    }
    parts
}

/// What a harness needs in this version. Every version has the same files among its parts.
pub fn parts(
    system: System,
    integration: &Integration,
    bridge: &Path,
    version: Option<&str>,
) -> Vec<Part> {
    let installed = || Version::parse(version?).ok();
    let home = (integration.home)(&adapters::environment(system));
    (integration.parts)(&home, bridge, &installed)
}

/// Something in a harness's own settings that keeps our files from working.
pub fn obstacle(
    system: System,
    integration: &Integration,
    receipts: &Receipts,
) -> Result<Option<Obstacle>> {
    let written_at = |file: &Path| Some(receipts.get(file)?.at);
    let env = adapters::environment(system);
    (integration.obstacle)(&env, &(integration.home)(&env), &written_at)
}
