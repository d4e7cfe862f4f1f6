//! A grid worker's runners: started when needed, kept while there is work, and frozen for the owner.

#[cfg(target_os = "linux")]
use super::nursery::{Nursery, Ward};
use super::{Assignment, Message, Setup, kept_command};
use crate::quota::{Part, Quota};
use crate::{Allowance, Pace, remove_all};
use anyhow::{Context, Result, anyhow, bail, ensure};
use gleaner_core::{CoreNumbers, Share, TakenCores, decode, encode_behind_length};
use gleaner_sandbox::Tree;
use parking_lot::Mutex;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

pub struct Runners {
    cores: Quota,
    core_numbers: CoreNumbers,
    crew: Mutex<Crew>,
    common: Arc<Common>,
}

/// What all of a PC's workers share.
struct Common {
    gpus: Quota,
    free_gpus: Mutex<Vec<u16>>,
    #[cfg(target_os = "linux")]
    nursery: Nursery,
}

struct Crew {
    setup: Setup,
    idle: Vec<Process>,
    trees: Vec<Weak<Mutex<Tree>>>,
    frozen_since: Option<Instant>,
    /// Until the last thaw.
    time_frozen: Duration,
}

/// Dropping it closes the runner's input, which ends the runner and its task.
struct Process {
    tree: Arc<Mutex<Tree>>,
    parentage: Parentage,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    memory_bytes: u64,
    /// The runner removes it, unless it is killed.
    folder: PathBuf,
}

enum Parentage {
    Own(Child),
    #[cfg(target_os = "linux")]
    Nursery(Ward),
}

/// One attempt's cores, GPUs and runner.
pub struct Seat<'a> {
    runners: &'a Runners,
    /// Before the quota's parts, so that the next attempt finds them free.
    pub cores: TakenCores<'a>,
    pub gpus: Vec<u16>,
    process: Option<Process>,
    is_busy: bool,
    _parts: [Part<'a>; 2],
}

/// Someone else has asked the runner to stop, as a shutdown does. Its task is not to blame.
#[derive(Debug, thiserror::Error)]
#[error("the task's process was asked to stop")]
pub struct Dismissed;

impl Runners {
    pub fn new(gpus: u16, setup: Setup) -> Self {
        let common = Common {
            gpus: Quota::new(gpus.into()),
            free_gpus: Mutex::new((0..gpus).rev().collect()),
            #[cfg(target_os = "linux")]
            nursery: Nursery::default(),
        };
        Self::with(Arc::new(common), setup)
    }

    /// Those of another worker on this PC.
    pub fn beside(&self, setup: Setup) -> Self {
        Self::with(self.common.clone(), setup)
    }

    pub fn setup(&self) -> Setup {
        self.crew.lock().setup.clone()
    }

    fn with(common: Arc<Common>, setup: Setup) -> Self {
        let crew = Crew { setup, idle: Vec::new(), trees: Vec::new(), frozen_since: None, time_frozen: Duration::ZERO };
        Self { cores: Quota::new(0), core_numbers: CoreNumbers::default(), crew: Mutex::new(crew), common }
    }

    /// Freezing is done afresh at each call, in case a task has woken itself.
    pub fn allow(&self, allowance: &Allowance) {
        let (mut crew, freezes) = (self.crew.lock(), allowance.pace >= Pace::Freeze);
        self.cores.set_limit(if freezes { 0 } else { allowance.cores.into() });
        if freezes || crew.setup.memory_bytes != allowance.bytes_per_core() {
            crew.idle.clear();
        }
        crew.setup.memory_bytes = allowance.bytes_per_core();
        let since = crew.frozen_since.take();
        match freezes {
            true => crew.frozen_since = since.or_else(|| Some(Instant::now())),
            false => crew.time_frozen += since.map_or(Duration::ZERO, |since| since.elapsed()),
        }
        if since.is_some() || freezes {
            for tree in crew.trees.iter().filter_map(Weak::upgrade) {
                if freezes { tree.lock().freeze() } else { tree.lock().thaw() }
            }
        }
    }

    /// Waits until the share is free.
    pub async fn seat(&self, share: Share) -> Result<Seat<'_>> {
        let parts = [self.cores.take(share.cores.into()).await, self.common.gpus.take(share.gpus.into()).await];
        let mut seat = {
            let mut crew = self.crew.lock();
            let gpus = (0..share.gpus).filter_map(|_| self.common.free_gpus.lock().pop()).collect();
            let cores = self.core_numbers.take(share.cores);
            Seat { runners: self, cores, gpus, process: crew.idle.pop(), is_busy: false, _parts: parts }
        };
        if seat.process.is_none() {
            seat.process = Some(self.start().await.context("cannot start a process for the task")?);
        }
        Ok(seat)
    }

    /// In all, so far.
    pub fn time_frozen(&self) -> Duration {
        self.crew.lock().time_frozen
    }

    /// Gives their memory back to the PC's owner.
    pub fn dismiss_idle(&self) {
        self.crew.lock().idle.clear();
    }

    async fn start(&self) -> io::Result<Process> {
        let setup = self.setup();
        let (pid, parentage, mut input, output) = match setup.yields_to_owner {
            #[cfg(target_os = "linux")]
            true => {
                let (pid, ward, input, output) = self.common.nursery.start_runner().await?;
                (pid, Parentage::Nursery(ward), input, output)
            }
            _ => {
                let mut child = Command::from(kept_command()?).spawn()?;
                let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("piped");
                (child.id().expect("just started"), Parentage::Own(child), input, output)
            }
        };
        let tree = Arc::new(Mutex::new(Tree::of(pid)?));
        let (greeting, folder) = setup.greeting();
        input.write_all(&greeting).await?;
        let trees = &mut self.crew.lock().trees;
        trees.retain(|tree| tree.strong_count() > 0);
        trees.push(Arc::downgrade(&tree));
        Ok(Process { tree, parentage, input, output: BufReader::new(output), memory_bytes: setup.memory_bytes, folder })
    }
}

impl Parentage {
    async fn wait(&mut self) -> io::Result<ExitStatus> {
        match self {
            Self::Own(child) => child.wait().await,
            #[cfg(target_os = "linux")]
            Self::Nursery(ward) => ward.wait().await,
        }
    }
}

impl Seat<'_> {
    /// Returns the runner's first message.
    pub async fn assign(&mut self, assignment: &Assignment) -> Result<Message> {
        self.is_busy = true;
        // If this fails, so does the read, and it says why.
        let _ = self.process().input.write_all(&encode_behind_length(assignment)).await;
        // The runner may be newer than the freeze, or have been woken by its input.
        if let Some(_crew) = Some(self.runners.crew.lock()).filter(|crew| crew.frozen_since.is_some()) {
            self.process().tree.lock().freeze();
        }
        self.next_message().await
    }

    pub async fn next_message(&mut self) -> Result<Message> {
        let Process { parentage, output, folder, .. } = self.process();
        let read = async {
            let mut body = vec![0; output.read_u32_le().await? as usize];
            output.read_exact(&mut body).await.map(|_| body)
        };
        let Ok(body) = read.await else {
            let status = parentage.wait().await?;
            ensure!(!status.success(), Dismissed);
            remove_all(folder);
            bail!("the task's process ended with {status}")
        };
        let message = decode(&body)?;
        // After an error its folders may not be clean, so it is not used again.
        self.is_busy = !matches!(message, Message::Done(_) | Message::Ran(_));
        if let Message::Error(cause) = message { Err(anyhow!(cause)) } else { Ok(message) }
    }

    fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("a seat has a runner")
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut crew = self.runners.crew.lock();
        self.runners.common.free_gpus.lock().append(&mut self.gpus);
        match self.process.take() {
            // It has to run in order to end.
            Some(process) if crew.frozen_since.is_some() => process.tree.lock().thaw(),
            Some(process) if !self.is_busy && process.memory_bytes == crew.setup.memory_bytes => {
                crew.idle.push(process)
            }
            _ => {}
        }
    }
}
