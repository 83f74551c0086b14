//! Runs the `nearbank` command as a user would.

mod board;
mod costs;
mod exec;
mod export;
mod families;
mod fingerprint;
mod generate;
mod hardware;
mod idle_flags;
mod image;
mod inputs;
mod links;
mod manual;
mod memories;
mod net;
mod outputs;
mod perf;
mod plans;
mod queries;
mod remote;
mod score;
mod spread;
mod sweep;
mod tb;
mod tensors;
mod trace;
mod wave;

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// An empty working folder, with no network and no cached models.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in a folder, in order.
    fn files(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nearbank"));
        command.args(arguments).current_dir(&self.0).env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.0.path());
        command
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The readable report of a run that must succeed.
    #[track_caller]
    fn text(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Asserts exit status 2, and one line on standard error that holds `words`.
    #[track_caller]
    fn assert_refused(&self, arguments: &[&str], words: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), message.lines().count()), (Some(2), 1), "{arguments:?}: {message}");
        assert!(message.contains(words) && output.stdout.is_empty(), "{words:?} is not in: {message}");
    }
}
