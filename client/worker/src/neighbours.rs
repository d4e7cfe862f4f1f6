//! Several workers on one PC, each for a coordinator of its own.
//!
//! Each has its own cache and runners. Together they stay within the allowance of the first.

use crate::runner::Setup;
use crate::worker::{Parts, sandbox_fault};
use crate::{Allowance, Pace, Worker};
use anyhow::Result;
use gleaner_sandbox::Openings;

impl Worker {
    /// Its tasks get none of this one's openings in the sandbox. It takes none until it is allowed to.
    pub async fn for_another_grid(&self) -> Result<Self> {
        let parts = self.parts(Some(Openings::default()))?;
        Ok(self.neighbour(Parts { sandbox_fault: sandbox_fault(&parts.runners).await, ..parts }, false))
    }

    /// The two divide this one's share. It takes no tasks until it is allowed to.
    pub fn for_same_grid(&self) -> Result<Self> {
        Ok(self.neighbour(self.parts(self.0.runners.setup().sandbox)?, true))
    }

    /// Ends once any worker of this PC holds a task.
    pub async fn pc_given_work(&self) {
        while !self.0.place.workers().iter().any(|worker| worker.0.conversation.holds_tasks()) {
            self.0.has_work.notified().await;
        }
    }

    /// Whether any worker of this PC holds a task, and has a coordinator to take its result.
    pub fn is_pc_at_work(&self) -> bool {
        let is_connected = |worker: &Self| {
            worker.0.conversation.sessions.borrow().as_ref().is_some_and(|it| !it.connection.is_closed())
        };
        self.0.place.workers().iter().any(|worker| is_connected(worker) && worker.0.conversation.holds_tasks())
    }

    fn parts(&self, sandbox: Option<Openings>) -> Result<Parts> {
        let (own, cache) = (&self.0, self.0.cache.beside()?);
        let runners = own.runners.beside(Setup { parent_folder: cache.folder.clone(), sandbox, ..own.runners.setup() });
        Ok(Parts {
            cache,
            runners,
            gpus: own.gpus,
            sandbox_fault: own.sandbox_fault.clone(),
            has_work: own.has_work.clone(),
        })
    }

    fn neighbour(&self, parts: Parts, is_same_grid: bool) -> Self {
        let allowance = Allowance { pace: Pace::HandBack, ..self.0.allowance.lock().clone() };
        Self::assemble(parts, allowance, |workshop| self.0.place.beside(workshop, is_same_grid))
    }
}
