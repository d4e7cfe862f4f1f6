//! Reading what a job has left on the coordinator's disk. All of it blocks.

use crate::server::grid::Grid;
use anyhow::{Context, Result, bail, ensure};
use gleaner_core::{Data, JobId, JobState, JobStatus, Part, Piece, Sequence, TaskReport};
use gleaner_views::job::{LogEnd, LogPlace, Stream};
use std::io::{self, Read};

const REPORTS_PER_LOCK: usize = 256;

/// The parts of a result, as if joined.
pub struct PartsReader<'a> {
    grid: &'a Grid,
    job: JobId,
    parts: std::ops::Range<u32>,
    current: Box<dyn Read>,
}

impl Grid {
    /// Hashes it first, so that no damaged byte is ever sent.
    pub(super) fn verified(&self, piece: Option<Piece>) -> Result<Data> {
        let Some(piece) = piece else { return Ok(Data::default()) };
        let stored =
            self.read(|state| state.catalog.get(piece.block).cloned()).context("part of it has been deleted")?;
        let data = self.files.section(&stored, piece.section);
        let is_intact = || io::Result::Ok(data.hash()? == self.files.section_hash(&stored, piece.section)?);
        if !is_intact().unwrap_or(false) && !self.examine(piece.block)? {
            bail!("part of it is damaged or missing on the coordinator's disk");
        }
        Ok(data)
    }

    pub(super) fn part(&self, job: JobId, number: u32) -> Result<Part> {
        self.read(|state| state.scheduler.result_part(job, number)).context("part of the result is gone")
    }

    pub(super) fn part_content(&self, job: JobId, number: u32) -> Result<Data> {
        match self.part(job, number)? {
            Part::Piece(piece) => self.verified(Some(piece)),
            Part::Bytes(bytes) => Ok(bytes.into()),
        }
    }

    /// Goes through the tasks that have ended. It fails if the job is forgotten or tried again meanwhile.
    pub(super) fn for_each_ended(
        &self,
        before: &JobStatus,
        mut take: impl FnMut(&TaskReport) -> Result<()>,
    ) -> Result<()> {
        let mut from = 0;
        loop {
            let batch: Vec<(u64, TaskReport)> = self.read(|state| {
                let now = state.scheduler.status(before.id).context("the job has been forgotten")?;
                let is_unchanged = (now.state, now.tasks) == (before.state, before.tasks);
                ensure!(is_unchanged || before.state == JobState::Running, "the job is being tried again");
                let name = |worker| state.members.name_of(worker);
                Ok(state.scheduler.reports(before.id, Sequence::SoFar, from, name).take(REPORTS_PER_LOCK).collect())
            })?;
            let Some((next, _)) = batch.last() else { return Ok(()) };
            from = *next;
            batch.iter().try_for_each(|(_, report)| take(report))?;
        }
    }

    /// It is only looked at, so a log of any size is not hashed for the sake of its end.
    pub fn log_end(&self, place: LogPlace) -> Option<LogEnd> {
        if let Some(attempt) = place.attempt {
            let tails = self.read(|state| state.printed.get(&attempt).cloned()).unwrap_or_default();
            return Some(LogEnd::new(if place.stream == Stream::Stdout { &tails.stdout } else { &tails.stderr }, None));
        }
        crate::programs::end_of_log(&self.join(&[place.piece?]).ok()?)
    }
}

impl<'a> PartsReader<'a> {
    pub fn new(grid: &'a Grid, job: JobId, parts: u32) -> Self {
        Self { grid, job, parts: 0..parts, current: Box::new(io::empty()) }
    }
}

impl Read for PartsReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            let Some(next) = (count == 0 && !buffer.is_empty()).then(|| self.parts.next()).flatten() else {
                return Ok(count);
            };
            self.current = Box::new(self.grid.part_content(self.job, next).map_err(io::Error::other)?.into_reader());
        }
    }
}
