//! `gleaner job retry`.

use super::job_tasks::{FetchArgs, describe};
use super::launch::UPLOAD_LANES;
use super::report::JsonFlag;
use super::report_flag::ReportFlag;
use super::retry_table::{mend_table, refuse_to_lose_edits};
use crate::budget::Budget;
use crate::planned::Venue;
use crate::programs::{Shipper, equipment_of, is_script, mend_python, plain_name, platform_of};
use crate::submit::{self, Uploader};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::parse_timeout;
use gleaner_core::{Encoded, JobId, JobState, bad_input, is_platform, say};
use gleaner_net::Link;
use gleaner_net::protocol::Description;
use gleaner_scheduler::bags::{Builtin, Shipment};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::task::block_in_place;

#[derive(Args)]
pub struct RetryArgs {
    /// The job's number, as `gleaner jobs` shows it
    id: u64,
    /// Ship this too, in place of what was shipped from that path or under that name
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Build the job's Python again, or give it one, with these requirements
    #[arg(long, value_name = "REQUIREMENTS")]
    python: Option<PathBuf>,
    /// The job's table or its results.csv, with new values in rows that have not finished
    #[arg(long, value_name = "FILE.csv")]
    table: Option<PathBuf>,
    /// A new limit on each task's time
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Where to write all of the job's results [default: the -o that the job was given]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Return at once, rather than wait and fetch
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    report: ReportFlag,
    #[command(flatten)]
    json: JsonFlag,
}

impl RetryArgs {
    pub async fn run(self, link: &Link) -> Result<()> {
        let job = JobId(self.id);
        let Description { bag, rules, inputs, .. } = describe(link, job).await?;
        let mut bag: Builtin = bag.decode()?;
        let status = submit::status(link, job).await?;
        if let Some(table) = &self.table {
            // A row could finish after it had been checked.
            if status.state == JobState::Running {
                return Err(bad_input!("job {job} is still running; wait for it, or cancel it first"));
            }
            mend_table(link, job, &mut bag, table).await?;
        } else if let Some(folder) = self.output.as_deref().or(status.output.as_deref().map(Path::new)) {
            refuse_to_lose_edits(&bag, folder)?;
        }
        let (shipments, timeout) = equipment_of(&mut bag)?;
        let has_own_files = shipments.iter().any(|shipment| !shipment.is_environment);
        *timeout = self.timeout.or(*timeout);
        let mut shipper = Shipper::new(Venue::Grid, inputs);
        if let Some(requirements) = &self.python {
            block_in_place(|| mend_python(shipments, &mut shipper, requirements, &rules.needs.labels, link))?;
        }
        self.files.iter().try_for_each(|typed| mend(&mut bag, typed, &mut shipper))?;
        let (planned, files) = shipper.into_job(String::new(), Encoded::new(&bag), rules);
        self.report.refuse_if_detached(self.detach)?;
        self.report.open_for(link, job, self.output.as_deref()).await?.map_or(Ok(()), |report| report.spare(&files))?;
        Uploader::new(link.clone(), planned, Budget::new(None, UPLOAD_LANES)).submit(None, Some(job), &files).await?;
        let (finished, is_mended) = (status.tasks.finished, !self.files.is_empty() || self.python.is_some());
        if finished > 0 && is_mended {
            say!("the tasks that have finished ({finished}) keep the results that the earlier files gave");
        }
        if has_own_files && self.files.is_empty() {
            say!("the tasks get their files as they were shipped; --file sends one that you have changed since");
        }
        if self.detach {
            return self.json.print(&submit::status(link, job).await?, [job.to_string()]);
        }
        let Self { id, output, report, json, .. } = self;
        FetchArgs { id, output, wait: true, memory: None, report, json }.run(link).await
    }
}

/// The file takes the place of what was shipped from the same path, or else under the same name.
fn mend(bag: &mut Builtin, typed: &Path, shipper: &mut Shipper) -> Result<()> {
    shipper.shipped.clear();
    shipper.ship_file(typed, None)?;
    let (mut new, path) = shipper.shipped.remove(0);
    // As when it was first shipped to a Streaming job.
    if matches!(bag, Builtin::Flow(_)) && is_script(&path) {
        shipper.ship_executable(new.names[0].clone(), &path)?;
        new.content = shipper.shipped.remove(0).0.content;
    }
    let name = plain_name(typed)?;
    let is_shared = equipment_of(bag)?.0.iter().any(|old| old.path_to(&name).is_some());
    let parameter_files = match bag {
        Builtin::Sweep(sweep) => &mut sweep.files[..],
        Builtin::Pairs(pairs) => &mut pairs.files,
        _ => &mut [],
    };
    if let Some(old) = parameter_files.iter_mut().find(|old| !is_shared && old.names.contains(&name)) {
        old.content = new.content;
        return Ok(());
    }

    let ((shipments, _), platform) = (equipment_of(bag)?, platform_of(&path).ok().flatten());
    let suits = |wanted: &String| platform.as_ref().is_none_or(|platform| is_platform(platform, wanted));
    let has_the_name = |old: &Shipment| {
        old.platform.as_ref().is_none_or(suits) && old.names.iter().any(|name| new.names.contains(name))
    };
    let is_known = shipments.iter().any(|old| old.source == new.source);
    let replaced =
        shipments.iter_mut().filter(|old| if is_known { old.source == new.source } else { has_the_name(old) });
    if replaced.map(|old| old.content = new.content.clone()).count() > 0 {
        return Ok(());
    }
    let holds_it = |old: &&Shipment| old.path_to(&new.names[0]).is_some_and(|below| below != "");
    let holds_its_source = |old: &&Shipment| Path::new(&new.source).starts_with(&old.source) && !old.source.is_empty();
    if let Some(folder) = shipments
        .iter()
        .find(holds_it)
        .map(|old| &old.names[0])
        .or(shipments.iter().find(holds_its_source).map(|old| &old.source))
    {
        return Err(bad_input!("{} was shipped with its folder, so give --file {folder}", new.names[0]));
    }
    let advice = match typed.extension().and_then(|ending| ending.to_str()) {
        Some("csv" | "tsv") => "; a mended table goes in --table",
        _ if name.contains("requirements") => "; mended requirements go in --python",
        _ => "",
    };
    say!("{} replaces no shipped file, so it is added to them{advice}", typed.display());
    shipments.push(new);
    Ok(())
}
