//! A week of an office whose PCs run 10-minute tasks for the real scheduler. `docs/simulation.md` states the model.

mod client;
mod owner;
mod tally;

use crate::agenda::Agenda;
use client::{Attempt, Pc};
use fastrand::Rng;
use gleaner_core::{Block, BlockId, Encoded, Failure, JobId, MemberId, Outcome, Program, Rules, Ticket, WorkerId};
use gleaner_parameters::Parameters;
use gleaner_scheduler::bags::{Builtin, Sweep};
use gleaner_scheduler::{Effect, NewJob, Scheduler};
use owner::{Habit, WEEK};
use std::collections::BTreeMap;
use std::time::Duration;
use tally::{Tally, Use};

const LEASE: Duration = Duration::from_secs(15);
const TASK_TIME: Duration = Duration::from_mins(10);
/// From one task's end to the start of the next on its core.
const OVERHEAD: Duration = Duration::from_secs(1);
const USERS: u64 = 3;
const TASKS_PER_JOB_AND_PC: u64 = 10;

struct Office {
    agenda: Agenda<Event>,
    scheduler: Scheduler,
    pcs: Vec<Pc>,
    /// Each user's latest job.
    latest_jobs: BTreeMap<JobId, MemberId>,
    tally: Tally,
}

/// Each names a PC, and a timer the epoch in which it was set.
enum Event {
    Happening(usize),
    Idle(usize, u32),
    OwnerStays(usize, u32),
    Ends(usize, u32, Ticket),
    LeasesExpire(usize, Vec<Ticket>),
    WeekEnds,
}

pub fn run(pcs: u32, seed: u64) -> Tally {
    let (mut random, agenda) = (Rng::with_seed(seed), Agenda::new());
    let pc = |_| {
        let habit = Habit::draw(&mut random);
        let happenings = owner::week(habit, &mut random).into_iter().rev().collect();
        let (cores, slowness_percent) = ([2, 4, 4, 8][random.usize(..4)], random.u32(70..=130));
        Pc { habit, cores, slowness_percent, happenings, state: Default::default() }
    };
    // Heartbeats would be nearly all of the events. So no lease runs out by itself, and `LeasesExpire` stands in.
    let scheduler = Scheduler::new(crate::settings(2 * WEEK), agenda.moment(Duration::ZERO));
    let pcs = (0..pcs).map(pc).collect();
    let mut office = Office { agenda, scheduler, pcs, latest_jobs: BTreeMap::new(), tally: Tally::default() };
    office.agenda.at(WEEK, Event::WeekEnds);
    (0..office.pcs.len()).for_each(|pc| office.await_happening(pc));
    (0..USERS).for_each(|user| office.submit(MemberId(user)));
    while let Some(event) = office.agenda.advance().filter(|event| !matches!(event, Event::WeekEnds)) {
        office.scheduler.advance(office.agenda.moment(Duration::ZERO));
        office.handle(event);
        office.settle();
    }
    for pc in 0..office.pcs.len() {
        office.stop_working(pc);
        office.drop_attempts(pc, Use::Unfinished);
    }
    office.tally
}

impl Office {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Happening(pc) => {
                let (_, happening) = self.pcs[pc].happenings.pop().expect("it was awaited");
                self.happen(pc, happening);
                self.await_happening(pc);
            }
            Event::Idle(pc, epoch) if epoch == self.pcs[pc].state.epoch => self.work(pc),
            Event::OwnerStays(pc, epoch) if epoch == self.pcs[pc].state.epoch => self.hand_back(pc),
            Event::Ends(pc, epoch, ticket) if epoch == self.pcs[pc].state.epoch => self.deliver(pc, ticket),
            Event::LeasesExpire(pc, tickets) => tickets
                .into_iter()
                .for_each(|it| self.scheduler.attempt_failed(WorkerId(pc as u64), it, Failure::WorkerLost)),
            _ => {}
        }
    }

    fn await_happening(&mut self, pc: usize) {
        if let Some(&(time, _)) = self.pcs[pc].happenings.last() {
            self.agenda.at(time, Event::Happening(pc));
        }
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
        let job = self.scheduler.submit(NewJob { key, name, submitter, submitter_name, bag, inputs, rules, output });
        self.latest_jobs.insert(job.unwrap(), submitter);
    }

    fn deliver(&mut self, pc: usize, ticket: Ticket) {
        let own = &mut self.pcs[pc];
        let Some(Attempt { length, .. }) = own.state.attempts.remove(&ticket) else { return };
        let outputs =
            Program::SECTIONS.map(|count| Block { id: BlockId::in_process(0), section_bytes: vec![0; count].into() });
        let outcome = Outcome { microseconds: (length - OVERHEAD).as_micros() as u64, ..Outcome::default() };
        let is_accepted = self.scheduler.attempt_finished(WorkerId(pc as u64), ticket, outputs.into(), outcome);
        self.tally.results += u64::from(is_accepted);
        self.tally.spend(own.habit, if is_accepted { Use::Accepted } else { Use::Outrun }, length - OVERHEAD);
        self.tally.spend(own.habit, Use::Starting, OVERHEAD);
    }

    fn settle(&mut self) {
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            match effect {
                Effect::Run(worker, lease) => self.start(worker.0 as usize, lease.ticket),
                Effect::Stop(worker, ticket) => {
                    let own = &mut self.pcs[worker.0 as usize];
                    if let Some(attempt) = own.state.attempts.remove(&ticket) {
                        self.tally.spend(own.habit, Use::Outrun, attempt.computed_by(self.agenda.now));
                    }
                }
                Effect::JobEnded(job) => {
                    self.tally.failed_tasks += self.scheduler.status(job).map_or(0, |status| status.tasks.failed);
                    self.scheduler.forget(job);
                }
                Effect::Hold(_) | Effect::Drop(_) => {}
            }
        }
    }

    fn start(&mut self, pc: usize, ticket: Ticket) {
        let own = &mut self.pcs[pc];
        let has_room = own.state.working_since.is_some() && own.state.attempts.len() < own.cores.into();
        assert!(has_room, "PC {pc} was given a task for a core that it does not offer");
        let size_percent = Rng::with_seed(ticket.job.0 << 32 | ticket.task.0).u32(80..=120);
        let length = TASK_TIME * size_percent * own.slowness_percent / 10_000 + OVERHEAD;
        own.state.attempts.insert(ticket, Attempt { length, computed: Duration::ZERO, since: Some(self.agenda.now) });
        self.agenda.after(length, Event::Ends(pc, own.state.epoch, ticket));
        // So that there is always work, a user submits again when half of their job has been handed out.
        if ticket.task.0 >= TASKS_PER_JOB_AND_PC * self.pcs.len() as u64 / 2
            && let Some(user) = self.latest_jobs.remove(&ticket.job)
        {
            self.submit(user);
        }
    }
}
