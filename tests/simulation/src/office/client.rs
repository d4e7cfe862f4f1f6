//! The client of `docs/client.md` with its default policy: when it works, stands still and hands tasks back.

use super::owner::{Habit, Happening};
use super::tally::Use;
use super::{Event, LEASE, Office};
use gleaner_core::{Capacity, Failure, Ticket, WorkerId};
use std::collections::BTreeMap;
use std::time::Duration;

const IDLE_AFTER: Duration = Duration::from_mins(3);
const RESUME_WITHIN: Duration = Duration::from_mins(2);
pub const DISK_BYTES: u64 = 10 << 30;

pub struct Pc {
    pub habit: Habit,
    pub cores: u16,
    /// Of the time that a task takes on an average PC.
    pub slowness_percent: u32,
    /// The latest comes first.
    pub happenings: Vec<(Duration, Happening)>,
    pub state: State,
}

#[derive(Default)]
pub struct State {
    pub attempts: BTreeMap<Ticket, Attempt>,
    pub working_since: Option<Duration>,
    /// Counts changes, so that a timer from before the latest one is ignored.
    pub epoch: u32,
    is_on: bool,
    is_in_use: bool,
    /// It was on when it vanished.
    will_recover: bool,
    frozen_at: Option<Duration>,
}

pub struct Attempt {
    pub length: Duration,
    /// Before `since`.
    pub computed: Duration,
    /// `None` while it stands still.
    pub since: Option<Duration>,
}

impl Attempt {
    pub fn computed_by(&self, now: Duration) -> Duration {
        self.computed + self.since.map_or(Duration::ZERO, |since| now - since)
    }
}

impl Pc {
    fn capacity(&self) -> Capacity {
        crate::capacity(if self.state.working_since.is_some() { self.cores } else { 0 }, DISK_BYTES)
    }
}

impl Office {
    pub(super) fn happen(&mut self, pc: usize, happening: Happening) {
        let (now, worker, state) = (self.agenda.now, WorkerId(pc as u64), &mut self.pcs[pc].state);
        match happening {
            Happening::Comes => {
                state.is_in_use = true;
                self.stand_still(pc);
                self.switch_on(pc);
                if let State { frozen_at: Some(frozen_at), epoch, .. } = self.pcs[pc].state {
                    self.agenda.at(frozen_at + RESUME_WITHIN, Event::OwnerStays(pc, epoch));
                }
            }
            Happening::Goes => {
                state.is_in_use = false;
                self.wait_for_idleness(pc);
            }
            Happening::Recovers if state.will_recover || now.is_zero() => self.switch_on(pc),
            Happening::Recovers => {}
            Happening::Sleeps | Happening::ShutsDown | Happening::Vanishes => {
                state.will_recover = std::mem::take(&mut state.is_on) && happening == Happening::Vanishes;
                self.stop_working(pc);
                // The tasks of a PC that sleeps have gone to others long before it wakes.
                let tickets = self.drop_attempts(pc, Use::Lost);
                match happening {
                    Happening::ShutsDown => self.scheduler.worker_left(worker),
                    _ => {
                        self.scheduler.worker_disconnected(worker);
                        self.agenda.after(LEASE, Event::LeasesExpire(pc, tickets));
                    }
                }
            }
        }
    }

    pub(super) fn work(&mut self, pc: usize) {
        let (now, own) = (self.agenda.now, &mut self.pcs[pc]);
        (own.state.working_since, own.state.frozen_at) = (Some(now), None);
        for (ticket, attempt) in &mut own.state.attempts {
            attempt.since = Some(now);
            self.agenda.after(attempt.length - attempt.computed, Event::Ends(pc, own.state.epoch, *ticket));
        }
        self.scheduler.capacity_changed(WorkerId(pc as u64), own.capacity());
    }

    pub(super) fn hand_back(&mut self, pc: usize) {
        for ticket in self.drop_attempts(pc, Use::HandedBack) {
            self.scheduler.attempt_failed(WorkerId(pc as u64), ticket, Failure::Interrupted);
        }
    }

    pub(super) fn stop_working(&mut self, pc: usize) {
        let (now, own) = (self.agenda.now, &mut self.pcs[pc]);
        own.state.epoch += 1;
        if let Some(since) = own.state.working_since.take() {
            self.tally.offer(own.habit, (now - since) * own.cores.into());
            own.state.frozen_at = Some(now);
            own.state.attempts.values_mut().for_each(|it| (it.computed, it.since) = (it.computed_by(now), None));
        }
    }

    pub(super) fn drop_attempts(&mut self, pc: usize, usage: Use) -> Vec<Ticket> {
        let own = &mut self.pcs[pc];
        let attempts = std::mem::take(&mut own.state.attempts);
        attempts.values().for_each(|it| self.tally.spend(own.habit, usage, it.computed_by(self.agenda.now)));
        attempts.into_keys().collect()
    }

    fn stand_still(&mut self, pc: usize) {
        self.stop_working(pc);
        if self.pcs[pc].state.is_on {
            self.scheduler.capacity_changed(WorkerId(pc as u64), self.pcs[pc].capacity());
        }
    }

    fn switch_on(&mut self, pc: usize) {
        let own = &mut self.pcs[pc];
        if !std::mem::replace(&mut own.state.is_on, true) {
            self.scheduler.worker_connected(WorkerId(pc as u64), own.capacity(), &[], true);
            self.wait_for_idleness(pc);
        }
    }

    fn wait_for_idleness(&mut self, pc: usize) {
        let state = &mut self.pcs[pc].state;
        if state.is_on && !state.is_in_use {
            state.epoch += 1;
            self.agenda.after(IDLE_AFTER, Event::Idle(pc, state.epoch));
        }
    }
}
