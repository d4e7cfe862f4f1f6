//! How far the loss of a worker is held against the programs that it ran.
//!
//! A program that takes its PCs down must be stopped, but most losses are nobody's doing. So each counts by what is
//! known of it, and is judged again when more becomes known.

use crate::Scheduler;
use crate::task::{Attempt, Setbacks};
use gleaner_core::{Ticket, WorkerId};
use std::time::Duration;

/// A task is given up at this much blame. From half of it on, it gets a worker to itself, to spare its neighbours.
const BLAME_MAX: u32 = 24;

/// What is known of a lost worker.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    /// Its relay was lost or the coordinator was down, which explains its silence.
    CutOff,
    /// It has come back without a restart.
    Survived,
    Silent,
    Restarted,
}

/// An attempt whose lease ran out, and whose worker has yet to come back.
pub(crate) struct Lapse {
    ticket: Ticket,
    has_begun: bool,
    fate: Fate,
}

impl Fate {
    fn blame(self, has_begun: bool) -> u32 {
        match self {
            Self::CutOff => 0,
            // A program can also freeze its PC for a while.
            Self::Survived => 1,
            Self::Restarted if has_begun => BLAME_MAX / 4,
            // It may have waited in the worker's queue, or never have arrived. Or it may kill at once.
            Self::Restarted | Self::Silent => BLAME_MAX / 8,
        }
    }
}

impl Setbacks {
    pub fn needs_isolation(&self) -> bool {
        self.blame >= BLAME_MAX / 2
    }
}

impl Scheduler {
    /// The way to it has broken, at a relay or here. It gets a whole lease in which to come back.
    pub fn worker_cut_off(&mut self, id: WorkerId) {
        self.cut_off_for(id, self.settings.lease);
    }

    pub(crate) fn cut_off_for(&mut self, id: WorkerId, patience: Duration) {
        let expiry = Some(self.now.uptime.saturating_add(patience));
        self.workers.update(id, |it| (it.connected, it.is_cut_off, it.leases_expire_at) = (false, true, expiry));
        let mut lapses = self.take_lapses(id);
        lapses.iter_mut().for_each(|lapse| self.judge_again(lapse, Fate::CutOff));
        self.workers.update(id, |worker| worker.lapses = lapses);
    }

    /// Returns why the task must be given up, if it must.
    pub(crate) fn blame_loss(&mut self, attempt: &Attempt, fate: Fate) -> Option<String> {
        let (Attempt { worker, ticket, has_begun, .. }, id) = (*attempt, attempt.ticket.job);
        let job = self.jobs.get_mut(&id).expect("a lease has a job");
        // Built-in tasks are known to be harmless.
        if !job.kind_of(ticket.task).needs.runs_programs {
            return None;
        }
        if fate != Fate::Restarted {
            self.workers.update(worker, |worker| worker.lapses.push(Lapse { ticket, has_begun, fate }));
        }
        let blame = Some(fate.blame(has_begun)).filter(|blame| *blame > 0)?;
        let past = job.task_mut(ticket.task).setbacks();
        (past.blame, past.crashes) = (past.blame + blame, past.crashes + 1);
        (past.blame >= BLAME_MAX).then(|| format!("its worker died {} times while running it", past.crashes))
    }

    /// An attempt that it is still running, and may go on with, has lost nothing.
    pub(crate) fn judge_return(&mut self, id: WorkerId, lapses: Vec<Lapse>, has_restarted: bool) {
        for mut lapse in lapses {
            let fate = match lapse.fate {
                _ if has_restarted => Fate::Restarted,
                Fate::Silent if !self.holds_lease(id, lapse.ticket) => Fate::Survived,
                _ => Fate::CutOff,
            };
            self.judge_again(&mut lapse, fate);
        }
    }

    pub(crate) fn take_lapses(&mut self, id: WorkerId) -> Vec<Lapse> {
        let has_any = self.workers.get(id).is_some_and(|worker| !worker.lapses.is_empty());
        if has_any { self.workers.update(id, |worker| std::mem::take(&mut worker.lapses)) } else { Vec::new() }
    }

    /// The task may be running elsewhere by now, so only its next loss can end it.
    fn judge_again(&mut self, lapse: &mut Lapse, fate: Fate) {
        let [old, new] = [std::mem::replace(&mut lapse.fate, fate), fate].map(|fate| fate.blame(lapse.has_begun));
        let Ticket { job: id, task, .. } = lapse.ticket;
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.is_running() && old != new) else { return };
        if !job.tasks[&task].is_finished {
            let past = job.task_mut(task).setbacks();
            past.blame = past.blame.saturating_sub(old) + new;
            past.crashes = past.crashes.saturating_sub((old > 0).into()) + u32::from(new > 0);
            self.note_change(id);
        }
    }
}
