//! Running a job on this machine's cores: the scheduler, one worker, and blocks that are never hashed or sent.

mod blocks;
mod worker;

use crate::budget::Budget;
use crate::clock::Clock;
use crate::cores::{Cores, OwnCode};
use crate::delivery::Delivery;
use crate::html_report::Recorder;
use crate::interrupt;
use crate::planned::{EndedTask, PlannedJob};
use crate::progress::Progress;
use crate::site::Consumer;
use anyhow::Result;
use blocks::Blocks;
use gleaner_core::{Capacity, JobId, JobStatus, Lease, Part, Sequence, WorkerId, bad_input, machine};
use gleaner_scheduler::{BlockStore, Effect, Kind, Message, Scheduler, Settings, bags, unmet_need};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::time::Duration;

const INTERRUPT_POLL: Duration = Duration::from_millis(100);
const WORKER: WorkerId = WorkerId(0);
const WORKER_NAME: &str = "local";

pub struct Engine<'a> {
    budget: &'a Budget,
    cores: Cores,
    progress: Progress,
    clock: Clock,
    job: JobId,
    state: Mutex<State>,
    changed: Condvar,
    wants_planning: Condvar,
}

struct State {
    scheduler: Scheduler,
    blocks: Blocks,
    leases: VecDeque<Lease>,
    unwritten_results: usize,
    is_writing: bool,
    failure: Option<anyhow::Error>,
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
    let mut scheduler = Scheduler::new(
        Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 1, blocks: BlockStore::InProcess },
        clock.now(),
    );
    if recorder.is_some() {
        scheduler.keep_timelines();
    }
    let inputs = job.inputs.drain(..).map(|sections| blocks.store(sections)).collect();
    let job = scheduler.submit(job.into_sole_job(inputs))?;
    let kinds = scheduler.kinds(job);
    let gpus = if kinds.iter().any(|kind| kind.needs.gpus > 0) { machine::gpus() } else { 0 };
    let capacity = capacity_for(kinds, budget.threads, machine::memory_bytes(), gpus);
    refuse_unmet_needs(kinds, std::slice::from_ref(&capacity), "this machine does not have")?;
    scheduler.worker_connected(WORKER, capacity, &[], false);

    let (leases, unwritten_results, is_writing, failure) = Default::default();
    let engine = Engine {
        budget,
        cores: Cores::new(budget.pager.clone(), budget.bytes_per_thread(), machine::scratch_folder(), gpus),
        progress: Progress::of_tasks(),
        clock,
        job,
        state: Mutex::new(State { scheduler, blocks, leases, unwritten_results, is_writing, failure }),
        changed: Condvar::new(),
        wants_planning: Condvar::new(),
    };
    engine.update(|_| {});
    std::thread::scope(|scope| {
        for _ in 0..budget.threads {
            scope.spawn(|| engine.stop_on_error(engine.work(own)));
        }
        scope.spawn(|| engine.plan());
        engine.stop_on_error(consume(&engine, recorder.as_deref_mut()));
    });
    let mut state = engine.state.into_inner();
    if let Some(recorder) = recorder {
        let snapshot = recorder.snapshot((&state.scheduler, job), state.failure.as_ref(), |_| WORKER_NAME.into());
        recorder.close(snapshot, |piece| state.blocks.find(piece));
    }
    state.failure.map_or_else(|| Ok(state.scheduler.status(job).expect("never forgotten")), Err)
}

/// A user's own machine is taken to have any label that they ask for, but not any platform.
pub fn capacity_for(kinds: &[Kind], cores: u16, memory_bytes: u64, gpus: u16) -> Capacity {
    let labels = kinds.iter().flat_map(|kind| &kind.needs.labels);
    Capacity {
        cores,
        cores_elsewhere: 0,
        prefetch: 1,
        memory_bytes,
        disk_bytes: u64::MAX,
        gpus,
        platform: machine::platform(),
        labels: labels.filter(|label| !label.starts_with("os=") && !label.starts_with("arch=")).cloned().collect(),
        runs_programs: true,
    }
}

/// `lacking` ends the message, as in "this machine does not have".
pub fn refuse_unmet_needs(kinds: &[Kind], capacities: &[Capacity], lacking: &str) -> Result<()> {
    // The scheduler rounds a worker's memory down by up to a sixteenth.
    let round = |capacity: &Capacity| Capacity { memory_bytes: capacity.memory_bytes / 16 * 15, ..capacity.clone() };
    let rounded: Vec<Capacity> = capacities.iter().map(round).collect();
    for Kind { name, needs, .. } in kinds {
        if let Some(need) = unmet_need(rounded.iter(), needs, 0) {
            return Err(bad_input!(
                "{} needs {need}, which {lacking}",
                if name.is_empty() { "each task" } else { name }
            ));
        }
    }
    Ok(())
}

impl Engine<'_> {
    pub fn feed(&self, consumer: Consumer, mut recorder: Option<&mut Recorder>) -> Result<()> {
        let (collector, mut position) = match consumer {
            Consumer::Parts(delivery) => return self.deliver(delivery),
            Consumer::Tasks(collector) => (collector, 0),
        };
        loop {
            let tasks = self.take_tasks(Sequence::Unbroken, position);
            let Some(last) = tasks.last() else { return Ok(()) };
            position = last.next_position;
            for task in &tasks {
                recorder.iter_mut().for_each(|recorder| recorder.note(task));
                collector.add(task)?;
            }
        }
    }

    /// If the job fails, the parts stop coming.
    fn deliver(&self, delivery: &mut Delivery) -> Result<()> {
        let mut state = self.state.lock();
        for number in 0.. {
            self.wait_until(&mut state, |state| state.scheduler.result_part(self.job, number).is_some());
            // What a task made as a result has no other use. A workflow may name one file twice.
            let is_a_tasks = state.unwritten_results > 0;
            let part = match state.scheduler.result_part(self.job, number) {
                None => break,
                Some(Part::Bytes(bytes)) => bytes.into(),
                Some(Part::Piece(piece)) => state.blocks.join(&[piece], is_a_tasks),
            };
            state.is_writing = true;
            MutexGuard::unlocked(&mut state, || delivery.take(part))?;
            state.is_writing = false;
            state.unwritten_results -= usize::from(is_a_tasks);
            self.changed.notify_all();
        }
        Ok(())
    }

    /// Waits for ended tasks, and gives each only once. None come when the job is over.
    pub fn take_tasks(&self, sequence: Sequence, from: u64) -> Vec<EndedTask> {
        let mut state = self.state.lock();
        let reports = |state: &State| {
            state.scheduler.reports(self.job, sequence, from, |_| WORKER_NAME.into()).take(1024).collect::<Vec<_>>()
        };
        self.wait_until(&mut state, |state| !reports(state).is_empty());
        let mut ended = Vec::new();
        for (next_position, report) in reports(&state) {
            let [stdout, files, stderr] = report.pieces(true).map(|piece| state.blocks.join(piece.as_slice(), true));
            report.outputs.iter().for_each(|block| state.blocks.remove(block.id));
            ended.push(EndedTask { next_position, report, stdout, files, stderr, is_filed: false });
        }
        ended
    }

    /// Or until the job has ended, which an interrupt brings about.
    fn wait_until(&self, state: &mut MutexGuard<State>, is_ready: impl Fn(&State) -> bool) {
        while state.scheduler.is_running(self.job) {
            if interrupt::is_requested() {
                MutexGuard::unlocked(state, || self.update(|state| state.scheduler.cancel(self.job)));
            } else if is_ready(state) {
                break;
            } else {
                self.changed.wait_for(state, INTERRUPT_POLL);
            }
        }
    }

    pub fn tell(&self, message: Message) -> Result<()> {
        self.update(|state| state.scheduler.tell(self.job, message))
    }

    /// Fires the transitions that need no worker.
    fn plan(&self) {
        let mut state = self.state.lock();
        while state.scheduler.is_running(self.job) {
            if state.scheduler.is_planning() {
                MutexGuard::unlocked_fair(&mut state, || self.update(|state| state.scheduler.plan()));
            } else {
                self.wants_planning.wait(&mut state);
            }
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.scheduler.advance(self.clock.now());
        let outcome = change(&mut state);
        state.scheduler.assign();
        for effect in state.scheduler.take_effects() {
            match effect {
                Effect::Run(_, lease) => state.leases.push_back(*lease),
                Effect::Hold(block) => state.blocks.hold(block),
                Effect::Drop(block) => state.blocks.drop_hold(block),
                Effect::JobEnded(_) => {
                    state.leases.clear();
                    self.cores.stop();
                }
                Effect::Stop(..) => {}
            }
        }
        state.blocks.drop_unheld();
        if state.scheduler.is_planning() || !state.scheduler.is_running(self.job) {
            self.wants_planning.notify_one();
        }
        self.progress.show(&self.status(&state));
        self.changed.notify_all();
        outcome
    }

    fn status(&self, state: &State) -> JobStatus {
        state.scheduler.status(self.job).expect("never forgotten")
    }

    /// The engine's own errors are not tried again: the same machine would fail in the same way.
    fn stop_on_error(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.update(|state| {
                state.failure.get_or_insert(error);
                state.scheduler.cancel(self.job);
            });
        }
    }
}
