//! What the head knows of a running job, and the orders that follow from each change to it.

use super::directory::Directory;
use crate::protocol::{Assignment, Order};
use crate::section::Section;
use gleaner::site::{Driven, JOB, Progress};
use gleaner_core::{JobStatus, Lease};
use gleaner_scheduler::{Effect, Scheduler};
use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::Sender;

pub struct State {
    pub scheduler: Scheduler,
    pub directory: Directory,
    pub progress: Progress,
    /// The nodes that live.
    pub orders: BTreeMap<u32, Sender<Order>>,
    /// Each errand that has been given: its node, and in the end whether it was done.
    pub errands: HashMap<u64, (u32, Option<bool>)>,
    pub errands_given: u64,
    pub do_results_travel: bool,
    pub failure: Option<anyhow::Error>,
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

    fn assign(&mut self, node: u32, mut lease: Lease) {
        let locate = |piece| self.directory.locate(piece, node).expect("a ready task's inputs are held");
        let inputs: Vec<Vec<Section>> =
            lease.inputs.iter().map(|input| input.pieces.iter().map(locate).collect()).collect();
        let from_head =
            inputs.iter().flatten().filter(|section| section.hash.is_none()).flat_map(Section::remote_objects);
        self.scheduler.count_traffic(JOB, from_head.map(|object| object.len()).sum(), 0);
        let memory_bytes = self.scheduler.kind_of(lease.ticket).needs.memory_bytes;
        lease.inputs.clear();
        self.order(
            node,
            Order::Run(Assignment { lease, inputs, memory_bytes, do_results_travel: self.do_results_travel }),
        );
    }
}

impl Driven for State {
    fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.scheduler
    }

    fn settle(&mut self) {
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(worker, lease) => self.assign(worker.0 as u32, *lease),
                Effect::Stop(worker, ticket) => self.order(worker.0 as u32, Order::Stop(ticket)),
                Effect::Hold(block) => self.directory.blocks.hold(block),
                Effect::Drop(block) => self.directory.blocks.drop_hold(block),
                Effect::JobEnded(_) => {}
            }
        }
        self.directory.sweep().into_iter().for_each(|(node, serial)| self.order(node, Order::Free(serial)));
        self.progress.show(&JobStatus { reason: None, ..self.status() });
    }

    fn fail(&mut self, error: anyhow::Error) {
        self.failure.get_or_insert(error);
        self.scheduler.cancel(JOB);
    }
}
