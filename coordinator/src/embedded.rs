//! Running a job on this machine's cores: the scheduler, one worker, and blocks that are never hashed or sent.

use crate::budget::Budget;
use crate::clock::Clock;
use crate::progress::Progress;
use crate::sort_plan::PlannedJob;
use anyhow::Result;
use gleaner_core::{Block, BlockId, Capacity, Data, JobId, JobStatus, Lease, MemberId, OutputUse, Urgency, WorkerId};
use gleaner_kernels::{Procedure, Workspace};
use gleaner_scheduler::{Effect, NewJob, Scheduler, Settings, bags};
use parking_lot::{Condvar, Mutex};
use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::time::Duration;

const WORKER: WorkerId = WorkerId(0);

struct Engine<'a> {
    budget: &'a Budget,
    progress: &'a Progress,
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
    failure: Option<anyhow::Error>,
}

/// Writes the result to `output` while later parts of it are still being computed.
pub fn run(
    name: String,
    job: PlannedJob,
    output: &mut dyn Write,
    budget: &Budget,
    progress: &Progress,
) -> Result<JobStatus> {
    let clock = Clock::start();
    let settings = Settings { open_bag: bags::open, lease: Duration::MAX, failures_max: 1 };
    let mut state = State {
        scheduler: Scheduler::new(settings, clock.now()),
        blocks: HashMap::new(),
        blocks_made: 0,
        leases: VecDeque::new(),
        unwritten_results: 0,
        is_writing: false,
        failure: None,
    };
    let inputs = job.inputs.into_iter().map(|input| state.store(vec![input])).collect();
    let (key, submitter, submitter_name) = ([0; 16], MemberId(0), String::new());
    let job =
        state.scheduler.submit(NewJob { key, name, submitter, submitter_name, bag: job.bag, inputs, output: None })?;
    state.scheduler.worker_connected(WORKER, Capacity { cores: budget.threads, prefetch: 0 }, &[]);
    state.assign();
    let outline = state.scheduler.status(job).expect("just submitted");
    progress.show(&outline);

    let engine = Engine { budget, progress, clock, job, state: Mutex::new(state), changed: Condvar::new() };
    std::thread::scope(|scope| {
        for _ in 0..outline.tasks.total.min(budget.threads.into()) {
            scope.spawn(|| engine.stop_on_error(engine.work()));
        }
        engine.stop_on_error((0..outline.result_blocks).try_for_each(|part| engine.write_part(part, output)));
    });
    let state = engine.state.into_inner();
    state.failure.map_or_else(|| Ok(state.scheduler.status(job).expect("never forgotten")), Err)
}

impl Engine<'_> {
    fn work(&self) -> Result<()> {
        let mut workspace = self.budget.workspace()?;
        while let Some((lease, inputs)) = self.next_lease() {
            let outputs = self.perform(&lease, inputs, &mut workspace)?;
            let mut state = self.state.lock();
            let blocks = outputs.into_iter().map(|sections| state.store(sections)).collect();
            state.unwritten_results += lease.outputs.iter().filter(|usage| **usage != OutputUse::Intermediate).count();
            state.scheduler.advance(self.clock.now());
            state.scheduler.attempt_finished(WORKER, lease.ticket, blocks);
            state.assign();
            self.progress.show(&state.scheduler.status(self.job).expect("never forgotten"));
            self.changed.notify_all();
        }
        Ok(())
    }

    fn next_lease(&self) -> Option<(Lease, Vec<Data>)> {
        let mut state = self.state.lock();
        // Results must not pile up behind a slow reader.
        let is_ahead = |state: &State| state.is_writing && state.unwritten_results > self.budget.threads.into();
        self.changed.wait_while(&mut state, |state| {
            state.scheduler.is_running(self.job) && (state.leases.is_empty() || is_ahead(state))
        });
        let lease = state.leases.pop_front()?;
        let inputs = lease.inputs.iter().map(|input| {
            let sections = input.pieces.iter().map(|piece| {
                let section =
                    &mut state.blocks.get_mut(&piece.block).expect("a leased block is held")[piece.section as usize];
                if input.last_use { std::mem::take(section) } else { section.clone() }
            });
            sections.collect()
        });
        let inputs = inputs.collect();
        Some((lease, inputs))
    }

    fn perform(&self, lease: &Lease, inputs: Vec<Data>, workspace: &mut Workspace) -> Result<Vec<Vec<Data>>> {
        let urgency =
            |usage: &OutputUse| if *usage == OutputUse::Intermediate { Urgency::Later } else { Urgency::Soon };
        let urgencies: Vec<Urgency> = lease.outputs.iter().map(urgency).collect();
        lease.procedure.decode::<Procedure>()?.run_into_pages(&inputs, &urgencies, workspace)
    }

    fn write_part(&self, part: u32, output: &mut dyn Write) -> Result<()> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| {
            state.scheduler.is_running(self.job) && state.scheduler.result_part(self.job, part).is_none()
        });
        let Some(block) = state.scheduler.result_part(self.job, part).map(|block| block.id) else {
            anyhow::bail!(state.scheduler.status(self.job).and_then(|status| status.reason).unwrap_or_default());
        };
        let result: Data = state.blocks.remove(&block).into_iter().flatten().collect();
        state.is_writing = true;
        parking_lot::MutexGuard::unlocked(&mut state, move || result.write_to(output))?;
        state.is_writing = false;
        state.unwritten_results -= 1;
        self.changed.notify_all();
        Ok(())
    }

    /// Nothing is tried twice here: the same machine would fail in the same way.
    fn stop_on_error(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            let mut state = self.state.lock();
            state.failure.get_or_insert(error);
            state.scheduler.cancel(self.job);
            state.leases.clear();
            self.changed.notify_all();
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

    fn assign(&mut self) {
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(_, lease) => self.leases.push_back(lease),
                Effect::Drop(block) => drop(self.blocks.remove(&block)),
                Effect::Stop(..) | Effect::Hold(_) | Effect::JobEnded(_) => {}
            }
        }
    }
}
