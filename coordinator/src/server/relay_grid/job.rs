//! One sub-net as a job of a relay's grid, from its start to the result of the coordinator's task.

use super::{HeldBlock, RelayGrid, damaged};
use crate::server::grid::{Grid, State};
use anyhow::{Result, anyhow, bail, ensure};
use gleaner_core::{Answer, Data, Encoded, Hash, JobId, JobState, JobStatus, MemberId, Outcome, Part, Piece};
use gleaner_core::{Rules, Sequence, decode};
use gleaner_net::protocol::JobTitle;
use gleaner_scheduler::bags::{self, Returned};
use gleaner_scheduler::{BagRecords, NewJob, Stall};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// The coordinator gets the end of the logs of the last tasks.
const LOGGED_TASKS_MAX: u64 = 1000;
const LOG_BYTES_MAX: u64 = 1 << 20;

/// Dropping it cancels the job, and leaves nothing of it.
pub struct RelayJob {
    grid: Arc<Grid>,
    id: JobId,
    inputs: Vec<Arc<HeldBlock>>,
}

impl RelayGrid {
    /// It blocks.
    pub fn submit(&self, title: JobTitle, bag: Encoded, inputs: Vec<Arc<HeldBlock>>) -> Result<RelayJob> {
        let blocks: Vec<_> = inputs.iter().map(|input| input.block.clone()).collect();
        let opened = bags::open(&bag, &blocks, &BagRecords::default())?;
        // Users take fair turns here too, though they are no members.
        let submitter = Hash::of(title.submitter.as_bytes()).0.first_chunk().map_or(0, |it| u64::from_le_bytes(*it));
        let definition = NewJob {
            key: [0; 16],
            name: title.name,
            submitter: MemberId(submitter),
            submitter_name: title.submitter,
            bag,
            inputs: blocks,
            rules: Rules::default(),
            output: None,
        };
        let id = self.grid.update(|state| state.scheduler.submit_opened(definition, opened))?;
        Ok(RelayJob { grid: self.grid.clone(), id, inputs })
    }
}

impl RelayJob {
    /// Returns false once it has lacked suitable PCs for `patience`, and for as long as the work that would be lost.
    /// An error is a lack of disk, which the coordinator cannot foresee.
    pub async fn has_ended(&self, patience: Duration) -> Result<bool> {
        let (started, mut moved) = (Instant::now(), Instant::now());
        loop {
            let ended = self.grid.wait_for(|state| (!state.scheduler.is_running(self.id)).then_some(()));
            // On a full disk, no commit comes.
            let _ = tokio::time::timeout(STALL_CHECK_INTERVAL, ended).await;
            if !self.grid.read(|state| state.scheduler.is_running(self.id)) {
                return Ok(true);
            }
            match self.grid.read(|state| self.stall(state)) {
                None => moved = Instant::now(),
                Some(_) if moved.elapsed() < patience.max(moved - started) => {}
                Some(Stall { reason, is_for_disk: true }) => bail!(reason),
                Some(_) => return Ok(false),
            }
        }
    }

    /// The sections of each of the task's outputs, and its outcome. It blocks.
    /// The data can be read for as long as the job is kept.
    pub fn conclude(&self) -> Result<(Vec<Vec<Data>>, Outcome)> {
        let status = self.grid.read(|state| state.scheduler.status(self.id)).expect("only dropping forgets it");
        let (sections, text, failure) = match status.state {
            JobState::Finished => self.result().map(|(sections, tokens)| (sections, tokens, None))?,
            _ => {
                ensure!(!self.inputs.iter().any(|input| input.is_lost()), damaged());
                let reason = status.reason.clone().unwrap_or_default();
                let first_line = reason.lines().next().unwrap_or_default().to_owned();
                (vec![Data::default()], reason.into_bytes(), Some(first_line))
            }
        };
        let (log, microseconds) = (self.log(&status)?, (status.seconds * 1e6) as u64);
        let answer = Some(Answer { text, files: Vec::new(), counters: status.counters }.into());
        Ok((vec![sections, vec![log]], Outcome { failure, exit_status: None, microseconds, answer }))
    }

    fn stall(&self, state: &State) -> Option<Stall> {
        let full_disk = || Stall { reason: "the relay's disk is full".into(), is_for_disk: true };
        state.scheduler.stall(self.id).or_else(|| state.storage_fault.is_some().then(full_disk))
    }

    fn result(&self) -> Result<(Vec<Data>, Vec<u8>)> {
        let (mut head, mut pieces) = (None, Vec::new());
        for part in (0..).map_while(|part| self.grid.read(|state| state.scheduler.result_part(self.id, part))) {
            match part {
                Part::Bytes(bytes) => head = Some(decode(&bytes)?),
                Part::Piece(piece) => pieces.push(piece),
            }
        }
        let Returned { tokens, section_bytes } = head.ok_or_else(damaged)?;
        // The files are hashed afresh as they are sent, so damage would pass for their content.
        for block in BTreeSet::from_iter(pieces.iter().map(|piece| piece.block)) {
            ensure!(self.grid.examine(block)?, damaged());
        }
        if Piece::total_bytes(&pieces) != section_bytes.iter().sum::<u64>() {
            return Err(anyhow!("the sub-net's files are not of the sizes that its tokens give"));
        }
        Ok((self.grid.join(&pieces)?.split(&section_bytes), tokens))
    }

    fn log(&self, status: &JobStatus) -> Result<Data> {
        let first = (status.tasks.finished + status.tasks.failed).saturating_sub(LOGGED_TASKS_MAX);
        let reports = self.grid.read(|state| {
            let reports = state.scheduler.reports(self.id, Sequence::Arrival, first, |it| state.members.name_of(it));
            Vec::from_iter(reports.map(|(_, report)| report))
        });
        let mut log = Data::default();
        for report in reports {
            if let [.., Some(piece)] = report.pieces(false) {
                log.append(format!("-- {} on {}\n", report.kind, report.worker).into_bytes().into());
                log.append(self.grid.join(&[piece])?);
                log.end_line()?;
            }
        }
        Ok(log.slice(log.len().saturating_sub(LOG_BYTES_MAX)..log.len()))
    }
}

impl Drop for RelayJob {
    fn drop(&mut self) {
        let forgotten = self.grid.update(|state| {
            // It must not count against the next job. A result that still finds no room sets it again.
            state.storage_fault = None;
            state.forget(self.id)
        });
        tokio::spawn(self.grid.clone().release(forgotten));
    }
}
