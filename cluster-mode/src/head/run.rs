//! One job on the nodes: the scheduler, driven by their reports.

use super::crew::Crew;
use super::directory::Directory;
use super::inputs::Inputs;
use super::state::State;
use super::state_folder::StateFolder;
use super::termination;
use crate::protocol::Order;
use anyhow::Result;
use gleaner::site::{Clock, Consumer, Driver, JOB, PlannedJob, Progress, Recorder, capacity_for, refuse_unmet_needs};
use gleaner_core::{Block, BlockId, Capacity, Data, JobStatus, WorkerId, encode_behind_length};
use gleaner_scheduler::{BlockStore, Scheduler, Settings, bags};
use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::net::TcpStream;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// Connections tell which nodes live, so leases need not expire.
pub const SETTINGS: Settings =
    Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 3, blocks: BlockStore::OnWorkers };

pub struct Run<'a> {
    pub crew: &'a Crew,
    pub driver: Driver<State>,
    pub may_save: bool,
}

pub fn run(
    crew: &Crew,
    job: PlannedJob,
    consumer: Consumer,
    folder: Option<&mut StateFolder>,
    mut recorder: Option<&mut Recorder>,
) -> Result<JobStatus> {
    let (clock, mut inputs) = (Clock::start(), Inputs::default());
    let (mut scheduler, directory) = match folder.as_ref().map(|folder| folder.load(clock.now())).transpose()?.flatten()
    {
        Some(saved) => saved,
        None => submit(job, crew, &mut inputs, &clock)?,
    };
    if recorder.is_some() {
        scheduler.keep_timelines();
    }
    let before = scheduler.status(JOB).expect("it is the only job");
    let capacities = capacities(crew, &scheduler, 1..=crew.muster.nodes.len() as u32);
    refuse_unmet_needs(scheduler.kinds(JOB), &capacities, "no node has")?;
    (1..).zip(capacities).for_each(|(node, capacity)| scheduler.worker_connected(WorkerId(node), capacity, &[], false));

    let (senders, receivers): (Vec<_>, Vec<_>) = crew.muster.nodes.iter().map(|_| mpsc::channel()).unzip();
    let (orders, errands) = ((1..).zip(senders).collect(), HashMap::new());
    let do_results_travel =
        folder.is_some() || !matches!(&consumer, Consumer::Parts(delivery) if delivery.places_parts());
    let progress = Progress::of_tasks();
    let state =
        State { scheduler, directory, progress, orders, errands, errands_given: 0, do_results_travel, failure: None };
    let run = &Run { crew, driver: Driver::new(state, clock), may_save: folder.is_some() };
    let driver = &run.driver;
    let _caught = run.may_save.then(termination::catch);
    driver.update(|state| run.tell_peers(state));
    std::thread::scope(|scope| {
        for ((number, node), orders) in (1..).zip(&crew.muster.nodes).zip(receivers) {
            scope.spawn(move || pass_on(&orders, &node.stream));
            scope.spawn(move || run.listen(number));
        }
        scope.spawn(|| driver.plan());
        let saver = folder.map(|folder| scope.spawn(move || driver.stop_on_error(run.save_in_time(folder, &before))));
        driver.stop_on_error(run.feed(consumer, recorder.as_deref_mut()));
        driver.update(|state| state.scheduler.delivered(JOB));
        saver.map(|saver| saver.join());
        recorder.into_iter().for_each(|recorder| run.record(recorder));
        driver.lock().orders.clear();
        crew.muster.dismiss();
    });
    let mut state = driver.lock();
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
    scheduler.submit(job.into_sole_job(inputs))?;
    Ok((scheduler, directory))
}

/// Each core has a further task on its way.
pub fn capacities(crew: &Crew, scheduler: &Scheduler, nodes: impl Iterator<Item = u32>) -> Vec<Capacity> {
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
