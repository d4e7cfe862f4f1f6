//! Carrying out what the scheduler has decided.

use super::State;
use crate::server::printable::printable;
use gleaner_core::{JobId, WorkerId};
use gleaner_net::protocol::{JobTitle, Order};
use gleaner_scheduler::Effect;

impl State {
    /// Ends the worker's session and takes back its tasks.
    pub fn dismiss(&mut self, worker: WorkerId) {
        self.sessions.close(worker);
        self.scheduler.worker_left(worker);
    }

    /// The job has ended, or is about to be forgotten.
    pub fn note_departure(&mut self, job: JobId) {
        self.expiry.undo_fetch(job);
        if let Some((definition, _)) = self.scheduler.definition(job) {
            self.departures.note(job, definition.submitter);
        }
    }

    pub(super) fn settle(&mut self) {
        self.updates += 1;
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(worker, lease) => {
                    let job = lease.ticket.job;
                    self.sessions.note_cacher(job, worker);
                    self.sessions.introduce(job, worker, || {
                        let status = self.scheduler.status(job).expect("a lease has a job");
                        JobTitle { name: printable(&status.name), submitter: status.submitter }
                    });
                    self.sessions.send(worker, Order::Run(worker, *lease));
                }
                Effect::Stop(worker, ticket) => self.unconfirmed.push((worker, ticket)),
                Effect::Hold(block) => self.catalog.hold(block),
                Effect::Drop(block) => self.catalog.drop_hold(block),
                Effect::JobEnded(job) => {
                    self.sessions.erase_everywhere(job);
                    self.note_departure(job);
                    // Its core-hours become durable together with its end.
                    self.catch_up_history();
                    self.history.save_soon();
                    if let Some(status) = self.scheduler.status(job) {
                        let reason = status.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
                        tracing::info!("job {job} {}{reason}", status.state);
                    }
                }
            }
        }
    }
}
