//! Which losses of workers stop a task.

use super::grid::{Grid, LEASE};
use super::programs::{failures, sweep, workers_of};
use crate::Moment;
use gleaner_core::{JobState, Timing, WorkerId};
use std::time::Duration;

const PC: WorkerId = WorkerId(0);

fn begin_all(grid: &mut Grid) {
    for (worker, lease) in &grid.running {
        grid.scheduler.attempt_started(*worker, lease.ticket, Timing::default());
    }
}

/// How many losses it takes to stop the first of two tasks on a PC with two cores. Its neighbour must not be stopped.
fn losses_until_stopped(lose: impl Fn(&mut Grid)) -> Option<u32> {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.cores = 2);
    let (job, mut losses) = (grid.submit_programs(&sweep(2), 0, |_| {}), 0);
    while !grid.running.is_empty() {
        if losses < 100 && grid.running.iter().any(|(_, lease)| lease.ticket.task.0 == 0) {
            lose(&mut grid);
            losses += 1;
        } else {
            grid.end_program(0, Ok(""));
        }
    }
    let failures = failures(&grid, job);
    assert_eq!(failures[1], None);
    failures[0].as_ref().map(|cause| {
        assert_eq!(*cause, format!("its worker died {losses} times while running it"));
        losses
    })
}

fn come_back(grid: &mut Grid, has_restarted: bool) {
    grid.announce(PC, has_restarted);
    grid.settle();
}

#[test]
fn a_task_that_kills_its_workers_is_stopped_and_its_neighbours_are_not() {
    let after_it_began = losses_until_stopped(|grid| {
        begin_all(grid);
        grid.reboot_worker(PC);
    });
    assert_eq!(after_it_began, Some(4));
    assert_eq!(losses_until_stopped(|grid| grid.reboot_worker(PC)), Some(8), "it kills before it is heard of");
    let with_slow_reboots = losses_until_stopped(|grid| {
        begin_all(grid);
        grid.pass(LEASE, Some(PC));
        come_back(grid, true);
    });
    assert_eq!(with_slow_reboots, Some(5));
}

#[test]
fn a_task_whose_pcs_never_come_back_is_stopped() {
    let mut grid = Grid::new(20);
    let (job, mut dead) = (grid.submit_programs(&sweep(1), 0, |_| {}), Vec::new());
    while let Some(&(worker, _)) = grid.running.first() {
        dead.push(worker);
        grid.scheduler.set_draining(worker, true);
        grid.scheduler.attempt_failed(worker, grid.running.remove(0).1.ticket, gleaner_core::Failure::WorkerLost);
        grid.settle();
    }
    assert_eq!((dead.len(), grid.status(job).state), (8, JobState::Failed));
}

#[test]
fn a_pc_that_was_only_silent_counts_for_little() {
    let losses = losses_until_stopped(|grid| {
        begin_all(grid);
        grid.pass(LEASE, Some(PC));
        come_back(grid, false);
    });
    assert_eq!(losses, Some(22));
}

#[test]
fn the_loss_of_a_relay_is_never_held_against_a_task() {
    for is_noticed_in_time in [true, false] {
        let losses = losses_until_stopped(|grid| {
            begin_all(grid);
            if is_noticed_in_time {
                grid.scheduler.worker_cut_off(PC);
            }
            grid.pass(LEASE, Some(PC));
            grid.scheduler.worker_cut_off(PC);
            come_back(grid, false);
            assert_eq!(grid.running.len(), 2, "neither is isolated");
        });
        assert_eq!(losses, None);
    }
}

#[test]
fn the_more_workers_there_are_the_longer_a_restart_waits_for_them() {
    let mut grid = Grid::new(100);
    let job = grid.submit_programs(&sweep(100), 0, |_| {});
    grid.commit();
    let mut restarted = grid.reloaded();
    for (past_the_lease_ms, running) in [(99, 100), (101, 0)] {
        restarted.advance(Moment { uptime: LEASE + Duration::from_millis(past_the_lease_ms), unix_ms: 0 });
        assert_eq!(restarted.status(job).unwrap().tasks.running, running);
    }
}

#[test]
fn an_attempt_that_goes_on_after_a_silence_has_lost_nothing() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(1), 0, |_| {});
    for _ in 0..100 {
        let attempts = grid.running.clone();
        grid.pass(LEASE, Some(PC));
        grid.running = attempts;
        come_back(&mut grid, false);
        assert_eq!((workers_of(&grid, job), grid.running[0].1.ticket.attempt), (vec![0], 0));
    }
}
