//! What every job command shares: its options, and the choice between this machine and the grid.

use super::launch_target::OpenTarget;
pub use super::launch_target::Target;
use super::report::JsonFlag;
use super::report_flag::ReportFlag;
use crate::budget::Budget;
use crate::cores::OwnCode;
use crate::files::{InputFiles, is_standard_stream};
use crate::fingerprint::fingerprint;
use crate::html_report::{Recorder, ReportFile};
use crate::planned::PlannedJob;
use crate::programs::Collector;
use crate::site::{self, Consumer};
use crate::submit::{self, Uploader, with_grid};
use crate::{embedded, interrupt};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::parse_memory;
use gleaner_core::{JobId, JobStatus, bad_input, machine, say};
use gleaner_net::{Disconnected, Link};
use std::path::{Path, PathBuf};
use tokio::task::block_in_place;

/// Enough to prepare one block while another is sent and a third is synced.
pub const UPLOAD_LANES: u16 = 3;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Job options")]
pub struct JobOptions {
    /// Run on this machine even when logged in to a grid
    #[arg(long)]
    local: bool,
    /// Print the job's id and return once it is uploaded
    #[arg(long, conflicts_with = "local")]
    detach: bool,
    /// Among your jobs on a grid, a higher number goes first
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    priority: i32,
    /// The most memory for Gleaner itself to use on this machine [default: half of it]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    pub memory: Option<u64>,
    /// The most cores to use on this machine [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    #[command(flatten)]
    report: ReportFlag,
    #[command(flatten)]
    json: JsonFlag,
}

impl JobOptions {
    pub fn for_library() -> Result<Self> {
        let memory = std::env::var_os("GLEANER_MEMORY").map(|size| parse_memory(&size.to_string_lossy())).transpose();
        let memory = memory.map_err(|cause| gleaner_core::bad_input!("GLEANER_MEMORY: {cause}"))?;
        Ok(Self { local: std::env::var_os("GLEANER_LOCAL").is_some(), memory, ..Self::default() })
    }

    /// `plan` reads the inputs. It is given the grid, if there is one, once that and the output are known to be there.
    pub fn run(
        self,
        output_path: &Path,
        open_target: impl FnOnce(&Path) -> Result<Target>,
        plan: impl FnOnce(Option<&Link>, &Budget) -> Result<(PlannedJob, InputFiles)>,
    ) -> Result<()> {
        let status = self.run_with(OwnCode::None, output_path, open_target, plan)?;
        if self.detach { self.json.print(&status, [status.id.to_string()]) } else { self.json.conclude(&status) }
    }

    /// Returns how the job ended, or with `--detach` how it started.
    pub fn run_with(
        &self,
        own: OwnCode,
        output_path: &Path,
        open_target: impl FnOnce(&Path) -> Result<Target>,
        plan: impl FnOnce(Option<&Link>, &Budget) -> Result<(PlannedJob, InputFiles)>,
    ) -> Result<JobStatus> {
        if !self.detach {
            refuse_json_beside_result(self.json, output_path)?;
        }
        let target = open_target(output_path)?;
        let is_here = self.local || site::current().is_some() || submit::credentials()?.is_none();
        self.report.refuse_if_detached(self.detach && !is_here)?;
        let report = self.report.open(output_path)?;
        let remembered =
            std::path::absolute(output_path)?.to_str().filter(|_| !is_standard_stream(output_path)).map(str::to_owned);
        if is_here {
            if site::current().is_some() && (self.detach || self.local) {
                return Err(bad_input!(
                    "a cluster run takes neither --detach nor --local; submit it as a batch script"
                ));
            }
            if site::current().is_some() && remembered.is_none() && !is_standard_stream(output_path) {
                return Err(bad_input!("nodes cannot be told of {}, whose path is not UTF-8", output_path.display()));
            }
            if self.detach {
                return Err(bad_input!(
                    "--detach needs a grid to leave the job with; run `gleaner login INVITE` first"
                ));
            }
            if site::current().is_none() && !self.local {
                note_idle_nodes();
            }
            let budget = match site::current() {
                Some(site) => site.open(self.memory, self.threads)?,
                None => Budget::new(self.memory, self.threads.unwrap_or_else(machine::cores)),
            };
            let (job, files) = plan(None, &budget)?;
            report.iter().try_for_each(|report| report.spare(&files))?;
            let target = target.make_room(&job)?;
            let recorder = report.map(|report| Recorder::new(report, remembered.clone()));
            return Ok(JobStatus { output: remembered, ..run_here(job, own, &files, target, &budget, recorder)? });
        }

        let on_grid = with_grid(false, async |link| {
            let budget = Budget::new(self.memory, self.threads.unwrap_or(UPLOAD_LANES).min(UPLOAD_LANES));
            let (mut job, files) = block_in_place(|| plan(Some(link), &budget))?;
            report.iter().try_for_each(|report| report.spare(&files))?;
            job.rules.priority = self.priority;
            let (bag, target) = (job.bag.clone(), (!self.detach).then(|| target.make_room(&job)).transpose()?);
            interrupt::arrangements().farewell = Some("the upload is unfinished; the same command resumes it".into());
            let id = Uploader::new(link.clone(), job, budget.clone()).submit(remembered, None, &files).await?;
            drop(files);
            note_detaching(id);
            say!("job {id} is uploaded, so it is safe to disconnect; `gleaner job fetch {id}` gets the result");
            let outcome = match target {
                None => submit::status(link, id).await,
                Some(OpenTarget::Parts(delivery)) => submit::download(link, id, delivery, &budget.pager).await,
                Some(OpenTarget::PerTask(destination)) => {
                    let collector = Collector::new(&bag, destination, Some(id), false)?;
                    submit::download_tasks(link, id, collector, true, &budget.pager).await
                }
            };
            ReportFile::fetch_after(report, link, id, outcome).await
        });
        on_grid.map_err(|error| match error.is::<Disconnected>() {
            true => anyhow::anyhow!("{error}. To run on this machine instead, add --local"),
            false => error,
        })
    }
}

/// Runs it in this process, or on the site that there is.
fn run_here(
    job: PlannedJob,
    own: OwnCode,
    files: &InputFiles,
    target: OpenTarget,
    budget: &Budget,
    mut recorder: Option<Recorder>,
) -> Result<JobStatus> {
    if recorder.is_some() {
        interrupt::arrangements().winds_down = true;
    }
    let run = |job: PlannedJob, consumer: Consumer| match site::current() {
        Some(site) => {
            let fingerprint = site.may_save().then(|| fingerprint(&job.bag, files)).transpose()?;
            site.run(job, fingerprint, consumer, recorder.as_mut())
        }
        None => embedded::run(job, budget, own, recorder.as_mut(), |engine, recorder| engine.feed(consumer, recorder)),
    };
    let outcome = target.fill(job, files, run);
    let (status, was_interrupted) = Recorder::write_after(recorder, outcome)?;
    if was_interrupted {
        interrupt::leave();
    }
    Ok(status)
}

pub fn refuse_json_beside_result(json: JsonFlag, output: &Path) -> Result<()> {
    if json.json && is_standard_stream(output) {
        return Err(bad_input!("--json prints to standard output, so the result needs -o"));
    }
    Ok(())
}

pub fn note_detaching(job: JobId) {
    let farewell =
        format!("job {job} stays on the grid: `gleaner job fetch {job}` gets it, `gleaner job cancel {job}` stops it");
    interrupt::arrangements().farewell = Some(farewell);
}

pub fn job_name(verb: &str, inputs: &[PathBuf]) -> String {
    let first = inputs[0].file_name().unwrap_or(inputs[0].as_os_str()).display();
    format!("{verb} {first}{}", if inputs.len() > 1 { " ..." } else { "" })
}

/// Within a step of `srun`, the other nodes have work of their own.
fn note_idle_nodes() {
    let nodes = std::env::var("SLURM_JOB_NUM_NODES").ok().and_then(|nodes| nodes.parse::<u32>().ok());
    if let Some(nodes) = nodes.filter(|nodes| *nodes > 1 && std::env::var_os("SLURM_STEP_ID").is_none()) {
        say!("this runs on one machine; to use the allocation's {nodes} nodes, put gleaner-cluster before the command");
    }
}
