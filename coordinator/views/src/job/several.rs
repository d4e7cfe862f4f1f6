//! Many tasks at once, so that the job's description is decoded only once.

use super::{Draft, LogEnd, LogPlace, TaskDetails};
use anyhow::Result;
use gleaner_core::{JobId, TaskId, WorkerId};
use gleaner_scheduler::Scheduler;

pub fn several_tasks(
    scheduler: &Scheduler,
    job: JobId,
    tasks: impl IntoIterator<Item = TaskId>,
    name: impl Fn(WorkerId) -> String,
) -> Option<Draft<Vec<TaskDetails>>> {
    let bag = scheduler.definition(job)?.0.bag.clone();
    Some(Draft { view: tasks.into_iter().map(|task| TaskDetails::begin(scheduler, job, task, &name)).collect(), bag })
}

impl Draft<Vec<TaskDetails>> {
    /// `read` gives `None` for a log that it does not have.
    pub fn finish(mut self, mut read: impl FnMut(LogPlace) -> Option<LogEnd>) -> Result<Vec<TaskDetails>> {
        let bag = self.bag.decode()?;
        self.view.iter_mut().for_each(|task| task.complete(&bag, &mut read));
        Ok(self.view)
    }
}
