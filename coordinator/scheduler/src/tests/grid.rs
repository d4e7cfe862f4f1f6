//! A driver for the scheduler that sorts numbers in virtual time.

use crate::bags::{self, Builtin, SampleSort, Tournament};
use crate::task::TaskState;
use crate::{Change, Effect, Moment, NewJob, Scheduler, Settings};
use fastrand::Rng;
use gleaner_core::*;
use gleaner_kernels::{Format, Procedure, Splitters, Workspace};
use std::collections::BTreeMap;
use std::time::Duration;

pub const LEASE: Duration = Duration::from_secs(10);
const SETTINGS: Settings = Settings { open_bag: bags::open, lease: LEASE, failures_max: 4 };

pub enum Plan {
    Auto,
    Tournament,
}

pub struct Grid {
    pub scheduler: Scheduler,
    /// What the workers believe that they are running.
    pub running: Vec<(WorkerId, Lease)>,
    workers: u64,
    now: Moment,
    disk: BTreeMap<Vec<u8>, Vec<u8>>,
    contents: BTreeMap<BlockId, Vec<Data>>,
    holds: BTreeMap<BlockId, usize>,
    expected: BTreeMap<JobId, Vec<u8>>,
    workspace: Workspace,
}

impl Grid {
    pub fn new(workers: u64) -> Self {
        let (running, disk, contents, holds, expected, now) = Default::default();
        let workspace = Workspace::new(0, Pager::new(1 << 20, std::env::temp_dir())).unwrap();
        let scheduler = Scheduler::new(SETTINGS, now);
        let mut grid = Self { scheduler, running, workers, now, disk, contents, holds, expected, workspace };
        (0..workers).for_each(|worker| grid.connect(WorkerId(worker)));
        grid
    }

    /// `sizes` gives the count of numbers in each input.
    pub fn submit(&mut self, plan: Plan, sizes: &[usize], random: &mut Rng) -> JobId {
        let numbers: Vec<Vec<u64>> = sizes.iter().map(|&size| (0..size).map(|_| random.u64(..)).collect()).collect();
        let bytes = |numbers: &[u64]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
        let inputs = numbers.iter().map(|input| self.store(bytes(input), &[8 * input.len() as u64])).collect();
        let (format, mut all) = (Format::U64, numbers.concat());
        let bag = Encoded::new(&match plan {
            Plan::Tournament => {
                let blocks = (0..sizes.len() as u64).map(|input| input..input + 1).collect();
                Builtin::Tournament(Tournament { format, blocks })
            }
            Plan::Auto => {
                let splitters = Splitters::choose(format, &bytes(&all).into(), 3, 1 << 20).unwrap();
                let partition = Some(Encoded::new(&Procedure::Partition(format, splitters)));
                Builtin::SampleSort(SampleSort { format, buckets: 3, partition })
            }
        });
        let (name, submitter_name, key, output) = Default::default();
        let job = NewJob { key, name, submitter: MemberId(0), submitter_name, bag, inputs, output };
        let job = self.scheduler.submit(job).unwrap();
        all.sort_unstable();
        self.expected.insert(job, bytes(&all));
        self.settle();
        job
    }

    pub fn finish(&mut self, attempt: usize) {
        let (worker, lease) = self.running.remove(attempt);
        assert!(lease.pieces().all(|piece| self.holds.contains_key(&piece.block)), "a lease names a lost block");
        assert!(self.deliver(worker, &lease));
    }

    pub fn deliver(&mut self, worker: WorkerId, lease: &Lease) -> bool {
        let content = |piece: &Piece| self.contents[&piece.block][piece.section as usize].clone();
        let inputs: Vec<Data> = lease.inputs.iter().map(|input| input.pieces.iter().map(content).collect()).collect();
        let mut outputs = vec![Vec::new(); lease.outputs.len()];
        let procedure: Procedure = lease.procedure.decode().unwrap();
        let sections = procedure.run(&inputs, &mut outputs, &mut self.workspace).unwrap();
        let blocks = outputs.into_iter().zip(sections).map(|(bytes, sections)| self.store(bytes, &sections)).collect();
        let accepted = self.scheduler.attempt_finished(worker, lease.ticket, blocks);
        self.settle();
        accepted
    }

    pub fn fail(&mut self, attempt: usize, failure: Failure) {
        let (worker, lease) = self.running.remove(attempt);
        self.scheduler.attempt_failed(worker, lease.ticket, failure);
        self.settle();
    }

    /// Every worker but the silent one keeps up its heartbeat.
    pub fn pass(&mut self, time: Duration, silent: Option<WorkerId>) {
        for _ in 0..2 {
            self.now.uptime += time / 2;
            self.scheduler.advance(self.now);
            let heard = (0..self.workers).map(WorkerId).filter(|worker| Some(*worker) != silent);
            heard.for_each(|worker| self.scheduler.heartbeat(worker));
            self.settle();
        }
    }

    pub fn reboot_worker(&mut self, worker: WorkerId) {
        self.running.retain(|(other, _)| *other != worker);
        self.connect(worker);
    }

    pub fn lose_an_output(&mut self, random: &mut Rng) {
        let is_input =
            |id: &BlockId| self.scheduler.jobs().any(|(_, job)| job.inputs.iter().any(|input| input.id == *id));
        if let Some(block) = random.choice(self.holds.keys().copied().filter(|id| !is_input(id)).collect::<Vec<_>>()) {
            self.scheduler.block_lost(block);
            self.settle();
            assert!(!self.holds.contains_key(&block));
        }
    }

    pub fn commit(&mut self) {
        for change in self.scheduler.take_changes() {
            match change {
                Change::Put { key, value } => drop(self.disk.insert(key, value)),
                Change::Delete { prefix } => self.disk.retain(|key, _| !key.starts_with(&prefix)),
            }
        }
    }

    /// Whatever was not committed is gone.
    pub fn restart(&mut self) {
        self.now = Moment::default();
        self.scheduler = Scheduler::load(SETTINGS, self.now, self.disk.clone()).unwrap();
        self.holds.clear();
        for worker in (0..self.workers).map(WorkerId) {
            self.announce(worker);
        }
        self.settle();
    }

    pub fn status(&self, job: JobId) -> JobStatus {
        self.scheduler.status(job).unwrap()
    }

    pub fn blocks_held(&self) -> usize {
        self.holds.values().sum()
    }

    pub fn assert_sorted(&self, job: JobId) {
        assert_eq!(self.status(job).state, JobState::Finished, "{:?}", self.status(job).reason);
        let parts = (0..self.status(job).result_blocks).map(|part| self.scheduler.result_part(job, part).unwrap());
        let result: Data = parts.flat_map(|block| self.contents[&block.id].clone()).collect();
        assert!(result.read(0..result.len()).unwrap() == self.expected[&job]);
    }

    fn connect(&mut self, worker: WorkerId) {
        self.announce(worker);
        self.settle();
    }

    fn announce(&mut self, worker: WorkerId) {
        let own = self.running.iter().filter(|(other, _)| *other == worker);
        let tickets: Vec<Ticket> = own.map(|(_, lease)| lease.ticket).collect();
        self.scheduler.worker_connected(worker, Capacity { cores: 1, prefetch: 0 }, &tickets);
    }

    fn store(&mut self, bytes: Vec<u8>, section_bytes: &[u64]) -> Block {
        let sections = Data::from(bytes).split(section_bytes);
        let hashes: Vec<Hash> = sections.iter().map(|data| data.hash().unwrap()).collect();
        let id = BlockId::of_sections(&hashes);
        self.contents.insert(id, sections);
        Block { id, section_bytes: section_bytes.into() }
    }

    fn settle(&mut self) {
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(worker, lease) => self.running.push((worker, lease)),
                Effect::Stop(worker, ticket) => {
                    self.running.retain(|(other, lease)| (*other, lease.ticket) != (worker, ticket))
                }
                Effect::Hold(block) => *self.holds.entry(block).or_default() += 1,
                Effect::Drop(block) => *self.holds.get_mut(&block).unwrap() -= 1,
                Effect::JobEnded(_) => {}
            }
        }
        self.holds.retain(|_, holds| *holds > 0);
        self.sanity_check();
    }

    fn sanity_check(&self) {
        let mut leased = 0;
        for job in self.scheduler.jobs.values().filter(|job| job.is_running()) {
            let count = |wanted: fn(TaskState) -> bool| job.tasks.values().filter(|entry| wanted(entry.state)).count();
            let waiting: usize = job.tasks.values().map(|entry| entry.dependents.len()).sum();
            assert_eq!(count(|state| state == TaskState::Open), job.ready.len() + waiting);
            assert_eq!(count(|state| state != TaskState::Finished) as u64, job.unfinished);
            assert_eq!(count(|state| matches!(state, TaskState::Leased(..))) as u64, job.leased);
            leased += job.leased as usize;
        }
        assert_eq!(leased, self.running.len());
        assert!(self.running.iter().all(|(worker, lease)| self.scheduler.lease_of(*worker, lease.ticket).is_some()));
    }
}
