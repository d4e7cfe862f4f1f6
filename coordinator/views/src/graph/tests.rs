mod dags;
mod nets;

use super::*;
use gleaner_core::{Block, BlockId, Capacity, Encoded, Failure, Lease, MemberId, Outcome, Rules, WorkerId};
use gleaner_flow::{Limits, Net, Sources};
use gleaner_kernels::{Collation, Format, OrderOptions};
use gleaner_scheduler::bags::{self, Builtin, Flow, Launch, SampleSort, Start, Tournament};
use gleaner_scheduler::{BlockStore, Change, Effect, Moment, NewJob, Settings};
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

const JOB: JobId = JobId(1);
const WORKER: WorkerId = WorkerId(0);
/// As in an embedded run, which forgets a finished task's inputs.
const SETTINGS: Settings =
    Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 1, blocks: BlockStore::InProcess };

/// One job on one worker.
struct Run {
    scheduler: Scheduler,
    leases: VecDeque<Lease>,
    blocks_made: u64,
}

impl Run {
    fn of(bag: &Builtin, inputs: usize, cores: u16) -> Self {
        let mut run =
            Self { scheduler: Scheduler::new(SETTINGS, Moment::default()), leases: [].into(), blocks_made: 0 };
        let (bag, inputs) = (Encoded::new(bag), (0..inputs).map(|_| run.block(1)).collect());
        let (key, name, submitter_name, output, rules): (_, _, _, _, Rules) = Default::default();
        let job = NewJob { key, name, submitter: MemberId(0), submitter_name, bag, inputs, rules, output };
        run.scheduler.submit(job).unwrap();
        let (memory_bytes, disk_bytes) = (1 << 30, 1 << 30);
        let capacity = Capacity { cores, memory_bytes, disk_bytes, runs_programs: true, ..Capacity::default() };
        run.scheduler.worker_connected(WORKER, capacity, &[], false);
        run.settle();
        run
    }

    fn tournament(blocks: u64, cores: u16) -> Self {
        let plan = Tournament { collation: collation(), blocks: (0..blocks).map(|it| it..it + 1).collect() };
        Self::of(&Builtin::Tournament(plan), blocks as usize, cores)
    }

    fn net(files: &[(&str, &str)], cores: u16) -> Self {
        let start = Start::Net { sources: Sources::from_texts(files).unwrap(), inputs: Vec::new(), uses_relays: false };
        let (limits, (shipments, actions, jobs)) =
            (Limits { marking_bytes: 1 << 26, firings: 1000 }, Default::default());
        Self::of(&Builtin::Flow(Flow { start, limits, shipments, actions, jobs, timeout: None }), 0, cores)
    }

    fn block(&mut self, sections: usize) -> Block {
        self.blocks_made += 1;
        Block { id: BlockId::in_process(self.blocks_made), section_bytes: vec![8; sections].into() }
    }

    fn settle(&mut self) {
        while self.scheduler.is_planning() {
            self.scheduler.plan();
        }
        self.scheduler.assign();
        let lease = |effect| if let Effect::Run(_, lease) = effect { Some(*lease) } else { None };
        self.leases.extend(self.scheduler.take_effects().into_iter().filter_map(lease));
    }

    /// Finishes the oldest task, and returns its number.
    fn finish(&mut self, sections: usize) -> u64 {
        let lease = self.leases.pop_front().unwrap();
        let outputs = lease.outputs.iter().map(|_| self.block(sections)).collect();
        self.scheduler.attempt_finished(WORKER, lease.ticket, outputs, Outcome::default());
        self.settle();
        Launch::number(lease.ticket.task)
    }

    fn fail(&mut self) -> u64 {
        let ticket = self.leases.pop_front().unwrap().ticket;
        self.scheduler.attempt_failed(WORKER, ticket, Failure::Error("no luck".into()));
        Launch::number(ticket.task)
    }

    fn graph(&self) -> JobGraph {
        snapshot(&self.scheduler, JOB).graph()
    }

    fn dag(&self) -> SortDag {
        self.graph().dag.unwrap()
    }

    fn numbers(&self, state: NodeState) -> Vec<u64> {
        sorted(self.dag().tasks.iter().filter(|task| task.state == state).map(|task| task.number))
    }
}

fn collation() -> Collation {
    Collation::new("lines".parse::<Format>().unwrap(), OrderOptions::default()).unwrap()
}

fn sorted(numbers: impl Iterator<Item = u64>) -> Vec<u64> {
    std::collections::BTreeSet::from_iter(numbers).into_iter().collect()
}
