//! The child processes in which tasks run, so that one can be ended without harm to its worker.
//!
//! A runner is this same program. It reads assignments on standard input and answers on standard output.
//! When its input closes, for whatever reason, it ends its task's whole process tree and cleans up.

mod child;
mod ending;
mod environment;
mod harvest;
#[cfg(target_os = "linux")]
mod keeper;
mod messages;
#[cfg(target_os = "linux")]
pub mod nursery;
mod placement;
pub(crate) mod pool;
mod program;
mod scaffold;
mod stage;
mod stash;
mod step;
mod watch;

pub use child::serve_tasks;
use gleaner_core::{create_private_folder, read_behind_length};
pub use messages::{Assignment, Message, Output, ProgramRun, Ran, Setup, Spooled};
use serde::de::DeserializeOwned;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// The hidden subcommand that must lead to [`serve_tasks`].
pub const COMMAND: &str = "task-runner";

/// A runner for a thread that waits for it.
pub struct Runner {
    child: Child,
    /// It goes when the runner ends.
    pub folder: PathBuf,
}

impl Runner {
    pub fn start(setup: &Setup) -> io::Result<Self> {
        let mut child = kept_command()?.spawn()?;
        let (greeting, folder) = setup.greeting();
        child.stdin.as_mut().expect("piped").write_all(&greeting)?;
        create_private_folder(&folder).map_err(io::Error::other)?;
        Ok(Self { child, folder })
    }

    /// Until this is dropped, the runner lives. Another thread can drop it to end the task.
    pub fn take_input(&mut self) -> std::process::ChildStdin {
        self.child.stdin.take().expect("taken once")
    }

    pub fn next_message(&mut self) -> anyhow::Result<Message> {
        read_message(self.child.stdout.as_mut().expect("piped"))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if !self.child.wait().is_ok_and(|status| status.success()) {
            crate::remove_all(&self.folder);
        }
    }
}

/// For a runner that no nursery starts.
fn kept_command() -> io::Result<Command> {
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut command = command()?;
    #[cfg(target_os = "linux")]
    command.env(keeper::VARIABLE, "1");
    Ok(command)
}

fn command() -> io::Result<Command> {
    let mut command = own_program(COMMAND)?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    // Ctrl-C is for the worker. The runner must outlive it, to end the task.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
    }
    Ok(command)
}

fn own_program(subcommand: &str) -> io::Result<Command> {
    // This name stays valid when an upgrade replaces the program's file.
    let mut command =
        Command::new(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? });
    // So that `pkill gleaner` passes it by.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "worker");
    command.arg(subcommand);
    Ok(command)
}

fn read_message<T: DeserializeOwned>(source: &mut impl Read) -> anyhow::Result<T> {
    read_behind_length(source, u32::MAX)
}
