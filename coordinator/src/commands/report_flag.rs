//! `--report`, which job commands share with `job show`, `wait`, `fetch` and `retry`.

use crate::html_report::ReportFile;
use crate::submit;
use anyhow::Result;
use clap::Args;
use gleaner_core::{JobId, bad_input};
use gleaner_net::Link;
use std::path::{Path, PathBuf};

#[derive(Args, Clone, Default)]
pub struct ReportFlag {
    /// Write the job's page of the dashboard as one self-contained file, however the job ends
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl ReportFlag {
    /// `result` is the job's `-o`.
    pub fn open(&self, result: &Path) -> Result<Option<ReportFile>> {
        self.report.as_deref().map(|path| ReportFile::open(path, result)).transpose()
    }

    /// For a job on the grid, whose result goes to its own `-o` unless `result` is given.
    pub async fn open_for(&self, link: &Link, job: JobId, result: Option<&Path>) -> Result<Option<ReportFile>> {
        if self.report.is_none() {
            return Ok(None);
        }
        let remembered = submit::status(link, job).await?.output;
        self.open(result.unwrap_or(Path::new(remembered.as_deref().unwrap_or("-"))))
    }

    pub fn refuse_if_detached(&self, detaches: bool) -> Result<()> {
        match &self.report {
            Some(path) if detaches => Err(bad_input!(
                "--detach returns before there is anything to report; afterwards run `gleaner job wait ID --report {}`",
                path.display()
            )),
            _ => Ok(()),
        }
    }
}
