//! How much is stored of a job's tasks.

use super::grid::Grid;
use super::programs::sweep;
use fastrand::Rng;
use gleaner_core::{JobId, Sequence, TaskId};

fn ended(grid: &Grid, job: JobId) -> Vec<TaskId> {
    grid.scheduler.reports(job, Sequence::Arrival, 0, |_| String::new()).map(|(_, report)| report.task).collect()
}

#[test]
fn results_that_come_singly_leave_few_records_and_load_as_they_were() {
    let (mut grid, mut random) = (Grid::new(8), Rng::with_seed(1));
    let job = grid.submit_programs(&sweep(5000), 0, |_| {});
    for round in 1..=4200 {
        grid.end_program(random.usize(..grid.running.len()), Ok(""));
        grid.commit();
        if round % 1400 == 0 {
            let (tasks, bars) = (ended(&grid, job), grid.scheduler.recording(job).unwrap().ended.positions());
            grid.restart();
            assert_eq!((ended(&grid, job), grid.scheduler.recording(job).unwrap().ended.positions()), (tasks, bars));
        }
    }
    assert!(grid.records_stored() < 600 && grid.bytes_stored() < 4200 * 200, "{}", grid.records_stored());
}

#[test]
fn a_task_whose_description_was_not_kept_runs_again_as_it_did() {
    let mut grid = Grid::new(1);
    grid.submit_programs(&sweep(2), 0, |_| {});
    let first = grid.running[0].1.clone();
    grid.end_program(0, Ok("lost"));
    grid.commit();
    grid.restart();
    grid.lose_an_output(&mut Rng::with_seed(1));
    grid.end_program(0, Ok(""));
    assert_eq!((&grid.running[0].1.work, grid.running[0].1.ticket.digest), (&first.work, first.ticket.digest));
}
