//! Systems with no sandbox: time and output limits only, and only the main process is ended.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::output::{OutputCap, Stream};
use crate::{Ending, Event, Launch, Observer, Openings, TICK, shutting_down};

/// How long to wait for more output after the main process ends: its children may hold the pipes.
const LINGER: Duration = Duration::from_millis(100);
const EXIT_POLL: Duration = Duration::from_millis(1);

struct Running {
    child: Option<Child>,
    ended: bool,
}

fn running() -> MutexGuard<'static, Running> {
    static RUNNING: Mutex<Running> = Mutex::new(Running { child: None, ended: false });
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Launcher;

impl Launcher {
    pub fn unconfined() -> io::Result<Self> {
        Ok(Self)
    }

    pub fn confined(_: &Openings) -> io::Result<Self> {
        Err(no_sandbox())
    }

    pub fn run(&mut self, launch: &Launch, observe: Observer) -> io::Result<Ending> {
        let mut command = command(launch)?;
        let (sender, chunks) = sync_channel(4);
        {
            let mut running = running();
            if running.ended {
                return Err(shutting_down());
            }
            let child = match command.spawn() {
                Ok(child) => running.child.insert(child),
                Err(error) => return Ok(Ending::NotStarted(error.to_string())),
            };
            forward(child.stdout.take(), Stream::Stdout, sender.clone());
            forward(child.stderr.take(), Stream::Stderr, sender);
        }
        let ending = watch(launch, observe, |wait| chunks.recv_timeout(wait));
        if let Some(mut child) = running().child.take() {
            let _ = child.kill();
            child.wait()?;
        }
        ending
    }
}

pub fn self_test(_: &mut Launcher, _root: &Path) -> io::Result<()> {
    Err(no_sandbox())
}

fn no_sandbox() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "the sandbox needs Windows, or Linux on x86-64 or ARM64")
}

fn command(launch: &Launch) -> io::Result<Command> {
    let mut command = Command::new(launch.program);
    #[cfg(unix)]
    if let Some(name) = launch.arguments.first() {
        std::os::unix::process::CommandExt::arg0(&mut command, name);
    }
    command.args(launch.arguments.iter().skip(1)).current_dir(launch.folder);
    command.env_clear().envs(launch.environment.iter().cloned());
    command.stdin(match launch.stdin {
        Some(file) => file.try_clone()?.into(),
        None => Stdio::null(),
    });
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

type Chunk = (Stream, Vec<u8>);

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, sender: SyncSender<Chunk>) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send((stream, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
}

fn watch(
    launch: &Launch,
    observe: Observer,
    receive: impl Fn(Duration) -> Result<Chunk, RecvTimeoutError>,
) -> io::Result<Ending> {
    let started = Instant::now();
    let mut next_tick = started + TICK;
    let mut output = OutputCap::new(launch.limits.output_bytes);
    loop {
        // Asked first, so that no output can come between an empty wait and the exit.
        let status = running().child.as_mut().map_or(Ok(None), Child::try_wait)?;
        match (receive(LINGER), status) {
            (Ok((stream, bytes)), _) => output.pass(stream, &bytes, observe)?,
            (Err(_), Some(status)) => return Ok(ending(status)),
            (Err(_), None) => thread::sleep(EXIT_POLL),
        }
        if output.exceeded {
            return Ok(Ending::OverOutput);
        }
        if launch.limits.time.is_some_and(|time| started.elapsed() >= time) {
            return Ok(status.map_or(Ending::TimedOut, ending));
        }
        if Instant::now() >= next_tick {
            observe(Event::Tick)?;
            next_tick = Instant::now() + TICK;
        }
    }
}

fn ending(status: ExitStatus) -> Ending {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ending::Signalled(signal);
    }
    Ending::Exited(status.code().unwrap_or(-1))
}

/// Kills the running task, from any thread. No task starts afterwards.
pub fn end_all_tasks() {
    let mut running = running();
    running.ended = true;
    if let Some(child) = &mut running.child {
        let _ = child.kill();
    }
}

/// Removes all of a folder's content, never through a link.
pub fn empty_folder(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(&path).or_else(|_| empty_folder(&path).and_then(|()| fs::remove_dir(&path)))?;
        } else {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}

/// Opens a regular file. This system cannot tell whether it is being written.
pub fn open_settled(path: &Path) -> Option<File> {
    fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
    File::open(path).ok()
}

/// This system's tasks keep their priority.
pub fn yield_to_owner() {}

#[cfg(target_os = "linux")]
pub fn lead_lowest_session() {}

/// Only a task's main process is known here, so there are no orphans to adopt or end.
#[cfg(target_os = "linux")]
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

#[cfg(target_os = "linux")]
pub fn end_orphans(_own_children: &std::collections::HashSet<u32>) {}

/// This system cannot freeze a task. Nor can it tell that its owner is away, so it works only when told to always.
pub struct Tree;

impl Tree {
    pub fn of(_pid: u32) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn freeze(&mut self) {}

    pub fn thaw(&mut self) {}
}

pub fn cpu_time_with_descendants() -> Duration {
    Duration::ZERO
}
