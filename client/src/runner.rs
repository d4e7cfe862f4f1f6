//! The child processes in which tasks run, so that one can be killed without harm to the client.
//!
//! A runner is this same program. It reads assignments on standard input and answers on standard output.

use anyhow::{Context, Result, anyhow};
use gleaner_core::{Data, Encoded, FileOnDemand, Pager, decode, encode_behind_length};
use gleaner_kernels::{Procedure, Workspace};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::Stdio;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

/// The hidden subcommand that must lead to [`serve_tasks`].
pub const RUNNER_COMMAND: &str = "task-runner";

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub procedure: Encoded,
    pub inputs: Vec<Vec<(PathBuf, Range<u64>)>>,
    pub outputs: Vec<PathBuf>,
}

/// A runner's first message.
#[derive(Serialize, Deserialize)]
struct Limits {
    memory_bytes: u64,
    scratch_folder: PathBuf,
}

/// The lengths of each output's sections, or what went wrong.
type Answer = Result<Vec<Vec<u64>>, String>;

/// One for each core, started when needed and kept while there is work.
pub struct Runners {
    cores: Semaphore,
    limits: Limits,
    idle: Mutex<Vec<Child>>,
}

impl Runners {
    pub fn new(cores: u16, memory_bytes: u64, scratch_folder: PathBuf) -> Self {
        let limits = Limits { memory_bytes: memory_bytes / u64::from(cores), scratch_folder };
        Self { cores: Semaphore::new(cores.into()), limits, idle: Mutex::default() }
    }

    /// Dropping the future kills the process.
    pub async fn run(&self, assignment: &Assignment) -> Result<Vec<Vec<u64>>> {
        let _core = self.cores.acquire().await?;
        let idle = self.idle.lock().pop();
        let mut child = match idle {
            Some(child) => child,
            None => self.start().await.context("cannot start a process for the task")?,
        };
        let Ok(answer) = exchange(&mut child, assignment).await else {
            return Err(anyhow!("the task's process ended with {}", child.wait().await?));
        };
        self.idle.lock().push(child);
        decode::<Answer>(&answer)?.map_err(|cause| anyhow!(cause))
    }

    /// Gives their memory back to the PC's owner.
    pub fn dismiss_idle(&self) {
        self.idle.lock().clear();
    }

    async fn start(&self) -> io::Result<Child> {
        // This name stays valid when an upgrade replaces the program's file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command.arg(RUNNER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        // Ctrl-C is for the client, which hands its tasks back. It must not look like a failed task.
        #[cfg(unix)]
        command.arg0("gleaner-client").process_group(0);
        let mut child = command.spawn()?;
        child.stdin.as_mut().expect("piped").write_all(&encode_behind_length(&self.limits)).await?;
        Ok(child)
    }
}

async fn exchange(child: &mut Child, assignment: &Assignment) -> io::Result<Vec<u8>> {
    child.stdin.as_mut().expect("piped").write_all(&encode_behind_length(assignment)).await?;
    let stdout = child.stdout.as_mut().expect("piped");
    let mut answer = vec![0; stdout.read_u32_le().await? as usize];
    stdout.read_exact(&mut answer).await?;
    Ok(answer)
}

/// The runner's main function.
pub fn serve_tasks() -> Result<()> {
    let (sender, messages) = std::sync::mpsc::channel();
    // The pipe closes when the client dies, however it dies, and then the task in hand is of no use.
    std::thread::spawn(move || {
        while read_framed().is_ok_and(|message| sender.send(message).is_ok()) {}
        std::process::exit(0);
    });
    let Limits { memory_bytes, scratch_folder } = decode(&messages.recv()?)?;
    let mut workspace = Workspace::new(memory_bytes, Pager::new(0, scratch_folder))?;
    for message in messages {
        let answer: Answer = perform(decode(&message)?, &mut workspace).map_err(|error| format!("{error:#}"));
        io::stdout().write_all(&encode_behind_length(&answer))?;
        io::stdout().flush()?;
    }
    Ok(())
}

fn perform(assignment: Assignment, workspace: &mut Workspace) -> Result<Vec<Vec<u64>>> {
    let join = |pieces: Vec<_>| pieces.into_iter().map(|(path, range)| FileOnDemand::data(path, range)).collect();
    let inputs: Vec<Data> = assignment.inputs.into_iter().map(join).collect();
    let open = |path: &PathBuf| {
        File::options().write(true).open(path).with_context(|| format!("cannot write {}", path.display()))
    };
    let mut outputs = assignment.outputs.iter().map(open).collect::<Result<Vec<_>>>()?;
    assignment.procedure.decode::<Procedure>()?.run(&inputs, &mut outputs, workspace)
}

fn read_framed() -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    io::stdin().read_exact(&mut length)?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    io::stdin().read_exact(&mut body)?;
    Ok(body)
}
