//! What goes into each kind of download: the same files as `gleaner job fetch` writes.

use super::archive::Archive;
use super::stored::PartsReader;
use crate::delivery::layout::{Filing, INDEX_NAME, LENGTH_BYTES, SUCCESS_NAME, part_name};
use crate::programs::{TABLE_NAME, TaskFile, TaskTable, for_each_task_file};
use crate::server::grid::Grid;
use anyhow::Result;
use gleaner_core::{Encoded, JobState, JobStatus, Part, TaskId, decode};
use gleaner_scheduler::bags::{Launch, PartFiles};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A job as it was when its download began.
pub struct Contents {
    pub grid: Arc<Grid>,
    pub status: JobStatus,
    pub bag: Encoded,
}

impl Contents {
    pub fn joined_bytes(&self) -> Result<u64> {
        let bytes = |number| match self.grid.part(self.status.id, number)? {
            Part::Piece(piece) => Ok(piece.bytes),
            Part::Bytes(bytes) => Ok(bytes.len() as u64),
        };
        (0..self.parts()).map(bytes).sum()
    }

    pub fn write_joined(&self, out: &mut dyn Write) -> Result<()> {
        (0..self.parts()).try_for_each(|number| Ok(self.grid.part_content(self.status.id, number)?.write_to(out)?))
    }

    pub fn add_parts(&self, archive: &mut Archive, files: &PartFiles) -> Result<()> {
        for number in 0..self.parts() {
            let part = self.grid.part_content(self.status.id, number)?;
            if let Some(name) = part_name(files, number, part.len()) {
                archive.add(Path::new(&name), false, part.len(), &mut part.into_reader())?;
            }
        }
        archive.create(SUCCESS_NAME).map(drop)
    }

    pub fn add_places(&self, archive: &mut Archive) -> Result<()> {
        let mut result = PartsReader::new(&self.grid, self.status.id, self.parts());
        let (mut length, mut ending) = ([0; LENGTH_BYTES as usize], Vec::new());
        result.read_exact(&mut length)?;
        result.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut ending)?;
        let Filing { files, index } = Filing::of(&decode(&ending)?)?;
        files.iter().try_for_each(|file| archive.add(&file.path, file.is_executable, file.bytes, &mut result))?;
        Ok(archive.create(INDEX_NAME)?.write_all(&index)?)
    }

    pub fn add_tasks(&self, archive: &mut Archive) -> Result<()> {
        let mut table = self.new_table()?;
        self.grid.for_each_ended(&self.status, |report| {
            let [stdout, files, stderr] = report.pieces(true).map(|piece| self.grid.verified(piece));
            let (stdout, stderr, folder) = (stdout?, stderr?, PathBuf::from(Launch::number(report.task).to_string()));
            for_each_task_file([&stdout, &files?, &stderr], |TaskFile { name, is_executable, bytes, content }| {
                archive.add(&folder.join(name), is_executable, bytes, content)
            })?;
            table.add(report, &stdout, &stderr)
        })?;
        self.finish_table(table, archive.create(TABLE_NAME)?)
    }

    pub fn write_table(&self, out: &mut dyn Write) -> Result<()> {
        let mut table = self.new_table()?;
        self.grid.for_each_ended(&self.status, |report| {
            out.flush()?;
            let [stdout, _, stderr] = report.pieces(false);
            let stdout = self.grid.verified(stdout.filter(|_| table.collects_answers()))?;
            table.add(report, &stdout, &self.grid.verified(stderr.filter(|_| report.outcome.failure.is_some()))?)
        })?;
        self.finish_table(table, out)
    }

    fn new_table(&self) -> Result<TaskTable> {
        TaskTable::new(&self.bag, self.status.state == JobState::Running)
    }

    fn finish_table(&self, mut table: TaskTable, out: &mut dyn Write) -> Result<()> {
        table.pass_over(TaskId(self.status.tasks.total))?;
        table.write(out)
    }

    fn parts(&self) -> u32 {
        self.status.result_parts.unwrap_or(0)
    }
}
