//! Running the attempts that the coordinator has ordered, and telling it how they go.

use super::{Conversation, Session};
use crate::holdings::{Held, Phase};
use gleaner_core::{Failure, JobId, Share, Stopwatch, Ticket, WorkerId};
use gleaner_net::protocol::{JobTitle, Report};
use std::pin::Pin;
use std::sync::Arc;

type Attempt = Pin<Box<dyn Future<Output = Result<(), Failure>> + Send>>;

impl Conversation {
    /// The attempt runs until it ends or the coordinator stops it. It delivers its own result; a failure is reported.
    pub fn begin(self: &Arc<Self>, worker: WorkerId, ticket: Ticket, share: Share, attempt: Attempt) {
        let (this, mut holdings) = (self.clone(), self.holdings.lock());
        let task = tokio::spawn(async move {
            let outcome = attempt.await;
            let attempts = &mut this.holdings.lock().attempts;
            // It may have been stopped since it ended.
            if attempts.get(&ticket).is_some_and(|held| held.task.id() == tokio::task::id()) {
                attempts.remove(&ticket);
                if let Err(failure) = outcome {
                    this.report(Report::Failed(worker, ticket, failure));
                }
            }
        });
        if let Some(replaced) = holdings.attempts.insert(ticket, Held { worker, share, phase: Phase::Waiting, task }) {
            replaced.task.abort();
        }
    }

    /// Tells this session, and each later one, that the attempt is computing. It never ends.
    pub async fn announce<Never>(&self, ticket: Ticket, stopwatch: &Stopwatch) -> Never {
        let mut sessions = self.sessions.subscribe();
        loop {
            if let Some(Session { worker, .. }) = *sessions.borrow_and_update() {
                self.report(Report::Started(worker, ticket, stopwatch.read()));
            }
            sessions.changed().await.expect("this holds the sender");
        }
    }

    /// Returns once all have ended.
    pub async fn stop_attempts(&self) {
        let attempts = std::mem::take(&mut self.holdings.lock().attempts);
        attempts.values().for_each(|held| held.task.abort());
        for held in attempts.into_values() {
            let _ = held.task.await;
        }
    }

    pub fn title(&self, job: JobId) -> JobTitle {
        self.holdings.lock().titles.get(&job).cloned().unwrap_or_default()
    }

    pub(crate) fn holds_tasks(&self) -> bool {
        !self.holdings.lock().attempts.is_empty()
    }
}
