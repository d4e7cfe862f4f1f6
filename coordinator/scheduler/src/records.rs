//! The scheduler's state as small keyed records. Recovery loads them, and replays nothing.
//!
//! A key is the prefix, the job's number, a kind, and a number within that kind.

use crate::job::{Job, Progress};
use crate::task::{TaskEntry, TaskState};
use crate::{BagRecords, Effect, Moment, NewJob, Scheduler, Settings};
use anyhow::{Context, Result, bail};
use gleaner_core::{JobId, TaskId, Ticket, decode, encode};
use std::collections::BTreeMap;

/// Starts every key that the scheduler writes.
pub const RECORD_PREFIX: u8 = b'j';

const DEFINITION: u8 = b'd';
const PROGRESS: u8 = b'p';
const TASK: u8 = b't';
const BAG: u8 = b'b';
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
    tasks: Vec<(TaskId, TaskEntry)>,
    bag: BagRecords,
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
            let unsaved = std::mem::take(&mut job.unsaved);
            if unsaved.definition {
                changes.push(put(id, DEFINITION, 0, encode(&job.definition)));
            }
            changes.push(put(id, PROGRESS, 0, encode(&job.progress)));
            changes.extend(unsaved.tasks.iter().map(|task| put(id, TASK, task.0, encode(&job.tasks[task]))));
            changes.extend(unsaved.bag.0.into_iter().map(|(key, value)| put(id, BAG, key, value)));
        }
        changes
    }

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
                TASK => stored_jobs.entry(id).or_default().tasks.push((TaskId(number), decode(&value)?)),
                BAG => drop(stored_jobs.entry(id).or_default().bag.0.insert(number, value)),
                _ => bail!("job {id} has a record of unknown kind {kind}"),
            }
        }
        for (id, stored) in stored_jobs {
            scheduler.restore(id, stored).with_context(|| format!("cannot load job {id}"))?;
        }
        Ok(scheduler)
    }

    fn restore(&mut self, id: JobId, stored: StoredJob) -> Result<()> {
        let (definition, progress) = stored.definition.zip(stored.progress).context("a record is missing")?;
        let bag = (self.settings.open_bag)(&definition.bag, &definition.inputs, &stored.bag)?;
        let mut job = Job::new(id, definition, progress, bag);
        let states: Vec<_> = stored.tasks.iter().map(|(task, entry)| (*task, entry.state)).collect();
        for (task, entry) in stored.tasks {
            let held = entry.outputs.iter().filter(|output| output.held);
            self.effects.extend(held.map(|output| Effect::Hold(output.block.id)));
            job.add_task(task, entry);
        }
        if job.is_running() {
            self.effects.extend(job.definition.inputs.iter().map(|input| Effect::Hold(input.id)));
            self.resume(&mut job, &states);
            self.runnable.insert(id);
        }
        self.jobs.insert(id, job);
        Ok(())
    }

    fn resume(&mut self, job: &mut Job, states: &[(TaskId, TaskState)]) {
        for &(task, state) in states {
            match state {
                TaskState::Open => {}
                TaskState::Leased(worker, digest) => {
                    job.leased += 1;
                    self.workers.update(worker, |worker| worker.leases.insert(Ticket { job: job.id, task, digest }));
                    self.heartbeat(worker);
                    self.worker_disconnected(worker);
                }
                TaskState::Finished => {
                    for (maker, place) in job.last_uses(task) {
                        job.tasks.get_mut(&maker).expect("its maker ran first").outputs[place].sections_used += 1;
                    }
                }
            }
        }
        // Only now, since queueing a task may reopen a finished one.
        states.iter().filter(|(_, state)| *state == TaskState::Open).for_each(|(task, _)| job.enqueue(*task));
    }
}

fn job_prefix(job: JobId) -> Vec<u8> {
    [&[RECORD_PREFIX][..], &job.0.to_be_bytes()].concat()
}

fn put(job: JobId, kind: u8, number: u64, value: Vec<u8>) -> Change {
    Change::Put { key: [&job_prefix(job)[..], &[kind], &number.to_be_bytes()].concat(), value }
}

fn parse_key(key: &[u8]) -> Option<(JobId, u8, u64)> {
    let (job, rest) = key.strip_prefix(&[RECORD_PREFIX])?.split_first_chunk()?;
    let (kind, number) = rest.split_first()?;
    Some((JobId(u64::from_be_bytes(*job)), *kind, u64::from_be_bytes(number.try_into().ok()?)))
}
