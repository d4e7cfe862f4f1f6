//! What submitters ask of the coordinator. Each sees only their own jobs; an admin sees all.

use super::call::Call;
use super::caller::Caller;
use crate::server::audit::Action;
use crate::server::door::allowance::total_bytes;
use crate::server::grid::State;
use crate::server::members::Member;
use crate::server::storage::transfer::receive_block;
use anyhow::{Result, ensure};
use gleaner_core::{Block, JobId, JobState, JobStatus, Part};
use gleaner_net::{Damaged, Refusal};
use gleaner_scheduler::NewJob;
use std::time::Duration;

/// The least time between two reports of progress.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

impl Call {
    pub async fn upload(&mut self, block: Block) -> Result<()> {
        ensure!(block.section_bytes.len() <= Block::SECTIONS_MAX, "the block has too many sections");
        let member = self.member.id;
        if self.grid.read(|state| state.catalog.uploaded(member, block.id).is_some()) {
            return self.acknowledge(&false).await;
        }
        let allowance = self.allowance.clone();
        let _lane = allowance.lane(0, u64::MAX).await;
        let _arriving = self.grid.admit_upload(member, &allowance.upload_bytes, total_bytes(&*block.section_bytes))?;
        let mut file = self.grid.make_room(&block.section_bytes)?;
        self.stream.sender.answer(&true).await?;
        ensure!(
            receive_block(&mut self.stream.receiver, &block.section_bytes, &mut file, None).await? == block,
            Damaged
        );
        self.grid.keep_upload(member, file, block);
        self.acknowledge(&()).await
    }

    pub async fn watch(&mut self, job: JobId) -> Result<()> {
        let mut sent: Option<JobStatus> = None;
        loop {
            let is_news = |now: &JobStatus| {
                sent.as_ref().is_none_or(|sent| JobStatus { seconds: sent.seconds, ..now.clone() } != *sent)
            };
            let news =
                |state: &State| Some(status(state, &self.member, job)).filter(|now| now.as_ref().map_or(true, is_news));
            let status = self.grid.wait_for(news).await?;
            self.stream.sender.answer(&status).await?;
            if status.state != JobState::Running {
                return Ok(());
            }
            sent = Some(status);
            let ended = self.grid.wait_for(|state| (!state.scheduler.is_running(job)).then_some(()));
            let _ = tokio::time::timeout(WATCH_INTERVAL, ended).await;
        }
    }

    pub async fn fetch_result(&mut self, job: JobId, part: u32) -> Result<()> {
        self.grid.read(|state| status(state, &self.member, job))?;
        self.caller().record_download(job);
        let part_or_end = |state: &State| {
            let part = state.scheduler.result_part(job, part);
            (part.is_some() || !state.scheduler.is_running(job)).then_some(part)
        };
        let part = self.grid.wait_for(part_or_end).await;
        self.stream.sender.answer(&part).await?;
        if let Some(Part::Piece(piece)) = part {
            self.grid.send_pieces(&mut self.stream.sender, &[piece]).await?;
            self.grid.done_with(&[piece]);
        }
        Ok(())
    }
}

impl Caller {
    pub fn jobs(&self) -> Vec<JobStatus> {
        let mut jobs = Vec::from_iter(self.search_jobs(None, |_| true));
        jobs.reverse();
        jobs
    }

    /// Newest first.
    pub fn search_jobs(
        &self,
        before: Option<JobId>,
        is_wanted: impl Fn(&NewJob) -> bool,
    ) -> impl Iterator<Item = JobStatus> {
        self.grid.find_jobs(before, move |state, id, job| {
            (self.member.sees_jobs_of(job.submitter) && is_wanted(job)).then(|| status(state, &self.member, id).ok())?
        })
    }

    pub fn cancel(&self, job: JobId) -> Result<JobStatus, Refusal> {
        self.grid.update(|state| {
            let before = status(state, &self.member, job)?;
            if before.state == JobState::Running {
                self.record(state, Action::Cancel, &format!("job {job}"), &format!("of {}", before.submitter));
            }
            state.scheduler.cancel(job);
            status(state, &self.member, job)
        })
    }

    pub fn forget(&self, job: JobId) -> Result<(), Refusal> {
        let forgotten = self.grid.update(|state| {
            let before = status(state, &self.member, job)?;
            if before.state == JobState::Running {
                return Err(Refusal::BadRequest(format!("job {job} is running; `gleaner job cancel {job}` stops it")));
            }
            self.record(state, Action::Forget, &format!("job {job}"), &format!("of {}", before.submitter));
            Ok(state.forget(job))
        })?;
        tokio::spawn(self.grid.clone().release(forgotten));
        Ok(())
    }
}

/// Not even an admin runs anything in another's name.
pub fn require_own(state: &State, member: &Member, job: JobId) -> Result<()> {
    status(state, member, job)?;
    ensure!(is_own(state, member, job), "only the submitter of job {job} can do that");
    Ok(())
}

fn is_own(state: &State, member: &Member, job: JobId) -> bool {
    state.scheduler.definition(job).is_some_and(|(definition, _)| definition.submitter == member.id)
}

pub fn running_jobs(state: &State, member: &Member) -> impl Iterator<Item = JobId> {
    state.scheduler.running_jobs().filter(|job| is_visible(state, member, *job))
}

fn is_visible(state: &State, member: &Member, job: JobId) -> bool {
    state.scheduler.definition(job).is_some_and(|(definition, _)| member.sees_jobs_of(definition.submitter))
}

/// Someone else's job looks just like one that does not exist.
pub fn status(state: &State, member: &Member, job: JobId) -> Result<JobStatus, Refusal> {
    let mut status = (state.scheduler.status(job).filter(|_| is_visible(state, member, job)))
        .ok_or_else(|| Refusal::BadRequest(format!("you have no job {job}; see `gleaner jobs`")))?;
    // Or an admin's `job fetch` would write wherever the submitter chose.
    status.output.take_if(|_| !is_own(state, member, job));
    state.expiry.describe(&state.scheduler, &mut status);
    if status.state == JobState::Running {
        // A job may wait only because a full disk holds up other jobs' tasks.
        let reasons = [state.storage_fault.clone(), status.reason.take()];
        status.reason = reasons.into_iter().flatten().reduce(|fault, reason| format!("{fault}; also, {reason}"));
    }
    Ok(status)
}
