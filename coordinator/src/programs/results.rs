//! Taking ended tasks, in order, to standard output or to a folder.

use super::failures::Failures;
use super::results_folder::ResultsFolder;
use super::results_table::TaskTable;
use crate::files::{Output, is_standard_stream};
use crate::planned::EndedTask;
use anyhow::Result;
use gleaner_core::{Encoded, JobId, JobState, JobStatus, TaskId, bad_input, machine, say};
use gleaner_scheduler::bags::{Builtin, Shipment};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub enum Destination {
    Stream(Output),
    Folder(ResultsFolder),
    /// Only the summary of failures is wanted.
    Nowhere,
}

pub struct Collector {
    destination: Destination,
    table: TaskTable,
    failures: Failures,
    /// On a grid, files stay with the job. Embedded, those that were not asked for are kept in a folder of their own.
    job: Option<JobId>,
    has_unfetched_files: bool,
    rescued: Option<ResultsFolder>,
}

impl Destination {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(if is_standard_stream(path) {
            Self::Stream(Output::create(path)?)
        } else {
            Self::Folder(ResultsFolder::create(path)?)
        })
    }
}

/// What a retry may change: the files that every task gets, and the limit on its time.
pub fn equipment_of(bag: &mut Builtin) -> Result<(&mut Vec<Shipment>, &mut Option<Duration>)> {
    let launch = match bag {
        Builtin::Flow(flow) => return Ok((&mut flow.shipments, &mut flow.timeout)),
        Builtin::Sweep(sweep) => &mut sweep.launch,
        Builtin::Pairs(pairs) => &mut pairs.launch,
        Builtin::Fed(fed) => &mut fed.launch,
        _ => return Err(bad_input!("that job runs no programs, so it cannot be retried; submit it again")),
    };
    Ok((&mut launch.shipments, &mut launch.timeout))
}

impl Collector {
    /// `is_partial` if the job is still running, and only its ended tasks are wanted.
    pub fn new(bag: &Encoded, destination: Destination, job: Option<JobId>, is_partial: bool) -> Result<Self> {
        let (table, failures) = (TaskTable::new(bag, is_partial)?, Failures::default());
        Ok(Self { destination, table, failures, job, has_unfetched_files: false, rescued: None })
    }

    pub fn wants_files(&self) -> bool {
        matches!(self.destination, Destination::Folder(_))
    }

    pub fn has_taken_everything(&self) -> bool {
        !matches!(self.destination, Destination::Nowhere) && !self.has_unfetched_files
    }

    /// Where another machine may write the task's results, before it is added.
    pub fn folder_of(&self, task: TaskId) -> Option<PathBuf> {
        if let Destination::Folder(folder) = &self.destination { Some(folder.folder_of(task)) } else { None }
    }

    pub fn add(&mut self, task: &EndedTask) -> Result<()> {
        let (outcome, bag) = (&task.report.outcome, &self.table.bag);
        if let Some((cause, launch)) = outcome.failure.as_ref().zip(bag.launch()) {
            self.failures.add(task, cause, launch, &bag.row(task.report.task))?;
        }
        match &mut self.destination {
            Destination::Nowhere => return Ok(()),
            Destination::Folder(folder) => folder.add(task)?,
            Destination::Stream(output) => {
                task.stdout.write_to(output)?;
                if outcome.failure.is_none() && !task.stderr.is_empty() {
                    crate::progress::make_way();
                    let _ = task.stderr.write_to(&mut io::stderr());
                }
                self.has_unfetched_files |= task.report.pieces(true)[1].is_some();
                return if task.files.is_empty() { Ok(()) } else { self.rescue(task) };
            }
        }
        self.table.add(&task.report, &task.stdout, &task.stderr)
    }

    pub fn finish(mut self, status: &JobStatus) -> Result<()> {
        if self.wants_files() {
            self.table.pass_over(TaskId(status.tasks.total))?;
        }
        let without_answer = self.table.without_answer;
        match (self.destination, self.rescued, self.job) {
            (Destination::Folder(folder), ..) => folder.publish(self.table)?,
            (_, Some(rescued), _) => {
                say!("tasks wrote files and there was no -o DIR, so they are in {}", rescued.target().display());
                rescued.publish(self.table)?;
            }
            (_, _, Some(job)) if self.has_unfetched_files => {
                say!("tasks wrote files; `gleaner job fetch {job} -o DIR` gets them")
            }
            _ => {}
        }
        if without_answer > 0 {
            say!("{without_answer} finished tasks printed no JSON object for --collect");
        }
        self.failures.print();
        if let Some(job) = self.job.filter(|_| status.state == JobState::Failed) {
            say!(
                "`gleaner job retry {job}` runs the failed tasks again, with any --file, --python or --table that you have mended"
            );
        }
        Ok(())
    }

    /// For an interrupted job. What has ended is kept beside `-o`, which may hold a whole earlier result.
    pub fn set_aside(mut self, status: &JobStatus) -> Result<()> {
        let ended = status.tasks.finished + status.tasks.failed;
        let Destination::Folder(folder) = &mut self.destination else { return Ok(()) };
        if ended == 0 {
            return Ok(());
        }
        folder.divert()?;
        say!(
            "interrupted; the {ended} of {} tasks that had ended are in {}",
            status.tasks.total,
            folder.target().display()
        );
        self.finish(status)
    }

    fn rescue(&mut self, task: &EndedTask) -> Result<()> {
        if self.rescued.is_none() {
            let time = humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string().replace(':', "-");
            gleaner_core::create_private_folder(&machine::home()?)?;
            self.rescued = Some(ResultsFolder::create(&machine::home()?.join("files").join(time))?);
        }
        self.rescued.iter().try_for_each(|folder| folder.add(task))
    }
}
