//! A PostgreSQL server that a test starts on loopback, and that ends with it.

use std::path::PathBuf;
use std::process::Command;

use tempfile::{TempDir, tempdir};

pub(crate) fn script(path: &str) -> Command {
    Command::new(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests").join(path))
}

pub(crate) struct Postgres {
    pub(crate) folder: TempDir,
    pub(crate) url: String,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let mut server = Self { folder: tempdir().unwrap(), url: String::new() };
        server.url = server.run("start", &[]);
        server
    }

    pub(crate) fn run(&self, action: &str, settings: &[&str]) -> String {
        let output = script("postgres/server")
            .arg(action)
            .arg(self.folder.path())
            .args(settings)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = script("postgres/server").arg("stop").arg(self.folder.path()).status();
    }
}
