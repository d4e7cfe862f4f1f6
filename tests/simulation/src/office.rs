//! Offices whose PCs run tasks for the real scheduler while their owners are away. `docs/simulation.md` states the model.

mod client;
mod coordinator;
mod day;
mod load;
mod machine;
mod owner;
mod relays;
mod store;
mod tally;

use crate::agenda::Agenda;
use client::{Attempt, Pc};
use coordinator::Coordinator;
pub use day::Day;
use fastrand::Rng;
use gleaner_core::{Encoded, Failure, JobId, Lease, MemberId, Outcome, Program, Rules, Ticket, Timing, WorkerId};
use gleaner_net::protocol::{Order, Report};
use gleaner_parameters::Parameters;
use gleaner_scheduler::bags::{Builtin, Sweep};
use gleaner_scheduler::{Effect, NewJob};
use owner::WEEK;
use relays::Fetches;
use std::collections::BTreeMap;
use std::time::Duration;
use tally::{Tally, Use};

const LEASE: Duration = Duration::from_secs(15);
const HEARTBEAT: Duration = Duration::from_millis(3750);
/// From one task's end to the start of the next on its core.
const OVERHEAD: Duration = Duration::from_secs(1);
const USERS: u64 = 3;
const TASKS_PER_JOB_AND_PC: u64 = 10;

struct Office {
    agenda: Agenda<Event>,
    random: Rng,
    coordinator: Coordinator,
    pcs: Vec<Pc>,
    task_time: Duration,
    /// Tasks are then taken to be partly done, so that they do not all end together.
    is_starting_midway: bool,
    /// Each user's latest job.
    latest_jobs: BTreeMap<JobId, MemberId>,
    tally: Tally,
    fetches: Fetches,
}

/// Each names a PC, and a timer the epoch in which it was set.
enum Event {
    Happening(usize),
    Idle(usize, u32),
    OwnerStays(usize, u32),
    Ends(usize, u32, Ticket),
    LeasesExpire(usize, Vec<Ticket>),
    /// The coordinator notices that the way to it has broken.
    CutOff(usize),
    Returns(usize),
    /// Its leases expire, unless it has returned.
    StaysAway(usize, Vec<Ticket>),
    Pause,
}

pub fn week(pcs: u32, seed: u64) -> Tally {
    let mut office = Office::new(pcs, Duration::from_mins(10), seed, false);
    office.submit_first_jobs();
    office.run_until(WEEK);
    for pc in 0..office.pcs.len() {
        office.stop_working(pc);
        office.drop_attempts(pc, Use::Unfinished);
    }
    office.tally
}

impl Office {
    fn new(pcs: u32, task_time: Duration, seed: u64, is_measured: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let pcs = (0..pcs).map(|number| Pc::draw(number, &mut random)).collect();
        let (agenda, coordinator) = (Agenda::new(), Coordinator::new(is_measured));
        let (is_starting_midway, latest_jobs, tally, fetches) = Default::default();
        let mut office =
            Self { agenda, random, coordinator, pcs, task_time, is_starting_midway, latest_jobs, tally, fetches };
        (0..office.pcs.len()).for_each(|pc| office.await_happening(pc));
        office
    }

    fn run_until(&mut self, end: Duration) {
        self.agenda.at(end, Event::Pause);
        loop {
            let event = self.agenda.advance().expect("the pause is still to come");
            self.coordinator.now = self.agenda.now;
            match event {
                Event::Happening(pc) => {
                    let (_, happening) = self.pcs[pc].happenings.pop().expect("it was awaited");
                    self.happen(pc, happening);
                    self.await_happening(pc);
                }
                Event::Idle(pc, epoch) if epoch == self.pcs[pc].state.epoch => self.work(pc),
                Event::OwnerStays(pc, epoch) if epoch == self.pcs[pc].state.epoch => self.hand_back(pc),
                Event::Ends(pc, epoch, ticket) if epoch == self.pcs[pc].state.epoch => self.deliver(pc, ticket),
                Event::LeasesExpire(pc, tickets) => self.expire(pc, tickets),
                Event::CutOff(pc) => self.cut_off(pc),
                Event::Returns(pc) => self.come_back(pc),
                Event::StaysAway(pc, tickets) if !self.pcs[pc].is_connected() => self.expire(pc, tickets),
                Event::Pause => return,
                _ => {}
            }
            self.settle();
        }
    }

    fn await_happening(&mut self, pc: usize) {
        if let Some(&(time, _)) = self.pcs[pc].happenings.last() {
            self.agenda.at(time, Event::Happening(pc));
        }
    }

    fn expire(&mut self, pc: usize, tickets: Vec<Ticket>) {
        self.coordinator.update(|it| {
            tickets
                .into_iter()
                .for_each(|ticket| it.scheduler.attempt_failed(WorkerId(pc as u64), ticket, Failure::WorkerLost))
        });
    }

    fn submit_first_jobs(&mut self) {
        (0..USERS).for_each(|user| self.submit(MemberId(user)));
        self.settle();
    }

    fn submit(&mut self, submitter: MemberId) {
        let tasks = TASKS_PER_JOB_AND_PC * self.pcs.len() as u64;
        let parameters = Parameters::array(&format!("1-{tasks}")).unwrap();
        let bag = Encoded::new(&Builtin::Sweep(Sweep {
            launch: crate::launch("work"),
            parameters,
            tasks,
            files: Vec::new(),
        }));
        let (key, name, submitter_name, inputs, output) = Default::default();
        let mut rules = Rules::default();
        rules.needs.runs_programs = true;
        let job = NewJob { key, name, submitter, submitter_name, bag, inputs, rules, output };
        self.latest_jobs.insert(self.coordinator.update(|it| it.scheduler.submit(job)).unwrap(), submitter);
    }

    /// Each task prints a line of its own.
    fn deliver(&mut self, pc: usize, ticket: Ticket) {
        let own = &mut self.pcs[pc];
        if !own.is_connected() {
            return own
                .state
                .attempts
                .get_mut(&ticket)
                .into_iter()
                .for_each(|it| (it.computed, it.since) = (it.length, None));
        }
        let Some(Attempt { length, .. }) = own.state.attempts.remove(&ticket) else { return };
        let (mut outputs, compute) = (Program::SECTIONS.map(|count| vec![Vec::new(); count]), length - OVERHEAD);
        outputs[0][0] = format!("the result of task {} of job {}\n", ticket.task, ticket.job).into();
        let outcome = Outcome { microseconds: compute.as_micros() as u64, ..Outcome::default() };
        let timing = Timing { cores: vec![0], compute, ..Timing::default() };
        let is_accepted =
            self.coordinator.hear(Report::Finished(WorkerId(pc as u64), ticket, outcome, timing, outputs.into()));
        self.coordinator.load.results += u64::from(is_accepted);
        self.tally.results += u64::from(is_accepted);
        self.tally.spend(own.habit, if is_accepted { Use::Accepted } else { Use::Outrun }, compute);
        self.tally.spend(own.habit, Use::Starting, OVERHEAD);
    }

    fn settle(&mut self) {
        while !self.coordinator.effects.is_empty() {
            std::mem::take(&mut self.coordinator.effects).into_iter().for_each(|effect| self.carry_out(effect));
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Run(worker, _) | Effect::Stop(worker, _) if !self.pcs[worker.0 as usize].is_connected() => {}
            Effect::Run(worker, lease) => self.start(worker, *lease),
            Effect::Stop(worker, ticket) => {
                self.coordinator.count_message(&[Order::Stop(worker, ticket)]);
                let own = &mut self.pcs[worker.0 as usize];
                if let Some(attempt) = own.state.attempts.remove(&ticket) {
                    self.coordinator.load.stopped += 1;
                    self.tally.spend(own.habit, Use::Outrun, attempt.computed_by(self.agenda.now));
                }
            }
            Effect::JobEnded(job) => {
                self.tally.failed_tasks +=
                    self.coordinator.scheduler.status(job).map_or(0, |status| status.tasks.failed);
                self.fetches.note_end(job);
                self.coordinator.forget(job);
            }
            Effect::Hold(_) | Effect::Drop(_) => unreachable!("the coordinator keeps those to itself"),
        }
    }

    fn start(&mut self, worker: WorkerId, lease: Lease) {
        let (pc, ticket) = (worker.0 as usize, lease.ticket);
        let own = &mut self.pcs[pc];
        let has_room = own.state.working_since.is_some() && own.state.attempts.len() < own.cores.into();
        assert!(has_room, "PC {pc} was given a task for a core that it does not offer");
        let size_percent = Rng::with_seed(ticket.job.0 << 32 | ticket.task.0).u32(80..=120);
        let length = self.task_time * size_percent * own.slowness_percent / 10_000 + OVERHEAD;
        let computed = if self.is_starting_midway { length.mul_f64(self.random.f64()) } else { Duration::ZERO };
        own.state.attempts.insert(ticket, Attempt { length, computed, since: Some(self.agenda.now) });
        self.agenda.after(length - computed, Event::Ends(pc, own.state.epoch, ticket));
        self.fetches.note_lease(ticket.job, pc);
        self.coordinator.count_message(&[Order::Run(worker, lease)]);
        self.coordinator.hear(Report::Started(worker, ticket, Timing { cores: vec![0], ..Timing::default() }));
        // So that there is always work, a user submits again when half of their job has been handed out.
        if ticket.task.0 >= TASKS_PER_JOB_AND_PC * self.pcs.len() as u64 / 2
            && let Some(user) = self.latest_jobs.remove(&ticket.job)
        {
            self.submit(user);
        }
    }
}
