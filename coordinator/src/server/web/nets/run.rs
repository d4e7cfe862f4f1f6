//! Submitting a net that came from a browser.

use super::SentNet;
use crate::budget::Budget;
use crate::commands::{Workflow, job_name};
use crate::planned::{PlannedJob, Venue};
use crate::programs::{SentFiles, Shipper};
use crate::server::requests::caller::Caller;
use anyhow::{Result, bail};
use gleaner_core::units::{MIB, show_size};
use gleaner_core::{BadInput, JobId, Rules, bad_input};
use gleaner_net::protocol::{Submission, Submitted};
use gleaner_net::random_bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const INPUTS_MAX: usize = 10_000;
const NOTES_MAX: usize = 20;
/// A file is stored again each time that it is named.
const STORED_BYTES_MAX: u64 = 256 * MIB;
/// Planning holds only small files in memory, but this also sets the size of a sort's chunks.
const BUDGET_BYTES: u64 = 512 * MIB;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NetRun {
    net: SentNet,
    /// Each is `NAME=VALUE`, as for `flow run --input`. A path names one of the net's files, or a folder of them.
    #[serde(default)]
    inputs: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct NetStarted {
    job: JobId,
    /// The first of the warnings that `flow run` would print.
    notes: Vec<String>,
}

impl NetRun {
    pub fn submit(self, caller: &Caller) -> Result<NetStarted> {
        if self.inputs.len() > INPUTS_MAX {
            return Err(bad_input!("a net can be given at most {INPUTS_MAX} inputs here: use `gleaner flow run`"));
        }
        let folder = self.net.into_folder()?;
        let name = job_name("flow", &[folder.net_name().into()]);
        let workflow = Workflow::compile(folder.sources()?, self.inputs)?;
        let mut shipper = Shipper::new(Venue::Grid, 0);
        shipper.sent = Some(SentFiles::write(folder)?);
        let bag = workflow.plan(&mut shipper, None, &Budget::new(Some(BUDGET_BYTES), 1));
        let mut sent = shipper.sent.take().expect("it was set above");
        let bag = bag.map_err(|error| match error.is::<BadInput>() {
            true => bad_input!("{}", sent.as_sent(&format!("{error:#}"))),
            false => error,
        })?;
        let job = store_and_submit(caller, shipper.into_job(name, bag, Rules::default()).0)?;
        sent.notes.truncate(NOTES_MAX);
        Ok(NetStarted { job, notes: sent.notes })
    }
}

fn store_and_submit(caller: &Caller, job: PlannedJob) -> Result<JobId> {
    if job.input_bytes() > STORED_BYTES_MAX {
        let limit = show_size(STORED_BYTES_MAX);
        return Err(bad_input!("the net names more than {limit} of files: use `gleaner flow run`"));
    }
    let inputs = job.inputs.iter().map(|sections| caller.store(sections)).collect::<Result<_>>()?;
    let PlannedJob { name, bag, rules, .. } = job;
    let submission = Submission { key: random_bytes(), name, bag, inputs, rules, retries_job: None, output: None };
    match caller.submit(submission)? {
        Submitted::Job(job) => Ok(job),
        Submitted::Missing(_) => bail!("another job of yours took the same files at that moment; try again"),
    }
}
