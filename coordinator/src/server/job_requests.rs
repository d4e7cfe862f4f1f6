//! What submitters ask of the coordinator. Each sees only their own jobs; an admin sees all.

use super::caller::Caller;
use super::connections::{Call, printable};
use super::grid::State;
use super::members::Member;
use super::store::receive_block;
use anyhow::{Result, ensure};
use gleaner_core::{Block, JobId, JobState, JobStatus, Part};
use gleaner_net::protocol::{Role, Submission, Submitted};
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
    pub fn submit(&self, submission: Submission) -> Result<Submitted> {
        self.grid.update(|state| submit(state, &self.member, submission))
    }

    pub fn jobs(&self) -> Vec<JobStatus> {
        self.grid.read(|state| {
            visible_jobs(state, &self.member).filter_map(|(job, _)| status(state, &self.member, job).ok()).collect()
        })
    }

    pub fn cancel(&self, job: JobId) -> Result<JobStatus, Refusal> {
        self.grid.update(|state| {
            status(state, &self.member, job)?;
            state.scheduler.cancel(job);
            status(state, &self.member, job)
        })
    }

    pub fn forget(&self, job: JobId) -> Result<(), Refusal> {
        self.grid.update(|state| {
            if status(state, &self.member, job)?.state == JobState::Running {
                return Err(Refusal::BadRequest(format!("job {job} is running; `gleaner job cancel {job}` stops it")));
            }
            state.scheduler.forget(job);
            Ok(())
        })
    }
}

fn submit(state: &mut State, member: &Member, submission: Submission) -> Result<Submitted> {
    let Submission { key, name, bag, inputs: ids, rules, retries_job, output } = submission;
    if let Some((job, _)) = state.scheduler.jobs().rfind(|(_, job)| job.key == key && job.submitter == member.id) {
        return Ok(Submitted::Job(job));
    }
    let uploaded: Vec<Option<Block>> = ids.iter().map(|id| state.catalog.uploaded(member.id, *id).cloned()).collect();
    let Some(inputs) = uploaded.iter().cloned().collect() else {
        return Ok(Submitted::Missing((0..ids.len()).filter(|&place| uploaded[place].is_none()).collect()));
    };
    let (name, submitter, submitter_name) = (printable(&name), member.id, member.name.clone());
    let job = match retries_job {
        Some(job) => {
            require_own(state, member, job)?;
            state.scheduler.retry(job, key, bag, inputs).map(|()| job)
        }
        None => state.scheduler.submit(NewJob { key, name, submitter, submitter_name, bag, inputs, rules, output }),
    };
    let job = job.map_err(|error| Refusal::BadRequest(format!("{error:#}")))?;
    ids.into_iter().for_each(|id| state.catalog.end_upload(member.id, id));
    tracing::info!("job {job} submitted by {}", member.name);
    Ok(Submitted::Job(job))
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

pub fn visible_jobs<'a>(state: &'a State, member: &'a Member) -> impl DoubleEndedIterator<Item = (JobId, &'a NewJob)> {
    state.scheduler.jobs().filter(|(_, job)| may_see(member, job))
}

fn may_see(member: &Member, job: &NewJob) -> bool {
    job.submitter == member.id || member.role == Role::Admin
}

/// Someone else's job looks just like one that does not exist.
pub fn status(state: &State, member: &Member, job: JobId) -> Result<JobStatus, Refusal> {
    let is_visible = state.scheduler.definition(job).is_some_and(|(definition, _)| may_see(member, definition));
    let mut status = (state.scheduler.status(job).filter(|_| is_visible))
        .ok_or_else(|| Refusal::BadRequest(format!("you have no job {job}; see `gleaner jobs`")))?;
    // Or an admin's `job fetch` would write wherever the submitter chose.
    status.output.take_if(|_| !is_own(state, member, job));
    if status.state == JobState::Running {
        status.reason = status.reason.or_else(|| state.storage_fault.clone());
    }
    Ok(status)
}
