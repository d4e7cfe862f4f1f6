//! The limit on what a user's jobs keep.

use super::grid::Grid;
use super::programs::sweep;
use gleaner_core::JobState;

#[test]
fn a_user_at_the_limit_waits_alone_and_goes_on_when_a_job_is_forgotten() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.cores = 1);
    let old = grid.submit_programs(&sweep(1), 1, |_| {});
    grid.end_program(0, Ok(&"x".repeat(79)));
    grid.scheduler.limit_results(100);
    let job = grid.submit_programs(&sweep(3), 1, |_| {});
    grid.end_program(0, Ok(&"y".repeat(19)));
    assert!(grid.running.is_empty());
    assert!(grid.status(job).reason.unwrap().contains("--user-results"));

    let others = grid.submit_programs(&sweep(1), 2, |_| {});
    grid.end_program(0, Ok("z"));
    assert_eq!(grid.status(others).state, JobState::Finished);
    assert!(grid.running.is_empty());

    grid.scheduler.forget(old);
    grid.settle();
    (0..2).for_each(|_| grid.end_program(0, Ok("y")));
    assert_eq!(grid.status(job).state, JobState::Finished);
}

#[test]
fn a_checkpoint_counts_until_its_task_ends() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.cores = 2);
    grid.scheduler.limit_results(100);
    grid.submit_programs(&sweep(3), 1, |_| {});
    grid.save_checkpoint(1, &"x".repeat(100));
    grid.end_program(0, Ok(""));
    assert_eq!(grid.running.len(), 1);
    grid.end_program(0, Ok(""));
    assert_eq!(grid.running.len(), 1);
}
