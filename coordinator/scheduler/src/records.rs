//! The scheduler's state as small keyed records. Recovery loads them, and replays nothing.
//!
//! A key is the prefix, the job's number, a kind, and a number within that kind.

mod batches;

use crate::job::{Job, Progress};
use crate::keeping::bytes_of;
use crate::task::TaskEntry;
use crate::timeline::Timeline;
use crate::{BagRecords, Effect, Moment, NewJob, Scheduler, Settings};
use anyhow::{Context, Result, bail};
pub(crate) use batches::Batches;
use gleaner_core::{JobId, Part, TaskId, decode, encode};
use std::collections::BTreeMap;
use std::time::Duration;

/// Starts every key that the scheduler writes.
pub const RECORD_PREFIX: u8 = b'j';

/// They all come back at once after a restart. Letting one in takes about a third of this.
pub const RETURN_TIME_PER_WORKER: Duration = Duration::from_millis(1);

const DEFINITION: u8 = b'd';
const PROGRESS: u8 = b'p';
const TASKS: u8 = b't';
const BAG: u8 = b'b';
const LATE_PARTS: u8 = b'l';
const LANE: u8 = b'w';
const BARS: u8 = b'e';
/// Stored under job 0, which no job is.
const LAST_JOB: u8 = b'n';

#[derive(Debug)]
pub enum Change {
    Put {
        key: Vec<u8>,
        value: Vec<u8>,
    },
    /// Removes every record whose key starts so.
    Delete {
        prefix: Vec<u8>,
    },
}

#[derive(Default)]
struct StoredJob {
    definition: Option<NewJob>,
    progress: Option<Progress>,
    tasks: BTreeMap<TaskId, Box<TaskEntry>>,
    batches: Batches,
    bag: BagRecords,
    late_parts: Vec<Part>,
    timeline: Timeline,
}

impl Scheduler {
    /// Everything that has changed since the last call. It must be stored all at once or not at all.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for id in std::mem::take(&mut self.unsaved) {
            let Some(job) = self.jobs.get_mut(&id) else {
                changes.extend([
                    Change::Delete { prefix: job_prefix(id) },
                    put(JobId(0), LAST_JOB, 0, encode(&self.last_job)),
                ]);
                continue;
            };
            if std::mem::take(&mut job.unsaved_definition) {
                changes.push(put(id, DEFINITION, 0, encode(&job.definition)));
                changes.push(put(id, LATE_PARTS, 0, encode(&job.late_parts)));
            }
            changes.push(put(id, PROGRESS, 0, encode(&job.progress)));
            changes.extend(job.take_task_changes().into_iter().map(|(number, batch)| set(id, TASKS, number, batch)));
            save_timeline(id, &mut job.timeline, &mut changes);
            job.bag.save(&mut job.records);
            let unsaved = std::mem::take(&mut job.records.unsaved).into_iter();
            changes.extend(unsaved.map(|number| set(id, BAG, number, job.records.values.get(&number).cloned())));
        }
        changes
    }

    /// The records must come in the order of their keys.
    ///
    /// The first effects hold every block that is still needed. Leases stand until their workers return or time out.
    pub fn load(
        settings: Settings,
        now: Moment,
        records: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
    ) -> Result<Self> {
        let mut scheduler = Self::new(settings, now);
        let mut stored_jobs: BTreeMap<JobId, StoredJob> = BTreeMap::new();
        for (key, value) in records {
            let (id, kind, number) = parse_key(&key).context("a job's record has a malformed key")?;
            scheduler.last_job = scheduler.last_job.max(if kind == LAST_JOB { decode(&value)? } else { id });
            match kind {
                LAST_JOB => {}
                DEFINITION => stored_jobs.entry(id).or_default().definition = Some(decode(&value)?),
                PROGRESS => stored_jobs.entry(id).or_default().progress = Some(decode(&value)?),
                LATE_PARTS => stored_jobs.entry(id).or_default().late_parts = decode(&value)?,
                TASKS => {
                    let StoredJob { batches, tasks, .. } = stored_jobs.entry(id).or_default();
                    batches.load(number, decode(&value)?, tasks);
                }
                BAG => drop(stored_jobs.entry(id).or_default().bag.values.insert(number, value)),
                LANE => drop(stored_jobs.entry(id).or_default().timeline.add_lane(decode(&value)?)),
                BARS => stored_jobs.entry(id).or_default().timeline.ended.load(number, decode(&value)?),
                _ => bail!("job {id} has a record of unknown kind {kind}"),
            }
        }
        for (id, stored) in stored_jobs {
            scheduler.restore(id, stored).with_context(|| format!("cannot load job {id}"))?;
        }
        let leaseholders: Vec<_> = scheduler.workers.ids().collect();
        let patience = settings.lease.saturating_add(RETURN_TIME_PER_WORKER * leaseholders.len() as u32);
        leaseholders.into_iter().for_each(|worker| scheduler.cut_off_for(worker, patience));
        Ok(scheduler)
    }

    fn restore(&mut self, id: JobId, stored: StoredJob) -> Result<()> {
        let (definition, progress) = stored.definition.zip(stored.progress).context("a record is missing")?;
        let bag = (self.settings.open_bag)(&definition.bag, &definition.inputs, &stored.bag)?;
        let mut job = Job::new(id, definition, progress, bag, stored.bag);
        (job.late_parts, job.timeline, job.batches) = (stored.late_parts, stored.timeline, stored.batches);
        self.effects.extend(job.late_blocks().map(Effect::Hold));
        let inputs = job.definition.inputs.iter().filter(|_| job.progress.holds_inputs);
        self.effects.extend(inputs.map(|input| Effect::Hold(input.id)));
        let (mut ended, mut attempts) = (Vec::new(), Vec::new());
        for (task, entry) in stored.tasks {
            let held = entry.outputs.iter().filter(|output| output.held).map(|output| &output.block);
            for block in held.chain(entry.checkpoint()) {
                self.effects.push(Effect::Hold(block.id));
                job.kept.made += bytes_of(block);
            }
            ended.extend(entry.result.iter().map(|result| (result.sequence, task)));
            attempts.extend_from_slice(&entry.attempts);
            job.add_task(task, entry);
        }
        ended.sort_unstable();
        job.ended_tasks = ended.into_iter().map(|(_, task)| task).collect();
        job.index_failures();
        job.count_late_bytes();
        self.keeping.charge(&mut job);
        let is_running = job.is_running();
        // One that has ended may yet be retried.
        if is_running || job.progress.holds_inputs {
            job.count_uses();
        }
        if is_running {
            job.resume();
        }
        self.jobs.insert(id, job);
        if is_running {
            self.start(id);
        }
        attempts.into_iter().for_each(|attempt| self.index_attempt(attempt));
        Ok(())
    }
}

impl Job {
    fn count_uses(&mut self) {
        for task in self.tasks_where(|entry| entry.is_finished && !entry.task.inputs.is_empty()) {
            for (maker, place) in self.last_uses(task) {
                self.tasks.get_mut(&maker).expect("its maker ran first").outputs[place].sections_used += 1;
            }
        }
    }

    /// Only once the uses are counted, since queueing a task may reopen a finished one.
    fn resume(&mut self) {
        for task in self.tasks_where(|entry| !entry.is_finished && entry.attempts.is_empty()) {
            self.enqueue(task);
        }
    }
}

fn save_timeline(job: JobId, timeline: &mut Timeline, changes: &mut Vec<Change>) {
    let lanes = std::mem::take(&mut timeline.unsaved_lanes).into_iter();
    changes.extend(lanes.map(|place| put(job, LANE, place as u64, encode(&timeline.lanes[place]))));
    let unsaved = timeline.ended.take_unsaved();
    changes.extend(unsaved.cleared_chunks.into_iter().map(|number| {
        let key = key(job, BARS, number);
        Change::Delete { prefix: key[..key.len() - 2].to_vec() }
    }));
    changes.extend(unsaved.records.into_iter().map(|(number, bars)| put(job, BARS, number, encode(bars))));
}

pub fn job_of_key(key: &[u8]) -> Option<JobId> {
    parse_key(key).map(|(job, ..)| job)
}

/// Starts the key of each of the job's records.
pub fn job_prefix(job: JobId) -> Vec<u8> {
    [&[RECORD_PREFIX][..], &job.0.to_be_bytes()].concat()
}

fn put(job: JobId, kind: u8, number: u64, value: Vec<u8>) -> Change {
    Change::Put { key: key(job, kind, number), value }
}

fn set(job: JobId, kind: u8, number: u64, value: Option<Vec<u8>>) -> Change {
    value.map_or_else(|| Change::Delete { prefix: key(job, kind, number) }, |value| put(job, kind, number, value))
}

fn key(job: JobId, kind: u8, number: u64) -> Vec<u8> {
    [&job_prefix(job)[..], &[kind], &number.to_be_bytes()].concat()
}

fn parse_key(key: &[u8]) -> Option<(JobId, u8, u64)> {
    let (job, rest) = key.strip_prefix(&[RECORD_PREFIX])?.split_first_chunk()?;
    let (kind, number) = rest.split_first()?;
    Some((JobId(u64::from_be_bytes(*job)), *kind, u64::from_be_bytes(number.try_into().ok()?)))
}
