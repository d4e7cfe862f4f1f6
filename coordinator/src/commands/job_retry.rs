//! `gleaner job retry`.

use super::job_tasks::{FetchArgs, describe};
use super::launch::UPLOAD_LANES;
use super::report::JsonFlag;
use super::report_flag::ReportFlag;
use crate::budget::Budget;
use crate::planned::Venue;
use crate::programs::{Shipper, equipment_of, is_script, plain_name, platform_of};
use crate::submit::{self, Uploader};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::parse_timeout;
use gleaner_core::{Encoded, JobId, bad_input, is_platform, say};
use gleaner_net::Link;
use gleaner_net::protocol::Description;
use gleaner_scheduler::bags::{Builtin, Shipment};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Args)]
pub struct RetryArgs {
    /// The job's number, as `gleaner jobs` shows it
    id: u64,
    /// Ship this too, in place of what was shipped from that path or under that name
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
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
        let (_, timeout) = equipment_of(&mut bag)?;
        *timeout = self.timeout.or(*timeout);
        let mut shipper = Shipper::new(Venue::Grid, inputs);
        self.files.iter().try_for_each(|typed| mend(&mut bag, typed, &mut shipper))?;
        let (planned, files) = shipper.into_job(String::new(), Encoded::new(&bag), rules);
        self.report.refuse_if_detached(self.detach)?;
        self.report.open_for(link, job, self.output.as_deref()).await?.map_or(Ok(()), |report| report.spare(&files))?;
        let finished = submit::status(link, job).await?.tasks.finished;
        Uploader::new(link.clone(), planned, Budget::new(None, UPLOAD_LANES)).submit(None, Some(job), &files).await?;
        if finished > 0 && !self.files.is_empty() {
            say!("the tasks that have finished ({finished}) keep the results that the earlier files gave");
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
    let parameter_files = match bag {
        Builtin::Sweep(sweep) => &mut sweep.files[..],
        Builtin::Pairs(pairs) => &mut pairs.files,
        _ => &mut [],
    };
    let name = plain_name(typed)?;
    if let Some(old) = parameter_files.iter_mut().find(|old| old.names.contains(&name)) {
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
    let holds_it = |old: &&Shipment| old.names.iter().any(|name| new.names[0].starts_with(&format!("{name}/")));
    let holds_its_source = |old: &&Shipment| Path::new(&new.source).starts_with(&old.source) && !old.source.is_empty();
    if let Some(folder) = shipments
        .iter()
        .find(holds_it)
        .map(|old| &old.names[0])
        .or(shipments.iter().find(holds_its_source).map(|old| &old.source))
    {
        return Err(bad_input!("{} was shipped with its folder, so give --file {folder}", new.names[0]));
    }
    say!("{} replaces no shipped file, so it is added to them", typed.display());
    shipments.push(new);
    Ok(())
}
