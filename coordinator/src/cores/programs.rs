//! Running a task's programs, under a runner that belongs to one core.

use super::{Core, Cores, Performed, Terms};
use crate::programs::write_log;
use anyhow::{Context, Result, bail};
use gleaner_core::{
    Data, FileOnDemand, Lease, Location, Origin, OutputUse, Program, Urgency, encode_behind_length, machine,
};
use gleaner_sandbox::Limits;
use gleaner_scheduler::bags::Launch;
use gleaner_worker::runner::{Assignment, Message, ProgramRun, Ran, Runner, Setup};
use parking_lot::Mutex;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ChildStdin;
use std::sync::Arc;
use tempfile::NamedTempFile;

/// Closing it ends the runner, and the program that it is running.
pub(super) type RunnerInput = Arc<Mutex<Option<ChildStdin>>>;

pub(super) struct OwnRunner {
    input: RunnerInput,
    process: Runner,
}

impl Core<'_> {
    pub(super) fn run_program(
        &mut self,
        lease: &Lease,
        program: &Arc<Program>,
        inputs: &[Data],
        terms: Terms,
    ) -> Result<Performed> {
        let (cores, mut program) = (self.cores, program.clone());
        terms.variable.into_iter().for_each(|variable| Arc::make_mut(&mut program).environment.push(variable));
        // After an error its folders may not be clean, so it is not used again.
        let mut runner = self.runner.take().map_or_else(|| cores.start_runner(), Ok)?;
        let gpus: Vec<u16> = (0..lease.share.gpus).filter_map(|_| cores.free_gpus.lock().pop()).collect();
        let mounted = program.mounts.iter().map(|mount| match &mount.origin {
            Origin::Local(path) if mount.is_for(&machine::platform()) => Some(path.clone()),
            _ => None,
        });
        let run = ProgramRun {
            program: program.clone(),
            name: format!("task-{}", Launch::number(lease.ticket.task)),
            mounted: mounted.collect(),
            cores: lease.share.cores,
            gpus: gpus.clone(),
            limits: Limits { memory_bytes: terms.memory_bytes, ..Limits::default() },
            checkpoint: None,
        };
        let mut handed_over = None;
        let inputs = inputs
            .iter()
            .map(|input| locate(input, &runner.process.folder, &mut handed_over))
            .collect::<io::Result<_>>();
        let inputs = inputs.with_context(|| format!("cannot write to {}", cores.scratch_folder.display()))?;
        let assignment = encode_behind_length(&Assignment::of(lease, Some(run), inputs)?);
        let sent = runner.input.lock().as_mut().map(|input| input.write_all(&assignment).is_ok());
        let answer = sent.context("the job has ended").and_then(|_| runner.process.next_message());
        cores.free_gpus.lock().extend(gpus);
        let Ran { outcome, outputs } = match answer.context("the process that runs tasks has gone")? {
            Message::Ran(ran) => ran,
            Message::Error(cause) => bail!(cause),
            _ => bail!("the process that runs tasks gave the wrong kind of answer"),
        };
        let outputs = outputs.into_iter().map(|output| output.into_sections(|path, bytes| cores.keep(path, bytes)));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        // Nobody collects a workflow's logs, so they are shown at once. A failure's comes with its message.
        if let ([first, OutputUse::Log], [_, log]) = (&lease.outputs[..], &mut outputs[..])
            && *first != OutputUse::Kept
        {
            for log in log.iter_mut().filter(|log| outcome.failure.is_none() && !log.is_empty()).map(std::mem::take) {
                crate::progress::make_way();
                let _ = write_log(log, &mut io::stderr());
            }
        }
        self.runner = Some(runner);
        Ok((outputs, outcome))
    }
}

impl Cores {
    fn start_runner(&self) -> Result<OwnRunner> {
        let parent_folder = std::path::absolute(&self.scratch_folder)?;
        let setup = Setup { memory_bytes: self.bytes_per_core, parent_folder, sandbox: None, yields_to_owner: false };
        let mut process = Runner::start(&setup).context("cannot start a process to run tasks")?;
        let (input, mut runners) = (process.take_input(), self.runners.lock());
        let input = Arc::new(Mutex::new(runners.is_some().then_some(input)));
        runners.iter_mut().for_each(|runners| runners.push((input.clone(), process.folder.clone())));
        Ok(OwnRunner { input, process })
    }

    /// Through the pager, because results can wait for a long time behind one slow task.
    fn keep(&self, path: PathBuf, bytes: u64) -> Result<Data> {
        let _file = tempfile::TempPath::try_from_path(&path)?;
        let mut pages = self.pager.writer(bytes, Urgency::Later);
        FileOnDemand::data(path, 0..bytes).write_to(&mut pages)?;
        Ok(pages.finish())
    }
}

impl Drop for OwnRunner {
    fn drop(&mut self) {
        *self.input.lock() = None;
    }
}

/// What lies in no file that the runner can open is written to one in its folder, which goes when it does.
fn locate(data: &Data, folder: &Path, handed_over: &mut Option<NamedTempFile>) -> io::Result<Vec<Location>> {
    let locate = |(stretch, location): (Data, Option<Location>)| {
        if let Some(location) = location {
            return Ok(location);
        }
        let file = handed_over.take().map_or_else(|| NamedTempFile::new_in(folder), Ok)?;
        let file = handed_over.insert(file);
        let start = file.stream_position()?;
        stretch.write_to(file).map(|()| (file.path().into(), start..start + stretch.len()))
    };
    data.stretches().map(locate).collect()
}
