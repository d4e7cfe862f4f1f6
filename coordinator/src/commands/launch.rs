//! What every job command shares: its options, and the choice between this machine and the grid.

use super::report::JsonFlag;
use super::with_grid;
use crate::budget::Budget;
use crate::files::{InputFiles, Output, is_standard_stream};
use crate::progress::Progress;
use crate::sort_plan::{PlannedJob, Venue};
use crate::submit::{self, Uploader};
use crate::{embedded, interrupt};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::parse_memory;
use gleaner_core::{Data, JobId, bad_input, machine};
use gleaner_net::Disconnected;
use std::path::Path;
use tokio::task::block_in_place;

/// Enough to prepare one block while another is sent and a third is synced.
const UPLOAD_LANES: u16 = 3;

#[derive(Args)]
#[command(next_help_heading = "Job options")]
pub struct JobOptions {
    /// Run on this machine even when logged in to a grid
    #[arg(long)]
    local: bool,
    /// Print the job's id and return once it is uploaded
    #[arg(long, conflicts_with = "local")]
    detach: bool,
    /// The most memory to use on this machine [default: half of it]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory: Option<u64>,
    /// The most cores to use on this machine [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    #[command(flatten)]
    json: JsonFlag,
}

impl JobOptions {
    /// `plan` reads the inputs. It is called once the output and the grid are known to be there.
    pub fn run(
        self,
        name: String,
        output_path: &Path,
        plan: impl FnOnce(Venue, &Budget) -> Result<(PlannedJob, InputFiles)>,
    ) -> Result<()> {
        if !self.detach {
            refuse_json_beside_result(self.json, output_path)?;
        }
        let mut output = Output::create(output_path)?;
        if self.local || submit::credentials()?.is_none() {
            if self.detach {
                return Err(bad_input!(
                    "--detach needs a grid to leave the job with; run `gleaner login INVITE` first"
                ));
            }
            let budget = Budget::new(self.memory, self.threads.unwrap_or_else(machine::cores));
            let (job, files) = plan(Venue::Embedded, &budget)?;
            output.expect_bytes(job.inputs.iter().map(Data::len).sum())?;
            let status = embedded::run(name, job, &mut output, &budget, &Progress::of_tasks())?;
            files.confirm_unchanged()?;
            output.publish()?;
            return self.json.conclude(&status);
        }

        let on_grid = with_grid(async |link| {
            let budget = Budget::new(self.memory, self.threads.unwrap_or(UPLOAD_LANES).min(UPLOAD_LANES));
            let (job, files) = block_in_place(|| plan(Venue::Grid, &budget))?;
            if !self.detach {
                output.expect_bytes(job.inputs.iter().map(Data::len).sum())?;
            }
            let remembered = std::path::absolute(output_path)?
                .to_str()
                .filter(|_| !is_standard_stream(output_path))
                .map(str::to_owned);
            interrupt::arrangements().farewell = Some("the upload is unfinished; the same command resumes it".into());
            let uploader = Uploader::new(link.clone(), job, budget.clone());
            let id = uploader.submit(name, remembered, || files.confirm_unchanged()).await?;
            note_detaching(id);
            eprintln!("job {id} is uploaded, so it is safe to disconnect; `gleaner job fetch {id}` gets the result");
            match self.detach {
                true => self.json.print(&submit::status(link, id).await?, [id.to_string()]),
                false => self.json.conclude(&submit::download(link, id, output, &budget.pager).await?),
            }
        });
        on_grid.map_err(|error| match error.is::<Disconnected>() {
            true => anyhow::anyhow!("{error}. To run on this machine instead, add --local"),
            false => error,
        })
    }
}

pub fn refuse_json_beside_result(json: JsonFlag, output: &Path) -> Result<()> {
    if json.json && is_standard_stream(output) {
        return Err(bad_input!("--json prints to standard output, so the result needs -o FILE"));
    }
    Ok(())
}

pub fn note_detaching(job: JobId) {
    let farewell =
        format!("job {job} stays on the grid: `gleaner job fetch {job}` gets it, `gleaner job cancel {job}` stops it");
    interrupt::arrangements().farewell = Some(farewell);
}
