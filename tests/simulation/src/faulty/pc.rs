//! A worker's side of the protocol, as in `client/worker`, but with no cache.

use super::coordinator::LEASE;
use super::disk::Sections;
use super::network::{Down, Line, Reply, Request, Up};
use super::relays::{Relay, Route, draw_routes};
use super::work::Made;
use super::{Event, World};
use fastrand::Rng;
use gleaner_core::{Capacity, Failure, Lease, Ticket, Work};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

pub const DISK_BYTES: u64 = 1 << 30;
const REDIAL_PAUSE_MAX: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Pc {
    pub routes: Vec<Route>,
    pub line: Option<Line>,
    pub offline_until: Duration,
    pub asleep_until: Duration,
    pub attempts: BTreeMap<Ticket, Attempt>,
    cores: u16,
    is_in_use: bool,
    /// On its present line.
    is_welcome: bool,
    has_been_welcomed: bool,
    /// Reports outlast a connection.
    outbox: Vec<Up>,
    runs: u64,
}

pub struct Attempt {
    lease: Lease,
    run: u64,
    phase: Phase,
}

enum Phase {
    Fetching,
    Computing(Sections, Duration),
    Delivering { made: Rc<Made>, is_small: bool },
}

impl Pc {
    pub fn new(relays: &[Relay], random: &mut Rng) -> Self {
        Self { cores: random.u16(1..4), routes: draw_routes(relays, random), ..Self::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.attempts.is_empty()
    }

    pub fn restart(&mut self) {
        (self.attempts, self.outbox, self.has_been_welcomed) = Default::default();
    }

    fn capacity(&self) -> Capacity {
        let cores = if self.is_in_use { 0 } else { self.cores };
        Capacity { prefetch: cores.min(2), ..crate::capacity(cores, DISK_BYTES) }
    }
}

impl World<'_> {
    pub(super) fn dial(&mut self, pc: usize) {
        let is_possible = self.coordinator.is_some() && self.agenda.now >= self.pcs[pc].offline_until;
        let Some(route) = self.best_route(pc).filter(|_| is_possible).cloned() else {
            let pause =
                self.time_up_to(REDIAL_PAUSE_MAX).max(self.pcs[pc].offline_until.saturating_sub(self.agenda.now));
            return self.agenda.after(pause, Event::Dial(pc));
        };
        let (line, own) = (self.network.connect(pc, route), &mut self.pcs[pc]);
        own.line = Some(line);
        let running = own.attempts.keys().copied().collect();
        let offer = Up::Offer { capacity: own.capacity(), running, has_restarted: !own.has_been_welcomed };
        self.send_up(line, offer);
    }

    pub(super) fn hang_up(&mut self, line: Line) {
        (self.pcs[line.pc].line, self.pcs[line.pc].is_welcome) = (None, false);
        self.dial(line.pc);
    }

    pub(super) fn beat(&mut self, pc: usize) {
        if self.pcs[pc].is_welcome {
            self.report(pc, Up::Heartbeat);
            self.repeat_requests(pc);
            self.pcs[pc].line.into_iter().for_each(|line| self.reconsider_route(line));
        }
        self.agenda.after(LEASE / 4, Event::Beat(pc));
    }

    pub(super) fn obey(&mut self, line: Line, message: Down) {
        let (pc, own) = (line.pc, &mut self.pcs[line.pc]);
        match message {
            Down::Welcome => {
                (own.is_welcome, own.has_been_welcomed) = (true, true);
                let changed = Up::Changed(own.capacity());
                std::mem::take(&mut own.outbox).into_iter().chain([changed]).for_each(|it| self.report(pc, it));
                self.repeat_requests(pc);
            }
            Down::Run(lease) if own.is_in_use => self.report(pc, Up::Failed(lease.ticket, Failure::Interrupted)),
            Down::Run(lease) => {
                let ticket = lease.ticket;
                own.runs += 1;
                own.attempts.insert(ticket, Attempt { lease: *lease, run: own.runs, phase: Phase::Fetching });
                self.request(pc, ticket);
            }
            Down::Stop(ticket) => drop(own.attempts.remove(&ticket)),
            Down::Reply(ticket, run, _) if own.attempts.get(&ticket).is_none_or(|attempt| attempt.run != run) => {}
            Down::Reply(ticket, run, Reply::Inputs(inputs)) => self.begin_computing(pc, ticket, run, inputs),
            Down::Reply(ticket, _, Reply::Durable) => drop(own.attempts.remove(&ticket)),
            Down::Reply(ticket, _, Reply::Refused(cause)) => self.give_up(pc, ticket, Failure::Error(cause.into())),
        }
    }

    pub(super) fn end_computing(&mut self, pc: usize, ticket: Ticket, run: u64) {
        let own = &self.pcs[pc];
        if self.agenda.now < own.asleep_until {
            return self.agenda.at(own.asleep_until, Event::Computed(pc, ticket, run));
        }
        let Some(Attempt { lease, phase: Phase::Computing(inputs, time), .. }) =
            own.attempts.get(&ticket).filter(|attempt| attempt.run == run)
        else {
            return;
        };
        let mut made = self.workshop.perform(lease, inputs, *time, pc);
        self.storm.tamper(pc, lease, &mut made, &mut self.random);
        let is_small = !matches!(lease.work, Work::Builtin(_)) && self.random.u8(..3) > 0;
        let attempt = self.pcs[pc].attempts.get_mut(&ticket).expect("it was just found");
        attempt.phase = Phase::Delivering { made: made.into(), is_small };
        self.request(pc, ticket);
    }

    /// An owner who comes gets the PC back at once.
    pub(super) fn set_in_use(&mut self, pc: usize, is_in_use: bool) {
        let own = &mut self.pcs[pc];
        own.is_in_use = is_in_use;
        let shed = own.attempts.iter().filter(|(_, it)| is_in_use && !matches!(it.phase, Phase::Delivering { .. }));
        let (shed, changed) = (Vec::from_iter(shed.map(|(ticket, _)| *ticket)), Up::Changed(own.capacity()));
        self.report(pc, changed);
        shed.into_iter().for_each(|ticket| self.give_up(pc, ticket, Failure::Interrupted));
    }

    pub(super) fn give_up(&mut self, pc: usize, ticket: Ticket, failure: Failure) {
        self.pcs[pc].attempts.remove(&ticket);
        self.report(pc, Up::Failed(ticket, failure));
    }

    /// Whether or not the first is still on its way, so that results come twice.
    pub(super) fn repeat_requests(&mut self, pc: usize) {
        Vec::from_iter(self.pcs[pc].attempts.keys().copied()).into_iter().for_each(|ticket| self.request(pc, ticket));
    }

    fn begin_computing(&mut self, pc: usize, ticket: Ticket, run: u64, inputs: Sections) {
        // Now and then one straggles.
        let longest = if self.one_in(30) { 3 * LEASE } else { 2 * self.pace };
        let (time, saves) = (self.pace / 4 + self.time_up_to(longest), self.one_in(4));
        let attempt = self.pcs[pc].attempts.get_mut(&ticket).expect("the reply is for this attempt");
        if matches!(attempt.phase, Phase::Fetching) {
            attempt.phase = Phase::Computing(inputs, time);
            self.agenda.after(time, Event::Computed(pc, ticket, run));
            if saves && matches!(attempt.lease.work, Work::Program(_)) {
                self.send(pc, Up::Request(ticket, run, Request::Checkpoint(vec![run as u8])));
            }
        }
    }

    fn request(&mut self, pc: usize, ticket: Ticket) {
        let Attempt { run, phase, .. } = &self.pcs[pc].attempts[&ticket];
        let message = match phase {
            Phase::Fetching => Up::Request(ticket, *run, Request::Fetch),
            Phase::Computing(..) => return,
            Phase::Delivering { made, is_small: true } => Up::Finished(ticket, made.clone()),
            Phase::Delivering { made, .. } => Up::Request(ticket, *run, Request::Deliver(made.clone())),
        };
        self.send(pc, message);
    }

    fn report(&mut self, pc: usize, report: Up) {
        if self.pcs[pc].is_welcome { self.send(pc, report) } else { self.pcs[pc].outbox.push(report) }
    }

    fn send(&mut self, pc: usize, message: Up) {
        if let Pc { line: Some(line), is_welcome: true, .. } = self.pcs[pc] {
            self.send_up(line, message);
        }
    }
}
