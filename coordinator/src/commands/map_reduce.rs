//! `gleaner mapreduce`.

use super::launch::{JobOptions, Target};
use super::needs_options::NeedsOptions;
use crate::budget::Budget;
use crate::delivery::{Delivery, PartsFolder};
use crate::files::{InputFiles, read_files, read_raw};
use crate::map_reduce_plan::{Shuffle, layout, planned};
use crate::planned::Venue;
use crate::programs::{Shipper, arrange_command, common_platforms, is_installed, is_script, ship_python};
use anyhow::Result;
use clap::Args;
use gleaner_core::units::{GIB, MIB};
use gleaner_core::{Block, Codec, Data, Needs, bad_input};
use gleaner_kernels::Format;
use gleaner_mapreduce::Source;
use gleaner_scheduler::bags::{FlowJob, Layout, PartFiles};
use gleaner_steps::{Computation, cut_lines};
use gleaner_streaming::{Disk, Invocation, StreamingArgs};
use std::io::BufRead;
use std::path::{Path, PathBuf};

/// Hadoop's block. Below the least, starting another mapper costs more than it gains.
const SPLIT_BYTES_MAX: u64 = 128 * MIB;
const SPLIT_BYTES_MIN: u64 = 8 * MIB;
/// Hadoop gives a gzip file to one mapper, and scripts rely on that. A worker's disk sets the limit.
const UNSPLIT_BYTES_MAX: u64 = GIB;
const MAPS_MAX: usize = 1_000_000;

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
        let is_program = invocation.programs.iter().any(|words| words[0].strip_prefix("./") == Some(name));
        let path = shipper.locate(folder, path)?;
        match is_program {
            true => shipper.ship_executable(name.clone(), &path)?,
            false => shipper.ship_as(vec![name.clone()], &path, None, false)?,
        }
    }
    invocation.archives.iter().try_for_each(|(path, name)| shipper.ship_whole_archive(&folder.join(path), name))?;
    let mut streaming = invocation.job.clone();
    for words in &invocation.programs {
        let trusts_workers = venue == Venue::Grid && !needs.labels.is_empty();
        let (program, platforms) = arrange_command(words, folder, shipper, trusts_workers)?;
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

/// A file that one mapper gets whole stays compressed until then, so that all workers share that work.
fn read_inputs(
    invocation: &Invocation,
    paths: Vec<PathBuf>,
    budget: &Budget,
    files: &mut InputFiles,
) -> Result<Vec<(PathBuf, Data, Codec)>> {
    let is_whole = |path: &PathBuf| {
        let is_small = path.metadata().is_ok_and(|metadata| (1..=SPLIT_BYTES_MAX).contains(&metadata.len()));
        is_small && !is_splittable(path) && invocation.lines_per_map.is_none()
    };
    let are_whole: Vec<bool> = paths.iter().map(is_whole).collect();
    let others = paths.iter().zip(&are_whole).filter(|(_, is_whole)| !**is_whole).map(|(path, _)| path.clone());
    let mut others = read_files(others.collect(), Format::Lines, budget, files)?.into_iter();
    let read = |(path, is_whole): (PathBuf, bool)| match is_whole {
        true => Ok((path.clone(), read_raw(&path, &budget.pager, files)?, Codec::of(&path))),
        false => Ok((path, others.next().unwrap_or_default().1, Codec::Plain)),
    };
    paths.into_iter().zip(are_whole).map(read).collect()
}

fn is_splittable(path: &Path) -> bool {
    matches!(Codec::of(path), Codec::Plain | Codec::Bzip2)
}

/// A mapper's input never spans two files.
fn splits(
    invocation: &Invocation,
    files: Vec<(PathBuf, Data, Codec)>,
    cores: u64,
) -> Result<Vec<(Data, Vec<Source>, Codec)>> {
    let total: u64 = files.iter().map(|(_, data, _)| data.len()).sum();
    let by_size = match invocation.maps_hint {
        Some(maps) => total.div_ceil(maps.max(1).into()).min(SPLIT_BYTES_MAX),
        None => total.div_ceil(cores).clamp(SPLIT_BYTES_MIN, SPLIT_BYTES_MAX),
    };
    let mut splits = Vec::new();
    for (path, data, codec) in files {
        let split_bytes =
            if is_splittable(&path) { invocation.split_bytes.unwrap_or(by_size) } else { UNSPLIT_BYTES_MAX };
        let pieces = match invocation.lines_per_map {
            Some(lines) => cut_every(lines, &data)?,
            None if data.is_empty() || codec != Codec::Plain => vec![data],
            None => cut_lines(data, split_bytes.max(total / MAPS_MAX as u64))?,
        };
        let (name, mut offset) = (format!("file:{}", std::path::absolute(&path)?.display()), 0);
        for piece in pieces {
            let source = Source { name: name.clone(), offset, bytes: piece.len() };
            offset += source.bytes;
            splits.push((piece, vec![source], codec));
        }
        if splits.len() > MAPS_MAX {
            return Err(bad_input!("a job has at most {MAPS_MAX} mappers; give each more lines, or join small files"));
        }
    }
    Ok(splits)
}

fn cut_every(lines: u64, text: &Data) -> Result<Vec<Data>> {
    let (mut reader, mut lengths) = (text.clone().into_reader(), Vec::new());
    while lengths.len() <= MAPS_MAX {
        let line_lengths = (0..lines).map(|_| reader.skip_until(b'\n')).take_while(|length| !matches!(length, Ok(0)));
        match line_lengths.sum::<std::io::Result<usize>>()? {
            0 => break,
            bytes => lengths.push(bytes as u64),
        }
    }
    Ok(text.split(&lengths))
}
