//! One job on the nodes: the scheduler, driven by their reports.

use super::crew::Crew;
use super::directory::Directory;
use super::inputs::Inputs;
use super::state_folder::StateFolder;
use crate::protocol::{Assignment, Fault, HEAD, Kept, Order, Report, receive};
use crate::section::Section;
use anyhow::{Result, anyhow};
use gleaner::site::{Clock, Consumer, PlannedJob, Progress, capacity_for, refuse_unmet_needs};
use gleaner_core::{
    Block, BlockId, Capacity, Data, Failure, JobId, JobStatus, Lease, MemberId, WorkerId, encode_behind_length, say,
};
use gleaner_scheduler::{BlockStore, Effect, NewJob, Scheduler, Settings, bags};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, BufWriter, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// Connections tell which nodes live, so leases need not expire.
pub const SETTINGS: Settings =
    Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 3, blocks: BlockStore::OnWorkers };
pub const JOB: JobId = JobId(1);

pub struct Run<'a> {
    pub crew: &'a Crew,
    pub state: Mutex<State>,
    pub changed: Condvar,
    /// Results stay in the tier once written if the job may be saved, since the next run writes them anew.
    pub keeps_results: bool,
    wants_planning: Condvar,
    clock: Clock,
    progress: Progress,
}

pub struct State {
    pub scheduler: Scheduler,
    pub directory: Directory,
    /// The nodes that live.
    pub orders: BTreeMap<u32, Sender<Order>>,
    /// Each errand that has been given: its node, and in the end whether it was done.
    pub errands: HashMap<u64, (u32, Option<bool>)>,
    pub errands_given: u64,
    pub failure: Option<anyhow::Error>,
}

pub fn run(
    crew: &Crew,
    job: PlannedJob,
    mut consumer: Consumer,
    folder: Option<&mut StateFolder>,
) -> Result<JobStatus> {
    let (clock, mut inputs) = (Clock::start(), Inputs::default());
    let (mut scheduler, directory) = match folder.as_ref().map(|folder| folder.load(clock.now())).transpose()?.flatten()
    {
        Some((scheduler, directory)) => {
            if let (Consumer::Tasks(collector), Some((definition, _))) = (&mut consumer, scheduler.definition(JOB)) {
                collector.resume(&definition.bag)?;
            }
            (scheduler, directory)
        }
        None => submit(job, crew, &mut inputs, &clock)?,
    };
    let capacities = capacities(crew, &scheduler, 1..=crew.muster.nodes.len() as u32);
    refuse_unmet_needs(scheduler.kinds(JOB), &capacities, "no node has")?;
    (1..).zip(capacities).for_each(|(node, capacity)| scheduler.worker_connected(WorkerId(node), capacity, &[], false));

    let (senders, receivers): (Vec<_>, Vec<_>) = crew.muster.nodes.iter().map(|_| mpsc::channel()).unzip();
    let (orders, errands) = ((1..).zip(senders).collect(), HashMap::new());
    let state = Mutex::new(State { scheduler, directory, orders, errands, errands_given: 0, failure: None });
    let (changed, wants_planning, progress) = (Condvar::new(), Condvar::new(), Progress::of_tasks());
    let run = &Run { crew, state, changed, keeps_results: folder.is_some(), wants_planning, clock, progress };
    run.update(|state| run.tell_peers(state));
    std::thread::scope(|scope| {
        for ((number, node), orders) in (1..).zip(&crew.muster.nodes).zip(receivers) {
            scope.spawn(move || pass_on(&orders, &node.stream));
            scope.spawn(move || run.listen(number));
        }
        scope.spawn(|| run.plan());
        let saver = folder
            .zip(crew.deadline)
            .map(|(folder, deadline)| scope.spawn(move || run.stop_on_error(run.save_in_time(folder, deadline))));
        run.stop_on_error(run.feed(consumer));
        run.update(|state| state.scheduler.delivered(JOB));
        saver.map(|saver| saver.join());
        run.state.lock().orders.clear();
        crew.muster.dismiss();
    });
    let mut state = run.state.lock();
    state.failure.take().map_or_else(|| Ok(state.status()), Err)
}

fn submit(job: PlannedJob, crew: &Crew, offered: &mut Inputs, clock: &Clock) -> Result<(Scheduler, Directory)> {
    let (mut scheduler, mut directory, mut inputs) =
        (Scheduler::new(SETTINGS, clock.now()), Directory::default(), Vec::new());
    for (number, sections) in (0..).zip(&job.inputs) {
        let block = Block { id: BlockId::in_process(number), section_bytes: sections.iter().map(Data::len).collect() };
        directory
            .add_input(&block, sections.iter().map(|section| offered.describe(section, crew)).collect::<Result<_>>()?);
        inputs.push(block);
    }
    let (PlannedJob { name, bag, rules, .. }, submitter, submitter_name) = (job, MemberId(0), String::new());
    scheduler.submit(NewJob { key: [0; 16], name, submitter, submitter_name, bag, inputs, rules, output: None })?;
    Ok((scheduler, directory))
}

/// Each core has a further task on its way.
fn capacities(crew: &Crew, scheduler: &Scheduler, nodes: impl Iterator<Item = u32>) -> Vec<Capacity> {
    let capacity = |number| {
        let node = crew.node(number);
        Capacity {
            prefetch: node.cores,
            ..capacity_for(scheduler.kinds(JOB), node.cores, node.memory_bytes, node.gpus)
        }
    };
    nodes.map(capacity).collect()
}

/// On a thread of its own, so that a node that has stalled holds up no other.
fn pass_on(orders: &Receiver<Order>, stream: &TcpStream) -> std::io::Result<()> {
    let mut stream = BufWriter::new(stream);
    while let Ok(first) = orders.recv() {
        [first]
            .into_iter()
            .chain(orders.try_iter())
            .try_for_each(|order| stream.write_all(&encode_behind_length(&order)))?;
        stream.flush()?;
    }
    Ok(())
}

impl Run<'_> {
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.scheduler.advance(self.clock.now());
        let outcome = change(&mut state);
        state.settle();
        if state.scheduler.is_planning() || !state.is_running() {
            self.wants_planning.notify_one();
        }
        self.progress.show(&JobStatus { reason: None, ..state.status() });
        self.changed.notify_all();
        outcome
    }

    pub fn stop_on_error(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.update(|state| state.fail(error));
        }
    }

    /// Goes on without the node. Its tasks run elsewhere, and its blocks are made again if they are still needed.
    pub fn lose_node(&self, state: &mut State, node: u32, cause: &str) {
        if node == HEAD {
            return state.fail(anyhow!("a node cannot reach the process that started it"));
        }
        if state.orders.remove(&node).is_none() {
            return;
        }
        let _ = self.crew.node(node).stream.shutdown(Shutdown::Both);
        state
            .errands
            .values_mut()
            .filter(|(own, _)| *own == node)
            .for_each(|(_, is_done)| _ = is_done.get_or_insert(false));
        self.tell_peers(state);
        state.scheduler.worker_left(WorkerId(node.into()));
        state.scheduler.blocks_lost(&state.directory.lose(node));
        let (name, left) =
            (&self.crew.node(node).name, capacities(self.crew, &state.scheduler, state.orders.keys().copied()));
        match refuse_unmet_needs(state.scheduler.kinds(JOB), &left, "no other node has") {
            _ if !state.is_running() => {}
            _ if left.is_empty() => state.fail(anyhow!("{name} {cause}, and no node is left")),
            Err(need) => state.fail(anyhow!("{name} {cause}, and {need}")),
            Ok(()) => say!("{name} {cause}; the other nodes take over its work"),
        }
    }

    fn listen(&self, node: u32) {
        let mut reports = BufReader::new(&*self.crew.node(node).stream);
        let cause = loop {
            match receive(&mut reports) {
                Ok(Report::Heartbeat) => {}
                Ok(report) => self.update(|state| self.hear(state, node, report)),
                Err(error)
                    if error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::WouldBlock) =>
                {
                    break "has fallen silent";
                }
                Err(_) => break "has gone",
            }
        };
        self.update(|state| self.lose_node(state, node, cause));
    }

    fn hear(&self, state: &mut State, node: u32, report: Report) {
        let (worker, name) = (WorkerId(node.into()), &self.crew.node(node).name);
        match report {
            _ if !state.orders.contains_key(&node) => {}
            Report::Ended(ticket, Ok((made, outcome))) => {
                let inline =
                    made.iter().map(|made| if let Kept::Inline(bytes) = &made.kept { bytes.len() as u64 } else { 0 });
                state.scheduler.count_traffic(JOB, 0, inline.sum());
                let blocks = made.into_iter().map(|made| state.directory.add(node, made)).collect();
                state.scheduler.attempt_finished(worker, ticket, blocks, outcome);
            }
            Report::Ended(ticket, Err(Fault::Other(cause))) => {
                state.scheduler.attempt_failed(worker, ticket, Failure::Error(format!("{cause} (on {name})")));
            }
            Report::Ended(ticket, Err(Fault::Unreachable(holder))) if state.scheduler.holds_lease(worker, ticket) => {
                state.scheduler.attempt_failed(worker, ticket, Failure::Interrupted);
                self.lose_node(state, holder, &format!("cannot be reached from {name}"));
            }
            Report::Done(errand, outcome) => {
                state.errands.entry(errand).and_modify(|(_, is_done)| *is_done = Some(outcome.is_ok()));
                match outcome {
                    Ok(()) => {}
                    Err(Fault::Unreachable(holder)) => {
                        self.lose_node(state, holder, &format!("cannot be reached from {name}"))
                    }
                    Err(Fault::Other(cause)) => state.fail(anyhow!("{cause} (on {name})")),
                }
            }
            Report::Ended(..) | Report::Heartbeat => {}
        }
    }

    fn tell_peers(&self, state: &State) {
        self.crew.member.tier().set_peers(self.crew.peers(HEAD, state.orders.keys().copied()));
        for node in state.orders.keys() {
            state.order(*node, Order::Peers(self.crew.peers(*node, state.orders.keys().copied())));
        }
    }

    /// Fires the transitions that need no worker.
    fn plan(&self) {
        let mut state = self.state.lock();
        while state.is_running() {
            if state.scheduler.is_planning() {
                MutexGuard::unlocked_fair(&mut state, || self.update(|state| state.scheduler.plan()));
            } else {
                self.wants_planning.wait(&mut state);
            }
        }
    }
}

impl State {
    pub fn is_running(&self) -> bool {
        self.scheduler.is_running(JOB)
    }

    pub fn status(&self) -> JobStatus {
        self.scheduler.status(JOB).expect("never forgotten")
    }

    /// An order for a node that has died goes nowhere.
    pub fn order(&self, node: u32, order: Order) {
        if let Some(orders) = self.orders.get(&node) {
            let _ = orders.send(order);
        }
    }

    pub fn fail(&mut self, error: anyhow::Error) {
        self.failure.get_or_insert(error);
        self.scheduler.cancel(JOB);
    }

    fn settle(&mut self) {
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(worker, lease) => self.assign(worker.0 as u32, lease),
                Effect::Stop(worker, ticket) => self.order(worker.0 as u32, Order::Stop(ticket)),
                Effect::Hold(block) => self.directory.hold(block),
                Effect::Drop(block) => self.directory.drop_hold(block),
                Effect::JobEnded(_) => {}
            }
        }
        self.directory.sweep().into_iter().for_each(|(node, serial)| self.order(node, Order::Free(serial)));
    }

    fn assign(&mut self, node: u32, mut lease: Lease) {
        let locate = |piece| self.directory.locate(piece, node).expect("a ready task's inputs are held");
        let inputs: Vec<Vec<Section>> =
            lease.inputs.iter().map(|input| input.pieces.iter().map(locate).collect()).collect();
        let from_head =
            inputs.iter().flatten().filter(|section| section.hash.is_none()).flat_map(Section::remote_objects);
        self.scheduler.count_traffic(JOB, from_head.map(|object| object.len()).sum(), 0);
        let memory_bytes = self.scheduler.kind_of(lease.ticket).needs.memory_bytes;
        lease.inputs.clear();
        self.order(node, Order::Run(Assignment { lease, inputs, memory_bytes }));
    }
}
