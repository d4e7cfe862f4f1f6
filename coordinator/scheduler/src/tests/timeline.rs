//! What is recorded for the execution monitor.

use super::grid::{Grid, LEASE};
use super::programs::sweep;
use crate::timeline::{Bar, BarLog};
use crate::{BlockStore, Scheduler, Settings, bags};
use gleaner_core::AttemptState::*;
use gleaner_core::{AttemptState, Failure, JobId, TaskId, Timing, WorkerId};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

fn timing(cores: &[u16], [fetch, wait, compute]: [u64; 3]) -> Timing {
    let [fetch, wait, compute] = [fetch, wait, compute].map(Duration::from_secs);
    Timing { cores: cores.into(), fetch, wait, compute }
}

fn tell(grid: &mut Grid, attempt: usize, timing: Timing, has_computed: bool) {
    let (worker, ticket) = (grid.running[attempt].0, grid.running[attempt].1.ticket);
    match has_computed {
        true => grid.scheduler.attempt_computed(worker, ticket, timing),
        false => grid.scheduler.attempt_started(worker, ticket, timing),
    }
}

/// The ended ones, and then the open ones.
fn bars(grid: &Grid, job: JobId) -> Vec<Bar> {
    let recording = grid.scheduler.recording(job).unwrap();
    let open = (0..).zip(&recording.lanes).flat_map(|(place, lane)| lane.open_bars(place, recording.now_us));
    recording.ended.since(0).copied().chain(open).collect()
}

fn seconds(bar: &Bar) -> (AttemptState, [f32; 5]) {
    (bar.state, [bar.leased_us as f32, bar.fetch_us, bar.wait_us, bar.compute_us, bar.deliver_us].map(|us| us / 1e6))
}

#[test]
fn an_attempt_is_created_then_started_and_the_rest_of_its_lease_is_delivery() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(1), 0, |_| {});
    grid.pass(4 * SECOND, None);
    assert_eq!(seconds(&bars(&grid, job)[0]), (Created, [0., 0., 4., 0., 0.]));
    tell(&mut grid, 0, timing(&[0], [1, 2, 1]), false);
    grid.pass(2 * SECOND, None);
    assert_eq!(seconds(&bars(&grid, job)[0]), (Started, [0., 1., 2., 3., 0.]));
    tell(&mut grid, 0, timing(&[0], [1, 2, 3]), true);
    tell(&mut grid, 0, timing(&[0], [1, 2, 1]), false);
    grid.pass(2 * SECOND, None);
    grid.end_program(0, Ok(""));
    assert_eq!(Vec::from_iter(bars(&grid, job).iter().map(seconds)), [(Finished, [0., 1., 2., 3., 2.])]);
}

#[test]
fn a_workers_figures_are_cut_to_its_lease_and_its_cores() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.cores = 5);
    let job = grid.submit_programs(&sweep(1), 0, |rules| rules.needs.cores = 5);
    grid.pass(2 * SECOND, None);
    tell(&mut grid, 0, timing(&[4, 1, 0, 1, u16::MAX, 2], [u64::MAX; 3]), true);
    grid.end_program(0, Ok(""));
    let bars = bars(&grid, job);
    assert_eq!(Vec::from_iter(bars.iter().map(|bar| (bar.first_core, bar.cores))), [(0, 2), (4, 1)]);
    assert_eq!(seconds(&bars[0]), (Finished, [0., 0., 0., 2., 0.]));
}

#[test]
fn every_way_in_which_an_attempt_ends_is_recorded() {
    let mut grid = Grid::new(2);
    let job = grid.submit_programs(&sweep(2), 0, |_| {});
    grid.end_program(0, Ok(""));
    grid.fail(0, Failure::Interrupted);
    grid.reboot_worker(grid.running[0].0);
    grid.pass(LEASE / 2, None);
    assert_eq!(grid.running.len(), 2, "a second copy");
    grid.end_program(1, Ok(""));
    let endings = Vec::from_iter(bars(&grid, job).iter().map(|bar| (bar.attempt, bar.state)));
    assert_eq!(endings, [(0, Finished), (0, HandedBack), (1, Lost), (3, Finished), (2, Outrun)]);

    let job = grid.submit_programs(&sweep(1), 0, |_| {});
    grid.end_program(0, Err("exit status 1"));
    grid.scheduler.cancel(job);
    assert_eq!(Vec::from_iter(bars(&grid, job).iter().map(|bar| bar.state)), [Failed, Cancelled]);
}

#[test]
fn a_timeline_outlives_a_restart_and_goes_with_its_job() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(2), 0, |_| {});
    grid.pass(2 * SECOND, None);
    grid.end_program(0, Ok(""));
    grid.pass(4 * SECOND, None);
    grid.commit();
    let first = bars(&grid, job)[0];
    grid.restart();
    tell(&mut grid, 0, timing(&[0], [1, 0, 3]), false);
    assert_eq!(bars(&grid, job)[0], first);
    assert_eq!(seconds(&bars(&grid, job)[1]), (Started, [2., 1., 0., 3., 0.]));
    let lanes = grid.scheduler.recording(job).unwrap().lanes;
    assert_eq!(Vec::from_iter(lanes.iter().map(|lane| (lane.worker, lane.capacity.cores))), [(WorkerId(0), 1)]);

    grid.scheduler.forget(job);
    grid.commit();
    assert_eq!(grid.bytes_stored(), 1, "only the last job's number");
}

#[test]
fn nothing_is_recorded_unless_the_driver_asks() {
    let settings = Settings { open_bag: bags::open, lease: LEASE, errors_max: 1, blocks: BlockStore::Durable };
    let mut grid = Grid::new(1);
    let capacity = grid.scheduler.worker(WorkerId(0)).unwrap().capacity.clone();
    grid.scheduler = Scheduler::new(settings, Default::default());
    let job = grid.submit_programs(&sweep(1), 0, |_| {});
    grid.scheduler.worker_connected(WorkerId(0), capacity, &[], false);
    grid.scheduler.assign();
    assert_eq!(grid.status(job).tasks.running, 1);
    assert!(grid.scheduler.recording(job).is_none() && grid.scheduler.jobs[&job].timeline.lanes.is_empty());
}

#[test]
fn the_oldest_bars_go_from_memory_and_from_the_records() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(1), 0, |_| {});
    let (model, total) = (bars(&grid, job)[0], BarLog::BARS_MAX + 5000);
    for task in 0..total {
        grid.scheduler.jobs.get_mut(&job).unwrap().timeline.ended.push(Bar { task: TaskId(task), ..model });
        if task == 10 || task == 6000 || task + 1 == total {
            grid.scheduler.unsaved.insert(job);
            grid.commit();
        }
    }
    grid.restart();
    let ended = grid.scheduler.recording(job).unwrap().ended;
    assert_eq!(ended.positions(), 8192..total);
    assert!(ended.since(0).map(|bar| bar.task.0).eq(8192..total));
    assert!(ended.since(total - 3).map(|bar| bar.task.0).eq(total - 3..total));
    assert_eq!(ended.since(u64::MAX).count(), 0);
}
