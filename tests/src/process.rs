//! Running Gleaner's programs as a user does.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(90);
const SPELL: Duration = Duration::from_millis(10);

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

#[track_caller]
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

    #[track_caller]
    pub fn wait_for_message(&self, text: &str) {
        wait_until(&format!("the program says `{text}`"), || self.stderr().contains(text).then_some(()));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Lets it run only in short spells until the condition holds, and leaves it stopped.
    /// So it gets little further than that, however fast it is and however slow the test.
    #[track_caller]
    pub fn stop_once(&self, what: &str, mut condition: impl FnMut() -> bool) {
        wait_until(what, || {
            self.signal(Signal::CONT);
            std::thread::sleep(SPELL);
            self.signal(Signal::STOP);
            condition().then_some(())
        });
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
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
