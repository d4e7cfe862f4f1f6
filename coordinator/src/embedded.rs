//! Running a job on this machine's cores: the scheduler, one worker, and blocks that are never hashed or sent.

mod blocks;
mod delivery;
mod worker;

use crate::budget::Budget;
use crate::clock::Clock;
use crate::cores::{Cores, OwnCode};
use crate::driver::{Driven, Driver, JOB, capacity_for, refuse_unmet_needs};
use crate::html_report::Recorder;
use crate::planned::PlannedJob;
use crate::progress::Progress;
use anyhow::{Error, Result};
use blocks::Blocks;
use gleaner_core::{JobStatus, Lease, WorkerId, machine};
use gleaner_scheduler::{BlockStore, Effect, Message, Scheduler, Settings, bags};
use std::collections::VecDeque;
use std::time::Duration;

const SETTINGS: Settings =
    Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 1, blocks: BlockStore::InProcess };
const WORKER: WorkerId = WorkerId(0);
const WORKER_NAME: &str = "local";

pub struct Engine<'a> {
    budget: &'a Budget,
    cores: &'a Cores,
    driver: Driver<State<'a>>,
}

struct State<'a> {
    scheduler: Scheduler,
    cores: &'a Cores,
    progress: Progress,
    blocks: Blocks,
    leases: VecDeque<Lease>,
    unwritten_results: usize,
    is_writing: bool,
    failure: Option<Error>,
}

/// `consume` takes the results, on this thread, while later ones are still being computed.
pub fn run(
    mut job: PlannedJob,
    budget: &Budget,
    own: OwnCode,
    mut recorder: Option<&mut Recorder>,
    consume: impl FnOnce(&Engine, Option<&mut Recorder>) -> Result<()>,
) -> Result<JobStatus> {
    let (clock, mut blocks) = (Clock::start(), Blocks::default());
    let mut scheduler = Scheduler::new(SETTINGS, clock.now());
    if recorder.is_some() {
        scheduler.keep_timelines();
    }
    let inputs = job.inputs.drain(..).map(|sections| blocks.store(sections)).collect();
    scheduler.submit(job.into_sole_job(inputs))?;
    let kinds = scheduler.kinds(JOB);
    let gpus = if kinds.iter().any(|kind| kind.needs.gpus > 0) { machine::gpus() } else { 0 };
    let capacity = capacity_for(kinds, budget.threads, machine::memory_bytes(), gpus);
    refuse_unmet_needs(kinds, std::slice::from_ref(&capacity), "this machine does not have")?;
    scheduler.worker_connected(WORKER, capacity, &[], false);

    let cores = &Cores::new(budget.pager.clone(), budget.bytes_per_thread(), machine::scratch_folder(), gpus);
    let (progress, (leases, unwritten_results, is_writing, failure)) = (Progress::of_tasks(), Default::default());
    let state = State { scheduler, cores, progress, blocks, leases, unwritten_results, is_writing, failure };
    let engine = Engine { budget, cores, driver: Driver::new(state, clock) };
    let driver = &engine.driver;
    driver.update(|_| {});
    std::thread::scope(|scope| {
        for _ in 0..budget.threads {
            scope.spawn(|| driver.stop_on_error(engine.work(own)));
        }
        scope.spawn(|| driver.plan());
        driver.stop_on_error(consume(&engine, recorder.as_deref_mut()));
    });
    let mut state = driver.lock();
    if let Some(recorder) = recorder {
        let snapshot = recorder.snapshot((&state.scheduler, JOB), state.failure.as_ref(), |_| WORKER_NAME.into());
        recorder.close(snapshot, |piece| state.blocks.find(piece));
    }
    state.failure.take().map_or_else(|| Ok(state.status()), Err)
}

impl Engine<'_> {
    pub fn tell(&self, message: Message) -> Result<()> {
        self.driver.update(|state| state.scheduler.tell(JOB, message))
    }
}

impl State<'_> {
    fn status(&self) -> JobStatus {
        self.scheduler.status(JOB).expect("never forgotten")
    }
}

impl Driven for State<'_> {
    fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.scheduler
    }

    fn settle(&mut self) {
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(_, lease) => self.leases.push_back(*lease),
                Effect::Stop(..) => {}
                Effect::Hold(block) => self.blocks.held.hold(block),
                Effect::Drop(block) => self.blocks.held.drop_hold(block),
                Effect::JobEnded(_) => {
                    self.leases.clear();
                    self.cores.stop();
                }
            }
        }
        self.blocks.held.sweep(drop);
        self.progress.show(&self.status());
    }

    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.scheduler.cancel(JOB);
    }
}
