//! The real scheduler, bags and procedures, with workers, time and storage simulated.

mod blame;
mod distance;
mod grid;
mod keeping;
mod programs;
mod relays;
mod retries;
mod storing;
mod timeline;
mod turns;

use crate::Source;
use fastrand::Rng;
use gleaner_core::{Failure, JobState, TaskId, WorkerId};
use grid::{Grid, LEASE, Plan};
use std::collections::BTreeMap;

#[test]
fn eight_blocks_make_the_papers_graph() {
    let mut grid = Grid::new(8);
    let job = grid.submit(Plan::Tournament, &[5; 8], &mut Rng::with_seed(1));
    let mut widths = Vec::new();
    while !grid.running.is_empty() {
        widths.push(grid.running.len());
        (0..grid.running.len()).for_each(|_| grid.finish(0));
    }
    assert_eq!(widths[0], 8, "the sorts");
    assert_eq!(widths[1..].len(), 10, "the tiers of merges");
    assert_eq!(widths[1..].iter().sum::<usize>(), 28);
    assert_eq!(widths[1..].iter().max(), Some(&4));
    assert_eq!(grid.status(job).plan, "tournament: 8 sorts and 28 merges in 10 tiers");
    grid.assert_sorted(job);
}

#[test]
fn a_tournament_sorts_any_number_of_blocks_of_any_sizes_in_any_order() {
    let mut random = Rng::with_seed(2);
    for blocks in (1..=20).chain([33]) {
        let mut grid = Grid::new(3);
        let sizes: Vec<usize> = (0..blocks).map(|_| random.usize(..12)).collect();
        let job = grid.submit(Plan::Tournament, &sizes, &mut random);
        while !grid.running.is_empty() {
            grid.finish(random.usize(..grid.running.len()));
        }
        grid.assert_sorted(job);
        assert_eq!(grid.status(job).tasks.finished, (blocks + blocks * (blocks - 1) / 2) as u64);
    }
}

#[test]
fn a_merge_goes_to_a_worker_that_holds_one_of_its_inputs() {
    let mut grid = Grid::new(8);
    let job = grid.submit(Plan::Tournament, &[5; 8], &mut Rng::with_seed(3));
    let mut ran_on = BTreeMap::new();
    while let Some((worker, lease)) = grid.running.first() {
        ran_on.insert(lease.ticket.task, *worker);
        let inputs = &grid.scheduler.jobs[&job].tasks[&lease.ticket.task].task.inputs;
        let makers = inputs.iter().filter(|input| input.selections[0].source != Source::JobInput);
        let holders: Vec<_> = makers.map(|input| ran_on[&TaskId(input.selections[0].numbers.start)]).collect();
        if lease.ticket.task == TaskId(9) {
            assert!(holders.contains(worker), "the first merge ran on {worker}, not on one of {holders:?}");
        }
        grid.finish(0);
    }
    assert!(ran_on.contains_key(&TaskId(9)));
}

#[test]
fn a_silent_worker_loses_its_task_and_its_late_result_is_ignored() {
    let mut grid = Grid::new(2);
    let job = grid.submit(Plan::Tournament, &[5], &mut Rng::with_seed(4));
    let (silent, lease) = grid.running[0].clone();
    grid.pass(LEASE / 2, Some(silent));
    assert_eq!(grid.running[0].0, silent);
    grid.pass(LEASE / 2, Some(silent));
    assert_ne!(grid.running[0].0, silent);
    assert!(!grid.deliver(silent, &lease));
    grid.finish(0);
    grid.assert_sorted(job);
    assert_eq!((grid.status(job).tasks.finished, grid.status(job).tasks.retried), (1, 1));
}

#[test]
fn a_failing_task_tries_every_worker_and_then_fails_its_job() {
    let mut grid = Grid::new(3);
    let job = grid.submit(Plan::Tournament, &[5], &mut Rng::with_seed(5));
    let mut tried = Vec::new();
    while let Some((worker, _)) = grid.running.first() {
        tried.push(worker.0);
        grid.fail(0, Failure::Error("disk on fire".into()));
    }
    assert_eq!(tried, [0, 1, 2, 0]);
    let status = grid.status(job);
    assert_eq!((status.state, status.tasks.failed, status.tasks.retried), (JobState::Failed, 1, 3));
    assert!(status.reason.unwrap().contains("disk on fire"));
    assert_eq!(grid.blocks_held(), 0);
}

#[test]
fn a_caught_worker_gets_nothing_until_its_quarantine_ends() {
    let mut grid = Grid::new(1);
    let job = grid.submit(Plan::Tournament, &[5, 5], &mut Rng::with_seed(6));
    grid.fail(0, Failure::Rejected("unsorted".into()));
    assert!(grid.running.is_empty());
    assert_eq!(grid.status(job).reason.as_deref(), Some("no worker is available"));
    (0..130).for_each(|_| grid.pass(LEASE / 2, None));
    assert_eq!(grid.running.len(), 1);
}

#[test]
fn a_task_waits_for_a_worker_with_enough_disk() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.disk_bytes = 64);
    let job = grid.submit(Plan::Tournament, &[5], &mut Rng::with_seed(7));
    assert!(grid.status(job).reason.unwrap().contains("of disk"));
    grid.add_worker(|_| {});
    assert_eq!(grid.running[0].0, WorkerId(1));
}

#[test]
fn a_draining_worker_finishes_its_task_and_gets_no_other() {
    let mut grid = Grid::new(1);
    let job = grid.submit(Plan::Tournament, &[5, 5], &mut Rng::with_seed(7));
    grid.scheduler.set_draining(WorkerId(0), true);
    grid.finish(0);
    assert!(grid.running.is_empty());
    assert_eq!(grid.status(job).tasks.finished, 1);
}

#[test]
fn attempts_outlive_a_restart_and_nothing_runs_twice() {
    let mut grid = Grid::new(3);
    let job = grid.submit(Plan::Tournament, &[5; 6], &mut Rng::with_seed(8));
    let mut results = 0;
    while !grid.running.is_empty() {
        grid.commit();
        grid.restart();
        grid.finish(0);
        results += 1;
    }
    assert_eq!((results, grid.status(job).tasks.retried), (21, 0));
    grid.assert_sorted(job);
}

#[test]
fn jobs_take_turns_and_numbers_are_never_used_again() {
    let (mut grid, mut random) = (Grid::new(1), Rng::with_seed(9));
    let jobs = [(); 2].map(|()| grid.submit(Plan::Tournament, &[5; 4], &mut random));
    (0..6).for_each(|_| grid.finish(0));
    assert_eq!(jobs.map(|job| grid.status(job).tasks.finished), [3, 3]);
    jobs.into_iter().for_each(|job| grid.scheduler.forget(job));
    grid.commit();
    grid.restart();
    assert_eq!(grid.blocks_held(), 0);
    assert!(grid.submit(Plan::Auto, &[5], &mut random) > jobs[1]);
}
