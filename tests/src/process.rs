//! Running Gleaner's programs as a user does.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempDir};

const PATIENCE: Duration = Duration::from_secs(90);

/// Builds the programs first, since Cargo does that only for a package's own tests. A rig builds them beforehand.
pub fn program(name: &str) -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| {
        let folder = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
        if std::env::var_os("GLEANER_TEST_CLUSTER").is_some() {
            return folder;
        }
        let mut build = Command::new(env!("CARGO"));
        build
            .args(["build", "--quiet", "--workspace", "--bins", "--examples"])
            .args(folder.ends_with("release").then_some("--release"));
        // Build scripts watch some of what Cargo sets for a test, and would run again.
        for (variable, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            build.env_remove(variable);
        }
        assert!(build.status().unwrap().success());
        folder
    });
    folder.join(name)
}

pub fn wait_until<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = condition() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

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
        process.stdin().write_all(input).unwrap();
        process.finish()
    }
}

/// Killed when dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let append = |path: &Path| File::options().append(true).open(path).unwrap();
        let child = command.stdin(Stdio::piped()).stdout(append(stdout.path())).stderr(append(stderr.path())).spawn();
        Self { child: child.unwrap(), stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdin(&mut self) -> &mut ChildStdin {
        self.child.stdin.as_mut().unwrap()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stderr.path()).unwrap()).into()
    }

    pub fn wait_for_message(&self, text: &str) {
        wait_until(&format!("the program says `{text}`"), || self.stderr().contains(text).then_some(()));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn finish(mut self) -> Outcome {
        drop(self.child.stdin.take());
        let status = wait_until("the program ends", || self.child.try_wait().unwrap());
        Outcome { code: status.code(), stdout: fs::read(self.stdout.path()).unwrap(), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- standard error of process {}:\n{}", self.id(), self.stderr());
        }
    }
}

#[must_use]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    /// Returns standard output.
    #[track_caller]
    pub fn succeeds(self) -> Vec<u8> {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn text(self) -> String {
        String::from_utf8(self.succeeds()).unwrap()
    }

    #[track_caller]
    pub fn line(self) -> String {
        let text = self.text();
        assert_eq!(text.lines().count(), 1, "{text}");
        text.trim_end().into()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(message), "status {:?}: {}", self.code, self.stderr);
    }
}
