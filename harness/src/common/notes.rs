//! What one hook leaves for a later one, where a payload lacks what an earlier one had.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use crate::{Environment, values};

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Notes(PathBuf);

impl Notes {
    pub fn of(env: &Environment, harness: &str) -> Self {
        Self(env.state.join("journal").join(harness))
    }

    pub fn leave(&self, key: &[&str], text: &str) {
        let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        let mut private = fs::File::options();
        private.write(true).create(true).truncate(true).mode(0o600);
        let file = private.open(self.0.join(values::id_of(key)));
        let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
    }

    pub fn read(&self, key: &[&str]) -> Option<String> {
        // An empty one is still being written.
        fs::read_to_string(self.0.join(values::id_of(key))).ok().filter(|text| !text.is_empty())
    }

    pub fn remove_old(&self) {
        crate::remove_older(&self.0, KEPT_FOR);
    }
}
