//! What nodes report, and their loss.

use super::run::{Run, capacities};
use super::state::State;
use super::termination;
use crate::protocol::{Fault, HEAD, Kept, Order, Report, receive};
use anyhow::anyhow;
use gleaner::site::{Driven, JOB, refuse_unmet_needs};
use gleaner_core::{Failure, WorkerId, say};
use gleaner_worker::SHUTDOWN_LAG;
use std::io::BufReader;
use std::net::Shutdown;

impl Run<'_> {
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
            _ if !state.is_running() || termination::is_requested() => {}
            _ if left.is_empty() => state.fail(anyhow!("{name} {cause}, and no node is left")),
            Err(need) => state.fail(anyhow!("{name} {cause}, and {need}")),
            Ok(()) => say!("{name} {cause}; the other nodes take over its work"),
        }
    }

    pub fn listen(&self, node: u32) {
        let mut reports = BufReader::new(&self.crew.node(node).stream);
        let cause = loop {
            match receive(&mut reports) {
                Ok(Report::Heartbeat) => {}
                Ok(report) => self.driver.update(|state| self.hear(state, node, report)),
                Err(error)
                    if error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::WouldBlock) =>
                {
                    break "has fallen silent";
                }
                Err(_) => break "has gone",
            }
        };
        // A batch system may end the nodes just before it asks the head to save.
        if self.may_save {
            let is_in_doubt = |state: &mut State| state.is_running() && !termination::is_requested();
            self.driver.changed.wait_while_for(&mut self.driver.lock(), is_in_doubt, SHUTDOWN_LAG);
        }
        self.driver.update(|state| self.lose_node(state, node, cause));
    }

    fn hear(&self, state: &mut State, node: u32, report: Report) {
        let (worker, name) = (WorkerId(node.into()), &self.crew.node(node).name);
        match report {
            _ if !state.orders.contains_key(&node) => {}
            // The signal may have ended it.
            Report::Ended(..) if termination::is_requested() => {}
            Report::Started(ticket, timing) => state.scheduler.attempt_started(worker, ticket, timing),
            Report::Ended(ticket, Ok((made, outcome, timing))) => {
                state.scheduler.attempt_computed(worker, ticket, timing);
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

    pub fn tell_peers(&self, state: &State) {
        self.crew.member.tier().set_peers(self.crew.peers(HEAD, state.orders.keys().copied()));
        for node in state.orders.keys() {
            state.order(*node, Order::Peers(self.crew.peers(*node, state.orders.keys().copied())));
        }
    }
}
