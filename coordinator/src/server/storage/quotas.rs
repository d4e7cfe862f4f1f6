//! What one person may keep on the coordinator.

use crate::server::door::allowance::total_bytes;
use crate::server::grid::State;
use clap::Args;
use gleaner_catalog::Catalog;
use gleaner_core::units::{parse_size, show_size};
use gleaner_core::{Block, BlockId, JobId, MemberId};
use gleaner_net::Refusal;
use gleaner_scheduler::{NewJob, Scheduler};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Blocks that have been uploaded and are in no job yet.
const PENDING_UPLOADS_MAX: usize = 200_000;

#[derive(Args, Clone, Copy)]
pub struct QuotaOptions {
    /// How many jobs one person may have running
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub user_running_jobs: usize,
    /// How many jobs one person may have, running or ended
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub user_jobs: usize,
    /// How much of one person's uploads is stored at once
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "10T")]
    pub user_uploads: u64,
    /// How much of one person's results is stored before their tasks wait [default: half of the disk]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub user_results: Option<u64>,
    /// The largest result or checkpoint of one task
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "256G")]
    pub task_result: u64,
}

impl QuotaOptions {
    pub fn result_bytes_max(&self, blocks_folder: &Path) -> u64 {
        // Some network file systems give no size.
        let disk_bytes = || fs4::total_space(blocks_folder).ok().filter(|bytes| *bytes > 0);
        self.user_results.or_else(|| Some(disk_bytes()? / 2)).unwrap_or(u64::MAX)
    }
}

pub struct Quotas {
    pub options: QuotaOptions,
    tallies: HashMap<MemberId, Tally>,
}

/// It hears of what is added, and not of what ends or expires. So it is counted again before anything is refused.
#[derive(Default)]
struct Tally {
    jobs: HashMap<JobId, [u8; 16]>,
    by_key: HashMap<[u8; 16], JobId>,
    running: HashSet<JobId>,
    input_bytes: HashMap<JobId, u64>,
    uploads: HashMap<BlockId, u64>,
    /// Of the inputs and the uploads.
    bytes: u64,
}

impl Quotas {
    pub fn new(options: QuotaOptions, scheduler: &Scheduler, catalog: &Catalog) -> Self {
        let mut quotas = Self { options, tallies: HashMap::new() };
        for (job, NewJob { submitter, key, inputs, .. }) in scheduler.jobs() {
            let bytes = if scheduler.holds_inputs(job) { distinct_bytes(inputs) } else { 0 };
            quotas.note_job(*submitter, job, *key, bytes);
        }
        catalog.pending_uploads().for_each(|(member, block)| quotas.note_upload(member, block));
        quotas
    }

    pub fn note_upload(&mut self, member: MemberId, block: &Block) {
        let (tally, bytes) = (self.tallies.entry(member).or_default(), total_bytes(&*block.section_bytes));
        tally.bytes += bytes;
        tally.bytes -= tally.uploads.insert(block.id, bytes).unwrap_or(0);
    }

    pub fn end_upload(&mut self, member: MemberId, block: BlockId) {
        let tally = self.tallies.entry(member).or_default();
        tally.bytes -= tally.uploads.remove(&block).unwrap_or(0);
    }

    /// For a retry that brings no inputs.
    pub fn note_running(&mut self, member: MemberId, job: JobId) {
        self.tallies.entry(member).or_default().running.insert(job);
    }

    /// For a retry too.
    pub fn note_job(&mut self, member: MemberId, job: JobId, key: [u8; 16], input_bytes: u64) {
        let tally = self.tallies.entry(member).or_default();
        tally.jobs.insert(job, key).map(|old| tally.by_key.remove(&old));
        tally.by_key.insert(key, job);
        tally.running.insert(job);
        tally.bytes += input_bytes;
        tally.bytes -= tally.input_bytes.insert(job, input_bytes).unwrap_or(0);
    }
}

impl State {
    pub fn job_with_key(&self, member: MemberId, key: [u8; 16]) -> Option<JobId> {
        let job = *self.quotas.tallies.get(&member)?.by_key.get(&key)?;
        self.scheduler.definition(job).map(|_| job)
    }

    pub fn admit_job(&mut self, member: MemberId, is_new: bool) -> Result<(), Refusal> {
        self.require_room_for_results(member)?;
        let QuotaOptions { user_running_jobs, user_jobs, .. } = self.quotas.options;
        let tally = self.quotas.tallies.entry(member).or_default();
        if tally.running.len() >= user_running_jobs {
            tally.running.retain(|job| self.scheduler.is_running(*job));
        }
        if tally.running.len() >= user_running_jobs {
            let what = format!("you have {} jobs running; wait for one, or cancel one", tally.running.len());
            return Err(past_limit(&what, "--user-running-jobs"));
        }
        if is_new && tally.jobs.len() >= user_jobs {
            tally.jobs.retain(|job, _| self.scheduler.definition(*job).is_some());
            tally.by_key.retain(|_, job| tally.jobs.contains_key(job));
            tally.recount_inputs(&self.scheduler);
        }
        if is_new && tally.jobs.len() >= user_jobs {
            let what =
                format!("you have {} jobs; `gleaner job forget` deletes those that have ended", tally.jobs.len());
            return Err(past_limit(&what, "--user-jobs"));
        }
        Ok(())
    }

    /// `arriving_bytes` are those of all of the member's uploads that are under way, this one included.
    pub fn admit_upload(&mut self, member: MemberId, arriving_bytes: u64) -> Result<(), Refusal> {
        self.require_room_for_results(member)?;
        let (tally, most) = (self.quotas.tallies.entry(member).or_default(), self.quotas.options.user_uploads);
        let is_too_large = |tally: &Tally| tally.bytes.saturating_add(arriving_bytes) > most;
        if is_too_large(tally) || tally.uploads.len() >= PENDING_UPLOADS_MAX {
            tally.recount_inputs(&self.scheduler);
            let expired = tally.uploads.extract_if(|block, _| self.catalog.uploaded(member, *block).is_none());
            tally.bytes -= expired.map(|(_, bytes)| bytes).sum::<u64>();
        }
        if tally.uploads.len() >= PENDING_UPLOADS_MAX {
            let cause = format!("you have {PENDING_UPLOADS_MAX} uploads that are in no job; each goes after 24 hours");
            return Err(Refusal::Forbidden(cause));
        }
        if is_too_large(tally) { Err(too_much_uploaded(most)) } else { Ok(()) }
    }

    fn require_room_for_results(&self, member: MemberId) -> Result<(), Refusal> {
        self.scheduler.excess_of_results(member).map_or(Ok(()), |cause| Err(Refusal::Forbidden(cause)))
    }
}

impl Tally {
    fn recount_inputs(&mut self, scheduler: &Scheduler) {
        let dropped = self.input_bytes.extract_if(|job, _| !scheduler.holds_inputs(*job));
        self.bytes -= dropped.map(|(_, bytes)| bytes).sum::<u64>();
    }
}

pub fn too_much_uploaded(most: u64) -> Refusal {
    let what = format!(
        "your uploads would take more than {}; a job's inputs go when it finishes or is forgotten, \
         and those of no job after 24 hours",
        show_size(most)
    );
    past_limit(&what, "--user-uploads")
}

fn past_limit(what: &str, option: &str) -> Refusal {
    Refusal::Forbidden(format!("{what} (the limit is set by `gleaner serve {option}`)"))
}

pub fn distinct_bytes(blocks: &[Block]) -> u64 {
    let mut seen = HashSet::new();
    total_bytes(blocks.iter().filter(|block| seen.insert(block.id)).flat_map(|block| &*block.section_bytes))
}
