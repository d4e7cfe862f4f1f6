//! `-o DIR`: a numbered folder for each task, and `results.csv`. Nothing shows until all of it has been written.

use super::results_table::{TABLE_NAME, TaskTable};
use super::task_files::{TaskFile, for_each_task_file};
use crate::files::StagedFolder;
use crate::planned::EndedTask;
use anyhow::{Context, Result};
use gleaner_core::{Data, TaskId, bad_input, create_file};
use gleaner_parameters::ResultsTable;
use gleaner_scheduler::bags::Launch;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

const WRITE_BYTES: u64 = 512 << 10;

pub struct ResultsFolder(StagedFolder);

impl ResultsFolder {
    /// An earlier job's results may be replaced. Nothing else is.
    pub fn create(target: &Path) -> Result<Self> {
        let unwritable = |error: io::Error| bad_input!("cannot write {}: {error}", target.display());
        if target.exists()
            && !ResultsTable::is_results_file(&target.join(TABLE_NAME))
            && let Some(name) = own_entries(target).map_err(unwritable)?.first()
        {
            return Err(bad_input!(
                "{} is in the way, and is not an earlier job's; give -o another folder",
                name.display()
            ));
        }
        StagedFolder::create(target).map(Self)
    }

    pub fn target(&self) -> &Path {
        &self.0.target
    }

    /// Chooses a new name beside the target.
    pub fn divert(&mut self) -> Result<()> {
        let names = (1..).map(|number| self.target().with_added_extension(format!("interrupted-{number}")));
        self.0.target = names.take(u16::MAX.into()).find(|name| !name.exists()).context("no name is free")?;
        Ok(())
    }

    pub fn folder_of(&self, task: TaskId) -> PathBuf {
        self.0.path().join(Launch::number(task).to_string())
    }

    pub fn add(&self, EndedTask { report, stdout, files, stderr, is_filed, .. }: &EndedTask) -> Result<()> {
        let written =
            if *is_filed { Ok(()) } else { write_task_folder(&self.folder_of(report.task), [stdout, files, stderr]) };
        let number = Launch::number(report.task);
        written.with_context(|| format!("cannot write the results of task {number} to {}", self.target().display()))
    }

    pub fn publish(self, table: TaskTable) -> Result<()> {
        let write = || {
            let mut file = BufWriter::new(File::create_new(self.0.path().join(TABLE_NAME))?);
            table.write(&mut file)?;
            anyhow::Ok(file.flush()?)
        };
        write().with_context(|| format!("cannot write {}", self.target().display()))?;
        self.0.publish(own_entries)
    }
}

pub fn write_task_folder(folder: &Path, left: [&Data; 3]) -> Result<()> {
    fs::create_dir(folder)?;
    for_each_task_file(left, |TaskFile { name, is_executable, bytes, content }| {
        let path = folder.join(name);
        path.parent().filter(|parent| *parent != folder).map_or(Ok(()), fs::create_dir_all)?;
        let mut file = BufWriter::with_capacity(bytes.min(WRITE_BYTES) as usize, create_file(&path, is_executable)?);
        io::copy(content, &mut file)?;
        Ok(file.flush()?)
    })
}

/// The entries that have the names of results.
fn own_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let has_table = folder.join(TABLE_NAME).exists();
    let is_own = |path: &PathBuf| {
        let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
        // Beside a table, a numbered folder that no task made is the user's.
        name == TABLE_NAME || (name.parse::<u64>().is_ok() && (!has_table || path.join("stdout").exists()))
    };
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(is_own).collect())
}
