//! A small grid under a storm of faults, all drawn from one seed. A broken promise is a panic.

mod audit;
mod commits;
mod coordinator;
mod disk;
mod faults;
mod jobs;
mod network;
mod pc;
mod relays;
mod requests;
mod user;
mod work;

use crate::agenda::Agenda;
use audit::Audit;
use coordinator::Coordinator;
use disk::Disk;
use fastrand::Rng;
use faults::Storm;
use gleaner_core::Ticket;
use network::{Down, Line, Network, Up};
use pc::Pc;
use relays::Relay;
use requests::Arrival;
use std::time::Duration;
use user::User;
pub use work::Workshop;

/// After the last fault. It leaves room for a quarantine or two.
const RECOVERY_TIME_MAX: Duration = Duration::from_hours(1);
const EVENTS_MAX: u64 = 200_000;

struct World<'a> {
    random: Rng,
    agenda: Agenda<Event>,
    /// About how long a task takes. Messages, syncs and faults are timed to fall within tasks.
    pace: Duration,
    storm: Storm,
    network: Network,
    disk: Disk,
    /// `None` while it is down.
    coordinator: Option<Coordinator>,
    pcs: Vec<Pc>,
    relays: Vec<Relay>,
    /// The one that counts as the coordinator's own cores, if any does.
    own_pc: Option<usize>,
    users: Vec<User>,
    audit: Audit,
    workshop: &'a mut Workshop,
    tracer: Option<&'a mut dyn FnMut(String)>,
}

#[derive(Debug)]
enum Event {
    Fault,
    Aftershock,
    /// A user looks at their job, and acts on what they see.
    Visit(usize),
    Start,
    Tick,
    Plan,
    Commit,
    DiskWorks,
    Up(Line, Up),
    Arrived(Arrival),
    /// The coordinator notices that a connection is dead.
    Closed(Line),
    Down(Line, Down),
    /// The PC notices.
    Broken(Line),
    Dial(usize),
    Beat(usize),
    OwnerLeaves(usize),
    Computed(usize, Ticket, u64),
}

/// Returns the number of events. The tracer is given a line for each, and for what it led to.
pub fn run<'a>(seed: u64, workshop: &'a mut Workshop, tracer: Option<&'a mut dyn FnMut(String)>) -> u64 {
    let mut random = Rng::with_seed(seed);
    let relays = relays::draw_relays(&mut random);
    let mut world = World {
        agenda: Agenda::new(),
        pace: Duration::from_millis([10, 500, 4000][random.usize(..3)]),
        storm: Storm::new(!relays.is_empty(), &mut random),
        network: Network::default(),
        disk: Disk::default(),
        coordinator: None,
        pcs: (0..random.usize(3..6)).map(|_| Pc::new(&relays, &mut random)).collect(),
        relays,
        own_pc: (random.u8(..4) == 0).then_some(1),
        users: (0..random.usize(1..4)).map(|_| User::new(&mut random, workshop)).collect(),
        audit: Audit::default(),
        random,
        workshop,
        tracer,
    };
    world.begin();
    for events in 0..EVENTS_MAX {
        if world.is_at_rest() {
            world.check_that_nothing_is_left();
            return events;
        }
        let event = world.agenda.advance().expect("the PCs never stop beating");
        world.trace(|| format!("{event:?}"));
        world.handle(event);
        world.check();
        if world.agenda.now > world.storm.next_fault + RECOVERY_TIME_MAX {
            break;
        }
    }
    let statuses = world.coordinator.iter().map(|it| &it.scheduler);
    let statuses = Vec::from_iter(statuses.flat_map(|it| it.jobs().filter_map(|(job, _)| it.status(job))));
    panic!("the grid does not come to rest after the faults; its jobs are {statuses:?}");
}

impl World<'_> {
    fn begin(&mut self) {
        self.start_coordinator();
        for pc in 0..self.pcs.len() {
            self.soon(Event::Dial(pc));
            self.soon(Event::Beat(pc));
        }
        (0..self.users.len()).for_each(|user| self.soon(Event::Visit(user)));
        self.soon(Event::Fault);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Fault => self.strike(),
            Event::Aftershock => self.aftershock(),
            Event::Visit(user) => self.visit(user),
            Event::Start => self.start_coordinator(),
            Event::Tick => self.tick(),
            Event::Plan => self.update(|it| it.scheduler.plan()),
            Event::Commit => self.begin_commit(),
            Event::DiskWorks => self.continue_commit(),
            Event::Up(line, message) if self.network.carries(line) => self.serve(line, message),
            Event::Down(line, message) if self.network.carries(line) => self.obey(line, message),
            Event::Up(..) | Event::Down(..) => {}
            Event::Arrived(arrival) => self.take_arrival(arrival),
            Event::Closed(line) => self.close_session(line),
            Event::Broken(line) => self.hang_up(line),
            Event::Dial(pc) => self.dial(pc),
            Event::Beat(pc) => self.beat(pc),
            Event::OwnerLeaves(pc) => self.set_in_use(pc, false),
            Event::Computed(pc, ticket, run) => self.end_computing(pc, ticket, run),
        }
    }

    fn is_at_rest(&self) -> bool {
        self.storm.is_over()
            && self.users.iter().all(|user| user.has_result)
            && self.pcs.iter().all(Pc::is_idle)
            && self.coordinator.as_ref().is_some_and(|it| it.is_at_rest() && it.scheduler.jobs().next().is_none())
    }

    /// Short times are about as likely as long ones.
    fn time_up_to(&mut self, longest: Duration) -> Duration {
        Duration::from_micros(1 + (self.random.u64(..=longest.as_micros() as u64) >> self.random.u8(..6)))
    }

    /// After the time that a message or a sync takes.
    fn soon(&mut self, event: Event) {
        let delay = self.time_up_to(self.pace / 2);
        self.agenda.after(delay, event);
    }

    fn one_in(&mut self, cases: u8) -> bool {
        self.random.u8(..cases) == 0
    }

    fn trace(&mut self, line: impl FnOnce() -> String) {
        if let Some(tracer) = &mut self.tracer {
            tracer(format!("{:11.6} {}", self.agenda.now.as_secs_f64(), line()));
        }
    }
}
