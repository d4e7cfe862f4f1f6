//! Running one program: its folder, its environment, and how it ended.

use super::child::TOUCHING_FOLDER;
use super::harvest::pack_files;
use super::placement::Placement;
use super::watch::Watch;
use super::{ProgramRun, Ran, Setup, Spooled};
use anyhow::{Context, Result};
use gleaner_core::{Outcome, create_private_folder};
use gleaner_sandbox::{Ending, Launch, Launcher, Limits, empty_folder};
use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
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
/// A runner's folders. They are emptied for each task rather than made anew, which is several times faster.
pub struct Stage {
    launcher: Launcher,
    placement: Placement,
    is_confined: bool,
    folder: PathBuf,
    /// Where files for the worker go. A grid's worker may still be sending one when the runner has gone.
    handover_folder: PathBuf,
    /// The task's own folder, and the one for its checkpoint. In a sandbox, also its home and temporary folder.
    writable: Vec<PathBuf>,
    inherited: BTreeMap<OsString, OsString>,
}

impl Stage {
    pub fn new(setup: &Setup, folder: &Path) -> Result<Self> {
        let _guard = TOUCHING_FOLDER.lock();
        let is_confined = setup.sandbox.is_some();
        let names = if is_confined { &["task", "state", "home", "tmp"][..] } else { &["task", "state"] };
        let writable: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
        writable.iter().try_for_each(|folder| create_private_folder(folder))?;
        let inherited = if is_confined {
            let own = [("HOME", writable[2].as_os_str()), ("TMPDIR", writable[3].as_os_str())];
            let fixed = [("PATH", OsStr::new(SYSTEM_PATH)), ("LANG", OsStr::new("C.UTF-8"))];
            own.into_iter().chain(fixed).map(|(name, value)| (name.into(), value.into())).collect()
        } else {
            env::vars_os().collect()
        };
        let launcher = setup.sandbox.as_ref().map_or_else(Launcher::unconfined, Launcher::confined)?;
        let handover_folder = if is_confined { setup.parent_folder.clone() } else { folder.into() };
        Ok(Self {
            launcher,
            placement: Placement::new(folder.join("stash"), !is_confined)?,
            is_confined,
            folder: folder.into(),
            handover_folder,
            writable,
            inherited,
        })
    }

    pub fn test_sandbox(&mut self) -> Result<()> {
        Ok(self.launcher.self_test(&self.folder)?)
    }

    pub fn run(&mut self, run: &ProgramRun) -> Result<Ran> {
        let ran = self.run_once(run);
        let _guard = TOUCHING_FOLDER.lock();
        self.writable.iter().try_for_each(|folder| empty_folder(folder)).context("cannot empty the task's folders")?;
        ran
    }

    fn run_once(&mut self, run: &ProgramRun) -> Result<Ran> {
        let checkpoint = self.writable[1].join("checkpoint");
        let (stdin, shipped_bytes) = self.prepare(run, &checkpoint).context("cannot prepare the task's folder")?;
        let (work, environment) = (&self.writable[0], self.environment(run, &checkpoint)?);
        let name = run.program.arguments.first().context("the task names no program")?;
        // The folder above a mount is the worker's own. The mount itself could be a link to anywhere.
        let readable: Vec<PathBuf> =
            run.mounted.iter().flatten().filter_map(|path| Some(path.parent()?.into())).collect();

        let (started, mut watch) = (Instant::now(), Watch::new(&self.handover_folder, &checkpoint));
        let ending = match find_program(name, work, &environment) {
            None => Ending::NotStarted("there is no such program".into()),
            Some(program) => {
                let launch = Launch {
                    program: &program,
                    arguments: &run.program.arguments,
                    environment: &environment.into_iter().collect::<Vec<_>>(),
                    stdin: stdin.as_ref(),
                    folder: work,
                    writable: &self.writable,
                    readable: &readable,
                    limits: Limits {
                        time: run.program.timeout,
                        disk_bytes: run.limits.disk_bytes.map(|bytes| bytes + shipped_bytes),
                        ..run.limits
                    },
                };
                let handover_folder = self.is_confined.then_some(&*self.handover_folder);
                self.launcher.run(&launch, &mut |event| watch.observe(event, &checkpoint, handover_folder))?
            }
        };
        let microseconds = started.elapsed().as_micros() as u64;

        let _guard = TOUCHING_FOLDER.lock();
        self.placement.take_back();
        let (ending, files) = match pack_files(work, &self.handover_folder, run.limits.disk_bytes)? {
            Some(files) => (ending, files),
            None => (Ending::OverDisk, Spooled::Small(Vec::new())),
        };
        let (failure, exit_status) = describe(ending, run);
        let outputs = vec![vec![watch.stdout.finish()?, files], vec![watch.stderr.finish()?]];
        Ok(Ran { outcome: Outcome { failure, exit_status, microseconds }, outputs })
    }

    /// Returns the task's standard input, if it has any, and the size of its shipped files.
    fn prepare(&mut self, run: &ProgramRun, checkpoint: &Path) -> Result<(Option<File>, u64)> {
        let _guard = TOUCHING_FOLDER.lock();
        let work = self.folder.join(&run.name);
        fs::rename(&self.writable[0], &work)?;
        self.writable[0] = work;
        let mounts =
            run.program.mounts.iter().zip(&run.mounted).filter_map(|(mount, source)| Some((mount, source.as_ref()?)));
        let shipped_bytes = self.placement.place(&self.writable[0], mounts)?;
        if let Some(saved) = &run.checkpoint {
            fs::copy(saved, checkpoint)?;
        }
        if run.program.stdin.is_empty() {
            return Ok((None, shipped_bytes));
        }
        let path = self.writable[1].join("stdin");
        fs::write(&path, &run.program.stdin)?;
        Ok((Some(File::open(path)?), shipped_bytes))
    }

    fn environment(&self, run: &ProgramRun, checkpoint: &Path) -> Result<BTreeMap<OsString, OsString>> {
        let mut variables = self.inherited.clone();
        let mut set = |name: &str, value: OsString| variables.insert(name.into(), value);
        THREAD_VARIABLES.iter().for_each(|name| drop(set(name, run.cores.to_string().into())));
        set("PWD", self.writable[0].clone().into());
        set("GLEANER_CHECKPOINT", checkpoint.into());
        if self.is_confined || !run.gpus.is_empty() {
            set("CUDA_VISIBLE_DEVICES", run.gpus.iter().map(u16::to_string).collect::<Vec<_>>().join(",").into());
        }
        run.program.environment.iter().for_each(|(name, value)| drop(set(name, value.into())));

        let environments = run.program.mounts.iter().zip(&run.mounted).filter(|(mount, _)| mount.is_environment);
        let roots = environments.filter_map(|(_, root)| root.as_ref());
        let mut path: Vec<PathBuf> =
            roots.map(|root| if cfg!(windows) { root.clone() } else { root.join("bin") }).collect();
        if !path.is_empty() {
            path.extend(variables.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths));
            variables.insert("PATH".into(), env::join_paths(path)?);
        }
        Ok(variables)
    }
}

/// A shipped file comes before the `PATH`.
fn find_program(name: &str, folder: &Path, environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
    if name.contains(std::path::is_separator) {
        return Some(folder.join(name));
    }
    let path = environment.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
    [PathBuf::new()]
        .into_iter()
        .chain(path)
        .map(|place| folder.join(place).join(name))
        .find(|program| program.is_file())
}

fn describe(ending: Ending, run: &ProgramRun) -> (Option<String>, Option<i32>) {
    let failure = match ending {
        Ending::Exited(status) => return ((status != 0).then(|| format!("exit status {status}")), Some(status)),
        Ending::Signalled(signal) => format!("killed by signal {signal}"),
        Ending::TimedOut => {
            format!("timed out after {}", humantime::format_duration(run.program.timeout.unwrap_or_default()))
        }
        Ending::OverMemory => "over its memory limit, which --task-memory sets".into(),
        Ending::OverDisk => "over its disk limit, which is its cores' share of the client's --cache".into(),
        Ending::OverOutput => "over the limit on what a task prints".into(),
        Ending::OverProcesses => "over the limit on a task's processes".into(),
        Ending::NotStarted(cause) => format!("the program cannot start: {cause}"),
    };
    (Some(failure), None)
}
