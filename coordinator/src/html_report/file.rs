//! Where a report goes. It is opened before the work, and may replace only an earlier report.

use crate::files::{InputFiles, Output, is_standard_stream, resolved};
use anyhow::{Result, anyhow};
use gleaner_core::{BadInput, JobId, bad_input, say};
use gleaner_dashboard::REPORT_MARK;
use gleaner_net::protocol::Request;
use gleaner_net::{Disconnected, Link};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

pub struct ReportFile {
    path: PathBuf,
    output: Output,
}

impl ReportFile {
    /// `result` is the job's `-o`.
    pub fn open(path: &Path, result: &Path) -> Result<Self> {
        let (shown, whole) = (path.display(), resolved(path));
        if is_standard_stream(path) {
            return Err(bad_input!("--report needs a file's name, such as report.html"));
        }
        let is_html =
            whole.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
        // No result at the top of a folder is called *.html.
        let is_beside_results = is_html && result.is_dir() && whole.parent() == Some(&resolved(result));
        if !is_standard_stream(result) && whole.starts_with(resolved(result)) && !is_beside_results {
            let result = result.display();
            return Err(bad_input!("the job's result goes to {result}, so --report {shown} needs another place"));
        }
        if whole.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) && !is_report(&whole) {
            return Err(bad_input!("--report would replace {shown}, which is no earlier report; give it another name"));
        }
        Ok(Self { path: path.into(), output: Output::create(path)? })
    }

    pub fn spare(&self, inputs: &InputFiles) -> Result<()> {
        if inputs.includes(&self.path) {
            return Err(bad_input!(
                "{} is one of the job's inputs, so --report needs another name",
                self.path.display()
            ));
        }
        Ok(())
    }

    pub(super) fn write(mut self, page: Result<String>) -> Result<()> {
        let page = page.map_err(|error| anyhow!("cannot make the report {}: {error:#}", self.path.display()))?;
        self.output.write_all(page.as_bytes())?;
        Ok(self.output.publish()?)
    }

    /// Ends a command's work on a grid's job, whose `outcome` it passes on.
    pub async fn fetch_after<T>(report: Option<Self>, link: &Link, job: JobId, outcome: Result<T>) -> Result<T> {
        let never_began = |error: &anyhow::Error| error.is::<BadInput>() || error.is::<Disconnected>();
        match report.filter(|_| !outcome.as_ref().is_err_and(never_began)) {
            Some(report) => both(outcome, report.write(link.ask(&Request::Report(job)).await)),
            None => outcome,
        }
    }
}

fn is_report(path: &Path) -> bool {
    let mut start = [0; REPORT_MARK.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == REPORT_MARK.as_bytes())
}

/// If the job and its report have both failed, the job's error is the command's.
pub(super) fn both<T>(outcome: Result<T>, reported: Result<()>) -> Result<T> {
    match outcome {
        Ok(value) => reported.map(|()| value),
        Err(error) => {
            reported.unwrap_or_else(|cause| say!("{cause:#}"));
            Err(error)
        }
    }
}
