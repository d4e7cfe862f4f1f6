//! `gleaner mapreduce`.

mod splits;

use super::launch::{JobOptions, Target};
use super::needs_options::NeedsOptions;
use crate::budget::Budget;
use crate::delivery::{Delivery, PartsFolder};
use crate::map_reduce_plan::{Shuffle, layout, planned};
use crate::planned::Venue;
use crate::programs::{Shipper, arrange_command, common_platforms, is_installed, is_script, ship_python};
use anyhow::Result;
use clap::Args;
use gleaner_core::{Block, Data, Needs, bad_input};
use gleaner_scheduler::bags::{FlowJob, Layout, PartFiles};
use gleaner_steps::Computation;
use gleaner_streaming::{Disk, Invocation, StreamingArgs};
use splits::{read_inputs, splits};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct MapReduceArgs {
    #[command(flatten)]
    streaming: StreamingArgs,
    /// Build and ship a Python with these requirements
    #[arg(long, value_name = "REQUIREMENTS")]
    python: Option<PathBuf>,
    #[command(flatten)]
    needs: NeedsOptions,
    #[command(flatten)]
    job: JobOptions,
}

impl MapReduceArgs {
    pub fn run(self) -> Result<()> {
        let invocation = self.streaming.resolve(Disk::Local)?;
        let part_files = PartFiles { extension: invocation.part_extension.into(), is_lazy: invocation.is_lazy };
        self.job.run(
            &invocation.output,
            |path| Ok(Target::Parts(Delivery::Parts(PartsFolder::create(path, part_files.clone())?))),
            |link, budget| {
                let (paths, mut shipper) = (invocation.list_inputs()?, Shipper::new(Venue::of(link), 0));
                let mut needs = self.needs.needs();
                if let Some(requirements) = &self.python {
                    needs.platforms = ship_python(&mut shipper, requirements, &needs.labels, link)?;
                }
                let mut job = streaming_job(&invocation, Path::new(""), needs, &mut shipper, budget)?;
                (job.retries, job.timeout) = (self.needs.retries.or(job.retries), self.needs.timeout);
                let files = read_inputs(&invocation, paths, budget, &mut shipper.files)?;
                let cores = if link.is_some() { 16 } else { budget.threads.into() };
                let (chunks, part_files) = (splits(&invocation, files, cores)?, Some(part_files.clone()));
                let shuffle = Shuffle { chunks, sample: Data::default(), partitions: invocation.reducers, part_files };
                let name = invocation.name.clone().unwrap_or_else(|| format!("mapreduce {}", invocation.inputs[0]));
                Ok(planned(name, job, shuffle, shipper))
            },
        )
    }
}

/// Ships what the job's programs need. Their relative paths start from `folder`.
pub fn streaming_job(
    invocation: &Invocation,
    folder: &Path,
    mut needs: Needs,
    shipper: &mut Shipper,
    budget: &Budget,
) -> Result<FlowJob> {
    let venue = shipper.venue;
    if invocation.reducers as usize > Block::SECTIONS_MAX {
        return Err(bad_input!("a job has at most {} reducers", Block::SECTIONS_MAX));
    }
    invocation.notes.iter().for_each(|note| shipper.note(note.clone()));
    for (path, name) in &invocation.files {
        // Hadoop makes a shipped program executable.
        let is_program = invocation.job.commands().any(|words| words[0].strip_prefix("./") == Some(name));
        let path = shipper.locate(folder, path)?;
        match is_program {
            true => shipper.ship_executable(name.clone(), &path)?,
            false => shipper.ship_as(vec![name.clone()], &path, None, false)?,
        }
    }
    invocation.archives.iter().try_for_each(|(path, name)| shipper.ship_whole_archive(&folder.join(path), name))?;
    let mut streaming = invocation.job.clone();
    for words in invocation.job.commands() {
        let (program, platforms) = arrange_command(words, folder, shipper, &needs.labels)?;
        streaming.replace_word(&words[0], &program);
        // A grid's sandbox cannot read a script where it lies.
        let must_travel = venue == Venue::Grid && shipper.sent.is_none();
        let is_out_of_reach = |path: &Path| must_travel && path.is_absolute() && !is_installed(path) && is_script(path);
        for script in words[1..].iter().filter(|word| is_out_of_reach(Path::new(word))) {
            shipper.ship_file(Path::new(script), None)?;
            streaming.replace_word(script, &Path::new(script).file_name().unwrap_or_default().to_string_lossy());
        }
        needs.platforms = common_platforms(needs.platforms, platforms);
    }
    Ok(FlowJob {
        computation: Computation::Streaming(streaming.into()),
        program: Some(Default::default()),
        needs,
        retries: Some(invocation.attempts.saturating_sub(1)),
        timeout: None,
        layout: Layout { partitions: Some(invocation.reducers), ..layout(venue, budget) },
    })
}
