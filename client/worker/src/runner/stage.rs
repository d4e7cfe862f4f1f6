//! Where a task's programs run: their folders and their environment.

use super::child::TOUCHING_FOLDER;
use super::ending::{describe, explain_start};
use super::environment::Environment;
use super::placement::Placement;
use super::{ProgramRun, Setup};
use anyhow::{Context, Result};
use gleaner_core::{Data, create_private_folder};
use gleaner_sandbox::{Ending, Event, Launch, Launcher, Limits, empty_folder};
use gleaner_streaming::Exit;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

const THREAD_VARIABLES: [&str; 8] = [
    "GLEANER_CORES",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
];
const STDIN_BUFFER_BYTES: usize = 256 << 10;

/// A runner's folders. They are emptied for each task rather than made anew, which is several times faster.
pub struct Stage {
    launcher: Launcher,
    placement: Placement,
    pub is_confined: bool,
    folder: PathBuf,
    shipped_bytes: u64,
    /// The task's own folder, and the one for its checkpoint. In a sandbox, also its home and temporary folder.
    writable: Vec<PathBuf>,
    inherited: Environment,
}

impl Stage {
    pub fn new(setup: &Setup, folder: &Path) -> Result<Self> {
        let _guard = TOUCHING_FOLDER.lock();
        let is_confined = setup.sandbox.is_some();
        let names = if is_confined { &["task", "state", "home", "tmp"][..] } else { &["task", "state"] };
        let writable: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
        writable.iter().try_for_each(|folder| create_private_folder(folder))?;
        let inherited = if is_confined {
            Environment::for_sandbox(&writable[2], &writable[3])?
        } else {
            Environment::of_this_process()
        };
        let launcher = setup.sandbox.as_ref().map_or_else(Launcher::unconfined, Launcher::confined)?;
        Ok(Self {
            launcher,
            placement: Placement::new(folder.join("stash"), !is_confined)?,
            is_confined,
            folder: folder.into(),
            shipped_bytes: 0,
            writable,
            inherited,
        })
    }

    pub fn test_sandbox(&mut self) -> Result<()> {
        Ok(self.launcher.self_test(&self.folder)?)
    }

    /// Fills the task's folders, lets `task` run programs there, and empties them.
    pub fn with_task<T>(
        &mut self,
        run: &ProgramRun,
        inputs: &[Data],
        task: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let ran = self.prepare(run, inputs).context("cannot prepare the task's folder").and_then(|()| task(self));
        let _guard = TOUCHING_FOLDER.lock();
        self.placement.take_back();
        self.writable.iter().try_for_each(|folder| empty_folder(folder)).context("cannot empty the task's folders")?;
        ran
    }

    /// The file has no name, so that no program of this task can have put anything in its way.
    pub fn stdin(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<File> {
        let mut file = BufWriter::with_capacity(STDIN_BUFFER_BYTES, tempfile::tempfile_in(&self.writable[1])?);
        fill(&mut file)?;
        let mut file = file.into_inner()?;
        file.rewind()?;
        Ok(file)
    }

    pub fn execute(
        &mut self,
        run: &ProgramRun,
        command: &[String],
        variables: &[(String, String)],
        stdin: Option<&File>,
        observe: &mut dyn FnMut(Event) -> io::Result<()>,
    ) -> Result<Exit> {
        let (work, mut environment) = (&self.writable[0], self.environment(run, &self.checkpoint())?);
        variables.iter().for_each(|(name, value)| environment.set(name, value));
        let name = command.first().context("the task names no program")?;
        let Some(program) = environment.find_program(name, work) else {
            return Ok(describe(Ending::NotStarted("there is no such program".into()), run));
        };
        // The folder above a mount is the worker's own. The mount itself could be a link to anywhere.
        let readable: Vec<PathBuf> =
            run.mounted.iter().flatten().filter_map(|path| Some(path.parent()?.into())).collect();
        let launch = Launch {
            program: &program,
            arguments: command,
            environment: &environment.into_list(),
            stdin,
            folder: work,
            writable: &self.writable,
            readable: &readable,
            limits: Limits {
                time: run.program.timeout,
                disk_bytes: run.limits.disk_bytes.map(|bytes| bytes + self.shipped_bytes),
                ..run.limits
            },
        };
        Ok(match self.launcher.run(&launch, observe)? {
            Ending::NotStarted(cause) => describe(Ending::NotStarted(explain_start(cause, &program)), run),
            ending => describe(ending, run),
        })
    }

    /// Lets `read` see what the task has written, without the shipped files that it left unchanged.
    pub fn harvest<T>(&mut self, read: impl FnOnce(&Path) -> T) -> T {
        let _guard = TOUCHING_FOLDER.lock();
        self.placement.take_back();
        // In this form of a Windows path, a file that is called `nul` or `con` is not taken for a device.
        let verbatim =
            cfg!(windows).then(|| self.folder.canonicalize().ok()).flatten().zip(self.writable[0].file_name());
        read(&verbatim.map_or_else(|| self.writable[0].clone(), |(folder, name)| folder.join(name)))
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.writable[1].join("checkpoint")
    }

    fn prepare(&mut self, run: &ProgramRun, inputs: &[Data]) -> Result<()> {
        let _guard = TOUCHING_FOLDER.lock();
        let work = self.folder.join(&run.name);
        fs::rename(&self.writable[0], &work)?;
        self.writable[0] = work;
        self.shipped_bytes =
            self.placement.place(&self.writable[0], run.program.mounts.iter().zip(&run.mounted), inputs)?;
        if let Some(saved) = &run.checkpoint {
            fs::copy(saved, self.checkpoint())?;
        }
        Ok(())
    }

    fn environment(&self, run: &ProgramRun, checkpoint: &Path) -> Result<Environment> {
        let mut variables = self.inherited.clone();
        THREAD_VARIABLES.iter().for_each(|name| variables.set(name, run.cores.to_string()));
        variables.set("PWD", &self.writable[0]);
        variables.set("GLEANER_CHECKPOINT", checkpoint);
        if self.is_confined || !run.gpus.is_empty() {
            variables.set("CUDA_VISIBLE_DEVICES", run.gpus.iter().map(u16::to_string).collect::<Vec<_>>().join(","));
        }
        run.program.environment.iter().for_each(|(name, value)| variables.set(name, value));
        let environments = run.program.mounts.iter().zip(&run.mounted).filter(|(mount, _)| mount.is_environment);
        variables.activate(environments.filter_map(|(_, root)| root.as_ref()))?;
        Ok(variables)
    }
}
