//! A user's own bag. It is planned in their process, and their program is also the tasks' program.

mod on_grid;

use crate::budget::Budget;
use crate::cores::OwnCode;
use crate::embedded;
use crate::files::InputFiles;
use crate::planned::{EndedTask, PlannedJob, Venue};
use crate::programs::Shipper;
use crate::submit;
use anyhow::{Context, Result, anyhow, bail, ensure};
use gleaner_core::{Encoded, JobState, JobStatus, Needs, Rules, Sequence, decode, encode, machine};
use gleaner_parameters::Template;
use gleaner_scheduler::bags::{Builtin, Fed, Feed, Launch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::env;
use std::io::{Read, Write};

/// Set for the copy of the program that processes one task.
const TASK_VARIABLE: &str = "GLEANER_BAG_TASK";
/// Enough to keep a core busy, and few enough that new tasks reflect recent results.
const TASKS_AHEAD_PER_CORE: usize = 4;

/// The four procedures of a bag of tasks. Three run in your process, one at a time. `process` runs anywhere.
///
/// The bag's own value is its whole state. On a grid it is stored with each batch of new tasks, so keep it small.
pub trait Bag: Serialize + DeserializeOwned {
    /// All that [`Bag::process`] needs, since it cannot see the bag.
    type Task: Serialize + DeserializeOwned;
    /// What [`Bag::process`] makes of a task.
    type Output: Serialize + DeserializeOwned;

    /// Whether a task can be made now. The job ends when this is false and no task is out.
    fn has_task(&self) -> bool;

    /// Called only after [`Bag::has_task`].
    fn make_task(&mut self) -> Self::Task;

    /// It may run more than once for a task. On a grid it runs in a sandbox, with no network and none of your files.
    /// A panic fails the job.
    fn process(task: &Self::Task) -> Self::Output;

    /// Called exactly once for each task, in the order in which they end.
    fn accept(&mut self, task: Self::Task, output: Self::Output);
}

/// Runs a bag to its end and returns it: on the grid that `gleaner login` chose, or else on this machine.
///
/// On a grid, workers run this same program to process each task, and there this function does not return.
/// So call it first thing in `main`, and read arguments and files only inside `new_bag`.
///
/// `GLEANER_LOCAL=1` keeps the job on this machine. `GLEANER_RESUME=ID` takes up a job whose program was stopped.
pub fn run<B: Bag>(new_bag: impl FnOnce() -> B) -> Result<B> {
    if env::var_os(TASK_VARIABLE).is_some() {
        let mut task = Vec::new();
        std::io::stdin().read_to_end(&mut task)?;
        std::io::stdout().write_all(&process::<B>(&task)?)?;
        std::io::stdout().flush()?;
        std::process::exit(0);
    }
    if env::var_os("GLEANER_LOCAL").is_some() || submit::credentials()?.is_none() {
        return run_here(new_bag());
    }
    on_grid::run(new_bag)
}

/// Runs a bag to its end on this machine's cores, and returns it.
pub fn run_here<B: Bag>(bag: B) -> Result<B> {
    let (mut planner, budget) = (Planner::new(bag), Budget::new(None, machine::cores()));
    let (job, _files) = planned(Venue::Embedded)?;
    let status = embedded::run(job, &budget, OwnCode::Program(process::<B>), None, |engine, _| {
        loop {
            let feed = planner.next_feed(TASKS_AHEAD_PER_CORE * usize::from(budget.threads), false);
            engine.tell(feed.into())?;
            let ended = engine.take_tasks(Sequence::Arrival, planner.position);
            if ended.is_empty() {
                return Ok(());
            }
            ended.iter().try_for_each(|task| planner.accept(task))?;
        }
    })?;
    planner.into_bag(&status)
}

#[derive(Serialize, Deserialize)]
struct Planner<B> {
    bag: B,
    /// The tasks that have been made and not accepted.
    out: BTreeMap<u64, Vec<u8>>,
    made: u64,
    feeds: u64,
    /// How many results have been accepted.
    position: u64,
}

impl<B: Bag> Planner<B> {
    fn new(bag: B) -> Self {
        Self { bag, out: BTreeMap::new(), made: 0, feeds: 0, position: 0 }
    }

    fn next_feed(&mut self, out_max: usize, is_durable: bool) -> Feed {
        let mut tasks = Vec::new();
        while self.out.len() < out_max && self.bag.has_task() {
            let task = encode(&self.bag.make_task());
            self.out.insert(self.made, task.clone());
            self.made += 1;
            tasks.push(task);
        }
        self.feeds += 1;
        Feed {
            number: self.feeds - 1,
            tasks,
            planner: is_durable.then(|| Encoded::new(self)),
            is_last: self.out.is_empty(),
        }
    }

    fn accept(&mut self, ended: &EndedTask) -> Result<()> {
        if let Some(cause) = &ended.report.outcome.failure {
            let stderr = ended.stderr.read(0..ended.stderr.len())?;
            bail!("a task failed on {}: {cause}\n{}", ended.report.worker, String::from_utf8_lossy(&stderr).trim_end());
        }
        let printed = ended.stdout.read(0..ended.stdout.len())?;
        let output = printed
            .split_last_chunk()
            .and_then(|(rest, length)| rest.get(rest.len().checked_sub(u64::from_le_bytes(*length) as usize)?..));
        let task = self.out.remove(&ended.report.task.0).context("a result came for a task that is not out")?;
        self.bag.accept(
            decode(&task)?,
            decode(output.context("a task ended without a result; call gleaner::run first in main")?)?,
        );
        self.position = ended.next_position;
        Ok(())
    }

    fn into_bag(self, status: &JobStatus) -> Result<B> {
        ensure!(
            status.state == JobState::Finished,
            "job {} {}: {}",
            status.id,
            status.state,
            status.reason.as_deref().unwrap_or("it did not finish")
        );
        Ok(self.bag)
    }
}

/// The output is followed by its length, so that it can be found after anything that `process` prints.
fn process<B: Bag>(task: &[u8]) -> Result<Vec<u8>> {
    let output = std::panic::catch_unwind(|| decode(task).map(|task| encode(&B::process(&task))));
    let mut output = output.map_err(|_| anyhow!("a task panicked"))??;
    output.extend((output.len() as u64).to_le_bytes());
    Ok(output)
}

fn planned(venue: Venue) -> Result<(PlannedJob, InputFiles)> {
    let (program, mut shipper) = (env::current_exe()?, Shipper::new(venue, 0));
    shipper.ship_as(vec!["program".into()], &program, None, false)?;
    let launch = Launch {
        command: Template::literal("./program".into()),
        environment: vec![(TASK_VARIABLE.into(), Template::literal("1".into()))],
        shipments: shipper.shipments(),
        timeout: None,
        collects_answers: false,
    };
    let needs = Needs { platforms: vec![machine::platform()], runs_programs: true, ..Needs::default() };
    let (name, bag) =
        (program.file_name().unwrap_or_default().display().to_string(), Encoded::new(&Builtin::Fed(Fed { launch })));
    Ok(shipper.into_job(name, bag, Rules { needs, ..Rules::default() }))
}
