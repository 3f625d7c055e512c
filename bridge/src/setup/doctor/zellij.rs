//! Zellij, its files, and the sidebars that are running.

use std::path::Path;

use super::{Check, RUN_SETUP, staleness};
use crate::config::Config;
use crate::setup::{self, Receipts};
use crate::zellij;

pub fn installation(bridge: &Path, config: &Config, receipts: &Receipts) -> Vec<Check> {
    let version = match zellij::check_version() {
        Ok(version) => Check::ok("Zellij", format!("version {version}")),
        Err(error) => {
            let (major, minor) = zellij::OLDEST;
            Check::fault("Zellij", error, &format!("Install Zellij {major}.{minor} or newer."))
        }
    };
    let names = ["Plugin", "Layout", "Permission grant"]
        .into_iter()
        .chain(std::iter::repeat("Your layout"));
    let parts = setup::zellij::parts(bridge, config)
        .into_iter()
        .chain(setup::zellij::own_layouts(bridge, config, receipts));
    let files = names.zip(parts).map(|(name, part)| {
        let path = part.path.clone();
        match staleness(vec![part], receipts) {
            Ok(None) => Check::ok(name, path.display()),
            Ok(Some(_)) if path == zellij::grant::path() => Check::fault(
                name,
                format!("the sidebar's grant is missing from {}", path.display()),
                RUN_SETUP,
            ),
            Ok(Some(stale)) => Check::fault(name, stale, RUN_SETUP),
            Err(error) => Check::unreadable(name, &error),
        }
    });
    [version].into_iter().chain(files).collect()
}

pub fn sidebars() -> Vec<Check> {
    Vec::new()
}
