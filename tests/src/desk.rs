//! One user's folders, and the commands that they type.

use crate::{Outcome, Process, program};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// One user's working folder, `GLEANER_HOME` and temporary folder.
pub struct Desk {
    root: TempDir,
    /// Put before every program, as in `nsenter ... gleaner ...`.
    pub launcher: Vec<String>,
}

impl Default for Desk {
    fn default() -> Self {
        let root = tempfile::tempdir().unwrap();
        ["work", "tmp"].iter().for_each(|folder| fs::create_dir(root.path().join(folder)).unwrap());
        Self { root, launcher: Vec::new() }
    }
}

impl Desk {
    /// Another user's, whose programs start through the same launcher.
    pub fn with_launcher(launcher: &[String]) -> Self {
        let mut desk = Self { launcher: launcher.into(), ..Self::default() };
        // It would leave them in the folder of the namespaces' first desk.
        if launcher.iter().any(|word| word == "--wd") {
            desk.launcher.extend(["env".into(), "-C".into(), desk.path("").display().to_string()]);
        }
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn client_credentials(&self) -> PathBuf {
        self.home().join("client/credentials")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Compresses it as its name says.
    pub fn write_compressed(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut bytes = Vec::new();
        let mut encoder = gleaner_core::Codec::of(Path::new(name)).encoder(&mut bytes).unwrap();
        encoder.write_all(content.as_ref()).unwrap();
        encoder.finish().unwrap();
        self.write(name, bytes);
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Everything directly in the working and temporary folders.
    pub fn listing(&self) -> Vec<String> {
        let entries = ["work", "tmp"].iter().flat_map(|folder| self.root.path().join(folder).read_dir().unwrap());
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The cells of one column of a `results.csv` that has no quoted commas before it.
    pub fn column(&self, folder: &str, name: &str) -> Vec<String> {
        let table = self.text(&format!("{folder}/results.csv"));
        let mut rows = table.trim_start_matches('\u{feff}').lines().map(|line| line.split(',').collect::<Vec<_>>());
        let place = rows.next().unwrap().iter().position(|heading| *heading == name).unwrap();
        rows.map(|row| row[place].into()).collect()
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: &str, body: &str) {
        // By another process: a thread that forked while this one had the file open would make it "busy".
        let write = r#"rm -f "$0"; printf '#!/bin/sh\n%s\n' "$1" > "$0"; chmod +x "$0""#;
        assert!(Command::new("sh").args(["-c", write]).arg(self.path(name)).arg(body).status().unwrap().success());
    }

    /// The line is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let (name, arguments) = line.split_once(' ').unwrap();
        let mut words = self.launcher.iter().map(PathBuf::from).chain([program(name)]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(arguments.split_whitespace()).current_dir(self.path(""));
        command.env("GLEANER_HOME", self.home()).env("TMPDIR", self.root.path().join("tmp"));
        command
    }

    pub fn start(&self, line: &str) -> Process {
        Process::start(self.command(line))
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.start(line).finish()
    }

    pub fn pipe(&self, input: &[u8], line: &str) -> Outcome {
        let mut process = self.start(line);
        // A command that is refused may have ended without reading.
        process.stdin().write_all(input).unwrap_or_else(|error| assert_eq!(error.kind(), ErrorKind::BrokenPipe));
        process.finish()
    }

    /// Starts one of the system's programs.
    pub fn start_tool(&self, words: &[&str]) -> Process {
        let mut words = self.launcher.iter().map(String::as_str).chain(words.iter().copied());
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.path("")).env("LC_ALL", "C");
        Process::start(command)
    }

    /// Returns what the script prints.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.start_tool(&["sh", "-ec", script]).finish().text()
    }
}
