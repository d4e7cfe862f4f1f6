//! The client of `docs/client.md` with its default policy: when it works, stands still and hands tasks back.

use super::owner::{self, Habit, Happening};
use super::tally::Use;
use super::{Event, LEASE, Office};
use fastrand::Rng;
use gleaner_core::{Capacity, Failure, Ticket, WorkerId};
use gleaner_net::protocol::{Offer, Report};
use std::collections::BTreeMap;
use std::time::Duration;

const IDLE_AFTER: Duration = Duration::from_mins(3);
const RESUME_WITHIN: Duration = Duration::from_mins(2);
const CACHE_BYTES: u64 = 10 << 30;

pub struct Pc {
    pub habit: Habit,
    pub cores: u16,
    memory_bytes: u64,
    pub disk_bytes: u64,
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
    /// The way to the coordinator has broken.
    pub is_stranded: bool,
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
    pub fn draw(number: u32, random: &mut Rng) -> Self {
        let habit = Habit::draw(random);
        let happenings = owner::week(habit, random).into_iter().rev().collect();
        let (cores, slowness_percent) = ([2, 4, 4, 8][random.usize(..4)], random.u32(70..=130));
        // Neither matters to a task, but the scheduler groups PCs by both.
        let mut model = Rng::with_seed(number.into());
        let disk_bytes = if model.u8(..10) == 0 { model.u64(1 << 30..CACHE_BYTES) } else { CACHE_BYTES };
        let memory_bytes = 4 << model.u8(30..33);
        Self { habit, cores, memory_bytes, disk_bytes, slowness_percent, happenings, state: State::default() }
    }

    pub fn is_connected(&self) -> bool {
        self.state.is_on && !self.state.is_stranded
    }

    fn capacity(&self) -> Capacity {
        let cores = if self.state.working_since.is_some() { self.cores } else { 0 };
        Capacity { memory_bytes: self.memory_bytes, ..crate::capacity(cores, self.disk_bytes) }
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
                    Happening::ShutsDown if !self.pcs[pc].state.is_stranded => {
                        self.coordinator.update(|it| it.scheduler.worker_left(worker))
                    }
                    _ => {
                        self.coordinator.update(|it| it.scheduler.worker_disconnected(worker));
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
        self.offer_again(pc);
    }

    pub(super) fn hand_back(&mut self, pc: usize) {
        for ticket in self.drop_attempts(pc, Use::HandedBack) {
            self.report(pc, Report::Failed(WorkerId(pc as u64), ticket, Failure::Interrupted));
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

    pub(super) fn connect(&mut self, pc: usize, has_restarted: bool) {
        let (own, (withheld, cached)) = (&self.pcs[pc], Default::default());
        if own.is_connected() {
            let (capacity, running) = (own.capacity(), own.state.attempts.keys().copied().collect());
            self.coordinator.welcome(WorkerId(pc as u64), Offer { capacity, withheld, has_restarted, running, cached });
        }
    }

    fn stand_still(&mut self, pc: usize) {
        self.stop_working(pc);
        self.offer_again(pc);
    }

    fn offer_again(&mut self, pc: usize) {
        self.report(pc, Report::Changed(WorkerId(pc as u64), self.pcs[pc].capacity().into(), Default::default()));
    }

    /// What cannot be sent is made good by its next offer.
    fn report(&mut self, pc: usize, report: Report) {
        if self.pcs[pc].is_connected() {
            self.coordinator.hear(report);
        }
    }

    fn switch_on(&mut self, pc: usize) {
        if !std::mem::replace(&mut self.pcs[pc].state.is_on, true) {
            self.connect(pc, true);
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
