//! A temporary directory: the only part of the file system that a target may access.

use std::fs;
use std::path::PathBuf;

use funge_project::CONFIG_FILE;
use tempfile::TempDir;

pub(crate) struct TestDirectory(TempDir);

impl TestDirectory {
    /// Always writes `config`, so that configuration discovery never searches a parent directory.
    pub(crate) fn new(config: &[u8]) -> Self {
        let directory = Self(TempDir::new().expect("cannot create a temporary directory"));
        directory.write(CONFIG_FILE, config);
        directory
    }

    pub(crate) fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.get_path(name), bytes).expect("the directory is writable");
    }
}
