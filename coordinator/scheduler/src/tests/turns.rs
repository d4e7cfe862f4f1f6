//! Many jobs at once: which goes next, and what the others cost.

use super::grid::{Grid, LEASE};
use super::programs::{sweep, workers_of};
use crate::bags::{self, Builtin};
use crate::lines::FRONT_JOBS;
use crate::{Bag, BagRecords, BlockStore, Effect, Moment, NewJob, Outline, Scheduler, Settings, Task, Wanted};
use gleaner_core::*;
use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

thread_local! {
    static QUESTIONS: Cell<u64> = const { Cell::new(0) };
}

/// Counts how often the scheduler looks at its job.
struct Watched(Box<dyn Bag>);

impl Bag for Watched {
    fn has_task(&self) -> bool {
        QUESTIONS.set(QUESTIONS.get() + 1);
        self.0.has_task()
    }

    fn is_planning(&self) -> bool {
        QUESTIONS.set(QUESTIONS.get() + 1);
        false
    }

    fn make_task(&mut self, wanted: Wanted, records: &mut BagRecords) -> (TaskId, Task) {
        self.0.make_task(wanted, records)
    }

    fn outline(&self) -> Outline {
        self.0.outline()
    }
}

fn job(bag: &Builtin, mut rules: Rules) -> NewJob {
    let (name, submitter_name, key, output, inputs) = Default::default();
    rules.needs.runs_programs = true;
    NewJob { key, name, submitter: MemberId(0), submitter_name, bag: Encoded::new(bag), inputs, rules, output }
}

/// While a sweep's tasks end one after another, beside so many other jobs. There are `cores` for all of them.
fn questions_beside(jobs: u64, cores: u64, others: &Builtin, adjust: impl Fn(u64, &mut Needs)) -> u64 {
    let open_bag = |bag: &Encoded, inputs: &[Block], records: &BagRecords| -> anyhow::Result<Box<dyn Bag>> {
        Ok(Box::new(Watched(bags::open(bag, inputs, records)?)))
    };
    let settings = Settings { open_bag, lease: Duration::MAX, errors_max: 1, blocks: BlockStore::Durable };
    let mut scheduler = Scheduler::new(settings, Moment::default());
    let capacity = Capacity { cores: 1, memory_bytes: 1 << 30, runs_programs: true, ..Capacity::default() };
    (0..cores).for_each(|worker| scheduler.worker_connected(WorkerId(worker), capacity.clone(), &[], false));
    for number in 0..=jobs {
        let mut rules = Rules { priority: (number == 0).into(), ..Rules::default() };
        if number > 0 {
            adjust(number, &mut rules.needs);
        }
        scheduler.submit(if number == 0 { job(&sweep(150), rules) } else { job(others, rules) }).unwrap();
    }
    let mut running = VecDeque::new();
    for result in 0..100 {
        scheduler.assign();
        while scheduler.is_planning() {
            scheduler.assign();
        }
        running.extend(scheduler.take_effects().into_iter().filter_map(|effect| match effect {
            Effect::Run(worker, lease) if lease.ticket.job == JobId(1) => Some((worker, lease.ticket)),
            _ => None,
        }));
        if result == 0 {
            QUESTIONS.set(0);
        }
        let (worker, ticket) = running.pop_front().unwrap();
        let outcome = Outcome { microseconds: 1_000_000, ..Outcome::default() };
        assert!(scheduler.attempt_finished(worker, ticket, Vec::new(), outcome));
    }
    QUESTIONS.get()
}

#[test]
fn jobs_that_cannot_move_cost_an_event_nothing() {
    let cases: [(&str, &dyn Fn(u64) -> u64); 3] = [
        ("no room", &|jobs| questions_beside(jobs, 4, &sweep(9), |number, needs| needs.memory_bytes = Some(number))),
        ("nothing to give", &|jobs| questions_beside(jobs, 2000, &sweep(1), |_, _| {})),
        ("no worker suits", &|jobs| questions_beside(jobs, 2000, &sweep(9), |_, needs| needs.gpus = 1)),
    ];
    for (case, questions) in cases {
        assert_eq!(questions(1000), questions(20), "{case}");
    }
}

#[test]
fn a_job_is_served_behind_any_number_that_no_worker_suits() {
    let mut grid = Grid::new(1);
    for user in 0..3 * FRONT_JOBS as u64 {
        grid.submit_programs(&sweep(1), user % 2, |rules| rules.needs.gpus = 1);
        // It then waits for a second opinion, from a worker that does not exist.
        grid.submit_programs(&sweep(1), user % 2, |rules| rules.verify = true);
        grid.end_program(0, Ok(""));
    }
    let last = grid.submit_programs(&sweep(1), 0, |rules| rules.priority = -1);
    assert_eq!(workers_of(&grid, last), [0]);
}

#[test]
fn a_long_line_is_served_in_the_order_of_submission_and_then_in_turns() {
    let mut grid = Grid::new(0);
    let jobs = Vec::from_iter((0..3 * FRONT_JOBS).map(|_| grid.submit_programs(&sweep(2), 0, |_| {})));
    grid.add_worker(|_| {});
    for job in jobs.iter().chain(&jobs) {
        assert_eq!(grid.running[0].1.ticket.job, *job);
        grid.end_program(0, Ok(""));
    }
}

#[test]
fn each_of_several_large_jobs_holds_a_worker_back() {
    let mut grid = Grid::new(0);
    (0..4).for_each(|_| grid.add_worker(|capacity| capacity.cores = 2));
    let small = grid.submit_programs(&sweep(100), 1, |_| {});
    let large = [(); 2].map(|()| grid.submit_programs(&sweep(1), 2, |rules| rules.needs.cores = 2));
    for worker in [0, 1, 0, 1] {
        let is_it = |(on, lease): &(WorkerId, Lease)| (on.0, lease.ticket.job) == (worker, small);
        grid.end_program(grid.running.iter().position(is_it).unwrap(), Ok(""));
    }
    assert_eq!(large.map(|job| workers_of(&grid, job)), [[0], [1]]);
}

#[test]
fn the_stragglers_of_many_jobs_all_get_copies() {
    let count = 2 * FRONT_JOBS;
    let mut grid = Grid::new(2 * count as u64);
    for _ in 0..count {
        grid.submit_programs(&sweep(2), 0, |_| {});
        grid.end_program(grid.running.len() - 1, Ok(""));
    }
    assert_eq!(grid.running.len(), count);
    grid.pass(LEASE, None);
    assert_eq!(grid.running.len(), 2 * count);
}

#[test]
fn a_vast_grid_is_filled_and_given_up_in_slices() {
    let lease = Duration::from_secs(15);
    let settings = Settings { open_bag: bags::open, lease, errors_max: 1, blocks: BlockStore::Durable };
    let mut scheduler = Scheduler::new(settings, Moment::default());
    let capacity = Capacity { cores: 1, runs_programs: true, ..Capacity::default() };
    (0..3000).for_each(|worker| scheduler.worker_connected(WorkerId(worker), capacity.clone(), &[], false));
    scheduler.submit(job(&sweep(5000), Rules::default())).unwrap();
    for uptime in [Duration::ZERO, lease] {
        let mut slices = Vec::new();
        while slices.is_empty() || scheduler.is_planning() {
            scheduler.advance(Moment { uptime, unix_ms: 0 });
            scheduler.plan();
            scheduler.assign();
            slices.push(scheduler.take_effects().len());
        }
        assert!(slices.iter().all(|effects| *effects <= 512), "{slices:?}");
        assert_eq!(scheduler.status(JobId(1)).unwrap().tasks.running, if uptime.is_zero() { 3000 } else { 0 });
    }
}
