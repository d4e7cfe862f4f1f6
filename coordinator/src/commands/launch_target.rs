//! Where a job command puts its result.

use crate::delivery::Delivery;
use crate::files::{InputFiles, Output};
use crate::interrupt;
use crate::planned::PlannedJob;
use crate::programs::{Collector, Destination};
use crate::site::Consumer;
use anyhow::Result;
use gleaner_core::{JobState, JobStatus};

/// It is opened before the work, to find a bad path early.
pub enum Target {
    /// A result that is no larger than the job's inputs, so that its room can be claimed.
    Joined(Output),
    Parts(Delivery),
    PerTask(Destination),
}

pub(super) enum OpenTarget {
    Parts(Delivery),
    PerTask(Destination),
}

impl Target {
    pub(super) fn make_room(self, job: &PlannedJob) -> Result<OpenTarget> {
        Ok(match self {
            Self::Joined(mut output) => {
                output.expect_bytes(job.input_bytes())?;
                OpenTarget::Parts(Delivery::Joined(output))
            }
            Self::Parts(delivery) => OpenTarget::Parts(delivery),
            Self::PerTask(destination) => OpenTarget::PerTask(destination),
        })
    }
}

impl OpenTarget {
    /// Returns how the job ended, and whether an interrupt has kept its result from being published.
    pub(super) fn fill(
        self,
        job: PlannedJob,
        files: &InputFiles,
        run: impl FnOnce(PlannedJob, Consumer) -> Result<JobStatus>,
    ) -> Result<(JobStatus, bool)> {
        match self {
            Self::Parts(mut delivery) => {
                let status = run(job, Consumer::Parts(&mut delivery))?;
                let was_interrupted = interrupt::is_requested();
                files.confirm_unchanged()?;
                if status.state == JobState::Finished && !was_interrupted {
                    delivery.publish(&status)?;
                }
                Ok((status, was_interrupted))
            }
            Self::PerTask(destination) => {
                let mut collector = Collector::new(&job.bag, destination, None, false)?;
                if collector.wants_files() {
                    interrupt::arrangements().winds_down = true;
                }
                let status = run(job, Consumer::Tasks(&mut collector))?;
                let was_interrupted = interrupt::is_requested();
                if was_interrupted { collector.set_aside(&status) } else { collector.finish(&status) }?;
                Ok((status, was_interrupted))
            }
        }
    }
}
