//! Taking ended tasks, in order, to standard output or to a folder.

use super::failures::Failures;
use super::results_folder::ResultsFolder;
use crate::files::{Output, is_standard_stream};
use crate::planned::EndedTask;
use anyhow::Result;
use gleaner_core::units::MIB;
use gleaner_core::{Encoded, JobId, JobState, JobStatus, TaskId, bad_input, machine, say};
use gleaner_parameters::{ResultRow, ResultsTable};
use gleaner_scheduler::bags::{Builtin, Launch, Shipment};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An answer is looked for in this much of the end of what a task printed.
const ANSWER_BYTES_MAX: u64 = MIB;

pub enum Destination {
    Stream(Output),
    Folder(ResultsFolder),
    /// Only the summary of failures is wanted.
    Nowhere,
}

pub struct Collector {
    bag: Builtin,
    destination: Destination,
    table: ResultsTable,
    /// The first task that has no row yet.
    next: TaskId,
    /// The states of the rows that are passed over.
    absent_state: &'static str,
    failures: Failures,
    without_answer: u64,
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
    match bag {
        Builtin::Flow(flow) => Ok((&mut flow.shipments, &mut flow.timeout)),
        other => launch_of(other).map(|launch| (&mut launch.shipments, &mut launch.timeout)),
    }
}

fn launch_of(bag: &mut Builtin) -> Result<&mut Launch> {
    match bag {
        Builtin::Sweep(sweep) => Ok(&mut sweep.launch),
        Builtin::Pairs(pairs) => Ok(&mut pairs.launch),
        Builtin::Fed(fed) => Ok(&mut fed.launch),
        _ => Err(bad_input!("that job runs no programs")),
    }
}

impl Collector {
    /// `is_partial` if the job is still running, and only its ended tasks are wanted.
    pub fn new(bag: &Encoded, destination: Destination, job: Option<JobId>, is_partial: bool) -> Result<Self> {
        let bag: Builtin = bag.decode()?;
        let table = ResultsTable::new(&columns(&bag), &machine::scratch_folder())?;
        let (absent_state, failures) = (if is_partial { "pending" } else { "cancelled" }, Failures::default());
        Ok(Self {
            bag,
            destination,
            table,
            next: TaskId(0),
            absent_state,
            failures,
            without_answer: 0,
            job,
            has_unfetched_files: false,
            rescued: None,
        })
    }

    pub fn wants_files(&self) -> bool {
        matches!(self.destination, Destination::Folder(_))
    }

    /// Where another machine may write the task's results, before it is added.
    pub fn folder_of(&self, task: TaskId) -> Option<PathBuf> {
        if let Destination::Folder(folder) = &self.destination { Some(folder.folder_of(task)) } else { None }
    }

    pub fn add(&mut self, task: &EndedTask) -> Result<()> {
        let (id, outcome) = (task.report.task, &task.report.outcome);
        let parameters = row(&self.bag, id);
        if let Some(cause) = &outcome.failure {
            self.failures.add(task, cause, launch_of(&mut self.bag)?, &parameters)?;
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
        self.pass_over(id)?;
        let wants_answer = launch_of(&mut self.bag)?.collects_answers && outcome.failure.is_none();
        let answer = wants_answer
            .then(|| task.stdout.read(task.stdout.len().saturating_sub(ANSWER_BYTES_MAX)..task.stdout.len()));
        let answer = answer.transpose()?;
        let has_answer = self.table.add(&ResultRow {
            id: Launch::number(id),
            parameters: &parameters,
            state: if outcome.failure.is_some() { "failed" } else { "finished" },
            exit_status: outcome.exit_status,
            seconds: Some(outcome.microseconds as f64 / 1e6),
            worker: &task.report.worker,
            cause: outcome.failure.as_deref().unwrap_or_default(),
            stdout: answer.as_deref(),
        })?;
        self.without_answer += u64::from(!has_answer);
        self.next = TaskId(id.0 + 1);
        Ok(())
    }

    pub fn finish(mut self, status: &JobStatus) -> Result<()> {
        if self.wants_files() {
            self.pass_over(TaskId(status.tasks.total))?;
        }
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
        if self.without_answer > 0 {
            say!("{} finished tasks printed no JSON object for --collect", self.without_answer);
        }
        self.failures.print();
        if let Some(job) = self.job.filter(|_| status.state == JobState::Failed) {
            say!("`gleaner job retry {job}` runs the failed tasks again, with any --file that you have mended");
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

    /// Adds the rows of tasks that have not ended.
    fn pass_over(&mut self, end: TaskId) -> Result<()> {
        for id in (self.next.0..end.0).map(TaskId) {
            let (parameters, state) = (&row(&self.bag, id), self.absent_state);
            let (exit_status, seconds, stdout) = (None, None, None);
            self.table.add(&ResultRow {
                id: Launch::number(id),
                parameters,
                state,
                exit_status,
                seconds,
                worker: "",
                cause: "",
                stdout,
            })?;
        }
        Ok(())
    }
}

fn columns(bag: &Builtin) -> Vec<String> {
    match bag {
        Builtin::Sweep(sweep) => sweep.parameters.columns(),
        Builtin::Pairs(_) => gleaner_scheduler::bags::Pairs::COLUMNS.map(String::from).into(),
        _ => Vec::new(),
    }
}

fn row(bag: &Builtin, task: TaskId) -> Vec<String> {
    match bag {
        Builtin::Sweep(sweep) => sweep.parameters.row(task.0),
        Builtin::Pairs(pairs) => pairs.row(task),
        _ => Vec::new(),
    }
}
