//! Making a job. Its bag is opened outside the coordinator's lock, since that can take seconds.

use super::caller::Caller;
use super::jobs::require_own;
use crate::server::audit::{Action, describe_command};
use crate::server::grid::State;
use crate::server::printable::printable;
use crate::server::storage::quotas::distinct_bytes;
use anyhow::{Result, ensure};
use gleaner_core::{Block, BlockId, encode};
use gleaner_net::Refusal;
use gleaner_net::protocol::{Submission, Submitted};
use gleaner_scheduler::{NewJob, bags};

const INPUTS_MAX: usize = 1_000_000;
/// A job's record has the size of each.
const INPUT_SECTIONS_MAX: usize = 64_000_000;
const INPUTS_PER_LOCK_MAX: usize = 10_000;
/// Its rules, and the path of its output.
const SETTINGS_BYTES_MAX: usize = 64 << 10;

impl Caller {
    /// It blocks. One member's retries must take turns, since each builds on the job as the last has left it.
    pub fn submit(&self, submission: Submission) -> Result<Submitted> {
        let Submission { key, name, bag, inputs: ids, rules, retries_job, output } = submission;
        let submitter = self.member.id;
        ensure!(encode(&(&rules, &output)).len() <= SETTINGS_BYTES_MAX, bad("a job's options are larger than 64 KiB"));
        ensure!(ids.len() <= INPUTS_MAX, too_many_inputs());
        if let Some(job) = self.grid.read(|state| state.job_with_key(submitter, key)) {
            return Ok(Submitted::Job(job));
        }
        let new_inputs = match self.uploads(&ids) {
            Ok(inputs) => inputs,
            Err(missing) => return Ok(Submitted::Missing(missing)),
        };
        let (mut inputs, records) = self.grid.update(|state| {
            retries_job.iter().try_for_each(|job| require_own(state, &self.member, *job))?;
            state.admit_job(submitter, retries_job.is_none())?;
            let basis = retries_job.map(|job| state.scheduler.basis_of_retry(job));
            anyhow::Ok(basis.transpose().map_err(bad)?.unwrap_or_default())
        })?;
        inputs.extend(new_inputs.iter().cloned());
        let sections: usize = inputs.iter().map(|input| input.section_bytes.len()).sum();
        ensure!(inputs.len() <= INPUTS_MAX && sections <= INPUT_SECTIONS_MAX, too_many_inputs());
        let bag = if retries_job.is_none() { bags::with_relays(bag, || self.relay_names()).map_err(bad)? } else { bag };
        let (opened, input_bytes) = (bags::open_sent(&bag, &inputs, &records).map_err(bad)?, distinct_bytes(&inputs));
        let command = describe_command(&bag);

        self.grid.update(|state| {
            // Any of this may have changed meanwhile.
            if let Some(job) = state.job_with_key(submitter, key) {
                return Ok(Submitted::Job(job));
            }
            let missing = self.missing(state, &ids);
            if !missing.is_empty() {
                return Ok(Submitted::Missing(missing));
            }
            state.admit_job(submitter, retries_job.is_none())?;
            let (name, submitter_name) = (printable(&name), self.member.name.clone());
            let job = match retries_job {
                Some(job) => state.scheduler.retry_opened(job, key, bag, new_inputs, opened).map(|()| job),
                None => {
                    let definition = NewJob { key, name, submitter, submitter_name, bag, inputs, rules, output };
                    state.scheduler.submit_opened(definition, opened)
                }
            };
            let job = job.map_err(bad)?;
            state.quotas.note_job(submitter, job, key, input_bytes);
            for id in ids {
                state.catalog.end_upload(submitter, id);
                state.quotas.end_upload(submitter, id);
            }
            let action = if retries_job.is_some() { Action::Retry } else { Action::Submit };
            self.record(state, action, &format!("job {job}"), &command);
            Ok(Submitted::Job(job))
        })
    }

    fn relay_names(&self) -> Vec<String> {
        self.relays().into_iter().filter(|relay| relay.state != "revoked").map(|relay| relay.name).collect()
    }

    /// The blocks, or else the places of those that this member has not uploaded.
    fn uploads(&self, ids: &[BlockId]) -> Result<Vec<Block>, Vec<usize>> {
        let mut found = Vec::new();
        for ids in ids.chunks(INPUTS_PER_LOCK_MAX) {
            self.grid.read_in_turn(|state| {
                found.extend(ids.iter().map(|id| state.catalog.uploaded(self.member.id, *id).cloned()));
            });
        }
        let missing: Vec<usize> = (0..ids.len()).filter(|&place| found[place].is_none()).collect();
        found.into_iter().collect::<Option<_>>().ok_or(missing)
    }

    fn missing(&self, state: &State, ids: &[BlockId]) -> Vec<usize> {
        (0..ids.len()).filter(|&place| state.catalog.uploaded(self.member.id, ids[place]).is_none()).collect()
    }
}

fn bad(cause: impl std::fmt::Display) -> Refusal {
    Refusal::BadRequest(format!("{cause:#}"))
}

fn too_many_inputs() -> Refusal {
    bad(format!("a job has at most {INPUTS_MAX} blocks of input, with {INPUT_SECTIONS_MAX} sections in all"))
}
