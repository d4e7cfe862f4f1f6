//! Running a job on this machine's cores: the scheduler, one worker, and blocks that are never hashed or sent.

mod worker;

use crate::budget::Budget;
use crate::clock::Clock;
use crate::interrupt;
use crate::planned::{EndedTask, PlannedJob};
use crate::progress::Progress;
use anyhow::Result;
use gleaner_core::{
    Block, BlockId, Capacity, Data, Encoded, JobId, JobStatus, Lease, MemberId, Needs, Piece, Sequence, WorkerId,
    bad_input, machine,
};
use gleaner_scheduler::{Effect, NewJob, Scheduler, Settings, bags, unmet_need};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::process::ChildStdin;
use std::sync::Arc;
use std::time::Duration;
pub use worker::InProcess;

const INTERRUPT_POLL: Duration = Duration::from_millis(100);
const WORKER: WorkerId = WorkerId(0);

pub struct Engine<'a> {
    budget: &'a Budget,
    needs: Needs,
    progress: Progress,
    clock: Clock,
    job: JobId,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    scheduler: Scheduler,
    /// Each block's sections. One leaves as soon as its last reader starts, which frees its pages.
    blocks: HashMap<BlockId, Vec<Data>>,
    blocks_made: u64,
    leases: VecDeque<Lease>,
    unwritten_results: usize,
    is_writing: bool,
    /// Closing these ends the programs that are running.
    runners: Vec<Arc<Mutex<Option<ChildStdin>>>>,
    free_gpus: Vec<u16>,
    failure: Option<anyhow::Error>,
}

/// `consume` takes the results, on this thread, while later ones are still being computed.
pub fn run(
    job: PlannedJob,
    budget: &Budget,
    in_process: Option<InProcess>,
    consume: impl FnOnce(&Engine) -> Result<()>,
) -> Result<JobStatus> {
    let PlannedJob { name, bag, inputs, rules, .. } = job;
    let (clock, capacity, needs) = (Clock::start(), capacity(budget, &rules.needs)?, rules.needs.clone());
    let settings = Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 1 };
    let mut state = State {
        scheduler: Scheduler::new(settings, clock.now()),
        blocks: HashMap::new(),
        blocks_made: 0,
        leases: VecDeque::new(),
        unwritten_results: 0,
        is_writing: false,
        runners: Vec::new(),
        free_gpus: (0..capacity.gpus).rev().collect(),
        failure: None,
    };
    let inputs = inputs.into_iter().map(|sections| state.store(sections)).collect();
    let (key, submitter, submitter_name) = ([0; 16], MemberId(0), String::new());
    let job =
        state.scheduler.submit(NewJob { key, name, submitter, submitter_name, bag, inputs, rules, output: None })?;
    state.scheduler.worker_connected(WORKER, capacity, &[], false);

    let engine = Engine {
        budget,
        needs,
        progress: Progress::of_tasks(),
        clock,
        job,
        state: Mutex::new(state),
        changed: Condvar::new(),
    };
    engine.update(|_| {});
    std::thread::scope(|scope| {
        for _ in 0..budget.threads {
            scope.spawn(|| engine.stop_on_error(engine.work(in_process)));
        }
        engine.stop_on_error(consume(&engine));
    });
    let state = engine.state.into_inner();
    state.failure.map_or_else(|| Ok(state.scheduler.status(job).expect("never forgotten")), Err)
}

/// This machine is taken to have any label that its user asks for, but not any platform.
fn capacity(budget: &Budget, needs: &Needs) -> Result<Capacity> {
    let capacity = Capacity {
        cores: budget.threads,
        prefetch: 0,
        memory_bytes: machine::memory_bytes(),
        disk_bytes: u64::MAX,
        gpus: if needs.gpus > 0 { machine::gpus() } else { 0 },
        platform: machine::platform(),
        labels: needs
            .labels
            .iter()
            .filter(|label| !label.starts_with("os=") && !label.starts_with("arch="))
            .cloned()
            .collect(),
        runs_programs: true,
    };
    // The scheduler rounds a worker's memory down by up to a sixteenth.
    let rounded = Capacity { memory_bytes: capacity.memory_bytes / 16 * 15, ..capacity.clone() };
    match unmet_need([&rounded].into_iter(), needs, 0) {
        Some(need) => Err(bad_input!("each task needs {need}, which this machine does not have")),
        None => Ok(capacity),
    }
}

impl Engine<'_> {
    /// For a job whose result is its parts, joined.
    pub fn write_result(&self, output: &mut dyn Write) -> Result<()> {
        let mut state = self.state.lock();
        for part in 0..self.status(&state).result_blocks.unwrap_or(0) {
            self.changed.wait_while(&mut state, |state| {
                state.scheduler.is_running(self.job) && state.scheduler.result_part(self.job, part).is_none()
            });
            let Some(block) = state.scheduler.result_part(self.job, part).map(|block| block.id) else {
                anyhow::bail!(self.status(&state).reason.unwrap_or_default());
            };
            let result: Data = state.blocks.remove(&block).into_iter().flatten().collect();
            state.is_writing = true;
            MutexGuard::unlocked(&mut state, || { result }.write_to(output))?;
            state.is_writing = false;
            state.unwritten_results -= 1;
            self.changed.notify_all();
        }
        Ok(())
    }

    /// Waits for ended tasks, and gives each only once. None come when the job is over.
    pub fn take_tasks(&self, sequence: Sequence, from: u64) -> Vec<EndedTask> {
        let mut state = self.state.lock();
        let reports = |state: &State| {
            state.scheduler.reports(self.job, sequence, from, |_| "local".into()).take(1024).collect::<Vec<_>>()
        };
        while state.scheduler.is_running(self.job) {
            if interrupt::is_requested() {
                MutexGuard::unlocked(&mut state, || self.update(|state| state.scheduler.cancel(self.job)));
            } else if reports(&state).is_empty() {
                self.changed.wait_for(&mut state, INTERRUPT_POLL);
            } else {
                break;
            }
        }
        let mut ended = Vec::new();
        for (next_position, report) in reports(&state) {
            let [stdout, files, stderr] =
                report.pieces(true).map(|piece| piece.map(|piece| state.section(&piece, true)).unwrap_or_default());
            report.outputs.iter().for_each(|block| drop(state.blocks.remove(&block.id)));
            ended.push(EndedTask { next_position, report, stdout, files, stderr });
        }
        ended
    }

    pub fn tell(&self, message: &Encoded) -> Result<()> {
        self.update(|state| state.scheduler.tell(self.job, message))
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.scheduler.advance(self.clock.now());
        let outcome = change(&mut state);
        state.scheduler.assign();
        for effect in state.scheduler.take_effects() {
            match effect {
                Effect::Run(_, lease) => state.leases.push_back(lease),
                Effect::Drop(block) => drop(state.blocks.remove(&block)),
                Effect::JobEnded(_) => {
                    state.leases.clear();
                    state.runners.iter().for_each(|input| *input.lock() = None);
                }
                Effect::Stop(..) | Effect::Hold(_) => {}
            }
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

impl State {
    fn store(&mut self, sections: Vec<Data>) -> Block {
        self.blocks_made += 1;
        let block = Block {
            id: BlockId::in_process(self.blocks_made),
            section_bytes: sections.iter().map(Data::len).collect(),
        };
        self.blocks.insert(block.id, sections);
        block
    }

    fn section(&mut self, piece: &Piece, is_last_use: bool) -> Data {
        let section = &mut self.blocks.get_mut(&piece.block).expect("a named block is held")[piece.section as usize];
        if is_last_use { std::mem::take(section) } else { section.clone() }
    }
}
