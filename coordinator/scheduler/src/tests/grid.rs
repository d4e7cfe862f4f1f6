//! A driver for the scheduler that sorts numbers in virtual time.

use crate::bags::{self, Builtin, SampleSort, Tournament};
use crate::{Change, Effect, Moment, NewJob, Scheduler, Settings};
use fastrand::Rng;
use gleaner_core::*;
use gleaner_kernels::{Format, Procedure, Splitters, Workspace};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub const LEASE: Duration = Duration::from_secs(10);
const SETTINGS: Settings =
    Settings { open_bag: bags::open, lease: LEASE, errors_max: 4, blocks: crate::BlockStore::Durable };

pub enum Plan {
    Auto,
    Tournament,
}

pub struct Grid {
    pub scheduler: Scheduler,
    /// What the workers believe that they are running.
    pub running: Vec<(WorkerId, Lease)>,
    capacities: Vec<Capacity>,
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
        let mut scheduler = Scheduler::new(SETTINGS, now);
        scheduler.keep_timelines();
        let mut grid =
            Self { scheduler, running, capacities: Vec::new(), now, disk, contents, holds, expected, workspace };
        (0..workers).for_each(|_| grid.add_worker(|_| {}));
        grid
    }

    /// Workers are numbered from 0. Each starts as a Linux PC with one core.
    pub fn add_worker(&mut self, adjust: impl FnOnce(&mut Capacity)) {
        let platform = "linux-x86_64".into();
        let mut capacity = Capacity {
            cores: 1,
            memory_bytes: 1 << 30,
            disk_bytes: 1 << 30,
            platform,
            runs_programs: true,
            ..Capacity::default()
        };
        adjust(&mut capacity);
        self.capacities.push(capacity);
        self.reboot_worker(WorkerId(self.capacities.len() as u64 - 1));
    }

    pub fn submit_programs(&mut self, bag: &Builtin, user: u64, adjust: impl FnOnce(&mut Rules)) -> JobId {
        let (name, submitter_name, key, output, inputs) = Default::default();
        let mut rules = Rules::default();
        rules.needs.runs_programs = true;
        adjust(&mut rules);
        let job = NewJob {
            key,
            name,
            submitter: MemberId(user),
            submitter_name,
            bag: Encoded::new(bag),
            inputs,
            rules,
            output,
        };
        let job = self.scheduler.submit(job).unwrap();
        self.settle();
        job
    }

    /// The program ran for a second. It printed the `Ok`, or failed with the `Err`.
    pub fn end_program(&mut self, attempt: usize, ending: Result<&str, &str>) {
        let (worker, lease) = self.running.remove(attempt);
        let printed = ending.unwrap_or_default();
        let blocks = vec![self.store(printed.into(), &[printed.len() as u64, 0]), self.store(encode(&worker), &[1])];
        let outcome =
            Outcome { failure: ending.err().map(String::from), microseconds: 1_000_000, ..Outcome::default() };
        assert!(self.scheduler.attempt_finished(worker, lease.ticket, blocks, outcome));
        self.settle();
    }

    pub fn save_checkpoint(&mut self, attempt: usize, content: &str) {
        let block = self.store(content.into(), &[content.len() as u64]);
        self.scheduler.checkpoint_saved(self.running[attempt].0, self.running[attempt].1.ticket, block);
        self.settle();
    }

    /// `sizes` gives the count of numbers in each input.
    pub fn submit(&mut self, plan: Plan, sizes: &[usize], random: &mut Rng) -> JobId {
        let numbers: Vec<Vec<u64>> = sizes.iter().map(|&size| (0..size).map(|_| random.u64(..)).collect()).collect();
        let bytes = |numbers: &[u64]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
        let inputs = numbers.iter().map(|input| self.store(bytes(input), &[8 * input.len() as u64])).collect();
        let (collation, mut all) = (Format::U64.into(), numbers.concat());
        let bag = Encoded::new(&match plan {
            Plan::Tournament => {
                let blocks = (0..sizes.len() as u64).map(|input| input..input + 1).collect();
                Builtin::Tournament(Tournament { collation, blocks })
            }
            Plan::Auto => {
                let splitters = Splitters::choose(&collation, &bytes(&all).into(), 3, 1 << 20).unwrap();
                let partition = Some(Encoded::new(&Procedure::Partition(collation.clone(), splitters)));
                Builtin::SampleSort(SampleSort { collation, buckets: 3, partition, buckets_of_one_key: Vec::new() })
            }
        });
        let (name, submitter_name, key, output, rules) = Default::default();
        let job = NewJob { key, name, submitter: MemberId(0), submitter_name, bag, inputs, rules, output };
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
        let Work::Builtin(procedure) = &lease.work else { panic!("not a built-in task") };
        let procedure: Procedure = procedure.decode().unwrap();
        let sections = procedure.run(&inputs, &mut outputs, &mut self.workspace).unwrap();
        let blocks = outputs.into_iter().zip(sections).map(|(bytes, sections)| self.store(bytes, &sections)).collect();
        let accepted = self.scheduler.attempt_finished(worker, lease.ticket, blocks, Outcome::default());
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
            self.now.unix_ms += (time / 2).as_millis() as u64;
            self.scheduler.advance(self.now);
            let heard = (0..self.capacities.len() as u64).map(WorkerId).filter(|worker| Some(*worker) != silent);
            heard.for_each(|worker| self.scheduler.heartbeat(worker, self.capacities[worker.0 as usize].disk_bytes));
            self.settle();
        }
    }

    pub fn reboot_worker(&mut self, worker: WorkerId) {
        self.running.retain(|(other, _)| *other != worker);
        self.announce(worker, true);
        self.settle();
    }

    pub fn lose_an_output(&mut self, random: &mut Rng) {
        let is_input =
            |id: &BlockId| self.scheduler.jobs().any(|(_, job)| job.inputs.iter().any(|input| input.id == *id));
        if let Some(block) = random.choice(self.holds.keys().copied().filter(|id| !is_input(id)).collect::<Vec<_>>()) {
            self.scheduler.blocks_lost(&[block].into());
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
    pub fn reloaded(&self) -> Scheduler {
        Scheduler::load(SETTINGS, Moment { uptime: Duration::ZERO, ..self.now }, self.disk.clone()).unwrap()
    }

    pub fn restart(&mut self) {
        (self.scheduler, self.now.uptime) = (self.reloaded(), Duration::ZERO);
        self.scheduler.keep_timelines();
        self.holds.clear();
        for worker in (0..self.capacities.len() as u64).map(WorkerId) {
            self.announce(worker, false);
        }
        self.settle();
    }

    pub fn status(&self, job: JobId) -> JobStatus {
        self.scheduler.status(job).unwrap()
    }

    pub fn records_stored(&self) -> usize {
        self.disk.len()
    }

    pub fn bytes_stored(&self) -> usize {
        self.disk.values().map(Vec::len).sum()
    }

    pub fn blocks_held(&self) -> usize {
        self.holds.values().sum()
    }

    pub fn assert_sorted(&self, job: JobId) {
        assert_eq!(self.status(job).state, JobState::Finished, "{:?}", self.status(job).reason);
        let parts =
            (0..self.status(job).result_parts.unwrap()).map(|part| self.scheduler.result_part(job, part).unwrap());
        let result: Data = parts
            .map(|part| match part {
                Part::Piece(piece) => self.contents[&piece.block][piece.section as usize].clone(),
                Part::Bytes(bytes) => bytes.into(),
            })
            .collect();
        assert!(result.read(0..result.len()).unwrap() == self.expected[&job]);
    }

    pub fn announce(&mut self, worker: WorkerId, has_restarted: bool) {
        let own = self.running.iter().filter(|(other, _)| *other == worker);
        let tickets: Vec<Ticket> = own.map(|(_, lease)| lease.ticket).collect();
        self.scheduler.worker_connected(worker, self.capacities[worker.0 as usize].clone(), &tickets, has_restarted);
    }

    fn store(&mut self, bytes: Vec<u8>, section_bytes: &[u64]) -> Block {
        let sections = Data::from(bytes).split(section_bytes);
        let hashes: Vec<Hash> = sections.iter().map(|data| data.hash().unwrap()).collect();
        let id = BlockId::of_sections(&hashes);
        self.contents.insert(id, sections);
        Block { id, section_bytes: section_bytes.into() }
    }

    pub fn settle(&mut self) {
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(worker, lease) => self.running.push((worker, *lease)),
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

    fn sanity_check(&mut self) {
        for job in self.scheduler.jobs.values() {
            let held = job.tasks.values().flat_map(|entry| &entry.outputs).filter(|output| output.held);
            let checkpoints = job.tasks.values().filter_map(|entry| entry.checkpoint());
            let blocks = held.map(|output| &output.block).chain(checkpoints);
            assert_eq!(blocks.map(crate::keeping::bytes_of).sum::<u128>(), job.kept.made);
        }
        let mut leased = 0;
        for job in self.scheduler.jobs.values().filter(|job| job.is_running()) {
            let waiting: usize = job.tasks.values().map(|entry| entry.dependents.len()).sum();
            assert_eq!(
                job.tasks_where(|entry| !entry.is_finished && entry.attempts.is_empty()).len(),
                job.ready_tasks().count() + waiting
            );
            assert_eq!(job.tasks_where(|entry| !entry.is_finished).len() as u64, job.unfinished);
            assert_eq!(job.tasks.values().map(|entry| entry.attempts.len() as u64).sum::<u64>(), job.attempts);
            let lanes = job.timeline.lanes.iter();
            let open = lanes.flat_map(|lane| lane.open_bars(0, 0).map(|bar| (lane.worker, bar.task)));
            assert_eq!(BTreeSet::from_iter(open).len() as u64, job.attempts);
            leased += job.attempts as usize;
        }
        assert_eq!(leased, self.running.len());
        let places = |scheduler: &Scheduler| Vec::from_iter(scheduler.jobs.values().map(|job| (job.place, job.alarm)));
        let before = places(&self.scheduler);
        self.scheduler.running.clone().into_iter().for_each(|job| self.scheduler.place(job));
        assert_eq!(places(&self.scheduler), before, "a job has changed unnoticed");
        assert!(self.running.iter().all(|(worker, lease)| self.scheduler.lease_of(*worker, lease.ticket).is_some()));
    }
}
